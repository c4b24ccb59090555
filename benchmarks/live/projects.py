"""The four projects: the same benchmarks in each language, and how each is run."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

# Nanoseconds (microseconds in Python and JavaScript), branches, allocation, two threads, sleep, a costly
# set-up, a library's code, and memory traffic.
_QUICK = ("checksum", "parse", "allocate", "derive", "poll", "lookup", "sort", "copy")
# The first takes about a second.
BENCHMARKS = {"quick": _QUICK, "full": (*_QUICK, "simulate", "multiply", "format", "recurse")}
OUTPUT = "results.json"


@dataclass(frozen=True)
class Project:
    language: str  # also its folder under sources/
    work_file: str  # the code under test, with a constant such as PARSE_WORK for each benchmark
    commands: dict[str, str]  # by size
    short_command: str  # with batches so short that some escape any disturbance
    name_form: str  # of a benchmark; `name` is in lower case, and `Name` has a capital
    filter_form: str  # the flags that choose one benchmark
    output_flags: str  # the flags that write OUTPUT; with none, the harness prints its results
    read_times: Callable[[str], Iterator[tuple[str, float]]]  # names with times, from those results
    unused_function: str
    unused_statement: str
    build: str = ""
    small_percent: int = 5
    # By kind of pull request, the sleep of `poll` and what replaces it.
    polls: dict[str, tuple[str, str]] = field(default_factory=dict)

    def harness_name(self, benchmark: str) -> str:
        return self.name_form.format(name=benchmark, Name=benchmark.title())


def benchmark_of(name: str) -> str:
    """Returns which of `BENCHMARKS` a harness's full name stands for."""
    (benchmark,) = (each for each in BENCHMARKS["full"] if each in name.lower())
    return benchmark


def _pytest_times(text: str) -> Iterator[tuple[str, float]]:
    return ((each["name"], each["stats"]["min"]) for each in json.loads(text)["benchmarks"])


def _go_times(text: str) -> Iterator[tuple[str, float]]:
    return ((name, float(time) / 1e9) for name, time in re.findall(r"(Benchmark\w+).*?([\d.]+) ns/op", text))


def _google_times(text: str) -> Iterator[tuple[str, float]]:
    runs = json.loads(text)["benchmarks"]
    return ((each["name"], each["real_time"] / 1e9) for each in runs if each["run_type"] == "iteration")


def _vitest_times(text: str) -> Iterator[tuple[str, float]]:
    groups = (group for file in json.loads(text)["files"] for group in file["groups"])
    return ((each["name"], each["min"] / 1e3) for group in groups for each in group["benchmarks"])


_PYTHON = Project(
    language="python",
    work_file="work.py",
    commands={
        "quick": "pytest --benchmark-min-time=0.0001 --benchmark-max-time=0.15",
        "full": "pytest --benchmark-min-time=0.0001 --benchmark-max-time=6",
    },
    short_command="pytest --benchmark-min-time=0.0001 --benchmark-max-time=0.05",
    name_form="test_{name}",
    filter_form="-k {}",
    output_flags=f"--benchmark-json={OUTPUT}",
    read_times=_pytest_times,
    unused_function="def unused{number}(x):\n{body}    return x\n\n\n",
    unused_statement="    x = (x ^ x >> 3) * {}\n",
    polls={
        "sleep": ("time.sleep(0.0002)", "time.sleep(0.00025)"),
        "trade": ("time.sleep(0.0002)", "time.sleep(0.0001), checksum()"),
    },
)
_GO = Project(
    language="go",
    work_file="work.go",
    commands={
        "quick": "go test -run ^$ -bench . -benchmem -benchtime 50ms -count 3",
        "full": "go test -run ^$ -bench . -benchmem -count 4",
    },
    short_command="go test -run ^$ -bench . -benchtime 2ms -count 5",
    name_form="Benchmark{Name}",
    filter_form="-bench {}",
    output_flags="",
    read_times=_go_times,
    # The linker drops a function that nothing refers to.
    unused_function="func unused{number}(x uint64) uint64 {{\n{body}\treturn x\n}}\n\n"
    "var Hook{number} func(uint64) uint64\n\nfunc init() {{ Hook{number} = unused{number} }}\n\n",
    unused_statement="\tx = (x ^ x>>3) * {}\n",
    polls={  # Go sleeps for a millisecond at least
        "sleep": ("Sleep(200 *", "Sleep(time.Duration(200+i/19*5000) *"),
        "trade": ("time.Sleep(200 *", "mix(1, 2000)\n\t\ttime.Sleep(time.Duration(i%2*200) *"),
    },
)
_CPP = Project(
    language="cpp",
    work_file="work.cc",
    commands={
        "quick": "./bench --benchmark_min_time=0.05 --benchmark_repetitions=3",
        "full": "./bench --benchmark_repetitions=8",
    },
    short_command="./bench --benchmark_min_time=0.002 --benchmark_repetitions=5",
    name_form="BM_{name}",
    filter_form="--benchmark_filter={}",
    output_flags=f"--benchmark_out={OUTPUT}",
    read_times=_google_times,
    unused_function="uint64_t unused{number}(uint64_t x) {{\n{body}  return x;\n}}\n\n",
    unused_statement="  x = (x ^ x >> 3) * {};\n",
    build="sh build.sh",
    polls={
        "sleep": ("usleep(200)", "usleep(250)"),
        "trade": ("usleep(200)", "if (mix(i + 1, 50) && i % 2) usleep(200)"),
    },
)
_JAVASCRIPT = Project(
    language="javascript",
    work_file="work.js",
    commands={
        "quick": "env BENCH_MILLISECONDS=120 npx vitest bench",
        "full": "env BENCH_MILLISECONDS=4000 npx vitest bench",
    },
    short_command="env BENCH_MILLISECONDS=100 npx vitest bench",
    name_form="{name}",
    filter_form="-t {}",
    output_flags=f"--outputJson={OUTPUT}",
    read_times=_vitest_times,
    unused_function="export function unused{number}(x) {{\n{body}  return x;\n}}\n\n",
    unused_statement="  x = Math.imul(x ^ (x >> 3), {});\n",
    small_percent=10,
)
PROJECTS = {each.language: each for each in (_PYTHON, _GO, _CPP, _JAVASCRIPT)}
SOURCES = Path(__file__).with_name("sources")
