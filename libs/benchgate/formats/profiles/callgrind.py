"""Reads the Callgrind format: what each function costs, and which calls which."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from benchgate.errors import InvalidInput
from benchgate.formats.profiles.graph import stacks_of
from benchgate.model.profiles import Cost, Frame, Profile

UNKNOWN = "???"

# Each of the three kinds of name has its own numbers.
_KINDS = {
    **dict.fromkeys(("ob", "cob"), "object"),
    **dict.fromkeys(("fl", "fi", "fe", "cfi", "cfl", "jfi"), "file"),
    **dict.fromkeys(("fn", "cfn", "jfn"), "function"),
}
_NUMBERED = re.compile(r"\((\d+)\) ?(.*)")
_CONTEXT = re.compile(r"(?<![<& ])'.*")  # the depth of a recursion, or the callers; not a lifetime of Rust
_TIME = re.compile(r"(?i)(?:time_?\(?)?(\d{0,3})(ns|us|ms|nanoseconds|microseconds|milliseconds)\)?")
_SECONDS = {"n": 1e-9, "u": 1e-6, "mic": 1e-6, "m": 1e-3}
_DECORATION = re.compile(
    r"::h[0-9a-f]{16}\b| \[clone [^]]*\]|@.*"  # Rust's hash, GCC's copy, and a symbol's version
    r"|\.(constprop|isra|part|cold|llvm|lto_priv|abi0)\b[\d.]*$"
)
_LARGEST = 1 << 64


class Function(NamedTuple):
    program: str  # the executable or library
    name: str


Call = tuple[Function, Function]  # the caller and the callee


@dataclass(slots=True)
class _Costs:
    """A file's numbers for its first event."""

    event: str = ""
    own: Counter[Function] = field(default_factory=Counter)
    calls: Counter[Call] = field(default_factory=Counter)  # 0 for a call that began before the dump did
    inclusive: Counter[Call] = field(default_factory=Counter)
    sources: dict[Function, tuple[str, int]] = field(default_factory=dict)  # a file, and a line in it


def read_callgrind(data: bytes) -> list[Profile]:
    """Returns the profile of the file's first event, which must be instructions or a time."""
    costs = _read_costs(data.decode(errors="replace"))
    if costs.event == "Ir":
        cost, unit, scale = Cost.WORK, "instructions", 1.0
    elif time := _TIME.fullmatch(costs.event):
        each = next(seconds for start, seconds in _SECONDS.items() if time[2].lower().startswith(start))
        cost, unit, scale = Cost.TIME, "s", int(time[1] or 1) * each
    else:
        raise InvalidInput(f"its first event is {costs.event[:40]!r}; give a profile of Ir or of time")

    def frame(function: Function) -> Frame:
        return Frame(plain_name(function.name), *costs.sources.get(function, ("", 0)))

    own: dict[Frame, float] = defaultdict(float)
    calls: dict[Frame, float] = defaultdict(float)
    edges: dict[tuple[Frame, Frame], float] = defaultdict(float)
    for function, spent in costs.own.items():
        own[frame(function)] += spent * scale
    for call, count in costs.calls.items():
        # On Arm, Valgrind takes a jump inside a function for a call of it.
        if (caller := frame(call[0])) != (callee := frame(call[1])):
            calls[callee] += count
            edges[caller, callee] += costs.inclusive[call] * scale
    return [Profile(cost, unit, stacks_of(own, edges), dict(calls))]


def plain_name(name: str) -> str:
    """Returns a function's name without what differs between two builds of it, or between its copies."""
    while (shorter := _DECORATION.sub("", name)) and shorter != name:
        name = shorter
    return name


def _read_costs(text: str) -> _Costs:
    """Returns the sum of a file's parts."""
    reader = _Reader()
    for number, line in enumerate(text.splitlines(), 1):
        try:
            reader.read(line)
        except (ValueError, LookupError) as error:
            raise InvalidInput(
                f"line {number} is not in the Callgrind format: {line[:80]!r}; write the profile again"
            ) from error
    if not reader.costs.event:
        raise InvalidInput("it has no `events:` line; give the file that Callgrind wrote")
    return reader.costs


class _Reader:
    def __init__(self) -> None:
        self.costs = _Costs()
        self._numbered: dict[tuple[str, str], str] = {}
        self._names = {"ob": UNKNOWN, "fl": UNKNOWN}
        self._function = self._callee = Function(UNKNOWN, UNKNOWN)
        self._is_in_own_file = True
        self._columns, self._last = ["line"], [0]
        self._call: int | None = None  # its count, until the next line has its cost
        self._is_jump = False

    def read(self, line: str) -> None:
        if not line or line[0] == "#":
            return
        if line[0] in "0123456789+-*":
            self._read_cost(line.split())
            return
        key, _, value = line.partition("=")
        if key in _KINDS:
            self._read_name(key, value.strip())
        elif key == "calls":
            self._call = _number(value.split()[0])
        elif key in ("jump", "jcnd"):
            self._is_jump = True
        elif line.startswith("positions:"):
            self._columns = line.split()[1:]
            self._last = [0] * len(self._columns)
        elif line.startswith("events:"):
            self.costs.event = line.split()[1]

    def _read_name(self, key: str, name: str) -> None:
        if numbered := _NUMBERED.fullmatch(name):
            if numbered[2]:
                self._numbered[_KINDS[key], numbered[1]] = numbered[2]
            name = self._numbered[_KINDS[key], numbered[1]]
        names = self._names
        names[key] = name
        if key == "fn":
            self._function, self._is_in_own_file = Function(names["ob"], _CONTEXT.sub("", name)), True
        elif key == "cfn":
            self._callee = Function(names.pop("cob", names["ob"]), _CONTEXT.sub("", name))
        elif key in ("fi", "fe"):  # the lines that follow are those of inlined code, or no longer
            self._is_in_own_file = name == names["fl"]

    def _read_cost(self, words: list[str]) -> None:
        position, costs, function = self._position(words), self.costs, self._function
        cost = _number(words[len(position)]) if len(words) > len(position) else 0
        if self._call is not None:
            costs.calls[function, self._callee] += self._call
            costs.inclusive[function, self._callee] += cost
        elif not self._is_jump:
            self._last = position  # as in Callgrind's own writer, a call or a jump does not move it
            costs.own[function] += cost
            if function not in costs.sources and self._is_in_own_file and self._names["fl"] != UNKNOWN:
                costs.sources[function] = self._names["fl"], max(self._column("line", position), 0)
        self._call, self._is_jump = None, False

    def _position(self, words: list[str]) -> list[int]:
        return [
            last if word == "*" else last + int(word, 0) if word[0] in "+-" else _number(word)
            for word, last in zip(words[: len(self._last)], self._last, strict=True)
        ]

    def _column(self, name: str, position: list[int]) -> int:
        return position[self._columns.index(name)] if name in self._columns else 0


def _number(word: str) -> int:
    if abs(number := int(word, 16 if word.startswith("0x") else 10)) >= _LARGEST:
        raise ValueError(word)
    return number
