"""Does one job: measures a commit, or bisects a finding."""

import logging
import uuid
from dataclasses import dataclass, field
from pathlib import Path

from benchgate.client import Client, Placement, RunUpload
from benchgate.client.git import Git
from benchgate.client.jobs import attach_culprit
from benchgate.client.submitting import RunOptions, describe_receipt, run_header
from benchgate.client.workspace import Workspace
from benchgate.errors import BenchgateError, Unavailable
from benchgate.model.identity import is_branch_push, is_full_hash
from benchgate.model.limits import SETTLED_AFTER_RUNS
from benchgate.model.patterns import matches_any
from benchgate.report.words import count_of, short_commit
from benchgate.stats.bisection import MOST_RUNS
from benchgate.v1.jobs_pb2 import Job, Runner, Task
from benchgate.v1.records_pb2 import Revision
from benchgate.v1.verdict_pb2 import Comparison
from benchgate_runner.bisecting.answer import answer_text, culprit_of, headline
from benchgate_runner.bisecting.bisection import Bisection, probe_log
from benchgate_runner.bisecting.probes import Prober, Wanted
from benchgate_runner.harness import Harness, Measurement
from benchgate_runner.jobs.host_noise import noise_facts, noise_warnings
from benchgate_runner.jobs.loop import Lease, Refusal
from benchgate_runner.recording import environment_of, is_unsettled
from benchgate_runner.trees.tree import commit_tree
from benchgate_runner.trees.worktree import commits_between, require_git

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Work:
    client: Client
    workspace: Workspace
    data: Path
    harness: Harness
    placement: Placement
    suite: str
    runner: Runner
    job: Job
    lease: Lease
    noise: dict[str, str] = field(default_factory=noise_facts)  # from before the job adds its own load

    def do(self) -> str:
        """Does the job, and returns one line on the result."""
        _vet(require_git(self.workspace), self.runner, self.job.task)
        for warning in noise_warnings(self.noise):
            logger.info(f"This host may be noisy: {warning}.")
        return self._bisect() if self.job.task.HasField("bisection") else self._measure()

    def _measure(self) -> str:
        revision, runs = self.job.task.revision, 0
        with commit_tree(require_git(self.workspace), revision.commit, self.harness) as tree:
            while runs == 0 or (runs < SETTLED_AFTER_RUNS and self._has_suspects(revision)):
                measurement, runs = tree.measure(), runs + 1
                if measurement.outputs:
                    self._submit(revision, measurement)
                if measurement.failure:
                    raise BenchgateError(measurement.failure)
        return f"stored {count_of(runs, 'run')}"

    def _has_suspects(self, revision: Revision) -> bool:
        return is_unsettled(self.client.check(Comparison(revision=revision)))

    def _bisect(self) -> str:
        git, task = require_git(self.workspace), self.job.task
        revision, wanted = task.revision, Wanted(task.bisection.name, task.bisection.metric)
        bisection = Bisection(commits_between(git, task.bisection.good_commit, revision.commit), MOST_RUNS)
        with Prober(git, self.harness, wanted) as prober:
            bisection.run(prober, probe_log(self.data, bisection.line, self.harness, wanted))
        for line in answer_text(bisection).splitlines():
            logger.info(line)
        if culprit := culprit_of(bisection):
            self.lease.require_held()
            runner = self.job.attempts[-1].runner
            attach_culprit(self.client, revision.repository, task.bisection.finding_id, culprit, runner)
            # In the history, the runs around the culprit narrow the other findings that it caused.
            for commit in (bisection.line[bisection.search.conclusion().last_good].id, culprit):
                measurement = prober.last_measurements.get(commit)
                if measurement and not measurement.failure and self._is_on_findings_machine(measurement):
                    self._submit(
                        Revision(repository=revision.repository, commit=commit, branch=revision.branch),
                        measurement,
                    )
        return headline(bisection)

    def _is_on_findings_machine(self, measurement: Measurement) -> bool:
        keys = {environment_of(self.placement, output).machine_key for output in measurement.outputs}
        return keys == {self.job.task.bisection.machine_key}

    def _submit(self, revision: Revision, measurement: Measurement) -> None:
        self.lease.require_held()
        run = RunOptions(
            run_id=f"job-{self.job.id}-{uuid.uuid4().hex[:8]}", batch_id=self.job.id, suite=self.suite
        )
        header = run_header(self.workspace, revision, run, measurement.outputs)
        header.run.harness_failure = measurement.failure or header.run.harness_failure
        header.run.job_key = self.placement.job_key
        header.run.provenance.update(self.noise | {"runner": self.job.attempts[-1].runner})
        [receipt] = self.client.submit([RunUpload(header, measurement.outputs, self.placement)])
        logger.info(describe_receipt(revision, receipt))


def _vet(git: Git, runner: Runner, task: Task) -> None:
    """Refuses a commit that this runner may not run. It trusts its own clone and remote, never the server."""
    revision = task.revision
    commits = [revision.commit, *([task.bisection.good_commit] if task.HasField("bisection") else [])]
    if not all(map(is_full_hash, commits)):
        raise Refusal("the job does not name its commits by their full hashes")
    _fetch(git)
    # A bisection runs only ancestors of its commit, so they are on the same branches.
    allowed = {name for name in _branches_holding(git, revision.commit) if matches_any(runner.branches, name)}
    commit = short_commit(revision.commit)
    if not is_branch_push(revision):
        if not allowed and not runner.takes_pull_requests:
            raise Refusal(
                f"{commit} is on no branch that {runner.name} may run; see its --allow-pull-requests"
            )
    elif not matches_any(runner.branches, revision.branch):
        raise Refusal(f"{runner.name} may not run the branch {revision.branch}; see its --allow-branch")
    elif revision.branch not in allowed:
        raise Refusal(f"{commit} is not on the branch {revision.branch}; push it first")


def _fetch(git: Git) -> None:
    if remote := git.remote():
        depth = ["--unshallow"] if git.is_shallow() else []
        refspec = f"+refs/heads/*:refs/remotes/{remote}/*"
        if git.run("fetch", "--quiet", "--prune", "--no-tags", *depth, "--", remote, refspec).returncode:
            # Git's own message can hold the remote's address, with a token in it.
            raise Unavailable(f"could not fetch from {remote}; try `git fetch` in {git.root}")


def _branches_holding(git: Git, commit: str) -> list[str]:
    prefix = f"refs/remotes/{git.remote()}/" if git.remote() else "refs/heads/"
    listed = git.text("for-each-ref", "--format=%(refname)", f"--contains={commit}", prefix)
    return [name.removeprefix(prefix) for name in listed.splitlines() if name != f"{prefix}HEAD"]
