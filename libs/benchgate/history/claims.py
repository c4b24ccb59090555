"""What pull-request tokens have said about ancestry. It is kept apart from the graph that all checks share."""

from bisect import insort
from collections import defaultdict

from benchgate.history.summaries import Claim
from benchgate.v1.records_pb2 import Commit, JournalEntry


class Claims:
    """They may be added in any order."""

    def __init__(self) -> None:
        # By the commit whose job sent them, oldest first: the time, the pipeline and the entry.
        self._records: dict[str, list[tuple[int, str, bytes]]] = defaultdict(list)
        self.of_unknown_jobs: dict[str, Commit] = {}  # release 0.1.0 did not record whose they were

    def add(self, claim: Claim, entry: bytes) -> None:
        for commit in claim.commits:
            insort(self._records[commit], (claim.time, claim.pipeline, entry))

    def add_of_unknown_job(self, commit: Commit) -> None:
        self.of_unknown_jobs[commit.id] = max(
            commit,
            self.of_unknown_jobs.get(commit.id, commit),
            key=lambda each: (bool(each.parents), each.SerializeToString(deterministic=True)),
        )

    def made_by(self, commit: str, pipeline: str | None) -> dict[str, Commit]:
        """Returns by id the commits that a pipeline, or with None any, last described as a commit's ancestry."""
        return {
            each.id: each
            for _, sender, entry in self._records.get(commit, ())
            if pipeline in (None, sender)
            for each in JournalEntry.FromString(entry).ancestry.ancestors
        }
