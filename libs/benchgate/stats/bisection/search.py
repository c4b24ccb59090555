"""Chooses the next commit to run, and says when the runs are enough."""

import math
from collections import defaultdict
from dataclasses import dataclass
from enum import StrEnum
from statistics import median

import numpy as np

from benchgate.stats.bisection.posterior import StepPosterior

MOST_RUNS = 160  # what twenty runs each of the ends and six probes would take
_DOUBT = 0.003  # less than is promised, since real noise is never quite as modelled
_ODDS_TO_SEARCH, _ODDS_TO_BLAME = 20.0, 1000.0  # that there is a step at all
_FEWEST_RUNS = 3  # of each end, and of a culprit and its parent
_RUNS_OF_AN_END = 25  # and twice that while a step is still plausible
_PLAUSIBLE_ODDS = 0.4
_SMALLEST_STEP_OF_INTEREST = 0.01
# Commits differ a little for reasons of their own. So much of the ends' difference is beneath notice.
_RESOLUTION_SHARE, _FINEST_RESOLUTION = 0.1, 1e-4
_BUILDS_APART = 3  # two commits that are within so many times the build noise may have the same code
# A new commit costs a build, so one that is built already is run if it tells nearly as much.
_BUILT_BONUS = 1.25
# Below this share of the ends' difference, a commit is one of many causes.
_LEAST_SHARE = 0.15
_LEAST_SHARE_OF_RUNS = 0.3  # that each side of the step gets

_ZERO = 1e-12  # below any unit's resolution
_APART_DEVIATIONS = 4  # median deviations, which is under three standard ones
# Outliers come in short spells, so a level needs this many runs, and runs of the ends in between.
_RUNS_OF_A_LEVEL, _FRESH_RUNS_OF_AN_END = 4, 2


class Outcome(StrEnum):
    FOUND = "found"
    RANGE = "range"
    NOT_REPRODUCED = "not_reproduced"


class Side(StrEnum):
    GOOD = "good"
    BAD = "bad"
    UNKNOWN = "unknown"
    SKIPPED = "skipped"


@dataclass(frozen=True, slots=True)
class Conclusion:
    outcome: Outcome
    last_good: int
    first_bad: int


