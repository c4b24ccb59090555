"""What a session does with each benchmark. It times them, unless BENCHGATE_PROBE names something else:

instructions                    count them under Callgrind
time, work, allocated_bytes     profile them
files                           call each once, and write down the files that the process uses
toolchain                       only describe the interpreter
"""

from __future__ import annotations

import os
import random
import sys
from collections.abc import Callable
from typing import Any

from .timing import Subject

PROBE = os.environ.get("BENCHGATE_PROBE", "")


def start_probe() -> Callable[..., Callable[[int, int], dict[str, Any]]]:
    """Returns a function that takes a `Subject` and the options of its warm-up, and returns what answers requests."""
    repeat_chance()
    if not PROBE:
        return _timed
    if PROBE == "instructions":
        from .counting import Counter

        return Counter().answerer
    if PROBE == "files":
        from .file_log import FileLog

        FileLog(os.environ["BENCHGATE_FILE_LOG"]).start()
        return _called_once
    from .profiling import Profiler

    return Profiler(PROBE).answerer


def repeat_chance() -> None:
    """Seeds the shared random generators, so that both sides count and profile the same inputs."""
    if PROBE not in ("", "files"):
        random.seed(0)
        if seed := getattr(sys.modules.get("numpy.random"), "seed", None):
            seed(0)


def _timed(subject: Subject, **warm_up: Any) -> Callable[[int, int], dict[str, Any]]:
    subject.warm_up(**warm_up)
    return subject.turn


def _called_once(subject: Subject, **_: object) -> Callable[[int, int], dict[str, Any]]:
    subject.call_once()
    return lambda *_: {}
