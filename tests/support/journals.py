"""A journal in memory that is given its entries bit by bit."""

from benchgate.history.entries import Batch
from benchgate.history.journal import Journal
from benchgate.model.identity import entry_id


class GrowingJournal(Journal):
    """Its entries are at hand for every other batch, and have to be fetched for the rest."""

    def __init__(self):
        super().__init__("example.com/shop", self._fetch)
        self.stored, self.fetches = {}, 0

    def _fetch(self, times, ids):
        self.fetches += 1
        return [self.stored[row] for row in zip(times, ids, strict=True)]

    def take(self, *rows):
        """Adds entries, each with the time at which the store took it."""
        times, ids = [time for time, _ in rows], [entry_id(entry) for _, entry in rows]
        entries = [entry.SerializeToString(deterministic=True) for _, entry in rows]
        self.stored.update(zip(zip(times, ids, strict=True), entries, strict=True))
        batch = Batch.of(times, ids, entries)
        self.add(batch if self.version % 2 else batch._replace(entries=None))
