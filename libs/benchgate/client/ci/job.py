"""A CI job, in the same words for every provider."""

import re
from dataclasses import dataclass, replace

_QUEUE_BRANCH = re.compile(r"gh-readonly-queue/(.+)/pr-([0-9]{1,18})-([0-9a-f]+)")


@dataclass(frozen=True, slots=True)
class Job:
    provider: str
    repository: str = ""
    commit: str = ""  # what the job is about, which need not be what it checked out; empty when unknown
    branch: str = ""
    default_branch: str = ""
    pull_request: int = 0
    target_branch: str = ""
    head_commit: str = ""  # the pull request's own newest commit
    base_commit: str = ""  # of `commit`, only where the provider knows it exactly
    target_commits: tuple[str, ...] = ()  # known to be the target's code, and so not the proposal's
    is_test_merge: bool = False  # `commit` merges the pull request into its target, which is the first parent
    merges_target_in: bool = False  # the job may have merged the target into the pull request, unpushed
    merge_queue: bool = False
    from_fork: bool = False
    run_id: str = ""  # differs between attempts
    batch_id: str = ""
    actor: str = ""
    url: str = ""

    @property
    def is_proposal(self) -> bool:
        return bool(self.pull_request or self.merge_queue or self.from_fork)

    def seen_through_queue(self) -> "Job":
        """GitHub's merge queue names its branches after what they test, whichever CI builds them."""
        queued = _QUEUE_BRANCH.fullmatch(self.branch)
        # Anyone can give a pull request's branch such a name, to borrow another one's acknowledgements.
        if not queued or self.pull_request or self.from_fork:
            return self
        return replace(
            self,
            merge_queue=True,
            target_branch=queued[1],
            pull_request=int(queued[2]),
            base_commit=self.base_commit or queued[3],
        )


def number(text: object) -> int:
    return int(str(text)) if re.fullmatch(r"[0-9]{1,18}", str(text)) else 0
