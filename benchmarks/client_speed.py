"""Times `import` of a million points, and `submit` of 100 results to a server, as whole commands."""

import random
import resource
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BENCHGATE = [sys.executable, "-m", "benchgate_cli"]
SHAPES = ((1000, 1000), (20_000, 50))  # commits and series
SUBMITS = 15


def timed(folder: Path, *command: str) -> tuple[float, float]:
    """Seconds on the clock and of processor time."""
    began, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - began, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def time_import(folder: Path, commits: int, series: int, rng: random.Random) -> None:
    lines = [",".join(["commit", *(f"case{index} [ns]" for index in range(series))])]
    for _ in range(commits):
        lines.append(
            ",".join([rng.randbytes(20).hex(), *(f"{rng.gauss(100, 1):.3f}" for _ in range(series))])
        )
    (folder / "history.csv").write_text("\n".join(lines))
    clock, processor = timed(
        folder, *BENCHGATE, "import", "history.csv", "--repo", "r", "--data", f"store{commits}"
    )
    print(
        f"import {commits:,} commits x {series:,} series: {clock:.1f} s, {processor:.1f} s of processor time"
    )


def time_submit(folder: Path, rng: random.Random) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    git = ("git", "-c", "user.name=bench", "-c", "user.email=bench@example.com")
    timed(folder, *git, "init", "--initial-branch=main")
    serve = [*BENCHGATE, "serve", "--listen", address, "--data", "served"]
    with subprocess.Popen(serve, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            times = []
            for _ in range(SUBMITS):
                timed(folder, *git, "commit", "--allow-empty", "--message", "Change")
                lines = [f"BenchmarkCase{index} 1000 {rng.gauss(100, 1):.3f} ns/op" for index in range(100)]
                (folder / "out.txt").write_text("\n".join([*lines, "PASS\n"]))
                times.append(timed(folder, *BENCHGATE, "submit", "out.txt", "--server", address))
        finally:
            server.terminate()
    clock, processor = map(statistics.median, zip(*times, strict=True))
    print(f"submit 100 results, median: {clock:.2f} s, {processor:.2f} s of processor time")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        time_submit(Path(name), random.Random(0))
        for shape in SHAPES:
            time_import(Path(name), *shape, random.Random(0))
