"""Measures the commits of a range that have no results from this kind of machine."""

import logging
import uuid
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from benchgate.client import Placement
from benchgate.client.jobs import commit_runs
from benchgate.client.submitting import RunOptions, describe_receipt, submit_outputs
from benchgate.client.workspace import Workspace
from benchgate.errors import InvalidInput
from benchgate.formats.model import Output
from benchgate.model.identity import same_context
from benchgate.report.words import short_commit
from benchgate.v1.records_pb2 import Commit, Environment, Run, Submission
from benchgate_runner.harness import Harness
from benchgate_runner.recording import HOST_KEY, Connect, environment_of, host_provenance
from benchgate_runner.trees.tree import commit_tree
from benchgate_runner.trees.worktree import commits_between, require_git

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class Backfill:
    """One backfill, and what it has done."""

    workspace: Workspace
    connect: Connect
    harness: Harness
    placement: Placement
    suite: str
    overwrite: bool
    measured: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # why, by commit
    remaining: list[Commit] = field(default_factory=list)  # newest first

    def run(self, oldest: str, newest: str, *, ignore_errors: bool) -> None:
        self.remaining = commits_between(require_git(self.workspace), oldest, newest)[::-1]
        if any(commit.parents[0] != parent.id for commit, parent in pairwise(self.remaining)):
            raise InvalidInput(f"{oldest} is not on the first-parent line of {newest}; start at its merge")
        with self.connect() as client:
            stored = commit_runs(client, self.workspace.repository, [each.id for each in self.remaining])
        own = _OwnRuns(stored, self.placement, self.suite)
        while (ignore_errors or not self.failed) and (commit := self._take_next(own)):
            logger.info(f"Measuring {short_commit(commit.id)} {commit.subject}")
            self._measure(commit.id, own)

    def _take_next(self, own: "_OwnRuns") -> Commit | None:
        """Takes the next commit to measure. One in doubt waits, since another's run may settle the doubt."""
        self.remaining = [each for each in self.remaining if self.overwrite or not own.runs_at(each.id)]
        sure = [each for each in self.remaining if self.overwrite or not own.is_in_doubt(each.id)]
        if commit := next(iter(sure or self.remaining), None):
            self.remaining.remove(commit)
        return commit

    def _measure(self, commit: str, own: "_OwnRuns") -> None:
        with commit_tree(require_git(self.workspace), commit, self.harness) as tree:
            measurement = tree.measure()
        own.learn(measurement.outputs)
        earlier = own.runs_at(commit)
        if measurement.failure:
            self.failed[commit] = measurement.failure
        # A failed run must not take the place of a good one.
        if not measurement.outputs or (earlier and (measurement.failure or not self.overwrite)):
            return
        run_id = earlier[-1].run.run_id if earlier else f"backfill-{uuid.uuid4().hex[:12]}"
        run = RunOptions(run_id=run_id, suite=self.suite, overwrite=bool(earlier))
        observed = Run(harness_failure=measurement.failure, provenance=host_provenance(self.placement))
        place = replace(self.workspace, overrides=replace(self.workspace.overrides, commit=commit))
        with self.connect() as client:
            stored = submit_outputs(client, place, measurement.outputs, run, self.placement, observed)
        logger.info(describe_receipt(*stored[0]))
        if not measurement.failure:
            self.measured.append(commit)


class _OwnRuns:
    """The complete runs that this kind of machine has made, by commit."""

    def __init__(self, submissions: Sequence[Submission], placement: Placement, suite: str) -> None:
        self._placement = placement
        host = host_provenance(placement)[HOST_KEY]
        made_here = [each for each in submissions if each.run.provenance.get(HOST_KEY) == host]
        self._likely_keys = {host, *(place.machine_key for each in made_here for place in each.environments)}
        self._own: list[Environment] = []  # known for certain once the harness has run
        self._runs: dict[str, list[Submission]] = defaultdict(list)
        for each in submissions:
            is_usable = each.run.suite == suite and not each.run.harness_failure and not each.run.partial
            if is_usable and any(map(self._is_in_pool, each.environments)):
                self._runs[each.run.revision.commit].append(each)

    def learn(self, outputs: Sequence[Output]) -> None:
        self._own += [
            each for output in outputs if (each := environment_of(self._placement, output)) not in self._own
        ]

    def runs_at(self, commit: str) -> list[Submission]:
        return [each for each in self._runs[commit] if self._is_own(each)]

    def is_in_doubt(self, commit: str) -> bool:
        """Whether a commit has runs that only running the harness can tell to be this machine's or not."""
        is_known = self._own or self._placement.machine_key
        return not is_known and bool(self._runs[commit]) and not self.runs_at(commit)

    def _is_in_pool(self, environment: Environment) -> bool:
        has_context = self._placement.context.items() <= dict(environment.context).items()
        return has_context and environment.testbed == self._placement.testbed

    def _is_own(self, submission: Submission) -> bool:
        if self._own:
            return any(
                earlier.machine_key == own.machine_key and same_context(earlier, own)
                for earlier in submission.environments
                for own in self._own
            )
        return any(each.machine_key in self._likely_keys for each in submission.environments)
