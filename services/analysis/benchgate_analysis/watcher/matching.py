"""Which of a scan's changes are findings that an earlier scan made."""

from collections.abc import Sequence

from benchgate.v1 import trend_pb2 as pb

_LEAST_REACH = 2  # even a crisp step moves by a commit when a result is excluded or measured again
GONE = (pb.FINDING_STATE_TRANSIENT, pb.FINDING_STATE_WITHDRAWN)


def match_findings(known: Sequence[pb.Finding], seen: Sequence[pb.Finding]) -> dict[int, pb.Finding]:
    """The known finding that each seen one is, by index. The closest pairs go first."""
    pairs = [
        (old.state in GONE, abs(old.likeliest.position - new.likeliest.position), index, age)
        for age, old in enumerate(known)
        for index, new in enumerate(seen)
        if _is_same(old, new)
    ]
    ages: dict[int, int] = {}
    for _, _, index, age in sorted(pairs):
        if index not in ages and age not in ages.values():
            ages[index] = age
    return {index: known[age] for index, age in ages.items()}


def is_near(old: pb.Finding, new: pb.Finding) -> bool:
    gap = max(old.earliest.position, new.earliest.position) - min(old.latest.position, new.latest.position)
    return old.status == new.status and gap <= max(old.slack, new.slack, _LEAST_REACH)


def _is_same(old: pb.Finding, new: pb.Finding) -> bool:
    """The next stair of a staircase is near too, but starts from the level at which the old one ended."""
    is_next_stair = old.kind == new.kind == pb.FINDING_KIND_STEP and any(
        abs(move.before - earlier.after) < abs(move.before - earlier.before)
        for move in new.moves
        for earlier in old.moves
        if move.series_id == earlier.series_id and new.likeliest.position > old.latest.position
    )
    return is_near(old, new) and not is_next_stair
