"""Scores the trend detectors on planted changes under several kinds of noise.

python benchmarks/trend_accuracy.py
"""

from collections.abc import Callable
from typing import get_args

import numpy as np
from scipy.signal import lfilter
from tabulate import tabulate

from benchgate.model.arrays import Floats
from benchgate.model.policy_settings import Detector
from benchgate.stats.trend import SeriesTrend, Suite, scan

COMMITS, SERIES = SHAPE = 200, 256
HIT_WITHIN_COMMITS = 2
NOISES: dict[str, Callable[[np.random.Generator], Floats]] = {
    "normal, 2%": lambda random: random.normal(0, 0.02, SHAPE),
    "heavy tails": lambda random: 0.01 * random.standard_t(2, SHAPE),
    "two values, 20% apart": lambda random: (
        random.normal(0, 0.01, SHAPE) + 0.2 * (random.random(SHAPE) < 0.2)
    ),
    "shared, 8%": lambda random: random.normal(0, 0.01, SHAPE) + random.normal(0, 0.08, (COMMITS, 1)),
    "wander, 3%": lambda random: lfilter([0.6], [1, -0.8], random.normal(0, 0.03, SHAPE), axis=0),
}


def trends_of(values: Floats, detector: Detector = "default") -> list[SeriesTrend]:
    return scan(Suite.of_values(values, np.ones(values.shape[1], bool)), detector)


def score_steps(noise: str, detector: Detector) -> tuple[float, float, float]:
    """F1, share blamed on the exact commit, and false steps per 10,000 points. One series in four slows."""
    random = np.random.default_rng(0)
    values = np.exp(NOISES[noise](random))
    planted = {series: int(random.integers(15, COMMITS - 10)) for series in range(0, SERIES, 4)}
    for series, commit in planted.items():
        values[commit:, series] *= random.choice([1.05, 1.1, 1.2])
    found = [[step.index for step in trend.steps] for trend in trends_of(values, detector)]
    misses = [min((abs(at - commit) for at in found[s]), default=COMMITS) for s, commit in planted.items()]
    hits, findings = sum(miss <= HIT_WITHIN_COMMITS for miss in misses), sum(map(len, found))
    false = 1e4 * (findings - hits) / values.size
    return 2 * hits / (findings + len(planted)), misses.count(0) / len(planted), false


def share_told_as_drift(detector: Detector) -> float:
    """Of series that rise by 10% over 100 commits, under 2% noise."""
    values = np.linspace(1, 1.1, 100)[:, None] * np.random.default_rng(0).normal(1, 0.02, (100, SERIES))
    return float(np.mean([len(t.drifts) == 1 and not t.steps for t in trends_of(values, detector)]))


def commits_until_found(noise: float, size: float) -> Floats:
    """The median and 90th percentile of commits on the new level, after 100 on the old one."""
    values = np.random.default_rng(0).normal(1, noise, (160, 1000))
    values[100:, ::10] *= 1 + size
    found = [[bool(trend.steps) for trend in trends_of(values[:end])[::10]] for end in range(101, 161)]
    waits = np.where(np.any(found, axis=0), np.argmax(found, axis=0) + 1, np.inf)
    return np.quantile(waits, [0.5, 0.9], method="higher")


def main() -> None:
    detectors = get_args(Detector)
    steps = [(noise, detector, *score_steps(noise, detector)) for noise in NOISES for detector in detectors]
    drifts = [(detector, share_told_as_drift(detector)) for detector in detectors]
    cases = [(0, 0.01), (0.005, 0.1), (0.01, 0.1), (0.01, 0.05), (0.02, 0.1), (0.02, 0.05), (0.05, 0.1)]
    waits = [(f"{noise:.1%}", f"{size:.0%}", *commits_until_found(noise, size)) for noise, size in cases]
    print(tabulate(steps, ["noise", "detector", "F1", "exact", "false per 10k"], floatfmt=".2f"), end="\n\n")
    print(tabulate(drifts, ["detector", "found as one drift"], floatfmt=".2f"), end="\n\n")
    print(tabulate(waits, ["noise", "step", "median commits", "90th percentile"]))


if __name__ == "__main__":
    main()
