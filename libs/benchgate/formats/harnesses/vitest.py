"""Vitest's JSON, and the tables that `vitest bench` prints."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import PureWindowsPath

from msgspec import Struct

from benchgate.formats.document import Document, convert, starts_with_object
from benchgate.formats.logs import NUMBER, number, refuse_cut
from benchgate.formats.model import Output, Result
from benchgate.formats.namesakes import FILE, numbered
from benchgate.formats.results import MILLISECONDS, around, failed, measured, on_basis, parameterized

_HARNESS = "vitest"
_MEDIAN = on_basis(MILLISECONDS, "median")

_HEADER = re.compile(r" name +hz +min +max +mean ")
_SYMBOL = r"[^\x00-\x7f]{1,3}"
_BULLET = re.compile(rf"^{_SYMBOL} ")
_NUMBERS = re.compile(rf"( (?<=\S ) *+{NUMBER}(?: ++{NUMBER}){{7}}) +[^\d\s]*({NUMBER})% +\d+(.*)")
# A file, a suite or a test: a tick, perhaps a project, the name, perhaps a count, and how long it took.
_TITLE = re.compile(rf"( +){_SYMBOL} (?:\|.*?\| | \S+  )?(.*?)(?: \(\d+[^()]*\))?(?: [\d.]+m?s)?")
_SUMMARY = re.compile(r"\n  \S.* - (.+)((?:\n    \S+x faster than .*)+)")


class _Latency(Struct, gc=False):
    mean: float | None = None
    moe: float | None = None  # the margin of error
    samples: list[float] | None = None
    median: float | None = None
    p50: float | None = None  # the same, from version 5
    p75: float | None = None


class _Benchmark(_Latency, kw_only=True):
    name: str
    latency: _Latency | None = None


class _Group(Struct, gc=False, rename="camel"):
    full_name: str
    benchmarks: list[_Benchmark]


class _File(Struct, gc=False):
    groups: list[_Group]
    filepath: str = ""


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


def read_json(document: Document) -> Iterator[Output]:
    """Reads `--outputJson`, up to version 4, and the JSON reporter."""
    for value in document.objects_with("files"):
        if starts_with_object(value["files"], "groups"):
            results = [
                _result(group.full_name, benchmark, file.filepath)
                for file in convert(value["files"], list[_File])
                for group in file.groups
                for benchmark in group.benchmarks
            ]
            yield Output(_HARNESS, numbered(results))
    for value in document.objects_with("testResults", "numTotalTestSuites"):
        if isinstance(value["testResults"], dict):  # the JSON reporter before 1.6
            groups = convert(value["testResults"], dict[str, list[_Benchmark]])
            yield Output(_HARNESS, numbered(_result(key, each) for key in groups for each in groups[key]))
            continue
        files = convert(value["testResults"], list[_TestFile])
        if any(test.benchmarks for file in files for test in file.assertion_results):
            yield Output(
                _HARNESS, [result for file in files for result in of_file(file.name, _test_results(file))]
            )


def of_file(path: str, results: Iterable[Result]) -> list[Result]:
    """Returns one file's results, with what tells them from namesakes."""
    return numbered(parameterized(results, {}, ((FILE, path),)))


def _test_results(file: _TestFile) -> Iterator[Result]:
    # The path is absolute, so only the file's name is the same on every machine.
    file_name = PureWindowsPath(file.name).name
    for test in file.assertion_results:
        path = " > ".join([file_name, *test.ancestor_titles, test.title])
        yield from (_result(path, task) for comparison in test.benchmarks for task in comparison.tasks)
        if test.status == "failed":
            yield failed(path, "".join((test.failure_messages or [])[:1]).partition("\n")[0])


def _result(group: str, benchmark: _Benchmark, file: str = "") -> Result:
    name = f"{group} > {benchmark.name}" if group else benchmark.name
    latency = benchmark.latency or benchmark
    mean, typical = latency.mean, latency.p50 if latency.median is None else latency.median
    if mean is None:
        result = failed(name, "it threw before it was measured")
    elif typical is None and not latency.samples:
        result = measured(name, "time", MILLISECONDS, mean, interval=around(mean, latency.moe))
    else:
        # The mean takes in every pause of the process, and its margin of error says nothing of the median.
        interval = around(typical, latency.p75 - typical) if typical is not None and latency.p75 else None
        result = measured(name, "time", _MEDIAN, typical, samples=latency.samples or (), interval=interval)
    result.source = ((FILE, file),)
    return result


def read_text(document: Document) -> Iterator[Output]:
    log = document.log
    if not _HEADER.search(log):
        return
    results: dict[tuple[str, str], Result] = {}  # Vitest prints a table again as its file finishes
    titles: dict[int, str] = {}  # by indentation
    in_table = False
    seen: Counter[str] = Counter()  # in the table
    for line in log.split("\n"):
        if in_table and "%" in line and (row := _NUMBERS.search(line)):
            if "(baseline)" not in row[3]:
                benchmark = _BULLET.sub("", line[: row.start()].strip())
                name = " > ".join([*titles.values(), benchmark])
                seen[name] += 1
                results[name, row[1]] = result = _printed_result(name, row)
                result.source = (("occurrence", str(seen[name])),)
        elif title := _TITLE.fullmatch(line.rstrip()):
            depth = len(title[1])
            seen.clear()
            titles = {outer: text for outer, text in titles.items() if outer < depth} | {depth: title[2]}
        else:
            in_table = bool(_HEADER.search(line) or (in_table and line.strip()))
    # A cut can take "(baseline)" off a row that looks whole.
    refuse_cut(log, lambda line: in_table and ("x] " in log or not _NUMBERS.search(line)))
    for group, comparisons in _SUMMARY.findall(log):
        for name in re.findall(r"NaNx faster than (.*)", comparisons):
            results[group, name] = failed(f"{group} > {name}", "it threw before it was measured")
    yield Output(_HARNESS, list(results.values()))


def _printed_result(name: str, row: re.Match[str]) -> Result:
    cells = row[1].split()
    hertz, mean = number(cells[0]), number(cells[3])
    # Both columns are rounded to a few decimals, so the larger number is the more precise.
    value = 1000 / hertz if hertz > mean >= 0 else mean
    return measured(name, "time", MILLISECONDS, value, interval=around(value, value * number(row[2]) / 100))
