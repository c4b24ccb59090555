"""Reads and writes pprof, the format of Go's profilers and of many others."""

import gzip
from collections import defaultdict

from google.protobuf.message import DecodeError

from benchgate.errors import InvalidInput
from benchgate.formats.document import unpacked
from benchgate.model.limits import MAX_PROFILE_FILE_BYTES
from benchgate.model.profiles import Cost, Frame, Profile, Stack
from benchgate.v1.pprof_pb2 import Pprof

# Values are whole numbers, and one iteration may take less than a nanosecond in a function.
WRITTEN_ITERATIONS = 1000

_SECONDS = {"nanoseconds": 1e-9, "microseconds": 1e-6, "milliseconds": 1e-3, "seconds": 1.0}
# By a sample type's name, in order of preference. Any type in a unit of time comes before these.
_COUNTED = {
    "alloc_space": (Cost.ALLOCATED_BYTES, "B"),
    "alloc_objects": (Cost.ALLOCATIONS, "allocations"),
    "instructions": (Cost.WORK, "instructions"),
    "samples": (Cost.TIME, "samples"),
}
_UNKNOWN = Frame("[unknown]")
_LARGEST_VALUE = (1 << 63) - 1


def read_pprof(data: bytes) -> list[Profile]:
    """Returns a profile for each cost that the file has a sample type of. It may be gzipped."""
    try:
        return _profiles(Pprof.FromString(unpacked(data, MAX_PROFILE_FILE_BYTES)))
    except (DecodeError, LookupError) as error:
        raise InvalidInput("the pprof data is truncated or damaged; write the profile again") from error


def _profiles(file: Pprof) -> list[Profile]:
    texts = [each.decode(errors="replace") for each in file.strings]
    types = [(texts[each.name], texts[each.unit]) for each in file.sample_types]
    names = [name for name, _ in types]
    period_unit = texts[file.period_type.unit]
    at_location = _frames(file, texts)
    stacks = [
        tuple(frame for key in reversed(sample.location_ids) for frame in at_location[key]) or (_UNKNOWN,)
        for sample in file.samples
    ]

    def costs(column: int, scale: float = 1) -> dict[Stack, float]:
        summed: dict[Stack, float] = defaultdict(float)
        for stack, sample in zip(stacks, file.samples, strict=True):
            if sample.values[column] > 0:
                summed[stack] += sample.values[column] * scale
        return dict(summed)

    found: dict[Cost, Profile] = {}
    for column, (_, unit) in enumerate(types):
        if unit in _SECONDS and Cost.TIME not in found:
            interval = max(file.period, 0) * _SECONDS.get(period_unit, 0)
            found[Cost.TIME] = Profile(Cost.TIME, "s", costs(column, _SECONDS[unit]), sample_cost=interval)
    # A heap profiler takes a sample for each period of bytes. With a period of 1 it sees every allocation.
    period = file.period if file.period > 1 else 0
    for name, (cost, unit) in _COUNTED.items():
        if name in names and cost not in found:
            counted, sample_cost = costs(names.index(name)), 1.0 if cost == Cost.TIME else period
            if cost == Cost.ALLOCATIONS and period_unit == "bytes":
                allocated = found[Cost.ALLOCATED_BYTES].total if Cost.ALLOCATED_BYTES in found else 0
                sample_cost *= sum(counted.values()) / allocated if allocated else 0
            found[cost] = Profile(cost, unit, counted, sample_cost=sample_cost)
    if not found:
        raise InvalidInput(
            f"its samples are of {', '.join(names)[:200] or 'nothing'!r}; "
            "give a profile of time, instructions or allocations"
        )
    return list(found.values())


def _frames(file: Pprof, texts: list[str]) -> dict[int, list[Frame]]:
    """Returns each location's functions, the outermost first. There are several where calls were inlined."""
    lines: dict[int, list[int]] = defaultdict(list)
    for location in file.locations:
        for line in location.lines:
            lines[line.function_id] += [line.line] if line.line > 0 else []
    frames = {
        each.id: Frame(
            texts[each.name] or texts[each.system_name],
            texts[each.file],
            each.start_line if each.start_line > 0 else min(lines[each.id], default=0),
        )
        for each in file.functions
    }
    return {
        location.id: [frames[line.function_id] for line in reversed(location.lines)] or [_UNKNOWN]
        for location in file.locations
    }


def write_pprof(profile: Profile) -> bytes:
    """Returns a gzipped file for pprof or speedscope. A profile of one iteration becomes `WRITTEN_ITERATIONS`."""
    file, texts = Pprof(), {"": 0}

    def text(value: str) -> int:
        return texts.setdefault(value, len(texts))

    name = next(
        (name for name, kind in _COUNTED.items() if kind == (profile.cost, profile.unit)), profile.cost.value
    )
    unit, scale = {"s": ("nanoseconds", 1e9), "B": ("bytes", 1.0)}.get(profile.unit, ("count", 1.0))
    file.sample_types.add(name=text(name), unit=text(unit))
    if profile.per_iteration:
        scale *= WRITTEN_ITERATIONS
        file.comments.append(text(f"The cost of {WRITTEN_ITERATIONS:,} iterations"))
    ids: dict[Frame, int] = {}
    for stack, cost in profile.stacks.items():
        locations = [ids.setdefault(frame, len(ids) + 1) for frame in reversed(stack)]
        file.samples.add(location_ids=locations, values=[min(round(cost * scale), _LARGEST_VALUE)])
    for frame, key in ids.items():
        file.functions.add(id=key, name=text(frame.function), file=text(frame.file), start_line=frame.line)
        file.locations.add(id=key, lines=[Pprof.Line(function_id=key, line=frame.line)])
    file.strings.extend(each.encode() for each in texts)
    return gzip.compress(file.SerializeToString(), mtime=0)
