"""Converts columns to and from Arrow, buffer to buffer, since `pyarrow.array` and `to_numpy` import pandas."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, DTypeLike, NDArray

from benchgate.model.arrays import Repeats

_CHUNK_BYTES = 1 << 20


class Ids(tuple[int, ...]):
    """An Array(UInt64). A list is an Array(String), and a NumPy array an Array(Float64)."""


def from_values(values: list[Any]) -> pa.Array:
    """Returns a column whose type follows from its first value. Whole numbers must not be negative."""
    match values[0]:
        case str():
            return texts(values)
        case bytes():
            return blobs(values)
        case int():
            return numbers(values, np.uint64)
        case float():
            return numbers(values, np.float64)
        case np.ndarray():
            return lists(Repeats(np.concatenate(values), np.cumsum([0, *map(len, values)])))
    items = [item for value in values for item in value]
    return pa.LargeListArray.from_arrays(
        numbers(np.cumsum([0, *map(len, values)]), np.int64),
        numbers(items, np.uint64) if isinstance(values[0], Ids) else texts(items),
    )


def numbers(values: ArrayLike, dtype: DTypeLike) -> pa.Array:
    array = np.ascontiguousarray(values, dtype)
    return pa.Array.from_buffers(pa.from_numpy_dtype(array.dtype), len(array), [None, pa.py_buffer(array)])


def microseconds(values: ArrayLike) -> pa.Array:
    """Returns a column of times, from Unix microseconds."""
    return numbers(values, np.int64).view(pa.timestamp("us", "UTC"))


def blobs(values: Iterable[bytes]) -> pa.Array:
    values = list(values)
    return _binary(np.fromiter(map(len, values), np.int64, len(values)), b"".join(values))


def texts(values: Iterable[str]) -> pa.Array:
    return blobs(value.encode() for value in values)


def repeated_text(value: str, count: int) -> pa.Array:
    data = value.encode()
    return _binary(np.full(count, len(data)), data * count)


def sparse_blobs(values: Mapping[int, bytes], count: int) -> pa.Array:
    """Returns `count` entries, empty apart from those that `values` holds by position."""
    lengths = np.zeros(count, np.int64)
    lengths[list(values)] = [len(value) for value in values.values()]
    return _binary(lengths, b"".join(values[position] for position in sorted(values)))


def lists(repeats: Repeats) -> pa.Array:
    return pa.LargeListArray.from_arrays(
        numbers(repeats.offsets, np.int64), numbers(repeats.values, np.float64)
    )


def _binary(lengths: NDArray[np.int64], data: bytes) -> pa.Array:
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    return pa.Array.from_buffers(
        pa.large_binary(), len(lengths), [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    )


def read_numbers(column: pa.ChunkedArray, dtype: DTypeLike) -> NDArray[Any]:
    return np.concatenate([np.empty(0, dtype), *(np.from_dlpack(chunk) for chunk in column.chunks)])


def read_lists(column: pa.ChunkedArray) -> Repeats:
    counts = [np.diff(np.from_dlpack(chunk.offsets)) for chunk in column.chunks]
    values = [np.from_dlpack(chunk.values) for chunk in column.chunks]
    return Repeats(np.concatenate([np.empty(0), *values]), np.cumsum(np.concatenate([[0], *counts])))


def read_blobs(column: pa.ChunkedArray) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """Returns the entries end to end, and the offsets at which they begin and the last ends."""
    chunks = [(np.frombuffer(e.buffers()[1], np.int32, len(e) + 1), e.buffers()[2]) for e in column.chunks]
    data = np.concatenate([np.frombuffer(values, np.uint8, offsets[-1]) for offsets, values in chunks])
    return data, np.cumsum(np.concatenate([[0], *(np.diff(offsets) for offsets, _ in chunks)]))


def read_sparse_blobs(column: pa.ChunkedArray) -> dict[int, bytes]:
    """Returns the entries that are not empty, by position."""
    found: dict[int, bytes] = {}
    start = 0
    for chunk in column.chunks:
        offsets = np.frombuffer(chunk.buffers()[1], np.int32, len(chunk) + 1)
        if offsets[-1]:
            found |= {
                start + index: chunk[index].as_py() for index in np.flatnonzero(np.diff(offsets)).tolist()
            }
        start += len(chunk)
    return found


def arrow_stream(batch: pa.RecordBatch) -> bytes | Iterable[bytes]:
    """Returns the batch as an Arrow stream: whole if it is small, else uncopied, as chunks that can be read again."""
    sink = _Buffers()
    with pa.ipc.new_stream(pa.PythonFile(sink, "w"), batch.schema) as writer:
        writer.write_batch(batch)
    return b"".join(sink.views) if sum(map(len, sink.views)) <= _CHUNK_BYTES else sink


class _Buffers:
    """A file that keeps what it is given by reference."""

    closed = False

    def __init__(self) -> None:
        self.views: list[memoryview] = []

    def write(self, data: bytes | pa.Buffer) -> None:
        self.views.append(memoryview(data))

    def close(self) -> None:
        self.closed = True

    def __iter__(self) -> Iterator[bytes]:
        for view in self.views:
            for start in range(0, len(view), _CHUNK_BYTES):
                yield view[start : start + _CHUNK_BYTES].tobytes()
