"""Which of a journal's entries a command may write to the archive."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from benchgate.history.columns import Keys, among, firsts
from benchgate.history.decisions import decision_time
from benchgate.history.journal import Journal
from benchgate.history.summaries import Kind
from benchgate.history.watch import watched_branches
from benchgate.model.arrays import Bools, Ints
from benchgate.model.identity import entry_id, is_proposal
from benchgate.v1 import archive_pb2 as pb
from benchgate.v1.records_pb2 import JournalEntry, Run

# These go into a file only with an upload that needs them.
_OF_UPLOADS = ("commit", "settings", "versions")


@dataclass(frozen=True, slots=True)
class Selection:
    chosen: list[JournalEntry]  # the uploads' ancestry, and then uploads and decisions, oldest first
    refused: list[int]  # ids of the command's own, which a later and more trusted one must not write either
    refused_history: int  # how many of those are uploads that a trusted job would have written
    had_edits: bool  # one of those would have been written but for its uncommitted edits


def select(journal: Journal, request: pb.MakeFilesRequest, archived: Keys, withheld: Keys) -> Selection:
    """Chooses among the entries whose ids are not in `archived`."""
    branches = watched_branches(journal)
    is_unwatched = request.HasField("job_branch") and request.job_branch not in branches
    scope = pb.ARCHIVE_SCOPE_UNSPECIFIED if is_unwatched else request.scope
    unarchived = _unarchived(journal, archived)
    is_own = journal.entries.rows["time"] >= request.start_time.ToMicroseconds()
    # Reading an entry costs far more than its summary, which rules most of another command's out.
    rows = unarchived[_may_be_chosen(journal, scope)[unarchived] | is_own[unarchived]]
    ids = journal.entries.rows["id"][rows]
    chosen, refused, refused_history = [], [], 0
    for entry, own, is_withheld in zip(
        journal.entries.read(rows), is_own[rows].tolist(), among(ids, withheld).tolist(), strict=True
    ):
        if entry.WhichOneof("record") in _OF_UPLOADS:
            continue
        is_upload, run = entry.HasField("submission"), entry.submission.run
        if is_withheld:
            needed = pb.ARCHIVE_SCOPE_EVERYTHING
        elif run.imported:
            needed = pb.ARCHIVE_SCOPE_IMPORTS
        elif own and decision_time(entry) is not None:
            needed = pb.ARCHIVE_SCOPE_DECISIONS
        else:
            needed = pb.ARCHIVE_SCOPE_HISTORY
        belongs = not is_upload or _is_history(journal, branches, run)
        if belongs and scope >= needed:
            chosen.append(entry)
        elif own and not is_withheld:
            refused.append(entry)
            refused_history += belongs and is_upload
    revisions = (each.submission.run.revision for each in refused)
    had_edits = any(each.diff_hash and each.branch in branches for each in revisions)
    return Selection(
        _ancestry(journal, chosen, unarchived) + chosen,
        list(map(entry_id, refused)),
        refused_history,
        had_edits and scope >= pb.ARCHIVE_SCOPE_HISTORY,
    )


def _unarchived(journal: Journal, archived: Keys) -> Ints:
    """Returns the rows of the entries that could be in a file and are in none, each entry once."""
    table = journal.entries.rows
    rows = np.flatnonzero(~among(table["id"], archived) & (table["kind"] != Kind.CLAIM))
    return rows[firsts(table["id"][rows])]


def _may_be_chosen(journal: Journal, scope: pb.ArchiveScope.ValueType) -> Bools:
    """Returns by row whether an entry that another command stored may be written under this scope."""
    markers, has_history = journal.submissions.table, scope >= pb.ARCHIVE_SCOPE_HISTORY
    pull_requests = journal.submissions.column("pull_request", np.arange(len(markers)))
    is_proposed = (pull_requests != 0) | markers["merge_queue"] | markers["from_fork"]
    is_in_scope = np.where(markers["is_imported"], scope >= pb.ARCHIVE_SCOPE_IMPORTS, has_history)
    may: Bools = (journal.entries.rows["kind"] == Kind.WHOLE) & has_history
    may[markers["row"]] = is_in_scope & ~is_proposed
    return may


def _ancestry(journal: Journal, chosen: Sequence[JournalEntry], unarchived: Ints) -> list[JournalEntry]:
    """Returns the unarchived records of the chosen uploads' commits and their ancestors."""
    measured = {each.submission.run.revision.commit for each in chosen} - {""}
    rows = unarchived[journal.entries.rows["kind"][unarchived] != Kind.MARKER]
    records = [each for each in journal.entries.read(rows) if each.HasField("commit")] if measured else []
    reached = journal.graph.among_ancestors(measured, [each.commit.id for each in records]) if records else ()
    return [each for each in records if each.commit.id in reached]


def _is_history(journal: Journal, branches: Collection[str], run: Run) -> bool:
    revision = run.revision
    if is_proposal(revision) or revision.diff_hash:
        return False
    return revision.branch in branches or any(journal.has_reached(each, revision.commit) for each in branches)
