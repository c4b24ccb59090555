"""Replays real histories through the default rule, at several lengths of history.

    python benchmarks/gate_accuracy.py FOLDER [--commits 1 5 15 100]

FOLDER holds wide CSV histories (.csv or .csv.gz): a commit column, oldest first, and a `name [unit]`
column per series. Each commit plays a pull request, and the commits after it play its confirming runs.
"""

import argparse
import csv
import gzip
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tabulate import tabulate

from benchgate.stats import columns
from benchgate.stats.evidence import Bools, Call, Evidence, Floats, Ints
from benchgate.stats.rule import judge

# Every length of history is tried on the same pull requests, so they start well into the file.
FIRST_PULL_REQUEST = 20
# A move is real if the commits on either side of it differ by half of it, and by at least 2%.
HINDSIGHT = 10
SLOWDOWNS = (1.1, 1.25, 2.0)
HEADERS = ["asks again", "false: 1 run", "settled"]
HEADERS += [f"x{factor}: {runs}" for factor in SLOWDOWNS for runs in ("1 run", "settled")]


def read_history(path: Path) -> tuple[Floats, Bools]:
    with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as file:
        (_, *names), *commits = csv.reader(file)
    values = np.array([[cell or "nan" for cell in cells] for _, *cells in commits], np.float64)
    return values, np.array([not name.endswith("/s]") for name in names])


def first_and_last_calls(history: Floats, runs: Floats, lower_is_better: Bools) -> tuple[Ints, Ints]:
    calls = [judge(Evidence.of_values(history, runs[:1], lower_is_better)).call]
    while Call.SUSPECT in calls[-1] and len(calls) < len(runs):
        calls.append(judge(Evidence.of_values(history, runs[: len(calls) + 1], lower_is_better)).call)
    return calls[0], calls[-1]


def really_slower(values: Floats, commit: int, lower_is_better: Bools) -> Bools:
    before = columns.median(values[commit - HINDSIGHT : commit])
    after = columns.median(values[commit + 1 :][:HINDSIGHT])
    moved, stayed = np.log([values[commit] / before, after / before]) * np.where(lower_is_better, 1, -1)
    return np.asarray(stayed >= np.maximum(moved / 2, 0.02))


def replay(path: Path, commits: int, pull_requests: int) -> Iterator[list[bool]]:
    """One outcome per pull request, in the order of HEADERS."""
    all_values, all_directions = read_history(path)
    random = np.random.default_rng(0)
    spread = np.linspace(FIRST_PULL_REQUEST, len(all_values) - HINDSIGHT - 1, pull_requests)
    for commit in np.unique(spread.astype(int)).tolist():
        measured = ~np.isnan(all_values[commit - 1 : commit + 3]).any(axis=0)
        if not measured.any():
            continue
        values, lower_is_better = all_values[:, measured], all_directions[measured]
        history, runs = values[:commit][-commits:], values[commit : commit + 3]
        first, last = first_and_last_calls(history, runs, lower_is_better)
        unchanged = ~really_slower(values, commit, lower_is_better)
        outcome = [
            Call.SUSPECT in first,
            Call.REGRESSED in first[unchanged],
            Call.REGRESSED in last[unchanged],
        ]
        for factor in SLOWDOWNS:
            row, slowed = random.integers(len(lower_is_better)), runs.copy()
            slowed[:, row] *= factor if lower_is_better[row] else 1 / factor
            outcome += [
                calls[row] == Call.REGRESSED
                for calls in first_and_last_calls(history, slowed, lower_is_better)
            ]
        yield outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--commits", type=int, nargs="+", default=[1, 5, 15, 100], help="lengths of history")
    parser.add_argument("--pull-requests", type=int, default=80, help="per history")
    arguments = parser.parse_args()
    paths = sorted([*arguments.folder.glob("*.csv"), *arguments.folder.glob("*.csv.gz")])
    if not paths:
        parser.error(f"{arguments.folder} holds no .csv or .csv.gz file")
    table = []
    for commits in arguments.commits:
        shares = [np.mean(list(replay(path, commits, arguments.pull_requests)), axis=0) for path in paths]
        table.append([commits, *np.mean(shares, axis=0)])
    print(tabulate(table, ["commits", *HEADERS], floatfmt=".3f"))


if __name__ == "__main__":
    main()
