"""Vitest's JSON: `--outputJson` up to version 4, and the JSON reporter from version 5."""

from collections.abc import Iterator
from pathlib import PureWindowsPath

from msgspec import Struct

from benchgate.formats.document import Document, convert, starts_with_object
from benchgate.formats.model import Output, Result
from benchgate.formats.results import around, failed, measured
from benchgate.model.units import parse_unit

HARNESS = "vitest"
MILLISECONDS = parse_unit("ms")


class _Latency(Struct):
    mean: float | None = None
    moe: float | None = None  # the margin of error
    samples: list[float] | None = None


class _Benchmark(_Latency, kw_only=True):
    name: str
    latency: _Latency | None = None


class _Group(Struct, rename="camel"):
    full_name: str
    benchmarks: list[_Benchmark]


class _File(Struct):
    groups: list[_Group]


class _Comparison(Struct):
    tasks: list[_Benchmark]


class _Test(Struct, rename="camel"):
    title: str
    status: str
    ancestor_titles: list[str] = []
    failure_messages: list[str] | None = None
    benchmarks: list[_Comparison] = []


class _TestFile(Struct, rename="camel"):
    name: str
    assertion_results: list[_Test]


def read(document: Document) -> Iterator[Output]:
    for value in document.objects_with("files"):
        if starts_with_object(value["files"], "groups"):
            groups = [group for file in convert(value["files"], list[_File]) for group in file.groups]
            yield Output(
                HARNESS, [_result(group.full_name, each) for group in groups for each in group.benchmarks]
            )
    for value in document.objects_with("testResults", "numTotalTestSuites"):
        if isinstance(value["testResults"], dict):  # the JSON reporter before 1.6
            suites = convert(value["testResults"], dict[str, list[_Benchmark]])
            yield Output(
                HARNESS, [_result(suite, each) for suite, listed in suites.items() for each in listed]
            )
            continue
        files = convert(value["testResults"], list[_TestFile])
        if any(test.benchmarks for file in files for test in file.assertion_results):
            yield Output(HARNESS, [result for file in files for result in _test_results(file)])


def _test_results(file: _TestFile) -> Iterator[Result]:
    # The path is absolute, so only the file's name is the same on every machine.
    file_name = PureWindowsPath(file.name).name
    for test in file.assertion_results:
        path = " > ".join([file_name, *test.ancestor_titles, test.title])
        yield from (_result(path, task) for comparison in test.benchmarks for task in comparison.tasks)
        if test.status == "failed":
            yield failed(path, "".join((test.failure_messages or [])[:1]).partition("\n")[0])


def _result(group: str, benchmark: _Benchmark) -> Result:
    name = f"{group} > {benchmark.name}" if group else benchmark.name
    latency = benchmark.latency or benchmark
    if latency.mean is None:
        return failed(name, "it threw before it was measured")
    interval = around(latency.mean, latency.moe)
    return measured(
        name, "time", MILLISECONDS, latency.mean, samples=latency.samples or (), interval=interval
    )
