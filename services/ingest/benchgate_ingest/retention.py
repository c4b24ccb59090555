"""Decides when old samples and profiles are worth dropping."""

import logging
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

import numpy as np

from benchgate.history.retention import spared_submissions
from benchgate.runtime.host import Host
from benchgate.store import Store
from benchgate.store.samples import SampleColumn

logger = logging.getLogger(__name__)

# Looking reads the size of every profile, and may read every repository's journal.
_LOOK_EVERY = timedelta(hours=6)
# Dropping rewrites the samples or profiles that stay, so it waits until it frees this share of them all.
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
        """Drops old samples or profiles if it is time to look and there are enough. Returns whether it did."""
        if now < self._next_look:
            return False
        before = now - self._keep
        old, sample_count = self._samples.counts(before)
        old_profiles, profile_bytes = self._store.profiles.sizes(before)
        may_drop = _is_worthwhile(old, sample_count) or _is_worthwhile(old_profiles, profile_bytes)
        for repository in self._store.journals.repositories() if may_drop else ():
            with self._store.journals.current(repository) as journal:
                spared = journal.submissions.along(np.fromiter(spared_submissions(journal), np.uint64), "id")
            for submission in spared.submissions:  # outside the lock, since every commit may have turns
                old.pop(submission.id, None)
                for profile in submission.profiles:
                    old_profiles.pop(profile.id, None)
        if drops_samples := _is_worthwhile(old, sample_count):
            logger.info("dropping the samples of %d uploads", len(old))
            self._samples.drop(list(old))
        if drops_profiles := _is_worthwhile(old_profiles, profile_bytes):
            logger.info("dropping %d profiles", len(old_profiles))
            self._store.profiles.drop(list(old_profiles), before)
        self._next_look = now + min(_LOOK_EVERY, self._keep)
        return drops_samples or drops_profiles


def _is_worthwhile(freed: Mapping[int, int], total: int) -> bool:
    return sum(freed.values()) >= _WORTHWHILE_SHARE * max(total, 1)
