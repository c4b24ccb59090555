"""How far above its level a series must be to block: on one run, and when most of several runs agree."""

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.stats import columns
from benchgate.stats.rule.chance import CHANCE, chance_margin, normal_quantile
from benchgate.stats.rule.finding import NEARLY_DOUBLE
from benchgate.stats.rule.order import largest
from benchgate.stats.rule.room import room_for
from benchgate.stats.rule.rounding import flicker_bar
from benchgate.stats.rule.track import LEVEL_COMMITS, LONG_HISTORY, Track
from benchgate.stats.rule.unrest import Unrest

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
# The room stops at this multiple of the worst spike of any row that is about as quiet.
CEILING = 1.5


def margin_of(track: Track, unrest: Unrest) -> Floats:
    """The move that well-behaved noise passes by chance."""
    chance, timed = CHANCE / unrest.tries, unrest.timed
    noise = np.maximum(track.noise, timed * ASSUMED_NOISE / track.commits)
    error = noise * np.sqrt(1 + MEDIAN_VARIANCE / np.minimum(track.commits, LEVEL_COMMITS))
    margin = chance_margin(error, np.maximum((track.commits - 1) * FREEDOM_PER_MOVE, 1), chance)
    # Doubt about the noise never excuses a doubling, unless the suite's noisier rows could double by chance.
    usual_error = np.fmax(error, columns.quantiles(error[timed, None], NOISIER_ROWS)[0] * timed)
    return np.asarray(np.minimum(margin, np.maximum(NEARLY_DOUBLE, normal_quantile(chance) * usual_error)))


def bars_of(track: Track, margin: Floats, unrest: Unrest) -> tuple[Floats, Floats]:
    """For one run and for several, each [runs, series]. Both clear a step at the newest commit."""
    young, newest = track.commits < LONG_HISTORY, np.maximum(track.newest, 0)
    ceiling = np.maximum(CEILING * unrest.peer_spike, newest + unrest.peer_spike)
    ceiling = np.where(unrest.timed & young, newest + NEARLY_DOUBLE, ceiling)
    one_run, several = np.minimum(room_for(track, unrest), ceiling)

    # A two-valued series looks very noisy, but never goes far beyond its worse value.
    beyond_worst = largest(track.offsets) + margin * track.calm_noise / track.noise
    chance = np.where(young, margin, np.fmin(margin, beyond_worst))
    step = np.where(newest > margin, newest, 0)
    confirmed = np.maximum(several, step + CONFIRMED_MARGIN * chance - CONFIRMED_WIDTHS * track.noise)
    confirmed = np.maximum(confirmed, flicker_bar(track))
    return np.maximum(np.maximum(one_run, step + chance), confirmed), confirmed
