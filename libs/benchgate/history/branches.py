"""Where a branch's tip is, and whose settings it has."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from benchgate.history.columns import changes
from benchgate.history.graph import CommitGraph
from benchgate.history.markers import Uploads
from benchgate.model.arrays import Bools, Ints


@dataclass(slots=True)
class BranchState:
    """A branch's tip and settings, worked out from its runs in the order in which they were stored."""

    tip: Uploads | None = None  # the run that moved it there
    settings_from: Uploads | None = None
    followed: int = 0  # how many of the journal's markers are accounted for
    last: tuple[int, int] | None = None  # the time and id of the newest run among those
    # By node: every tip so far and its ancestors. Going back to one is an old job run again, even after a force-push.
    visited: bytearray = field(default_factory=bytearray)

    def can_follow(self, pushes: Uploads) -> bool:
        """Returns whether these runs are all newer than those that it has followed."""
        return not (self.last and len(pushes)) or self.last < pushes[:1].order

    def follow(self, pushes: Uploads, graph: CommitGraph) -> None:
        if not len(pushes):
            return
        nodes = pushes["node"]
        tip = int(self.tip["node"][0]) if self.tip else 0
        places = np.flatnonzero(changes(nodes))  # a commit's runs usually come together
        moves = np.zeros(len(pushes), np.bool_)
        moves[places] = self._moves(tip, nodes[places], pushes["is_imported"][places], graph)
        tip_at = np.append(tip, nodes[moves])[moves.cumsum()]
        self.settings_from = pushes[(nodes == tip_at) & pushes["has_settings"]].last() or self.settings_from
        self.tip = pushes[moves].last() or self.tip
        self.last = pushes[-1:].order

    def _moves(self, tip: int, nodes: Ints, is_imported: Bools, graph: CommitGraph) -> Bools:
        """Returns which of these pushes move the tip, and visits them."""
        self.visited.extend(bytes(len(graph.nodes) - len(self.visited)))
        visited, moves = np.frombuffer(self.visited, np.bool_), np.zeros(len(nodes), np.bool_)
        # Most pushes have the one before as their only parent. A stretch of those needs no walk.
        follows = (graph.nodes["parent_count"][nodes[1:]] == 1) & (
            graph.nodes["first_parent"][nodes[1:]] == nodes[:-1]
        )
        bounds = [0, *(np.flatnonzero(~follows) + 1).tolist(), len(nodes)]
        visit, starts = graph.visitor(self.visited), nodes.tolist()
        for place, end in pairwise(bounds):
            while place < end:
                node = starts[place]
                # Old results can carry the branch forward, but they are never news of a force-push.
                if not self.visited[node] and (tip in visit(node) or not tip or not is_imported[place]):
                    tip, moves[place] = node, True
                    if place + 1 < end and not visited[rest := nodes[place + 1 : end]].any():
                        visited[rest] = moves[place + 1 : end] = True
                        tip, place = starts[end - 1], end
                place += 1
        return moves

    def has_visited(self, nodes: Ints) -> bool:
        """Returns whether it has visited any of them."""
        return bool(
            np.frombuffer(self.visited, np.bool_)[nodes[(nodes > 0) & (nodes < len(self.visited))]].any()
        )
