"""A baseline from before a blessing shows a level that has been given up, so it cannot blame anybody."""

from collections.abc import Sequence

from benchgate.history.decisions import PlacedBlessing, blessed_places
from benchgate.report.model import is_worse
from benchgate.v1 import verdict_pb2 as pb


def excuse_blessed(blessings: Sequence[PlacedBlessing], testbed: str, rows: Sequence[pb.Row]) -> None:
    for row in rows if blessings else ():
        if is_worse(row) and row.rule != "static":
            places = blessed_places(blessings, row.name, row.metric, testbed)
            if any(place < row.baseline_lag for place in places):
                row.status, row.reason = pb.STATUS_INSUFFICIENT, pb.REASON_BASELINE_OUTDATED
