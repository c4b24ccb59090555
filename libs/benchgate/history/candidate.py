"""Finds the runs that a comparison asks about."""

from collections.abc import Sequence

from benchgate.errors import InvalidInput
from benchgate.history.journal import Journal
from benchgate.history.summaries import store_order
from benchgate.v1.records_pb2 import Revision, Submission
from benchgate.v1.verdict_pb2 import Comparison


def find_candidate(journal: Journal, comparison: Comparison) -> tuple[Revision, list[Submission]]:
    """The revision, completed from what its runs said of themselves, and those runs."""
    asked = comparison.revision
    if comparison.run_ids:
        found = runs_by_id(journal, comparison.run_ids, prefer_commit=asked.commit)
        if len({(each.run.revision.commit, each.run.revision.diff_hash) for each in found}) > 1:
            raise InvalidInput("the runs to judge are of several commits; name the runs of one")
        if found[0].run.revision.commit != asked.commit:
            asked = Revision(repository=asked.repository)
    elif asked.commit:
        found = _of_working_tree(journal.at_commit(asked.commit), asked.diff_hash)
        if not found and (merge := _test_merge_of(journal, asked)):
            found = _of_working_tree(journal.at_commit(merge), "")
            asked = Revision(repository=asked.repository)
    else:
        raise InvalidInput("the commit is not named; pass --commit or --run-id")

    trusted = [each for each in found if not each.run.revision.from_fork]
    revision = _completed(asked, (trusted or found)[-1].run.revision if found else None)
    revision.repository = journal.repository
    revision.default_branch = revision.default_branch or journal.default_branch
    return revision, [
        each
        for each in found
        if each.run.run_id not in comparison.baseline_run_ids
        and (not each.run.revision.from_fork or _may_add_evidence(each, revision))
    ]


def _may_add_evidence(untrusted: Submission, revision: Revision) -> bool:
    """Anybody can upload results for any commit. They count only in that sender's own pull request."""
    is_same_change = untrusted.run.revision.pull_request == revision.pull_request
    return is_same_change and (revision.from_fork or bool(revision.pull_request))


def runs_by_id(journal: Journal, run_ids: Sequence[str], prefer_commit: str = "") -> list[Submission]:
    found: list[Submission] = []
    for run_id in dict.fromkeys(run_ids):
        run = journal.of_run(run_id)
        if not run:
            raise InvalidInput(f"{journal.repository} has no run {run_id!r}; `submit` prints a run's id")
        # One CI job can measure several commits under its one id.
        found += [each for each in run if each.run.revision.commit == prefer_commit] or run
    return sorted(found, key=store_order)


def _of_working_tree(at_commit: list[Submission], diff_hash: str) -> list[Submission]:
    # A harness that rewrites a tracked file leaves a tree that differs from the one that it measured.
    for submission in reversed(at_commit):
        if diff_hash and diff_hash in (submission.run.revision.diff_hash, submission.run.diff_hash_after):
            diff_hash = submission.run.revision.diff_hash
            break
    return [each for each in at_commit if each.run.revision.diff_hash == diff_hash]


def _test_merge_of(journal: Journal, asked: Revision) -> str:
    """CI measures a test merge, and the author asks about the commit that they pushed."""
    pushes = [*journal.of_branch(asked.branch), *journal.of_pull_request(asked.pull_request)]
    merges = [each for each in pushes if each.run.revision.head_commit == asked.commit]
    return max(merges, key=store_order).run.revision.commit if merges and not asked.diff_hash else ""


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
