"""Stores the measurements of `benchgate run`, and checks the revision. The store is held only inside a call."""

import logging
import uuid
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace

from benchgate.client import Client, Placement, RunUpload
from benchgate.client.ancestry import locate
from benchgate.client.attaching import placed_in
from benchgate.client.checking import BaselineOptions, locate_for_check
from benchgate.client.submitting import RunOptions, describe_receipt, run_header, save_bundles, submit_outputs
from benchgate.client.workspace import Workspace
from benchgate.formats.model import Output
from benchgate.model.identity import machine_key
from benchgate.model.profiles import Profiled
from benchgate.model.reports import Report, is_worse, may_block, notable_rows
from benchgate.model.settings import parse_settings
from benchgate.model.units import is_timed
from benchgate.report.words import count_of, short_commit
from benchgate.stats.defaults import runs_to_confirm
from benchgate.v1.records_pb2 import (
    PAIRED_SIDE_BASE,
    PAIRED_SIDE_BASE_TURNS,
    PAIRED_SIDE_HEAD,
    PAIRED_SIDE_HEAD_TURNS,
    Environment,
    Revision,
    Run,
)
from benchgate.v1.verdict_pb2 import STATUS_REGRESSED, Comparison, Reason, Row
from benchgate_runner.harness import Measurement
from benchgate_runner.results import names_in

logger = logging.getLogger(__name__)


HOST_KEY = "host_machine_key"

Connect = Callable[[], AbstractContextManager[Client]]  # its block holds the embedded store


@dataclass(frozen=True, slots=True)
class SideRun:
    """What was seen of one run, and what it gave."""

    run: Run
    outputs: Sequence[Output] = ()
    profiles: Sequence[Profiled] = ()


def as_turns(sides: tuple[SideRun, SideRun], observed: Run) -> tuple[SideRun, SideRun]:
    """Makes these the base's and the head's side of the attempt that was observed."""
    for side, which in zip(sides, (PAIRED_SIDE_BASE_TURNS, PAIRED_SIDE_HEAD_TURNS), strict=True):
        side.run.MergeFrom(observed)
        side.run.paired_side = which
    return sides


