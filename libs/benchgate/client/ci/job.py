"""A CI job, in the same words for every provider."""

import re
from dataclasses import dataclass, replace

_QUEUE_BRANCH = re.compile(r"gh-readonly-queue/(.+)/pr-(\d+)-([0-9a-f]+)")


@dataclass(frozen=True, slots=True)
class Job:
    provider: str
    repository: str = ""
    commit: str = ""
    branch: str = ""
    default_branch: str = ""
    pull_request: int = 0
    target_branch: str = ""
    base_commit: str = ""  # only where the provider knows it exactly
    is_test_merge: bool = False  # `commit` merges the pull request into its target, which is the first parent
    merge_queue: bool = False
    from_fork: bool = False
    run_id: str = ""  # differs between attempts
    batch_id: str = ""
    actor: str = ""
    url: str = ""

    def seen_through_queue(self) -> "Job":
        """GitHub's merge queue names its branches after what they test, whichever CI builds them."""
        if not (queued := _QUEUE_BRANCH.fullmatch(self.branch)):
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
