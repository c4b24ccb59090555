"""What an acknowledgement records of the rows that it accepts, and what those records add up to."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from benchgate.history.levels import carried, reference
from benchgate.identity import same_context
from benchgate.settings import Settings
from benchgate.v1.records_pb2 import AcceptedChange, Acknowledgement, Environment
from benchgate.v1.verdict_pb2 import Row, Vanished


class Accepted(NamedTuple):
    acknowledgement: Acknowledgement
    change: AcceptedChange


def accepted_changes(
    rows: Iterable[Row], vanished: Iterable[Vanished], environments: Mapping[int, Environment]
) -> list[AcceptedChange]:
    moves = [
        AcceptedChange(
            name=row.name,
            metric=row.metric,
            environment=environments[row.environment_id],
            baseline=row.accepted_level if row.HasField("accepted_level") else reference(row),
            value=row.value,
        )
        for row in rows
    ]
    return moves + [AcceptedChange(name=each.name, metric=each.metric, removal=True) for each in vanished]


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
    """One for each acknowledgement. It may hold the series from several machines, and then this one's wins."""
    moves: dict[tuple[int, int], Accepted] = {}
    for each in accepted:
        given, change = each
        # One that was read back from a comment may be there twice: as it was given, and as it was merged.
        key = (given.create_time.ToNanoseconds(), given.revision.pull_request)
        is_of_series = (
            not change.removal and change.metric == metric and same_context(change.environment, environment)
        )
        if is_of_series and (key not in moves or change.environment.id == environment.id):
            moves[key] = each
    return list(moves.values())


def accepted_level(level: float, moves: Iterable[Accepted]) -> float:
    """Each move starts where the earlier ones ended, so they multiply."""
    for _, change in moves:
        level = carried(level, change.baseline, change.value)
    return level
