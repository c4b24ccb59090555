"""airspeed velocity's result files, versions 1 and 2."""

import itertools
import math
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import Struct

from benchgate.errors import InvalidInput
from benchgate.formats.document import Document, convert, naming, read_json_file
from benchgate.formats.model import Origin, Output, Result
from benchgate.formats.open_units import open_unit
from benchgate.formats.provenance import platform_context, stated, stated_machine
from benchgate.formats.results import as_texts, failed, measured, skipped, without_addresses
from benchgate.model.units import Unit, parse_unit

_KINDS = {"time": ("time", "s"), "mem": ("bytes", "B"), "peakmem": ("peak_bytes", "B")}
_OWN_FIELDS = {"result_columns", "env_name"}
_OWN_NAME = re.compile(r"(?:^|\.)(?:time|timeraw|mem|peakmem|track)_")
_MOST_COMBINATIONS = 100_000  # a failed benchmark lists none, so the file's size does not bound them


class _Row(Struct):
    result: list[float | None] | float | None = None
    params: list[list[Any]] | None = None
    samples: list[list[float] | None] | None = None
    stats_q_25: list[float | None] | None = None
    stats_q_75: list[float | None] | None = None
    stats: list[dict[str, Any] | None] | dict[str, Any] | None = None  # version 1
    version: Any = None  # of the benchmark: a hash of its source, unless its author sets one


class _Definition(Struct):
    unit: str = ""
    param_names: list[str] = []


class _File(Struct):
    commit_hash: str
    results: dict[str, Any]
    result_columns: list[str] = []
    params: dict[str, Any] = {}
    date: float | None = None
    env_name: str = ""
    python: str | None = None
    benchmark_version: dict[str, Any] = {}  # version 1


def read(document: Document) -> Iterator[Output]:
    for value in document.objects_with("results", "commit_hash"):
        if not isinstance(value["results"], dict) or not (
            value.keys() & _OWN_FIELDS or any(map(_OWN_NAME.search, value["results"]))
        ):
            continue
        file = convert(value, _File)
        definitions = _definitions(document.path)
        results: list[Result] = []
        for name, entry in file.results.items():
            with naming(name):
                definition = convert(definitions.get(name, {}), _Definition)
                row = _row(entry, file.result_columns)
                row.version = file.benchmark_version.get(name) if row.version is None else row.version
                results += _results(name, row, definition, document.higher_is_better)
        facts = as_texts(file.params)
        context = platform_context(facts.get("os"), facts.get("arch"))
        if document.path and _has_other_environments(document.path):
            context["environment"] = file.env_name or document.path.stem.partition("-")[2]
        count = re.fullmatch("[0-9]{1,6}", facts.get("num_cpu", ""))
        machine = stated_machine(facts.get("cpu"), int(count[0]) if count else None)
        toolchain = stated(python=file.python, environment=file.env_name)
        time = file.date / 1000 if file.date and math.isfinite(file.date) else None
        origin = Origin(commit=file.commit_hash, unix_time=time)
        yield Output("asv", results, context, machine, toolchain, origin)


def _definitions(path: Path | None) -> dict[str, Any]:
    """Returns the content of benchmarks.json, which lies above the machines' folders."""
    for folder in path.absolute().parents[:2] if path else ():
        if (listing := folder / "benchmarks.json").is_file():
            return _read_definitions(listing, listing.stat().st_mtime_ns)
    return {}


@lru_cache(maxsize=1)
def _read_definitions(listing: Path, _modified: int) -> dict[str, Any]:
    value = read_json_file(listing)
    return value if isinstance(value, dict) else {}


def _has_other_environments(path: Path) -> bool:
    """Whether the commit has results of several environments, which are then different series."""
    commit = re.match(r"[0-9a-f]{8}-", path.name)
    return commit is not None and len(list(path.parent.glob(f"{commit[0]}*.json"))) > 1


def _row(entry: object, columns: list[str]) -> _Row:
    if isinstance(entry, list) and columns:
        return convert(dict(zip(columns, entry, strict=False)), _Row)  # trailing empty columns are left out
    row = convert(entry if isinstance(entry, dict) else {"result": entry}, _Row)
    stats = [each or {} for each in (row.stats if isinstance(row.stats, list) else [row.stats])]
    row.stats_q_25 = convert([each.get("q_25") for each in stats], list[float | None])
    row.stats_q_75 = convert([each.get("q_75") for each in stats], list[float | None])
    return row


def _results(name: str, row: _Row, definition: _Definition, higher_is_better: bool) -> Iterator[Result]:
    metric, unit = _metric_and_unit(name, definition, higher_is_better)
    choices = [[without_addresses(str(choice)) for choice in values] for values in row.params or []]
    count = math.prod(map(len, choices))
    if row.result == [None]:
        row.result = None  # it failed before any combination ran
    if count > _MOST_COMBINATIONS or (isinstance(row.result, list) and len(row.result) != count):
        raise InvalidInput("its results do not match its parameters; run asv again")
    values = row.result if isinstance(row.result, list) else [row.result] * count
    columns = (row.samples or [], row.stats_q_25 or [], row.stats_q_75 or [])
    rows = itertools.zip_longest(itertools.product(*choices), values, *columns)
    for combination, value, samples, low, high in itertools.islice(rows, count):
        case = f"{name}({', '.join(combination)})" if combination else name
        if value is None:
            result = failed(case, "the benchmark failed; see asv's log", metric, unit)
        elif math.isnan(value):
            result = skipped(case, "", metric, unit)
        else:
            result = measured(case, metric, unit, value, samples=samples or (), interval=(low, high))
        result.parameters = dict(zip(definition.param_names, combination, strict=False)) or None
        result.version = "" if row.version is None else str(row.version)
        yield result


def _metric_and_unit(name: str, definition: _Definition, higher_is_better: bool) -> tuple[str, Unit]:
    """Returns the metric and unit that a function's prefix implies. Only `track_` chooses its own unit."""
    function = name.rpartition(".")[2].lower()
    for prefix, (metric, printed_unit) in _KINDS.items():
        if function.startswith(prefix):
            return metric, parse_unit(printed_unit)
    unit = open_unit("" if definition.unit == "unit" else definition.unit, higher_is_better, name=name)
    return unit.metric, unit
