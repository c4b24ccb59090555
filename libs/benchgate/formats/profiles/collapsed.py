"""Collapsed stacks, such as `main;parse;scan 12`, as FlameGraph's scripts, py-spy and async-profiler write them."""

import re
from collections import defaultdict
from functools import cache

from benchgate.errors import InvalidInput
from benchgate.formats.document import decode
from benchgate.model.profiles import Cost, Frame, Profile, Stack

_COUNT = re.compile(r"[0-9]{1,20}(\.[0-9]*)?")
# The rest of py-spy's `name (file:line)`. Without a line, only a suffix tells a file from a type or a thread's id.
_PLACE = re.compile(r"(.+):([0-9]{1,9})\)|(.+\.\w+)\)")


def read_collapsed(data: bytes) -> list[Profile]:
    """Returns one profile of time, in samples."""
    stacks: dict[Stack, float] = defaultdict(float)
    frame_of = cache(_frame)
    for number, line in enumerate(map(str.rstrip, decode(data).split("\n")), start=1):
        if not line or line.startswith("#"):
            continue
        stack, _, count = line.rpartition(" ")
        if not _COUNT.fullmatch(count):
            raise InvalidInput(
                f"line {number} does not end in a count; a collapsed stack reads like `main;parse 12`"
            )
        if stack.strip() and float(count):  # py-spy also counts the samples that had no frame
            stacks[tuple(map(frame_of, stack.split(";")))] += float(count)
    return [Profile(Cost.TIME, "samples", dict(stacks), sample_cost=1)]


def _frame(text: str) -> Frame:
    function, _, rest = text.strip().partition(" (")
    if place := _PLACE.fullmatch(rest):
        return Frame(function, place[1] or place[3], int(place[2] or 0))
    return Frame(text.strip())
