"""Does one job: measures a commit, or bisects a finding."""

import logging
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchgate.client import Client, Placement
from benchgate.client.jobs import attach_culprit
from benchgate.client.submitting import RunOptions, describe_receipt
from benchgate.client.workspace import Workspace
from benchgate.errors import BenchgateError, InvalidInput
from benchgate.model.limits import SETTLED_AFTER_RUNS
from benchgate.model.reports import Report
from benchgate.model.settings import SETTINGS_FILE, parse_settings
from benchgate.report.words import count_of, short_commit
from benchgate.stats.bisection import MOST_RUNS
from benchgate.v1.ingest_pb2 import Receipt
from benchgate.v1.jobs_pb2 import Job, Runner
from benchgate.v1.records_pb2 import Revision, Run
from benchgate.v1.verdict_pb2 import Comparison
from benchgate_runner.base_sizes import sizes_on_both_sides
from benchgate_runner.bisecting.answer import answer_text, culprit_of, headline
from benchgate_runner.bisecting.bisection import Bisection
from benchgate_runner.bisecting.probes import Builds, Wanted
from benchgate_runner.clock import Clock
from benchgate_runner.explaining import explain_regressions
from benchgate_runner.harness import Harness, Measurement
from benchgate_runner.jobs.host_noise import noise_facts, noise_warnings
from benchgate_runner.jobs.loop import Lease
from benchgate_runner.jobs.vetting import may_run_base, vet
from benchgate_runner.recording import SideRun, as_turns, environment_of, is_unsettled, upload_of
from benchgate_runner.sides import Sides
from benchgate_runner.trees.guards import SharedBuild
from benchgate_runner.trees.tree import Tree, commit_tree
from benchgate_runner.trees.worktree import commits_between, require_git
from benchgate_runner.turns.runs import Settled
from benchgate_runner.turns.settling import Settling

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
    may_count: bool = True
    explains: bool = True
    noise: dict[str, str] = field(default_factory=noise_facts)  # from before the job adds its own load

    def do(self) -> str:
        """Does the job, and returns one line on the result."""
        vet(require_git(self.workspace), self.runner, self.job.task)
        for warning in noise_warnings(self.noise):
            logger.info(f"This host may be noisy: {warning}.")
        return self._bisect() if self.job.task.HasField("bisection") else self._measure()

    def _measure(self) -> str:
        """Runs the suite once and settles doubt in turns with the base, or else with more runs."""
        revision, runs = self.job.task.revision, 1
        with commit_tree(require_git(self.workspace), revision.commit, self.harness) as tree:
            start = time.monotonic()
            suite = tree.measure()
            clock = Clock.for_suite(time.monotonic() - start, None)
            report = self._record(suite)
            if (settled := self._settle(tree, suite, report, clock)) or suite.sizes:
                report = self._check()
            while runs < SETTLED_AFTER_RUNS and is_unsettled(report):
                report, runs = self._record(tree.measure()), runs + 1
        turns = f", and turns of {count_of(len(settled.cases), 'benchmark')}" if settled else ""
        return f"stored {count_of(runs, 'run')}{turns}"

    def _settle(self, head: Tree, suite: Measurement, report: Report, clock: Clock) -> Settled | None:
        """Stores turns with the base, and the profiles of what they show to be slower."""
        git, base = require_git(self.workspace), report.summary.revision.base_commit
        commit, settled = self.job.task.revision.commit, None
        if not base or not (suite.sizes or head.has_driver()):
            return None
        if not may_run_base(git, self.runner, base, commit):
            logger.info(f"{self.runner.name} may not run the base, {short_commit(base)}.")
            return None
        try:
            settings = parse_settings(git.file_at(commit, SETTINGS_FILE))
            with Sides(git, self.harness, base, settings, head) as sides:
                sides.clock = clock
                if sizes := sizes_on_both_sides(sides, suite, report):
                    self._submit_turns(sizes, base)
                if not head.has_driver():
                    return None
                if settled := Settling(sides, suite.benchmarks, self.may_count).settle(report):
                    self._submit_turns(settled.runs(), base)
                if self.explains and (
                    profiles := explain_regressions(sides, self._check(), suite.benchmarks)
                ):
                    self._submit_turns(profiles, base)
        except SharedBuild:
            raise  # more runs would measure the base's program
        except (InvalidInput, OSError) as error:
            logger.info(f"Going on without the base, {short_commit(base)}: {error}.")
        return settled

    def _submit_turns(self, sides: tuple[SideRun, SideRun], base: str) -> None:
        self._submit(self.job.task.revision, as_turns(sides, Run(attempt_id=uuid.uuid4().hex)), base)

    def _record(self, measurement: Measurement) -> Report:
        """Stores a run of the job's commit, and returns its check."""
        if measurement.outputs:
            self._submit_suite(self.job.task.revision, measurement)
        if measurement.failure:
            raise BenchgateError(measurement.failure)
        return self._check()

    def _check(self) -> Report:
        return self.client.check(Comparison(revision=self.job.task.revision))

    def _bisect(self) -> str:
        git, task = require_git(self.workspace), self.job.task
        revision, wanted = task.revision, Wanted(task.bisection.name, task.bisection.metric)
        bisection = Bisection(commits_between(git, task.bisection.good_commit, revision.commit), MOST_RUNS)
        with Builds(git, self.harness) as builds:
            bisection.run(builds, wanted, self.data)
            if self.may_count:
                bisection = bisection.past_layout(builds)
            if self.explains:
                bisection.explain(builds)
            for line in answer_text(bisection).splitlines():
                logger.info(line)
            if culprit := culprit_of(bisection):
                self.lease.require_held()
                runner = self.job.attempts[-1].runner
                attach_culprit(
                    self.client,
                    revision.repository,
                    task.bisection.finding_id,
                    culprit,
                    runner,
                    bisection.causes or (),
                )
                # In the history, whole runs around the culprit narrow the other findings that it caused.
                for commit in (bisection.line[bisection.search.conclusion().last_good].id, culprit):
                    suite = builds.last_measurements.get(commit) or builds.measure(commit)
                    if not suite.failure and self._is_on_findings_machine(suite):
                        own = Revision(repository=revision.repository, commit=commit, branch=revision.branch)
                        self._submit_suite(own, suite)
        return headline(bisection)

    def _is_on_findings_machine(self, measurement: Measurement) -> bool:
        keys = {environment_of(self.placement, output).machine_key for output in measurement.outputs}
        return keys == {self.job.task.bisection.machine_key}

    def _submit_suite(self, revision: Revision, suite: Measurement) -> None:
        [receipt] = self._submit(revision, [SideRun(Run(harness_failure=suite.failure), suite.outputs)])
        logger.info(describe_receipt(revision, receipt))

    def _submit(self, revision: Revision, runs: Sequence[SideRun], base_commit: str = "") -> list[Receipt]:
        self.lease.require_held()
        uploads = []
        for side in runs:
            side.run.job_key = self.placement.job_key
            side.run.provenance.update(self.noise | {"runner": self.job.attempts[-1].runner})
            run_id = f"job-{self.job.id}-{uuid.uuid4().hex[:8]}"
            options = RunOptions(run_id=run_id, batch_id=self.job.id, suite=self.suite)
            uploads.append(upload_of(self.workspace, revision, options, self.placement, side, base_commit))
        return self.client.submit(uploads)
