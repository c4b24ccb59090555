"""Names the source's functions at a program's addresses, with binutils where that is installed."""

import re
import shutil
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import PurePath
from tempfile import NamedTemporaryFile

from benchgate.formats.profiles.callgrind import UNKNOWN, Function, plain_name
from benchgate.model.profiles import Frame, Stack
from benchgate_runner.drivers.compiled.binary import is_system
from benchgate_runner.drivers.compiled.tally import Place
from benchgate_runner.drivers.driver import DriverError, Site

_MOST_ADDRESSES = 10_000
_MANGLED = re.compile(r"_[ZR][\w.$]+")
_ANSWER = re.compile(r"^0x([0-9a-f]+)\n((?:(?!0x).*\n.*\n)*)", re.MULTILINE)
_LEVEL = re.compile(r"(.*)\n(.*):(\d+|\?).*\n")


def frames_at(places: Sequence[Place], site: Site) -> dict[Place, Stack]:
    """Returns each place's function, then those inlined there. The places that matter most must come first."""
    by_program = defaultdict(list)
    for function, address in places:
        if _has_name(function) and not is_system(function.program):
            by_program[function.program].append(address)
    found = {
        program: _look_up(program, addresses[:_MOST_ADDRESSES], site)
        for program, addresses in by_program.items()
    }
    outermost: dict[Function, Frame] = {}
    inlined: dict[Place, Stack] = {}
    for function, address in places:
        if stack := found.get(function.program, {}).get(address):
            outermost.setdefault(function, stack[0]._replace(function=function.name))
            inlined[function, address] = stack[1:]
    stacks = {place: (*_own_frame(place[0], outermost), *inlined.get(place, ())) for place in places}
    final = tidied({frame for stack in stacks.values() for frame in stack}, site)
    return {place: tuple(final[frame] for frame in stack) for place, stack in stacks.items()}


def tidied(frames: Collection[Frame], site: Site) -> dict[Frame, Frame]:
    """Returns each frame with the name that its source gives it, and one line for each function."""
    mangled = {found[0] for frame in frames if (found := _MANGLED.match(frame.function))}
    answers = _ask(["c++filt", "--no-params", "--no-verbose"], mangled, site).splitlines()
    names = dict(zip(mangled, answers, strict=False))
    first: dict[tuple[str, str], Frame] = {}
    tidy = {}
    for frame in sorted(frames, key=lambda each: each.line):
        name = plain_name(names.get(frame.function.partition("@")[0], frame.function))
        tidy[frame] = first.setdefault((name, frame.file), frame._replace(function=name))
    return tidy


def frame_of(function: Function) -> Frame:
    """Returns the frame of a function whose source is unknown. One without a name goes by its program's."""
    name = function.name if _has_name(function) else PurePath(function.program).name
    # A frame without a file would be looked for in the project.
    return Frame(name, function.program if is_system(function.program) else "")


def _own_frame(function: Function, known: dict[Function, Frame]) -> Stack:
    if function.program == UNKNOWN or function.name.endswith("[PLT]"):
        return ()  # a linker's stub, or code that was made at run time
    return (known.get(function) or frame_of(function),)


def _has_name(function: Function) -> bool:
    return function.program != UNKNOWN and not function.name.startswith(("0x", "[unknown]"))


def _look_up(program: str, addresses: Sequence[int], site: Site) -> dict[int, Stack]:
    # Asked for the first time about an inlined function that has no linkage name, addr2line gives its caller's.
    asked = [hex(each) for each in addresses] * 2
    printed = _ask(["addr2line", "--addresses", "--functions", "--inlines", f"--exe={program}"], asked, site)
    stacks = {}
    for address, answer in _ANSWER.findall(printed):
        levels = reversed(_LEVEL.findall(answer))
        stacks[int(address, 16)] = tuple(
            Frame(name, file, int(line)) if line not in "0?" else Frame(name) for name, file, line in levels
        )
    return {address: stack for address, stack in stacks.items() if stack and stack[0].file}


def _ask(command: Sequence[str], words: Iterable[str], site: Site) -> str:
    """Returns what a program of binutils prints for many arguments, or nothing if it cannot answer."""
    text = "\n".join(words)
    if text and shutil.which(command[0], path=site.environment.get("PATH")):
        with NamedTemporaryFile("w", dir=site.scratch) as file, suppress(DriverError):
            print(text, file=file, flush=True)
            return site.run([*command, f"@{file.name}"]).stdout.decode(errors="replace")
    return ""
