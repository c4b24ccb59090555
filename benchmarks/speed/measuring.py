"""What benchgate itself adds to a round of turns, in which both sides have the same code.

Its share is its own processor time, which includes starting processes, any time that it sleeps, and what a worktree's
import hook adds to a start of Python. A timed command has no harness, so there its share is all that is not the
command. The floor is the timed batches, and as many starts of the bare harness.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, chdir, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

from benchgate.client.git import Git
from benchgate.model.settings import Settings
from benchgate.stats.defaults import TIMING_FLOOR
from benchgate_runner.bisecting.reference import iteration_seconds
from benchgate_runner.clock import Clock
from benchgate_runner.drivers.driver import Driver, Session, Turn
from benchgate_runner.drivers.timed import Timed
from benchgate_runner.harness import Harness
from benchgate_runner.processes import cpu_of_children
from benchgate_runner.sides import Sides
from benchgate_runner.turns.rounds import Rounds
from benchgate_runner.turns.schedule import Case, take_rounds
from benchmarks.speed.figures import Cost, Floor, seconds, show
from benchmarks.speed.stage import git

_SIZES = (3, 200)
_PATIENCE, _LIMIT = 4, 8  # seconds for the rounds of each suite
_GO = "var sink int\nfunc work(b *testing.B) { for i := 0; i < b.N*5000; i++ { sink = sink*31 + i } }\n"
_CPP = """#include <benchmark/benchmark.h>
void work(benchmark::State& state) {
    for (auto _ : state) for (int i = 0; i < 5000; i++) benchmark::DoNotOptimize(i);
}
"""
_SLEEP = ["sleep", "0.05"]


@dataclass(frozen=True)
class _Suite:
    title: str
    harness: Harness
    files: dict[str, str]
    bare: Sequence[str] = ()  # starts the harness, and times next to nothing


def measure(folder: Path) -> None:
    for size in _SIZES:
        print(f"A round of turns, of a suite of {size} benchmarks:")
        for suite in _suites(size):
            (checkout := folder / f"{suite.title}{size}").mkdir()
            for name, text in suite.files.items():
                (checkout / name).write_text(text)
            for words in (["init"], ["add", "."], ["commit", "--message", "Add benchmarks"]):
                git(checkout, *words)
            with chdir(checkout):
                _measure_in(Git(checkout), suite)


def _suites(size: int) -> Iterator[_Suite]:
    numbers = range(size)
    tests = "".join(f"def test_{each}(benchmark): benchmark(sum, range(500))\n" for each in numbers)
    # These come with benchgate's own tests, and would flatter its share.
    pytest = [sys.executable, "-m", "pytest", "-pno:hypothesispytest", "-pno:anyio", "-pno:codspeed"]
    bare = [*pytest, "--benchmark-disable", "-k", "test_0"]
    yield _Suite("pytest", Harness(pytest), {"test_suite.py": tests}, bare)

    cases = "".join(f"func Benchmark{each}(b *testing.B) {{ work(b) }}\n" for each in numbers)
    files = {"go.mod": "module suite\n", "suite_test.go": f'package suite\nimport "testing"\n{_GO}{cases}'}
    harness = Harness(["go", "test", "-bench", "."], build_command="go test -c -o suite")
    yield _Suite("Go", harness, files, ["./suite", "-test.bench=^Benchmark0$", "-test.benchtime=1x"])

    harness = Harness(["./suite"], build_command="c++ -O1 -o suite suite.cc -lbenchmark_main -lbenchmark")
    files = {"suite.cc": f"{_CPP}BENCHMARK(work)->DenseRange(1, {size});\n"}
    bare = ["./suite", "--benchmark_filter=^work/1$", "--benchmark_min_time=1e-9"]
    yield _Suite("Google Benchmark", harness, files, bare)

    timed = [Timed(f"sleep {each}", _SLEEP) for each in numbers]
    yield _Suite("--time, of 50 ms", Harness(timed=timed), {"README": ""})


def _measure_in(repository: Git, suite: _Suite) -> None:
    assert not suite.harness.build()
    with Sides(repository, suite.harness, repository.resolve("HEAD"), Settings()) as sides:
        sides.keeps_base = False
        base, head, names = sides.base, sides.head, sides.head.names()
        [iteration] = iteration_seconds(head, names[:1]).values()  # all are alike
        cases = [
            Case(
                Rounds((name, name), iteration, TIMING_FLOOR, head.is_resident), {"time": TIMING_FLOOR}, False
            )
            for name in names
        ]
        spent = _Spent()
        with spent.watching(base), spent.watching(head), patch("time.sleep", spent.sleep):
            own = time.process_time()
            whole = seconds(partial(take_rounds, base, head, cases, len(cases), Clock(_PATIENCE, _LIMIT)))
            own = time.process_time() - own + spent.slept
        # The two processes of a resident harness start side by side.
        count, starts = spent.sessions / 2 if head.is_resident else spent.turns, 0.0
        if suite.bare:
            starts = count * _start_seconds(suite.bare, Path(), os.environ)
        else:
            own = whole - spent.timed - spent.entering
        if (tree := sides.base_tree).hook.folder.exists():
            own += max(count * _start_seconds(suite.bare, tree.folder, tree.environment) - starts, 0)
    shares = {
        "timed": spent.timed,
        "the harness's start and collection": starts,
        "its warm-up and set-up": max(whole - spent.timed - starts - own, 0),
        "benchgate": own,
    }
    rounds = spent.sessions / 2
    floor = Floor("the batches + bare starts", Cost((spent.timed + starts) / rounds))
    split = ", ".join(f"{part} {amount / whole:.1%}" for part, amount in shares.items() if amount)
    show(f"  {suite.title}", Cost(whole / rounds), floor, split)


def _start_seconds(command: Sequence[str], folder: Path, environment: Mapping[str, str]) -> float:
    """Returns a command's least processor time, which is steadier than its wall time."""
    spent = [cpu_of_children()]
    for _ in range(5):
        subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)
        spent.append(cpu_of_children())
    return min(after - before for before, after in pairwise(spent))


class _Spent:
    """What the drivers' sessions have done."""

    def __init__(self) -> None:
        self.sessions = self.turns = 0
        self.timed = self.entering = self.slept = 0.0
        self._sleep = time.sleep

    def sleep(self, length: float) -> None:
        self.slept += length
        self._sleep(length)

    def watching(self, driver: Driver) -> AbstractContextManager[object]:
        start = driver.session

        @contextmanager
        def session(names: Sequence[str], seed: int) -> Iterator[Session]:
            self.sessions += 1
            with start(names, seed) as real:
                yield _Watched(real, self)

        return patch.object(driver, "session", session)


@dataclass(frozen=True)
class _Watched:
    session: Session
    spent: _Spent

    def enter(self, name: str) -> None:
        self.spent.entering += seconds(partial(self.session.enter, name))

    def leave(self) -> None:
        self.session.leave()

    def turn(self, name: str, iterations: int, repeats: int) -> Turn:
        turn = self.session.turn(name, iterations, repeats)
        self.spent.turns += 1
        self.spent.timed += iterations * sum(turn.results[0].samples)
        return turn
