"""Joins the order of an imported file's commits to the order that earlier files gave."""

from collections.abc import Sequence

from benchgate.history.graph import CommitGraph
from benchgate.history.journal import Journal
from benchgate.v1.records_pb2 import Commit


def is_missing(graph: CommitGraph, commit: str) -> bool:
    """Whether git has yet to describe the commit."""
    known = graph.get(commit)
    return known is None or known.inferred


def woven_in(journal: Journal, commits: Sequence[Commit]) -> list[Commit]:
    """The edges to store. Files hold different commits of one line, so none may cut another's out of it."""
    graph = journal.graph
    edges = [commit for commit in commits if not commit.inferred and is_missing(graph, commit.id)]
    stretch: list[Commit] = []  # consecutive guesses that are new to the store
    for commit in (each for each in commits if each.inferred):
        known = graph.get(commit.id)
        if known is None:
            stretch.append(commit)
            continue
        if stretch and known.inferred and commit.parents == [stretch[-1].id]:
            stretch[0].parents[:] = known.parents
            commit.generation = known.generation + 1
            stretch.append(commit)
        edges += stretch
        stretch = []
    # What follows the last shared commit, or a file that shares none, continues the line.
    tip = graph.get(journal.tip(journal.default_branch)) if stretch else None
    if tip and tip.inferred and set(stretch[0].parents) <= set(graph.line(tip.id, limit=1 << 62)):
        stretch[0].parents[:] = [tip.id]
    return edges + stretch
