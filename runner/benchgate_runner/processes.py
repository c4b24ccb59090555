"""Runs a user's command, and leaves nothing of it behind when interrupted."""

import os
import resource
import select
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

import psutil

from benchgate.alerts.references import VARIABLE_PREFIX
from benchgate.client.channel import TOKEN_VARIABLE
from benchgate.errors import InvalidInput

# A command stays in our process group, so that Ctrl-Z and password prompts work. This finds its orphans.
_MARKER = "BENCHGATE_STARTED"
# The code under test has no use for what lets benchgate store results, set a status or send an alert.
_SECRETS = (
    TOKEN_VARIABLE,
    "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
    "GITHUB_TOKEN",
    "GITLAB_TOKEN",
    "BENCHGATE_ADMIN_TOKEN",
    "BENCHGATE_CLICKHOUSE_PASSWORD",
    "BENCHGATE_CLICKHOUSE_URL",
    "BENCHGATE_MAIL_URL",
    "BENCHGATE_NATS_URL",
    "BENCHGATE_WEBHOOK_SECRET",
)
TICK_SECONDS = 0.25
_GRACE_SECONDS, _LOOK_SECONDS = 3.0, 0.01

Watchdog = Callable[[], None]  # called while a command runs; it raises to end the command
_Stream = int | IO[bytes]


class Finished(NamedTuple):
    status: int
    stdout: bytes
    stderr: bytes  # only of a quiet command
    cpu_share: float  # its CPU time, over the time that it took


def execute(
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    watchdog: Watchdog | None = None,
    *,
    quiet: bool = False,
) -> Finished:
    """Runs a command to its end. Unless it is `quiet`, all that it prints is shown on standard error."""
    stdout, cpu_before = bytearray(), cpu_of_children()
    # Each write to a pipe wakes this process, and C++ writes its standard error word by word.
    with (
        TemporaryFile() as errors,
        started(
            command, folder, environment, subprocess.PIPE, errors if quiet else subprocess.PIPE
        ) as process,
    ):
        start = time.perf_counter()
        for pipe, chunk in _chunks(process, watchdog):
            if not quiet:
                sys.stderr.buffer.write(chunk)
                sys.stderr.buffer.flush()
            if pipe is process.stdout:
                stdout += chunk
        cpu_share = (cpu_of_children() - cpu_before) / (time.perf_counter() - start)
        errors.seek(0)
        return Finished(process.returncode, bytes(stdout), errors.read(), cpu_share)


@contextmanager
def started(
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    output: _Stream,
    errors: _Stream = subprocess.STDOUT,
) -> Iterator[subprocess.Popen[bytes]]:
    """Starts a command. Unless it has ended when the block does, it is ended with all that it started."""
    marker, process, has_ended = os.urandom(16).hex(), None, False
    variables = {
        name: text
        for name, text in environment.items()
        if name not in _SECRETS and not name.startswith(VARIABLE_PREFIX)
    } | {_MARKER: marker}
    with ExitStack() as waiting:
        try:  # from before the start, since an interrupt can come while the command is being started
            process = waiting.enter_context(_start(command, folder, variables, output, errors))
            yield process
            has_ended = process.poll() is not None
        finally:
            if not has_ended:
                _end_all(process.pid if process and process.returncode is None else None, marker)


def wait_for(process: subprocess.Popen[bytes], seconds: float) -> None:
    """Waits up to this long for a process to end. `Popen.wait` would sleep up to 50 ms beyond that end."""
    if process.poll() is None:
        os.sched_yield()  # closing its output woke us, often on the processor that it needs for its last step
    if process.poll() is None:
        with suppress(psutil.TimeoutExpired):
            process.returncode = psutil.Process(process.pid).wait(seconds)


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def describe_exit(status: int) -> str:
    return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"


def _start(
    command: Sequence[str], folder: Path, variables: Mapping[str, str], output: _Stream, errors: _Stream
) -> subprocess.Popen[bytes]:
    blocked = signal.pthread_sigmask(signal.SIG_SETMASK, [])
    try:
        return subprocess.Popen(command, cwd=folder, env=variables, stdout=output, stderr=errors)
    except OSError as error:
        cure = "; leave out the quotes, or put `sh -c` before a line of shell" if " " in command[0] else ""
        raise InvalidInput(f"cannot run {shlex.quote(command[0])}: {error.strerror}{cure}") from error
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def _chunks(process: subprocess.Popen[bytes], watchdog: Watchdog | None) -> Iterator[tuple[object, bytes]]:
    """Yields a command's output until it ends, although a server that it started may keep the pipes open."""
    pipes = {pipe.fileno(): pipe for pipe in (process.stdout, process.stderr) if pipe}
    poller, has_ended, next_look = select.poll(), False, 0.0
    for descriptor in pipes:
        poller.register(descriptor, select.POLLIN)
    while not has_ended:
        if not pipes or time.monotonic() >= next_look:  # not at each write, of which a turn has several
            if watchdog:
                watchdog()
            if not pipes:
                wait_for(process, TICK_SECONDS)
            has_ended, next_look = process.poll() is not None, time.monotonic() + TICK_SECONDS
        for descriptor, _ in poller.poll(1000 * TICK_SECONDS) if pipes else ():
            # The last read takes all that a pipe can hold. So large a buffer is slow to get.
            if chunk := os.read(descriptor, 1 << (20 if has_ended else 16)):
                yield pipes[descriptor], chunk
            else:
                poller.unregister(descriptor)
                del pipes[descriptor]


def _end_all(pid: int | None, marker: str) -> None:
    started: set[psutil.Process] = set()
    with suppress(psutil.Error):
        started = {psutil.Process(pid), *psutil.Process(pid).children(recursive=True)} if pid else started
    # Each round looks again, for what was being started during the one before.
    for number in (signal.SIGTERM, signal.SIGKILL, signal.SIGKILL):
        started |= {
            each
            for each in psutil.process_iter(["environ"])
            if (each.info["environ"] or {}).get(_MARKER) == marker
        }
        if not started:
            return
        for each in started:
            with suppress(psutil.Error):
                each.send_signal(number)
        end = time.monotonic() + _GRACE_SECONDS
        while (started := set(filter(_is_alive, started))) and time.monotonic() < end:
            time.sleep(_LOOK_SECONDS)


def _is_alive(process: psutil.Process) -> bool:
    """A container's first process may never reap an orphan, so a zombie is not waited for."""
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
