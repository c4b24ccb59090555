"""Moves that rounding alone can make: a printed last digit, or a total spread over the iterations."""

import numpy as np

from benchgate.model.arrays import Bools, Floats
from benchgate.stats.evidence import Evidence
from benchgate.stats.rule.axis import HAIR
from benchgate.stats.rule.order import largest
from benchgate.stats.rule.track import Track, window_of

# From 10 to 11: the largest step between neighbouring two-digit values.
TWO_DIGIT_STEP = 0.1
# Values one step apart may be all but equal, and two steps apart they are not.
STEPS_TO_CHANGE = 1.5


def flicker_bar(track: Track) -> Floats:
    """A series that has flickered between neighbouring values must move by more than one of its steps."""
    flickers = track.spikes.any(axis=0) & (track.smallest_move < TWO_DIGIT_STEP)
    return np.where(flickers, STEPS_TO_CHANGE * track.smallest_move, 0)


def rounding_floor(evidence: Evidence, noise: Floats) -> Floats:
    """The smallest move, in each series' unit, that is more than rounding. Zero for exact counts."""
    base = window_of(evidence.history)[-1]
    margin = largest(np.abs(evidence.baseline_interval - base))
    # A count's stated margin holds however often it has repeated: so does the number of iterations.
    is_amortised = evidence.is_bytes | evidence.is_measured & ~(noise > HAIR)
    digit = _last_digit(evidence, base, margin)
    return np.nan_to_num(np.fmax(np.where(is_amortised, margin, 0), STEPS_TO_CHANGE * digit))


def _last_digit(evidence: Evidence, base: Floats, margin: Floats) -> Floats:
    """What the last printed digit of a coarse measurement is worth, such as 0.001 for 0.011. Else NaN."""
    values = np.vstack([base, evidence.candidate])
    # 100 and 200 may have three good digits, so only a stated margin or a zero shows that there is just one.
    stated = _decade(margin)
    unstated = np.where(base == 0, _decade(largest(values)), _decade(np.abs(base)) / 10)
    unstated = np.where((base == 0) & (margin > 0), np.nan, unstated)
    digit = np.fmax(*(np.where(_are_multiples(values, each), each, np.nan) for each in (stated, unstated)))
    is_rounded = evidence.is_timing | ~evidence.is_count & (base % 1 > 0)
    return np.where(is_rounded, digit, np.nan)


def _decade(values: Floats) -> Floats:
    return np.asarray(10 ** np.floor(np.log10(values) + 1e-9))


def _are_multiples(values: Floats, step: Floats) -> Bools:
    return np.asarray(largest(np.abs(values / step - np.round(values / step))) < 1e-6)
