"""Takes times and peak memory, and prints each figure beside its floor or peer."""

import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import psutil

_COLUMNS = "{:<64} {:>10} {:>8} {:>7} {:>10}  {}"
HEADINGS = _COLUMNS.format("Work", "Figure", "Peak", "Ratio", "Beside", "which is")
# A child's peak memory starts at its parent's size, so a small process has to be the parent.
_STARTER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass(frozen=True, order=True)
class Cost:
    amount: float  # seconds, or bytes on disk
    megabytes: int = 0  # the peak of the process that did the work; 0 where that says nothing


@dataclass(frozen=True)
class Floor:
    """The least that the same job could cost, or what it costs a peer."""

    what: str
    cost: Cost

    def __add__(self, other: "Floor") -> "Floor":
        both = Cost(self.cost.amount + other.cost.amount, max(self.cost.megabytes, other.cost.megabytes))
        return Floor(f"{self.what} + {other.what}", both)


def duration(taken: float) -> str:
    return f"{taken * 1000:.{0 if taken >= 0.01 else 1}f} ms" if taken < 1 else f"{taken:.2f} s"


def rate_of(count: int) -> Callable[[float], str]:
    return lambda taken: f"{count / taken:,.0f}/s"


def show(
    work: str, cost: Cost, floor: Floor, more: str = "", unit: Callable[[float], str] = duration
) -> None:
    peak = f"{cost.megabytes} MB" if cost.megabytes else ""
    beside = floor.what + (f", in {floor.cost.megabytes} MB" if floor.cost.megabytes else "")
    ratio = f"{cost.amount / floor.cost.amount:,.1f}x"
    remarks = f"{beside} | {more}" if more else beside
    print(_COLUMNS.format(work, unit(cost.amount), peak, ratio, unit(floor.cost.amount), remarks), flush=True)


def show_times(work: str, times: list[float], megabytes: int, floor: Floor) -> None:
    show(work, Cost(median(times), megabytes), floor, f"worst {duration(max(times))}")


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return median(times)


def usual(run: Callable[[], Cost], repeats: int) -> Cost:
    return sorted(run() for _ in range(repeats))[repeats // 2]


def process_cost(folder: Path, *words: object) -> Cost:
    starter = [sys.executable, "-S", "-c", _STARTER, *map(str, words)]
    done = subprocess.run(starter, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    taken, kilobytes = done.stdout.split()
    return Cost(float(taken), int(kilobytes) >> 10)


def peak_megabytes(pid: int) -> int:
    """Since the process started. Only Linux keeps the peak; elsewhere it is the present size."""
    status = Path(f"/proc/{pid}/status")
    if not status.exists():
        return psutil.Process(pid).memory_info().rss >> 20
    return int(status.read_text().partition("VmHWM:")[2].split()[0]) >> 10
