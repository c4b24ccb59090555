"""The first line of a check's report, and the notes that say what was compared."""

from collections import Counter
from statistics import median_high

from benchgate.model.reports import CHANGES, Report, awaits_base, is_worse, may_block
from benchgate.model.units import COUNTED_UNITS
from benchgate.report.reasons import LAG_REASONS
from benchgate.report.words import (
    count_of,
    enum_word,
    is_rate,
    percent,
    percent_rounded_up,
    printable,
    short_commit,
    some_of,
)
from benchgate.stats.defaults import absolute_floor
from benchgate.v1 import gate_pb2, verdict_pb2
from benchgate.v1.records_pb2 import BENCHMARK_EDIT_CARRIED, BENCHMARK_EDIT_ONE_SIDED
from benchgate.v1.verdict_pb2 import NotRun, Overall, Row

_PASSED = (verdict_pb2.STATUS_STABLE, verdict_pb2.STATUS_IMPROVED)
_BLIND_PERCENT = 25
_MOST_NAMED = 3
_PAIRING = "`benchgate run --paired -- CMD` settles it"


def status_word(report: Report) -> str:
    return enum_word(gate_pb2.CheckStatus, report.summary.status)


def headline(report: Report) -> str:
    summary = report.summary
    coverage = summary.coverage
    changes = [row for row in report.rows if row.status in CHANGES and not row.restates]
    regressed = [row for row in changes if row.status == verdict_pb2.STATUS_REGRESSED]
    accepted = sum(row.HasField("approval") for row in regressed)
    metrics = sum(bool(each.metric) for each in report.vanished)
    unsure = f" (the base is unmeasured: {_PAIRING})" if any(map(awaits_base, regressed)) else ""
    unsettled = [row for row in report.rows if row.unsettled and not row.restates] if summary.paired else []
    settling = "a longer `--time-budget`" if unsettled else "`benchgate run -- CMD`"
    reasons = Counter(row.reason for row in report.rows)
    counts = [
        (coverage.suspects, "unconfirmed suspect", f" ({settling} settles it)"),
        (coverage.laggards, "row", f" far behind the others in an unusual run ({_PAIRING})"),
        (coverage.outdated, "outdated baseline", f" ({_PAIRING})"),
        (coverage.blocking, "regression", unsure),
        (accepted, "acknowledged regression", ""),
        (len(regressed) - coverage.blocking - accepted, "report-only regression", ""),
        (coverage.errored, "failed result", ""),
        (len(changes) - len(regressed), "improvement", ""),
        (coverage.vanished - metrics, "vanished benchmark", ""),
        (metrics, "vanished metric", ""),
        (coverage.not_run, "benchmark", f" not run{_missing_suites(report)}"),
        (len(summary.dropped_suites), "suite", " dropped from benchgate.toml"),
        (reasons[verdict_pb2.REASON_OTHER_UNIT], "row", " not judged because the unit or direction changed"),
        (reasons[verdict_pb2.REASON_UNAFFECTED], "benchmark", " unaffected"),
        (sum(not is_worse(row) for row in unsettled), "row", " unsettled in turns"),
        (sum(map(_is_blind, report.rows)), "row", f" in which a {_BLIND_PERCENT}% slowdown would not show"),
    ]
    parts = [count_of(count, noun) + remark for count, noun, remark in counts if count]
    is_open = coverage.suspects or coverage.outdated or coverage.laggards
    is_clear = not (coverage.regressed or is_open or coverage.acknowledged or summary.problems)
    if coverage.judged and is_clear:
        parts.insert(0, "no regressions")
    if report.rows and not coverage.judged and summary.store_empty and not summary.paired:
        parts.append("the store holds no earlier results")
    elif summary.status == gate_pb2.CHECK_STATUS_SKIPPED and not is_open:
        no_rows = "all ignored" if coverage.ignored else "nothing was measured"
        why = enum_word(verdict_pb2.Reason, reasons.most_common(1)[0][0]) if reasons else no_rows
        parts.append(f"nothing could be judged ({why.replace('_', ' ')})")
    if summary.status != gate_pb2.CHECK_STATUS_FAILURE:
        # What holds the check up comes first. Two kinds of problem have a count that says it better.
        counted = {
            gate_pb2.PROBLEM_KIND_ERRORED_ROWS: count_of(coverage.errored, "failed result"),
            gate_pb2.PROBLEM_KIND_BASE_UNMEASURED: unsure
            and count_of(coverage.blocking, "regression") + unsure,
        }
        parts[:0] = [
            counted.get(each.kind) or enum_word(gate_pb2.ProblemKind, each.kind).replace("_", " ")
            for each in summary.problems
        ]
    return f"{', '.join(dict.fromkeys(parts))}; judged {coverage.judged:,} of {coverage.total:,}"


def describe_overall(overall: Overall) -> str:
    if not overall.HasField("geometric_mean_percent"):
        return ""
    mean = round(overall.geometric_mean_percent, 2)
    size = f"{percent(abs(mean))} {'better' if mean > 0 else 'worse'}" if mean else "0%"
    return (
        f"Overall: {overall.direction.replace('none', 'nothing was judged a change')}; geometric mean {size}."
    )


