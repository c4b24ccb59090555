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
        compare = partial(command, folder, "compare", "old.txt", "new.txt")
        floor = bare(floors.NUMPY, floors.splitting("old.txt", "new.txt"))
        show(f"compare, {count:,} benchmarks x 10 repeats", usual(compare, 3), floor)
    for options in (["--json"], ["--markdown", "notes.md"]):
        show(f"  with {options[0]}", usual(partial(compare, *options), 3), floor)
    for files in (50, 50_000):
        _measure_init(folder / f"repository{files}", files)


def _measure_init(folder: Path, files: int) -> None:
    """The repository has a Python project with benchmarks for each thousand files."""
    for number in range(files):
        (path := folder / f"project{number // 1000}/part{number // 50}/file{number}.py").parent.mkdir(
            parents=True, exist_ok=True
        )
        path.write_text("def test_it(benchmark):\n    pass\n" if number % 50 == 0 else "VALUE = 1\n")
    for project in folder.glob("project*"):
        (project / "pyproject.toml").write_text("[project]\nname = 'shop'\n")
    git(folder, "init", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "commit", "--message", "Start")
    search = floors.Step("git grep", "import subprocess; subprocess.run(['git', 'grep', '-l', 'benchmark'])")
    cost = usual(partial(command, folder, "init", "--dry-run", "--forge", "github"), 3)
    show(f"init, {files:,} files", cost, floors.python(folder, search, repeats=3))


def _go_output(benchmarks: int) -> str:
    names = [f"BenchmarkCase{number}" for number in range(benchmarks) for _ in range(10)]
    return "".join(f"{name}\t1000\t{_random.gauss(100, 1):.3f} ns/op\n" for name in names) + "PASS\n"
