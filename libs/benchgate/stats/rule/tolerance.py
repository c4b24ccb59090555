"""The tolerance above a series' level, beyond what Gaussian noise would need, since real machines spike."""

from dataclasses import dataclass

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.stats import columns
from benchgate.stats.columns import largest, median_of_others
from benchgate.stats.reuse import reusable
from benchgate.stats.rule.noise import FEWEST_VOTES, LONG_HISTORY, WINDOW, SeriesHistory

# The shift of the whole run gets this much on top, since main may not have met every machine yet.
SHIFT_TOLERANCE = 0.08

# A value this many noise widths out is an outlier or an old level, and earns no tolerance.
OUTLIER_WIDTHS = 20

# A commit's overshoot is how far its worst row spiked beyond this many noise widths.
SPIKE_WIDTHS = 3

SIMILAR_RUNS = 5
# A row that is further off than this many noise widths, or missing, just counts as different.
DIFFERENT = 4
# Of runs that are equally alike, the newer one wins.
TIE_BREAK = 1e-6


@dataclass(frozen=True, slots=True)
class Weights:
    """The weight of each term of the tolerance. benchmarks/fit_tolerance.py fits them to real histories."""

    # In every run:
    seen: float = 0.46  # of the row's worst recent value, and of its worst in similar runs
    constant: float = 0.0043  # what timings do without notice in any suite
    noise: float = 1.9  # of the row's noise, over the root of the number of commits
    young_scatter: float = 4  # of the other rows' moves in this run, while few commits show the noise
    # While a single spike could explain the move:
    scatter: float = 1.7  # of the other rows' moves in this run
    spike: float = 0.014  # of the row's worst spike
    jump: float = 0.85  # of the suite's usual jump, for spikes that a short history has not shown yet
    overshoot: float = 3  # of the suite's overshoot: the least that one run gets, up to a doubling


WEIGHTS = Weights()


@dataclass(frozen=True, slots=True)
class SuiteNoise:
    """How noisy the rest of the suite is, on main and in the candidate's runs."""

    timed: Bools  # counts and constants do not feel the machine
    comparisons: float  # how many rows of the whole check could block by chance
    similar: Ints  # [nearest, runs, series], how many runs back the most similar ones are
    scatter: Floats  # [runs, series], the size of the other rows' median move, apart from the machine
    jump: float  # the suite's largest move from one commit to the next, at a usual commit
    overshoot: float  # what one commit in four reaches; zero unless the suite often spikes
    peer_spike: Floats  # the worst spike of any row that is about as quiet
    extra_tolerance: float = 0.0  # given whatever the history shows

    @classmethod
    def of(
        cls, past: SeriesHistory, moves: Floats, similar: Ints, timed: Bools, voters: Bools, share: float
    ) -> "SuiteNoise":
        """Measures the noise of the `voters`. `share` is the suite's part of the false-block budget."""
        jump, overshoot = _jump_and_overshoot(past, voters)
        return cls(
            timed=timed,
            comparisons=max(int(timed.sum()), 1) / share,
            similar=similar,
            scatter=scatter_of(moves, voters),
            jump=jump,
            overshoot=overshoot,
            peer_spike=_worst_peer_spike(past, voters),
        )


def tolerances(past: SeriesHistory, suite: SuiteNoise, weights: Weights) -> tuple[Floats, Floats]:
    """Returns the tolerance for a single run, and for each of several that must agree, as [runs, series]."""
    recent = _worst_ordinary(past.recent, past)
    similar = _worst_ordinary(np.take_along_axis(past.by_run[::-1, None], suite.similar, axis=0), past)
    # The more rows there are, the further the worst of them strays.
    multiplicity = suite.timed * np.log(2 * suite.comparisons)
    young = weights.young_scatter * suite.scatter * np.maximum(1 / past.commits - 1 / LONG_HISTORY, 0)
    usual = multiplicity * (weights.constant + weights.noise * past.noise / np.sqrt(past.commits) + young)
    several = weights.seen * (recent + similar) + usual + suite.extra_tolerance

    unseen = weights.jump * suite.jump * (1 / past.commits - 1 / WINDOW)
    own_spike = weights.spike * multiplicity * largest(past.spikes)
    spike = weights.scatter * suite.scatter + multiplicity * (own_spike + unseen)
    spiky = min(weights.overshoot * suite.overshoot, np.log(2))
    one_run = np.where(suite.timed, np.maximum(several + spike, spiky), several)
    # No row blocks where it has just been on main.
    return np.maximum(one_run, recent), np.maximum(several, recent)


def scatter_of(moves: Floats, voters: Bools) -> Floats:
    """Returns the median size of the other voters' moves, as [runs, series]."""
    sizes = np.where(voters, np.abs(moves), np.nan).T
    return np.where(columns.count(sizes) >= FEWEST_VOTES, median_of_others(sizes), 0).T


def similar_runs(history: Floats, candidate: Floats, noise: Floats, voters: Bools) -> Ints:
    """Returns how many runs back those most like the candidate's are, as [nearest, runs, series].

    They were probably made on the same kind of machine. Each row's are chosen by the other rows alone.
    """
    newest_first = history[::-1][:WINDOW, None]
    unlike = np.fmin(np.abs(newest_first - candidate) / noise, DIFFERENT) * voters
    others = unlike.sum(axis=2, keepdims=True) - unlike + TIE_BREAK * np.arange(len(unlike))[:, None, None]
    nearest = min(SIMILAR_RUNS, len(unlike))
    return np.argpartition(others, nearest - 1, axis=0)[:nearest]


def _worst_ordinary(offsets: Floats, past: SeriesHistory) -> Floats:
    """Returns each series' largest offset that is not an outlier."""
    return largest(np.where(offsets < OUTLIER_WIDTHS * past.noise, offsets, 0))


@reusable
def _jump_and_overshoot(past: SeriesHistory, rows: Bools) -> tuple[float, float]:
    jumps = _worst_row(np.abs(np.diff(past.offsets, axis=0)), rows)
    overshoots = _worst_row(past.spikes - SPIKE_WIDTHS * past.noise, rows)
    return np.median(jumps) if len(jumps) else 0.0, np.quantile(overshoots, 0.75)


def _worst_row(values: Floats, rows: Bools) -> Floats:
    """Returns each commit's largest value among these rows, and at least zero."""
    return np.fmax(largest(values[:, rows].T), 0)


@reusable
def _worst_peer_spike(past: SeriesHistory, rows: Bools) -> Floats:
    """Returns the largest spike of rows at most twice as noisy, so quiet rows do not pay for noisy ones."""
    own = largest(np.abs(past.spikes)) * rows
    noise = np.nan_to_num(past.noise)
    order = np.argsort(noise)
    peers = np.searchsorted(noise[order], 2 * noise, side="right")
    return np.where(rows, np.maximum.accumulate(own[order])[peers - 1], 0)
