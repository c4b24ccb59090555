"""What an acknowledgement records of the rows that it accepts."""

from collections.abc import Iterable, Mapping

from benchgate.history.levels import reference
from benchgate.v1.records_pb2 import AcceptedChange, Environment
from benchgate.v1.verdict_pb2 import Row, Vanished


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
    return moves + [AcceptedChange(name=each.name, removal=True) for each in vanished]
