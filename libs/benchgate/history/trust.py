"""Which of a commit's runs count for the job that asks. Any pull request's job can upload under any name."""

from collections.abc import Sequence

from benchgate.model.identity import comparable
from benchgate.v1.records_pb2 import Revision, Submission

_TRUSTED, _FORK, _PULL_REQUEST_TOKEN = 2, 1, 0


def trust_in(submission: Submission) -> int:
    """Returns a rank that is higher for a more trusted run. A runner's run of a proposal ranks as a fork's."""
    run = submission.run
    return _PULL_REQUEST_TOKEN if run.untrusted else _FORK if run.revision.from_fork else _TRUSTED


def most_trusted(runs: Sequence[Submission]) -> list[Submission]:
    best = max(map(trust_in, runs), default=_TRUSTED)
    return [each for each in runs if trust_in(each) == best]


def is_own(submission: Submission, asked: Revision) -> bool:
    """Whether it came from the CI pipeline that asks."""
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
    elif own:
        proposed = [each for each in proposed if is_own(each, asked) or each.run.suite in borrowed]
    counted = trusted
    for rank in (_FORK, _PULL_REQUEST_TOKEN):
        counted = _elsewhere([each for each in proposed if trust_in(each) == rank], counted) + counted
    return counted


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
