"""Runs commands, and replies with each run's wall time, CPU time and peak memory. `resident.py` describes the pipes.

It is a process of its own, since it adopts the commands' orphans. Its argument is a JSON file with each name's set-up
and command. A reply ends at the first run that fails, and standard error then has only what its runs printed.
"""

import ctypes
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from resource import struct_rusage

# pathlib is slow, and this file looks at a command's memory while that is being timed.
# ruff: noqa: PTH123, PTH208

_IS_LINUX = sys.platform == "linux"
_SET_CHILD_SUBREAPER = 36
_RSS_UNIT = 1024 if _IS_LINUX else 1
_LOOK_SECONDS = 0.02
_PAUSE_LOOKS = 20  # a look at much memory takes a while, so the pause after it is this many times as long
_LITTLE_BYTES = 2 << 20
# Linux starts a program's peak memory at that of the process which it replaces. So a small shell forks that process,
# and is ended, which leaves it to this one. It waits for a line, so the shell's own start is not timed.
# With `&`, the shell would make the command ignore interrupts.
_HELD_BACK = (
    "(read benchgate_id benchgate_rest </proc/self/stat; echo $benchgate_id;"
    ' read benchgate_go && exec "$@" </dev/null >/dev/null); exit'
)


def main(listing: str) -> None:
    if _IS_LINUX and ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0))):
        sys.exit("this kernel does not let a process adopt orphans, which timing a command needs")
    with (
        open(listing) as file,
        open(os.environ.pop("BENCHGATE_REQUESTS")) as requests,
        open(os.environ.pop("BENCHGATE_REPLIES"), "w") as replies,
    ):
        commands = json.load(file)
        next(requests)  # the names
        for request in map(json.loads, requests):
            os.ftruncate(2, os.lseek(2, 0, os.SEEK_SET))
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            runs = list(_runs(request["iterations"], *commands[request["name"]]))
            # The kernel then reaps orphans, since the other side may stop one and wait for it to be gone.
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            print(json.dumps({"runs": runs}), file=replies, flush=True)


def _runs(count: int, setup: str, command: Sequence[str]) -> Iterator[dict[str, float]]:
    for _ in range(count):
        status = setup and _wait_for(_spawn(["/bin/sh", "-c", setup], (os.POSIX_SPAWN_DUP2, 2, 1)), {})
        run: dict[str, float] = {"status": status, "in_setup": True} if status else _measure(command)
        yield run
        if run["status"]:
            return


def _measure(command: Sequence[str]) -> dict[str, float]:
    earlier = set(_children(os.getpid()))  # such as a server that the set-up started
    start, has_ended, totals = _ready(command), threading.Event(), list[int]()
    ended: dict[int, struct_rusage] = {}

    def own() -> set[int]:
        return set(_children(os.getpid())) - earlier

    def look() -> None:
        spent = 0.0
        while not has_ended.wait(max(_LOOK_SECONDS, _PAUSE_LOOKS * spent)):
            before = time.thread_time()
            totals.append(_resident_bytes(own()))
            spent = time.thread_time() - before

    looking = threading.Thread(target=look, daemon=True)
    looking.start()
    began = time.perf_counter()
    status = _wait_for(start(), ended)
    seconds = time.perf_counter() - began
    has_ended.set()
    looking.join()
    with suppress(ChildProcessError):
        while (orphan := os.wait4(-1, os.WNOHANG))[0]:
            ended[orphan[0]] = orphan[2]
    usages = [usage for pid, usage in ended.items() if pid not in earlier]
    # A process that is about to start a program has its parent's memory for a moment, so one look is too few.
    together = max(map(min, pairwise(totals)), default=0)
    return {
        "status": status,
        "seconds": seconds,
        "cpu_seconds": sum(each.ru_utime + each.ru_stime for each in usages),
        "peak_bytes": max(together, *(each.ru_maxrss * _RSS_UNIT for each in usages)),
        "left_running": len(own()),
    }


def _wait_for(pid: int, ended: dict[int, struct_rusage]) -> int:
    """Returns a child's exit status. It reaps orphans meanwhile, since the child may wait for one to be gone."""
    while True:
        found, status, usage = os.wait4(-1, 0)
        ended[found] = usage
        if found == pid:
            return os.waitstatus_to_exitcode(status)


def _spawn(command: Sequence[str], output: tuple[int | str, ...]) -> int:
    actions = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0), output]
    ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
    return os.posix_spawnp(
        command[0], list(command), os.environ, file_actions=actions, setsigdef=ignored_by_python
    )


def _ready(command: Sequence[str]) -> Callable[[], int]:
    """Returns a function that starts the command as a child of this process, and returns its id."""
    if not _IS_LINUX:
        return lambda: _spawn(command, (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0))
    held, release = os.pipe()
    words = ["/bin/sh", "-c", _HELD_BACK, "sh", *command]
    with subprocess.Popen(words, stdin=held, stdout=subprocess.PIPE) as shell:
        assert shell.stdout
        pid = int(shell.stdout.readline())
        shell.kill()
    os.close(held)

    def start() -> int:
        os.write(release, b"\n")
        os.close(release)
        return pid

    return start


def _resident_bytes(roots: set[int]) -> int:
    """Returns the memory of these processes and their descendants. Mapped files are mostly shared, so count once."""
    own, mapped, pending, page = dict[int, int](), 0, list(roots), os.sysconf("SC_PAGE_SIZE")
    while pending:
        with suppress(OSError), open(f"/proc/{(pid := pending.pop())}/statm") as file:
            _, resident, shared, *_ = map(int, file.read().split())
            own[pid], mapped = (resident - shared) * page, max(mapped, shared * page)
            pending += _children(pid)
    # Forked processes share pages. Telling which takes a walk through them all, so it is done only if it matters.
    may_share = sum(size > _LITTLE_BYTES for size in own.values()) > 1
    return mapped + sum(_shares(own) if may_share else own.values())


def _shares(pids: Iterable[int]) -> Iterator[int]:
    """Yields each process's anonymous memory, in which a page that several have is divided among them."""
    for pid in pids:
        with suppress(OSError), open(f"/proc/{pid}/smaps_rollup") as file:
            yield from (int(line.split()[1]) * 1024 for line in file if line.startswith("Pss_Anon:"))


def _children(pid: int) -> Iterator[int]:
    with suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with suppress(OSError), open(f"/proc/{pid}/task/{thread}/children") as file:
                yield from map(int, file.read().split())


if __name__ == "__main__":
    main(sys.argv[1])
