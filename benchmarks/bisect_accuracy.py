"""Scores bisection on planted steps, with noise drawn from recorded histories.

python benchmarks/bisect_accuracy.py FOLDER [--suite NAME]... [--trials N]

FOLDER holds wide CSV histories, as `benchgate import` reads them.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
from scipy.ndimage import median_filter
from tabulate import tabulate

from benchgate.formats.histories import read_history
from benchgate.model.arrays import Floats
from benchgate.stats.bisection import Conclusion, Outcome, Search

COMMITS = 64
FIXED_RUNS = 20 * (2 + math.ceil(math.log2(COMMITS)))  # the ends, and each probe of a binary search
LEVEL_WINDOW = 31
FEWEST_POINTS = 60


def noises_of(path: Path) -> list[Floats]:
    """Each series' logarithms, less their running median. Outliers and second modes stay in."""
    series = defaultdict(list)
    for result in (each for run in read_history(str(path)) for output in run for each in output.results):
        if result.value and result.value > 0:
            series[result.name, result.metric].append(math.log(result.value))
    logs = [np.array(values) for values in series.values() if len(values) >= FEWEST_POINTS]
    noises = [values - median_filter(values, LEVEL_WINDOW, mode="mirror") for values in logs]
    return [noise for noise in noises if width_of(noise) > 0]


def width_of(noise: Floats) -> float:
    """The standard deviation of its bulk, from the median absolute deviation."""
    return float(1.4826 * np.median(np.abs(noise)))


def draws(noise: Floats, random: np.random.Generator, in_order: bool) -> Iterator[float]:
    """In their recorded order, the values keep the machine's slow spells."""
    place = random.integers(len(noise))
    while True:
        place = (place + 1) % len(noise) if in_order else random.integers(len(noise))
        yield noise[place]


def simulate(noise: Iterator[float], culprit: int, step: float) -> tuple[Conclusion, int, int]:
    """The conclusion, and how many runs and builds it took."""
    search, probes = Search(COMMITS), []
    while (position := search.next_probe()) is not None:
        search.add(position, math.exp(next(noise) + step * (position >= culprit)))
        probes.append(position)
    return search.conclusion(), len(probes), len(set(probes))


def score(noises: list[Floats], trials: int, widths: float, in_order: bool) -> Floats:
    random, rows = np.random.default_rng(0), []
    for _ in range(trials):
        noise, culprit = noises[random.integers(len(noises))], int(random.integers(1, COMMITS + 1))
        end, runs, builds = simulate(draws(noise, random, in_order), culprit, widths * width_of(noise))
        found, is_range = end.outcome == Outcome.FOUND, end.outcome == Outcome.RANGE
        holds = bool(widths) and end.last_good < culprit <= end.first_bad
        shares = [found and holds, found and not holds, is_range and holds, is_range and not holds]
        rows.append([*(100 * each for each in [*shares, not found and not is_range]), runs, builds])
    return np.mean(rows, axis=0)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--suite", "suites", multiple=True)
@click.option("--trials", default=200, show_default=True, help="For each suite.")
@click.option("--widths", default=3.0, show_default=True, help="The step; 0 plants none.")
@click.option("--in-order", is_flag=True, help="Draw the noise in its recorded order.")
def main(folder: Path, suites: tuple[str, ...], trials: int, widths: float, in_order: bool) -> None:
    paths = {path.name.partition(".")[0]: path for path in sorted(folder.glob("*.csv*"))}
    scores = {name: score(noises_of(paths[name]), trials, widths, in_order) for name in suites or paths}
    scores["mean"] = np.mean(list(scores.values()), axis=0)
    headers = [
        "suite",
        "right %",
        "wrong %",
        "range %",
        "wrong range %",
        "not reproduced %",
        "runs",
        "builds",
    ]
    click.echo(tabulate([[name, *row] for name, row in scores.items()], headers, floatfmt=".1f"))
    click.echo(f"A fixed 20 runs per probe takes {FIXED_RUNS} runs.")


if __name__ == "__main__":
    main()
