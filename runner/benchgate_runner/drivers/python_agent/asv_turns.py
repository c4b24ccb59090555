"""Takes turns of asv's benchmarks. Its argument is the listing that `asv_plugin.py` wrote.

asv's own runner sets each benchmark up and tears it down, in a forked process as under `asv run`.
"""

from __future__ import annotations

import hashlib
import json
import math
import os
import runpy
import subprocess
import sys
import timeit
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

from .branching import BranchingServer, new_server
from .probes import PROBE, repeat_chance
from .serving import NO_SUCH_BENCHMARK
from .timing import Subject, Unfit

if PROBE == "instructions":
    # Only `mem_` benchmarks need Pympler. It imports NumPy, which takes seconds under Valgrind, or crashes it.
    sys.modules["pympler.asizeof"] = SimpleNamespace(asizeof=None)  # type: ignore[assignment]
    __import__("asv_runner.benchmarks")
    del sys.modules["pympler.asizeof"]

from asv_runner.benchmarks.time import TimeBenchmark
from asv_runner.benchmarks.timeraw import TimerawBenchmark
from asv_runner.discovery import get_benchmark_from_name
from asv_runner.run import _run
from asv_runner.setup_cache import _setup_cache


class Turns:
    def __init__(self, listing: Path) -> None:
        self._listing, self._scratch = json.loads(listing.read_bytes()), listing.parent
        self._server = new_server()

    def take(self) -> None:
        if isinstance(self._server, BranchingServer):
            self._server.branch(lambda name: name.partition("(")[0].rpartition(".")[0])
            self._take()
            self._server.leave()
        else:
            self._take()

    def _take(self) -> None:
        while name := self._server.wanted():
            try:
                self._serve(name)
            except Exception as error:
                self._server.reply(error=_describe(error))

    def _serve(self, name: str) -> None:
        if not (case := self._listing["cases"].get(name)):
            raise Unfit(NO_SUCH_BENCHMARK)
        repeat_chance()
        benchmark = get_benchmark_from_name(self._listing["folder"], case)
        cache = benchmark.setup_cache_key and self._cache(case, benchmark.setup_cache_key)
        if PROBE in ("instructions", "time", "work") and not isinstance(benchmark, TimeBenchmark):
            raise Unfit("its result is not the time of a call")
        if PROBE not in ("", "files") and isinstance(benchmark, TimerawBenchmark):
            raise Unfit("it runs in another process")
        if PROBE or isinstance(benchmark, TimeBenchmark):
            self._serve_calls(name, case, cache, type(benchmark))
        else:
            self._server.serve(name, lambda _, repeats: self._values(case, cache, repeats))

    def _serve_calls(self, name: str, case: str, cache: Path | None, kind: Any) -> None:
        # The child learns that its turns are over from the next benchmark's request, which it must hand back.
        handed_back = self._scratch / f"{os.getpid()}.request"

        def serve(subject: Subject, **warm_up: Any) -> Any:
            self._server.serve_calls(name, subject, **warm_up)
            handed_back.write_text(json.dumps(self._server.request))
            return [], 1

        def timing(benchmark: Any, timer: Any, *_: Any, number: int, warmup_time: float, **__: Any) -> Any:
            has_compiler = sys.implementation.name != "cpython"
            subject = _subject(benchmark, timer, number)
            return serve(subject, seconds=warmup_time) if has_compiler else serve(subject)

        def run(benchmark: Any, *params: Any) -> Any:
            return serve(Subject(benchmark.func, lambda: (params, {}), runs_once=True))

        if issubclass(kind, TimeBenchmark):
            TimeBenchmark.benchmark_timing = timing
        else:
            kind.run = run
        try:
            self._in_child(case, cache)
        except Unfit:
            if not handed_back.exists():
                raise
        self._server.request = json.loads(handed_back.read_bytes())
        handed_back.unlink()

    def _values(self, case: str, cache: Path | None, repeats: int) -> dict[str, Any]:
        """Returns the reply for a benchmark that gives a size or a figure of its own, in place of seconds."""
        return {"seconds": [float(self._in_child(case, cache)) for _ in range(repeats)]}

    def _cache(self, case: str, key: str) -> Path:
        """Returns the folder in which `setup_cache` has run. It serves all sessions that log no files."""
        log = os.environ.get("BENCHGATE_FILE_LOG", "")  # which must show the files that it used
        folder = self._scratch / hashlib.sha256(f"{log}{key}".encode()).hexdigest()
        if not (mark := folder.with_suffix(".done")).exists():
            folder.mkdir(exist_ok=True)
            arguments = self._listing["folder"], case, "{}"
            if log:
                self._fork(folder, lambda: _setup_cache(arguments))
            else:  # a new program, which Callgrind does not slow down
                command = [sys.executable, self._listing["script"], "setup_cache", *arguments]
                done = subprocess.run(command, cwd=folder, capture_output=True)
                if done.returncode:
                    raise Unfit("setup_cache failed: " + done.stderr.decode(errors="replace").strip()[-200:])
            mark.touch()
        return folder

    def _in_child(self, case: str, cache: Path | None) -> Any:
        """Returns what asv's runner gives for this case."""
        with TemporaryDirectory(dir=self._scratch) as empty, TemporaryDirectory(dir=self._scratch) as own:
            result = Path(own, "result")
            arguments = self._listing["folder"], case, json.dumps(self._listing["attributes"]), "None", result
            self._fork(cache or Path(empty), lambda: _run(arguments))
            value = json.loads(result.read_bytes())
        if value is None or (isinstance(value, float) and math.isnan(value)):
            raise Unfit("it was skipped")
        return value

    def _fork(self, folder: Path, work: Callable[[], object]) -> None:
        """Does the work in a child process, and raises `Unfit` if it fails."""
        with TemporaryDirectory(dir=self._scratch) as own:
            failure = Path(own, "failure")
            failure.write_text("its process died")
            if not (child := os.fork()):
                try:
                    os.chdir(folder)
                    repeat_chance()
                    work()
                    failure.unlink()
                except BaseException as error:
                    failure.write_text(_describe(error), "utf-8")
                finally:
                    os._exit(0)
            os.waitpid(child, 0)
            if failure.exists():
                raise Unfit(failure.read_text("utf-8"))


