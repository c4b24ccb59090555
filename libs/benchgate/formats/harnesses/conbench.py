"""BenchDB and Conbench results: submissions, and what their APIs give back."""

import json
import zlib
from collections.abc import Iterator
from typing import Annotated, Any

from msgspec import Meta, Struct

from benchgate.errors import InvalidInput
from benchgate.formats.document import Document, convert, naming, starts_with_object
from benchgate.formats.model import Origin, Output, Result
from benchgate.formats.open_units import open_unit
from benchgate.formats.provenance import platform_context, stated, stated_machine, unix_time
from benchgate.formats.results import (
    as_texts,
    failed,
    measured,
    parameterized,
    with_parameters,
)
from benchgate.model.directions import Direction

_HARNESS = "conbench"
_TELLTALE_FIELDS = {"tags", "stats", "run_id", "github", "machine_info", "batch_id", "timestamp"}
_PAGE_FIELDS = ("data", "results", "items")
_OPENING_FIELDS = {"tags", "stats", *_PAGE_FIELDS}
# What a submission may hold. A server's answer may hold anything.
_FIELDS = {
    "": "tags context info github run_id timestamp machine_info cluster_info stats error run_tags run_name "
    "run_reason batch_id optional_benchmark_info validation change_annotations submission_key",
    "github": "repository commit branch pr_number",
    "cluster_info": "name info optional_info",
    "stats": "data unit times time_unit iterations min max mean median stdev q1 q3 iqr",
    "machine_info": "name architecture_name kernel_name os_name os_version cpu_model_name "
    "cpu_l1d_cache_bytes cpu_l1i_cache_bytes cpu_l2_cache_bytes cpu_l3_cache_bytes cpu_core_count "
    "cpu_thread_count gpu_count cpu_frequency_max_hz memory_bytes gpu_product_names",
}
_ALLOWED = {part: frozenset(names.split()) for part, names in _FIELDS.items()}


class _Stats(Struct):
    data: list[float | None] | None = None
    unit: str | None = None


class _Github(Struct):
    repository: str | None = None
    commit: str | None = None
    branch: str | None = None
    pr_number: Annotated[int, Meta(ge=0, lt=1 << 31)] | None = None


class _Commit(Struct):
    sha: str | None = None
    repository: str | None = None


class _Hardware(Struct):
    os_name: str | None = None
    architecture_name: str | None = None
    cpu_model_name: str | None = None
    cpu_thread_count: int | None = None


class _Cluster(Struct):
    name: str
    info: dict[str, Any] | None = None


class _Record(Struct):
    tags: dict[str, str | float | int | bool | None]
    stats: _Stats | None = None
    error: dict[str, Any] | str | None = None
    context: dict[str, Any] | None = None
    info: dict[str, Any] | None = None
    github: _Github | None = None
    machine_info: _Hardware | None = None
    cluster_info: _Cluster | None = None
    run_id: str | None = None
    run_name: str | None = None
    run_reason: str | None = None
    run_tags: dict[str, Any] | None = None
    batch_id: str | None = None
    timestamp: str | None = None
    change_annotations: dict[str, Any] | None = None
    # Only in a server's answer.
    commit: _Commit | None = None
    commit_repo_url: str | None = None
    hardware: _Hardware | None = None
    data: list[float | None] | None = None
    unit: str | None = None
    less_is_better: bool | None = None


def read(document: Document) -> Iterator[Output]:
    for value in document.json_values:
        if isinstance(value, dict) and _OPENING_FIELDS.isdisjoint(value):
            continue
        page = _page(value)
        records = page or (value if isinstance(value, list) else [value])
        if not _are_records(records):
            continue
        for position, record in enumerate(records, 1):
            with naming(f"result {position}"):
                fields = convert(record, dict[str, Any])
                from_server = page is not None or "id" in fields or "links" in fields
                if not from_server:
                    _refuse_unknown_fields(fields)
                yield _output(convert(fields, _Record), from_server, document.higher_is_better)


