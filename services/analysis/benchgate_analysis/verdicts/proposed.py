"""Applies a change's own settings where they make its check stricter, and nowhere else.

The change is judged under the settings in force and again under its own, and each row keeps the worse answer.
"""

from collections.abc import Collection

from benchgate.model.reports import is_worse
from benchgate.model.settings import Settings
from benchgate.v1 import verdict_pb2 as pb


def former_names(proposed: Settings, own: Collection[str], earlier: Collection[str]) -> dict[str, str]:
    """Returns, for the candidate's new benchmarks, the vanished ones that its renames say they continue.

    Such a benchmark is judged under its former name, so a new name can escape no policy or budget.
    """
    renamed = {proposed.current_name(name): name for name in sorted(earlier) if name not in own}
    return {name: renamed[name] for name in own if name in renamed and name not in earlier}


def stricter_rows(in_force: Collection[pb.Row], proposed: Collection[pb.Row]) -> list[pb.Row]:
    rows = {row.series_id: row for row in in_force}
    for row in proposed:
        if (known := rows.get(row.series_id)) is None:
            rows[row.series_id] = row
        elif _severity(row) > _severity(known):
            # Acknowledgements and the history know the benchmark by its names under the settings in force.
            row.name, row.former_name = known.name, known.former_name
            rows[row.series_id] = row
    return list(rows.values())


def _severity(row: pb.Row) -> tuple[bool, ...]:
    blocks = row.status in (pb.STATUS_REGRESSED, pb.STATUS_ERRORED)
    return tuple(each and not row.report_only for each in (blocks, is_worse(row), row.HasField("budget")))
