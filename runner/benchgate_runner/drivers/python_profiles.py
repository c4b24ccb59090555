"""Reads the profiles that `python_agent/profiling.py` replies with."""

import re
from collections import defaultdict
from itertools import dropwhile

import msgspec

from benchgate.formats.profiles.graph import stacks_of
from benchgate.model.profiles import Cost, Frame, Profile, Stack

_UNITS = {Cost.TIME: "s", Cost.WORK: "bytecodes", Cost.ALLOCATED_BYTES: "B"}
# What calls a benchmark, or the function that a thread was started for.
_CALLER = re.compile(
    r"/benchgate_agent/|-packages/(_pytest|pluggy)/|/(threading|concurrent/futures/thread)\.py$"
)
_COMPREHENSION = re.compile(r"(?:(.*?)(?:\.<locals>)?\.)?<(?:genexpr|listcomp|setcomp|dictcomp)>.*")


class _Batch(msgspec.Struct):
    """Has either stacks or a call graph. A function is given by its place in `functions`."""

    functions: list[tuple[str, str, int, int]]  # name, file, line and calls
    stacks: list[tuple[list[int], float]] = []
    own: list[tuple[int, float]] = []
    edges: list[tuple[int, int, float]] = []  # caller, callee, and the inclusive cost of those calls


def read_batch(data: msgspec.Raw, cost: Cost) -> Profile:
    batch = msgspec.json.decode(data, type=_Batch)
    frames = [Frame(name, file, line) for name, file, line, _ in batch.functions]
    stacks: dict[Stack, float] = defaultdict(float)
    for stack, spent in _stacks(batch, frames):
        if spent > 0 and (own := _as_written(stack)):
            stacks[own] += spent
    shown = {frame for stack in stacks for frame in stack}
    calls: dict[Frame, float] = defaultdict(float)
    for frame, (*_, count) in zip(frames, batch.functions, strict=True):
        if frame in shown:
            calls[frame] += count
    return Profile(cost, _UNITS[cost], dict(stacks), dict(calls))


def _stacks(batch: _Batch, frames: list[Frame]) -> list[tuple[Stack, float]]:
    own: dict[Frame, float] = defaultdict(float)
    edges: dict[tuple[Frame, Frame], float] = defaultdict(float)
    for function, spent in batch.own:
        own[frames[function]] += spent
    for caller, callee, spent in batch.edges:
        edges[frames[caller], frames[callee]] += spent
    traced = [(tuple(frames[each] for each in stack), spent) for stack, spent in batch.stacks]
    return traced or list(stacks_of(own, edges).items())


def _as_written(stack: Stack) -> Stack:
    """Returns a stack without the harness, and with each comprehension as a part of its function."""
    kept: list[Frame] = []
    for frame in dropwhile(lambda each: _CALLER.search(each.file), stack):
        if found := _COMPREHENSION.fullmatch(frame.function):
            # Before Python 3.11, its name does not say whose it is.
            owners = [each for each in kept if each.file == frame.file and found[1] in (None, each.function)]
            frame = owners[-1] if owners else frame._replace(function=found[1] or frame.function)
        if frame not in kept[-1:]:
            kept.append(frame)
    return tuple(kept)
