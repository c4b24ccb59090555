"""How far above its level a series must be to block: on one run, and when most of several runs agree."""

import numpy as np

from benchgate.stats.evidence import Floats
from benchgate.stats.rule.finding import NEARLY_DOUBLE
from benchgate.stats.rule.order import largest
from benchgate.stats.rule.rounding import flicker_bar
from benchgate.stats.rule.track import LONG_HISTORY, Track
from benchgate.stats.rule.unrest import Unrest

# Two runs both pass this part of the chance margin, less these noise widths, about as rarely as one passes all.
CONFIRMED_MARGIN, CONFIRMED_WIDTHS = 0.75, 1.15
# The allowance is the suite's unrest, and this much of the series' worst recent value.
RECENT_WEIGHT = 0.92
# A rise at the newest commit may go on, so it is allowed for a second time, up to this many noise widths.
RISE_WIDTHS = 4
# A recent value this many noise widths out is an outlier or an old level, and earns no allowance.
OUTLIER_WIDTHS = 20
# The allowance stops at this multiple of the worst spike of any row that is about as quiet.
CEILING = 1.5
# A series is two-valued when its smallest moves show less than this part of its noise.
TWO_VALUED = 1 / 3


def bars_of(track: Track, unrest: Unrest) -> tuple[Floats, Floats]:
    """For one run and for several, each [runs, series]. Both clear a step at the newest commit."""
    margin, young = unrest.margin, track.commits < LONG_HISTORY
    newest = np.maximum(track.newest, 0)
    recent_worst = np.fmax(largest(np.where(track.recent < OUTLIER_WIDTHS * track.noise, track.recent, 0)), 0)
    step = np.where(newest > margin, newest, 0)
    rise = np.minimum(newest, RISE_WIDTHS * track.calm_noise)
    allowance = (
        np.where(step > 0, np.maximum(step, recent_worst), RECENT_WEIGHT * recent_worst + rise)
        + unrest.every_run
    )
    ceiling = np.maximum(CEILING * unrest.peer_spike, newest + unrest.peer_spike)
    ceiling = np.where(unrest.timed & young, newest + NEARLY_DOUBLE, ceiling)

    # A two-valued series looks very noisy, but never goes far beyond its worse value.
    beyond_worst = largest(track.offsets) + margin * track.calm_noise / track.noise
    two_valued = ~young & (track.calm_noise < TWO_VALUED * track.noise)
    least = np.where(two_valued, np.minimum(margin, beyond_worst), margin)

    confirmed = np.maximum(
        np.minimum(allowance, ceiling), step + CONFIRMED_MARGIN * least - CONFIRMED_WIDTHS * track.noise
    )
    confirmed = np.maximum(confirmed, flicker_bar(track))
    one_run = np.maximum(np.minimum(allowance + unrest.lone_run, ceiling), step + least)
    return np.maximum(one_run, confirmed), confirmed
