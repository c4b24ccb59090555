"""Finds the runs that a check asks about, and which of them count.

Any pull request's job can upload under any commit and number, so less trusted runs yield to more trusted ones.
"""

from collections.abc import Sequence
from typing import NamedTuple

from benchgate.errors import InvalidInput
from benchgate.history.journal import Journal
from benchgate.history.summaries import store_order
from benchgate.model.identity import comparable, is_checkout
from benchgate.v1.records_pb2 import Revision, Submission
from benchgate.v1.verdict_pb2 import Comparison

# What an asker can state of a revision to get another answer from the same runs.
_BEARS_ON_ANSWER = (
    "default_branch",
    "target_branch",
    "base_commit",
    "head_commit",
    "merge_queue",
    "from_fork",
    "patch_id",
    "edit_sample",
)

_TRUSTED, _FORK, _PULL_REQUEST_TOKEN = 2, 1, 0


class Candidate(NamedTuple):
    revision: Revision  # completed from what its runs said of themselves
    runs: list[Submission]
    other_suites: set[str]  # that only other pipelines have reported
    has_pipeline: bool  # the asker's own CI pipeline sent the runs, and so should send all that it owes
    rests_on_asker: bool  # on an untrusted asker's word, or on the runs of a pipeline that was not the first


def find_candidate(journal: Journal, comparison: Comparison, borrowed: Sequence[str] = ()) -> Candidate:
    """Returns the revision to judge and its runs. The suites in `borrowed` count whichever pipeline sent them."""
    asked, found = _runs_asked_about(journal, comparison)
    runs = counted_runs(found, asked, borrowed)
    proposed = of_change(found, asked)
    own = [each for each in runs if each.run.revision.from_fork and is_own(each, asked)]
    trusted = [each for each in runs if not each.run.revision.from_fork]
    # Where anybody could have sent the runs, the first describes them, since no later upload can displace it.
    described = own[-1:] or trusted[-1:] or most_trusted(runs)[:1]
    stored = described[0].run.revision if described else None

    revision = _completed(asked, stored)
    revision.repository = journal.repository
    pipelines = {_of_ci(each.run.revision) for each in runs if each.run.suite not in borrowed}
    rests_on_asker = (
        stored is not None
        and asked.unverified
        and any(getattr(revision, name) != getattr(stored, name) for name in _BEARS_ON_ANSWER)
    )
    revision.default_branch = revision.default_branch or journal.default_branch
    if stored is not None and stored.from_fork:
        revision.unverified = stored.unverified
        revision.pipeline = asked.pipeline or (stored.pipeline if len(pipelines) == 1 else "")
        senders = pipelines | ({_of_ci(revision)} if asked.unverified else set())  # of runs and ancestry
        is_first = senders == {_of_ci(proposed[0].run.revision)} and (
            senders != {""} or len(runs) == len(proposed)
        )
        rests_on_asker |= bool(trusted) or not is_first
    elif stored is not None:
        revision.unverified, revision.pipeline = False, ""
    return Candidate(
        revision,
        [each for each in runs if each.run.run_id not in comparison.baseline_run_ids],
        {each.run.suite for each in proposed if not trusted} - {each.run.suite for each in runs},
        bool(own and _of_ci(asked)),
        rests_on_asker,
    )


def runs_by_id(journal: Journal, run_ids: Sequence[str], prefer_commit: str = "") -> list[Submission]:
    found: list[Submission] = []
    for run_id in dict.fromkeys(run_ids):
        run = most_trusted(journal.of_run(run_id))  # anybody can upload under a run's id
        if not run:
            raise InvalidInput(f"{journal.repository} has no run {run_id!r}; `submit` prints a run's id")
        # One CI job can measure several commits under its one id.
        found += [each for each in run if each.run.revision.commit == prefer_commit] or run
    return sorted(found, key=store_order)


def _runs_asked_about(journal: Journal, comparison: Comparison) -> tuple[Revision, list[Submission]]:
    """Returns all runs of one working tree, and what the asker has said of that tree."""
    asked = comparison.revision
    elsewhere = Revision(pipeline=asked.pipeline, unverified=asked.unverified)
    if comparison.run_ids:
        found = runs_by_id(journal, comparison.run_ids, prefer_commit=asked.commit)
        if len({(each.run.revision.commit, each.run.revision.diff_hash) for each in found}) > 1:
            raise InvalidInput("the runs to judge are of several commits; name the runs of one")
        return asked if found[0].run.revision.commit == asked.commit else elsewhere, found
    if not asked.commit:
        raise InvalidInput("the commit is not named; pass --commit or --run-id")
    found = _of_working_tree(journal.at_commit(asked.commit), asked.diff_hash)
    if merge := _test_merge_of(journal, asked, found):
        elsewhere.pull_request = merge.pull_request
        return elsewhere, _of_working_tree(journal.at_commit(merge.commit), "")
    return asked, found


def _of_working_tree(at_commit: list[Submission], diff_hash: str) -> list[Submission]:
    # A harness that rewrites a tracked file leaves a tree that differs from the one that it measured.
    for submission in sorted(at_commit, key=trust_in)[::-1] if diff_hash else ():
        if diff_hash in (submission.run.revision.diff_hash, submission.run.diff_hash_after):
            diff_hash = submission.run.revision.diff_hash
            break
    return [each for each in at_commit if each.run.revision.diff_hash == diff_hash]


