"""mitata's JSON and console table, versions 0.1 and 1."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from benchgate.formats.document import Document, convert, starts_with_object
from benchgate.formats.logs import number, printed_unit, refuse_cut, stretches
from benchgate.formats.model import Output, Result
from benchgate.formats.namesakes import Block, numbered, under_headings
from benchgate.formats.results import NANOSECONDS, as_texts, failed, listed, measured, on_basis

_HARNESS = "mitata"
_HEADER = re.compile(r"\nbenchmark +(?:avg|time \(avg\)) +\(min … max\) +p75 (?:/ p99| +p99 +p99[59]).*")
_LINE = re.compile(
    r"\n(?:(?:• (?P<group>.*)\n)?-{20,} -+|(?P<name>\S.*?) +(?:(?P<value>\d[\d',]*(?:\.\d+)?) +(?P<unit>\S+)/iter"
    r"|error: (?P<error>.*)))"
)
_OWN_LINE = re.compile(r"^(clk|cpu|runtime): |^ |^summary")


class _Stats(Struct):
    avg: float | None = None
    p25: float | None = None
    p50: float | None = None
    p75: float | None = None
    heap: Any = None
    gc: Any = None
    counters: Any = None


class _Run(Struct):
    name: str = ""
    args: dict[str, Any] | None = None
    stats: _Stats | None = None
    error: Any = None


class _Benchmark(_Run):
    """From version 1 it has runs, and its group is a place in the layout. Before, it was a run itself."""

    group: int | str | None = None
    runs: list[_Run] | None = None


class _Group(Struct):
    name: str | None = None


class _File(Struct):
    benchmarks: list[_Benchmark]
    layout: list[_Group] = []


def read_json(document: Document) -> Iterator[Output]:
    for value in document.objects_with("benchmarks"):
        shapes = [("runs", "alias"), ("name", "baseline", "warmup", "async")]
        if not any(starts_with_object(value["benchmarks"], *keys) for keys in shapes):
            continue
        file = convert(value, _File)
        groups: dict[int | str | None, str | None] = {at: each.name for at, each in enumerate(file.layout)}
        runs = [
            (each.group if isinstance(each.group, str) else groups.get(each.group), run)
            for each in file.benchmarks
            for run in (each.runs if each.runs is not None else [each])
        ]
        noisy = (
            key for _, run in runs for key in ("heap", "gc", "counters") if getattr(run.stats, key, None)
        )
        yield Output(_HARNESS, numbered(_result(*each) for each in runs), left_out=listed("estimates", noisy))


def _name(group: str | None, name: str) -> str:
    return f"{group} > {name}" if group and not group.startswith("$mitata_group") else name


def _result(group: str | None, run: _Run) -> Result:
    name, stats = _name(group, run.name), run.stats
    if stats is None:
        result = failed(
            name, str(run.error.get("message", "") if isinstance(run.error, dict) else run.error or "")
        )
    elif stats.p50 is None:
        result = measured(name, "time", on_basis(NANOSECONDS, "mean"), stats.avg)
    else:
        result = measured(name, "time", NANOSECONDS, stats.p50, interval=(stats.p25, stats.p75))
    result.parameters = as_texts(run.args) or None
    return result


def read_text(document: Document) -> Iterator[Output]:
    log = document.log
    if not _HEADER.search(log) or "\nfile://" in log:  # Deno's table once had these columns
        return
    refuse_cut(log, lambda line: re.search(r"^\S.*  \d", line) and "/iter" not in line)
    blocks = []
    for header, limit in stretches(_HEADER, log):
        group, end, results = None, header.end(), []
        for line in _LINE.finditer(log, end, limit):
            if line["name"] is None:
                group = line["group"]
            elif line["value"]:
                unit = on_basis(printed_unit(line["unit"]), "mean")
                value = number(line["value"].replace("'", ""))
                results.append(measured(_name(group, line["name"]), unit.metric, unit, value))
            elif log.startswith("  ", line.end("name")):  # and not some program's "fatal error: "
                results.append(failed(_name(group, line["name"]), line["error"]))
            end = max(log.find("\n", line.end()), line.end())
        blocks.append(Block(header.start(), end, numbered(results)))
    yield Output(_HARNESS, under_headings(log, blocks, _OWN_LINE))
