"""Repeats that a busy neighbour disturbed. A burst slows some of them, and slower code slows the best too."""

from dataclasses import replace

import numpy as np

from benchgate.model.arrays import Bools
from benchgate.stats import columns
from benchgate.stats.evidence import Evidence
from benchgate.stats.rule.axis import Axis
from benchgate.stats.rule.finding import APART, Finding
from benchgate.stats.rule.order import majority, smallest
from benchgate.stats.rule.repeats import repeats_range
from benchgate.stats.rule.track import LEVEL_COMMITS, LONG_HISTORY

# With fewer repeats, the median is no different from the rest.
FEWEST_REPEATS = 3
# A large slowdown takes the best repeat at least this far with it.
BEST_MOVE = float(np.log(1.1))


def allowing_for_bursts(finding: Finding, evidence: Evidence, axis: Axis, may_run_again: Bools) -> Finding:
    """Holds back a large move of the median while the best repeats are as good as the base's.

    It stays held back after the last run, unless the history or the pairing shows that medians are steady.
    """
    repeated = np.minimum(evidence.baseline_repeats.counts, evidence.candidate_repeats.counts)
    wanted = (repeated >= FEWEST_REPEATS) & ~evidence.is_count
    if not wanted.any():
        return finding
    candidate = axis.place(evidence.candidate)
    move = majority(candidate) - finding.level
    # For a row that passes, what matters is the move that a slowdown of its stated size would make.
    wanted &= np.where(finding.past_worse < 0, move + np.abs(move) - finding.past_worse, move) >= APART
    unstated = np.full((2, len(move)), np.nan)
    (base_best, base_worst), (best, _) = (
        np.sort(axis.place(repeats_range(repeats, unstated, wanted)), axis=0)
        for repeats in (evidence.baseline_repeats, evidence.candidate_repeats)
    )
    # Main's newest commit may itself have met a slow machine.
    past_best = best - np.minimum(base_best, finding.level) - BEST_MOVE

    commits = columns.count(evidence.history)
    base_is_disturbed = base_worst - base_best >= APART
    # The best repeats may all come from one lucky run, which erases nothing.
    has_lucky_run = (smallest(candidate) < finding.level + move / 2) & (move >= APART)
    unsteady = np.where(base_is_disturbed, commits < LONG_HISTORY, (commits < LEVEL_COMMITS) & ~has_lucky_run)
    held = wanted & (may_run_again | unsteady & (not evidence.paired)) & (past_best < finding.past_worse)
    in_doubt = held & (finding.past_worse >= 0) & (past_best < 0)
    return replace(
        finding,
        past_worse=np.where(held, past_best, finding.past_worse),
        doubtful=finding.doubtful | in_doubt,
        unproven=finding.unproven | in_doubt,
    )
