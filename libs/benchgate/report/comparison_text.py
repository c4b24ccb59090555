"""A comparison of two stored commits as text, as Markdown for release notes, and as JSON."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from benchgate.model.addresses import commit_url
from benchgate.model.conditions import factor_of
from benchgate.report.as_json import environment_json, optional_fields, overall_json
from benchgate.report.finding_words import describe_cause, describe_signature
from benchgate.report.history_json import range_json, signature_json
from benchgate.report.markdown import code, markdown_table, plain
from benchgate.report.places import place_labels
from benchgate.report.sections import NAME_COLUMN, without_empty_columns
from benchgate.report.text import text_table, titled
from benchgate.report.words import (
    amount,
    count_of,
    day_of,
    describe_move,
    describe_values,
    enum_word,
    factor,
    percent,
    printable,
    short_commit,
    some_of,
)
from benchgate.v1 import verdict_pb2 as pb
from benchgate.v1.history_pb2 import ComparedResult, ComparedSide, CompareResponse

TITLES = {
    pb.STATUS_REGRESSED: "Worse",
    pb.STATUS_ERRORED: "Failing",
    pb.STATUS_IMPROVED: "Better",
    pb.STATUS_INSUFFICIENT: "Cannot tell",
    pb.STATUS_NOT_COMPARABLE: "Not comparable",
    pb.STATUS_MISSING_BASELINE: "New",
    pb.STATUS_STABLE: "Within the noise",
}
REASONS = {
    pb.REASON_TOO_LITTLE_HISTORY: "too few commits around these two are measured to show the noise",
    pb.REASON_UNSETTLED: "the commits around these two do not bear it out",
    pb.REASON_OTHER_MACHINE: "the old commit was measured on another machine, or in another context",
    pb.REASON_NO_MEASURED_ANCESTOR: "it was not measured at the old commit",
    pb.REASON_OTHER_UNIT: "its unit has changed",
    pb.REASON_BASELINE_FAILED: "it failed at the old commit",
}
_NUMBERS = ("baseline", "value", "change_percent", "noise_percent")
_ERROR_CHARACTERS = 100


def side_name(side: ComparedSide) -> str:
    return short_commit(side.commit) if side.commit.startswith(side.name.lower()) else side.name


def comparison_headline(answer: CompareResponse) -> str:
    counts = {title: answer.counts.get(enum_word(pb.Status, status), 0) for status, title in TITLES.items()}
    counts["Only at the old commit"] = answer.vanished_count
    words = {"Cannot tell": "unclear"}
    told = ", ".join(
        f"{count:,} {words.get(title, title.lower())}" for title, count in counts.items() if count
    )
    if not answer.overall.HasField("geometric_mean_percent"):
        return told or "nothing to compare"
    mean = answer.overall.geometric_mean_percent
    ratio = factor_of(1, 1 - mean / 100)
    size = f"{factor(ratio) if ratio >= 2 else percent(abs(mean))} {'better' if mean > 0 else 'worse'}"
    size = size if abs(mean) >= 0.05 else "the same"
    return f"{told}; the geometric mean is {size}"


def comparison_groups(answer: CompareResponse) -> dict[str, list[ComparedResult]]:
    """Returns the results under their titles, without those that only restate another metric's move."""
    groups = defaultdict(list)
    for each in answer.results:
        if not each.row.restates:
            groups[TITLES[each.row.status]].append(each)
    return dict(groups)


def compared_cells(result: ComparedResult, labels: Mapping[int, str]) -> dict[str, str]:
    row = result.row
    change, level = "", amount(row.value, row.unit) if row.HasField("value") else ""
    if row.status == pb.STATUS_STABLE:
        before = amount(row.baseline, row.unit)
        level = level if level == before else f"{before} → {level}"
    elif row.HasField("baseline"):
        change = describe_move(row.baseline, row.value, row.unit, row.lower_is_better)
        level = describe_values(row.baseline, row.value, row.unit)
    accepted = f"accepted by {describe_signature(result.acceptance)}" if result.acceptance.author else ""
    error = row.error.strip().rpartition("\n")[2][:_ERROR_CHARACTERS]
    return {
        NAME_COLUMN: row.name,
        "metric": row.metric,
        "where": labels[row.environment_id],
        "change": change,
        "level": level,
        "noise": f"±{percent(row.noise_percent)}" if row.noise_percent >= 0.01 else "",
        "commit": describe_cause(result.cause) if result.HasField("cause") else "",
        "note": error or REASONS.get(row.reason, accepted),
    }


