"""Profiles a regressed benchmark on base and head, until the profiles show its causes or its time is up."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial

from benchgate.client.git import Git
from benchgate.client.sources import Sources
from benchgate.formats.model import Output
from benchgate.model.profiles import Cost, Profile, Profiled, costs_behind
from benchgate.model.reports import Report
from benchgate.stats.causes import find_causes, pooled, worse_by
from benchgate.v1.records_pb2 import Cause, Run
from benchgate.v1.verdict_pb2 import STATUS_REGRESSED, Row
from benchgate_runner.clock import Clock
from benchgate_runner.drivers.callgrind import has_callgrind
from benchgate_runner.drivers.driver import Driver, DriverError
from benchgate_runner.recording import SideRun
from benchgate_runner.results import names_in, seconds_by_name
from benchgate_runner.sides import Sides
from benchgate_runner.trees.tree import Tree

logger = logging.getLogger(__name__)

_MOST_BENCHMARKS = 5
_SECONDS = 9  # for each, which leaves a second to end its processes and store its profiles
_WHOLE_RUNS, _MOST_SECONDS = 10, 120  # a timed command cannot be cut short, so it has the time of these runs
_TIMING_SECONDS = 4  # of those, for a profile of time, if one of work may follow
_SLACK = 1.5  # the next batches may take so much longer than the usual ones
_FIRST_LOOK = 8  # batches a side
_ENOUGH = 0.8  # of the slowdown


@dataclass(frozen=True, slots=True)
class Subject:
    """A benchmark on one side."""

    driver: Driver
    name: str
    sources: Sources


@dataclass(frozen=True, slots=True)
class Explanation:
    base: Profile
    head: Profile
    causes: Sequence[Cause]  # none if the profiles do not show the move


@dataclass(frozen=True, slots=True)
class Explainer:
    base: Subject
    head: Subject
    seconds: float  # of an iteration
    clock: Clock
    limit: float = _SECONDS  # at which a batch is cut short

    def explain(self, moves: Sequence[tuple[str, str, float]]) -> list[Explanation]:
        """Explains metrics, each with its unit and the ratio by which it is worse. Some share their profiles."""
        found: dict[Cost, Explanation] = {}
        for each in (self.base, self.head) if has_callgrind() else ():
            each.driver.prepare_to_count([each.name])
        whole_runs = 0 if self.head.driver.repeats_in_process else _WHOLE_RUNS * self.seconds
        with self.clock.within(min(max(self.limit, whole_runs), _MOST_SECONDS)):
            self._try_profilers(moves, found)
            return list(found.values())
        if not found:
            logger.info("There is no profile, since its time ran out. The machine may be busy.")
        return list(found.values())

    def _try_profilers(self, moves: Sequence[tuple[str, str, float]], found: dict[Cost, Explanation]) -> None:
        """Takes each metric's profiles in the driver's order, until one shows causes."""
        last_end = time.monotonic() + _SECONDS
        for metric, unit, ratio in moves:
            costs = [each for each in self.head.driver.profilers if each in costs_behind(metric, unit)]
            for cost in costs:
                is_last = cost == costs[-1] and metric == moves[-1][0]
                end = last_end if is_last else time.monotonic() + _TIMING_SECONDS
                try:
                    if cost not in found:
                        self._profile(cost, ratio, found, end)
                except DriverError as error:
                    logger.info(f"There is no profile of its {cost.replace('_', ' ')}: {error}")
                if cost in found and found[cost].causes:
                    break

    def _profile(self, cost: Cost, ratio: float, found: dict[Cost, Explanation], end: float) -> None:
        """Keeps its best explanation so far in `found`, since the time may run out. No batch should outlast `end`."""

        def keep(base: Profile, head: Profile) -> float:
            base, head = self.base.sources.place(base), self.head.sources.place(head)
            found[cost] = Explanation(base, head, find_causes(base, head, ratio))
            return sum(each.share for each in found[cost].causes)

        if cost != Cost.TIME:
            keep(*self.clock.at_once(*(partial(self._once, each, cost) for each in (self.base, self.head))))
            return
        with self._profiler(self.base, cost) as on_base, self._profiler(self.head, cost) as on_head:
            before: list[Profile] = []
            after: list[Profile] = []
            start, look = time.monotonic(), _FIRST_LOOK
            while True:
                # Whichever side goes second may find the machine warmer, so they swap.
                for batches, batch in [(before, on_base), (after, on_head)][:: -1 if len(after) % 2 else 1]:
                    batches.append(batch())
                is_last = start + (time.monotonic() - start) * (1 + _SLACK / len(after)) > end
                if is_last or len(after) == look:
                    if keep(pooled(before), pooled(after)) >= _ENOUGH or is_last:
                        return
                    look *= 2

    def _profiler(self, subject: Subject, cost: Cost) -> AbstractContextManager[Callable[[], Profile]]:
        return subject.driver.profiler(subject.name, self.seconds, cost)

    def _once(self, subject: Subject, cost: Cost) -> Profile:
        with self._profiler(subject, cost) as batch:
            return batch()


def explain_regressions(
    sides: Sides, report: Report, suite: Sequence[Output]
) -> tuple[SideRun, SideRun] | None:
    """Returns the profiles of the worst regressed benchmarks, as the two sides of an attempt."""
    ran = {sides.settings.current_name(name): name for name in names_in(suite)}
    worse: dict[str, list[Row]] = {}
    for row in sorted(filter(_needs_causes, report.rows), key=lambda row: row.report_only):
        if row.name in ran and set(costs_behind(row.metric, row.unit)) & set(sides.head.profilers):
            worse.setdefault(ran[row.name], []).append(row)
    if not (names := list(worse)[:_MOST_BENCHMARKS]):
        return None
    own = Sources(Git(sides.head_tree.root), sides.base_commit)
    found: dict[str, list[Explanation]] = {}

    def profile(tree: Tree, base: Driver, former: Mapping[str, str]) -> list[str]:
        sources = Sources(Git(tree.root))
        for name, on_base in former.items():
            logger.info(f"Profiling {name} on both sides (--no-explain leaves that out).")
            subjects = Subject(base, on_base, sources), Subject(sides.head, name, own)
            explainer = Explainer(*subjects, seconds_by_name(suite)[name], sides.clock)
            found[name] = explainer.explain([(row.metric, row.unit, worse_by(row)) for row in worse[name]])
        return [name for name in former if found[name]]

    sides.on_base(names, profile)
    kept = [(name, each) for name, all_of in found.items() for each in all_of]
    if not kept:
        return None
    return (
        SideRun(Run(partial=True), profiles=[Profiled(name, each.base) for name, each in kept]),
        SideRun(Run(partial=True), profiles=[Profiled(name, each.head) for name, each in kept]),
    )


def _needs_causes(row: Row) -> bool:
    is_open = row.status == STATUS_REGRESSED and not (row.restates or row.HasField("approval"))
    return is_open and row.HasField("baseline") and worse_by(row) > 1
