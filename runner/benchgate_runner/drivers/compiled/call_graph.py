"""Makes a profile of a tally."""

from collections import defaultdict
from itertools import groupby

from benchgate.formats.profiles.callgrind import Function
from benchgate.formats.profiles.graph import stacks_of
from benchgate.model.profiles import Cost, Frame, Profile, Stack
from benchgate_runner.drivers.compiled.frames import frames_at
from benchgate_runner.drivers.compiled.tally import Tally
from benchgate_runner.drivers.driver import Site

_NOTHING = 1e-9  # what rounding leaves of two equal costs


def profile_of(tally: Tally, site: Site) -> Profile:
    """Returns the profile of one iteration's tally, with inlined functions as frames of their own."""
    costs = {place: cost for place, cost in tally.own.items() if cost > _NOTHING}
    counts = {edge: count for edge, count in tally.calls.items() if count > _NOTHING}
    places = [*(place for place, _ in counts), *sorted(costs, key=lambda place: -costs[place])]
    frames = frames_at(list(dict.fromkeys(places)), site)

    # A function's node leads to one for each of its parts, so that a call keeps the inlined functions that make it.
    parts: dict[tuple[Function, Stack], Frame] = {}
    part_at = {
        place: parts.setdefault((place[0], stack), Frame("", line=len(parts) + 1))
        for place, stack in frames.items()
    }
    own: dict[Frame, float] = defaultdict(float)
    edges: dict[tuple[Frame, Frame], float] = defaultdict(float)
    spent: dict[Function, float] = defaultdict(float)
    entered: dict[Function, float] = defaultdict(float)
    for place, cost in costs.items():
        own[part_at[place]] += cost
        edges[Frame(*place[0]), part_at[place]] += cost
        spent[place[0]] += cost
    for (_, callee), count in counts.items():
        entered[callee] += count
    for (place, callee), count in counts.items():
        if place[0] != callee:
            even_share = spent[callee] * count / entered[callee]
            weight = max(even_share if callee in tally.unsure else tally.inclusive[place, callee], _NOTHING)
            edges[Frame(*place[0]), part_at[place]] += weight
            edges[part_at[place], Frame(*callee)] += weight

    of_part = {part: stack for (_, stack), part in parts.items()}
    stacks: dict[Stack, float] = defaultdict(float)
    for nodes, cost in stacks_of(own, edges).items():
        stack = tuple(frame for frame, _ in groupby(each for node in nodes for each in of_part.get(node, ())))
        stacks[stack or (Frame("[unknown]"),)] += cost
    calls: dict[Frame, float] = defaultdict(float)
    for function, frame in {function: stack[0] for function, stack in parts if stack}.items():
        if function in entered:
            calls[frame] += entered[function]
    return Profile(Cost.WORK, "instructions", dict(stacks), dict(calls), per_iteration=True)