class Search:
    """A bisection of one series, from position 0, the good end, to `last`.

    `rivals` counts the series that are tried at once. Two builds of the same code differ by about `build_noise`, a
    logarithm, however often they run.
    """

    def __init__(
        self, last: int, rivals: int = 1, most_runs: int = MOST_RUNS, build_noise: float = 0.0
    ) -> None:
        self.last = last
        self.runs = Runs()
        self.skipped: set[int] = set()
        self.ends_differ = False
        self._rivals, self._most_runs = rivals, most_runs
        self._window = (0, last)  # with several steps, the part that holds the largest
        self._finest, self._least_step = max(_FINEST_RESOLUTION, build_noise), _BUILDS_APART * build_noise
        self._posterior = StepPosterior(0, last, self._finest, self._least_step)

    def add(self, position: int, value: float) -> None:
        self.runs.add(position, value)
        first, last = self._window
        if first <= position <= last:
            self._posterior.add(*self.runs.in_order[-1])
        if self._fewest_runs(first, last):
            self._refocus()
        if not self.ends_differ and self._fewest_runs(first, last) >= _FEWEST_RUNS:
            self.ends_differ = self.odds_of_step() >= _ODDS_TO_SEARCH * self._rivals

    @property
    def is_out_of_runs(self) -> bool:
        return len(self.runs.in_order) >= self._most_runs

    def odds_of_step(self) -> float:
        return self._posterior.odds_of_step()

    def next_probe(self) -> int | None:
        """Returns the position to run next, or None when the search is over."""
        if self.is_out_of_runs:
            return None
        if not self.ends_differ or self.odds_of_step() < 1:
            return None if self._ends_are_alike() else self._least_run(*self._window)
        third = self._third_level()
        if third and (lacking := self._least_run(*third.lacking)) is not None:
            return lacking
        low, high = self.bracket()
        if self.skipped.issuperset(range(low + 1, high)):
            return None if self._is_confirmed(low, high) else self._least_run(low, high)
        undersampled = self._undersampled_side()
        return self._most_informative() if undersampled is None else undersampled

    def conclusion(self) -> Conclusion:
        is_whole = self._window == (0, self.last)
        if not self.ends_differ or (is_whole and self.odds_of_step() < _ODDS_TO_SEARCH):
            return Conclusion(Outcome.NOT_REPRODUCED, 0, self.last)
        low, high = self.bracket()
        # A gradual slowdown has no one step, however sure the best place for one is.
        if self.runs.widest_difference(low, high) < _LEAST_SHARE * abs(self.runs.difference(0, self.last)):
            return Conclusion(Outcome.RANGE, 0, self.last)
        is_one = high - low == 1 and self._is_confirmed(low, high)
        return Conclusion(Outcome.FOUND if is_one else Outcome.RANGE, low, high)

    def side_of(self, position: int) -> Side:
        if position in self.skipped and not self.runs.values[position]:
            return Side.SKIPPED
        if not self.ends_differ:
            return Side.UNKNOWN
        low, high = self.bracket()
        return Side.GOOD if position <= low else Side.BAD if position >= high else Side.UNKNOWN

    def _undersampled_side(self) -> int | None:
        """Returns the nearest probe on a side of the step that has had too few runs.

        With the step beside an end, every new probe is like the other end. The few runs of this one would pass
        for outliers.
        """
        step = int(np.searchsorted(np.cumsum(self._posterior.culprit_probabilities()), 0.5))
        first, last = self._window
        order = [each for each, _ in self.runs.in_order if first <= each <= last]
        side = min([each for each in order if each < step], [each for each in order if each >= step], key=len)
        usable = set(side) - self.skipped
        if len(side) >= _LEAST_SHARE_OF_RUNS * len(order) or order[-1] in side or not usable:
            return None
        return min(usable, key=lambda each: abs(each - step))

    def _most_informative(self) -> int:
        """Returns the commit whose side is least certain."""
        bad = np.cumsum(self._posterior.culprit_probabilities())
        worth = bad * (1 - bad)
        worth[self._posterior.probed] *= _BUILT_BONUS
        worth[[each for each in self.skipped if each < len(worth)]] = -1
        worth[: self._window[0]] = -1
        if (best := int(worth.argmax())) != self.runs.in_order[-1][0]:
            return best
        # Runs of one commit in a row cannot tell it from a slow spell of the machine.
        others = set(self._posterior.probed) - self.skipped - {best}
        return max(sorted(others), key=lambda each: worth[each], default=best)

    def _third_level(self) -> "ThirdLevel | None":
        return self.runs.third_level(*self._window, max(self._posterior.resolution / 2, self._least_step))

    def _refocus(self) -> None:
        """Narrows the window to the largest of several steps, and rebuilds the posterior if it no longer fits."""
        window, resolution = self._window, self._posterior.resolution
        third = self._third_level() if self.ends_differ else None
        if third and not third.lacking:
            direction = np.sign(self.runs.difference(*window))
            halves = (window[0], third.position), (third.position, window[1])
            window = max(halves, key=lambda half: direction * self.runs.difference(*half))
        wanted = max(_RESOLUTION_SHARE * abs(self.runs.difference(*window)), self._finest)
        if window != self._window or not 0.5 < wanted / resolution < 1.5:
            self._window, self._posterior = window, StepPosterior(*window, wanted, self._least_step)
            for position, value in self.runs.in_order:
                if window[0] <= position <= window[1]:
                    self._posterior.add(position, value)

    def bracket(self) -> tuple[int, int]:
        """Returns the nearest probes that are surely good and surely bad."""
        probed = np.array(self._posterior.probed)
        bad = np.cumsum(self._posterior.culprit_probabilities())[probed]
        return int(probed[bad <= _DOUBT / 2][-1]), int(probed[bad >= 1 - _DOUBT / 2][0])

    def _is_confirmed(self, low: int, high: int) -> bool:
        has_runs = self._fewest_runs(low, high) >= _FEWEST_RUNS
        return has_runs and self.odds_of_step() >= _ODDS_TO_BLAME * self._rivals

    def _least_run(self, *positions: int) -> int | None:
        usable = [each for each in positions if each not in self.skipped]
        return min(usable, key=lambda each: len(self.runs.values[each]), default=None)

    def _fewest_runs(self, *positions: int) -> int:
        return min(len(self.runs.values[each]) for each in positions)

    def _ends_are_alike(self) -> bool:
        runs = self._fewest_runs(*self._window)
        if self.odds_of_step() > _PLAUSIBLE_ODDS or runs < 2 * _FEWEST_RUNS:
            return runs >= 2 * _RUNS_OF_AN_END
        smallest = max(_SMALLEST_STEP_OF_INTEREST, self._least_step)
        return runs >= _RUNS_OF_AN_END or self._posterior.chance_of_step_over(smallest) < _DOUBT


@dataclass(frozen=True, slots=True)
class ThirdLevel:
    """A commit that is like neither end, which means that there are several steps."""

    position: int
    lacking: list[int]  # the commits that must run again before it is believed


class Runs:
    """The values measured at each position. Differences between them are in logarithms."""

    def __init__(self) -> None:
        self.values: dict[int, list[float]] = defaultdict(list)
        self.in_order: list[tuple[int, float]] = []  # each run's position and logarithm
        self._logs: dict[int, list[float]] = defaultdict(list)

    def add(self, position: int, value: float) -> None:
        logarithm = math.asinh(value / _ZERO)  # it takes zero and negative values too
        self.values[position].append(value)
        self._logs[position].append(logarithm)
        self.in_order.append((position, logarithm))

    def level(self, position: int) -> float:
        return median(self.values[position])

    def difference(self, earlier: int, later: int) -> float:
        return median(self._logs[later]) - median(self._logs[earlier])

    def widest_difference(self, earlier: int, later: int) -> float:
        return max(abs(one - other) for one in self._logs[earlier] for other in self._logs[later])

    def third_level(self, first: int, last: int, least_apart: float) -> ThirdLevel | None:
        """Returns a commit between the ends whose runs are all unlike theirs, if there is one."""
        ends = self._logs[first] + self._logs[last]
        levels = {end: median(self._logs[end]) for end in (first, last)}
        deviation = median(abs(each - level) for end, level in levels.items() for each in self._logs[end])
        apart = max(_APART_DEVIATIONS * deviation, least_apart)
        for position, logs in self._logs.items():
            is_inside = first < position < last and len(logs) > 1
            if is_inside and all(abs(own - end) > apart for own in logs for end in ends):
                order = [each for each, _ in self.in_order]
                since = order[order.index(position) :]
                wanted = {
                    first: _FRESH_RUNS_OF_AN_END,
                    last: _FRESH_RUNS_OF_AN_END,
                    position: _RUNS_OF_A_LEVEL,
                }
                return ThirdLevel(position, [each for each in wanted if since.count(each) < wanted[each]])
        return None
