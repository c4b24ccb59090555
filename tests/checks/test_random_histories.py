"""Whatever happens to pull requests, the check agrees with what their edits really did."""

import math
import random

import pytest

from benchgate.model.reports import is_worse
from benchgate.v1.gate_pb2 import CHECK_STATUS_ACTION_REQUIRED
from tests.support.pull_requests import NAME, Repository

SEEDS = (0, 17, 54, 65, 170)  # each of these has found a fault; any range will do for a longer search
STEPS = 14
SLOW = 4  # far beyond any bar, so that the statistics have no say


def may_pass(repository, pull):
    """Each change in it may be as slow as somebody accepted, and the ones below no slower than they are."""
    factors, allowed = pull.factors(), 1
    for owner in factors | pull.accepted:
        lower = repository.pulls[owner - 1]
        if owner not in factors and lower.accepted.get(owner, 1) >= pull.accepted.get(owner, 1):
            continue
        by_others = max(each.accepted.get(owner, 1) for each in repository.pulls)
        allowed *= max(1, pull.accepted.get(owner, 1), min(factors.get(owner, 1), by_others))
    return math.prod(factors.values()) <= allowed


def must_pass(repository, pull):
    factors = pull.factors()
    uppers = [repository.pulls[owner - 1] for owner in factors]
    if any(
        each.accepted.get(owner, math.inf) < factors[owner]
        for owner in factors
        for each in uppers
        if each.number != owner
    ):
        return factors == pull.accepted  # two acknowledgements in a stack may be of one slowdown
    is_each_accepted = all(
        factor <= max(1, repository.pulls[owner - 1].accepted.get(owner, 1))
        for owner, factor in factors.items()
    )
    return is_each_accepted or factors == pull.accepted or math.prod(factors.values()) <= 1


def verify(repository, pull, story):
    """Returns whether the row is worse."""
    report = repository.check(pull)
    # Only the base's own run can show a gain that was merged, or settle a check that asks for it.
    if report.summary.status == CHECK_STATUS_ACTION_REQUIRED or repository.has_unmeasured_gain(pull.base):
        assert pull.base not in repository.measured
        repository.measure_commits([pull.base])
        report = repository.check(pull)
    (row,) = [each for each in report.rows if each.name == NAME]
    is_flagged = is_worse(row) and not row.HasField("approval")
    assert may_pass(repository, pull) or is_flagged, f"false green: {story} {row}"
    assert report.passes or not must_pass(repository, pull), f"false block: {story} {row}"
    return is_worse(row)


def live(repository, rng):
    story = []
    for _ in range(STEPS):
        waiting = [each for each in repository.pulls if not each.is_merged]
        pull = rng.choice(waiting) if waiting else None
        step = (
            rng.choice(["open", "stack", "push", "push", "ack", "merge", "merge", "measure"])
            if pull
            else "open"
        )
        if step == "measure":
            story.append(step)
            repository.measure_main()
        elif step == "merge" and not pull.lower:
            way = rng.choice(["squash", "rebase", "merge commit"])
            story.append((way, pull.number))
            repository.merge(pull, way)
        elif step == "ack":
            story.append((step, pull.number))
            if verify(repository, pull, story):
                repository.acknowledge(pull)
                verify(repository, pull, story)
        else:
            if step in ("open", "stack"):
                pull = repository.open(pull if step == "stack" else None)
            elif is_rebased := (pull.lower and pull.lower.is_merged) or rng.random() < 0.5:
                story.append(("update", pull.number, is_rebased))
                repository.rebase(pull)
            factor = rng.choice([SLOW, SLOW, 1, 1 / SLOW])
            story.append((step, pull.number, pull.lower and pull.lower.number, factor))
            repository.edit(pull, factor)
            repository.measure(pull)
            if verify(repository, pull, story) and rng.random() < 0.5:
                story.append(("ack", pull.number))
                repository.acknowledge(pull)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_false_green_and_no_false_block(host, client, seed):
    rng = random.Random(seed)
    live(Repository(host.store, client, untrusted=seed % 2 == 1), rng)
