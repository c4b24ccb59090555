"""Works out which series a batch's rows belong to. Run after run names the same ones, so answers are kept."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import repeat
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached

from benchgate.errors import InvalidInput
from benchgate.model.arrays import Bools, Floats
from benchgate.model.identity import series_id
from benchgate.model.limits import MAX_PARAMETER_CHARACTERS
from benchgate.model.results import Series, SeriesIds
from benchgate.model.units import NEVER_NEGATIVE_UNITS, parse_unit
from benchgate.v1.ingest_pb2 import ResultBatch
from benchgate.v1.records_pb2 import Environment
from benchgate_ingest.validation import check_lengths, tidy_environment

_CACHE_BYTES = 64 << 20
_BYTES_PER_ROW = 300
_UNPACKED_SERIES = 50_000
# Each has an entry per result. They, and `samples`, differ from run to run.
MEASURED_COLUMNS = (
    "values",
    "sample_counts",
    "interval_lows",
    "interval_highs",
    "errors",
    "skipped",
    "sketches",
)


@dataclass(frozen=True, slots=True)
class Layout:
    """The series that a batch's rows belong to. Uploads share it, so nothing may change it."""

    names: bytes  # the batch without its numbers
    environment: Environment
    series: dict[int, Series]
    ids: SeriesIds  # this and the rest have an entry per row
    scales: Floats  # to the canonical unit
    never_negative: Bools
    size: int  # about how much memory it holds


class UploadedSeries(Mapping[int, Series]):
    """The series of an upload. As objects they are ten times their size on the wire, so most of many stay packed."""

    def __init__(self) -> None:
        self._unpacked: dict[int, Series] = {}
        self._packed: dict[tuple[str, bytes], None] = {}

    def add(self, repository: str, layout: Layout) -> None:
        if len(self._unpacked) < _UNPACKED_SERIES:
            self._unpacked.update(layout.series)
        else:
            self._packed[repository, layout.names] = None

    def in_parts(self) -> Iterator[Mapping[int, Series]]:
        """Yields the series a part at a time. One may be in several parts."""
        yield self._unpacked
        for key in self._packed:
            yield _layout(*key).series

    @cached_property
    def _all(self) -> dict[int, Series]:
        """Every series, unpacked. Only the wording of an error needs this."""
        return {key: series for part in self.in_parts() for key, series in part.items()}

    def __getitem__(self, key: int) -> Series:
        return self._all[key]

    def __iter__(self) -> Iterator[int]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)


def layout_of(repository: str, batch: ResultBatch) -> Layout:
    names = ResultBatch()
    names.CopyFrom(batch)
    for column in (*MEASURED_COLUMNS, "samples"):
        names.ClearField(column)  # type: ignore[arg-type]
    return _layout(repository, names.SerializeToString(deterministic=True))


def check_column(batch: ResultBatch, column: str, *, is_optional: bool = True) -> None:
    count, length = len(batch.names), len(getattr(batch, column))
    if length != count and (length or not is_optional):
        raise InvalidInput(f"a batch has {count} names but {length} {column}; give one for each result")


@cached(LRUCache(_CACHE_BYTES, lambda layout: layout.size), lock=Lock())
def _layout(repository: str, names: bytes) -> Layout:
    batch = ResultBatch.FromString(names)
    for column in ("units", "metrics", "lower_is_better", "parameters", "quantiles"):
        check_column(batch, column, is_optional=column != "units")
    tidy_environment(batch.environment)
    described = list(
        map(
            _describe,
            repeat(repository),
            repeat(batch.environment.id),
            batch.names,
            batch.metrics or repeat(""),
            batch.units,
            batch.lower_is_better or repeat(None),
            batch.parameters or repeat(""),
            batch.quantiles or repeat(0.0),
        )
    )
    ids, series, scales, never_negative = zip(*described, strict=True) if described else ((), (), (), ())
    return Layout(
        names,
        batch.environment,
        dict(zip(ids, series, strict=True)),
        np.array(ids, np.uint64),
        np.array(scales),
        np.array(never_negative, np.bool_),
        size=3 * len(names) + _BYTES_PER_ROW * (len(ids) + 20),
    )


@lru_cache(maxsize=1 << 17)  # for suites whose runs each lack other benchmarks
def _describe(
    repository: str,
    environment: int,
    name: str,
    metric: str,
    unit_text: str,
    lower_is_better: bool | None,
    parameters: str,
    quantile: float,
) -> tuple[int, Series, float, bool]:
    if not name.strip():
        raise InvalidInput("a result has no name")
    check_lengths("a benchmark's name, metric or unit", [name, metric, unit_text])
    if len(parameters) > MAX_PARAMETER_CHARACTERS:
        raise InvalidInput(
            f"{name}: the parameters are over {MAX_PARAMETER_CHARACTERS:,} characters; shorten them"
        )
    if not 0 <= quantile < 1:
        raise InvalidInput(f"{name}: the quantile is {quantile}; give a fraction, such as 0.99")
    unit = parse_unit(unit_text)
    direction = unit.lower_is_better if lower_is_better is None else lower_is_better
    series = Series(name, metric or unit.metric, unit.name, direction, environment, parameters, quantile)
    return (
        series_id(repository, environment, *series[:4]),
        series,
        unit.scale,
        unit.name in NEVER_NEGATIVE_UNITS,
    )
