"""Puts a rule's answer into the API's rows."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from benchgate.stats.effect import median_ratio_interval
from benchgate.stats.evidence import Basis, Call, Evidence, Judgement
from benchgate.v1 import verdict_pb2 as pb

_STATUSES = {
    Call.STABLE: pb.STATUS_STABLE,
    Call.REGRESSED: pb.STATUS_REGRESSED,
    Call.IMPROVED: pb.STATUS_IMPROVED,
    Call.SUSPECT: pb.STATUS_INSUFFICIENT,
    Call.INSUFFICIENT: pb.STATUS_INSUFFICIENT,
}
_REASONS = {basis: pb.Reason.Value(f"REASON_{basis.name}") for basis in Basis}


def fill_rows(rows: Sequence[pb.Row], evidence: Evidence, judgement: Judgement) -> None:
    better = np.where(evidence.lower_is_better, -100.0, 100.0)
    moved = judgement.value - judgement.level
    with np.errstate(all="ignore"):
        change = np.where(moved == 0, 0.0, better * moved / np.abs(judgement.level))
    # Resampling costs more than the rule, and nobody reads the interval of a row that stood still.
    notable = np.flatnonzero(judgement.call != Call.STABLE)
    ratios = median_ratio_interval(
        evidence.baseline_repeats.take(notable), evidence.candidate_repeats.take(notable)
    )
    interval = np.full((2, len(rows)), np.nan)
    interval[:, notable] = np.sort((ratios - 1) * better[notable], axis=0)
    numbers = {
        "value": judgement.value,
        "baseline": judgement.level,
        "change_percent": change,
        "z_score": judgement.z_score,
        "noise_percent": 100 * judgement.noise,
        "limit": judgement.limit,
        "change_low_percent": interval[0],
        "change_high_percent": interval[1],
    }
    for name, column in numbers.items():
        known = np.flatnonzero(np.isfinite(column))
        for index, number in zip(known.tolist(), column[known].tolist(), strict=True):
            setattr(rows[index], name, number)
    run_counts = (~np.isnan(evidence.candidate)).sum(axis=0).tolist()
    for row, call, basis, runs in zip(
        rows, judgement.call.tolist(), judgement.basis.tolist(), run_counts, strict=True
    ):
        row.status, row.run_count = _STATUSES[call], runs
        row.reason = pb.REASON_NEEDS_CONFIRMATION if call == Call.SUSPECT else _REASONS[basis]


def worst_first(row: pb.Row) -> tuple[Any, ...]:
    # A move from zero has no percentage, and is the largest there is.
    size = abs(row.change_percent) if row.HasField("change_percent") else math.inf
    if row.status == pb.STATUS_STABLE:
        size = -row.change_percent
    is_suspect = row.reason == pb.REASON_NEEDS_CONFIRMATION
    return (row.status, not is_suspect, -size, row.name, row.metric, row.series_id)
