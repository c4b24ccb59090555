"""The wall-time results that CodSpeed's plugins write."""

from collections.abc import Iterator

from msgspec import Struct, field

from benchgate.formats.document import Document, convert
from benchgate.formats.model import Output, Result
from benchgate.formats.namesakes import numbered
from benchgate.formats.provenance import stated
from benchgate.formats.results import NANOSECONDS, measured, without_addresses


class _Stats(Struct):
    median_ns: float | None = None
    q1_ns: float | None = None
    q3_ns: float | None = None
    rounds: int = 0


class _Benchmark(Struct):
    name: str
    stats: _Stats
    uri: str = ""


class _Creator(Struct):
    name: str = ""
    version: str = ""


class _File(Struct):
    benchmarks: list[_Benchmark]
    creator: _Creator = field(default_factory=_Creator)


def read(document: Document) -> Iterator[Output]:
    for value in document.objects_with("benchmarks", "instrument"):
        if isinstance(value["instrument"], dict) and value["instrument"].get("type") == "walltime":
            file = convert(value, _File)
            plugin = stated(codspeed=f"{file.creator.name} {file.creator.version}")
            yield Output("codspeed", numbered(map(_result, file.benchmarks)), toolchain=plugin)


def _result(benchmark: _Benchmark) -> Result:
    name, stats = without_addresses(benchmark.uri or benchmark.name), benchmark.stats
    interval = (stats.q1_ns, stats.q3_ns) if stats.rounds != 1 else None
    return measured(name, "time", NANOSECONDS, stats.median_ns, interval=interval)
