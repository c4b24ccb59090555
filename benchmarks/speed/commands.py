"""Whole commands, start-up included."""

import random
import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.speed.stage import command, duration, seconds, serving, show_command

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

    bare = f"Python alone {duration(seconds(lambda: subprocess.run([sys.executable, '-c', '']), _REPEATS))}"
    show_command("benchgate --help", partial(command, folder, "--help"), _REPEATS, bare)
    git("init", "--initial-branch=main")
    with serving(folder / "served") as server:
        where = ("--server", server.address)
        submit = partial(at_a_new_commit, "submit", "out.txt", *where)
        show_command("submit of 100 results to a server", submit, _REPEATS)
        show_command("check of them", partial(command, folder, "check", *where), _REPEATS)
    run = partial(at_a_new_commit, "run", "--max-runs", "1", "--", "cat", "out.txt")
    show_command("run on the embedded store, around a harness that takes no time", run, _REPEATS)
    for count in (100, 10_000):
        for name in ("old.txt", "new.txt"):
            (folder / name).write_text(_go_output(count))
        compare = partial(command, folder, "compare", "old.txt", "new.txt")
        show_command(f"compare, {count:,} benchmarks x 10 repeats", compare)


def _go_output(benchmarks: int) -> str:
    names = [f"BenchmarkCase{number}" for number in range(benchmarks) for _ in range(10)]
    return "".join(f"{name}\t1000\t{_random.gauss(100, 1):.3f} ns/op\n" for name in names) + "PASS\n"
