"""Whole commands, start-up included."""

import random
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks.speed.stage import command, duration, seconds, serving, show

_REPEATS = 7
_random = random.Random(0)


def measure(folder: Path) -> None:
    def git(*words: str) -> None:
        identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"]
        subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True)

    def at_a_new_commit(*words: str) -> tuple[float, str]:
        git("commit", "--allow-empty", "--message", "Change")
        (folder / "out.txt").write_text(_go_output(100))
        return command(folder, *words)

    bare = seconds(lambda: subprocess.run([sys.executable, "-c", ""]), _REPEATS)
    _show_median("benchgate --help", lambda: command(folder, "--help"), f"Python alone {duration(bare)}")
    git("init", "--initial-branch=main")
    with serving(folder / "served") as server:
        where = ("--server", server.address)
        _show_median(
            "submit of 100 results to a server", lambda: at_a_new_commit("submit", "out.txt", *where)
        )
        _show_median("check of them", lambda: command(folder, "check", *where))
    _show_median(
        "run on the embedded store, around a harness that takes no time",
        lambda: at_a_new_commit("run", "--max-runs", "1", "--", "cat", "out.txt"),
    )
    for count in (100, 10_000):
        for name in ("old.txt", "new.txt"):
            (folder / name).write_text(_go_output(count))
        _show_once(
            f"compare, {count:,} benchmarks x 10 repeats", command(folder, "compare", "old.txt", "new.txt")
        )
    for commits, series in [(200, 100), (1000, 1000), (20_000, 50)]:
        _write_history(folder / "history.csv", commits, series)
        where = ("--repo", "imported", "--data", f"store{commits}")
        size = f"{series:,} series x {commits:,} commits"
        _show_once(f"import, {size}", command(folder, "import", "history.csv", *where))
        if commits <= 1000:
            _show_once(f"backtest of 50 commits under 7 rules, {size}", command(folder, "backtest", *where))


def _show_once(work: str, outcome: tuple[float, str]) -> None:
    show(work, duration(outcome[0]), outcome[1])


def _show_median(work: str, run: Callable[[], tuple[float, str]], beside: str = "") -> None:
    taken, memory = sorted(run() for _ in range(_REPEATS))[_REPEATS // 2]
    show(work, duration(taken), "; ".join(filter(None, [beside, memory])))


def _go_output(benchmarks: int) -> str:
    names = [f"BenchmarkCase{number}" for number in range(benchmarks) for _ in range(10)]
    return "".join(f"{name}\t1000\t{_random.gauss(100, 1):.3f} ns/op\n" for name in names) + "PASS\n"


def _write_history(path: Path, commits: int, series: int) -> None:
    with path.open("w") as file:
        print("commit", *(f"case{number} [ns]" for number in range(series)), sep=",", file=file)
        for _ in range(commits):
            values = (f"{_random.gauss(100, 1):.3f}" for _ in range(series))
            print(_random.randbytes(20).hex(), *values, sep=",", file=file)