@dataclass(slots=True)
class Recorder:
    workspace: Workspace
    connect: Connect
    compare: Callable[[Revision], Comparison]
    run: RunOptions
    placement: Placement
    baseline: BaselineOptions
    checks: bool
    diff_hash: str  # of the working tree before the harness first ran
    run_ids: list[str] = field(default_factory=list)  # of what it has stored
    # Where several suites share the check: the names that this one has measured. It sees only their rows.
    own_names: set[str] | None = None

    def of_suite(self, name: str, *, is_alone: bool) -> "Recorder":
        """Returns a recorder for one suite, which adds to this one's `run_ids`."""
        return replace(self, run=replace(self.run, suite=name), own_names=None if is_alone else set())

    def record(self, measurement: Measurement, *, partial: bool = False) -> Report | None:
        """Stores a measurement as a run of its own, so that it adds evidence, and returns the check."""
        run = self._further_run() if self.run_ids else self.run
        run = replace(run, partial=run.partial or partial)
        self._claim(measurement.outputs)
        with self.connect() as client:
            revision, receipt = submit_outputs(
                client,
                self.workspace,
                measurement.outputs,
                run,
                self.placement,
                self._observed(measurement),
                lambda revision: placed_in(self.workspace, measurement.profiles, revision),
            )[0]
            self.run_ids.append(receipt.run_id)
            if measurement.outputs:
                logger.info(describe_receipt(revision, receipt))
            return self._check(client, revision)

    def look(self, wait_seconds: float) -> Report:
        """Returns the check as it stands, also for a job that leaves checking to another."""
        with self.connect() as client:
            comparison = self.compare(locate_for_check(self.workspace, client, self.diff_hash))
            return self._own(client.check(comparison, wait_seconds=wait_seconds))

    def record_pairs(
        self, base_commit: str, pairs: Sequence[tuple[Measurement, Measurement]]
    ) -> Report | None:
        """Stores rounds of whole runs, each of the base and of the head, and returns the check."""
        runs = []
        for pair in pairs:
            for side, measurement in zip((PAIRED_SIDE_BASE, PAIRED_SIDE_HEAD), pair, strict=True):
                runs.append(SideRun(self._observed(measurement), measurement.outputs, measurement.profiles))
                runs[-1].run.paired_side = side
        logger.info(f"Storing {count_of(len(pairs), 'round')} against {short_commit(base_commit)}.")
        return self._record_sides(base_commit, runs)

    def record_turns(self, base_commit: str, sides: tuple[SideRun, SideRun]) -> Report | None:
        """Stores the rounds, counts or profiles of single benchmarks, and returns the check."""
        return self._record_sides(base_commit, as_turns(sides, self._observed(Measurement([], ""))))

    def _record_sides(self, base_commit: str, runs: Sequence[SideRun]) -> Report | None:
        self._claim([output for each in runs for output in each.outputs])
        with self.connect() as client:
            revision, missing = locate(self.workspace, client, self.diff_hash)
            uploads = [
                upload_of(self.workspace, revision, self._further_run(), self.placement, each, base_commit)
                for each in runs
            ]
            save_bundles(uploads, self.run)
            self.run_ids += [receipt.run_id for receipt in client.submit(uploads, missing)]
            return self._check(client, revision)

    def _further_run(self) -> RunOptions:
        job = self.workspace.job
        stem = self.run.run_id or (job.run_id if job else "") or "run"
        return replace(self.run, run_id=f"{stem}-{uuid.uuid4().hex[:12]}")

    def _observed(self, measurement: Measurement) -> Run:
        return Run(
            revision=Revision(diff_hash=self.diff_hash),
            attempt_id=uuid.uuid4().hex,
            harness_failure=measurement.failure,
            unaffected=measurement.unaffected,
            job_key=self.placement.job_key,
            provenance=host_provenance(self.placement),
            diff_hash_after=self.workspace.diff_hash(),
        )

    def _check(self, client: Client, revision: Revision) -> Report | None:
        if not self.checks:
            return None
        return self._own(client.check(self.compare(revision), wait_seconds=self.baseline.wait))

    def _claim(self, outputs: Sequence[Output]) -> None:
        if self.own_names is not None:
            settings = parse_settings(self.workspace.settings_text())
            names = set(names_in(outputs))
            self.own_names |= names | set(map(settings.current_name, names))

    def _own(self, report: Report) -> Report:
        if self.own_names is None:
            return report
        return replace(report, rows=[row for row in report.rows if row.name in self.own_names])


def upload_of(
    workspace: Workspace,
    revision: Revision,
    options: RunOptions,
    placement: Placement,
    side: SideRun,
    base_commit: str = "",
) -> RunUpload:
    """Returns a run's upload. A base's side names `base_commit`."""
    header = run_header(workspace, revision, options, side.outputs)
    header.run.MergeFrom(side.run)
    if side.run.paired_side in (PAIRED_SIDE_BASE, PAIRED_SIDE_BASE_TURNS):
        header.run.revision.base_commit = base_commit
    return RunUpload(header, side.outputs, placement, side.profiles)


def environment_of(placement: Placement, output: Output) -> Environment:
    environment = placement.environment(output)
    environment.machine_key = environment.machine_key or machine_key(environment.machine)
    return environment


def host_provenance(placement: Placement) -> dict[str, str]:
    """Returns a run's note of this host's machine key, since a harness may describe the machine differently."""
    return {HOST_KEY: environment_of(placement, Output("", [])).machine_key}


def is_unsettled(report: Report) -> bool:
    """Whether more runs could change a row's status."""
    # Another run would also clear an error, and so hide a benchmark that fails now and then.
    return bool(unsettled_rows(report)) and not report.summary.coverage.errored


def unsettled_rows(report: Report) -> list[Row]:
    """Returns the suspects, and the blocks that a single disturbed run could have caused."""
    return [row for row in notable_rows(report.rows) if is_worse(row) and may_block(row) and _needs_run(row)]


def _needs_run(row: Row) -> bool:
    if row.rounds and not row.HasField("budget"):
        return False
    reason = Reason.Name(row.reason).removeprefix("REASON_")
    return row.status != STATUS_REGRESSED or row.run_count < runs_to_confirm(
        reason, is_timing=is_timed(row.unit)
    )
