"""A profile as the message that is sent and stored, within the limits on its size."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import accumulate, pairwise
from operator import attrgetter

from benchgate.errors import InvalidInput
from benchgate.model.limits import (
    MAX_NAME_CHARACTERS,
    MAX_PROFILE_BYTES,
    MAX_PROFILE_BYTES_PER_UPLOAD,
    MAX_PROFILE_STACKS,
    MAX_PROFILES_PER_UPLOAD,
    MAX_STACK_DEPTH,
)
from benchgate.model.profiles import Cost, Frame, Profile, Profiled, Stack
from benchgate.v1 import profiles_pb2 as pb

COSTS = {cost: pb.Cost.Value(f"COST_{cost.name}") for cost in Cost}

PRUNED = Frame("[small stacks]")
# Between these, sums and ratios of costs neither overflow nor vanish.
_SMALLEST, _LARGEST = 1e-30, 1e30
_LAST_LINE = (1 << 32) - 1
_TO_BLAME = attrgetter("in_diff", "in_project")


def pack(profiled: Profiled) -> pb.BenchmarkProfile:
    """Returns the message, with the smallest stacks pruned until it fits."""
    profile, most = profiled.profile, MAX_PROFILE_STACKS
    # In one order, so that equal profiles are stored once.
    stacks = sorted(
        (item for item in profile.stacks.items() if item[0] and item[1] >= _SMALLEST), key=_dearest
    )
    while (packed := _packed(profile, _pruned(stacks, most))).ByteSize() > MAX_PROFILE_BYTES:
        most = min(most, len(stacks)) * 2 // 3
    return pb.BenchmarkProfile(name=profiled.name, profile=packed)


def unpack(packed: pb.PackedProfile) -> Profile:
    """Returns the profile in a message that `check_profile` has passed."""
    columns = packed.functions, packed.files, packed.lines, packed.in_project, packed.in_diff
    frames = [Frame(*fields) for fields in zip(*columns, strict=True)]
    flat = [frames[place] for place in packed.stack_frames]
    stacks: dict[Stack, float] = defaultdict(float)
    for (start, end), cost in zip(pairwise([0, *accumulate(packed.depths)]), packed.costs, strict=True):
        stacks[tuple(flat[start:end])] += cost
    calls = {frame: count for frame, count in zip(frames, packed.calls, strict=False) if count}
    kind = next(cost for cost, number in COSTS.items() if number == packed.cost)
    return Profile(kind, packed.unit, dict(stacks), calls, packed.sample_cost, packed.per_iteration)


def check_amount(count: int, size: int) -> None:
    """Raises if one upload may not have this many profiles, or bytes of them."""
    if count > MAX_PROFILES_PER_UPLOAD or size > MAX_PROFILE_BYTES_PER_UPLOAD:
        raise InvalidInput(
            f"the upload has over {MAX_PROFILES_PER_UPLOAD:,} profiles or {MAX_PROFILE_BYTES_PER_UPLOAD >> 20} MiB "
            "of them; attach fewer, or split the run with --suite"
        )


def check_profile(sent: pb.BenchmarkProfile) -> None:
    """Raises unless the profile is whole and within the limits."""
    if fault := _fault(sent.name, sent.profile):
        raise InvalidInput(f"the profile of {sent.name[:80]!r} {fault}")


def _fault(name: str, packed: pb.PackedProfile) -> str:
    if packed.ByteSize() > MAX_PROFILE_BYTES or len(packed.costs) > MAX_PROFILE_STACKS:
        return f"has over {MAX_PROFILE_BYTES >> 20} MiB or {MAX_PROFILE_STACKS:,} stacks; prune the smallest"
    if not name or packed.cost not in COSTS.values():
        return "lacks its benchmark's name or its kind of cost; set both"
    if max(map(len, [name, packed.unit, *packed.functions, *packed.files])) > MAX_NAME_CHARACTERS:
        return f"has a name of over {MAX_NAME_CHARACTERS:,} characters; shorten it"
    count = len(packed.functions)
    columns = packed.files, packed.lines, packed.in_project, packed.in_diff, packed.calls or packed.files
    if (
        any(len(column) != count for column in columns)
        or (len(packed.depths), sum(packed.depths)) != (len(packed.costs), len(packed.stack_frames))
        or max(packed.stack_frames, default=-1) >= count
    ):
        return "has columns that do not fit each other; see PackedProfile in profiles.proto"
    if not all(1 <= depth <= MAX_STACK_DEPTH for depth in packed.depths):
        return f"has a stack with no frames or over {MAX_STACK_DEPTH}; keep the innermost"
    if not (
        all(_SMALLEST <= cost <= _LARGEST for cost in packed.costs)
        and all(0 <= number <= _LARGEST for number in (packed.sample_cost, *packed.calls))
    ):
        return f"has a cost or a count that is not from {_SMALLEST} to {_LARGEST}; leave that out"
    return ""


def _dearest(item: tuple[Stack, float]) -> tuple[float, Stack]:
    return -item[1], item[0]


def _pruned(stacks: list[tuple[Stack, float]], most: int) -> Mapping[Stack, float]:
    """Keeps the total. A small stack keeps the function that it is charged to, if there is room for that."""
    if len(stacks) <= most:
        return dict(stacks)
    whole = most * 3 // 4
    shortened: dict[Stack, float] = defaultdict(float)
    for stack, cost in stacks[whole:]:
        shortened[PRUNED, max(reversed(stack), key=_TO_BLAME)] += cost
    ranked, room = sorted(shortened.items(), key=_dearest), max(most - whole - 1, 0)
    kept: dict[Stack, float] = defaultdict(float)
    for stack, cost in (*stacks[:whole], *ranked[:room], *(((PRUNED,), cost) for _, cost in ranked[room:])):
        kept[stack] += cost
    return kept


def _packed(profile: Profile, stacks: Mapping[Stack, float]) -> pb.PackedProfile:
    places: dict[Frame, int] = {}
    flat = [places.setdefault(frame, len(places)) for stack in stacks for frame in stack[-MAX_STACK_DEPTH:]]
    return pb.PackedProfile(
        cost=COSTS[profile.cost],
        unit=_text(profile.unit),
        sample_cost=profile.sample_cost,
        per_iteration=profile.per_iteration,
        functions=[_text(frame.function) for frame in places],
        files=[_text(frame.file) for frame in places],
        lines=[frame.line if 0 <= frame.line <= _LAST_LINE else 0 for frame in places],
        in_project=[frame.in_project for frame in places],
        in_diff=[frame.in_diff for frame in places],
        calls=[profile.calls.get(frame, 0) for frame in places] if profile.calls else [],
        depths=[min(len(stack), MAX_STACK_DEPTH) for stack in stacks],
        stack_frames=flat,
        costs=stacks.values(),
    )


def _text(text: str) -> str:
    # A path that is not UTF-8 holds surrogates, which protobuf refuses.
    return text[:MAX_NAME_CHARACTERS].encode(errors="replace").decode()
