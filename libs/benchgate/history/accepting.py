"""What an acknowledgement records of the rows that it accepts, and what those records add up to."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from benchgate.errors import InvalidInput
from benchgate.history.levels import carried, reference
from benchgate.identity import same_context
from benchgate.patterns import select
from benchgate.report.model import Report
from benchgate.settings import Settings
from benchgate.v1.records_pb2 import AcceptedChange, Acknowledgement, Environment
from benchgate.v1.verdict_pb2 import STATUS_IMPROVED, STATUS_STABLE, Row, Vanished

_NAMES_SHOWN = 5


class Accepted(NamedTuple):
    acknowledgement: Acknowledgement
    change: AcceptedChange


class Placed(NamedTuple):
    """An accepted move, as it bears on one row or finding."""

    accepted: Accepted
    value: float  # what was accepted, or less where the change was repaired since
    distance: int  # how far back the change came in
    is_spent: bool  # the level already holds it


def accepted_changes(
    rows: Iterable[Row], vanished: Iterable[Vanished], environments: Mapping[int, Environment]
) -> list[AcceptedChange]:
    moves = [
        AcceptedChange(
            name=row.name,
            metric=row.metric,
            environment=environments[row.environment_id],
            baseline=row.base_level if row.HasField("base_level") else reference(row),
            value=row.value,
            unmeasured_commits=0 if row.HasField("base_level") else row.baseline_lag,
        )
        for row in rows
    ]
    return moves + [AcceptedChange(name=each.name, metric=each.metric, removal=True) for each in vanished]


def chosen_changes(
    wanted: Iterable[str], offered: Sequence[AcceptedChange], *, removals_only: bool = False
) -> list[AcceptedChange]:
    """Returns the offered regressions and removals that the names select. Each name must select one.

    A pattern that is meant for regressions must not accept removals unseen, so it selects those only where it
    matches no regression, and `*` alone only with `removals_only`.
    """
    offered = [each for each in offered if each.removal or not removals_only]
    regressed, removed = ({each.name for each in offered if each.removal == kind} for kind in (False, True))
    chosen: set[tuple[str, bool]] = set()
    for name in wanted:
        is_pattern = "*" in name and name not in regressed | removed
        found = select(name, regressed if is_pattern else regressed | removed)
        gone = found if not is_pattern else set() if found else select(name, removed)
        if gone and not (name.strip("*") or removals_only):
            raise InvalidInput("nothing has regressed; to accept removals, name them or add --removed")
        if not (found or gone):
            known = ", ".join(sorted(regressed | removed)[:_NAMES_SHOWN])
            raise InvalidInput(
                f"{name!r} matches no benchmark that regressed or vanished"
                + (f"; those include {known}" if known else ", and there is none; the check shows the rows")
            )
        chosen |= {(each, False) for each in found} | {(each, True) for each in gone}
    return [each for each in offered if (each.name, each.removal) in chosen]


def without_repaired(given: Acknowledgement, report: Report) -> Acknowledgement:
    """For a store that forgets a pull request's runs, and so could not show others that it was repaired."""
    rows = defaultdict(list)
    for row in report.rows:
        rows[row.name, row.metric].append(row)
    kept = Acknowledgement()
    kept.CopyFrom(given)
    kept.ClearField("changes")
    for change in given.changes:
        own = rows[change.name, change.metric]
        if change.removal or not own or not all(_is_repaired(row, change) for row in own):
            kept.changes.append(change)
    return kept


def _is_repaired(row: Row, change: AcceptedChange) -> bool:
    """Most of the move must be gone, or one lucky run would cost the author their acknowledgement."""
    move = carried(row.baseline, change.baseline, change.value) - row.baseline
    is_back = (row.value - row.baseline) * move < move**2 / 4
    return row.status in (STATUS_STABLE, STATUS_IMPROVED) and is_back


def accepted_by_name(
    acknowledgements: Iterable[Acknowledgement], settings: Settings
) -> dict[str, list[Accepted]]:
    by_name = defaultdict(list)
    for acknowledgement in acknowledgements:
        for change in acknowledgement.changes:
            by_name[settings.current_name(change.name)].append(Accepted(acknowledgement, change))
    return by_name


def accepts_removal(accepted: Accepted, metric: str) -> bool:
    """An empty `metric` asks about the whole benchmark."""
    return accepted.change.removal and accepted.change.metric in ("", metric)


def moves_of(accepted: Iterable[Accepted], metric: str, environment: Environment) -> list[Accepted]:
    """The newest for each pull request. It may hold the series from several machines, and then this one's wins."""
    moves: dict[int, Accepted] = {}
    for each in accepted:
        given, change = each
        if change.removal or change.metric != metric or not same_context(change.environment, environment):
            continue
        # One that was read back from a comment may be there twice: as it was given, and as it was merged.
        key = given.revision.pull_request or given.create_time.ToNanoseconds()
        is_newer = key not in moves or moves[key].acknowledgement.create_time != given.create_time
        if is_newer or change.environment.id == environment.id:
            moves[key] = each
    return list(moves.values())


def accepted_level(
    level: float,
    moves: Iterable[Placed],
    overlap: Callable[[Accepted, Accepted], bool],
    lower_is_better: bool,
) -> float:
    """Moves multiply, but what two of them both took in counts once, for the change that came in first."""
    worst = max if lower_is_better else min

    def order(move: Placed) -> tuple[bool, int, float]:
        size = abs(carried(level, move.accepted.change.baseline, move.value) - level)
        return (not move.is_spent, -move.distance, size)

    own: list[tuple[Placed, float]] = []  # each with the level from which it is its own doing
    for move in sorted(moves, key=order):
        start = move.accepted.change.baseline
        for earlier, earlier_start in own:
            if overlap(earlier.accepted, move.accepted):
                start = carried(start, earlier_start, worst(earlier_start, earlier.value))
        own.append((move, start))
    for move, start in own:
        if not move.is_spent:
            level = carried(level, start, worst(start, move.value))
    return level