def comparison_notes(answer: CompareResponse) -> Iterator[str]:
    if answer.vanished:
        yield f"Only at {side_name(answer.old)}: {some_of(answer.vanished, answer.vanished_count)}."
    yield (
        f"The values are those of the two commits. The noise is that of "
        f"{count_of(answer.old.neighbour_count, 'measured commit')} around the old one, "
        f"and {answer.new.neighbour_count:,} around the new one."
    )


def render_comparison_text(answer: CompareResponse, *, every_row: bool) -> str:
    lines = [f"{side_name(answer.old)} → {side_name(answer.new)}: {comparison_headline(answer)}"]
    for word, side in (("old", answer.old), ("new", answer.new)):
        facts = [word, short_commit(side.commit), day_of(side.unix_time), side.subject]
        lines.append("  " + "  ".join(filter(None, facts)))
    tables = [titled(title, len(rows), text_table(rows)) for title, rows in _tables(answer, every_row)]
    notes = list(comparison_notes(answer))
    if answer.counts.get("stable") and not every_row:
        notes.append("--all also lists what is within the noise.")
    return "\n\n".join(["\n".join(map(printable, lines)), *tables, "\n".join(map(printable, notes))])


def render_comparison_markdown(answer: CompareResponse, repository: str, *, every_row: bool) -> str:
    old, new = (
        f"[{code(side_name(side))}](<{url}>)"
        if (url := commit_url(repository, side.commit))
        else code(side_name(side))
        for side in (answer.old, answer.new)
    )
    blocks = [f"### Performance from {old} to {new}", f"{plain(comparison_headline(answer))}."]
    blocks += [
        f"**{title} ({len(rows):,})**\n\n{markdown_table(rows)}" for title, rows in _tables(answer, every_row)
    ]
    return "\n\n".join([*blocks, *map(plain, comparison_notes(answer))]) + "\n"


def comparison_json(answer: CompareResponse) -> dict[str, Any]:
    environments = {each.id: environment_json(each) for each in answer.environments}
    return {
        "old": _side_json(answer.old),
        "new": _side_json(answer.new),
        "headline": comparison_headline(answer),
        **overall_json(answer.overall),
        "rows": [_row_json(each) | environments[each.row.environment_id] for each in answer.results],
        "vanished": list(answer.vanished),
        "vanished_count": answer.vanished_count,
    }


def _side_json(side: ComparedSide) -> dict[str, Any]:
    return {
        "name": side.name,
        "commit": side.commit,
        "subject": side.subject,
        "neighbours": side.neighbour_count,
    }


def _row_json(result: ComparedResult) -> dict[str, Any]:
    row = result.row
    return {
        "name": row.name,
        "metric": row.metric,
        "unit": row.unit,
        "lower_is_better": row.lower_is_better,
        "status": enum_word(pb.Status, row.status),
        "explanation": REASONS.get(row.reason),
        "error": row.error or None,
        **optional_fields(row, *_NUMBERS),
        "restates": row.restates or None,
        "cause": range_json(result.cause),
        "acceptance": signature_json(result.acceptance),
    }


def _tables(answer: CompareResponse, every_row: bool) -> Iterator[tuple[str, Sequence[Mapping[str, str]]]]:
    labels = place_labels(answer.environments)
    for title, results in comparison_groups(answer).items():
        if every_row or title != TITLES[pb.STATUS_STABLE]:
            yield title, without_empty_columns([compared_cells(each, labels) for each in results])