def _test_merge_of(journal: Journal, asked: Revision, found: Sequence[Submission]) -> Revision | None:
    """Returns the test merge that CI measured, where the author asks about the commit that they pushed."""

    def is_sure(each: Submission) -> bool:
        return not each.run.revision.from_fork or is_own(each, asked)

    if asked.diff_hash or any(map(is_sure, found)):
        return None
    merges = [
        each
        for each in journal.test_merges_of(asked.commit)
        if (asked.branch and each.run.revision.branch == asked.branch)
        or (asked.pull_request and each.run.revision.pull_request == asked.pull_request)
    ]
    # Any upload can say that it is a merge of this commit, so a pull request's own job takes no stranger's word.
    takes_any = not (of_change(found, asked) or (_of_ci(asked) and asked.pull_request))
    merges = [*filter(is_sure, merges)] or most_trusted(of_change(merges, asked) if takes_any else [])
    return max(merges, key=store_order).run.revision if merges else None


def _completed(asked: Revision, stored: Revision | None) -> Revision:
    revision = Revision()
    # The same commit can be asked about as another branch's, say once it has landed.
    is_same_change = stored is not None and asked.branch in ("", stored.branch)
    if stored is not None and is_same_change:
        revision.CopyFrom(stored)
    revision.MergeFrom(asked)
    if stored is not None:
        revision.diff_hash = stored.diff_hash
        # A fork point found without knowing the target, or after the merge, is the weaker one.
        is_weaker = (stored.target_branch and not asked.target_branch) or asked.base_commit == asked.commit
        if is_same_change and is_weaker and stored.base_commit:
            revision.base_commit = stored.base_commit
    return revision


def trust_in(submission: Submission) -> int:
    """Returns a rank that is higher for a more trusted run. A runner's run of a proposal ranks as a fork's."""
    run = submission.run
    return _PULL_REQUEST_TOKEN if run.untrusted else _FORK if run.revision.from_fork else _TRUSTED


def most_trusted(runs: Sequence[Submission]) -> list[Submission]:
    best = max(map(trust_in, runs), default=_TRUSTED)
    return [each for each in runs if trust_in(each) == best]


def is_own(submission: Submission, asked: Revision) -> bool:
    """Returns whether the upload came from the CI pipeline that asks."""
    return bool(asked.pipeline) and submission.run.revision.pipeline == asked.pipeline


def of_change(runs: Sequence[Submission], asked: Revision) -> list[Submission]:
    """Returns the runs of forks and pull-request tokens that say they are of the change that is asked about."""
    proposed = [each for each in runs if each.run.revision.from_fork]
    if not (number := asked.pull_request):
        if asked.branch and asked.branch == asked.default_branch and not asked.from_fork:
            return []
        proposed = [each for each in proposed if asked.branch in ("", each.run.revision.branch)]
        # The first to arrive says which pull request the commit is, since no later upload can displace it.
        first = [each for each in proposed if is_own(each, asked)] or proposed
        number = first[0].run.revision.pull_request if first else 0
    return [each for each in proposed if each.run.revision.pull_request == number]


def counted_runs(runs: Sequence[Submission], asked: Revision, borrowed: Sequence[str]) -> list[Submission]:
    """Returns those of one commit's runs that count, the less trusted first so that they clear no failure.

    A pipeline that has measured the commit takes only the suites in `borrowed` from other pipelines.
    """
    trusted = [each for each in runs if trust_in(each) == _TRUSTED]
    proposed = of_change(runs, asked)
    own = [each for each in proposed if is_own(each, asked)]
    if trusted:
        # A maintainer's run on a laptop must not hide from a pull request's job what that job measured itself.
        is_proposer = asked.unverified or asked.from_fork
        proposed = own if is_proposer and not any(is_own(each, asked) for each in trusted) else []
    else:
        tokens = [each for each in proposed if trust_in(each) == _PULL_REQUEST_TOKEN]
        # An asker with no runs goes by the first pipeline's, since no later upload can displace those.
        first = [
            each for each in tokens if _of_ci(each.run.revision) and is_own(each, tokens[0].run.revision)
        ]
        leading, is_open = own or first, not own or is_checkout(asked.pipeline)
        kept = set(map(id, leading))
        proposed = [
            each
            for each in proposed
            if not leading
            or id(each) in kept
            or each.run.suite in borrowed
            or (is_open and _completes(each, leading))
            or (not own and trust_in(each) == _FORK)
        ]
    counted = trusted
    for rank in (_FORK, _PULL_REQUEST_TOKEN):
        counted = _elsewhere([each for each in proposed if trust_in(each) == rank], counted) + counted
    return counted


def _of_ci(revision: Revision) -> str:
    """Returns the pipeline's id if a CI system gave it, and so all of its jobs share it."""
    return "" if is_checkout(revision.pipeline) else revision.pipeline


def _completes(other: Submission, own: Sequence[Submission]) -> bool:
    """Returns whether an upload is another shard, or another leg of the matrix, of a suite that the asker ran."""
    alike = [
        each
        for each in own
        if (each.run.suite, each.run.shard.count) == (other.run.suite, other.run.shard.count)
    ]
    same_job = (each for each in alike if each.run.shard.index == other.run.shard.index)
    return bool(alike) and all(
        each.run.job_key != other.run.job_key and _elsewhere([other], [each]) for each in same_job
    )


def _elsewhere(lesser: list[Submission], better: Sequence[Submission]) -> list[Submission]:
    """Returns the lesser runs that can share no series with the better ones."""
    if not lesser or not better:
        return lesser
    taken = {environment.id: environment for each in better for environment in each.environments}.values()
    suites = {each.run.suite for each in better}
    return [
        each
        for each in lesser
        if (each.environments or each.run.suite not in suites)
        and not any(comparable(one, other) for one in each.environments for other in taken)
    ]
