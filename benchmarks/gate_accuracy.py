"""Replays real histories through the default rule, at several lengths of history.

    python benchmarks/gate_accuracy.py HISTORY... [--commits 1 5 15 100]

A HISTORY is anything that `benchgate import` reads. Each commit plays a pull request, and the commits
after it play its confirming runs.
"""

import argparse
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from tabulate import tabulate

from benchgate.errors import InvalidInput
from benchgate.formats.histories import read_history
from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.stats.call import Call
from benchgate.stats.evidence import Evidence
from benchgate.stats.judging import unsettled
from benchgate.stats.planting import lasted
from benchgate.stats.rule import judge
from benchgate.stats.rule.tolerance import WEIGHTS, Weights

# Every length of history is tried on the same pull requests, so they start well into the file.
FIRST_PULL_REQUEST = 20
# A move is real if this many later commits bear it out.
HINDSIGHT = 10
SLOWDOWNS = (1.1, 1.25, 2.0)


class History(NamedTuple):
    path: str
    values: Floats  # [runs, series]
    lower_is_better: Bools


def history_argument(path: str) -> History:
    """Reads a HISTORY of the command line."""
    try:
        runs = [
            {(r.name, r.metric, r.lower_is_better): r.value for output in run for r in output.results}
            for run in read_history(path)
        ]
    except InvalidInput as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    if len(runs) <= FIRST_PULL_REQUEST + HINDSIGHT:
        raise argparse.ArgumentTypeError(f"{path} needs more than {FIRST_PULL_REQUEST + HINDSIGHT} runs")
    series = list(dict.fromkeys(key for run in runs for key in run))
    values = np.array([[run.get(key) for key in series] for run in runs], np.float64)
    return History(path, values, np.array([lower_is_better for _, _, lower_is_better in series]))


def headers(slowdowns: Sequence[float] = SLOWDOWNS) -> list[str]:
    """Returns the names of a replay's outcomes. "Settled" is after up to three runs."""
    counted = ["false", *(f"x{factor}" for factor in slowdowns)]
    return ["asks again", *(f"{name}: {runs}" for name in counted for runs in ("1 run", "settled"))]


def replay(
    history: History,
    commits: int,
    pull_requests: int,
    weights: Weights = WEIGHTS,
    slowdowns: Sequence[float] = SLOWDOWNS,
) -> Iterator[list[bool]]:
    """Yields each pull request's outcomes, in the order of `headers`. All weights meet the same slowed rows."""
    random = np.random.default_rng(0)
    spread = np.linspace(FIRST_PULL_REQUEST, len(history.values) - HINDSIGHT - 1, pull_requests)
    for commit in np.unique(spread.astype(int)).tolist():
        measured = ~np.isnan(history.values[commit - 1 : commit + 3]).any(axis=0)
        if not measured.any():
            continue
        values, lower_is_better = history.values[:, measured], history.lower_is_better[measured]
        earlier, runs = values[:commit][-commits:], values[commit : commit + 3]
        calls = calls_after_each_run(earlier, runs, lower_is_better, weights)
        unchanged = ~lasted(
            Evidence.of_values(values[:commit], runs[:1], lower_is_better), values[commit + 1 :][:HINDSIGHT]
        )
        outcome = [len(calls) > 1, *(Call.REGRESSED in each[unchanged] for each in (calls[0], calls[-1]))]
        for factor in slowdowns:
            row, slowed = random.integers(len(lower_is_better)), runs.copy()
            slowed[:, row] *= factor if lower_is_better[row] else 1 / factor
            calls = calls_after_each_run(earlier, slowed, lower_is_better, weights)
            outcome += [calls[0][row] == Call.REGRESSED, calls[-1][row] == Call.REGRESSED]
        yield outcome


def calls_after_each_run(
    earlier: Floats, runs: Floats, lower_is_better: Bools, weights: Weights
) -> list[Ints]:
    """Returns the calls after each run. Like `benchgate run`, it stops once no row is unsettled."""
    calls = []
    for count in range(1, len(runs) + 1):
        evidence = Evidence.of_values(earlier, runs[:count], lower_is_better)
        judgement = judge(evidence, weights)
        calls.append(judgement.call)
        if not unsettled(evidence, judgement).any():
            break
    return calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("histories", nargs="+", type=history_argument, metavar="HISTORY")
    parser.add_argument("--commits", type=int, nargs="+", default=[1, 5, 15, 100], help="lengths of history")
    parser.add_argument("--pull-requests", type=int, default=80, help="per history")
    arguments = parser.parse_args()
    table = []
    for commits in arguments.commits:
        replays = (replay(each, commits, arguments.pull_requests) for each in arguments.histories)
        table.append([commits, *np.mean([np.mean(list(each), axis=0) for each in replays], axis=0)])
    print(tabulate(table, ["commits", *headers()], floatfmt=".3f"))


if __name__ == "__main__":
    main()
