"""Words and table cells for findings, and for suspected changes that are not reported."""

import math
from collections.abc import Mapping

from benchgate.model.reports import is_stop
from benchgate.report.sections import NAME_COLUMN
from benchgate.report.words import amount, count_of, describe_move, describe_values, enum_word, short_commit
from benchgate.v1 import trend_pb2 as pb
from benchgate.v1.alert_pb2 import Alert
from benchgate.v1.records_pb2 import Signature

Ranged = pb.Finding | pb.CommitRange | Alert  # has a range of commits, `earliest` to `latest`

_SUBJECT_CHARACTERS = 50
_SAME_MOVE = 0.1  # two estimates of one move differ by up to this share of it

HELD_BACK = {
    pb.HELD_BACK_BLESSED: "it has been blessed",
    pb.HELD_BACK_BELOW_FLOOR: "it is under the floor, the smallest change that is reported",
    pb.HELD_BACK_WITHIN_NOISE: "this series' noise explains it",
    pb.HELD_BACK_CHANCE_IN_SUITE: "among this many series, chance makes some changes as clear as this one",
    pb.HELD_BACK_TOO_RECENT: "too few commits have shown it yet to tell it from a spike",
    pb.HELD_BACK_IMPROVEMENT: "the gated detector reports only regressions",
    pb.HELD_BACK_REFUTED: "the commit did not show it in turns with its parent, so the runner probably changed",
}

UNJUDGED = {
    pb.UNJUDGED_GHOST: "missing from the newest runs. Unless that is intended, check that it still runs",
    pb.UNJUDGED_FAILING: "it failed in its newest run. `benchgate check` on that commit shows the message",
    pb.UNJUDGED_IGNORED: "ignored by the settings",
    pb.UNJUDGED_TOO_FEW_POINTS: "too few commits are measured on its machine. Wait, or `benchgate backfill`",
    pb.UNJUDGED_TOO_FEW_POINTS_SINCE_BLESSING: "too few commits are measured since its blessing. Wait",
}


def describe_range(ranged: Ranged) -> str:
    first, last = ranged.earliest, ranged.latest
    if first.commit == last.commit:
        return short_commit(first.commit)
    commits = count_of(last.position - first.position + 1, "commit")
    return f"{short_commit(first.commit)} to {short_commit(last.commit)} ({commits})"


def is_apart(one: Ranged, other: Ranged) -> bool:
    """Returns whether two ranges of commits have none in common."""
    return one.latest.position < other.earliest.position or other.latest.position < one.earliest.position


def describe_step(finding: pb.Finding) -> str:
    """Returns what the finding did at the time."""
    if is_stop(finding):
        return "stopped reporting"
    move = describe_move(finding.before, finding.after, finding.unit, finding.lower_is_better)
    return f"drifted {move}" if finding.kind == pb.FINDING_KIND_DRIFT else move


def describe_size(finding: pb.Finding) -> str:
    """Returns what the finding did, led by what is left of it if it was partly undone."""
    if not finding.HasField("undone_to"):
        return describe_step(finding)
    left = describe_move(finding.before, finding.undone_to, finding.unit, finding.lower_is_better)
    return f"still {left} (was {describe_step(finding)})"


def describe_levels(change: pb.Finding | pb.Suspect | pb.Standing, unit: str) -> str:
    levels = describe_values(change.before, change.after, unit)
    if isinstance(change, pb.Finding) and change.HasField("undone_to"):
        return f"{levels} → {amount(change.undone_to, unit)}"
    return levels


def describe_cause(ranged: Ranged) -> str:
    """Returns the commits, and the subject if there is just one."""
    subject = _subject(ranged)
    return f"{describe_range(ranged)} {subject}" if subject else describe_range(ranged)


def describe_total(finding: pb.Finding) -> str:
    """Returns how the finding's series stands today, if other changes have a part in that."""
    standing = finding.standing
    if standing.status != finding.status:
        return ""
    left = (finding.undone_to if finding.HasField("undone_to") else finding.after) - finding.before
    if standing.before == finding.before and math.isclose(
        standing.after - standing.before, left, rel_tol=_SAME_MOVE
    ):
        return ""
    move = describe_move(standing.before, standing.after, finding.unit, finding.lower_is_better)
    return f"{move} since {short_commit(standing.since.likeliest.commit)}"


def _subject(ranged: Ranged) -> str:
    subject = ranged.likeliest.subject if ranged.earliest.commit == ranged.latest.commit else ""
    return f"{subject[: _SUBJECT_CHARACTERS - 1]}…" if len(subject) > _SUBJECT_CHARACTERS else subject


def describe_signature(signature: Signature) -> str:
    reason = f": {signature.reason}" if signature.reason else ""
    return f"{signature.author}, {signature.time.ToDatetime():%Y-%m-%d}{reason}"


def describe_suspect(suspect: pb.Suspect, state: pb.SeriesState) -> str:
    move = describe_move(suspect.before, suspect.after, state.unit, state.lower_is_better)
    where = "drifting from" if suspect.kind == pb.FINDING_KIND_DRIFT else "at"
    levels = describe_levels(suspect, state.unit)
    return (
        f"{move} ({levels}) {where} {short_commit(suspect.place.commit)}, because {HELD_BACK[suspect.reason]}"
    )


def finding_cells(finding: pb.Finding, labels: Mapping[int, str]) -> dict[str, str]:
    is_measured = not is_stop(finding)
    unpaired = "against the suite" if finding.against_suite else ""
    return {
        NAME_COLUMN: finding.name,
        "metric": finding.metric,
        "where": labels.get(finding.environment.id, ""),
        "change": describe_size(finding),
        "level": describe_levels(finding, finding.unit) if is_measured else "",
        "commit": describe_range(finding),
        "subject": _subject(finding),
        "today": describe_total(finding),
        "confidence": f"{min(finding.confidence, 0.999):.1%}" if is_measured else "",
        "confirmed": "in turns" if finding.in_turns else unpaired,
        "state": "" if finding.state == pb.FINDING_STATE_OPEN else enum_word(pb.FindingState, finding.state),
        "undone by": describe_cause(finding.fix) if finding.HasField("fix") else "",
        "accepted by": describe_signature(finding.acceptance) if finding.HasField("acceptance") else "",
        "finding": finding.id,
    }
