"""How far from its level a series must be to have changed, and how far beyond that the candidate is."""

from dataclasses import dataclass

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.stats import columns
from benchgate.stats.columns import at_rank, largest, majority, smallest
from benchgate.stats.defaults import TIMING_FLOOR
from benchgate.stats.reuse import reusable
from benchgate.stats.rule.assessment import NEARLY_DOUBLE
from benchgate.stats.rule.discrete import STEPS_TO_CHANGE
from benchgate.stats.rule.noise import LEVEL_COMMITS, LONG_HISTORY, RECENT_COMMITS, SeriesHistory
from benchgate.stats.rule.t_tests import CHANCE, chance_margin, normal_quantile
from benchgate.stats.rule.tolerance import SuiteNoise, Weights, tolerances

# An excursion is a jump up and back. A move is in the same mode as one if their sizes are within this factor.
MODE_WIDTH = 1.33
# Excursions that make a series two-valued. Fewer may be regressions that were merged and reverted,
# though two are enough in a short history or a suite whose rows often spike.
MODE_EXCURSIONS = 3
# Moves up to this multiple of a stated limit must block too, or the limit would hold only for itself.
JUST_PAST = 1.2

# Neighbouring moves share a commit, so each is worth less than one degree of freedom.
FREEDOM_PER_MOVE = 0.6
# The variance of a short median, times the number of values in it.
MEDIAN_VARIANCE = 1.45
# A few timings can agree by luck, so their noise is taken to be at least this, over their number.
ASSUMED_NOISE = 0.03
# A row whose noise is hardly known may be as noisy as this quantile of the suite.
NOISIER_ROWS = 0.95
# Two runs both pass this part of the chance margin, less these noise widths, about as rarely as one passes all.
CONFIRMED_MARGIN, CONFIRMED_WIDTHS = 0.75, 1.15
# The tolerance stops at this multiple of the worst spike of any row that is about as quiet.
CEILING = 1.5
# From 10 to 11: the largest step between neighbouring two-digit values.
TWO_DIGIT_STEP = 0.1


@dataclass(frozen=True, slots=True)
class ThresholdTest:
    """The candidate's moves against the thresholds. The first three fields are as in `Assessment`."""

    loss_excess: Floats
    gain_excess: Floats
    doubtful: Bools  # another run like these would block
    stepped: Bools  # the newest commit stands at a new level
    gained: Bools  # that level is better, and by so much that undoing it is a regression


def apply_thresholds(
    past: SeriesHistory, moves: Floats, gains: Floats, suite: SuiteNoise, raw: Floats, weights: Weights
) -> ThresholdTest:
    """Tests the candidate's runs for a regression and for an improvement.

    `moves` and `gains` are the same runs, less the machine's part for a slowdown and for a gain.
    `raw` is their move with that part left in. A slowdown of the stated size comes on top of it.
    """
    margin = _chance_margins(past, suite.timed, CHANCE / suite.comparisons)
    runs = columns.count(moves)
    one_run, confirmed = _thresholds(past, margin, suite, weights)
    gained = _just_gained(past, margin, suite)
    # One good value may be luck, so undoing it takes a confirming run.
    confirmed = np.where(gained, np.minimum(confirmed, past.newest + one_run), confirmed)
    # Two runs in three pass a threshold more easily than all of them do, so theirs is higher.
    most = majority(moves - np.where(gained, confirmed, (confirmed + one_run) / 2))
    excess = np.where(runs == 1, majority(moves - one_run), np.maximum(smallest(moves - confirmed), most))

    worse = majority(moves)
    common = MODE_EXCURSIONS - ((suite.overshoot > 0) | (past.commits < LONG_HISTORY))
    # Where a timing has spiked before, even once, one run cannot tell another spike from a slowdown.
    enough = np.where((runs == 1) & suite.timed, 1, common)
    excursions = _excursions(past.offsets)
    loss_excess = np.fmin(excess, worse - _edge_of_mode(excursions, worse, enough))
    # A row that passes states a limit that is clear of all its modes.
    clear = np.minimum(loss_excess, worse - _edge_of_mode(excursions, np.inf, common))
    clear = worse - _clear_of_modes(excursions, worse - clear, np.abs(raw), enough)
    loss_excess = np.select([gained, loss_excess < 0], [excess, clear], loss_excess)

    mirrored, better = past.mirrored(), majority(gains)
    one_run_better, confirmed_better = _thresholds(mirrored, margin, suite, weights)
    gain_excess = majority(gains - np.where(runs > 1, confirmed_better, one_run_better))
    # No limit is stated for a gain, so only the series that seem to have gained need their modes.
    if (some := ~(gain_excess < 0)).any():
        edge = _edge_of_mode(_excursions(mirrored.offsets[:, some]), better[some], enough[some])
        gain_excess[some] = np.fmin(gain_excess[some], better[some] - edge)
    return ThresholdTest(
        loss_excess=loss_excess,
        gain_excess=gain_excess,
        doubtful=(columns.mean(moves - confirmed) >= 0)
        & (gained | (columns.mean(moves) >= _edge_of_mode(excursions, worse, common))),
        stepped=np.abs(past.newest) > margin,
        gained=gained,
    )


