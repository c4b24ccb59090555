"""Turns the commits that a client describes into journal entries."""

from collections.abc import Sequence

from benchgate.history.columns import among
from benchgate.history.graph import CommitGraph
from benchgate.history.journal import Journal
from benchgate.history.summaries import FROM_GIT, keys_of
from benchgate.v1.records_pb2 import Ancestry, Commit, JournalEntry, Revision, Tag
from benchgate_ingest.validation import check_lengths

# Each push stores its claims anew, so where no baseline can be found, only enough to follow a change is kept.
_CLAIMS_WITHOUT_HISTORY = 300


def commit_entries(
    journal: Journal, commits: Sequence[Commit], senders: Sequence[Revision]
) -> list[JournalEntry]:
    """Returns the entries that are news. What a pull-request token says is kept for `senders` alone."""
    trusted = [each for each in commits if not each.untrusted]
    entries = [JournalEntry(commit=each) for each in _joined_to_graph(journal, trusted)]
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


def tag_entries(journal: Journal, tags: Sequence[Tag]) -> list[JournalEntry]:
    """Returns an entry for each tag that is new, or has moved."""
    check_lengths("a tag or its commit", (text for each in tags for text in (each.name, each.commit)))
    news = [each for each in tags if each.name and each.commit != journal.tags.get(each.name, Tag()).commit]
    for each in news:
        each.store_time.FromNanoseconds(journal.next_time())
    return [JournalEntry(tag=each) for each in news]


def _newest(commits: Sequence[Commit]) -> set[str]:
    return {each.id for each in commits} - {parent for each in commits for parent in each.parents}


def is_missing(graph: CommitGraph, commit: str) -> bool:
    """Whether git has yet to describe the commit."""
    return bool(graph.nodes["authority"][graph.node(commit)] != FROM_GIT)


def _joined_to_graph(journal: Journal, commits: Sequence[Commit]) -> list[Commit]:
    """Returns the commits to store, with an imported file's guessed order joined to that of earlier files.

    Files hold different commits of one line, so none may cut another's out of it.
    """
    graph = journal.graph
    edges = [commit for commit in commits if not commit.inferred and is_missing(graph, commit.id)]
    stretch: list[Commit] = []  # consecutive guesses that are new to the store
    guesses = [each for each in commits if each.inferred]
    # One look-up for all spares a first import one for each.
    with_node = set(
        graph.nodes.join("commit", keys_of(each.id for each in guesses))[0].tolist() if guesses else ()
    )
    for place, commit in enumerate(guesses):
        known = graph.get(commit.id) if place in with_node else None
        if known is None:
            stretch.append(commit)
            continue
        if stretch and known.inferred and commit.parents == [stretch[-1].id]:
            stretch[0].parents[:] = known.parents
            commit.generation = known.generation + 1
            commit.MergeFrom(Commit(subject=known.subject, time=known.time if known.time.seconds else None))
            stretch.append(commit)
        elif known.inferred and commit.subject and not known.subject:  # only its description is news
            commit.parents[:], commit.generation = known.parents, known.generation
            edges.append(commit)
        edges += stretch
        stretch = []
    # What follows the last shared commit, or a file that shares none, continues the line.
    tip = graph.get(journal.tip(journal.default_branch)) if stretch else None
    if tip and tip.inferred and among(keys_of(stretch[0].parents), graph.chain(tip.id).keys).all():
        stretch[0].parents[:] = [tip.id]
    return edges + stretch
