"""hyperfine's `--export-json`, schemas 1 and 2."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from benchgate.formats.document import Document, convert, starts_with_object
from benchgate.formats.model import Output, Result
from benchgate.formats.namesakes import numbered
from benchgate.formats.provenance import platform_context, stated
from benchgate.formats.results import (
    BYTES,
    COUNT,
    SECONDS,
    as_texts,
    failed,
    measured,
    parameterized,
    told_apart,
    with_parameters,
)
from benchgate.model.units import metric_name, parse_unit

_METRICS = {
    "time_wall_clock": "time",
    "time_cpu": "cpu_time",
    "memory_peak_resident": "peak_bytes",
    "cpu_cycles": "cycles",
}
_OWN_FIELDS = ("times", "stddev", "user", "measurements")
# The kernel splits CPU time between these by sampling, so only their sum is steady.
_PARTS_OF_CPU_TIME = ("time_user", "time_system")


class _Quantity(Struct):
    value: float
    unit: str = "count"


class _Command(Struct):
    command: str
    parameters: dict[str, Any] = {}
    # Schema 1.
    mean: float | None = None
    median: float | None = None
    min: float | None = None
    max: float | None = None
    user: float | None = None
    system: float | None = None
    times: list[float] | None = None
    memory_usage_byte: list[float] | None = None
    exit_codes: list[int | None] = []
    # Schema 2.
    name: str | None = None
    environment: dict[str, str] = {}
    measurements: list[dict[str, _Quantity | int | None]] = []


class _Metadata(Struct):
    hyperfine_version: str | None = None
    platform: dict[str, str] = {}


class _Export(Struct):
    results: list[_Command]
    metadata: _Metadata = field(default_factory=_Metadata)


def read(document: Document) -> Iterator[Output]:
    for value in document.objects_with("results"):
        if not any(starts_with_object(value["results"], "command", key) for key in _OWN_FIELDS):
            continue
        export = convert(value, _Export)
        platform = export.metadata.platform
        results: list[Result] = []
        for name, command in told_apart(export.results, _name, _name_with_parameters):
            parameters = _parameters(command)
            source = tuple(parameters.items()) or (("command", command.command),)
            results += parameterized(_results(name, command), parameters, source)
        yield Output(
            "hyperfine",
            numbered(results),  # one command may come with several `--prepare`s, which the file leaves out
            platform_context(platform.get("os"), platform.get("architecture")),
            toolchain=stated(hyperfine=export.metadata.hyperfine_version),
        )


def _name(command: _Command) -> str:
    return command.name or command.command


def _name_with_parameters(command: _Command) -> str:
    return with_parameters(_name(command), _parameters(command))  # which most commands hold already


def _parameters(command: _Command) -> dict[str, str]:
    values = {
        key: value.get("value") if isinstance(value, dict) else value
        for key, value in command.parameters.items()
    }
    return as_texts(values) | command.environment


def _results(name: str, command: _Command) -> Iterator[Result]:
    codes = [*command.exit_codes, *(run.get("exit_code", 0) for run in command.measurements)]
    if bad := [code for code in codes if code != 0]:
        how = "was killed by a signal" if bad[0] is None else f"exited with {bad[0]}"
        yield failed(name, f"the command {how} in {len(bad)} of {len(codes)} runs")
    elif command.measurements:
        samples: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
        for run in command.measurements:
            for key, quantity in run.items():
                if isinstance(quantity, _Quantity) and key not in _PARTS_OF_CPU_TIME:
                    samples[_METRICS.get(key) or metric_name(key), quantity.unit].append(quantity.value)
        for (metric, unit), values in samples.items():
            yield measured(name, metric, COUNT if unit == "count" else parse_unit(unit), samples=values)
    else:
        value = command.mean if command.median is None else command.median
        times, extremes = command.times or (), (command.min, command.max)
        yield measured(name, "time", SECONDS, value, samples=times, interval=None if times else extremes)
        if command.user is not None and command.system is not None:
            yield measured(name, "cpu_time", SECONDS, command.user + command.system)
        if command.memory_usage_byte and any(command.memory_usage_byte):
            yield measured(name, "peak_bytes", BYTES, samples=command.memory_usage_byte)
