"""Bencher's seven threshold tests."""

from statistics import NormalDist

import numpy as np

from benchgate.model import policy_settings as settings
from benchgate.model.arrays import Floats
from benchgate.stats import columns
from benchgate.stats.call import Call
from benchgate.stats.evidence import Basis, Evidence, Judgement
from benchgate.stats.policies.band import Band, accepted_history, baseline_level, candidate_value, judge_band
from benchgate.stats.reuse import reusable


def judge_static(policy: settings.Static, evidence: Evidence) -> Judgement:
    """Blocks a value beyond either fixed limit, whatever the history holds."""
    low = -np.inf if policy.lower_boundary is None else policy.lower_boundary
    high = np.inf if policy.upper_boundary is None else policy.upper_boundary
    value = candidate_value(evidence)
    broken = (value < low) | (value > high)
    upper_matters = np.where(broken, value > high, evidence.lower_is_better)
    limit = np.where(upper_matters & np.isfinite(high) | np.isinf(low), high, low)
    return Judgement(
        call=np.where(broken, Call.REGRESSED, Call.STABLE),
        basis=np.where(broken, Basis.BEYOND_POLICY, Basis.WITHIN_POLICY),
        level=baseline_level(evidence),
        value=value,
        limit=limit,
        noise=np.full(len(value), np.nan),
        z_score=np.full(len(value), np.nan),
    )


def judge(policy: settings.Sampled, evidence: Evidence) -> Judgement:
    """Judges against limits that are set around a sample of the history."""
    sample = accepted_history(evidence)
    if policy.window_seconds is not None:
        sample = sample[evidence.history_age_seconds <= policy.window_seconds]
    return judge_band(_band(policy, sample), evidence, candidate_value(evidence))


@reusable
def _band(policy: settings.Sampled, history: Floats) -> Band:
    sample = columns.close_holes(history)[-(policy.max_sample_size or len(history)) :]
    sample = np.where(columns.count(sample) >= (policy.min_sample_size or 1), sample, np.nan)
    centre = _centre(policy, sample)
    below, above = (
        np.inf if boundary is None else _width(policy, boundary, sample, centre)
        for boundary in (policy.lower_boundary, policy.upper_boundary)
    )
    return Band(centre, centre - below, centre + above, columns.standard_deviation(sample))


def _centre(policy: settings.Sampled, sample: Floats) -> Floats:
    match policy:
        case settings.Iqr() | settings.DeltaIqr():
            return columns.median(sample)
        case settings.LogNormal():
            return np.exp(columns.mean(_logs(sample)))
    return columns.mean(sample)


def _width(policy: settings.Sampled, boundary: float, sample: Floats, centre: Floats) -> Floats:
    match policy:
        case settings.ZScore():
            return _spread(sample) * NormalDist().inv_cdf(boundary)
        case settings.TTest():
            from scipy.special import stdtrit

            size = np.maximum(columns.count(sample), 2)
            sizes, places = np.unique(size, return_inverse=True)  # stdtrit is slow, and most sizes are alike
            return np.asarray(_spread(sample) * np.sqrt(1 + 1 / size) * stdtrit(sizes - 1, boundary)[places])
        case settings.LogNormal():
            return centre * np.expm1(_spread(_logs(sample)) * NormalDist().inv_cdf(boundary))
        case settings.Iqr():
            return boundary * _interquartile_range(sample)
        case settings.DeltaIqr():
            return boundary * np.abs(centre) * _interquartile_range(columns.relative_steps(sample))
    return boundary * np.abs(centre)


def _spread(sample: Floats) -> Floats:
    """Returns the standard deviation, or NaN for a constant sample, to which Bencher gives no limits."""
    deviation = columns.standard_deviation(sample)
    return np.where(deviation > 0, deviation, np.nan)


def _logs(sample: Floats) -> Floats:
    return np.log(np.where((sample <= 0).any(axis=0), np.nan, sample))


def _interquartile_range(sample: Floats) -> Floats:
    first, third = columns.quantiles(sample, 0.25, 0.75)
    return np.asarray(third - first)
