"""Tells timings, exact counts and inexact counts apart, by a series' unit, its name and its values."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from benchgate.model.arrays import Bools, Repeats
from benchgate.model.units import counts_collections, is_timed
from benchgate.stats.evidence import Evidence
from benchgate.stats.floors import absolute_floor

# A counter without a unit is stored as a count, though its label may say that a clock or the scheduler made it.
_MEASURED_LABEL = re.compile(
    r"(^|_)(latency|time|duration|elapsed|delay|p\d{2,}|[num]s|secs?|seconds|page_faults|context_switches)(_|$)"
)
# These repeat exactly even as a mean over iterations.
_EXACT_LABEL = re.compile(r"(^|_)(instructions|branches|m?allocs|allocations)(_|$)(?!per_cycle)")


def with_kinds(evidence: Evidence, units: Sequence[str], metrics: Sequence[str]) -> Evidence:
    """The evidence with each series' kind, and with the default for each absolute floor that is NaN."""
    traits = np.array([_traits(*names) for names in zip(units, metrics, strict=True)]).reshape(-1, 7).T
    is_timing, is_bytes, counted, named_exact, named_measured = traits[:5].astype(np.bool_)
    whole = _whole(evidence, counted)
    is_measured = counted & (named_measured | ~whole & ~named_exact)
    default_floor = np.where(whole, traits[5], traits[6])
    return replace(
        evidence,
        absolute_floor=np.where(np.isnan(evidence.absolute_floor), default_floor, evidence.absolute_floor),
        is_count=is_bytes | counted & ~is_measured,
        is_bytes=is_bytes,
        is_timing=is_timing,
        is_measured=is_measured,
    )


@lru_cache(maxsize=1024)
def _traits(unit: str, metric: str) -> tuple[float, ...]:
    return (
        is_timed(unit),
        unit == "B",
        unit == "count",
        bool(_EXACT_LABEL.search(metric)),
        bool(_MEASURED_LABEL.search(metric)) or counts_collections(metric),
        absolute_floor(unit, metric),
        absolute_floor(unit, metric, whole=False),
    )


def _whole(evidence: Evidence, wanted: Bools) -> Bools:
    """Which of the wanted series hold only whole numbers. The median of whole repeats may end in a half."""
    series = np.flatnonzero(wanted)
    values = np.vstack([evidence.history[:, series], evidence.candidate[:, series]])
    step = np.where(_has_whole_repeats(evidence.candidate_repeats.take(series)), 0.5, 1)
    whole = wanted.copy()
    whole[series] = ~(values % step > 0).any(axis=0)
    return whole


def _has_whole_repeats(repeats: Repeats) -> Bools:
    fractions = np.concatenate([[0], np.cumsum(repeats.values % 1 > 0)])
    return np.asarray((repeats.counts > 1) & (np.diff(fractions[repeats.offsets]) == 0))