def _subject(benchmark: Any, timer: Any, number: int) -> Subject:
    """`timer` is what asv would time with, and `number` the calls after each set-up, or 0 for any number."""
    if isinstance(benchmark, TimerawBenchmark):
        spent = [0.0]  # as the separate processes report it

        def in_new_process() -> None:
            spent[0] += timer.timeit(number or 1) / (number or 1)

        return Subject(in_new_process, lambda: ((), {}), most_calls=1, timer=lambda: spent[0])

    def set_up() -> Any:
        benchmark.redo_setup()
        return getattr(benchmark, "_build_params", lambda: benchmark._current_params)(), {}

    # asv_runner's own timer sets up before every call. Without a set-up, `number` only sizes a batch.
    most_calls = number if isinstance(timer, timeit.Timer) else 1
    is_renewed = bool(benchmark._setups or benchmark._teardowns)
    return Subject(
        benchmark.func, set_up, most_calls=most_calls * is_renewed, timer=benchmark.timer, disables_gc=True
    )


def _describe(error: BaseException) -> str:
    return str(error) if isinstance(error, Unfit) else f"{type(error).__name__}: {error}"[:400]


def _main(listing: Path) -> None:
    if not getattr(sys.flags, "safe_path", False):
        del sys.path[0]  # asv's benchmarks cannot import from the current folder
    # asv's script decides which entries of PYTHONPATH they can import from.
    script = runpy.run_path(json.loads(listing.read_bytes())["script"])
    script["commands"]["turns"] = lambda _: Turns(listing).take()
    sys.argv[1:] = ["turns"]
    script["main"]()


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
