"""The probability of each place and size of one step, given runs in the order that they were made.

Real noise has outliers and several modes, so no shape is assumed. Under each hypothesis the step is taken out of the
runs, and each run is predicted to lie near one of the earlier ones. The product of those predictions is the likelihood.
"""

from bisect import bisect_left

import numpy as np

from benchgate.model.arrays import Floats

# Steps and widths are in logarithms. The largest steps are those from zero.
_STEPS = np.geomspace(5e-4, 60, 200)
_WIDTHS = np.geomspace(2.5e-5, 0.4, 13)
_USUAL_STEP, _STEP_SPREAD = 0.1, 2.0  # a log-normal prior: most steps are between 1% and twofold

# A run may also be like none before it.
_NOVEL_SHARE, _NOVEL_WIDTH = 0.02, 0.2
# How much an earlier run counts for each run since: a steady machine, and one whose speed wanders.
_MEMORIES = np.array([1.0, 0.7])
_NEGLIGIBLE_LOG_ODDS = 30.0


def _hypotheses(resolution: float) -> tuple[Floats, Floats, Floats]:
    """Returns each hypothesis' step, kernel width and log prior. No step is as likely as any step."""
    weights = np.exp(-0.5 * (np.log(_STEPS / _USUAL_STEP) / _STEP_SPREAD) ** 2)
    priors = np.concatenate([[1], *[weights / (2 * weights.sum())] * 2])
    widths = np.unique(np.maximum(_WIDTHS, resolution))
    steps = np.concatenate([[0], _STEPS, -_STEPS])
    return np.tile(steps, len(widths)), np.repeat(widths, len(steps)), np.tile(np.log(priors), len(widths))


class StepPosterior:
    """The posterior distribution of one step after position `first` and no later than `last`.

    Gap g lies between `probed[g]` and `probed[g + 1]`. Logarithms closer than `resolution` count as alike,
    and a step of at most `least_step` as none.
    """

    def __init__(self, first: int, last: int, resolution: float, least_step: float) -> None:
        self.resolution, self._least_step = resolution, least_step
        self.probed = [first, last]
        self._positions: list[int] = []
        self._values: list[float] = []
        self._step, self._width, prior = _hypotheses(resolution)
        self._log_odds = np.tile(prior, (len(_MEMORIES), 1, 1))  # [memories, gaps, hypotheses]

    def add(self, position: int, value: float) -> None:
        """Updates the posterior with one run, whose `value` is a logarithm."""
        if position not in self.probed:
            gap = bisect_left(self.probed, position) - 1
            self._log_odds = np.insert(self._log_odds, gap, self._log_odds[:, gap], axis=1)
            self.probed.insert(gap + 1, position)
        if self._values:
            self._log_odds += np.log(self._predict(position, value))
            self._drop_negligible()
        self._positions.append(position)
        self._values.append(value)

    def culprit_probabilities(self) -> Floats:
        """Returns each position's probability of being the first bad one, given that there is a step."""
        sizes = np.diff(self.probed)
        gaps = self._weights()[:, self._is_step].sum(axis=1) + 1e-300
        return np.concatenate([np.zeros(self.probed[0] + 1), np.repeat(gaps / gaps.sum() / sizes, sizes)])

    def odds_of_step(self) -> float:
        weights = self._weights().sum(axis=0)
        return float(weights[self._is_step].sum() / (weights[~self._is_step].sum() + 1e-300))

    def chance_of_step_over(self, size: float) -> float:
        return float(self._weights()[:, np.abs(self._step) > size].sum())

    @property
    def _is_step(self) -> np.typing.NDArray[np.bool_]:
        return np.abs(self._step) > self._least_step

    def _weights(self) -> Floats:
        weights = np.exp(self._log_odds - self._log_odds.max()).sum(axis=0) * np.diff(self.probed)[:, None]
        return np.asarray(weights / weights.sum())

    def _predict(self, position: int, value: float) -> Floats:
        """Returns the density of this run under each hypothesis, given the earlier runs."""
        apart, positions = value - np.array(self._values), np.array(self._positions)
        after = np.array(self.probed[1:])[:, None]
        is_across = (positions >= after) != (position >= after)  # [gaps, earlier runs]
        alike = self._kernel(apart[:, None])
        stepped = self._kernel(apart[:, None] - np.sign(position - positions)[:, None] * self._step)
        weights = _MEMORIES[:, None, None] ** np.arange(len(apart))[::-1]
        weights /= weights.sum(axis=2, keepdims=True)
        near = (weights * is_across) @ stepped + (weights * ~is_across) @ alike
        novel_share = _NOVEL_SHARE + 1 / (len(apart) + 2)
        novel = np.mean(1 / (np.pi * _NOVEL_WIDTH * (1 + (apart / _NOVEL_WIDTH) ** 2)))
        return np.asarray((1 - novel_share) * near + novel_share * novel)

    def _kernel(self, distance: Floats) -> Floats:
        """Returns the density of Student's t with three degrees of freedom."""
        spread = 3 + (distance / self._width) ** 2
        return np.asarray(6 * np.sqrt(3) / np.pi / self._width / (spread * spread))

    def _drop_negligible(self) -> None:
        best = self._log_odds.max(axis=(0, 1))
        kept = (best > best.max() - _NEGLIGIBLE_LOG_ODDS) | (self._step == 0)
        self._step, self._width, self._log_odds = (
            self._step[kept],
            self._width[kept],
            self._log_odds[..., kept],
        )
