"""A profile: what a benchmark spends in each stack of functions."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from benchgate.model.units import INSTRUCTIONS, is_timed


class Cost(StrEnum):
    """What a profile measures."""

    TIME = "time"
    WORK = "work"  # instructions or bytecodes, which are counted exactly
    ALLOCATED_BYTES = "allocated_bytes"
    ALLOCATIONS = "allocations"


Key = tuple[str, str]  # a function and its file


class Frame(NamedTuple):
    """A function. A profiler gives the first three fields, and `client/sources.py` places it in the repository."""

    function: str
    file: str = ""  # from the repository's root, if it is `in_project`
    line: int = 0  # any of its lines, and its first if it is `in_project`; 0 if unknown
    in_project: bool = False
    in_diff: bool = False  # the change edits it

    @property
    def key(self) -> Key:
        """What stays the same on both sides of a change. Lines move, and so do paths outside the project."""
        return self.function, self.file if self.in_project else ""


Stack = tuple[Frame, ...]  # the outermost caller first


@dataclass(frozen=True)
class Profile:
    cost: Cost
    unit: str  # "s", "B", or what was counted, such as "instructions" or "samples"
    stacks: Mapping[Stack, float]  # what the innermost function spent itself
    calls: Mapping[Frame, float] = field(default_factory=dict)  # empty if the profiler does not count them
    # What one sample is worth, in the unit. A cost has a variance of itself times this, so 0 is exact.
    sample_cost: float = 0.0
    per_iteration: bool = False  # costs and calls are those of one iteration, so two profiles' totals compare

    @property
    def total(self) -> float:
        return sum(self.stacks.values())

    @cached_property
    def frames(self) -> frozenset[Frame]:
        """The functions in its stacks."""
        return frozenset().union(*self.stacks)

    def with_frames(self, change: Callable[[Frame], Frame | None]) -> "Profile":
        """Returns the profile with each frame replaced. One that becomes None leaves its cost to its caller."""
        changed = {frame: change(frame) for frame in self.frames.union(self.calls)}
        stacks: dict[Stack, float] = defaultdict(float)
        calls: dict[Frame, float] = defaultdict(float)
        for stack, cost in self.stacks.items():
            stacks[tuple(filter(None, map(changed.get, stack))) or stack] += cost
        for frame, count in self.calls.items():
            if new := changed[frame]:
                calls[new] += count
        return replace(self, stacks=dict(stacks), calls=dict(calls))

    def divided_by(self, iterations: float) -> "Profile":
        """Returns the profile of one of this many iterations."""
        return Profile(
            self.cost,
            self.unit,
            {stack: cost / iterations for stack, cost in self.stacks.items()},
            {frame: calls / iterations for frame, calls in self.calls.items()},
            self.sample_cost / iterations,
            per_iteration=True,
        )


@dataclass(frozen=True, slots=True)
class Profiled:
    """A benchmark's profile, as it goes with a run."""

    name: str
    profile: Profile


def costs_behind(metric: str, unit: str) -> tuple[Cost, ...]:
    """Returns the kinds of profile that can explain a metric's move."""
    if "alloc" in metric or unit == "B":
        return (Cost.ALLOCATED_BYTES,) if unit == "B" else (Cost.ALLOCATIONS,)
    if metric == INSTRUCTIONS:
        return Cost.WORK, Cost.TIME
    return (Cost.TIME, Cost.WORK) if is_timed(unit) else ()
