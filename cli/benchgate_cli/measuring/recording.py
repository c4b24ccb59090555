"""Stores the attempts of `benchgate run`, and checks the revision. The store is held only inside a call."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from benchgate.client import Client, Placement, RunUpload
from benchgate.client.ancestry import locate
from benchgate.client.workspace import Workspace
from benchgate.model.reports import Report, may_block
from benchgate.model.units import is_timed
from benchgate.report.words import count_of, short_commit
from benchgate.stats.defaults import runs_to_confirm
from benchgate.v1.records_pb2 import PAIRED_SIDE_BASE, PAIRED_SIDE_HEAD, Revision, Run
from benchgate.v1.verdict_pb2 import STATUS_REGRESSED, Reason
from benchgate_cli import checking, options
from benchgate_cli.measuring.coverage import host_provenance
from benchgate_cli.measuring.harness import Attempt
from benchgate_cli.output import say
from benchgate_cli.session import connect
from benchgate_cli.submitting import describe_receipt, run_header, save_bundles, submit_outputs


@dataclass(slots=True)
class Recorder:
    workspace: Workspace
    store: options.StoreOptions
    run: options.RunOptions
    placement: Placement
    baseline: checking.BaselineOptions
    checks: bool
    diff_hash: str  # of the working tree before the harness first ran
    run_ids: list[str] = field(default_factory=list)  # of what it has stored

    def record(self, attempt: Attempt) -> Report | None:
        """Each attempt is a run of its own, so that it adds evidence."""
        run = self._further_run() if self.run_ids else self.run
        with connect(self.store, self.workspace) as client:
            revision, receipt = submit_outputs(
                client, self.workspace, attempt.outputs, run, self.placement, self._measured(attempt)
            )[0]
            self.run_ids.append(receipt.run_id)
            if attempt.outputs:
                say(describe_receipt(revision, receipt))
            return self._check(client, revision) if self.checks else None

    def find_base(self) -> str:
        """The commit that the check will compare with."""
        with connect(self.store, self.workspace) as client:
            revision = checking.locate_for_check(self.workspace, client, self.diff_hash)
            comparison = checking.make_comparison(self.workspace, self.store, revision, self.baseline)
            return client.check(comparison, wait_seconds=0).summary.revision.base_commit

    def record_pairs(self, base_commit: str, pairs: Sequence[tuple[Attempt, Attempt]]) -> Report | None:
        """Each pair is the base's attempt and the head's."""
        with connect(self.store, self.workspace) as client:
            revision, missing = locate(self.workspace, client, self.diff_hash)
            uploads = []
            for pair in pairs:
                for side, attempt in zip((PAIRED_SIDE_BASE, PAIRED_SIDE_HEAD), pair, strict=True):
                    header = run_header(self.workspace, revision, self._further_run(), attempt.outputs)
                    header.run.MergeFrom(self._measured(attempt))
                    header.run.paired_side = side
                    if side == PAIRED_SIDE_BASE:
                        header.run.revision.base_commit = base_commit
                    uploads.append(RunUpload(header, attempt.outputs, self.placement))
            save_bundles(uploads, self.run)
            self.run_ids += [receipt.run_id for receipt in client.submit(uploads, missing)]
            say(f"Stored {count_of(len(pairs), 'round')} against {short_commit(base_commit)}.")
            return self._check(client, revision) if self.checks else None

    def _further_run(self) -> options.RunOptions:
        job = self.workspace.job
        stem = self.run.run_id or (job.run_id if job else "") or "run"
        return replace(self.run, run_id=f"{stem}-{uuid.uuid4().hex[:12]}")

    def _measured(self, attempt: Attempt) -> Run:
        return Run(
            revision=Revision(diff_hash=self.diff_hash),
            attempt_id=uuid.uuid4().hex,
            harness_failure=attempt.failure,
            job_key=self.placement.job_key,
            provenance=host_provenance(self.placement),
            diff_hash_after=self.workspace.diff_hash(),
        )

    def _check(self, client: Client, revision: Revision) -> Report:
        comparison = checking.make_comparison(self.workspace, self.store, revision, self.baseline)
        return client.check(comparison, wait_seconds=self.baseline.wait)


def is_unsettled(report: Report) -> bool:
    """Whether more runs could change a row's status."""
    # Another run would also clear an error, and so hide a benchmark that fails now and then.
    return bool(unsettled_rows(report)) and not report.summary.coverage.errored


def unsettled_rows(report: Report) -> int:
    """The suspects, and the blocks that a single disturbed run could have caused."""
    return report.summary.coverage.suspects + sum(
        row.run_count
        < runs_to_confirm(Reason.Name(row.reason).removeprefix("REASON_"), is_timing=is_timed(row.unit))
        for row in report.rows
        if row.status == STATUS_REGRESSED and may_block(row)
    )
