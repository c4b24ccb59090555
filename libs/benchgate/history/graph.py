"""The commit graph as far as clients have sent it."""

from array import array
from collections import ChainMap
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import repeat

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from benchgate.history.chain import Chain
from benchgate.history.claims import Claims
from benchgate.history.columns import Columns, Keys, Lazy, among, first_alike, firsts
from benchgate.history.entries import Entries
from benchgate.history.summaries import EDGE, FROM_GIT, key_of, keys_of
from benchgate.model.arrays import Bools, Ints
from benchgate.model.limits import LOOKBACK_COMMITS
from benchgate.v1.records_pb2 import Commit, Revision

_NODES_REMEMBERED = 8192
_LINE_COMMITS_REMEMBERED = 4 * LOOKBACK_COMMITS
_NAME_BYTES = 150  # as a Python object in a list or dict


@dataclass(frozen=True, slots=True)
class SideBranch:
    commits: list[str]  # reachable from the start, and not on the line
    joins: list[str]  # the line's commits at which the walk ended
    complete: bool  # False when it met a commit whose parents are unknown


class CommitGraph:
    """The commits that trusted clients have described, with their parents.

    Each commit that is described, measured or a parent is a node, which is its row in `nodes`. Node 0 is no commit.
    """

    def __init__(self, entries: Entries) -> None:
        self.claims = Claims(entries)
        self._entries = entries
        self.nodes = Columns(
            {name: EDGE[name] for name in ("commit", "authority", "parent_count")}
            | {"name": "S1"}
            | dict.fromkeys(("first_parent", "second_parent", "row"), np.int32)
        )
        self.nodes.append(1, {})
        self._by_name: dict[str, int] = {}
        self._lines: LRUCache[tuple[str, int], list[str]] = LRUCache(
            _LINE_COMMITS_REMEMBERED, lambda line: len(line) + 1
        )

    @property
    def nbytes(self) -> int:
        return self.nodes.nbytes + _NAME_BYTES * (len(self._by_name) + int(self._lines.currsize))

    def add_nodes(self, keys: Keys) -> Ints:
        """Returns the node of each commit, which is made if need be."""
        nodes, named = np.zeros(len(keys), np.int64), np.flatnonzero(keys)
        places, known = self.nodes.join("commit", keys[named])
        nodes[named[places]] = known
        new = named[nodes[named] == 0]
        first = new[first_alike(keys[new])]
        distinct = new[first == new]
        nodes[distinct] = self.nodes.append(len(distinct), {"commit": keys[distinct]})
        nodes[new] = nodes[first]
        return nodes

    def add(self, edges: NDArray[np.void], rows: Ints) -> Ints:
        """Keeps the best record of each commit, whichever comes first. Returns the nodes that changed."""
        names, earlier_nodes = ("commit", "first_parent", "second_parent"), len(self.nodes)
        own, first, second = self.add_nodes(np.concatenate([edges[name] for name in names])).reshape(3, -1)
        values = {name: edges[name] for name in ("authority", "parent_count", "name")}
        values |= {"first_parent": first, "second_parent": second, "row": rows}
        self.nodes.widen("name", int(np.strings.str_len(edges["name"]).max(initial=0)))
        # A summary has room for two parents.
        octopuses = self._entries.read(rows[edges["parent_count"] > 2])
        self.add_nodes(keys_of(parent for each in octopuses for parent in each.commit.parents))
        waiting, changed = np.flatnonzero(own), [own[:0]]
        while len(waiting):
            turn = firsts(edges["commit"][waiting])  # one record of each commit
            tried, waiting = waiting[turn], np.delete(waiting, turn)
            better = tried[self._is_better(own[tried], edges["authority"][tried], rows[tried])]
            for name, column in values.items():
                self.nodes[name][own[better]] = column[better]
            changed.append(own[better])
        if any((each < earlier_nodes).any() for each in changed):  # a new node is on no line yet
            self._lines.clear()
        return np.concatenate(changed)

    def seen_from(self, revision: Revision) -> "CommitGraph":
        """Returns the graph with its gaps filled by what a pull-request token said for this very revision."""
        claims, commit = self.claims, revision.commit
        own = {}
        if revision.unverified:
            own = claims.made_by(commit, revision.pipeline) or claims.made_by(commit, None)
        unsigned = claims.of_unknown_jobs if revision.from_fork else {}
        return _WithClaims(self, ChainMap(own, unsigned)) if own or unsigned else self

    def node(self, commit: str) -> int:
        """Returns the commit's node, or 0 if it has none."""
        if not (node := self._by_name.get(commit, 0)):
            if len(self._by_name) > _NODES_REMEMBERED:
                self._by_name.clear()
            node = self._by_name[commit] = sum(self.nodes.having("commit", key_of(commit)).tolist())
        return node

    def knows(self, commit: str) -> bool:
        return bool(self.nodes["authority"][self.node(commit)])

    def commits(self) -> Iterator[str]:
        for node in map(int, np.flatnonzero(self.nodes["authority"])):
            yield self.nodes["name"][node].decode() or self.record(node).id

    def records_among(self, ids: Keys) -> Sequence[Commit]:
        """Returns the commits whose record is one of these entries, the last stored first."""
        nodes = np.flatnonzero(self.nodes["authority"])
        nodes = nodes[among(self._entries.rows["id"][self.nodes["row"][nodes]], ids)]
        return Lazy(nodes[np.argsort(-self.nodes["row"][nodes])], self.record)

    def get(self, commit: str) -> Commit | None:
        """Returns the commit's record, which callers share and must not change."""
        return self.record(node) if self.nodes["authority"][node := self.node(commit)] else None

    def record(self, node: int) -> Commit:
        """Returns the node's record, which is empty if it is unknown."""
        return (
            self._entries[self.nodes["row"].item(node)].commit if self.nodes["authority"][node] else Commit()
        )

    def parents(self, commit: str) -> tuple[str, ...]:
        return tuple(known.parents) if (known := self.get(commit)) else ()

    def first_parent(self, commit: str) -> str:
        """Returns the first parent, or nothing for a root or an unknown commit."""
        return next(iter(self.parents(commit)), "")

    def line(self, start: str, limit: int = LOOKBACK_COMMITS) -> list[str]:
        """Returns `start` and its first-parent ancestors, newest first. The last may be known only as a parent."""
        if not self.node(start):
            return [start][:limit] if start else []
        if (line := self._lines.get((start, limit))) is None:
            line = self.chain(start, limit).commits_at(slice(None))
            with suppress(ValueError):  # it is too long to keep
                self._lines[start, limit] = line
        return line.copy()

    def chain(self, start: str, limit: int | None = None) -> Chain:
        """Returns the `line` of a commit that has a node, by default the whole of it."""
        parents, node, walked = self.nodes["first_parent"].data, self.node(start), array("i")
        for _ in repeat(None, len(self.nodes) if limit is None else min(limit, len(self.nodes))):
            if not node:
                break
            walked.append(node)
            node = parents[node]
        nodes = np.array(walked)
        if node:  # only a faulty client sends a circle
            nodes = nodes[firsts(self.nodes["commit"][nodes])]
        names = self.nodes["name"]
        # A node without a name in its column is named by its child's record.
        others = {
            int(nodes[place]): self.record(nodes[place - 1]).parents[0] if place else start
            for place in np.flatnonzero(names.view(np.uint8)[:: names.itemsize][nodes] == 0)
        }
        rows = np.where(self.nodes["authority"][nodes], self.nodes["row"][nodes], -1)
        return Chain(nodes, rows, self.nodes["commit"], names, others)

    def side_branch(self, start: str, line: Container[str], limit: int = LOOKBACK_COMMITS) -> SideBranch:
        """Walks through all parents from `start` until every path has reached `line`."""
        commits: list[str] = []
        joins, complete = [], True
        waiting, seen = [start], {start}
        for commit in waiting:
            if commit in line:
                joins.append(commit)
            elif len(commits) < limit:
                commits.append(commit)
                complete &= self.knows(commit)
                unseen = [parent for parent in self.parents(commit) if parent not in seen]
                seen.update(unseen)
                waiting += unseen
        return SideBranch(commits, joins, complete)

    def visitor(self, visited: bytearray) -> Callable[[int], list[int]]:
        """Returns a function that marks a node and its ancestors, and returns the marked ones at which that ended."""
        first, second, counts = (
            self.nodes[name].data for name in ("first_parent", "second_parent", "parent_count")
        )

        def visit(start: int) -> list[int]:
            joins, waiting = [], [start]
            for node in waiting:
                if visited[node]:
                    joins.append(node)
                    continue
                visited[node] = True
                waiting.append(first[node])
                if counts[node] > 1:
                    waiting += (
                        [second[node]] if counts[node] == 2 else map(self.node, self.record(node).parents)
                    )
            return joins

        return visit

    def among_ancestors(self, commits: Iterable[str], wanted: Iterable[str]) -> set[str]:
        """Returns those of `wanted` that are among these commits and their ancestors."""
        visit = self.visitor(visited := bytearray(len(self.nodes)))
        for commit in commits:
            visit(self.node(commit))
        return {each for each in wanted if (node := self.node(each)) and visited[node]}

    def _is_better(self, nodes: Ints, authority: Ints, rows: Ints) -> Bools:
        """Returns which of these records outrank their nodes' own: git's first word, or the latest guess."""
        times, ids, known = self._entries.rows["time"], self._entries.rows["id"], self.nodes["row"][nodes]
        lead = authority - self.nodes["authority"][nodes]
        lead = np.where(lead, lead, (times[rows] - times[known]) * np.where(authority == FROM_GIT, -1, 1))
        for tie in np.flatnonzero((lead == 0) & (ids[rows] != ids[known])):
            lead[tie] = self._entries.serialised(int(rows[tie])) > self._entries.serialised(int(known[tie]))
        return np.asarray(lead > 0)


class _WithClaims(CommitGraph):
    """Answers the questions about commits by name, and none about nodes."""

    def __init__(self, shared: CommitGraph, claimed: Mapping[str, Commit]) -> None:
        self._shared, self._claimed = shared, claimed

    def seen_from(self, revision: Revision) -> CommitGraph:
        return self._shared.seen_from(revision)

    def knows(self, commit: str) -> bool:
        return self._shared.knows(commit) or commit in self._claimed

    def get(self, commit: str) -> Commit | None:
        return self._shared.get(commit) or self._claimed.get(commit)

    def line(self, start: str, limit: int = LOOKBACK_COMMITS) -> list[str]:
        line: dict[str, None] = {}
        while start and start not in line and len(line) < limit:
            line.update(dict.fromkeys(self._shared.line(start, limit - len(line))))
            start = self.first_parent(next(reversed(line)))
        return list(line)
