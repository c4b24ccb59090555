"""Which of a journal's entries a command may write to the archive."""

import sys
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from benchgate.history.decisions import decision_time
from benchgate.history.journal import Journal
from benchgate.history.watch import watched_branches
from benchgate.model.identity import is_proposal
from benchgate.v1 import archive_pb2 as pb
from benchgate.v1.records_pb2 import JournalEntry, Run

# These go into a file only with an upload that needs them.
_OF_UPLOADS = ("commit", "settings", "versions", "ancestry")


@dataclass(frozen=True, slots=True)
class Selection:
    """Ids of journal entries, oldest first."""

    chosen: list[int]
    refused: list[int]  # the command's own, which a later and more trusted one must not write either
    refused_history: int  # how many of those are uploads that a trusted job would have written
    had_edits: bool  # one of those would have been written but for its uncommitted edits


def select(
    journal: Journal,
    request: pb.MakeFilesRequest,
    unarchived: Mapping[int, JournalEntry],
    own: Collection[int],
    withheld: Collection[int],
) -> Selection:
    """Chooses uploads and decisions. `own` are those that the command stored."""
    branches = watched_branches(journal)
    is_unwatched = request.HasField("job_branch") and request.job_branch not in branches
    scope = pb.ARCHIVE_SCOPE_UNSPECIFIED if is_unwatched else request.scope
    chosen, refused, refused_history = [], [], 0
    for key, entry in unarchived.items():
        if entry.WhichOneof("record") in _OF_UPLOADS:
            continue
        is_upload, run = entry.HasField("submission"), entry.submission.run
        if key in withheld:
            needed = pb.ARCHIVE_SCOPE_EVERYTHING
        elif run.imported:
            needed = pb.ARCHIVE_SCOPE_IMPORTS
        elif key in own and decision_time(entry) is not None:
            needed = pb.ARCHIVE_SCOPE_DECISIONS
        else:
            needed = pb.ARCHIVE_SCOPE_HISTORY
        belongs = not is_upload or _is_history(journal, branches, run)
        if belongs and scope >= needed:
            chosen.append(key)
        elif key in own and key not in withheld:
            refused.append(key)
            refused_history += belongs and is_upload
    revisions = (unarchived[key].submission.run.revision for key in refused)
    had_edits = any(each.diff_hash and each.branch in branches for each in revisions)
    return Selection(chosen, refused, refused_history, had_edits and scope >= pb.ARCHIVE_SCOPE_HISTORY)


def ancestry_of(journal: Journal, commits: Iterable[str]) -> set[str]:
    """Returns these commits and all their ancestors."""
    reached: set[str] = set()
    for commit in commits:
        reached.update(journal.graph.side_branch(commit, reached, sys.maxsize).commits)
    return reached


def _is_history(journal: Journal, branches: Collection[str], run: Run) -> bool:
    revision = run.revision
    if is_proposal(revision) or revision.diff_hash:
        return False
    return revision.branch in branches or any(journal.has_reached(each, revision.commit) for each in branches)
