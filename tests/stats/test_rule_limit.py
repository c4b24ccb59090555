"""A row's stated limit is true: slower code of that size, in the same runs, blocks."""

from dataclasses import replace

import numpy as np
import pytest

from benchgate.model.arrays import Repeats
from benchgate.stats.call import Call
from benchgate.stats.evidence import Basis, Evidence, with_kinds
from benchgate.stats.planting import slowed
from benchgate.stats.rule import judge
from tests.support.planted import timings

pytestmark = pytest.mark.filterwarnings("error")


def unchanged_code(seed):
    """Evidence of any length, noise, kind and machine."""
    random = np.random.default_rng(seed)
    paired = random.random() < 0.15
    commits, rows = random.choice([1, 2, 3, 4, 6, 11, 25, 60]), random.choice([1, 2, 3, 4, 8, 30])
    runs = random.integers(1, 4)
    if paired:
        commits = runs = random.choice([3, 5, 8])
    noise, machine = random.choice([0.002, 0.02, 0.1], rows), random.choice([0, 0.03, 0.2])
    history, candidate = timings(seed, commits, rows, noise, machine, runs)
    history[random.random(history.shape) < random.choice([0, 0.1])] *= random.choice([1.15, 2])
    if not paired:
        candidate *= random.choice([1, 1, 0.28, 0.6, 0.9, 1.1, 1.4])
    units = random.choice(["s", "s", "s", "1/s", "count", "B"], rows)
    for side in (history, candidate):
        side[:, units == "1/s"] **= -1
        side[:, units == "count"], side[:, units == "B"] = 5000, 1e6
        side[:, units == "B"] += random.integers(0, 1000, (len(side), 1))
    evidence = Evidence.of_values(history, candidate, units != "1/s")
    if random.random() < 0.5:
        spread = np.where(units == "count", 0, random.choice([0.005, 0.2]))
        evidence = replace(
            evidence,
            baseline_repeats=repeats_of(history if paired else history[-1:], spread, random),
            candidate_repeats=repeats_of(candidate, spread, random),
        )
    evidence = replace(evidence, paired=paired, absolute_floor=np.full(rows, np.nan))
    return with_kinds(evidence, units.tolist(), ["value"] * rows)


def repeats_of(runs, spread, random):
    logs = random.normal(0, 1, (5, *runs.shape)) * spread
    values = (runs * np.exp(logs - np.median(logs, axis=0))).reshape(-1, runs.shape[1])
    return Repeats(values.T.ravel(), np.arange(runs.shape[1] + 1) * len(values))


@pytest.mark.parametrize("first_seed", range(0, 200, 50))
def test_a_slowdown_just_past_the_stated_size_blocks(first_seed):
    tried = 0
    for seed in range(first_seed, first_seed + 50):
        evidence = unchanged_code(seed)
        result = judge(evidence)
        stated = (result.limit / result.level) ** np.where(evidence.lower_is_better, 1, -1)
        # A gain of one row alone is the change's own, so those runs are not of main's code.
        own_gain = (result.call == Call.IMPROVED) & (result.basis != Basis.WHOLE_RUN_SHIFTED)
        passing = np.isfinite(stated) & (result.call != Call.REGRESSED) & ~own_gain
        for row in np.flatnonzero(passing)[:2]:
            alone = np.arange(len(stated)) == row
            assert judge(slowed(evidence, alone, stated[row] * 1.002 - 1)).call[row] == Call.REGRESSED, seed
            further = judge(slowed(evidence, alone, stated[row] * 1.3 - 1)).call[row]
            assert further not in (Call.STABLE, Call.IMPROVED), seed
            tried += 1
    assert tried > 40
