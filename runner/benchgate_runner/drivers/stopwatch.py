"""Runs a command several times, and prints each run's wall time, CPU time and peak memory as a line of JSON.

It is a process of its own (`python -I -S stopwatch.py RUNS SETUP COMMAND...`), since it adopts the command's orphans.
It stops at the first failure, whose line has a `status`.
"""

import ctypes
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

# pathlib is slow to import, and every turn pays for this file.
# ruff: noqa: PTH123, PTH208

_IS_LINUX = sys.platform == "linux"
_SET_CHILD_SUBREAPER = 36
_RSS_UNIT = 1024 if _IS_LINUX else 1
_LOOK_SECONDS = 0.02
# Linux starts a program's peak memory at that of the process which it replaces. So a small shell forks that process,
# and leaves it to this one. It waits for its input to close, so the shell's own start is not timed.
_HELD_BACK = 'exec 3<&0; (trap - INT QUIT; read benchgate_go <&3; exec "$@" 3<&-) >/dev/null & echo $!'


def main(runs: int, setup: str, command: Sequence[str]) -> None:
    if _IS_LINUX and ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0))):
        sys.exit("this kernel does not let a process adopt orphans, which timing a command needs")
    for _ in range(runs):
        status = setup and subprocess.call(setup, shell=True, stdin=subprocess.DEVNULL, stdout=sys.stderr)
        run = {"status": status, "in_setup": True} if status else _measure(command)
        print(json.dumps(run), flush=True)
        if run["status"]:
            return


def _measure(command: Sequence[str]) -> dict[str, float]:
    earlier = set(_children(os.getpid()))  # such as a server that the set-up started
    start, has_ended, totals = _ready(command), threading.Event(), list[int]()

    def look() -> None:
        while not has_ended.wait(_LOOK_SECONDS):
            totals.append(_resident_bytes(set(_children(os.getpid())) - earlier))

    looking = threading.Thread(target=look, daemon=True)
    looking.start()
    began = time.perf_counter()
    _, status, usage = os.wait4(start(), 0)
    seconds = time.perf_counter() - began
    has_ended.set()
    looking.join()
    usages = [usage]
    with suppress(ChildProcessError):
        while (orphan := os.wait4(-1, os.WNOHANG))[0]:
            usages += [] if orphan[0] in earlier else [orphan[2]]
    # A process that is about to start a program has its parent's memory for a moment, so one look is too few.
    together = max(map(min, pairwise(totals)), default=0)
    return {
        "status": os.waitstatus_to_exitcode(status),
        "seconds": seconds,
        "cpu_seconds": sum(each.ru_utime + each.ru_stime for each in usages),
        "peak_bytes": max(together, *(each.ru_maxrss * _RSS_UNIT for each in usages)),
    }


def _ready(command: Sequence[str]) -> Callable[[], int]:
    """Returns a function that starts the command as a child of this process, and returns its id."""
    if not _IS_LINUX:
        quiet = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in (0, 1)]
        return lambda: os.posix_spawnp(command[0], list(command), os.environ, file_actions=quiet)
    held, release = os.pipe()
    pid = int(subprocess.check_output(["/bin/sh", "-c", _HELD_BACK, "sh", *command], stdin=held))
    os.close(held)

    def start() -> int:
        os.close(release)
        return pid

    return start


def _resident_bytes(roots: set[int]) -> int:
    """Returns the memory of these processes and their descendants. Mapped files are mostly shared, so count once."""
    own, mapped, pending = 0, 0, list(roots)
    while pending:
        with suppress(OSError), open(f"/proc/{(pid := pending.pop())}/statm") as file:
            _, resident, shared, *_ = map(int, file.read().split())
            own, mapped = own + resident - shared, max(mapped, shared)
            pending += _children(pid)
    return (own + mapped) * os.sysconf("SC_PAGE_SIZE")


def _children(pid: int) -> Iterator[int]:
    with suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with suppress(OSError), open(f"/proc/{pid}/task/{thread}/children") as file:
                yield from map(int, file.read().split())


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2], sys.argv[3:])
