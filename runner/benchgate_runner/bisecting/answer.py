"""What a bisection found, for people and as JSON."""

from benchgate.report.causes import cause_json
from benchgate.report.text import text_table, why_text
from benchgate.report.words import amount, count_of, describe_move, printable, short_commit
from benchgate.stats.bisection import Outcome, Search, Side
from benchgate_runner.bisecting.bisection import Bisection

_COMMITS_SHOWN = 20
# With less of the ends' difference than this, the answer is plainly not the whole story.
_MOST_OF_THE_CHANGE = 0.7


def culprit_of(bisection: Bisection) -> str | None:
    end = bisection.search.conclusion()
    return bisection.line[end.first_bad].id if end.outcome == Outcome.FOUND else None


def answer_json(bisection: Bisection) -> dict[str, object]:
    search, series, line = bisection.search, bisection.series, bisection.line
    end = search.conclusion()
    is_reproduced = end.outcome != Outcome.NOT_REPRODUCED
    before, after = (search.runs.level(each) for each in (end.last_good, end.first_bad))
    gain = (before - after) if series.lower_is_better else (after - before)
    return {
        "outcome": end.outcome,
        "commit": culprit_of(bisection),
        "range": [each.id for each in line[end.last_good + 1 : end.first_bad + 1]] if is_reproduced else [],
        "last_good": line[end.last_good].id,
        "first_bad": line[end.first_bad].id,
        "name": series.name,
        "metric": series.metric,
        "unit": series.unit,
        "before": before,
        "after": after,
        "change_percent": 100 * gain / abs(before) if before else None,
        "layout_step": bisection.layout_step or None,
        "causes": list(map(cause_json, bisection.causes or ())),
        "runs": sum(bisection.run_counts.values()),
        "probes": [
            {
                "commit": line[position].id,
                "status": search.side_of(position),
                "runs": runs,
                "values": search.runs.values[position],
                "error": next(reversed(bisection.failures[position]), None),
            }
            for position, runs in sorted(bisection.run_counts.items())
        ],
    }


def headline(bisection: Bisection) -> str:
    search, series, line = bisection.search, bisection.series, bisection.line
    end = search.conclusion()
    subject, move = f"{series.name} ({series.metric})", _move(bisection, end.last_good, end.first_bad)
    if end.outcome == Outcome.NOT_REPRODUCED:
        return f"{subject} does not differ beyond its noise between the two commits here: {move}."
    first, last = (line[each] for each in (end.last_good + 1, end.first_bad))
    if end.outcome == Outcome.FOUND:
        return f"{short_commit(last.id)} ({last.subject}) changed {subject}: {move}."
    commits = count_of(end.first_bad - end.last_good, "commit")
    return f"{subject} changed within {commits}, {short_commit(first.id)} to {short_commit(last.id)}: {move}."


def answer_text(bisection: Bisection) -> str:
    search, line = bisection.search, bisection.line
    end = search.conclusion()
    notes = [f"{end.outcome.replace('_', ' ').upper()}: {headline(bisection)}"]
    if end.outcome == Outcome.NOT_REPRODUCED and bisection.series.reference:
        notes.append(
            "It ran alone, in short batches. If the change needs the rest of the suite or a long run to show, "
            "--no-paired can tell. If it is in a package, install each commit's own with --build."
        )
    if step := bisection.layout_step:
        notes.append(
            f"At {short_commit(step)}, it gets slower only because the same code lies at other addresses."
        )
    if end.outcome == Outcome.RANGE:
        inside = range(end.last_good + 1, end.first_bad + 1)
        notes += [f"  {short_commit(line[each].id)} {line[each].subject}" for each in inside[:_COMMITS_SHOWN]]
        notes.append(_why_a_range(search, inside))
    part, whole = search.runs.difference(end.last_good, end.first_bad), search.runs.difference(0, search.last)
    if abs(part) < _MOST_OF_THE_CHANGE * abs(whole):
        notes.append(
            f"Other commits may have a share too. From end to end: {_move(bisection, 0, search.last)}."
        )
    rows = [
        {
            "commit": short_commit(line[position].id),
            "status": (side := search.side_of(position)),
            "runs": str(runs),
            "median": amount(search.runs.level(position), bisection.series.unit)
            if search.runs.values[position]
            else "",
            "subject": bisection.failures[position][-1] if side == Side.SKIPPED else line[position].subject,
        }
        for position, runs in sorted(bisection.run_counts.items())
    ]
    why = [] if bisection.causes is None else ["", why_text("Why", bisection.causes)]
    return "\n".join([*map(printable, notes), "", text_table(rows), *why])


def _why_a_range(search: Search, inside: range) -> str:
    if len(inside) > 1 and search.skipped.issuperset(inside[:-1]):
        return "The commits before the last could not be measured."
    if search.builds_scatter and not search.is_out_of_runs:
        return "Commits go back and forth by too much to name one. The layout of compiled code can do that."
    return "The change is gradual, or small beside the noise. A higher --max-runs goes on from here."


def _move(bisection: Bisection, earlier: int, later: int) -> str:
    series = bisection.series
    before, after = (bisection.search.runs.level(each) for each in (earlier, later))
    move = describe_move(before, after, series.unit, series.lower_is_better)
    return f"{amount(before, series.unit)} to {amount(after, series.unit)}, {move}"
