"""Hides a regression that was soon undone from the detector, so that it is news when it lands again.

Otherwise the detector waits until the second slow stretch outweighs the revert, and then blames the first.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from benchgate.history.line import Line
from benchgate.v1 import trend_pb2 as pb
from benchgate.v1.verdict_pb2 import STATUS_REGRESSED
from benchgate_analysis.watcher.layout import Track, Watched
from benchgate_analysis.watcher.recovery import are_back, is_undone, moves_by_track

# The detector drops a level of about a dozen results from between two others that are alike.
_LASTING_POINTS = 20


@contextmanager
def undone_hidden(known: Mapping[Watched, Sequence[pb.Finding]], line: Line) -> Iterator[None]:
    stretches = [
        track.cells[_slow_rows(track, finding, move, start)]
        for watched, findings in known.items()
        for finding in filter(is_undone, findings)
        if finding.kind == pb.FINDING_KIND_STEP and finding.status == STATUS_REGRESSED
        if (start := line.positions.get(finding.likeliest.commit))
        for track, move in moves_by_track(finding, watched)
    ]
    # They are views of the detector's matrix, which is too large to copy.
    kept = [each.copy() for each in stretches]
    for stretch in stretches:
        stretch[:] = np.nan
    yield
    for stretch, values in zip(stretches, kept, strict=True):
        stretch[:] = values


def _slow_rows(track: Track, finding: pb.Finding, move: pb.Move, start: int) -> slice:
    """From the step to the first two results at the old level; none if that is no short interlude."""
    first = int(track.rows.searchsorted(start))
    rows = first + np.flatnonzero(~np.isnan(track.cells[first:]))
    values = track.cells[rows]
    back = are_back(move, values, finding.noise)
    if not len(returns := np.flatnonzero(back[:-1] & back[1:])):
        return slice(0)
    # A return that lasts is a step that the detector sees for itself.
    next_values = values[returns[0] :][:_LASTING_POINTS]
    is_away = ~back[returns[0] :][:_LASTING_POINTS]
    is_slow = np.abs(next_values - move.after) < np.abs(next_values - move.before)
    has_left_again = is_slow.any() or (is_away[:-1] & is_away[1:]).any()  # the second may be a smaller step
    is_interlude = has_left_again or finding.state == pb.FINDING_STATE_TRANSIENT
    return slice(first, rows[returns[0]]) if is_interlude else slice(0)
