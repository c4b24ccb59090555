"""Turns a change that the detector held back into the API's message."""

from benchgate.history.line import Line
from benchgate.model.arrays import Ints
from benchgate.stats.trend import Step, Suspect
from benchgate.v1 import trend_pb2 as pb


def describe_suspect(suspect: Suspect, line: Line, positions: Ints) -> pb.Suspect:
    """Returns the suspect placed on the line. `positions` are those of the rows that the detector was given."""
    change = suspect.change
    row = change.index if isinstance(change, Step) else min(change.start + 1, change.end)
    return pb.Suspect(
        kind=pb.FINDING_KIND_STEP if isinstance(change, Step) else pb.FINDING_KIND_DRIFT,
        reason=pb.HeldBack.Value(f"HELD_BACK_{suspect.reason.name}"),
        place=line.place(int(positions[row])),
        before=change.before,
        after=change.after,
        confidence=change.confidence,
    )
