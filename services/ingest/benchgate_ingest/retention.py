"""Decides when old samples are worth dropping, and which to spare."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from benchgate.history.journal import Journal
from benchgate.history.watch import watched_branches
from benchgate.runtime.host import Host
from benchgate.stats.rule.noise import LEVEL_COMMITS
from benchgate.store import Store
from benchgate.store.results_writer import SampleColumn

logger = logging.getLogger(__name__)

# Looking reads the size of every result.
_LOOK_EVERY = timedelta(hours=6)
# Dropping rewrites the samples that stay, so it waits until it frees this share of them all.
_WORTHWHILE_SHARE = 0.05


def install(host: Host) -> None:
    if host.keep_samples_days:
        retention = Retention(host.store, timedelta(days=host.keep_samples_days))
        host.lead_periodically("retention", lambda: retention.sweep(datetime.now(UTC)))


class Retention:
    def __init__(self, store: Store, keep: timedelta) -> None:
        self._store = store
        self._samples = SampleColumn(store.database)
        self._keep = keep
        self._next_look = datetime.min.replace(tzinfo=UTC)

    def sweep(self, now: datetime) -> bool:
        """Drops old samples if it is time to look and there are enough. Returns whether it did."""
        if now < self._next_look:
            return False
        old = self._samples.counts_before(now - self._keep)
        for repository in self._store.journals.repositories():
            with self._store.journals.current(repository) as journal:
                for submission_id in _spared(journal):
                    old.pop(submission_id, None)
        share = sum(old.values()) / max(self._samples.count(), 1)
        if is_worthwhile := share >= _WORTHWHILE_SHARE:
            logger.info("dropping the oldest %.0f%% of the samples", 100 * share)
            self._samples.drop(list(old))
        self._next_look = now + min(_LOOK_EVERY, self._keep)
        return is_worthwhile


def _spared(journal: Journal) -> Iterator[int]:
    """Yields the submissions that keep their samples: each suite's first and latest commits on each machine.

    Against a short history, a pull request is judged on its baseline's samples, however old they are. The turns
    of watched branches keep theirs too, since findings rest on them.
    """
    for branch in watched_branches(journal):
        for commit in {each.run.revision.commit for each in journal.of_branch(branch)}:
            yield from (submission.id for submission in journal.line_commit(commit).turns)
    measured: dict[tuple[str, int], dict[str, None]] = defaultdict(dict)
    for submission in journal.of_branch(journal.default_branch):
        for environment in submission.environments:
            measured[submission.run.suite, environment.id][submission.run.revision.commit] = None
    for commits in map(list, measured.values()):
        for commit in commits[:LEVEL_COMMITS] + commits[-LEVEL_COMMITS:]:
            yield from (submission.id for submission in journal.history_at(commit))
