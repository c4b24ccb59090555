"""The rule for the instructions that benchgate counts itself. They repeat so closely that one baseline is enough."""

import numpy as np

from benchgate.model.arrays import Floats, Repeats
from benchgate.stats import columns
from benchgate.stats.call import Call
from benchgate.stats.defaults import COUNTED_FLOOR
from benchgate.stats.evidence import Basis, Evidence, Judgement
from benchgate.stats.rule.noise import newest_values

_ONE_INSTRUCTION = 0.9  # as a mean over iterations gives it
_SPREADS = 2  # a few counts show only part of their range


def judge_counted(evidence: Evidence, chosen_floors: Floats) -> Judgement:
    """Judges against the baseline commit. `chosen_floors` are a policy's, in instructions, or NaN."""
    level, value = newest_values(evidence.history)[-1], columns.median(evidence.candidate)
    spread = np.maximum(_spread(evidence.baseline_repeats), _spread(evidence.candidate_repeats))
    relative = np.nan_to_num(evidence.relative_floor, nan=COUNTED_FLOOR)
    absolute = np.nan_to_num(chosen_floors, nan=_ONE_INSTRUCTION)
    margin = np.maximum.reduce([relative * level, absolute, _SPREADS * spread])
    has_moved = (np.abs(value - level) >= margin) & (value != level)
    return Judgement(
        call=np.where(has_moved, np.where(value > level, Call.REGRESSED, Call.IMPROVED), Call.STABLE),
        basis=np.where(has_moved, Basis.COUNTED, Basis.WITHIN_NOISE),
        level=level,
        value=value,
        limit=level + margin,
        noise=columns.divide(spread, level),
        z_score=np.full(len(level), np.nan),
    )


def _spread(repeats: Repeats) -> Floats:
    return np.array([np.ptp(repeats.of(each)) if count else 0.0 for each, count in enumerate(repeats.counts)])
