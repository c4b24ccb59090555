"""BenchDB's rules: the status of a contender against a baseline, and the status of a series."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.model.policy_settings import Lookback, MetricKind
from benchgate.stats import columns
from benchgate.stats.evidence import Call, Evidence, Judgement
from benchgate.stats.policies.band import Band, candidate_value, judge_band
from benchgate.stats.policies.lookback_distribution import Distribution, distribution

_MIN_RESULTS = 10
_MIN_CHANGE = 0.02
_DEVIATIONS_FROM_BASELINE = 3
_SERIES_THRESHOLD_Z = 2

# The kinds that tolerate anything: their unit, absolute floor and relative floor in percent.
_TOLERANT_KINDS: dict[MetricKind, tuple[str, float, float]] = {
    "duration": ("s", 0.03, 0),
    "memory_peak": ("B", 8 * 2**20, 5),
    "heap_live": ("B", 8 * 2**20, 5),
}


def judge(policy: Lookback, evidence: Evidence, units: Sequence[str]) -> Judgement:
    known = _distribution(evidence.history, evidence.history_commit, evidence.level_start)
    baseline = columns.median(columns.close_holes(evidence.history)[-1:])
    kind = policy.metric_kind or "duration"
    from_mean = np.maximum(policy.threshold_z * known.deviation, tolerance(policy, kind, units, known.mean))
    from_baseline = np.maximum(_DEVIATIONS_FROM_BASELINE * known.deviation, _MIN_CHANGE * np.abs(baseline))
    low = np.minimum(known.mean - from_mean, baseline - from_baseline)
    high = np.maximum(known.mean + from_mean, baseline + from_baseline)
    return judge_band(Band(known.mean, low, high, known.deviation), evidence, candidate_value(evidence))


def tolerance(policy: Lookback, kind: MetricKind, units: Sequence[str], reference: Floats) -> Floats:
    """The largest move from `reference` that is ignored. A kind only affects series of its unit."""
    unit, absolute, percent = _TOLERANT_KINDS.get(kind, ("", 0, 0))
    fits = np.asarray(units, str) == unit
    return np.maximum(
        fits * absolute if policy.absolute is None else policy.absolute,
        np.abs(reference)
        * (fits * percent if policy.relative_percent is None else policy.relative_percent)
        / 100,
    )


@dataclass(frozen=True, slots=True)
class SeriesStatus:
    """One entry per series."""

    call: Ints  # a `Call`, never SUSPECT
    change: Floats  # of the newest result from the mean, as a fraction; positive is higher


def series_status(
    policy: Lookback, values: Floats, lower_is_better: Bools, units: Sequence[str], level_start: Ints
) -> SeriesStatus:
    """A series has changed when its newest two results both have. `values` is [commits, series]."""
    newer = np.cumsum(~np.isnan(values[::-1]), axis=0)[::-1]
    verdicts = []
    for age in (1, 2):
        earlier = np.where(newer > age, values, np.nan)
        value = np.fmax.reduce(np.where(newer == age, values, np.nan), axis=0, initial=np.nan)
        known = _distribution(earlier, np.arange(len(values)), level_start)
        width = np.maximum(_SERIES_THRESHOLD_Z * known.deviation, _MIN_CHANGE * np.abs(known.mean))
        width = np.maximum(width, tolerance(policy, policy.metric_kind or "unspecified", units, known.mean))
        evidence = Evidence.of_values(earlier, value[None], lower_is_better)
        band = Band(known.mean, known.mean - width, known.mean + width, known.deviation)
        verdicts.append(judge_band(band, evidence, value))
    newest, previous = verdicts
    confirmed = (newest.call == previous.call) | (newest.call == Call.INSUFFICIENT)
    change = columns.divide(newest.value - newest.level, np.abs(newest.level))
    return SeriesStatus(np.where(confirmed, newest.call, Call.STABLE), change)


def _distribution(history: Floats, commits: Ints, level_start: Ints) -> Distribution:
    known = distribution(history, commits, level_start)
    return Distribution(known.mean, np.where(columns.count(history) >= _MIN_RESULTS, known.deviation, np.nan))
