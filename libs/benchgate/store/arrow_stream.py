"""Columns as the bytes of an Arrow stream, without a copy of the large ones."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

_CHUNK_BYTES = 1 << 20


def arrow_stream(batch: pa.RecordBatch) -> bytes | Iterable[bytes]:
    """Returns the stream whole if it is small, and else as chunks that can be iterated more than once."""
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
