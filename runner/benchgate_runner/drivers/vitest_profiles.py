"""Reads the profiles that `vitest_plugin/profiler.mjs` replies with."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import dropwhile

import msgspec

from benchgate.formats.profiles.cpuprofile import CallFrame, read_cpuprofile
from benchgate.model.profiles import Frame, Profile, Stack

_PLUGIN = "/node_modules/benchgate/"
_TIMED_LOOP = "milliseconds"  # in timer.mjs
_HARNESS = re.compile(r"^$|^node:|/node_modules/(vitest|@vitest|vite|vite-node|tinybench|tinypool)/")
_COLLECTOR = "(garbage collector)"  # V8 gives it no caller


class _Wait(msgspec.Struct):
    stack: list[CallFrame]
    seconds: float


class _Batch(msgspec.Struct):
    samples: msgspec.Raw  # a .cpuprofile
    waits: list[_Wait]
    busy: float  # the seconds in which the calls ran, and waited neither for an event nor for a processor


def read_batch(data: msgspec.Raw) -> Profile:
    batch = msgspec.json.decode(data, type=_Batch)
    (profile,) = read_cpuprofile(bytes(batch.samples))
    sampled = [(own, spent) for stack, spent in profile.stacks.items() if (own := _without_harness(stack))]
    # On a busy machine the sampler misses stretches, so its samples give only the shares.
    scale = batch.busy / (sum(spent for _, spent in sampled) or 1)
    stacks: dict[Stack, float] = defaultdict(float)
    for stack, spent in sampled:
        stacks[stack] += spent * scale
    for wait in batch.waits:
        if own := _without_harness(tuple(each.frame() for each in wait.stack)):
            stacks[own] += wait.seconds
    return replace(profile, stacks=dict(stacks), sample_cost=profile.sample_cost * scale * bool(sampled))


def _without_harness(stack: Stack) -> Stack:
    """Returns the benchmark's part of a stack. What follows an `await` is called by Node, and not by the loop."""
    if plugin := [place for place, frame in enumerate(stack) if _PLUGIN in frame.file]:
        stack = stack[plugin[-1] + 1 :] if stack[plugin[-1]].function == _TIMED_LOOP else ()
    return tuple(dropwhile(_is_harness, stack))


def _is_harness(frame: Frame) -> bool:
    return frame.function != _COLLECTOR and bool(_HARNESS.search(frame.file))
