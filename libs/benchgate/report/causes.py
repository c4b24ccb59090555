"""The causes of a regression, in words and as JSON."""

from collections.abc import Iterable, Sequence

from benchgate.model.addresses import line_url
from benchgate.model.profiles import Frame
from benchgate.report.words import enum_word
from benchgate.v1 import records_pb2 as pb
from benchgate.v1.verdict_pb2 import Row

CAUSES_SHOWN = 3
UNEXPLAINED = "The profiles of the two sides do not explain this move, so no function is named."
_NAME_CHARACTERS = 120  # a C++ template's name can fill a screen


def profiled_rows(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if row.HasField("profiles") and not row.restates]


def why_title(row: Row) -> str:
    return f"Why {row.name} " + ("is slower" if row.metric == "time" else f"is worse in {row.metric}")


def cause_cells(causes: Sequence[pb.Cause]) -> list[dict[str, str]]:
    return [
        {
            "share": f"{each.share:.0%}",
            "function": _shortened(each.function),
            "where": place_of(each),
            "edited": "yes" if each.in_diff else "no",
            "how": describe_how(each),
        }
        for each in causes
    ]


def place_of(function: pb.Cause | Frame) -> str:
    return f"{function.file}:{function.line}" if function.file and function.line else function.file


def cause_url(revision: pb.Revision, cause: pb.Cause) -> str:
    """Returns the forge's page of the function's first line, if it has one. Uncommitted edits move lines."""
    if revision.diff_hash or not cause.in_project:
        return ""
    return line_url(revision.repository, revision.commit, cause.file, max(cause.line, 1))


def describe_how(cause: pb.Cause) -> str:
    callee = _shortened(cause.callee)
    calls = f"{_calls(cause.calls_before)} to {_calls(cause.calls_after)} calls"
    if cause.how == pb.HOW_CALLS_MORE_OFTEN:
        return f"calls {callee} more often ({calls})"
    words = {
        pb.HOW_CALLED_MORE_OFTEN: f"called more often ({calls})",
        pb.HOW_SLOWER_EACH_TIME: "slower each time",
        pb.HOW_NEWLY_CALLED: "not called before",
    }
    return ", ".join(filter(None, [words.get(cause.how), callee and f"in {callee}"]))


def cause_json(cause: pb.Cause) -> dict[str, object]:
    return {
        "function": cause.function,
        "file": cause.file or None,
        "line": cause.line or None,
        "share": cause.share,
        "in_diff": cause.in_diff,
        "how": enum_word(pb.How, cause.how) or None,
        "callee": cause.callee or None,
        "calls": [cause.calls_before, cause.calls_after] if cause.how else None,
    }


def _calls(count: float) -> str:
    return f"{count:,.0f}" if count >= 10 else f"{count:.2g}"


def _shortened(name: str) -> str:
    return name if len(name) <= _NAME_CHARACTERS else f"{name[:_NAME_CHARACTERS]}…"
