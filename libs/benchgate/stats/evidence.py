"""What a rule is given, and what it answers. Columns are series; NaN is a missing measurement."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints, Repeats
from benchgate.model.units import counts_collections, is_timed
from benchgate.stats.defaults import absolute_floor

# A counter without a unit is stored as a count, though its label may say that a clock or the scheduler made it.
_MEASURED_LABEL = re.compile(
    r"(^|_)(latency|time|duration|elapsed|delay|p\d{2,}|[num]s|secs?|seconds|page_faults|context_switches)(_|$)"
)
# These repeat exactly even as a mean over iterations.
_EXACT_LABEL = re.compile(r"(^|_)(instructions|branches|m?allocs|allocations)(_|$)(?!per_cycle)")


@dataclass(frozen=True, slots=True)
class Evidence:
    """The measurements of series that ran together on one kind of machine. Each has a value on both sides."""

    history: Floats  # [runs, series], oldest first, ending at the baseline
    candidate: Floats  # [runs, series], every run of the commit being judged, oldest first
    lower_is_better: Bools
    history_commit: Ints  # [runs], rising; runs of one commit share a number
    history_age_seconds: Floats  # [runs], how long before the candidate each was measured
    level_start: Ints  # the history row from which a level was accepted; earlier rows only show noise
    absolute_floor: Floats  # a smaller move, in the series' own unit, is never a change
    relative_floor: Floats  # the same as a fraction; NaN leaves it to the rule
    is_count: Bools  # bytes or counts, which can be exactly repeatable, unlike timings
    baseline_repeats: Repeats  # pooled over the runs of each series' baseline commit
    candidate_repeats: Repeats  # pooled over the candidate's runs
    baseline_interval: Floats  # [2, series], low and high as the harness stated them
    candidate_interval: Floats
    paired: bool = False  # history holds only runs of the base, made in turns with the candidate's
    chance_share: float = 1.0  # this group's part of the check's false-block budget
    is_bytes: Bools | np.bool_ = np.False_  # counts that may jitter, as peak memory does
    is_timing: Bools | np.bool_ = np.False_  # the unit is a time or a rate, so it is never exact
    is_measured: Bools | np.bool_ = np.False_  # the unit is a count, but it is inexact, as collections are
    original: Ints | None = None  # the series that each one restates, as a rate does a time; else itself

    @classmethod
    def of_values(cls, history: Floats, candidate: Floats, lower_is_better: Bools) -> "Evidence":
        """Returns evidence with one value per commit and nothing else known."""
        runs, series = history.shape
        return cls(
            history=history,
            candidate=candidate,
            lower_is_better=lower_is_better,
            history_commit=np.arange(runs),
            history_age_seconds=np.zeros(runs),
            level_start=np.zeros(series, np.int64),
            absolute_floor=np.zeros(series),
            relative_floor=np.full(series, np.nan),
            is_count=np.zeros(series, np.bool_),
            baseline_repeats=Repeats.none(series),
            candidate_repeats=Repeats.none(series),
            baseline_interval=np.full((2, series), np.nan),
            candidate_interval=np.full((2, series), np.nan),
        )


class Basis(IntEnum):
    """Why a series got its call. Each has a twin of the same name in the API's `Reason`."""

    WITHIN_NOISE = 0
    BELOW_FLOOR = 1
    BEYOND_NOISE = 2
    WHOLE_RUN_SHIFTED = 3  # all rows moved together, by more than machines here usually do
    MACHINE_SHIFT = 4  # it moved with all the other rows, by no more than machines here usually do
    REPEATS_APART = 5
    CONSTANT_MOVED = 6
    NEEDS_CONFIRMATION = 7
    TOO_LITTLE_HISTORY = 8
    WITHIN_POLICY = 9
    BEYOND_POLICY = 10
    UNLIKE_HISTORY = 11  # most rows moved together and left it behind; only a paired run can tell why
    COUNTED = 12


@dataclass(frozen=True, slots=True)
class Judgement:
    """A rule's answer, with one entry per series. NaN is unknown."""

    call: Ints
    basis: Ints
    level: Floats  # the baseline's level, in the series' unit
    value: Floats  # the candidate's runs as one value
    limit: Floats  # the level, worsened by the slowdown that would block in these runs
    noise: Floats  # the usual run-to-run noise, as a fraction of the level
    z_score: Floats  # the move in noise widths; positive is better


def with_kinds(
    evidence: Evidence, units: Sequence[str], metrics: Sequence[str], names: Sequence[str] = ()
) -> Evidence:
    """Returns the evidence with timings, exact counts and inexact counts told apart, and with default floors.

    The kind follows from a series' unit, metric and values. `names` are the benchmarks'.
    """
    kinds: dict[tuple[str, str], int] = {}
    own_kinds = [kinds.setdefault(each, len(kinds)) for each in zip(units, metrics, strict=True)]
    traits = np.array([_traits(*each) for each in kinds]).reshape(-1, 8).T.take(own_kinds, axis=1)
    is_timing, is_bytes, counted, named_exact, named_measured, may_restate = traits[:6].astype(np.bool_)
    whole = _whole(evidence, counted)
    is_measured = counted & (named_measured | ~whole & ~named_exact)
    default_floor = np.where(whole, traits[6], traits[7])
    return replace(
        evidence,
        absolute_floor=np.where(np.isnan(evidence.absolute_floor), default_floor, evidence.absolute_floor),
        is_count=is_bytes | counted & ~is_measured,
        is_bytes=is_bytes,
        is_timing=is_timing,
        is_measured=is_measured,
        original=_originals(may_restate, metrics, names) if names else None,
    )


def _originals(may_restate: Bools, metrics: Sequence[str], names: Sequence[str]) -> Ints:
    """Returns the index of the benchmark's `time` for its rates and its CPU time, and their own for the rest."""
    originals = np.arange(len(names))
    if restating := np.flatnonzero(may_restate).tolist():
        times = {name: index for index, name in enumerate(names) if metrics[index] == "time"}
        originals[restating] = [times.get(names[index], index) for index in restating]
    return originals


def _traits(unit: str, metric: str) -> tuple[float, ...]:
    return (
        is_timed(unit),
        unit == "B",
        unit == "count",
        bool(_EXACT_LABEL.search(metric)),
        bool(_MEASURED_LABEL.search(metric)) or counts_collections(metric),
        unit.endswith("/s") or metric == "cpu_time",
        absolute_floor(unit, metric),
        absolute_floor(unit, metric, whole=False),
    )


def _whole(evidence: Evidence, wanted: Bools) -> Bools:
    """Returns which wanted series hold only whole numbers. The median of whole repeats may end in a half."""
    series = np.flatnonzero(wanted)
    values = np.vstack([evidence.history[:, series], evidence.candidate[:, series]])
    step = np.where(_has_whole_repeats(evidence.candidate_repeats.take(series)), 0.5, 1)
    whole = wanted.copy()
    whole[series] = ~(values % step > 0).any(axis=0)
    return whole


def _has_whole_repeats(repeats: Repeats) -> Bools:
    fractions = np.concatenate([[0], np.cumsum(repeats.values % 1 > 0)])
    return np.asarray((repeats.counts > 1) & (np.diff(fractions[repeats.offsets]) == 0))
