"""pytest-benchmark's `--benchmark-json` and `--benchmark-save` files."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from benchgate.formats.document import Document, convert, starts_with_object
from benchgate.formats.model import Output, Result
from benchgate.formats.provenance import platform_context, stated, stated_machine
from benchgate.formats.results import SECONDS, as_texts, listed, measured, without_addresses

HARNESS = "pytest-benchmark"


class _Stats(Struct):
    mean: float | None = None
    median: float | None = None
    q1: float | None = None
    q3: float | None = None
    rounds: int = 0
    data: list[Any] = []


class _Benchmark(Struct):
    name: str
    stats: _Stats
    fullname: str = ""
    params: dict[str, Any] | None = None
    extra_info: dict[str, Any] | None = None


class _Cpu(Struct):
    brand_raw: str | None = None
    brand: str | None = None  # before py-cpuinfo 6
    count: int | None = None


class _MachineInfo(Struct):
    system: str | None = None
    machine: str | None = None
    python_implementation: str | None = None
    python_version: str | None = None
    cpu: _Cpu | str | None = None


class _File(Struct):
    benchmarks: list[_Benchmark]
    machine_info: _MachineInfo = field(default_factory=_MachineInfo)
    version: str | None = None


def read(document: Document) -> Iterator[Output]:
    for value in document.objects_with("benchmarks"):
        if not value.keys() >= {"machine_info", "commit_info"} and not _is_own(value):
            continue
        file = convert(value, _File)
        info = file.machine_info
        cpu = info.cpu if isinstance(info.cpu, _Cpu) else _Cpu(info.cpu)
        yield Output(
            HARNESS,
            [_result(benchmark) for benchmark in file.benchmarks],
            platform_context(info.system, info.machine),
            stated_machine(cpu.brand_raw or cpu.brand, cpu.count),
            stated(
                python=info.python_version,
                python_implementation=info.python_implementation,
                pytest_benchmark=file.version,
            ),
            left_out=listed("extra_info", (key for each in file.benchmarks for key in each.extra_info or ())),
        )


def _is_own(file: dict[str, Any]) -> bool:
    if not starts_with_object(file["benchmarks"], "name", "stats"):
        return "machine_info" in file and isinstance(file["benchmarks"], list)
    first = file["benchmarks"][0]
    # Other tools have `stats` too, in other units.
    is_named_so = "machine_info" in file or "fullname" in first
    return (
        is_named_so
        and isinstance(first["stats"], dict)
        and not first["stats"].keys().isdisjoint(("mean", "median"))
    )


def _result(benchmark: _Benchmark) -> Result:
    stats = benchmark.stats
    # A list that was shortened after the run no longer stands for the rounds, but the summary does.
    whole = len(stats.data) >= stats.rounds and set(map(type, stats.data)) <= {float, int}
    result = measured(
        without_addresses(benchmark.fullname or benchmark.name),
        "time",
        SECONDS,
        stats.mean if stats.median is None else stats.median,
        samples=convert(stats.data, list[float]) if whole else (),
        interval=(stats.q1, stats.q3) if stats.rounds != 1 else None,
    )
    result.parameters = {
        key: without_addresses(text) for key, text in as_texts(benchmark.params).items()
    } or None
    return result
