"""An embedded store's recent answers. No other process writes there, so one holds until a write from this one."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from threading import Lock

import pyarrow as pa
from cachetools import LRUCache

_KEPT_BYTES = 16 << 20
_ENTRY_BYTES = 4096  # an answer's key and schema
_TABLE = re.compile(r"\b(?:FROM|JOIN)\s+(\w+)")


class Answers:
    def __init__(self) -> None:
        self._kept: LRUCache[object, pa.Table] = LRUCache(
            _KEPT_BYTES, lambda each: each.nbytes + _ENTRY_BYTES
        )
        self._versions: dict[str, object] = {}  # by table
        self._lock = Lock()

    def get(self, sql: str, parameters: Mapping[str, object], ask: Callable[[], pa.Table]) -> pa.Table:
        """Returns the answer to a query, and asks only if its tables have been written to since the last time."""
        with self._lock:
            versions = [self._versions.setdefault(table, object()) for table in _TABLE.findall(sql)]
            answer = self._kept.get(key := (sql, repr(parameters), *versions))
        if answer is None:
            answer = ask()
            with self._lock, suppress(ValueError):  # it is too large to keep
                self._kept[key] = answer
        return answer

    @contextmanager
    def writing(self, table: str | None = None) -> Iterator[None]:
        """Outdates the answers from this table, or from all, when the block ends. A write that fails may be stored."""
        try:
            yield
        finally:
            with self._lock:
                for each in [table] if table else list(self._versions):
                    self._versions.pop(each, None)
