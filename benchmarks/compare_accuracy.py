"""Scores `benchgate compare OLD NEW` on real histories: how often it calls noise a change, and what it sees.

python benchmarks/compare_accuracy.py HISTORY.csv...

Each file has a row for each commit, and after the commit's column one for each series.
"""

import sys
from pathlib import Path

import numpy as np
from tabulate import tabulate

from benchgate.model.arrays import Bools, Floats
from benchgate.stats import columns
from benchgate.stats.neighbours import NEIGHBOURS, Neighbourhood, judge_moves

APART = 2 * NEIGHBOURS + 1  # commits
SAME_LEVEL = 0.01
SLOWDOWNS = (1.0, 1.1, 1.25, 1.5)


def is_called(old: Floats, new: Floats, factor: float) -> Bools:
    """The slowdown lands five commits before the new one."""
    new, count = new.copy(), new.shape[1]
    new[NEIGHBOURS - 5 :] *= factor
    sides = Neighbourhood(old, NEIGHBOURS), Neighbourhood(new, NEIGHBOURS)
    return judge_moves(*sides, np.zeros(count), np.full(count, np.nan)).is_change


def score(values: Floats, later: int) -> Floats:
    """Returns the share that is called a change for each slowdown, among pairs whose neighbourhoods have one level.

    `later` commits follow the new one.
    """
    called = []
    for start in range(0, len(values) - 2 * APART + 1, 3):
        old, new = values[start : start + APART], values[start + APART : start + 2 * APART]
        is_same = np.abs(columns.median(new) / columns.median(old) - 1) < SAME_LEVEL
        is_same &= ~np.isnan(old[NEIGHBOURS] + new[NEIGHBOURS])
        called.append(
            [is_called(old, new[: NEIGHBOURS + 1 + later], factor)[is_same] for factor in SLOWDOWNS]
        )
    return np.asarray(np.concatenate(called, axis=1).mean(axis=1))


if __name__ == "__main__":
    histories = {
        Path(path).stem: np.genfromtxt(path, delimiter=",", skip_header=1)[:, 1:] for path in sys.argv[1:]
    }
    for title, later in (("an older commit", NEIGHBOURS), ("a branch's newest", 0)):
        scores = {name: score(values, later) for name, values in histories.items()}
        scores["median"] = np.median(list(scores.values()), axis=0)
        headers = [title, "no change", *(f"{factor - 1:.0%} slower" for factor in SLOWDOWNS[1:])]
        print(tabulate([[name, *row] for name, row in scores.items()], headers, floatfmt=".3f"), end="\n\n")
