"""How far above its level a series must be to block: on one run, and when most of several runs agree.

The weights were fitted to real histories; docs/verdicts.md has the method and the figures.
"""

from dataclasses import dataclass

import numpy as np

from benchgate.stats import columns
from benchgate.stats.evidence import Bools, Floats
from benchgate.stats.rule.chance import chance_margin, normal_quantile
from benchgate.stats.rule.finding import GROSS
from benchgate.stats.rule.order import largest
from benchgate.stats.rule.rounding import flicker_bar
from benchgate.stats.rule.track import LEVEL_COMMITS, LONG_HISTORY, Track

# The share of unchanged pull requests that may block on well-behaved noise. Real spikes use up the rest.
CHANCE = 0.03
# Two runs both pass this part of the chance margin, less these noise widths, as rarely as one passes it all.
CONFIRMED_MARGIN, CONFIRMED_WIDTHS = 0.78, 1.15
# Neighbouring moves share a commit, so each is worth less than one degree of freedom.
FREEDOM_PER_MOVE = 0.6
# The variance of a short median, times the number of values in it.
MEDIAN_VARIANCE = 1.45
# A few timings can agree by luck, so their noise is taken to be at least this, over their number.
ASSUMED_NOISE = 0.03

# Real machines do more than well-behaved noise would. The allowance for that is the sum of:
WANDER = 0.026  # what timings do without notice in any suite
NEWNESS = 0.3  # over the number of commits: what a short history has not had the time to show
MARGIN_WEIGHT = 0.14  # of the chance margin
RECENT_WORST_WEIGHT = 0.75  # of the series' worst recent value
# and, while a single spike could explain the move:
SURPRISE_WEIGHT = 5  # of how far the suite's rows overshoot what their own records foretell

# A recent value this many noise widths out is an outlier or an old level, and earns no allowance.
OUTLIER_WIDTHS = 20
# A row's record foretells spikes up to its second worst, or up to this part of its chance margin.
FORETOLD_MARGIN = 0.75
# A series is two-valued when its smallest moves show less than this part of its noise.
TWO_VALUED = 1 / 3
# The allowance stops at this multiple of the worst spike of any row that is about as quiet.
CEILING = 1.5
# All rows with less noise than this count as equally quiet.
QUIET = 0.008


@dataclass(frozen=True, slots=True)
class Unrest:
    """What a series is given room for, beyond its own track."""

    timed: Bools  # counts and constants do not feel the machine
    margin: Floats  # the move that well-behaved noise passes by chance
    peer_spike: Floats
    roughness: Floats  # of the candidate's runs
    surprise: Floats


def margin_of(track: Track, timed: Bools, chance: float) -> Floats:
    noise = np.maximum(track.noise, timed * ASSUMED_NOISE / track.commits)
    error = noise * np.sqrt(1 + MEDIAN_VARIANCE / np.minimum(track.commits, LEVEL_COMMITS))
    margin = chance_margin(error, np.maximum((track.commits - 1) * FREEDOM_PER_MOVE, 1), chance)
    # Doubt about the noise alone never excuses a gross move.
    usual_error = np.fmax(error, columns.median(error[timed, None]) * timed)
    return np.asarray(np.minimum(margin, np.maximum(GROSS, normal_quantile(chance) * usual_error)))


def worst_peer_spike(track: Track, rows: Bools) -> Floats:
    """The largest spike among rows at most twice as noisy, so that quiet rows do not pay for noisy ones."""
    own = largest(np.abs(track.spikes)) * rows
    noise = np.nan_to_num(track.noise)
    order = np.argsort(noise)
    peers = np.searchsorted(noise[order], np.maximum(2 * noise, QUIET), side="right")
    return np.where(rows, np.maximum.accumulate(own[order])[peers - 1], 0)


def surprise_of(track: Track, margin: Floats, rows: Bools) -> float:
    """How far the worst row went beyond what its record foretold, in the rougher half of the runs."""
    foretold = np.maximum(np.sort(track.spikes, axis=0)[-2:][0], FORETOLD_MARGIN * margin)
    overshoots = np.fmax(largest((track.spikes - foretold)[:, rows].T), 0)
    # The very worst run is left out: it is as likely a regression that was reverted.
    rougher = np.sort(overshoots)[len(overshoots) // 2 : -1]
    return SURPRISE_WEIGHT * float(rougher.mean()) if len(rougher) else 0.0


def bars_of(track: Track, unrest: Unrest) -> tuple[Floats, Floats]:
    """For one run, and for several. Both clear the newest commit, which may be the start of a new level."""
    margin, young = unrest.margin, track.commits < LONG_HISTORY
    newest = np.maximum(track.newest, 0)
    usual_worst = largest(np.where(track.recent < OUTLIER_WIDTHS * track.noise, track.recent, 0))
    allowance = np.maximum(newest, RECENT_WORST_WEIGHT * usual_worst) + MARGIN_WEIGHT * margin
    allowance += unrest.roughness + unrest.timed * (WANDER + NEWNESS / track.commits)
    ceiling = np.maximum(CEILING * unrest.peer_spike, newest + unrest.peer_spike)
    ceiling = np.where(unrest.timed & young, newest + GROSS, ceiling)

    # A two-valued series looks very noisy, but never goes far beyond its worse value.
    beyond_worst = largest(track.offsets) + margin * track.calm_noise / track.noise
    two_valued = ~young & (track.calm_noise < TWO_VALUED * track.noise)
    least = np.where(two_valued, np.minimum(margin, beyond_worst), margin)
    step = np.where(newest > margin, newest, 0)

    confirmed = np.maximum(
        np.minimum(allowance, ceiling), step + CONFIRMED_MARGIN * least - CONFIRMED_WIDTHS * track.noise
    )
    confirmed = np.maximum(confirmed, flicker_bar(track))
    one_run = np.maximum(np.minimum(allowance + unrest.surprise, ceiling), step + least)
    return np.maximum(one_run, confirmed), confirmed
