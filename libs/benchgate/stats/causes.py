"""Finds the functions that account for a benchmark's move, from its profiles on base and head.

A stack's cost is charged to its innermost function that the change edits, or else to its innermost one of the
project. So a library's cost goes to the function that calls it, and so does that of a helper which an edited function
calls more often. The light client runs this, so it does without NumPy.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, variance

from benchgate.model.limits import MAX_CAUSES
from benchgate.model.profiles import Cost, Frame, Key, Profile, Stack
from benchgate.v1 import records_pb2 as pb
from benchgate.v1.verdict_pb2 import Row

_SMALLEST_SHARE = 0.05
_NOISE_WIDTHS = 3
# Of the measured move, which the profiles must show too. A profiler's own cost dilutes a move, or swells it.
_BORNE_OUT = 1 / 3
_NOISE_OF_ONE_BATCH = 0.05
_FAR = 1e9


@dataclass(slots=True)
class _Account:
    """What one function is charged with, by the function in which it was spent."""

    frame: Frame
    anchor: Key | None  # the innermost function that both sides have, on its dearest stack
    before: dict[Key, float] = field(default_factory=lambda: defaultdict(float))
    after: dict[Key, float] = field(default_factory=lambda: defaultdict(float))

    @property
    def costs(self) -> tuple[float, float]:
        return sum(self.before.values()), sum(self.after.values())

    @property
    def growth(self) -> float:
        before, after = self.costs
        return after - before


def worse_by(row: Row) -> float:
    """Returns the row's cost on the head over that on the base, which is above 1 if it is worse."""
    before, after = (row.baseline, row.value) if row.lower_is_better else (row.value, row.baseline)
    return after / before if before > 0 else _FAR


def find_causes(base: Profile, head: Profile, ratio: float) -> list[pb.Cause]:
    """Returns the causes of a cost that grew by `ratio`, largest first, or none if the profiles do not show it."""
    if (base.cost, base.unit) != (head.cost, head.unit) or ratio <= 1 or head.total <= 0:
        return []
    base = _following_moves(base, head)
    grown = head.total / base.total if base.total > 0 else _FAR
    is_borne_out = math.log(grown) >= _BORNE_OUT * math.log(min(ratio, 8))
    if base.per_iteration and head.per_iteration:
        return _causes(base, head, 1) if is_borne_out else []
    if is_borne_out and math.log(grown) <= math.log(ratio) / _BORNE_OUT:
        return _causes(base, head, 1)  # both did the same number of iterations
    if base.total <= 0:
        return []
    # The harness ran for a fixed time. Any function grows with the total, so only a larger share of it is a sign.
    shifted = {
        (each.function, each.file) for each in _causes(base, head, 1 / grown, least=(1 - 1 / ratio) / 10)
    }
    return [each for each in _causes(base, head, ratio / grown) if (each.function, each.file) in shifted]


def _following_moves(base: Profile, head: Profile) -> Profile:
    """Returns the base with each function in the file to which the change has moved it, or it would look new."""
    before, after = _functions(base), _functions(head)
    arrived = dict(after - before)
    files = {key: arrived[key[0]] for key in before - after if key[1] and arrived.get(key[0])}
    if not files:
        return base

    def moved(frame: Frame) -> Frame:
        return frame._replace(file=files.get(frame.key, frame.file))

    return base.with_frames(moved)


def _causes(base: Profile, head: Profile, scale: float, least: float = 0) -> list[pb.Cause]:
    """`scale` puts the head's costs on the base's scale. A cause must grow by the share `least` of the total."""
    edited = {frame.key for frame in head.frames if frame.in_diff}
    edited_frames = {frame for frame in base.frames | head.frames if frame.in_project and frame.key in edited}
    on_base, on_head = _functions(base), _functions(head)
    accounts: dict[Key, _Account] = {}
    for profile, factor in ((head, scale), (base, 1)):
        for stack, cost in sorted(profile.stacks.items(), key=lambda item: -item[1]):
            charged, spent_in = _charge(stack, edited_frames)
            if not (account := accounts.get(charged.key)):
                callers = (each.key for each in reversed(stack[: stack.index(charged) + 1]))
                anchor = next((key for key in callers if key in on_base and key in on_head), None)
                account = accounts[charged.key] = _Account(charged, anchor)
            (account.after if profile is head else account.before)[spent_in.key] += cost * factor
    _credit_moved_work(accounts, on_base)

    def is_real(account: _Account) -> bool:
        before, after = account.costs
        noise = math.sqrt(before * base.sample_cost + after * head.sample_cost * scale)
        return account.growth > max(_NOISE_WIDTHS * noise, least * base.total)

    real = sorted(filter(is_real, accounts.values()), key=lambda each: -each.growth)
    whole = max(sum(each.growth for each in real), head.total * scale - base.total)
    calls = [_calls(base, 1), _calls(head, scale)]
    if any(each.frame.in_project for each in accounts.values()):
        real = [
            each for each in real if each.frame.in_project
        ]  # the rest is a runtime's own, as its collector is
    return [
        _cause(each, each.growth / whole, each.frame.key in edited, calls)
        for each in real[:MAX_CAUSES]
        if each.growth >= _SMALLEST_SHARE * whole
    ]


