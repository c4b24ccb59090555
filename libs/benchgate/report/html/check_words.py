"""What the pages say of a check: whether it blocks, what does, how it was asked, and what can be acknowledged."""

from collections import defaultdict
from typing import NamedTuple
from urllib.parse import parse_qs

from benchgate.acks.records import marks_of
from benchgate.model.identity import is_branch_push
from benchgate.model.reports import PASSING, Report, awaits_base, blocks, is_worse, may_block, notable_rows
from benchgate.report.places import place_labels
from benchgate.report.sections import Section, describe_row
from benchgate.report.words import short_commit
from benchgate.v1 import gate_pb2 as pb
from benchgate.v1 import verdict_pb2
from benchgate.v1.records_pb2 import Revision
from benchgate.v1.review_pb2 import Answer
from benchgate.v1.verdict_pb2 import Row

_BASELINES = {
    "parent": "against its parent",
    "latest_default": "against the newest measured commit of the default branch",
    "fork_point": "against its fork point",
}


class Verdict(NamedTuple):
    words: str
    tone: str  # as a badge has it


class Offer(NamedTuple):
    """A benchmark that can be acknowledged."""

    name: str
    moves: list[str]
    blocks: bool
    mark: int  # tells the gate what was shown of it


def verdict(status: int, revision: Revision, is_doubtful: bool) -> Verdict:
    """Returns whether the check blocks. A commit of the default branch has been merged already."""
    is_merged = is_branch_push(revision) and revision.branch == revision.default_branch
    if status in PASSING:
        tone = "doubt" if is_doubtful or status == pb.CHECK_STATUS_SKIPPED else "good"
        return Verdict("Would not block a merge" if is_merged else "Does not block the merge", tone)
    words = "Would block a merge" if is_merged else "Blocks the merge"
    return (
        Verdict(f"{words} for now", "doubt") if status == pb.CHECK_STATUS_PENDING else Verdict(words, "bad")
    )


def options(answer: Answer) -> str:
    """Returns how the check was asked, such as "against release-1, with the asker's own settings"."""
    asked = parse_qs(answer.query) | parse_qs(answer.variant)
    parts = [f"against {short_commit(each)}" for each in asked.get("base", asked.get("base_commit", []))]
    parts += [_BASELINES[each] for each in asked.get("baseline", ())]
    parts += [f"against run {each}" for each in asked.get("baseline_run_ids", ())]
    parts += [f"of run {each} alone" for each in asked.get("run_ids", ())]
    parts += ["with the settings of the asker's checkout" for _ in asked.get("settings", ())]
    parts += [f"for the pipeline {each}" for each in asked.get("asked_by", ())]
    asker = f"as CI asked for “{answer.check_name}”" if answer.check_name else "as CI asked"
    return ", ".join([*(parts or ["with the usual options"]), *([asker] if answer.from_ci else [])])


def section_blocks(section: Section, summary: pb.CheckSummary) -> bool:
    """Returns whether a table holds something that keeps the check from passing."""
    blockers = {each.blocker for each in summary.problems}
    if not section.listed:  # the vanished
        return "vanished" in blockers or any(
            each.kind == pb.PROBLEM_KIND_SUITE_VANISHED for each in summary.problems
        )
    return any(_row_blocks(row, blockers) for row in section.listed)


def _row_blocks(row: Row, blockers: set[str]) -> bool:
    is_suspect = row.reason in (verdict_pb2.REASON_NEEDS_CONFIRMATION, verdict_pb2.REASON_UNLIKE_HISTORY)
    is_unjudged = row.status in (verdict_pb2.STATUS_INSUFFICIENT, verdict_pb2.STATUS_NOT_COMPARABLE)
    return (
        blocks(row)
        or awaits_base(row)
        or (row.status == verdict_pb2.STATUS_ERRORED and not row.report_only)
        or (is_suspect and may_block(row) and "unconfirmed" in blockers)
        or (row.status == verdict_pb2.STATUS_MISSING_BASELINE and "new" in blockers)
        or (is_unjudged and "unjudged" in blockers)
    )


def offers(report: Report) -> list[Offer]:
    """Returns the benchmarks that regressed, may have or vanished, and that nobody has acknowledged."""
    moves, blocking, labels = defaultdict(list), set(), place_labels(report.summary.environments)
    for row in notable_rows(report.rows):
        if is_worse(row) and may_block(row):
            said = (
                f"{row.metric} {describe_row(row)}",
                labels[row.environment_id],
                "" if blocks(row) else "unconfirmed",
            )
            moves[row.name].append(", ".join(filter(None, said)))
            blocking |= {row.name} if blocks(row) else set()
    for each in report.vanished:
        if not each.HasField("approval"):
            moves[each.name].append(f"{each.metric} vanished".strip())
    marks = marks_of(report)
    return [
        Offer(name, list(dict.fromkeys(own)), name in blocking, marks[name]) for name, own in moves.items()
    ]
