"""What an acknowledgement records of the regressions and removals that it accepts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from benchgate.errors import InvalidInput
from benchgate.history.levels import USUAL_TOLERANCE, carried, reference, tolerance_at
from benchgate.model.identity import hash64
from benchgate.model.patterns import select
from benchgate.model.reports import Report, is_worse, notable_rows
from benchgate.model.units import COUNTED_UNITS
from benchgate.v1.records_pb2 import AcceptedChange, Acknowledgement, Environment
from benchgate.v1.verdict_pb2 import STATUS_IMPROVED, STATUS_STABLE, Row, Vanished

_NAMES_SHOWN = 5


def accepted_changes(
    rows: Iterable[Row], vanished: Iterable[Vanished], environments: Mapping[int, Environment]
) -> list[AcceptedChange]:
    """Returns what an acknowledgement of these rows and removals would record."""
    moves = [
        AcceptedChange(
            name=row.name,
            metric=row.metric,
            environment=environments[row.environment_id],
            baseline=reference(row),
            value=row.value,
            unmeasured_commits=row.baseline_lag,
            tolerance=_tolerance(row),
        )
        for row in rows
    ]
    return moves + [AcceptedChange(name=each.name, metric=each.metric, removal=True) for each in vanished]


def marks_of(report: Report) -> dict[str, int]:
    """Returns for each benchmark that can be acknowledged a hash of all that its acknowledgement would accept."""
    environments = {each.id: each for each in report.summary.environments}
    moves = defaultdict(list)
    for each in accepted_changes(filter(is_worse, notable_rows(report.rows)), report.vanished, environments):
        moves[each.name].append((each.metric, each.environment.id, each.removal, each.baseline, each.value))
    return {name: hash64(name, repr(sorted(own))) for name, own in moves.items()}


def _tolerance(row: Row) -> float:
    """Returns how much worse than the accepted value a later run may be, as a share of that value."""
    share = tolerance_at(row, row.value) / abs(row.value) if row.value else 0.0
    return share if row.unit in COUNTED_UNITS else max(share, USUAL_TOLERANCE)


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
    """Returns the acknowledgement less the slowdowns that the report shows to be gone.

    This is for a store that forgets a pull request's runs, and so could not show the repair to other checks.
    """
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
    """Returns whether most of the accepted move is gone. Less could be one lucky run."""
    move = carried(row.baseline, change.baseline, change.value) - row.baseline
    is_back = (row.value - row.baseline) * move < move**2 / 4
    return row.status in (STATUS_STABLE, STATUS_IMPROVED) and is_back
