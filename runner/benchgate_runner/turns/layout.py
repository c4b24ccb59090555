"""Tells a slowdown that comes from where the linker put the code, which is nobody's fault.

Processors fetch code and predict its branches by address, so the same instructions can take a tenth longer after an
unrelated function has pushed them along. More rounds of the same two builds only measure that more exactly.
"""

import logging
import math
import shutil
from collections import defaultdict
from pathlib import Path

from benchgate.stats.evidence import Call
from benchgate_runner.drivers.callgrind import Work
from benchgate_runner.drivers.driver import Driver, DriverError
from benchgate_runner.turns.machine_code import Code, read_listing
from benchgate_runner.turns.schedule import Case

logger = logging.getLogger(__name__)

_LARGEST_MOVE = math.log(1.25)
_SAME_COUNT = 0.005
# Below this, the processor mostly waits for memory or the kernel, and layout cannot be the cause.
_FEWEST_INSTRUCTIONS_PER_SECOND = 5e8
_COUNTED_SECONDS = 0.01
_LONGEST_ITERATION = 0.1  # Callgrind is some fifty times slower than the processor


def is_layout(base: Driver, head: Driver, case: Case) -> bool:
    """Returns whether the benchmark is a little slower, and runs the same instructions at other addresses."""
    slower = [metric for metric, call in case.calls.items() if call in (Call.REGRESSED, Call.SUSPECT)]
    estimates = list(filter(None, map(case.rounds.track.estimate, slower)))
    seconds = case.rounds.seconds
    if not estimates or max(each.move for each in estimates) > _LARGEST_MOVE or seconds > _LONGEST_ITERATION:
        return False
    if not (base.counts_work and head.counts_work):
        return False
    base_name, name = case.rounds.names
    if not (shutil.which("valgrind") and shutil.which("objdump")):
        logger.info(f"Install valgrind and binutils to tell whether {name} is slower only by its layout.")
        return False
    logger.info(f"Counting the instructions of {name}.")
    iterations = math.ceil(_COUNTED_SECONDS / seconds)
    try:
        before, after = base.work(base_name, iterations), head.work(name, iterations)
        return (
            math.isclose(before.instructions, after.instructions, rel_tol=_SAME_COUNT)
            and after.instructions / seconds >= _FEWEST_INSTRUCTIONS_PER_SECOND
            and _has_only_moved(_own_code(base, before, after), _own_code(head, after, before))
        )
    except DriverError as error:
        logger.info(f"They cannot be counted: {error}")
        return False


def _own_code(driver: Driver, work: Work, other: Work) -> dict[tuple[str, str], Code]:
    """Returns the code of the functions that either side ran, apart from the libraries that they share."""
    own = {program for program, _ in work.functions} - {program for program, _ in other.functions}
    names = defaultdict(set)
    for program, name in work.functions | other.functions:
        names[program.name].add(name)
    code: dict[tuple[str, str], Code] = {}
    for program in own:
        found = read_listing(_listing(driver, program), names[program.name])
        if not found:
            raise DriverError(f"{program.name} has no symbols")
        code |= {(program.name, name): each for name, each in found.items()}
    return code


def _listing(driver: Driver, program: Path) -> str:
    return driver.site.run(["objdump", "-d", "--no-show-raw-insn", str(program)]).stdout.decode(
        errors="replace"
    )


def _has_only_moved(before: dict[tuple[str, str], Code], after: dict[tuple[str, str], Code]) -> bool:
    return (
        before.keys() == after.keys()
        and all(before[key].instructions == after[key].instructions for key in before)
        and any(before[key].addresses != after[key].addresses for key in before)
    )
