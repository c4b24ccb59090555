"""Measures the true size of each planted slowdown with the harness alone."""

import math
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from tabulate import tabulate

from benchmarks.live.projects import BENCHMARKS, OUTPUT, Project, benchmark_of
from benchmarks.live.repository import Repository


def true_sizes(project: Project, size: str, rounds: int) -> str:
    """Returns a table of the best times of trees that run in turns, each with all its constants raised alike.

    A second unchanged tree shows how far off the method itself is.
    """
    percents = [0, 0, project.small_percent, 2 * project.small_percent]
    best: list[dict[str, float]] = [defaultdict(lambda: math.inf) for _ in percents]
    with TemporaryDirectory(prefix="benchgate-") as scratch:
        trees = [_slowed(project, size, each, Path(scratch, str(n))) for n, each in enumerate(percents)]
        for _ in range(rounds):
            for tree, times in zip(trees, best, strict=True):
                printed = tree.run(f"{project.short_command} {project.output_flags}")
                results = (tree.folder / OUTPUT).read_text() if project.output_flags else printed
                for name, seconds in project.read_times(results):
                    times[benchmark_of(name)] = min(times[benchmark_of(name)], seconds)
    base, *others = best
    rows = [
        [name, f"{1e6 * base[name]:,.2f}", *(f"{each[name] / base[name] - 1:+.1%}" for each in others)]
        for name in BENCHMARKS[size]
    ]
    headings = [project.language, "µs", *(f"planned {each}%" for each in percents[1:])]
    return tabulate(rows, headings, tablefmt="github", disable_numparse=True)


def _slowed(project: Project, size: str, percent: int, folder: Path) -> Repository:
    repository = Repository.create(project, size, folder)
    for benchmark in BENCHMARKS[size]:
        repository.slow_down(benchmark, percent)
    repository.build()
    return repository
