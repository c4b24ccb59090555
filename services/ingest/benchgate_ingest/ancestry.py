"""Turns the commits that a client describes into journal entries."""

from collections.abc import Sequence

from benchgate.history.journal import Journal
from benchgate.v1.records_pb2 import Ancestry, Commit, JournalEntry, Revision
from benchgate_ingest.guessed_order import woven_in

# Each push stores its claims anew, so where no baseline can be found, only enough to follow a change is kept.
_CLAIMS_WITHOUT_HISTORY = 300


def commit_entries(
    journal: Journal, commits: Sequence[Commit], senders: Sequence[Revision]
) -> list[JournalEntry]:
    """Returns the entries that are news. What a pull-request token says is kept for `senders` alone."""
    trusted = [each for each in commits if not each.untrusted]
    entries = [JournalEntry(commit=each) for each in woven_in(journal, trusted)]
    claimed = [each for each in commits if each.untrusted and not journal.graph.knows(each.id)]
    if not claimed:
        return entries
    if not journal.has_history_besides(""):
        claimed = claimed[:_CLAIMS_WITHOUT_HISTORY]
    heads = sorted({each.commit for each in senders} or _newest(commits))
    pipeline = senders[0].pipeline if senders else ""
    said = journal.graph.claims.made_by(heads[0], pipeline) if len(heads) == 1 else {}
    if news := [each for each in claimed if each != said.get(each.id)]:
        ancestry = Ancestry(commits=heads, pipeline=pipeline, ancestors=news)
        ancestry.store_time.FromNanoseconds(journal.next_time())
        entries.append(JournalEntry(ancestry=ancestry))
    return entries


def _newest(commits: Sequence[Commit]) -> set[str]:
    return {each.id for each in commits} - {parent for each in commits for parent in each.parents}
