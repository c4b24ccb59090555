"""Times the default trend detector against ruptures' KernelCPD on the same arrays.

python benchmarks/trend_speed.py
"""

import math
import timeit

import numpy as np
import ruptures
from tabulate import tabulate

from benchgate.model.arrays import Floats
from benchgate.stats.trend import Suite, scan

NOISE = 0.02
# Commits, series, and steps per series. PELT is quickest where steps are frequent.
CASES = [(200, 12, 0.25), (200, 1000, 0.25), (100, 1000, 1), (1000, 1000, 5), (1000, 10_000, 0.25)]


def history(commits: int, series: int, steps: float) -> Floats:
    random = np.random.default_rng(0)
    jumps = random.choice([-0.1, 0.1], (commits, series)) * (
        random.random((commits, series)) < steps / commits
    )
    own, shared = random.normal(0, NOISE, jumps.shape), random.normal(0, NOISE / 2, (commits, 1))
    return np.asarray(np.exp(jumps.cumsum(axis=0) + own + shared))


def run_ruptures(values: Floats) -> None:
    penalty = 4 * NOISE**2 * math.log(len(values))
    for column in np.log(values.T, order="C"):
        ruptures.KernelCPD(kernel="linear").fit_predict(column, pen=penalty)


def seconds(values: Floats) -> list[float]:
    """For ruptures, benchgate on one core, and benchgate on all of them."""
    suite = Suite.of_values(values, np.ones(values.shape[1], bool))
    runs = [lambda: run_ruptures(values), lambda: scan(suite, threads=1), lambda: scan(suite)]
    return [
        min(timeit.repeat(run, "gc.enable()", number=1, repeat=1 if values.size > 10**6 else 5))
        for run in runs
    ]


def main() -> None:
    seconds(history(*CASES[0]))  # loads the kernels
    rows = []
    for case in CASES:
        peer, one_core, all_cores = seconds(history(*case))
        rows.append((*case, peer, one_core, all_cores, peer / one_core))
    headers = ["commits", "series", "steps each", "ruptures s", "one core s", "all cores s", "times as fast"]
    print(tabulate(rows, headers, floatfmt=".3g"))


if __name__ == "__main__":
    main()