@reusable
def _chance_margins(past: SeriesHistory, timed: Bools, chance: float) -> Floats:
    """Returns the move that Gaussian noise would seldom pass in any row of the suite."""
    noise = np.maximum(past.noise, timed * ASSUMED_NOISE / past.commits)
    error = noise * np.sqrt(1 + MEDIAN_VARIANCE / np.minimum(past.commits, LEVEL_COMMITS))
    margin = chance_margin(error, np.maximum((past.commits - 1) * FREEDOM_PER_MOVE, 1), chance)
    # Doubt about the noise never excuses a doubling, unless the suite's noisier rows could double by chance.
    usual_error = np.fmax(error, columns.quantiles(error[timed, None], NOISIER_ROWS)[0] * timed)
    return np.asarray(np.minimum(margin, np.maximum(NEARLY_DOUBLE, normal_quantile(chance) * usual_error)))


def _thresholds(
    past: SeriesHistory, margin: Floats, suite: SuiteNoise, weights: Weights
) -> tuple[Floats, Floats]:
    """Returns the thresholds for one run and for several, as [runs, series].

    Both lie above a step at the newest commit, for which the candidate is not to blame.
    """
    young, newest = past.commits < LONG_HISTORY, np.maximum(past.newest, 0)
    ceiling = np.maximum(CEILING * suite.peer_spike, newest + suite.peer_spike)
    ceiling = np.where(suite.timed & young, newest + NEARLY_DOUBLE, ceiling)
    one_run, several = np.minimum(tolerances(past, suite, weights), ceiling)

    # A two-valued series looks very noisy, but never goes far beyond its worse value.
    beyond_worst = largest(past.offsets) + margin * past.mode_noise / past.noise
    chance = np.where(young, margin, np.fmin(margin, beyond_worst))
    step = np.where(newest > margin, newest, 0)
    confirmed = np.maximum(several, step + CONFIRMED_MARGIN * chance - CONFIRMED_WIDTHS * past.noise)
    confirmed = np.maximum(confirmed, _rounding_threshold(past))
    return np.maximum(np.maximum(one_run, step + chance), confirmed), confirmed


@reusable
def _rounding_threshold(past: SeriesHistory) -> Floats:
    """Returns a little over one step for series that flicker between neighbouring values, else zero."""
    flickers = past.spikes.any(axis=0) & (past.smallest_move < TWO_DIGIT_STEP)
    return np.where(flickers, STEPS_TO_CHANGE * past.smallest_move, 0)


def _just_gained(past: SeriesHistory, margin: Floats, suite: SuiteNoise) -> Bools:
    """Returns whether the last one or two commits are better than any spike or other mode could explain."""
    least = np.maximum(2 * np.maximum(suite.peer_spike, margin), suite.timed * TIMING_FLOOR)
    seen_before = smallest(past.recent[:-2]) < past.newest / 2
    known = past.commits >= RECENT_COMMITS
    return np.asarray((-past.newest > least) & ~seen_before & known)


@reusable
def _excursions(offsets: Floats) -> Floats:
    """Returns the offsets at which each series jumped up and later came back, sorted and led by zeros."""
    jumped = np.diff(offsets, axis=0, prepend=np.nan) > offsets / 2
    came_back = np.fmin.accumulate(offsets[::-1], axis=0)[::-1] < offsets / 2
    return np.sort(np.where((offsets > 0) & jumped & came_back, offsets, 0), axis=0)


def _clear_of_modes(excursions: Floats, move: Floats, slack: Floats, enough: Ints) -> Floats:
    """Returns the smallest move from `move` on that has no mode within `slack`. Modes may overlap."""
    move, inside = move.copy(), np.flatnonzero(largest(excursions) * MODE_WIDTH > move)
    while len(inside):
        edge = _edge_of_mode(excursions[:, inside], JUST_PAST * move[inside] + slack[inside], enough[inside])
        further = edge > move[inside]
        inside = inside[further]
        move[inside] = edge[further]
    return move


def _edge_of_mode(excursions: Floats, move: Floats | float, enough: Ints) -> Floats:
    """Returns the far edge of the worst mode that `move` reaches and that has enough excursions, or zero."""
    reached = np.count_nonzero(excursions < MODE_WIDTH * move, axis=0)
    return MODE_WIDTH * at_rank(excursions, reached - enough)
