"""The smallest changes that count under a policy, for checks and for the watcher alike."""

import math

from benchgate.policy_settings import AnyPolicy
from benchgate.stats.floors import absolute_floor
from benchgate_analysis.runs import Measure


def floors_of(policy: AnyPolicy, measure: Measure) -> tuple[float, float]:
    """The absolute one, and the relative one as a fraction. NaN leaves that to the rule or the detector."""
    return (
        absolute_floor(measure.unit, measure.metric) if policy.min_change is None else policy.min_change,
        math.nan if policy.min_change_percent is None else policy.min_change_percent / 100,
    )