def detectable_percent(row: Row) -> float | None:
    """Returns the smallest slowdown that would have blocked. For a rate, that is in time per operation."""
    baseline, limit, lower_is_better = row.baseline, row.limit, row.lower_is_better
    if not baseline or not (limit or row.HasField("limit")):
        return None
    if not lower_is_better and is_rate(row.unit, lower_is_better):
        return max(0.0, 100 * (baseline / limit - 1)) if limit > 0 else None
    return max(0.0, 100 * (limit - baseline) / abs(baseline) * (1 if lower_is_better else -1))


def _is_blind(row: Row) -> bool:
    """Returns whether the row passed, and would have passed a large slowdown too."""
    if (size := detectable_percent(row)) is not None and (size <= _BLIND_PERCENT or _is_too_small(row)):
        return False
    return row.status in _PASSED and bool(row.baseline) and may_block(row)


def _is_too_small(row: Row) -> bool:
    """Returns whether the row's limit is only the least step of a small amount.

    A count of two cannot grow by a quarter, and a quarter of a tiny program's memory or CPU time is under the floor.
    """
    is_counted = row.unit in COUNTED_UNITS
    if is_counted and abs(row.limit - row.baseline) < absolute_floor(row.unit, row.metric) + 0.5:
        return True
    is_under_floor = 100 * row.min_change > _BLIND_PERCENT * abs(row.baseline)
    return is_under_floor and (is_counted or row.metric == "cpu_time")


def _missing_suites(report: Report) -> str:
    named = list(dict.fromkeys(filter(None, map(_job, report.summary.not_run))))
    return f" ({_some(named)})" if named else ""


def _some(names: list[str]) -> str:
    return some_of(names[:_MOST_NAMED], len(names))


def _job(not_run: NotRun) -> str:
    return printable(" on ".join(filter(None, [not_run.suite and f"suite {not_run.suite}", not_run.where])))


def notes(report: Report) -> list[str]:
    summary = report.summary
    revision = summary.revision
    subject = f"Commit {short_commit(revision.commit)}"
    subject += " with uncommitted changes" if revision.diff_hash else ""
    subject += f" (a test merge of {short_commit(revision.head_commit)})" if revision.head_commit else ""
    subject += f" against {short_commit(revision.base_commit)}" if revision.base_commit else ""
    subject += ", measured in turns" if summary.paired else ""
    lines = [f"{subject}; {count_of(len(summary.run_ids), 'run')}."] if report.rows else []

    lines += filter(None, [describe_overall(summary.overall)])
    stable = [row for row in report.rows if row.status == verdict_pb2.STATUS_STABLE]
    relative = [row for row in stable if row.rule != "static"]  # a fixed limit is no size of slowdown
    sized = [row for row in relative if not _is_too_small(row)] or relative
    if sizes := [size for size in map(detectable_percent, sized) if size is not None]:
        usual, worst = percent_rounded_up(median_high(sizes)), percent_rounded_up(max(sizes))
        whom = "each" if len(sizes) == len(stable) else f"{len(sizes):,} of them"
        half = "" if usual == worst else f", and one of {usual} in {len(sizes) // 2 + 1:,}"
        lines.append(f"{len(stable):,} stable; a slowdown of {worst} would have shown in {whom}{half}.")
    if edited := list(dict.fromkeys(row.name for row in report.rows if row.edit == BENCHMARK_EDIT_CARRIED)):
        lines.append(f"This change edits the file of {_some(edited)}, so both sides ran the new version.")
    if edited := list(dict.fromkeys(row.name for row in report.rows if row.edit == BENCHMARK_EDIT_ONE_SIDED)):
        lines.append(
            f"This change edits the file of {_some(edited)}, and the base can run only its own version."
        )
    for each in summary.not_run:
        names = some_of(each.names, each.benchmark_count)
        job = f" ({_job(each)})" if _job(each) else ""
        lines.append(f"The target branch always runs these, and this commit did not{job}: {names}.")
    if dropped := [printable(each) or "(unnamed)" for each in summary.dropped_suites]:
        lines.append(
            f"This change's benchgate.toml lacks these suites, so they were not run: {_some(dropped)}."
        )
    lines += summary.unmatched_settings
    lags = Counter(
        (row.baseline_lag, row.baseline_commit, row.lag_reason) for row in report.rows if row.baseline_lag
    )
    for (lag, commit, reason), count in lags.most_common(3):
        lines.append(
            f"The baseline of {count_of(count, 'row')} is {short_commit(commit)}, "
            f"{count_of(lag, 'commit')} behind the base: {LAG_REASONS[reason]}."
        )
    if summary.coverage.ignored:
        lines.append(f"The settings ignore {count_of(summary.coverage.ignored, 'more row')}.")
    if summary.settings_source:
        lines.append(f"Settings: benchgate.toml from {short_commit(summary.settings_source)}.")
    if summary.proposes_settings:
        lines.append("This change's own benchgate.toml applied too, where it is stricter.")
    return lines
