"""Samples where a compiled benchmark spends its processor's time, with Linux's perf."""

import re
import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import groupby
from tempfile import TemporaryDirectory
from typing import TypeVar

from benchgate.formats.profiles.callgrind import Function
from benchgate.model.profiles import Cost, Frame, Profile, Stack
from benchgate_runner.drivers.compiled.frames import frame_of, tidied
from benchgate_runner.drivers.driver import DriverError, Site

BATCH_SECONDS = 0.25

_INTERVAL_NANOSECONDS = 250_000
_RECORD = ["perf", "record", "--quiet", "--event=cpu-clock", f"--count={_INTERVAL_NANOSECONDS}", "-g"]
# These would fill a cache in the user's home, and wait for a second.
_WITHOUT = ["--no-buildid", "--no-buildid-cache", "--no-bpf-event"]
_SAMPLE = re.compile(r"^ *(\d+\.\d+): *\n((?:\t.*\n)+)", re.MULTILINE)
_FRAME = re.compile(r"^\t *[0-9a-f]+ (.*) \((.*)\)$", re.MULTILINE)
_KERNEL = Frame("[kernel]", "[kernel]")

_Answer = TypeVar("_Answer")


def sampled(site: Site, run: Callable[[Sequence[str]], float]) -> Profile:
    """Returns the profile of one iteration.

    `run` puts the given words before a command that ends with a batch of `BATCH_SECONDS` or more, and returns the
    seconds that an iteration took.
    """
    seconds, samples = _recorded(site, run)
    # The program's start and the benchmark's set-up come before the batch.
    start = samples[-1][0] - BATCH_SECONDS
    batch = [frames for time, frames in samples if time > start]
    return _profile_of(batch, site).divided_by(BATCH_SECONDS / seconds)


def sampled_whole(site: Site, command: Sequence[str]) -> Profile:
    """Returns the profile of all that a command and its children do."""
    _, samples = _recorded(site, lambda before: site.run([*before, *command]))
    return _profile_of([frames for _, frames in samples], site).divided_by(1)


def _recorded(site: Site, run: Callable[[Sequence[str]], _Answer]) -> tuple[_Answer, list[tuple[float, str]]]:
    """Returns what `run` does, and the time and frames of each sample."""
    if not shutil.which("perf", path=site.environment.get("PATH")):
        raise DriverError("install perf to profile its time")
    with TemporaryDirectory(dir=site.scratch) as folder:
        answer = run([*_RECORD, *_WITHOUT, f"--output={folder}/samples", "--"])
        script = ["perf", "script", "--no-demangle", "--fields=time,ip,sym,dso", f"--input={folder}/samples"]
        printed = site.run(script).stdout.decode(errors="replace")
    if not (samples := [(float(time), frames) for time, frames in _SAMPLE.findall(printed)]):
        raise DriverError("perf took no samples")
    return answer, samples


def _profile_of(samples: Sequence[str], site: Site) -> Profile:
    found = Counter(map(_stack, samples))
    tidy, interval = tidied({frame for stack in found for frame in stack}, site), _INTERVAL_NANOSECONDS / 1e9
    stacks: dict[Stack, float] = {}
    for raw, count in found.items():
        stack = tuple(frame for frame, _ in groupby(tidy[each] for each in raw))
        stacks[stack] = stacks.get(stack, 0) + count * interval
    return Profile(Cost.TIME, "s", stacks, sample_cost=interval)


def _stack(text: str) -> Stack:
    functions = [Function(program, name) for name, program in reversed(_FRAME.findall(text))]
    stack = (_KERNEL if each.program.startswith("[kernel") else frame_of(each) for each in functions)
    return tuple(stack) or (Frame("[unknown]"),)
