"""What paired runs, `bisect` and `backfill` take beyond their harness, on the embedded store."""

import subprocess
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.speed import floors
from benchmarks.speed.figures import seconds, show
from benchmarks.speed.stage import command, git

_BACKFILLED = 10
# It notes where it ran, and prints Go's format with 1% of noise. `level` holds the first benchmark's time.
_HARNESS = """pwd >> "$1"
awk -v seed="$(wc -l < "$1")" -v count="$2" '{
    srand(seed)
    for (number = 0; number < count; number++)
        for (repeat = 0; repeat < 5; repeat++)
            printf "BenchmarkCase%d\\t1000\\t%.3f ns/op\\n", number, (number ? 100 : $1) * (1 + rand() / 30)
}' level
"""


def measure(folder: Path) -> None:
    # A worktree with Python files also gets an environment of its own.
    for files, suffix, commits, benchmarks in [(20, "go", 16, 10), (5000, "py", 1000, 1000)]:
        (checkout := folder / suffix).mkdir()
        git(checkout, "init", "--initial-branch=main")
        git(checkout, "fast-import", stdin="".join(_commits(files, suffix, commits)))
        git(checkout, "switch", "--create", "feature", "main")
        git(checkout, "reset", "--hard")
        git(checkout, "commit", "--allow-empty", "--message", "Propose")
        print(
            f"{files:,} .{suffix} files, {commits:,} commits and {benchmarks:,} benchmarks, less the harness:"
        )
        _measure_in(checkout, commits, benchmarks)


def _measure_in(checkout: Path, commits: int, benchmarks: int) -> None:
    log = checkout.with_suffix(".log")
    harness = ["sh", "harness.sh", str(log), str(benchmarks)]
    own_time = seconds(partial(subprocess.run, harness, cwd=checkout, capture_output=True, check=True), 9)

    def beyond_harness(work: str, words: list[str], *steps: floors.Step) -> None:
        log.unlink()
        cost = command(checkout, *words, "--", *harness)
        places = log.read_text().splitlines()
        floor = floors.python(
            checkout, *steps, floors.checking_out(len(set(places) - {str(checkout.resolve())}))
        )
        show(work, replace(cost, amount=cost.amount - len(places) * own_time), floor, f"{len(places)} runs")

    store = floors.calling(), floors.querying(checkout / ".benchgate")
    beyond_harness("  run --paired", ["run", "--paired"], *store)
    ends = ["--good", f"main~{commits - 1}", "--bad", "main"]
    beyond_harness("  bisect", ["bisect", *ends, "--benchmark", "BenchmarkCase0"], floors.NUMPY)
    beyond_harness(
        f"  backfill of {_BACKFILLED} commits", ["backfill", f"main~{_BACKFILLED - 1}", "main"], *store
    )


def _commits(files: int, suffix: str, count: int) -> Iterator[str]:
    """For `git fast-import`. Each changes one file, and the one a third of the way along is 20% slower."""
    sources = [f"project/part{number % 50}/module{number}.{suffix}" for number in range(files)]
    for number in range(count):
        changed = sources if not number else [sources[number % files]]
        texts = {name: f"# {name} as of commit {number}\n" * 50 for name in changed}
        texts |= {"harness.sh": _HARNESS, "level": "100\n" if number < count // 3 else "120\n"}
        yield f"commit refs/heads/main\ncommitter bench <bench@example.com> {1_700_000_000 + number} +0000\n"
        yield "data 6\nChange\n"
        yield from (f"M 644 inline {name}\ndata {len(text)}\n{text}\n" for name, text in texts.items())
