"""The smallest changes that count under a policy, for checks and for the watcher alike."""

import math

from benchgate.model.policy_settings import AnyPolicy
from benchgate.stats.floors import absolute_floor
from benchgate_analysis.runs import Measure


def chosen_floors(policy: AnyPolicy) -> tuple[float, float]:
    """The policy's absolute floor, and its relative one as a fraction. NaN where it sets none."""
    return (
        math.nan if policy.min_change is None else policy.min_change,
        math.nan if policy.min_change_percent is None else policy.min_change_percent / 100,
    )


def floors_of(policy: AnyPolicy, measure: Measure, *, whole: bool = True) -> tuple[float, float]:
    """The same, with the default for an absolute floor. `whole` says that the values are whole numbers."""
    absolute, relative = chosen_floors(policy)
    default = absolute_floor(measure.unit, measure.metric, whole=whole)
    return default if math.isnan(absolute) else absolute, relative
