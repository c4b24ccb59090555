"""Scores the records of a trial against what was planted, and lays them out beside the targets."""

import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tabulate import tabulate

from benchmarks.live.plan import POLL_KINDS
from benchmarks.live.projects import PROJECTS, benchmark_of
from benchmarks.live.trials import Record


@dataclass(frozen=True)
class Score:
    """How benchgate did on one pull request."""

    kind: str
    is_slowed: bool
    is_blocked: bool  # an error blocks a merge too
    is_error: bool
    is_caught: bool  # the check failed, and on the slowed benchmark
    innocents: list[str]  # other benchmarks that it called regressed
    slowed_intervals: list[bool]  # whether each stated interval of a time holds the true change
    other_intervals: list[bool]
    is_counted: bool  # the slowed benchmark's instructions block
    planted_cause: int | None  # the place of the slowed function among the causes, from 0
    count_errors: list[float]  # in percent, of the benchmarks whose work is the same
    seconds: float
    cost: float  # in runs of the suite, builds aside

    @property
    def is_false_alarm(self) -> bool:
        return bool(self.innocents) or (self.is_blocked and not self.is_slowed)

    @property
    def words(self) -> str:
        passed, blocked = ("MISSED", "caught") if self.is_slowed else ("passed", "BLOCKED")
        outcome = blocked if (self.is_caught if self.is_slowed else self.is_blocked) else passed
        return ", ".join(
            ["ERROR" if self.is_error else outcome, *(f"BLAMED {each}" for each in self.innocents)]
        )


def score(record: Record) -> Score:
    slowed, percent = record["plan"]["benchmark"], record["plan"]["percent"]
    rows = [(benchmark_of(row["name"]), row) for row in record["answer"].get("rows", ())]
    regressed = {name for name, row in rows if row["status"] == "regressed"}
    intervals = [
        (name, interval)
        for name, row in rows
        if row["metric"] == "time"
        and (interval := row["change_interval_percent"])
        and not (name == "poll" and record["plan"]["kind"] in POLL_KINDS)  # its true change is not known
    ]
    counts = [(name, row) for name, row in rows if row["metric"] == "instructions" and row["baseline"]]
    # Each benchmark's constant is used by the function of its name, which the benchmark's own function calls.
    places = (
        place
        for name, row in rows
        if name == slowed
        for place, cause in enumerate(row.get("causes", ()))
        if slowed in cause["function"].lower() and Path(cause["file"] or "").stem == "work"
    )
    return Score(
        kind=record["plan"]["kind"],
        is_slowed=slowed is not None,
        is_blocked=record["exit_status"] != 0,
        is_error=record["exit_status"] not in (0, 1),
        is_caught=record["exit_status"] == 1 and slowed in regressed,
        innocents=sorted(regressed - {slowed}),
        # In a report, slower is negative.
        slowed_intervals=[low <= -percent <= high for name, (low, high) in intervals if name == slowed],
        other_intervals=[low <= 0 <= high for name, (low, high) in intervals if name != slowed],
        is_counted=any(name == slowed and row["status"] == "regressed" for name, row in counts),
        planted_cause=next(places, None),
        count_errors=[abs(row["change_percent"]) for name, row in counts if name != slowed],
        seconds=record["seconds"],
        cost=(record["seconds"] - record["build_seconds"]) / record["suite_seconds"],
    )


def search_outcome(record: Record) -> str:
    """Returns right, wrong, undecided or error. A range that leaves out the culprit is wrong."""
    answer = record["answer"]
    if record["exit_status"]:
        return "error"
    if answer["outcome"] == "found":
        return "right" if answer["commit"] == record["culprit"] else "wrong"
    return "wrong" if answer["range"] and record["culprit"] not in answer["range"] else "undecided"


def pull_request_table(records: Sequence[Record]) -> str:
    groups = _by_language(records)
    for history in sorted({each["plan"]["history"] for each in records}):
        groups[f"history {history}"] = [each for each in records if each["plan"]["history"] == history]
    return _table(groups, _pull_request_figures)


def search_table(records: Sequence[Record]) -> str:
    return _table(_by_language(records), _search_figures)


def _pull_request_figures(records: Sequence[Record]) -> dict[str, str]:
    scores = list(map(score, records))
    unchanged = [each for each in scores if not each.is_slowed and each.kind not in POLL_KINDS]
    small, large, sleep, trade = (
        [each for each in scores if each.kind == kind] for kind in ("small", "large", *POLL_KINDS)
    )
    caught = [each for each in scores if each.is_caught]
    if errors := [error for each in scores for error in each.count_errors]:
        catches = {
            "2% caught by its count (95%)": _share(each.is_counted for each in small + large),
            "Counts within 0.2%": _share(each <= 0.2 for each in errors),
            "The furthest count, in percent": f"{max(errors):.2f}",
        }
    else:
        catches = {
            "5% caught; JavaScript 10% (90%)": _share(each.is_caught for each in small),
            "10% caught; JavaScript 20% (99%)": _share(each.is_caught for each in large),
        }
    return {
        "Either of the next two (at most 1%)": _share(each.is_false_alarm for each in scores),
        "Unchanged, blocked": _share(each.is_blocked for each in unchanged),
        "An innocent row blamed": _share(bool(each.innocents) for each in scores),
        **catches,
        "Only a sleep, caught": _share(each.is_caught for each in sleep),
        "Quicker with more instructions, blocked": _share(each.is_blocked for each in trade),
        "Planted function among three causes (90%)": _share(
            each.planted_cause in (0, 1, 2) for each in caught
        ),
        "The same, first (75%)": _share(each.planted_cause == 0 for each in caught),
        "Interval holds a slowdown (90%)": _share(held for each in scores for held in each.slowed_intervals),
        "Interval holds no change (90%)": _share(held for each in scores for held in each.other_intervals),
        "Median cost in suites (full: at most 2)": _median(each.cost for each in scores),
        "The same, unchanged only": _median(each.cost for each in unchanged),
        "Median seconds, with builds": _median(each.seconds for each in scores),
        "Errors": _share(each.is_error for each in scores),
    }


def _search_figures(records: Sequence[Record]) -> dict[str, str]:
    outcomes = list(map(search_outcome, records))
    titles = {"right": "Right (95%)", "wrong": "Wrong", "undecided": "Undecided", "error": "Errors"}
    return {title: _share(each == outcome for each in outcomes) for outcome, title in titles.items()} | {
        "Median seconds": _median(each["seconds"] for each in records),
        "The same, builds aside": _median(each["seconds"] - each["build_seconds"] for each in records),
    }


def _by_language(records: Sequence[Record]) -> dict[str, Sequence[Record]]:
    groups = {name: [each for each in records if each["plan"]["language"] == name] for name in PROJECTS}
    return {name: own for name, own in groups.items() if own} | {"all": records}


def _table(groups: dict[str, Sequence[Record]], figures: Callable[[Sequence[Record]], dict[str, str]]) -> str:
    columns = [figures(records) for records in groups.values()]
    rows = [[title, *(column.get(title, "-") for column in columns)] for title in columns[0]]
    return tabulate(rows, ["(target)", *groups], tablefmt="github", disable_numparse=True)


def _share(answers: Iterable[bool]) -> str:
    every = list(answers)
    return f"{sum(every)}/{len(every)} {sum(every) / len(every):.0%}" if every else "-"


def _median(values: Iterable[float]) -> str:
    every = list(values)
    return f"{statistics.median(every):.1f}" if every else "-"
