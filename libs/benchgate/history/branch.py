"""Where a branch's tip is, given its runs in the order that they were stored."""

from dataclasses import dataclass, field

from benchgate.history.graph import CommitGraph
from benchgate.v1.records_pb2 import Submission


@dataclass(slots=True)
class BranchState:
    tip: str = ""
    settings_from: Submission | None = None
    followed: int = 0  # how many of the branch's runs are accounted for
    # Every tip so far and its ancestors. Going back to one is an old job run again, even after a force-push.
    visited: set[str] = field(default_factory=set)

    def follow(self, submission: Submission, graph: CommitGraph) -> None:
        self.followed += 1
        commit, imported = submission.run.revision.commit, submission.run.imported
        if commit not in self.visited:
            ancestry = graph.side_branch(commit, self.visited, limit=1 << 62)
            self.visited.update(ancestry.commits)
            # Old results can carry the branch forward, but they are never news of a force-push.
            if not imported or not self.tip or self.tip in ancestry.joins:
                self.tip = commit
        if commit == self.tip and submission.settings_id:
            self.settings_from = submission
