"""`benchgate run`."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from benchgate.client import Placement
from benchgate.client.attaching import ProfileOptions
from benchgate.client.checking import BaselineOptions
from benchgate.client.submitting import RunOptions
from benchgate.errors import InvalidInput
from benchgate.model.limits import SETTLED_AFTER_ROUNDS, SETTLED_AFTER_RUNS
from benchgate_cli import options, reports
from benchgate_cli.exits import NO_VERDICT
from benchgate_cli.help import SectionedCommand, option, option_group
from benchgate_cli.measuring import TAKES_A_COMMAND, Measured, harness_options, in_order, measuring, of_suite
from benchgate_cli.output import print_json, say
from benchgate_cli.session import Session
from benchgate_runner.change import Effort, measure_change
from benchgate_runner.harness import Measurement
from benchgate_runner.pairing import BaseUnmeasurable
from benchgate_runner.recording import Recorder

effort_options = option_group(
    "effort",
    Effort,
    option(
        "--paired/--no-paired",
        default=None,
        help="Measure the base too, in turns.  [default: for what the first run leaves in doubt]",
    ),
    option(
        "--count/--no-count",
        default=None,
        help="Add the metric `instructions` to each benchmark.  "
        "[default: count what looks slower, to show beside its time]",
    ),
    option(
        "--explain/--no-explain", default=True, help="Profile what has regressed, and name the functions."
    ),
    option("--affected", is_flag=True, help="Skip the benchmarks that this change certainly cannot affect."),
    option(
        "--max-runs",
        type=click.IntRange(1, 20),
        metavar="N",
        help="Run again while a slowdown is unconfirmed, up to this many runs in all.  "
        f"[default: {SETTLED_AFTER_RUNS}; paired, {SETTLED_AFTER_ROUNDS} of each side]",
    ),
    option(
        "--time-budget",
        type=click.FloatRange(0, 86_400, min_open=True),
        metavar="SECONDS",
        help="The most to spend on single benchmarks in turns, and on counting each side, builds aside.  "
        "[default: about one run of the suite, and more for what looks slower]",
    ),
)


@click.command(cls=SectionedCommand, context_settings=TAKES_A_COMMAND)
@harness_options
@options.profile_options
@effort_options
@option("--check/--no-check", default=True, help="Check after storing. Shard jobs leave it to a later job.")
@reports.report_options
@options.baseline_options
@options.run_options
@options.placement_options
@options.revision_options
def command(
    measured: Measured,
    attaching: ProfileOptions,
    effort: Effort,
    check: bool,
    reporting: reports.ReportOptions,
    baseline: BaselineOptions,
    run: RunOptions,
    placement: Placement,
    session: Session,
) -> None:
    """Run a harness, store its results and check them. With no command, it runs benchgate.toml's suites.

    \b
    benchgate run -- go test -bench . -count 5
    benchgate run -- pytest
    benchgate run --paired --build "make bench" -- ./bench
    benchgate run --build make --size app --time -- ./app input.txt
    """
    if effort.paired and baseline.baseline_run_ids:
        raise click.UsageError("--paired measures its own baseline, so it excludes --baseline-run-id")
    workspace = session.workspace
    workspace.require_revision()
    run = replace(run, bundle=run.bundle and run.bundle.absolute())
    compare = partial(
        session.comparison, baseline=baseline, check_name=reporting.reported_name if check else ""
    )
    measurements = {}
    with measuring(), measured.suites(session, run.suite or None) as suites:
        suites = {name: replace(harness, attaching=attaching) for name, harness in suites.items()}
        diff_hash = workspace.diff_hash([file for each in suites.values() for file in each.files(Path())])
        recorder = Recorder(workspace, session.connect, compare, run, placement, baseline, check, diff_hash)
        for name, harness in in_order(suites):
            own = recorder.of_suite(name, is_alone=len(suites) == 1)
            try:
                measurements[name], report = measure_change(own, harness, effort)
            except InvalidInput as error:
                if len(suites) == 1 or isinstance(error, BaseUnmeasurable):
                    raise
                # The other suites' results would pass for the whole. The error may quote a secret, so is not stored.
                say(f"Error: {error}")
                measurements[name] = Measurement([], "it could not be measured")
                report = own.record(measurements[name])
        if check and len(suites) > 1:
            report = recorder.look(baseline.wait)
    failure = "; ".join(
        of_suite(each.failure, name, suites) for name, each in measurements.items() if each.failure
    )
    if not all(each.outputs for each in measurements.values()):
        if report:
            reports.publish(report, reporting, session)  # or an earlier green status and comment would stand
        raise InvalidInput(f"no results: {failure}; the check stays red until a run succeeds")
    if report:
        reports.finish(report, reporting, session)
    if reporting.as_json:
        print_json({"run_ids": recorder.run_ids, "harness_failure": failure or None})
    raise click.exceptions.Exit(NO_VERDICT if failure else 0)
