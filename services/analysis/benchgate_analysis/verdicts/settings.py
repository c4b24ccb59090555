"""What the settings do to a verdict besides choosing its rules: budgets, and a change's own edits to them.

A change that edits the settings is judged under those in force and again under its own, and each row keeps the
stricter answer.
"""

import math
from collections.abc import Collection, Iterator
from difflib import get_close_matches

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.model.metric_settings import Metric
from benchgate.model.patterns import matches, selects
from benchgate.model.policy_settings import Policy
from benchgate.model.reports import is_worse
from benchgate.model.settings import Budget, Settings
from benchgate.v1 import verdict_pb2 as pb
from benchgate_analysis.runs import Measure

_MOST_UNMATCHED = 10


def former_names(proposed: Settings, own: Collection[str], earlier: Collection[str]) -> dict[str, str]:
    """Returns, for the candidate's new benchmarks, the vanished ones that its renames say they continue.

    Such a benchmark is judged under its former name, so a new name can escape no policy or budget.
    """
    renamed = {proposed.current_name(name): name for name in sorted(earlier) if name not in own}
    return {name: renamed[name] for name in own if name in renamed and name not in earlier}


def keep_stricter(in_force: pb.Verdict, proposed: pb.Verdict) -> None:
    """Gives each series its row under the proposed settings, where those judge it more strictly."""
    rows = {row.series_id: row for row in in_force.rows}
    for row in proposed.rows:
        if (known := rows.get(row.series_id)) is None:
            in_force.rows.append(row)
        elif severity(row) > severity(known):
            # Acknowledgements and the history know the benchmark by its names under the settings in force.
            row.name, row.former_name = known.name, known.former_name
            known.CopyFrom(row)


def severity(row: pb.Row) -> tuple[bool, ...]:
    """Returns a sort key, by which the stricter of two answers for one series is the greater."""
    blocks = row.status in (pb.STATUS_REGRESSED, pb.STATUS_ERRORED)
    return tuple(each and not row.report_only for each in (blocks, is_worse(row), row.HasField("budget")))


def apply_budgets(settings: Settings, row: pb.Row, runs: Floats) -> None:
    """Marks the row as regressed, whatever its rule said, if more than half of its runs are beyond a budget."""
    runs = runs[~np.isnan(runs)]
    for budget in settings.budgets_for(row.name, row.metric, row.unit):
        for limit, side in zip(budget.limits, (-1, 1), strict=True):
            # A value that was converted from another unit may differ from the limit in its last bit.
            is_beyond = ((runs - limit) * side > 0) & ~np.isclose(runs, limit, rtol=1e-12, atol=0)
            if math.isfinite(limit) and 2 * is_beyond.sum() > len(runs):
                row.status, row.reason, row.budget = pb.STATUS_REGRESSED, pb.REASON_OVER_BUDGET, limit
                row.value, row.run_count, row.base_unmeasured = float(np.median(runs)), len(runs), False


def unmatched_settings(
    settings: Settings, measures: Collection[Measure], testbeds: Collection[str], branches: Collection[str]
) -> list[str]:
    """Returns a sentence for each table that selects none of the measures, with the nearest name."""
    if not (measures and (settings.budget or settings.policy or settings.metric)):
        return []
    names = {name: settings.names_of(name) for name in {each.name for each in measures}}
    sentences = []
    for kind, table in _tables(settings):
        named = [each for each in measures if any(matches(table.benchmark, one) for one in names[each.name])]
        selected = [each for each in named if selects(table, names[each.name], each.metric)]
        if not named:
            why = _nearest("benchmark", table.benchmark, names)
        elif not selected:
            why = _nearest("metric", table.metric, {each.metric for each in named})
        elif isinstance(table, Budget) and all(table.unit not in ("", each.unit) for each in selected):
            why = _nearest("unit", table.unit, {each.unit for each in selected})
        elif isinstance(table, Policy) and not any(matches(table.testbed, each) for each in testbeds):
            why = _nearest("testbed", table.testbed, testbeds)
        elif isinstance(table, Policy) and not any(
            matches(table.branch, each) or matches(each, table.branch) for each in branches
        ):
            why = _nearest("branch", table.branch, branches)
        else:
            continue
        sentences.append(f"The {kind} for {table.benchmark!r} matches nothing: {why}.")
        if len(sentences) == _MOST_UNMATCHED:
            break
    return sentences


def _tables(settings: Settings) -> Iterator[tuple[str, Budget | Policy | Metric]]:
    yield from (("budget", each) for each in settings.budget)
    yield from (("policy", each) for each in settings.policy)
    yield from (("`[[metric]]`", each) for each in settings.metric)


def _nearest(what: str, wanted: str, known: Collection[str]) -> str:
    # A name that holds the wanted one is nearer than one of the same length.
    holders = [each for each in known if wanted.strip("*").lower() in each.lower()]
    (nearest,) = get_close_matches(wanted, holders or sorted(known), n=1, cutoff=0)
    return f"there is no such {what} as {wanted!r}, and the nearest is {nearest!r}"