def _credit_moved_work(accounts: Mapping[Key, _Account], on_base: set[Key]) -> None:
    """A renamed or extracted function looks new. It is credited with what its caller no longer spends otherwise."""
    freed: dict[Key | None, float] = defaultdict(float)
    for account in accounts.values():
        freed[account.anchor] += max(-account.growth, 0)
    new = [(key, each) for key, each in accounts.items() if key not in on_base and each.anchor]
    for key, account in sorted(new, key=lambda item: abs(item[1].growth - freed[item[1].anchor])):
        account.before[key] = min(account.growth, freed[account.anchor])
        freed[account.anchor] -= account.before[key]


def _functions(profile: Profile) -> set[Key]:
    return {frame.key for frame in profile.frames}


def _charge(stack: Stack, edited: set[Frame]) -> tuple[Frame, Frame]:
    """Returns the function that answers for a stack, and the one that it calls to spend this, if any."""
    edited = edited.intersection(stack)
    callee = stack[-1]
    for frame in reversed(stack):
        if frame in edited if edited else frame.in_project:
            return frame, callee
        callee = frame
    return stack[-1], stack[-1]


def _cause(account: _Account, share: float, in_diff: bool, calls: Sequence[Mapping[Key, float]]) -> pb.Cause:
    frame, own = account.frame, account.frame.key
    cause = pb.Cause(
        function=frame.function, file=frame.file, line=frame.line, share=min(share, 1), in_diff=in_diff
    )
    cause.in_project = frame.in_project
    place = max(account.after, key=lambda key: account.after[key] - account.before.get(key, 0))
    in_place = account.before.get(place, 0), account.after[place]
    if place != own and in_place[1] - in_place[0] >= account.growth / 2:
        cause.callee = place[0]
    if not (all(calls) and own in calls[1]):
        return cause
    counted, cause.how = own, pb.HOW_SLOWER_EACH_TIME
    if own not in calls[0]:
        cause.how = pb.HOW_NEWLY_CALLED
    elif _is_called_more(own, calls, account.costs):
        cause.how = pb.HOW_CALLED_MORE_OFTEN
    elif cause.callee and _is_called_more(place, calls, in_place):
        counted, cause.how = place, pb.HOW_CALLS_MORE_OFTEN
    cause.calls_before, cause.calls_after = (each.get(counted, 0) for each in calls)
    return cause


def _is_called_more(key: Key, calls: Sequence[Mapping[Key, float]], costs: tuple[float, float]) -> bool:
    """Returns whether further calls, at the base's cost for each, make up most of the growth."""
    (before, after), (spent, spends) = (each.get(key, 0) for each in calls), costs
    return after > before and (not spent or spent * (after - before) >= before * (spends - spent) / 2)


def _calls(profile: Profile, scale: float) -> dict[Key, float]:
    calls: dict[Key, float] = defaultdict(float)
    for frame, count in profile.calls.items():
        calls[frame.key] += count * scale
    return calls


def pooled(batches: Sequence[Profile]) -> Profile:
    """Returns the mean of profiles of one iteration each. Of times it takes the quicker half, as less disturbed."""
    if batches[0].cost == Cost.TIME and len(batches) >= 4:
        batches = sorted(batches, key=lambda each: each.total)[: (len(batches) + 1) // 2]
    count = len(batches)
    stacks: dict[Stack, float] = defaultdict(float)
    calls: dict[Frame, float] = defaultdict(float)
    by_function: dict[Key, list[float]] = defaultdict(lambda: [0.0] * count)
    for place, batch in enumerate(batches):
        for stack, cost in batch.stacks.items():
            stacks[stack] += cost / count
            by_function[stack[-1].key][place] += cost
        for frame, number in batch.calls.items():
            calls[frame] += number / count
    # Batches differ by more than sampling explains, and a profiler that traces has no samples at all.
    total = sum(stacks.values())
    if count > 1 and total:
        scatter = sum(map(variance, by_function.values())) / total
    else:
        scatter = total * _NOISE_OF_ONE_BATCH**2 * (batches[0].cost == Cost.TIME)
    sample_cost = max(scatter, fmean(each.sample_cost for each in batches)) / count
    return replace(batches[0], stacks=stacks, calls=calls, sample_cost=sample_cost)
