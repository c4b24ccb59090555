"""Timings printed with two digits, whose smallest possible move looks like a change."""

import numpy as np

from benchgate.stats.evidence import Bools, Evidence, Floats
from benchgate.stats.rule.track import Track, window_of

# From 10 to 11: the largest step between neighbouring two-digit values.
TWO_DIGIT_STEP = 0.1


def flicker_bar(track: Track) -> Floats:
    """A series that has flickered between neighbouring values must move by more than one of its steps."""
    flickers = track.spikes.any(axis=0) & (track.smallest_move < TWO_DIGIT_STEP)
    return np.where(flickers, 1.5 * track.smallest_move, 0)


def moved_by_last_digit(evidence: Evidence) -> Bools:
    """From 0.011 to 0.012, say. Only its digits tell a rounded timing that has never moved from a count."""
    before, now = window_of(evidence.history)[-1], evidence.candidate[-1]
    digit = 10 ** (np.floor(np.log10(np.minimum(before, now)) + 1e-9) - 1)
    two_digits = np.isclose(before / digit, np.round(before / digit))
    whole = (before % 1 == 0) & (now % 1 == 0)
    return np.asarray(two_digits & ~whole & ~evidence.is_count & np.isclose(np.abs(now - before) / digit, 1))
