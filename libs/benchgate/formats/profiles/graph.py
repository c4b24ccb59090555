"""Makes stacks of a call graph, for profilers that record only which function calls which."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import takewhile

from benchgate.model.limits import MAX_PROFILE_STACKS, MAX_STACK_DEPTH
from benchgate.model.profiles import Frame, Stack

Edges = Mapping[tuple[Frame, Frame], float]  # the inclusive cost of a caller's calls to a callee
_Callers = list[tuple[Frame, float]]  # each with its share of the callee's cost, largest first


def stacks_of(own: Mapping[Frame, float], edges: Edges) -> dict[Stack, float]:
    """Returns stacks in which each function's own cost is shared among its callers, as their calls' costs are.

    Recursion is folded into the outermost call. A share too small for a stack of its own goes to the other callers.
    """
    callers = _callers(edges)
    pending: list[tuple[Stack, float]] = [((frame,), cost) for frame, cost in own.items() if cost > 0]
    least = sum(cost for _, cost in pending) / MAX_PROFILE_STACKS
    stacks = {}
    while pending:
        stack, cost = pending.pop()
        above = callers.get(stack[0], []) if len(stack) < MAX_STACK_DEPTH else []
        if not above:
            stacks[stack] = cost
            continue
        kept = _with_share(above, least / cost) or [(above[0][0], 1.0)]
        whole = sum(share for _, share in kept)
        pending += [((caller, *stack), cost * (share / whole)) for caller, share in kept]
    return stacks


def _with_share(callers: _Callers, least: float) -> _Callers:
    return list(takewhile(lambda caller: caller[1] >= least, callers))


def _callers(edges: Edges) -> dict[Frame, _Callers]:
    """Returns each function's callers, less the calls that close a cycle on a walk down the dearest calls."""
    callees: dict[Frame, list[Frame]] = defaultdict(list)
    surplus: dict[Frame, float] = defaultdict(float)
    for (caller, callee), cost in sorted(edges.items(), key=lambda edge: -edge[1]):
        callees[caller].append(callee)
        surplus[caller] += cost
        surplus[callee] -= cost
    called = {callee for caller, callee in edges if caller != callee}
    costs: dict[Frame, dict[Frame, float]] = defaultdict(dict)
    seen: set[Frame] = set()
    for root in sorted(callees, key=lambda frame: (frame in called, -surplus[frame])):
        path = {} if root in seen else {root: iter(callees[root])}
        seen.add(root)
        while path:
            caller = next(reversed(path))
            if (below := next(path[caller], None)) is None:
                path.popitem()
            elif below not in path:
                costs[below][caller] = max(edges[caller, below], 0)
                if below not in seen:
                    seen.add(below)
                    path[below] = iter(callees.get(below, ()))
    return {callee: _shares(by_caller) for callee, by_caller in costs.items()}


def _shares(costs: Mapping[Frame, float]) -> _Callers:
    total = sum(costs.values()) or 1
    return sorted(((caller, cost / total) for caller, cost in costs.items()), key=lambda each: -each[1])
