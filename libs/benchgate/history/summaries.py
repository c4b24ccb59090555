"""What a journal entry is looked up by. It is stored beside the entry, which is decoded only when it is needed.

A journal has two entries for each commit and a check needs a few hundred of them, so this keeps its cost
nearly the same at any age.
"""

from collections.abc import Iterator, Mapping

from msgspec import Struct, field

from benchgate.model.identity import is_turns
from benchgate.v1.records_pb2 import PAIRED_SIDE_BASE, JournalEntry, Submission

Lane = tuple[tuple[int, ...], str, int, bool]  # environments, suite, shard, and whether it is partial


class Marker(Struct, tag="marker", omit_defaults=True, gc=False):
    """The summary of an upload. Most fields are those of its revision."""

    order: tuple[int, int]  # when it was stored, and its id
    commit: str
    run_id: str
    lane: Lane = field(name="stream")  # as it is stored
    branch: str = ""
    default_branch: str = ""
    pull_request: int = 0
    base_commit: str = ""
    diff_hash: str = ""
    merge_queue: bool = False
    from_fork: bool = False
    imported: bool = False
    is_for_its_check: bool = field(default=False, name="is_paired_base")  # and so never history
    has_new_levels: bool = False
    settings_id: int = 0

    @property
    def id(self) -> int:
        return self.order[1]


class Edge(Struct, tag="edge", gc=False):
    """The summary of a commit."""

    commit: str
    parents: tuple[str, ...]


class Claim(Struct, tag="claim", gc=False):
    """The summary of the ancestry that a pull-request token sent."""

    time: int
    commits: tuple[str, ...]
    pipeline: str


Summary = Marker | Edge | Claim | None  # settings and decisions are few, and always decoded


def summary_of(entry: JournalEntry) -> Summary:
    if entry.HasField("commit"):
        return Edge(entry.commit.id, tuple(entry.commit.parents))
    if entry.HasField("ancestry"):
        ancestry = entry.ancestry
        return Claim(ancestry.store_time.ToNanoseconds(), tuple(ancestry.commits), ancestry.pipeline)
    if not entry.HasField("submission"):
        return None
    submission = entry.submission
    run = submission.run
    revision = run.revision
    return Marker(
        order=store_order(submission),
        commit=revision.commit,
        run_id=run.run_id,
        lane=lane_of(submission),
        branch=revision.branch,
        default_branch=revision.default_branch,
        pull_request=revision.pull_request,
        base_commit=revision.base_commit,
        diff_hash=revision.diff_hash,
        merge_queue=revision.merge_queue,
        from_fork=revision.from_fork,
        imported=run.imported,
        is_for_its_check=run.paired_side == PAIRED_SIDE_BASE or is_turns(run),
        has_new_levels=bool(run.new_levels),
        settings_id=submission.settings_id,
    )


def store_order(submission: Submission) -> tuple[int, int]:
    time = submission.store_time
    return (time.seconds * 10**9 + time.nanos, submission.id)


def lane_of(submission: Submission) -> Lane:
    """Returns the upload's lane, which the uploads of one CI job share from commit to commit."""
    run = submission.run
    return (tuple([each.id for each in submission.environments]), run.suite, run.shard.index, run.partial)


class Submissions(Mapping[int, Submission]):
    """Uploads' records by id, each decoded when it is first asked for."""

    def __init__(self) -> None:
        self._entries: dict[int, bytes | Submission] = {}

    def put(self, submission_id: int, entry: bytes) -> None:
        self._entries[submission_id] = entry

    def __getitem__(self, submission_id: int) -> Submission:
        entry = self._entries[submission_id]
        if isinstance(entry, bytes):
            entry = self._entries[submission_id] = JournalEntry.FromString(entry).submission
        return entry

    def __iter__(self) -> Iterator[int]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)
