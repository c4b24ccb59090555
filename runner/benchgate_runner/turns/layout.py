"""Tells a slowdown that comes from where the linker put the code, which is nobody's fault.

Processors fetch code and predict its branches by address, so the same instructions can take a tenth longer after an
unrelated function has pushed them along. More rounds of the same two builds only measure that more exactly.
"""

import logging
import math
from collections.abc import Collection
from pathlib import Path
from statistics import median

from benchgate.errors import InvalidInput
from benchgate_runner.drivers.driver import Driver, DriverError, Work
from benchgate_runner.turns.machine_code import Code, read_listing

logger = logging.getLogger(__name__)

LARGEST_MOVE = math.log(1.25)
_COUNTED_SHARE = 0.25  # of the move in time. A collector makes counts vary by a percent or so.
# Below this, the processor mostly waits for memory or the kernel, and layout cannot be the cause.
_FEWEST_INSTRUCTIONS_PER_SECOND = 5e8


def is_layout(driver: Driver, before: Work, after: Work, seconds: float, move: float) -> bool:
    """Returns whether the benchmark is a little slower, and runs the same instructions at other addresses."""
    old, new = median(before.instructions), median(after.instructions)
    if not (
        after.symbols
        and 0 < move <= LARGEST_MOVE
        and math.isclose(old, new, rel_tol=_COUNTED_SHARE * move)
        and new / seconds >= _FEWEST_INSTRUCTIONS_PER_SECOND
    ):
        return False
    try:
        return _has_only_moved(driver, before, after)
    except InvalidInput as error:
        logger.info(
            f"Cannot tell whether only its layout has changed, which takes binutils and symbols: {error}"
        )
        return False


def _has_only_moved(driver: Driver, before: Work, after: Work) -> bool:
    """Compares the functions that either side ran and all variables, apart from shared libraries'."""
    from benchgate_runner.turns.variables import read_variables  # its library is slow to load

    has_moved, functions = False, before.symbols | after.symbols
    on_base = {program.name: program for program, _ in before.symbols}
    for program in {program for program, _ in after.symbols}:
        if on_base.get(program.name, program) == program:
            continue
        names = {name for owner, name in functions if owner.name == program.name}
        old, new = (_code(driver, each, names) for each in (on_base[program.name], program))
        if old.keys() != new.keys() or any(old[name].instructions != new[name].instructions for name in old):
            return False
        former, present = map(read_variables, (on_base[program.name], program))
        if any(former[name] != present[name] for name in former.keys() & present.keys()):
            return False  # a delay, a size or a stride may be a variable
        has_moved |= any(old[name].addresses != new[name].addresses for name in old)
    return has_moved


def _code(driver: Driver, program: Path, names: Collection[str]) -> dict[str, Code]:
    listing = driver.site.run(["objdump", "-d", "--no-show-raw-insn", str(program)]).stdout
    if not (found := read_listing(listing.decode(errors="replace"), names)):
        raise DriverError(f"{program.name} has no symbols")
    return found
