"""`benchgate run`."""

from pathlib import Path

import click

from benchgate.client import Placement
from benchgate.client.workspace import Overrides, Workspace
from benchgate.errors import InvalidInput
from benchgate.model.limits import SETTLED_AFTER_ROUNDS, SETTLED_AFTER_RUNS
from benchgate.model.reports import Report
from benchgate.report.words import count_of
from benchgate_cli import checking, options, reports
from benchgate_cli.exits import NO_VERDICT
from benchgate_cli.help import SectionedCommand, option
from benchgate_cli.measuring.harness import TAKES_A_COMMAND, Attempt, Harness, harness_options
from benchgate_cli.measuring.paired import BaseUnmeasurable, reason_to_pair, run_paired
from benchgate_cli.measuring.processes import ending_tidily
from benchgate_cli.measuring.recording import Recorder, is_unsettled, unsettled_rows
from benchgate_cli.output import print_json, say


@click.command(cls=SectionedCommand, context_settings=TAKES_A_COMMAND)
@harness_options
@option(
    "--paired/--no-paired",
    default=None,
    help="Measure the base too, in turns.  [default: when main's history cannot judge the run]",
)
@option(
    "--max-runs",
    type=click.IntRange(1, 20),
    metavar="N",
    help="Run again while a slowdown is unconfirmed, up to this many runs in all.  "
    f"[default: {SETTLED_AFTER_RUNS}; paired, {SETTLED_AFTER_ROUNDS} of each side]",
)
@option("--check/--no-check", default=True, help="Check after storing. Shard jobs leave it to a later job.")
@reports.report_options
@checking.baseline_options
@options.run_options
@options.placement_options
@options.revision_options
@options.store_options
def command(
    harness: Harness,
    paired: bool | None,
    max_runs: int | None,
    check: bool,
    reporting: reports.ReportOptions,
    baseline: checking.BaselineOptions,
    run: options.RunOptions,
    placement: Placement,
    overrides: Overrides,
    store: options.StoreOptions,
) -> None:
    """Run a harness, store its results and check them.

    \b
    benchgate run -- go test -bench . -count 5
    benchgate run --output bench.json -- pytest --benchmark-json bench.json
    benchgate run --paired --build "make bench" -- ./bench
    """
    if paired and baseline.baseline_run_ids:
        raise click.UsageError("--paired measures its own baseline, so it excludes --baseline-run-id")
    workspace = Workspace.here(overrides)
    workspace.require_revision()
    diff_hash = workspace.diff_hash(harness.files(Path()))
    recorder = Recorder(workspace, store, run, placement, baseline, check, diff_hash)
    with ending_tidily():
        if failure := harness.build():
            report = recorder.record(attempt := Attempt([], failure))
        elif paired:
            attempt, report = run_paired(recorder, harness, max_runs or SETTLED_AFTER_ROUNDS)
        else:
            may_pair = paired is None and not baseline.baseline_run_ids
            attempt, report = _run_until_settled(recorder, harness, max_runs, may_pair)
    if not attempt.outputs:
        if report:
            reports.publish(report, reporting)  # or an earlier green status and comment would stand
        raise InvalidInput(f"no results: {attempt.failure}; the check stays red until a run succeeds")
    if report:
        reports.finish(report, reporting, workspace, store)
    if reporting.as_json:
        print_json({"run_ids": recorder.run_ids, "harness_failure": attempt.failure or None})
    raise click.exceptions.Exit(NO_VERDICT if attempt.failure else 0)


def _run_until_settled(
    recorder: Recorder, harness: Harness, max_runs: int | None, may_pair: bool
) -> tuple[Attempt, Report | None]:
    attempt = harness.run()
    report = recorder.record(attempt)
    may_pair = may_pair and max_runs != 1 and not attempt.failure
    if report and may_pair and (reason := reason_to_pair(report, in_ci=bool(recorder.workspace.job))):
        say(f"{reason} (--no-paired leaves it at that).")
        try:
            return run_paired(recorder, harness, max_runs or SETTLED_AFTER_ROUNDS)
        except BaseUnmeasurable as error:
            say(f"Going on without a paired run: {error}.")
    for _ in range(1, max_runs or SETTLED_AFTER_RUNS):
        if not report or attempt.failure or not is_unsettled(report):
            break
        say(f"Running the suite again to settle {count_of(unsettled_rows(report), 'slowdown')}.")
        attempt = harness.run()
        report = recorder.record(attempt)
    return attempt, report
