"""The ancestry that pull-request tokens have stated. It is kept apart, for their own checks alone."""

import numpy as np
from numpy.typing import NDArray

from benchgate.history.columns import Columns
from benchgate.history.entries import Entries
from benchgate.history.summaries import ANY_COMMIT, key_of
from benchgate.model.arrays import Ints
from benchgate.v1.records_pb2 import Commit, JournalEntry


class Claims:
    """Their entries' rows, by the commit whose job sent them."""

    def __init__(self, entries: Entries) -> None:
        self._entries = entries
        self._table = Columns({"commit": np.uint64, "row": np.int32})
        self.of_unknown_jobs: dict[str, Commit] = {}  # release 0.1.0 did not record whose they were

    def add(self, summaries: NDArray[np.void], rows: Ints) -> None:
        self._table.append(len(rows), {"commit": summaries["commit"], "row": rows})

    def add_of_unknown_job(self, commit: Commit) -> None:
        self.of_unknown_jobs[commit.id] = max(
            commit,
            self.of_unknown_jobs.get(commit.id, commit),
            key=lambda each: (bool(each.parents), each.SerializeToString(deterministic=True)),
        )

    def made_by(self, commit: str, pipeline: str | None) -> dict[str, Commit]:
        """Returns by id the commits that a pipeline, or with None any, described as a commit's ancestry.

        The first description with parents counts, so that a later sender can neither replace nor cut it.
        """
        found = np.concatenate([self._table.having("commit", key) for key in {key_of(commit), ANY_COMMIT}])
        stated = (
            JournalEntry.FromString(self._entries.serialised(row)).ancestry
            for row in self._table["row"][found].tolist()
        )
        claims = [each for each in stated if commit in each.commits and pipeline in (None, each.pipeline)]
        claims.sort(
            key=lambda each: (each.store_time.ToNanoseconds(), each.pipeline, each.SerializeToString())
        )
        described = sorted(
            (each for claim in claims for each in claim.ancestors), key=lambda each: not each.parents
        )
        return {each.id: each for each in reversed(described)}
