"""Counts a Go benchmark: the timed part of its runs, without what the scheduler does meanwhile."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from benchgate.formats.profiles.callgrind import Function
from benchgate_runner.drivers.compiled.counting import Count
from benchgate_runner.drivers.compiled.laps import Lap, tally_of
from benchgate_runner.drivers.compiled.runs import ENOUGH_EFFORT, ENOUGH_SECONDS, Run
from benchgate_runner.drivers.compiled.simulator import Simulator
from benchgate_runner.drivers.compiled.tally import Place, Tally, summed
from benchgate_runner.drivers.driver import NoSuchBenchmark, Site, Symbol

# Starting, stopping and resetting the timer each call this once, on a stack where Callgrind can follow it.
_MARK = "runtime.readmemstats_m"
_RUN, _END = "testing.(*B).runN", "testing.(*common).runCleanup"
_START, _STOP, _RESET = (f"testing.(*B).{verb}Timer" for verb in ("Start", "Stop", "Reset"))
_RUNTIME = re.compile(r"runtime[./]|internal/|[^.]*$")
# The clock, chance or the state of the heap decides what these do, or they are the timer's own.
_ASIDE = re.compile(
    r"runtime\.(mcall|morestack|wakep|exitsyscall|entersyscall_sysmon|(?i:readmemstats)|(stop|start)TheWorld"
    r"|profilealloc|\(\*mheap\)\.alloc|deductSweepCredit|\(\*sweepLocked\)\.sweep"
    r"|nanotime|walltime|\(\*pageAlloc\)|gcTrigger|\(\*gcControllerState\))"
)
_RESUMES = re.compile(r"(runtime\.)?gogo\b")
_CLOSURE = re.compile(r"(runtime\..*)\.func\d+")
# Callgrind cannot follow the signals that preempt. Memory that the clock returns to the system stays "used".
_STEADY = "asyncpreemptoff=1,madvdontneed=0"
# The collector's pace depends on the clock. With this limit it runs only to keep memory from running out.
_VARIABLES = {"GOMAXPROCS": "1", "GOGC": "off", "GOMEMLIMIT": "2GiB"}
# On Arm, Go writes a large frame before it moves the stack pointer, and Valgrind then refuses to grow the stack. The
# loader copies this path to the stack, and so grows it beforehand by the 64 KiB that Go takes for granted.
_STACK_FILLING = ":".join(["/nonexistent"] * 5500)
_FEWEST, _MOST = 2, 10_000
_DEEPEST_CALLS = 50


def go_counts(
    site: Site,
    folder: Path,
    command: Callable[[int, Sequence[str]], Sequence[str]],
    table: Sequence[Place],
    seconds: float,
    place: tuple[int, int],
) -> Iterator[Count]:
    """Yields separate counts. `table` has the start of each function in the program.

    `command` runs the benchmark twice at this many iterations, behind these words. `place` says which it is of how
    many cases that run in turn, from 0.
    """
    debug = ",".join(filter(None, [site.environment.get("GODEBUG"), _STEADY]))
    libraries = ":".join(filter(None, [site.environment.get("LD_LIBRARY_PATH"), _STACK_FILLING]))
    variables = {"PWD": str(folder), "GODEBUG": debug, "LD_LIBRARY_PATH": libraries, **_VARIABLES}
    simulator = Simulator(site, variables, folder)

    symbols: set[Symbol] = set()

    def last_two(iterations: int) -> tuple[Run, Run]:
        _, *laps = simulator.laps(partial(command, iterations), _MARK, symbols=table)
        runs = list(_runs(laps, table[0][0].program))
        length = len(runs) // place[1]
        if not (runs := runs[place[0] * length :][:length]):
            raise NoSuchBenchmark
        symbols.update(each for lap in laps for each in lap.symbols if not _RUNTIME.match(each[1]))
        # A benchmark runs once before it is given its length, unless it has `b.Loop`, which leaves set-up out.
        return Run(1, *runs[-2]) if len(runs) > 2 else Run(0, [], []), Run(iterations, *runs[-1])

    def slope(few: Run, many: Run) -> Count:
        """Returns one iteration from two warm runs, without the set-up that both have."""
        share = 1 / (many.iterations - few.iterations)
        shorter, longer = (_foreground(tally_of(each.timed)) for each in (few, many))
        return Count.of(summed([longer], share).add(shorter, -share), symbols | longer.symbols)

    few, many = last_two(_FEWEST)
    # Without the scheduler's work, which would make the length a matter of chance.
    shorter, longer = (_foreground(tally_of(each.whole)).total + each.overhead for each in (few, many))
    effort = (longer - shorter) / (many.iterations - few.iterations)
    needed = min(ENOUGH_EFFORT / max(effort, 1), ENOUGH_SECONDS / max(seconds, 1e-12), _MOST)
    if needed <= 1:
        yield slope(few, many)
    while True:
        # Few lengths are in use, so that both sides of a change have the same.
        single, full = last_two(_FEWEST if needed <= 1 else 10 ** math.ceil(math.log10(needed)))
        # With `b.Loop` a process has one length, so the first process tells what the timer itself takes.
        yield slope(single if single.iterations or needed <= 1 else many, full)


def _runs(laps: Iterable[Lap], program: str) -> Iterator[tuple[list[Lap], list[Lap]]]:
    """Yields the timed laps and all laps of each run. That of a parent gives way to its sub-benchmark's."""
    timed: list[Lap] = []
    whole: list[Lap] = []
    is_open = is_timing = False
    for lap in laps:
        if lap.enters(Function(program, _END)) and is_open:
            yield timed, whole
            is_open = False
        if lap.enters(Function(program, _RUN)):
            is_open, is_timing = True, False
        if lap.enters(Function(program, _RESET)):
            timed, whole = [], []
        elif is_open:
            whole.append(lap)
            timed += [lap] * is_timing
        marked_by = lap.callers_of("runtime.ReadMemStats")
        is_timing = _START in marked_by or (is_timing and _STOP not in marked_by)


