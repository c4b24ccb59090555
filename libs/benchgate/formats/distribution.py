"""Tail latency: a whole distribution kept as a mergeable sketch, and read as percentiles.

The sketch is a DDSketch in its protobuf form, compressed. Its error is relative, so the tail is as accurate
as the middle, and merging loses nothing, so the order of the parts does not matter. Its library is slow to import, so
callers import this module only when they meet a distribution.
"""

import math
import zlib
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ddsketch import DDSketch
from ddsketch.pb import proto
from google.protobuf.message import DecodeError
from msgspec.structs import replace

from benchgate.errors import InvalidInput
from benchgate.formats.model import Result
from benchgate.formats.results import PERCENTILES

_CODEC: Any = proto  # it has no type annotations
_RELATIVE_ACCURACY = 0.001  # far below the smallest change that is worth reporting
_SAME_VALUE = 1 + _RELATIVE_ACCURACY / 10  # samples this close are added as one, which is most of the speed
# A sketch has a bin for every step between its extremes, so these bound its size.
_SMALLEST, _LARGEST = 1e-15, 1e18
_MOST_BYTES = 1 << 20


def as_percentiles(result: Result) -> list[Result]:
    """Returns a result for each percentile of the samples, or the result itself if it has no distribution."""
    if result.quantile or not (result.samples or result.error):
        return [result]
    if result.error:
        return [replace(result, metric=f"{result.metric}_{label}") for label in PERCENTILES]
    return histogram_percentiles(result, _grouped(sorted(result.samples)))


def histogram_percentiles(result: Result, histogram: Iterable[tuple[float, float]]) -> list[Result]:
    """Returns a result for each percentile of (value, count) pairs, which are in the result's unit."""
    sketch = DDSketch(_RELATIVE_ACCURACY)
    for value, count in histogram:
        if not (0 <= value <= _LARGEST and 0 < count <= _LARGEST):
            raise InvalidInput(
                f"{result.name}: {value:g} ({count:g} times) cannot be part of a latency distribution"
            )
        sketch.add(value if value >= _SMALLEST else 0.0, count)
    packed = _packed(sketch)
    return [
        replace(
            result,
            metric=f"{result.metric}_{label}",
            value=_quantile(sketch, quantile),
            samples=(),
            interval=None,
            sketch=packed,
            quantile=quantile,
        )
        for label, quantile in PERCENTILES.items()
    ]


def merged_quantile(sketches: Sequence[bytes], quantile: float) -> float:
    """Returns the quantile of all the sketches' samples together."""
    return _quantile(_merged(sketches), quantile)


def merged_sketch(sketches: Sequence[bytes]) -> bytes:
    return _packed(_merged(sketches))


def _grouped(ordered: list[float]) -> Iterator[tuple[float, float]]:
    start = 0
    while start < len(ordered):
        end = bisect_right(ordered, ordered[start] * _SAME_VALUE, start + 1)
        yield ordered[(start + end) // 2], end - start
        start = end


def _quantile(sketch: DDSketch, quantile: float) -> float:
    value = sketch.get_quantile_value(quantile)
    if value is None:
        raise InvalidInput(f"there is no quantile {quantile}: it must be from 0 to 1, of at least one sample")
    return float(value)


def _packed(sketch: DDSketch) -> bytes:
    return zlib.compress(_CODEC.DDSketchProto.to_proto(sketch).SerializeToString())


def _merged(sketches: Sequence[bytes]) -> DDSketch:
    total = DDSketch(_RELATIVE_ACCURACY)
    mapping = _CODEC.DDSketchProto.to_proto(total).mapping
    farthest_bin = 2 * math.log(_LARGEST, mapping.gamma)
    for packed in sketches:
        try:
            message = _CODEC.pb.DDSketch.FromString(zlib.decompressobj().decompress(packed, _MOST_BYTES))
        except (zlib.error, DecodeError) as error:
            raise InvalidInput("a latency sketch is damaged; submit the samples again") from error
        bins = message.positiveValues
        counts = [message.zeroCount, *bins.contiguousBinCounts]
        if (
            message.mapping != mapping
            or message.negativeValues.contiguousBinCounts
            or abs(bins.contiguousBinIndexOffset) > farthest_bin
            or not all(0 <= count < math.inf for count in counts)
        ):
            raise InvalidInput("a latency sketch was not made by benchgate; submit the samples again")
        total.merge(_CODEC.DDSketchProto.from_proto(message))
    return total
