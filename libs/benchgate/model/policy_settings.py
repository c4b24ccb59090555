"""The `[[policy]]` tables of benchgate.toml. The client checks them too, so NumPy stays out of here.

Checks raise ValueError, which msgspec reports together with the table's place in the file.
"""

import math
from typing import Annotated, Literal

from msgspec import Meta, Struct, structs

NonNegative = Annotated[float, Meta(ge=0)]
Probability = Annotated[float, Meta(ge=0.5, lt=1)]
SampleSize = Annotated[int, Meta(ge=2)]
MetricKind = Literal["duration", "microbenchmark", "memory_peak", "heap_live", "allocation", "unspecified"]
Detector = Literal["default", "pelt", "e_divisive", "gated"]  # of changes on main

# Each window is that of the tool whose rule it is.
LOOKBACK_COMMITS = 100
BRANCH_RANGE_COMMITS = 128
FENCE_COMMITS = 30
BENCHER_COMMITS = 255  # what a new Bencher branch inherits from its start point

DEFAULT_RULE_COMMITS = 100  # enough to see rare noise, and recent enough to describe today's machines


class Policy(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="rule"):
    """Which series a rule judges, and the smallest move that counts as a change."""

    benchmark: str = "*"
    metric: str = "*"
    testbed: str = "*"
    branch: str = "*"
    min_change_percent: NonNegative | None = None
    min_change: NonNegative | None = None

    def __post_init__(self) -> None:
        for name, value in structs.asdict(self).items():
            if isinstance(value, float) and not math.isfinite(value):
                raise ValueError(f"`{name}` is {value}; give a finite number")


class Default(Policy, frozen=True, kw_only=True, tag="default"):
    """benchgate's own rule."""


class Lookback(Policy, frozen=True, kw_only=True, tag="lookback"):
    """BenchDB's z-score. The last three fields are its `tolerance`; None takes the kind's value."""

    threshold_z: Annotated[float, Meta(gt=0)] = 2.0
    metric_kind: MetricKind | None = None
    absolute: NonNegative | None = None
    relative_percent: NonNegative | None = None


class BranchRange(Policy, frozen=True, kw_only=True, tag="branch_range"):
    """cargo-bench-history's comparison with the range of the base's current level."""


class Fence(Policy, frozen=True, kw_only=True, tag="fence"):
    """rustc-perf's fence over the changes between commits."""


class MannWhitney(Policy, frozen=True, kw_only=True, tag="mann_whitney"):
    """benchstat's rank test on the two sides' repeats."""

    alpha: Annotated[float, Meta(gt=0, lt=1)] = 0.05


class Bounded(Policy, frozen=True, kw_only=True):
    """One of Bencher's tests, which have a boundary for each side."""

    lower_boundary: float | None = None
    upper_boundary: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lower_boundary is None and self.upper_boundary is None:
            raise ValueError("this rule has no limit; set `lower_boundary`, `upper_boundary` or both")


class Static(Bounded, frozen=True, kw_only=True, tag="static"):
    """Bencher's fixed limits: the boundaries themselves, in the stored unit."""

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_order(self, "lower_boundary", "upper_boundary")
        if self.min_change is not None or self.min_change_percent is not None:
            raise ValueError("`static` measures no change; drop `min_change` and `min_change_percent`")


class Sampled(Bounded, frozen=True, kw_only=True):
    """A Bencher test whose limits come from a sample of the history."""

    lower_boundary: NonNegative | None = None
    upper_boundary: NonNegative | None = None
    min_sample_size: SampleSize | None = None
    max_sample_size: SampleSize | None = None
    window_seconds: Annotated[float, Meta(gt=0)] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_order(self, "min_sample_size", "max_sample_size")


class Percentage(Sampled, frozen=True, kw_only=True, tag="percentage"):
    """Bencher's test whose boundary is a fraction of the mean: 0.1 is 10%."""

    min_sample_size: Annotated[int, Meta(ge=1)] | None = None
    max_sample_size: Annotated[int, Meta(ge=1)] | None = None


class Distributed(Sampled, frozen=True, kw_only=True):
    """A Bencher test whose boundaries are cumulative probabilities."""

    lower_boundary: Probability | None = None
    upper_boundary: Probability | None = None


class ZScore(Distributed, frozen=True, kw_only=True, tag="z_score"):
    """Quantiles of a normal distribution."""


class TTest(Distributed, frozen=True, kw_only=True, tag="t_test"):
    """Student's prediction interval."""


class LogNormal(Distributed, frozen=True, kw_only=True, tag="log_normal"):
    """Quantiles of a log-normal distribution."""


class Iqr(Sampled, frozen=True, kw_only=True, tag="iqr"):
    """Bencher's test whose boundary is a number of interquartile ranges from the median."""


class DeltaIqr(Sampled, frozen=True, kw_only=True, tag="delta_iqr"):
    """As `Iqr`, with the interquartile range of the relative changes between results."""


AnyPolicy = (
    Default
    | Lookback
    | BranchRange
    | Static
    | Percentage
    | ZScore
    | TTest
    | LogNormal
    | Iqr
    | DeltaIqr
    | Fence
    | MannWhitney
)


def history_needed(policy: Policy) -> int:
    """Returns how many measured commits the policy reads, the baseline included."""
    match policy:
        case Lookback():
            return 2 * LOOKBACK_COMMITS  # the oldest residual in the window has a window of its own
        case BranchRange():
            return BRANCH_RANGE_COMMITS
        case Fence():
            return FENCE_COMMITS + 1
        case Sampled():
            return policy.max_sample_size or max(BENCHER_COMMITS, policy.min_sample_size or 0)
        case Static() | MannWhitney():
            return 1
        case _:
            return DEFAULT_RULE_COMMITS


def _require_order(policy: Policy, low: str, high: str) -> None:
    first, second = getattr(policy, low), getattr(policy, high)
    if first is not None and second is not None and first > second:
        raise ValueError(f"`{low}` ({first}) is above `{high}` ({second}); lower it, or swap the two")
