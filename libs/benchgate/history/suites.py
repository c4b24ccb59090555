"""Which suites a change is expected to report, learnt from its target branch and from other pull requests."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import dropwhile, islice
from typing import TypeVar

from benchgate.history.baseline import MeasuredCommit
from benchgate.history.journal import Journal
from benchgate.model.identity import pool_of
from benchgate.v1.records_pb2 import Revision, Submission

Key = TypeVar("Key")

_RECENT_COMMITS = 5
_RECENT_PULL_REQUESTS = 5
# One pull request may be the one that adds a suite.
_FEWEST_PULL_REQUESTS = 2
_FORKED_WITHIN_COMMITS = 200


def pools_of(submission: Submission, of_commit: Iterable[Submission]) -> list[tuple[str, ...]]:
    """Returns the legs of the CI matrix that an upload is for. An empty one has those of its job's other shards."""
    run = submission.run
    if not run.empty:
        return [pool_of(each) for each in submission.environments]
    alike = (each for each in of_commit if (each.run.suite, each.run.job_key) == (run.suite, run.job_key))
    return [pool_of(environment) for each in alike for environment in each.environments] or [(run.job_key,)]


def always_run(window: Sequence[MeasuredCommit], keys_of: Callable[[Submission], Iterable[Key]]) -> set[Key]:
    """Returns the keys, such as suites, that the target branch has at every recent measured commit.

    One commit may lack a key, since its job can be late or fail. Commits from before a key's first do not count.
    """
    commits = [
        {key for each in measured.submissions if not each.run.empty for key in keys_of(each)}
        for measured in window
        if measured.distance >= 0
    ]
    first = {key: place for place, keys in enumerate(commits) for key in keys}
    usual = set()
    for key, place in first.items():
        has = [key in keys for keys in commits[: min(place + 1, _RECENT_COMMITS)]]
        if has.count(False) <= min(1, has.count(True) - 1):
            usual.add(key)
    return usual


def usual_suites(window: Sequence[MeasuredCommit]) -> set[str]:
    return always_run(window, lambda each: [each.run.suite])


def awaited_suites(
    journal: Journal,
    revision: Revision,
    candidate: Sequence[Submission],
    line: Sequence[str],
    window: Sequence[MeasuredCommit],
) -> list[str]:
    """Returns the suites that a change's earlier pushes reported, or that all recent pull requests did."""
    if not candidate or revision.diff_hash:
        return []
    usual = usual_suites(window)
    if not revision.pull_request:
        # A branch may be somebody's own trial, so it owes only what its target always runs.
        lacking = usual - {each.run.suite for each in candidate}
        commits = journal.graph.side_branch(revision.commit, set(line)).commits[1:] if lacking else []
        return sorted(lacking & {each.run.suite for commit in commits for each in journal.history_at(commit)})
    # A fork chooses its suites' names. Its runs delay only their like, and only for the target's own suites.
    claimable = usual if all(each.run.revision.from_fork for each in candidate) else set()

    def counted(number: int) -> list[Submission]:
        # A pull-request token can upload under any number, so its runs count for no other commit.
        return [
            each
            for each in journal.of_pull_request(number)
            if not (each.run.revision.diff_hash or each.run.revision.unverified)
            if not each.run.revision.from_fork or each.run.suite in claimable
        ]

    own = counted(revision.pull_request)
    now = min(candidate, key=lambda each: each.store_time.ToNanoseconds()).store_time.ToNanoseconds()
    earlier = _reported((each for each in own if each.store_time.ToNanoseconds() < now), usual)
    others = (counted(number) for number in _pull_requests(journal, line) if number != revision.pull_request)
    recent = [_reported(each, usual) for each in islice(filter(None, others), _RECENT_PULL_REQUESTS)]
    awaited = earlier | (set.intersection(*recent) if len(recent) >= _FEWEST_PULL_REQUESTS else set())
    return sorted(suite for suite in awaited if suite in usual or not _is_dropped(suite, window))


def _reported(submissions: Iterable[Submission], usual: set[str]) -> set[str]:
    """Returns the suites of these uploads. One that the target does not run is given up by declaring it empty."""
    is_empty = {each.run.suite: each.run.empty and not each.run.shard.count for each in submissions}
    return {suite for suite, empty in is_empty.items() if suite in usual or not empty}


def _is_dropped(suite: str, window: Sequence[MeasuredCommit]) -> bool:
    """Returns whether the target always ran the suite, up to the last commit at which it ran it at all."""
    since = dropwhile(lambda measured: all(each.run.suite != suite for each in measured.submissions), window)
    return suite in usual_suites(list(since))


def _pull_requests(journal: Journal, line: Sequence[str]) -> Iterator[int]:
    """Yields the numbers of the pull requests that forked from these commits, newest first."""
    seen = {0}
    for commit in line[:_FORKED_WITHIN_COMMITS]:
        for each in reversed(journal.forked_from(commit)):
            if (number := each.run.revision.pull_request) not in seen:
                seen.add(number)
                yield number
