"""Replays real histories through the default rule, at several lengths of history.

    python benchmarks/gate_accuracy.py HISTORY... [--commits 1 5 15 100]

A HISTORY is anything that `benchgate import` reads. Each commit plays a pull request, and the commits
after it play its confirming runs.
"""

import argparse
from collections.abc import Iterator

import numpy as np
from tabulate import tabulate

from benchgate.formats.histories import read_history
from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.stats.evidence import Call, Evidence
from benchgate.stats.judging import unsettled
from benchgate.stats.planting import lasted
from benchgate.stats.rule import judge

# Every length of history is tried on the same pull requests, so they start well into the file.
FIRST_PULL_REQUEST = 20
# A move is real if this many later commits bear it out.
HINDSIGHT = 10
SLOWDOWNS = (1.1, 1.25, 2.0)
HEADERS = ["asks again", "false: 1 run", "settled"]
HEADERS += [f"x{factor}: {runs}" for factor in SLOWDOWNS for runs in ("1 run", "settled")]


def read_values(path: str) -> tuple[Floats, Bools]:
    """[runs, series], and which series are better when lower."""
    runs = [
        {
            (each.name, each.metric, each.lower_is_better): each.value
            for output in run
            for each in output.results
        }
        for run in read_history(path)
    ]
    series = list(dict.fromkeys(key for run in runs for key in run))
    values = np.array([[run.get(key) for key in series] for run in runs], np.float64)
    return values, np.array([lower_is_better for _, _, lower_is_better in series])


def calls_after_each_run(history: Floats, runs: Floats, lower_is_better: Bools) -> list[Ints]:
    """Like `benchgate run`, it takes a further run only while a row is unsettled."""
    calls = []
    for count in range(1, len(runs) + 1):
        evidence = Evidence.of_values(history, runs[:count], lower_is_better)
        judgement = judge(evidence)
        calls.append(judgement.call)
        if not unsettled(evidence, judgement).any():
            break
    return calls


def replay(
    all_values: Floats, all_directions: Bools, commits: int, pull_requests: int
) -> Iterator[list[bool]]:
    """One outcome per pull request, in the order of HEADERS."""
    random = np.random.default_rng(0)
    spread = np.linspace(FIRST_PULL_REQUEST, len(all_values) - HINDSIGHT - 1, pull_requests)
    for commit in np.unique(spread.astype(int)).tolist():
        measured = ~np.isnan(all_values[commit - 1 : commit + 3]).any(axis=0)
        if not measured.any():
            continue
        values, lower_is_better = all_values[:, measured], all_directions[measured]
        history, runs = values[:commit][-commits:], values[commit : commit + 3]
        calls = calls_after_each_run(history, runs, lower_is_better)
        unchanged = ~lasted(
            Evidence.of_values(values[:commit], runs[:1], lower_is_better), values[commit + 1 :][:HINDSIGHT]
        )
        outcome = [
            len(calls) > 1,
            Call.REGRESSED in calls[0][unchanged],
            Call.REGRESSED in calls[-1][unchanged],
        ]
        for factor in SLOWDOWNS:
            row, slowed = random.integers(len(lower_is_better)), runs.copy()
            slowed[:, row] *= factor if lower_is_better[row] else 1 / factor
            calls = calls_after_each_run(history, slowed, lower_is_better)
            outcome += [calls[0][row] == Call.REGRESSED, calls[-1][row] == Call.REGRESSED]
        yield outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("histories", nargs="+", metavar="HISTORY")
    parser.add_argument("--commits", type=int, nargs="+", default=[1, 5, 15, 100], help="lengths of history")
    parser.add_argument("--pull-requests", type=int, default=80, help="per history")
    arguments = parser.parse_args()
    histories = [read_values(path) for path in arguments.histories]
    if any(len(values) <= FIRST_PULL_REQUEST + HINDSIGHT for values, _ in histories):
        parser.error(f"each history needs more than {FIRST_PULL_REQUEST + HINDSIGHT} runs")
    table = []
    for commits in arguments.commits:
        shares = [
            np.mean(list(replay(*each, commits, arguments.pull_requests)), axis=0) for each in histories
        ]
        table.append([commits, *np.mean(shares, axis=0)])
    print(tabulate(table, ["commits", *HEADERS], floatfmt=".3f"))


if __name__ == "__main__":
    main()
