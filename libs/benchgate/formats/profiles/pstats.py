"""The pstats files of Python's cProfile and profile.

They are marshal data, which is safe to load only from one's own files, so no service reads them.
"""

import marshal
import re
from collections import defaultdict

import msgspec

from benchgate.errors import InvalidInput
from benchgate.formats.profiles.graph import stacks_of
from benchgate.model.profiles import Cost, Frame, Profile, Stack

_Function = tuple[str, int, str]  # its file, first line and name
# cProfile gives two counts of calls, the own time and the inclusive time; profile gives only the calls.
_Calls = tuple[int, int, float, float] | int
_Stats = dict[_Function, tuple[int, int, float, float, dict[_Function, _Calls]]]

_BUILT_IN = "~"
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
# Stands for the code that started the profiler, whose calls have no caller on record.
_OUTSIDE = Frame("")
_ROUNDING = 1e-6


def read_pstats(data: bytes) -> list[Profile]:
    """Returns one profile of time, with each function's calls."""
    try:
        stats = msgspec.convert(marshal.loads(data), _Stats)
    except (EOFError, ValueError, TypeError, MemoryError, msgspec.ValidationError) as error:
        raise InvalidInput(
            f"the pstats data is truncated or damaged ({error}); write the profile again"
        ) from error
    own: dict[Frame, float] = defaultdict(float)
    calls: dict[Frame, float] = defaultdict(float)
    edges: dict[tuple[Frame, Frame], float] = defaultdict(float)
    for function, (_, count, seconds, inclusive, callers) in stats.items():
        frame = _frame(function)
        own[frame] += seconds
        calls[frame] += count
        rest = inclusive
        for caller, made in callers.items():
            cost = inclusive * made / max(count, 1) if isinstance(made, int) else made[3]
            edges[_frame(caller), frame] += cost
            rest -= cost if caller != function else 0
        if rest > _ROUNDING * inclusive:
            edges[_OUTSIDE, frame] += rest
    stacks: dict[Stack, float] = defaultdict(float)
    for stack, cost in stacks_of(own, edges).items():
        stacks[stack[1:] if stack[0] is _OUTSIDE else stack] += cost
    return [Profile(Cost.TIME, "s", dict(stacks), dict(calls))]


def _frame(function: _Function) -> Frame:
    file, line, name = function
    return Frame(_ADDRESS.sub("", name)) if file == _BUILT_IN else Frame(name, file, line)
