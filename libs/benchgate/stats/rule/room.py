"""The room that a row gets above its level, because real machines do more than well-behaved noise would.

The weights here were fitted to real histories. docs/verdicts.md has the method and the figures.
"""

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.stats.rule.order import largest
from benchgate.stats.rule.track import LONG_HISTORY, WINDOW, Track
from benchgate.stats.rule.unrest import Unrest

# In every run:
SEEN_WEIGHT = 0.46  # of the row's worst recent value, and of its worst in similar runs
WANDER = 0.0043  # what timings do without notice in any suite
NOISE_WEIGHT = 1.9  # of the row's noise, over the root of the number of commits
YOUNG_SCATTER_WEIGHT = 4  # of the other rows' moves in this run, while few commits show the noise
# While a single spike could explain the move:
SCATTER_WEIGHT = 1.7  # of the other rows' moves in this run
SPIKE_WEIGHT = 0.014  # of the row's worst spike
JUMP_WEIGHT = 0.85  # of the suite's usual jump, for spikes that a short history has not shown yet
# In a suite that often spikes, one run gets at least this multiple of its overshoot, up to a doubling.
OVERSHOOT_MULTIPLE = 3
# The shift of the whole run gets this much on top, since main may not have met every machine yet.
SHIFT_WANDER = 0.08

# A value this many noise widths out is an outlier or an old level, and earns no room.
OUTLIER_WIDTHS = 20


def room_for(track: Track, unrest: Unrest) -> tuple[Floats, Floats]:
    """For one run, and for each of several that must agree. Both are [runs, series]."""
    recent = _worst(track.recent, track)
    similar = _worst(np.take_along_axis(track.by_run[::-1, None], unrest.similar, axis=0), track)
    # The more rows there are, the further the worst of them strays.
    crowd = unrest.timed * np.log(2 * unrest.tries)
    young = YOUNG_SCATTER_WEIGHT * unrest.scatter * np.maximum(1 / track.commits - 1 / LONG_HISTORY, 0)
    usual = crowd * (WANDER + NOISE_WEIGHT * track.noise / np.sqrt(track.commits) + young)
    several = SEEN_WEIGHT * (recent + similar) + usual + unrest.wander

    unseen = JUMP_WEIGHT * unrest.jump * (1 / track.commits - 1 / WINDOW)
    spike = SCATTER_WEIGHT * unrest.scatter + crowd * (SPIKE_WEIGHT * crowd * largest(track.spikes) + unseen)
    habit = min(OVERSHOOT_MULTIPLE * unrest.overshoot, np.log(2))
    one_run = np.where(unrest.timed, np.maximum(several + spike, habit), several)
    # No row blocks where it has just been on main.
    return np.maximum(one_run, recent), np.maximum(several, recent)


def _worst(offsets: Floats, track: Track) -> Floats:
    return largest(np.where(offsets < OUTLIER_WIDTHS * track.noise, offsets, 0))
