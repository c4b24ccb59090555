"""The one rule for whether a slowdown or a removal is accepted. Checks and findings on main both go by it."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from benchgate.acks.edits import holds_most
from benchgate.acks.held import Held
from benchgate.history.levels import USUAL_TOLERANCE, WIDEST_TOLERANCE, carried
from benchgate.model.identity import same_context
from benchgate.v1.records_pb2 import AcceptedChange, Acknowledgement, Environment

_NOISE_WIDTHS = 4  # the same code may later be this much slower, if that is more than its tolerance

Accepted = tuple[Held, AcceptedChange]


class Move(NamedTuple):
    """A series' move for the worse, made by the commits from `newest` to `oldest` behind the base."""

    metric: str
    environment: Environment
    lower_is_better: bool
    before: float
    after: float
    noise: float  # in the series' unit
    newest: int
    oldest: int
    budget: float | None = None  # the one that it breaks


def accepted_move(move: Move, accepted: Iterable[Accepted]) -> Acknowledgement | None:
    """Returns the newest acknowledgement among those that account for the move, if together they do.

    An acknowledgement counts if its change landed among the move's commits and was not reverted there. Once a
    baseline holds the change it is spent, so it cannot excuse a second slowdown.
    """
    of_series = _newest_of_each_change(accepted, move)
    covering = [each for each in of_series if _is_within(each[0], move.newest, move.oldest)]
    # A slowdown that was accepted within a budget does not excuse breaking it.
    if not any(
        move.budget is None or (each.value > move.budget) == (move.after > move.budget)
        for _, each in covering
    ):
        return None
    spent = [each for each in of_series if each[0].landing.newest > move.oldest and each[0].reverted is None]
    level = _accepted_level(move, spent, covering)
    share = max(each.tolerance if each.HasField("tolerance") else USUAL_TOLERANCE for _, each in covering)
    excess = move.after - level if move.lower_is_better else level - move.after
    limit = max(share * abs(level), min(_NOISE_WIDTHS * move.noise, WIDEST_TOLERANCE * abs(level)))
    # A move of exactly the tolerance is past it, as one of exactly the floor is a change.
    is_within = excess < limit * (1 - 1e-9) or math.isclose(move.after, level)
    return covering[-1][0].acknowledgement if is_within else None


def accepted_removal(
    metric: str, newest: int, oldest: int, accepted: Iterable[Accepted]
) -> Acknowledgement | None:
    """Returns the newest acknowledgement of a removal by these commits. An empty metric is the whole benchmark."""
    given = [
        held.acknowledgement
        for held, change in accepted
        if change.removal and change.metric in ("", metric) and _is_within(held, newest, oldest)
    ]
    return given[-1] if given else None


def moves_of(accepted: Iterable[Accepted], metric: str, environment: Environment) -> list[Accepted]:
    """Returns the accepted moves of this metric that were measured in this context, on any machine."""
    return [
        (held, each)
        for held, each in accepted
        if not each.removal and each.metric == metric and same_context(each.environment, environment)
    ]


def _is_within(held: Held, newest: int, oldest: int) -> bool:
    is_reverted = held.reverted is not None and held.reverted >= newest
    return held.landing.newest <= oldest and held.landing.oldest >= newest and not is_reverted


def _newest_of_each_change(accepted: Iterable[Accepted], move: Move) -> list[Accepted]:
    """Returns each change's newest accepted move of this series, preferring the entry from this machine."""
    newest: dict[int, Accepted] = {}
    for held, change in moves_of(accepted, move.metric, move.environment):
        # One that was read back from a comment may be there twice: as it was given, and as it was merged.
        given = held.acknowledgement
        key = given.revision.pull_request or given.create_time.ToNanoseconds()
        is_newer = key not in newest or newest[key][0].acknowledgement.create_time != given.create_time
        if is_newer or change.environment.id == move.environment.id:
            newest[key] = held, change
    return list(newest.values())


def _accepted_level(move: Move, spent: Sequence[Accepted], covering: Sequence[Accepted]) -> float:
    """Returns the worst level that the acknowledgements allow together.

    Their ratios multiply, but a slowdown that two stacked changes share counts once, for the one that landed first.
    """
    worst = max if move.lower_is_better else min

    def order(accepted: Accepted) -> tuple[int, float]:
        held, change = accepted
        return -held.landing.newest, abs(carried(move.before, change.baseline, change.value) - move.before)

    level = move.before
    counted: list[tuple[Accepted, float]] = []  # each with its start, after earlier changes that it includes
    for each in [*sorted(spent, key=order), *sorted(covering, key=order)]:
        change, start = each[1], each[1].baseline
        for earlier, earlier_start in counted:
            if _took_in(each, earlier[0]):
                start = carried(start, earlier_start, worst(earlier_start, earlier[1].value))
        counted.append((each, start))
        if len(counted) > len(spent):
            # Against an unmeasured base the ratio may be partly the target's, so only the level is accepted.
            if change.unmeasured_commits and change.environment.id == move.environment.id:
                start = worst(start, level)
            level = carried(level, start, worst(start, change.value))
    return level


def _took_in(accepted: Accepted, earlier: Held) -> bool:
    """Returns whether the accepted move may include what the earlier change did."""
    held, change = accepted
    if earlier.landing.newest >= held.fork_point:
        return earlier.landing.newest < held.fork_point + change.unmeasured_commits
    one, other = (each.acknowledgement.revision.edit_sample for each in (held, earlier))
    return not held.commits.isdisjoint(earlier.commits) or holds_most(one, other) or holds_most(other, one)
