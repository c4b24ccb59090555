"""Made-up histories for the default rule, and short ways to ask for its verdict."""

from dataclasses import replace

import numpy as np

from benchgate.stats.call import Call
from benchgate.stats.evidence import Evidence
from benchgate.stats.rule import judge


def timings(seed, commits, rows, noise, machine=0.0, runs=1):
    """History and candidate runs of unchanged code."""
    random = np.random.default_rng(seed)
    logs = random.normal(0, noise, (commits + runs, rows)) + random.normal(0, machine, (commits + runs, 1))
    values = np.exp(logs) * random.uniform(1, 100, rows)
    return values[:commits], values[commits:]


def verdict(history, candidate, **known):
    history, candidate = (np.asarray(side, float).reshape(len(side), -1) for side in (history, candidate))
    evidence = Evidence.of_values(history, candidate, np.ones(history.shape[1], bool))
    for name, value in known.items():
        if isinstance(getattr(evidence, name), np.ndarray | np.bool_) and np.ndim(value) == 0:
            known[name] = np.full(history.shape[1], value)
    return judge(replace(evidence, **known))


def call(history, candidate, **known):
    return verdict(history, candidate, **known).call[0]


def blocked(history, candidate, **known):
    return np.flatnonzero(verdict(history, candidate, **known).call == Call.REGRESSED).tolist()
