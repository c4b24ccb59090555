"""Shows what SciPy would cost in place of the three statistics that benchgate has its own code for.

python benchmarks/scipy_speed.py
"""

import time
from collections.abc import Callable
from importlib import import_module

import numpy as np
from tabulate import tabulate

from benchgate.stats.ranks import mann_whitney_p
from benchgate.stats.rule.t_tests import student_quantile
from benchgate.stats.trend.judging import benjamini_hochberg

ROWS = 1000


def cpu_ms(call: Callable[[], object]) -> float:
    started = time.process_time()
    call()
    return 1000 * (time.process_time() - started)


def main() -> None:
    special_ms = cpu_ms(lambda: import_module("scipy.special"))
    stats_ms = special_ms + cpu_ms(lambda: import_module("scipy.stats"))
    from scipy import special, stats

    random = np.random.default_rng(0)
    freedom, p_values, samples = (
        random.uniform(1, 50, ROWS),
        random.random(ROWS),
        random.random((ROWS, 2, 10)),
    )
    calls = {
        "Student's t": (lambda: student_quantile(1e-5, freedom), lambda: special.stdtrit(freedom, 1e-5)),
        "Mann-Whitney": (
            lambda: [mann_whitney_p(*sides, exact=True) for sides in samples],
            lambda: [stats.mannwhitneyu(*sides, method="exact") for sides in samples],
        ),
        "Benjamini-Hochberg": (
            lambda: benjamini_hochberg(p_values, 0.05, ROWS),
            lambda: stats.false_discovery_control(p_values),
        ),
    }
    table = [
        (name, *map(cpu_ms, both), import_ms)
        for (name, both), import_ms in zip(calls.items(), (special_ms, stats_ms, stats_ms), strict=True)
    ]
    print(tabulate(table, [f"CPU ms, {ROWS:,} rows", "benchgate", "SciPy", "SciPy's import"], floatfmt=".1f"))


if __name__ == "__main__":
    main()
