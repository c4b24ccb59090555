"""A differential flame graph: the head's tree of calls, with each node's cost on both sides."""

from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from benchgate.model.profiles import Frame, Key, Profile
from benchgate.report.causes import place_of
from benchgate.report.words import printable, scale_of

_MOST_NODES = 3000
_BASE, _HEAD = 0, 1


@dataclass(slots=True, eq=False)
class _Node:
    frame: Frame
    costs: list[float] = field(default_factory=lambda: [0.0, 0.0])  # with its callees', on each side
    callees: dict[Key, "_Node"] = field(default_factory=dict)


def flame_graph(base: Profile, head: Profile, ratio: float) -> dict[str, Any]:
    """Returns what flames.js draws. Profiles of unknown lengths are scaled to differ by the measured `ratio`."""
    if (base.per_iteration and head.per_iteration) or not base.total:
        size, suffix = scale_of(head.total, head.unit)
        scales = 1 / size, 1 / size
    else:
        scales, suffix = (100 / base.total, 100 * ratio / (head.total or 1)), "%"
    nodes = _tree(base, head, scales)
    # A caller costs at least as much as its callee and comes before it, so the kept nodes are a tree.
    kept = set(sorted(nodes, key=lambda node: -node.costs[_HEAD])[:_MOST_NODES])
    frames: dict[Frame, int] = {}
    rows: list[list[float]] = []
    pending = [(nodes[0], -1)]
    while pending:
        node, caller = pending.pop()
        callees = sorted(node.callees.items(), reverse=True, key=lambda item: item[0])
        pending += [(each, len(rows)) for _, each in callees if each in kept]
        costs = (float(f"{cost:.4g}") for cost in node.costs)
        rows.append([caller, frames.setdefault(node.frame, len(frames)), *costs])
    return {
        "suffix": printable(suffix),
        "frames": [[printable(each.function), printable(place_of(each)), each.in_diff] for each in frames],
        "nodes": rows,
    }


def _tree(base: Profile, head: Profile, scales: tuple[float, float]) -> list[_Node]:
    """Returns the nodes, callers first. The root stands for the outer frames that all stacks share."""
    keys = {frame: frame.key for frame in base.frames | head.frames}
    levels = zip(*base.stacks, *head.stacks, strict=False)
    shared = list(takewhile(lambda frames: len(set(map(keys.get, frames))) == 1, levels))
    nodes = [_Node(shared[-1][-1] if shared else Frame("all"))]
    for side, profile in ((_HEAD, head), (_BASE, base)):
        for stack, cost in profile.stacks.items():
            node, scaled = nodes[0], cost * scales[side]
            node.costs[side] += scaled
            for frame in stack[len(shared) :]:
                if (key := keys[frame]) not in node.callees:
                    if side == _BASE:
                        break  # it would have no width
                    nodes.append(node.callees.setdefault(key, _Node(frame)))
                node = node.callees[key]
                node.costs[side] += scaled
    return nodes