def _foreground(tally: Tally) -> Tally:
    """Returns what the program's own code does, with the runtime's work in the measure that this code calls for it."""
    callers = _callers(tally)
    shares = {function: float(not _RUNTIME.match(function.name)) for function, _ in tally.own}
    # The runtime calls its closures on another stack, and Callgrind may not list such a call.
    for function in shares:
        if closure := _CLOSURE.fullmatch(function.name):
            if (maker := function._replace(name=closure[1])) in shares:
                callers[function] = {maker: 1}
            callers.setdefault(function, {function._replace(name="runtime.systemstack.abi0"): 1})
    serving = [each for each in callers if _RUNTIME.match(each.name) and not _ASIDE.match(each.name)]
    for _ in range(_DEEPEST_CALLS):
        before = dict(shares)
        for function in serving:
            counts = callers[function]
            called_for = sum(shares.get(each, 0) * counts[each] for each in counts)
            shares[function] = called_for / sum(counts.values())
        if shares == before:
            break
    return tally.weighted({place: shares[place[0]] for place in tally.own})


def _callers(tally: Tally) -> dict[Function, dict[Function, float]]:
    """Returns each function's callers, by the cost of their calls if that adds up to its own, else by number."""
    own: dict[Function, float] = defaultdict(float)
    for (function, _), cost in tally.own.items():
        own[function] += cost
    calls: dict[Function, dict[Function, float]] = defaultdict(lambda: defaultdict(float))
    costs: dict[Function, dict[Function, float]] = defaultdict(lambda: defaultdict(float))
    for (site, callee), count in tally.calls.items():
        if site[0] != callee and not _RESUMES.match(site[0].name):
            calls[callee][site[0]] += count
            costs[callee][site[0]] += tally.inclusive[site, callee]
    return {
        each: costs[each] if 0 < own[each] == sum(costs[each].values()) else calls[each] for each in calls
    }
