"""Where a branch's tip is, given its runs in the order that they were stored."""

from dataclasses import dataclass, field

from benchgate.history.graph import CommitGraph
from benchgate.history.summaries import Marker


@dataclass(slots=True)
class BranchState:
    tip: str = ""
    settings_from: Marker | None = None
    followed: int = 0  # how many of the branch's runs are accounted for
    # Every tip so far and its ancestors. Going back to one is an old job run again, even after a force-push.
    visited: set[str] = field(default_factory=set)

    def follow(self, push: Marker, graph: CommitGraph) -> None:
        commit = push.commit
        if commit not in self.visited:
            if graph.parents(commit) == (self.tip,):  # the usual push, which needs no walk
                self.visited.add(commit)
                self.tip = commit
            else:
                ancestry = graph.side_branch(commit, self.visited, limit=1 << 62)
                self.visited.update(ancestry.commits)
                # Old results can carry the branch forward, but they are never news of a force-push.
                if not push.imported or not self.tip or self.tip in ancestry.joins:
                    self.tip = commit
        if commit == self.tip and push.settings_id:
            self.settings_from = push
