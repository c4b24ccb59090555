"""Profiles a Go benchmark's time and allocations with the runtime's own profilers."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchgate.formats.profiles.pprof import read_pprof
from benchgate.model.profiles import Cost, Frame, Profile
from benchgate_runner.drivers.driver import DriverError

_TIMED_SECONDS = 0.8  # the runtime takes a hundred samples a second
_TRACED_SECONDS, _MOST_TRACED = 0.01, 100  # recording an allocation takes fifty times as long as making it
_FEWEST = 2


def go_profile(run: Callable[..., object], seconds: float, cost: Cost, scratch: Path) -> Profile:
    """Returns the profile of one iteration. `run` takes a number of iterations, and flags for the test program."""

    def profile(iterations: int, kind: str, *flags: str) -> Profile:
        with TemporaryDirectory(dir=scratch) as folder:
            file = Path(folder, "profile")
            run(iterations, f"-test.{kind}profile={file}", *flags)
            if not file.exists():
                raise DriverError("its TestMain keeps it from writing a profile")
            return next(each for each in read_pprof(file.read_bytes()) if each.cost == cost)

    seconds = max(seconds, 1e-9)
    if cost == Cost.TIME:
        iterations = max(round(_TIMED_SECONDS / seconds), 1)
        calls = iterations + (iterations > 1)  # one comes first by itself
        return profile(iterations, "cpu").divided_by(calls)
    added = min(10 ** max(math.floor(math.log10(_TRACED_SECONDS / seconds)), 0), _MOST_TRACED)
    few, many = (profile(each, "mem", "-test.memprofilerate=1") for each in (_FEWEST, _FEWEST + added))
    # A frame's line is the first that has a sample, which may differ between the two.
    frames: dict[tuple[str, str], Frame] = {}
    grown: Counter[tuple[Frame, ...]] = Counter()
    for each, sign in ((many, 1), (few, -1)):
        for stack, amount in each.stacks.items():
            grown[tuple(frames.setdefault(frame[:2], frame) for frame in stack)] += sign * round(amount)
    return replace(many, stacks=+grown).divided_by(added)
