"""A scan's report as text, Markdown, and a summary that fits a comment. Each says what was not judged."""

from collections.abc import Iterator, Mapping, Sequence

from click import style

from benchgate.model.reports import ScanReport
from benchgate.report.finding_words import UNJUDGED, finding_cells
from benchgate.report.markdown import charts_link, markdown_table, prose
from benchgate.report.places import place_labels
from benchgate.report.restating import without_restated
from benchgate.report.sections import without_empty_columns
from benchgate.report.text import text_table, titled
from benchgate.report.words import count_of, enum_word, printable, short_commit
from benchgate.v1 import trend_pb2 as pb
from benchgate.v1.verdict_pb2 import STATUS_IMPROVED, STATUS_REGRESSED

SUMMARY_FINDINGS = 10

_WITHOUT_FINDINGS = {
    pb.COVERAGE_STATE_NO_SERIES: "there are no results to scan in {repository}; submit or import some",
    pb.COVERAGE_STATE_NOTHING_IN_SCOPE: "every series is gone or ignored, so nothing was judged",
    pb.COVERAGE_STATE_NOTHING_JUDGED: "nothing was judged, so no change could be seen either way",
    pb.COVERAGE_STATE_PARTIAL: "no change among the series that were judged",
    pb.COVERAGE_STATE_FULL: "no lasting change",
}


def outcome_word(report: ScanReport) -> str:
    return enum_word(pb.Outcome, report.summary.outcome)


def scan_news(report: ScanReport, groups: Mapping[str, Sequence[pb.Finding]]) -> str:
    summary, census = report.summary, report.summary.census
    nouns = {"Regressions": "open regression", "Improvements": "improvement", "Came back": "undone change"}
    news = ", ".join(count_of(len(groups[title]), noun) for title, noun in nouns.items() if title in groups)
    news = news or _WITHOUT_FINDINGS[census.state].format(repository=summary.repository)
    if census.failing:
        news += f"; {census.failing:,} series failing"
    if report.stopped:
        news += f"; {len(report.stopped):,} series stopped reporting"
    return news


def scan_headline(report: ScanReport) -> str:
    summary, census, news = report.summary, report.summary.census, scan_news(report, finding_groups(report))
    tip = f" at {short_commit(summary.tip.commit)}" if summary.HasField("tip") else ""
    return f"{news} ({summary.branch}{tip}; judged {census.judged:,} of {census.in_scope:,} series)"


def coverage_lines(summary: pb.ScanSummary) -> Iterator[str]:
    census = summary.census
    lead = "Coverage is full:" if census.state == pb.COVERAGE_STATE_FULL else "Coverage is partial:"
    yield (
        f"{lead if census.judged else 'There is no coverage:'} {census.judged:,} of {census.in_scope:,} series "
        f"judged over {count_of(summary.measured_commits, 'measured commit')}, by the {summary.detector} detector."
    )
    for reason, meaning in UNJUDGED.items():
        if count := getattr(census, enum_word(pb.Unjudged, reason)):
            yield f"{count:,} not judged: {meaning}."
    if summary.trial:
        yield "This is a trial of other settings, another detector or an unwatched branch, so it alerts nobody."


def render_scan_text(report: ScanReport) -> str:
    groups, outcome = finding_groups(report), outcome_word(report)
    colour = "red" if "Regressions" in groups else "green" if outcome == "clean" else "yellow"
    word = style(outcome.replace("_", " ").upper(), fg=colour, bold=True)
    blocks = [f"{word}: {printable(scan_headline(report))}"]
    for title, findings in groups.items():
        blocks.append(titled(title, len(findings), text_table(finding_rows(report.summary, findings))))
    blocks.append("\n  ".join(coverage_lines(report.summary)))
    return "\n\n".join(blocks + ([f"Charts: {report.summary.url}"] if report.summary.url else []))


def render_scan_markdown(report: ScanReport) -> str:
    tables = [
        f"**{title} ({len(findings):,})**\n\n{markdown_table(finding_rows(report.summary, findings))}"
        for title, findings in finding_groups(report).items()
    ]
    return _markdown(report, tables)


def render_scan_summary(report: ScanReport) -> str:
    """Returns Markdown with only the largest findings, the open ones first."""
    findings = sorted(without_restated(report.reported), key=lambda each: each.state != pb.FINDING_STATE_OPEN)
    blocks = [markdown_table(finding_rows(report.summary, findings[:SUMMARY_FINDINGS]))] if findings else []
    if hidden := len(findings[SUMMARY_FINDINGS:]):
        blocks.append(f"And {hidden:,} more: `benchgate scan` lists them.")
    return _markdown(report, blocks)


def finding_rows(summary: pb.ScanSummary, findings: Sequence[pb.Finding]) -> list[dict[str, str]]:
    labels = place_labels(summary.environments)
    return without_empty_columns([finding_cells(each, labels) for each in findings])


def _markdown(report: ScanReport, blocks: Sequence[str]) -> str:
    title = f"### benchgate scan, {outcome_word(report).replace('_', ' ')}: {prose(scan_headline(report))}"
    coverage = "\n".join(f"- {prose(line)}" for line in coverage_lines(report.summary))
    return "\n\n".join([title, *charts_link(report.summary.url), *blocks, "**Coverage**", coverage]) + "\n"


def finding_groups(report: ScanReport) -> dict[str, list[pb.Finding]]:
    """Returns the findings under their titles, in the order of a report. Each move is there once."""
    reported = report.reported
    standing = [each for each in reported if each.state == pb.FINDING_STATE_OPEN]
    groups = {
        "Regressions": [each for each in standing if each.status == STATUS_REGRESSED],
        "Stopped reporting": report.stopped,
        "Improvements": [each for each in standing if each.status == STATUS_IMPROVED],
        "Came back": [each for each in reported if each.state != pb.FINDING_STATE_OPEN],
        "Accepted": report.accepted,
    }
    return {title: without_restated(findings) for title, findings in groups.items() if findings}
