"""What BenchmarkTools.jl saves: groups of trials, or of their estimates."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from benchgate.errors import InvalidInput
from benchgate.formats.document import Document, convert
from benchgate.formats.model import Output, Result
from benchgate.formats.namesakes import numbered
from benchgate.formats.provenance import stated
from benchgate.formats.results import BYTES, COUNT, NANOSECONDS, measured

HARNESS = "julia"  # as github-action-benchmark names it, so that its histories continue
_DEEPEST = 100  # groups in groups

_Saved = tuple[str, dict[str, Any]]  # a type's name, and its fields


class _Trial(Struct):
    times: list[float] = []
    time: float | None = None  # of an estimate
    memory: float | None = None
    allocs: float | None = None


def read(document: Document) -> Iterator[Output]:
    for value in document.arrays_with("Julia", "BenchmarkTools"):
        versions, saved = convert(value, tuple[dict[str, str], list[_Saved]])
        results = numbered(result for each in saved for result in _results((), each))
        toolchain = stated(julia=versions["Julia"], benchmarktools=versions["BenchmarkTools"])
        yield Output(HARNESS, results, toolchain=toolchain)


def allocation_results(name: str, memory: float | None, allocations: float | None) -> Iterator[Result]:
    if memory is not None:
        yield measured(name, "allocated_bytes", BYTES, memory)
    if allocations is not None:
        yield measured(name, "allocations", COUNT, allocations)


def _results(path: tuple[str, ...], saved: _Saved) -> Iterator[Result]:
    kind, fields = saved[0].removeprefix("BenchmarkTools."), saved[1]
    if len(path) > _DEEPEST:
        raise InvalidInput("the groups are nested too deeply")
    if kind == "BenchmarkGroup":
        for key, member in convert(fields.get("data"), dict[str, _Saved]).items():
            yield from _results((*path, key), member)
    elif kind in ("Trial", "TrialEstimate"):
        if not path:
            raise InvalidInput("a lone trial has no name; put it in a BenchmarkGroup, and save that")
        name, trial = "/".join(path), convert(fields, _Trial)
        yield measured(name, "time", NANOSECONDS, trial.time, samples=trial.times)
        yield from allocation_results(name, trial.memory, trial.allocs)
