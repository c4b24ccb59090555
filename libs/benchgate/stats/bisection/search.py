"""Chooses the next commit to run, and says when the runs are enough."""

import math
from collections import defaultdict
from dataclasses import dataclass
from enum import StrEnum
from itertools import combinations
from statistics import median

import numpy as np

from benchgate.stats.bisection.layout import ScatteredBuilds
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

_LARGEST_MOVE_OF_LAYOUT = 0.15
# Halving finds a step even in scatter, so a small one must hold at a few more commits, which are its witnesses.
_WITNESSES = 4
_MOST_SCATTERED_BUILDS = 24
_RUNS_OF_A_NOISY_BUILD = 8  # so that a few outliers do not pass for its own speed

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
    logarithm, however often they run. Given that, the search also looks out for builds that differ by more.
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
        if setback := self._setback():
            return self._next_after(setback)
        if not self.ends_differ or self.odds_of_step() < 1:
            return None if self._ends_are_alike() else self._least_run(*self._window)
        third = self._third_level()
        if third and (lacking := self._least_run(*third.lacking)) is not None:
            return lacking
        low, high = self.bracket()
        if self.skipped.issuperset(range(low + 1, high)):
            return self._lacking_witness() if self._is_confirmed(low, high) else self._least_run(low, high)
        undersampled = self._undersampled_side()
        return self._most_informative() if undersampled is None else undersampled

    def conclusion(self) -> Conclusion:
        if self.builds_scatter:
            low, high = self.bracket()
            is_one = high - low == 1 and not self.is_out_of_runs
            return Conclusion(Outcome.FOUND if is_one else Outcome.RANGE, low, high)
        is_whole = self._window == (0, self.last)
        if not self.ends_differ or (is_whole and self.odds_of_step() < _ODDS_TO_SEARCH):
            return Conclusion(Outcome.NOT_REPRODUCED, 0, self.last)
        low, high = self.bracket()
        # A gradual slowdown has no one step, however sure the best place for one is.
        if self.runs.widest_difference(low, high) < _LEAST_SHARE * abs(self.runs.difference(0, self.last)):
            return Conclusion(Outcome.RANGE, 0, self.last)
        is_one = high - low == 1 and self._is_confirmed(low, high)
        if is_one and (self._setback() or self._lacking_witness() is not None):
            return Conclusion(Outcome.RANGE, 0, self.last)
        return Conclusion(Outcome.FOUND if is_one else Outcome.RANGE, low, high)

    def side_of(self, position: int) -> Side:
        if position in self.skipped and not self.runs.values[position]:
            return Side.SKIPPED
        if not self.ends_differ:
            return Side.UNKNOWN
        low, high = self.bracket()
        return Side.GOOD if position <= low else Side.BAD if position >= high else Side.UNKNOWN

    @property
    def builds_scatter(self) -> bool:
        """Whether commits were seen to go back and forth, as they do when the layout of their code matters."""
        setback = self._setback()
        return setback is not None and all(map(self._has_level, setback))

    def _has_level(self, position: int) -> bool:
        """Whether a commit's runs agree, or are many."""
        agree = self.runs.widest_difference(position, position) <= self._least_step
        return self._fewest_runs(position) >= (_FEWEST_RUNS if agree else _RUNS_OF_A_NOISY_BUILD)

    def _may_be_layout(self) -> bool:
        is_watched = self.ends_differ and self._least_step > 0
        return is_watched and abs(self.runs.difference(0, self.last)) < _LARGEST_MOVE_OF_LAYOUT

    def _setback(self) -> tuple[int, int] | None:
        """Returns two commits between which the benchmark went against its change. The best known come first."""
        pairs = self.runs.setbacks(self.last, self._least_step) if self._may_be_layout() else []
        # A commit that has stopped running cannot bear one out.
        pairs = [pair for pair in pairs if self.skipped.isdisjoint(pair)]
        return max(
            pairs, key=lambda pair: (all(map(self._has_level, pair)), self._fewest_runs(*pair)), default=None
        )

    def _next_after(self, setback: tuple[int, int]) -> int | None:
        """Checks a setback. If it is real, goes on to new commits, since only those average out the scatter."""
        built = self.runs.levels()
        needed = built if self.builds_scatter else setback
        if (vague := self._least_run(*(each for each in needed if not self._has_level(each)))) is not None:
            return vague
        if len(built) >= _MOST_SCATTERED_BUILDS:
            return None
        scattered = ScatteredBuilds(built, self._finest)
        low, high = scattered.bracket()
        if inside := [each for each in self._unbuilt() if low < each < high]:
            return max(inside, key=scattered.doubt)
        return self._lacking_witness() if high - low == 1 else self._farthest_unbuilt()

    def _lacking_witness(self) -> int | None:
        """Returns another commit to run, if the step is small and has too few witnesses."""
        is_plain = self._window == (0, self.last) and not self.builds_scatter
        wanted = 2 + math.ceil(math.log2(self.last)) + _WITNESSES * (1 if is_plain else 3)
        return (
            self._farthest_unbuilt() if self._may_be_layout() and len(self.runs.levels()) < wanted else None
        )

    def _unbuilt(self) -> list[int]:
        return sorted(set(range(self.last)) - self.runs.levels().keys() - self.skipped)

    def _farthest_unbuilt(self) -> int | None:
        built = self.runs.levels()
        return max(self._unbuilt(), key=lambda each: min(abs(each - other) for other in built), default=None)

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
        if self.builds_scatter:
            return ScatteredBuilds(self.runs.levels(), self._finest).bracket()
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

    def levels(self) -> dict[int, float]:
        """Returns the median logarithm of each position that has run, in their order."""
        return {position: median(logs) for position, logs in sorted(self._logs.items()) if logs}

    def setbacks(self, last: int, least_apart: float) -> list[tuple[int, int]]:
        """Returns the pairs of positions that differ against the ends' direction, in all but their odd runs."""
        sign, levels = np.sign(self.difference(0, last)), self.levels()
        quartiles = {each: np.quantile(sign * np.array(self._logs[each]), [0.25, 0.75]) for each in levels}
        return [
            (earlier, later)
            for earlier, later in combinations(levels, 2)
            if quartiles[earlier][0] - quartiles[later][1] > least_apart
        ]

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
