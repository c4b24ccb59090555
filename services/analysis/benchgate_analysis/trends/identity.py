"""Gives each finding the id that it had in the last scan, so that its alert and its culprit stay with it.

This is all that a scan takes from stored findings. They never decide what is found, or in which state.
"""

from collections.abc import Sequence
from copy import copy
from itertools import count

from google.protobuf.timestamp_pb2 import Timestamp

from benchgate.history.watch import Line
from benchgate.model.identity import hash64
from benchgate.v1 import trend_pb2 as pb
from benchgate_analysis.trends.findings import is_same_change, set_range

GONE = (pb.FINDING_STATE_TRANSIENT, pb.FINDING_STATE_WITHDRAWN)


def identify(
    findings: Sequence[pb.Finding], stored: Sequence[pb.Finding], line: Line, now: Timestamp
) -> None:
    """Sets the `id` and `find_time` of one series' findings. The closest pairs are matched first."""
    pairs = [
        (old.state in GONE, abs(old.likeliest.position - new.likeliest.position), index, age)
        for age, each in enumerate(stored)
        if (old := on_line(each, line))
        for index, new in enumerate(findings)
        if is_same_change(old, new)
    ]
    matched = set()
    for _, _, index, age in sorted(pairs):
        if not findings[index].id and age not in matched:
            matched.add(age)
            findings[index].id = stored[age].id
            findings[index].find_time.CopyFrom(stored[age].find_time)
    taken = {each.id for each in stored}
    for finding in findings:
        if not finding.id:
            # The id follows from the finding, so that a scan repeated after a kill makes the same one.
            facts = (finding.branch, finding.moves[0].series_id, finding.status, finding.likeliest.commit)
            ids = (f"{hash64(repr(facts), str(attempt)):016x}" for attempt in count())
            finding.id = next(each for each in ids if each not in taken)
            finding.find_time.CopyFrom(now)
            taken.add(finding.id)


def on_line(finding: pb.Finding, line: Line) -> pb.Finding | None:
    """Returns the finding at its commits' present positions, or None if one of them has left the line."""
    places = (finding.earliest, finding.likeliest, finding.latest)
    positions = [line.positions.get(each.commit, -1) for each in places]
    if min(positions) < 0:
        return None
    if positions != [each.position for each in places]:
        set_range(finding := copy(finding), line, *positions)
    return finding
