"""Does one job."""

import uuid
from dataclasses import dataclass, field
from pathlib import Path

from benchgate.client import Client, Placement, RunUpload
from benchgate.client.gaps import attach_culprit
from benchgate.client.workspace import Workspace
from benchgate.errors import BenchgateError
from benchgate.model.limits import SETTLED_AFTER_RUNS
from benchgate.report.words import count_of
from benchgate.stats.bisection import MOST_RUNS
from benchgate.v1.jobs_pb2 import Job
from benchgate.v1.records_pb2 import Revision
from benchgate.v1.verdict_pb2 import Comparison
from benchgate_cli.bisecting.answer import answer_text, culprit_of, headline
from benchgate_cli.bisecting.bisection import Bisection, probe_log
from benchgate_cli.bisecting.probes import Prober, Wanted
from benchgate_cli.measuring.commit_line import commits_between, require_git
from benchgate_cli.measuring.coverage import environment_of
from benchgate_cli.measuring.harness import Attempt, Harness
from benchgate_cli.measuring.recording import is_unsettled
from benchgate_cli.options import RunOptions
from benchgate_cli.output import say
from benchgate_cli.runner.host_noise import noise_facts, noise_warnings
from benchgate_cli.runner.lease import Lease
from benchgate_cli.submitting import describe_receipt, run_header
from benchgate_cli.trees.preparation import commit_tree


@dataclass(frozen=True, slots=True)
class Work:
    client: Client
    workspace: Workspace
    data: Path
    harness: Harness
    placement: Placement
    suite: str
    job: Job
    lease: Lease
    noise: dict[str, str] = field(default_factory=noise_facts)  # from before the job adds its own load

    def do(self) -> str:
        """One line on the result."""
        for warning in noise_warnings(self.noise):
            say(f"This host may be noisy: {warning}.")
        return self._bisect() if self.job.task.HasField("bisection") else self._measure()

    def _measure(self) -> str:
        revision, runs = self.job.task.revision, 0
        with commit_tree(require_git(self.workspace), revision.commit, self.harness) as tree:
            while runs == 0 or (runs < SETTLED_AFTER_RUNS and self._has_suspects(revision)):
                attempt, runs = tree.measure(), runs + 1
                if attempt.outputs:
                    self._submit(revision, attempt)
                if attempt.failure:
                    raise BenchgateError(attempt.failure)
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
            say(line)
        if culprit := culprit_of(bisection):
            self.lease.require_held()
            runner = self.job.attempts[-1].runner
            attach_culprit(self.client, revision.repository, task.bisection.finding_id, culprit, runner)
            # In the history, the runs around the culprit narrow the other findings that it caused.
            for commit in (bisection.line[bisection.search.conclusion().last_good].id, culprit):
                attempt = prober.last_attempts.get(commit)
                if attempt and not attempt.failure and self._is_like_the_findings(attempt):
                    self._submit(
                        Revision(repository=revision.repository, commit=commit, branch=revision.branch),
                        attempt,
                    )
        return headline(bisection)

    def _is_like_the_findings(self, attempt: Attempt) -> bool:
        keys = {environment_of(self.placement, output).machine_key for output in attempt.outputs}
        return keys == {self.job.task.bisection.machine_key}

    def _submit(self, revision: Revision, attempt: Attempt) -> None:
        self.lease.require_held()
        run = RunOptions(
            run_id=f"job-{self.job.id}-{uuid.uuid4().hex[:8]}", batch_id=self.job.id, suite=self.suite
        )
        header = run_header(self.workspace, revision, run, attempt.outputs)
        header.run.harness_failure = attempt.failure or header.run.harness_failure
        header.run.job_key = self.placement.job_key
        header.run.provenance.update(self.noise | {"runner": self.job.attempts[-1].runner})
        [receipt] = self.client.submit([RunUpload(header, attempt.outputs, self.placement)])
        say(describe_receipt(revision, receipt))
