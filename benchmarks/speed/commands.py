"""Whole commands, start-up included."""

import random
from functools import partial
from pathlib import Path

from benchmarks.speed import floors
from benchmarks.speed.figures import Cost, show, usual
from benchmarks.speed.stage import command, git, serving

_REPEATS = 7
_random = random.Random(0)


def measure(folder: Path) -> None:
    def at_a_new_commit(*words: str) -> Cost:
        git(folder, "commit", "--allow-empty", "--message", "Change")
        (folder / "out.txt").write_text(_go_output(100))
        return command(folder, *words)

    bare = partial(floors.python, folder, repeats=_REPEATS)
    show("benchgate --help", usual(partial(command, folder, "--help"), _REPEATS), bare())
    git(folder, "init", "--initial-branch=main")
    with serving(folder / "served") as server:
        where, call = ("--server", server.address), bare(floors.calling())
        submit = partial(at_a_new_commit, "submit", "out.txt", *where)
        show("submit of 100 results to a server", usual(submit, _REPEATS), call)
        show("check of them", usual(partial(command, folder, "check", *where), _REPEATS), call)
    run = usual(partial(at_a_new_commit, "run", "--max-runs", "1", "--", "cat", "out.txt"), _REPEATS)
    floor = bare(floors.calling(), floors.querying(folder / ".benchgate"))
    show("run on the embedded store, around a harness that takes no time", run, floor)
    for count in (100, 10_000):
        for name in ("old.txt", "new.txt"):
            (folder / name).write_text(_go_output(count))
        cost = usual(partial(command, folder, "compare", "old.txt", "new.txt"), 3)
        floor = bare(floors.NUMPY, floors.splitting("old.txt", "new.txt"))
        show(f"compare, {count:,} benchmarks x 10 repeats", cost, floor)


def _go_output(benchmarks: int) -> str:
    names = [f"BenchmarkCase{number}" for number in range(benchmarks) for _ in range(10)]
    return "".join(f"{name}\t1000\t{_random.gauss(100, 1):.3f} ns/op\n" for name in names) + "PASS\n"
