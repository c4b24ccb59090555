"""`benchgate run`."""

import uuid
from dataclasses import dataclass, replace
from pathlib import Path

import click

from benchgate.client import Placement
from benchgate.client.workspace import Overrides, Workspace
from benchgate.errors import InvalidInput
from benchgate.report.model import Report
from benchgate.report.words import count_of
from benchgate.v1.records_pb2 import Run
from benchgate_cli import checking, options
from benchgate_cli.harness import Attempt, Harness
from benchgate_cli.output import say
from benchgate_cli.session import connect
from benchgate_cli.submitting import describe_receipt, submit_outputs


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="-- CMD...", nargs=-1, required=True, type=click.UNPROCESSED)
@click.option(
    "--output",
    "output_paths",
    metavar="FILE",
    multiple=True,
    help="The file, folder or glob that the harness writes.  [default: what it prints]",
)
@click.option(
    "--max-runs",
    type=click.IntRange(1, 20),
    default=3,
    show_default=True,
    help="Run again while a suspect is unconfirmed, up to this many runs in all.",
)
@click.option(
    "--check/--no-check", default=True, help="Check after storing. Shard jobs leave it to a later job."
)
@checking.report_options
@checking.baseline_options
@options.read_options
@options.run_options
@options.placement_options
@options.revision_options
@options.store_options
def command(
    words: tuple[str, ...],
    output_paths: tuple[str, ...],
    max_runs: int,
    check: bool,
    reporting: checking.ReportOptions,
    baseline: checking.BaselineOptions,
    reading: options.ReadOptions,
    run: options.RunOptions,
    placement: Placement,
    overrides: Overrides,
    store: options.StoreOptions,
) -> None:
    """Run a harness, store its results and check them.

    \b
    benchgate run -- go test -bench . -count 5
    benchgate run --output bench.json -- pytest --benchmark-json bench.json
    """
    workspace = Workspace.here(overrides)
    workspace.require_revision()
    harness = Harness(words, output_paths, reading)
    diff_hash = workspace.diff_hash(harness.files(Path()))
    recorder = Recorder(workspace, store, run, placement, baseline if check else None, diff_hash)
    for number in range(1, max_runs + 1):
        attempt = harness.run()
        report = recorder.record(attempt, number)
        if report is None:
            raise click.exceptions.Exit(1 if attempt.failure else 0)
        coverage = report.summary.coverage
        if not coverage.suspects or coverage.blocking or attempt.failure or number == max_runs:
            checking.finish(report, reporting)
        say(f"Running the suite again to settle {count_of(coverage.suspects, 'suspect')}.")


@dataclass(slots=True)
class Recorder:
    """Stores each attempt as a run of its own, and checks the revision."""

    workspace: Workspace
    store: options.StoreOptions
    run: options.RunOptions
    placement: Placement
    baseline: checking.BaselineOptions | None  # None to store without checking
    diff_hash: str  # of the working tree before the harness first ran
    first_run_id: str = ""

    def record(self, attempt: Attempt, number: int) -> Report | None:
        measured = Run(
            attempt_id=uuid.uuid4().hex,
            harness_failure=attempt.failure,
            diff_hash_after=self.workspace.diff_hash(),
        )
        measured.revision.diff_hash = self.diff_hash
        run = replace(self.run, run_id=f"{self.first_run_id}-{number}") if self.first_run_id else self.run
        with connect(self.store, self.workspace) as client:
            stored = submit_outputs(client, self.workspace, attempt.outputs, run, self.placement, measured)
            revision, receipt = stored[0]
            self.first_run_id = self.first_run_id or receipt.run_id
            if not attempt.outputs:
                raise InvalidInput(
                    f"{attempt.failure} and left no results; the check stays red until a run succeeds"
                )
            say(describe_receipt(revision, receipt))
            if self.baseline is None:
                return None
            comparison = checking.make_comparison(self.workspace, self.store, revision, self.baseline)
            return client.check(comparison, wait_seconds=self.baseline.wait)