def _page(value: object) -> list[Any] | None:
    listings = map(value.get, _PAGE_FIELDS) if isinstance(value, dict) else ()
    return next(filter(_are_records, listings), None)


def _are_records(value: Any) -> bool:
    if not starts_with_object(value) or "benchmarks" in value[0]:
        return False
    found = _TELLTALE_FIELDS & value[0].keys()
    return found >= {"tags", "stats"} or (len(found) >= 3 and bool(found & {"tags", "stats"}))


def _refuse_unknown_fields(record: dict[str, Any]) -> None:
    for part, allowed in _ALLOWED.items():
        fields = record.get(part) if part else record
        if isinstance(fields, dict) and (unknown := fields.keys() - allowed):
            path = f"{part}.{min(unknown)}".lstrip(".")
            raise InvalidInput(f"unknown field {path!r}; use one of {', '.join(sorted(allowed))}")


def _output(record: _Record, from_server: bool, higher_is_better: bool) -> Output:
    parameters = as_texts(record.tags)
    if from_server:
        parameters.pop("id", None)  # the database's key for the case
    if "name" not in parameters:
        raise InvalidInput("tags.name is missing; it names the benchmark")
    name = with_parameters(parameters.pop("name"), parameters)
    begins_level = (record.change_annotations or {}).get("begins_distribution_change") is True
    hardware = record.machine_info or record.hardware or _Hardware()
    return Output(
        _HARNESS,
        list(parameterized([_result(record, name, higher_is_better)], parameters)),
        as_texts(record.context) | platform_context(hardware.os_name, hardware.architecture_name),
        stated_machine(hardware.cpu_model_name, hardware.cpu_thread_count),
        as_texts(record.info),
        _origin(record),
        new_levels=[name] if begins_level else [],
        machine_key=_cluster_key(record.cluster_info) if record.cluster_info else "",
    )


def _cluster_key(cluster: _Cluster) -> str:
    return f"{cluster.name}-{zlib.crc32(json.dumps(cluster.info or {}, sort_keys=True).encode()):08x}"


def _result(record: _Record, name: str, higher_is_better: bool) -> Result:
    stats = record.stats or _Stats()
    data, printed_unit = stats.data or record.data or [], stats.unit or record.unit
    unit = open_unit(printed_unit or "s", higher_is_better)
    if record.less_is_better is not None:
        unit = unit.directed(Direction(record.less_is_better))
    if record.error is not None:
        reason = (
            record.error if isinstance(record.error, str) else json.dumps(record.error, ensure_ascii=False)
        )
        return failed(name, reason if record.error else "", unit.metric, unit)
    if record.stats is None and record.data is None:
        raise InvalidInput("it has neither stats nor error; give one of them")
    samples = [sample for sample in data if sample is not None]
    if not samples or len(samples) < len(data):
        return failed(name, "the result is partial: not every iteration finished", unit.metric, unit)
    if not printed_unit:
        raise InvalidInput('stats.unit is missing; give one, such as "s" or "B/s"')
    return measured(name, unit.metric, unit, samples=samples)


def _origin(record: _Record) -> Origin:
    github, commit = record.github or _Github(), record.commit or _Commit()
    time = unix_time(record.timestamp or "")
    if record.timestamp and time is None:
        raise InvalidInput(f"timestamp {record.timestamp!r} is not a time; write it as 2024-01-31T12:00:00Z")
    return Origin(
        repository=github.repository or record.commit_repo_url or commit.repository or "",
        commit=github.commit or commit.sha or "",
        branch=(github.branch or "").rpartition(":")[2],  # written as "owner:branch"
        pull_request=github.pr_number or 0,
        run_id=record.run_id or "",
        batch_id=record.batch_id or "",
        tags=stated(name=record.run_name, reason=record.run_reason) | as_texts(record.run_tags),
        unix_time=time,
    )
