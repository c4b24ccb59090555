"""The catalog of series. A series never changes, so what has been read stays right."""

from collections.abc import Collection, Iterable, Mapping
from threading import Lock

import numpy as np
from cachetools import LRUCache

from benchgate.model.results import Series
from benchgate.store import columns
from benchgate.store.database import Database
from benchgate.store.faults import damaged

_REPOSITORIES_IN_MEMORY = 256
_SERIES_PER_INSERT = 50_000


class SeriesTable:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._catalogs: LRUCache[str, dict[int, Series]] = LRUCache(_REPOSITORIES_IN_MEMORY)
        self._lock = Lock()

    def catalog(self, repository: str, needed: Collection[int] | None = None) -> Mapping[int, Series]:
        """Returns at least the series in `needed`, which must have been stored, or all when that is None."""
        with self._lock:
            catalog = self._catalogs.get(repository)
        if catalog is None or needed is None or not all(map(catalog.__contains__, needed)):
            catalog = self._read(repository)
            if not all(map(catalog.__contains__, needed or ())):
                raise damaged("the names of some benchmarks are gone", is_embedded=self._database.is_embedded)
            with self._lock:
                self._catalogs[repository] = catalog
        return catalog

    def add(self, repository: str, parts: Iterable[Mapping[int, Series]]) -> None:
        """Stores the series that are new. They come in parts, since a million at once would fill the memory."""
        known = self.catalog(repository, ())
        new: dict[int, Series] = {}
        is_all = True
        for part in parts:
            new |= {key: each for key, each in part.items() if key not in known}
            if len(new) >= _SERIES_PER_INSERT:
                self._insert(repository, new)
                new, is_all = {}, False
        if new:
            self._insert(repository, new)
        with self._lock:
            if not is_all:
                self._catalogs.pop(repository, None)
            elif new:
                # A new dict, because other threads may be walking the old one.
                self._catalogs[repository] = {**self._catalogs.get(repository, known), **new}

    def _insert(self, repository: str, new: Mapping[int, Series]) -> None:
        names, metrics, units, directions, environments, parameters, quantiles = zip(
            *new.values(), strict=True
        )
        self._database.insert(
            "series",
            {
                "repository": columns.repeated_text(repository, len(new)),
                "id": columns.numbers(list(new), np.uint64),
                "name": columns.texts(names),
                "metric": columns.texts(metrics),
                "unit": columns.texts(units),
                "lower_is_better": columns.numbers(directions, np.uint8),
                "environment_id": columns.numbers(environments, np.uint64),
                "parameters": columns.texts(parameters),
                "quantile": columns.numbers(quantiles, np.float64),
            },
        )

    def _read(self, repository: str) -> dict[int, Series]:
        rows = self._database.rows(
            """SELECT id, name, metric, unit, lower_is_better, environment_id, parameters, quantile
            FROM series WHERE repository = {repository:String}""",
            repository=repository,
        )
        return {
            key: Series(
                name.decode(), metric.decode(), unit.decode(), bool(lower), where, case.decode(), quantile
            )
            for key, name, metric, unit, lower, where, case, quantile in rows
        }
