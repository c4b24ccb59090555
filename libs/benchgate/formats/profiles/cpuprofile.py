"""V8's .cpuprofile, as `node --cpu-prof` and Chrome's developer tools write it."""

from collections import Counter, defaultdict
from urllib.parse import unquote

from msgspec import Struct

from benchgate.errors import InvalidInput
from benchgate.formats.document import decode, naming, parse_json
from benchgate.model.limits import MAX_STACK_DEPTH
from benchgate.model.profiles import Cost, Frame, Profile, Stack

_MICROSECOND = 1e-6


class CallFrame(Struct, rename="camel"):
    function_name: str
    url: str = ""
    line_number: int = -1  # from 0

    def frame(self) -> Frame:
        is_file = self.url.startswith("file://")
        file = unquote(self.url.removeprefix("file://")) if is_file else self.url
        return Frame(self.function_name or "(anonymous)", file, max(self.line_number + 1, 0))


class _Node(Struct, rename="camel"):
    id: int
    call_frame: CallFrame
    hit_count: int = 0
    children: list[int] = []


class _File(Struct, rename="camel"):
    nodes: list[_Node]
    start_time: float
    end_time: float
    samples: list[int] = []
    time_deltas: list[float] = []  # before each sample


def read_cpuprofile(data: bytes) -> list[Profile]:
    """Returns one profile of time. All samples weigh the same, so that a stall is not charged to one function."""
    with naming("it is no .cpuprofile"):
        file: _File = parse_json(decode(data), _File)
    frames = {node.id: node.call_frame.frame() for node in file.nodes}
    parents = {child: node.id for node in file.nodes for child in node.children}
    hits = Counter(file.samples) or +Counter({node.id: node.hit_count for node in file.nodes})
    if unknown := hits.keys() - frames.keys():
        raise InvalidInput(f"a sample is of node {min(unknown)}, which it lacks; write the profile again")
    # The profiler takes a while to start, and has no samples of that time.
    sampled = max(file.end_time - file.start_time - sum(file.time_deltas[:1]), 0)
    interval = sampled * _MICROSECOND / max(hits.total(), 1)
    stacks: dict[Stack, float] = defaultdict(float)
    for node, count in hits.items():
        path = [node]
        while parents.get(path[-1]) in parents and len(path) < MAX_STACK_DEPTH:  # the root is no function
            path.append(parents[path[-1]])
        stacks[tuple(frames[each] for each in reversed(path))] += count * interval
    return [Profile(Cost.TIME, "s", dict(stacks), sample_cost=interval)]
