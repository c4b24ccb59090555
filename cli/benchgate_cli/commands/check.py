"""`benchgate check` and `benchgate ack`."""

import os
from pathlib import Path

import click

from benchgate.client import Placement
from benchgate.client.bundle import read_bundles
from benchgate.client.checking import BaselineOptions, locate_for_check
from benchgate.client.ci import read_event
from benchgate.client.submitting import RunOptions, describe_receipt, submit_outputs
from benchgate.errors import InvalidInput
from benchgate.model.identity import describe_change, is_proposal
from benchgate.report.headline import headline, status_word
from benchgate.report.words import printable, short_commit
from benchgate.v1.records_pb2 import Acknowledgement, Revision
from benchgate_cli import options, reports
from benchgate_cli.help import SectionedCommand, option
from benchgate_cli.output import print_answer, say
from benchgate_cli.session import Session


@click.command(cls=SectionedCommand)
@reports.report_options
@options.baseline_options
@option("--run-id", "run_ids", metavar="ID", multiple=True, help="Judge only this run. Repeatable.")
@option(
    "--from-bundle",
    type=options.FOLDER,
    metavar="FOLDER",
    help="First submit the bundles that the pull request's earlier jobs saved.",
)
@options.revision_options
def check(
    reporting: reports.ReportOptions,
    baseline: BaselineOptions,
    run_ids: tuple[str, ...],
    from_bundle: Path | None,
    session: Session,
) -> None:
    """Say whether this change may merge.

    Exits with 0 for success and skipped, and with 1 for failure, action_required and pending.
    """
    if from_bundle:
        _submit_bundles(from_bundle, session)
    workspace = session.workspace
    by_run_alone = bool(run_ids) and not workspace.git
    if not by_run_alone:
        workspace.require_revision()
    with session.connect() as client:
        revision = (
            Revision(repository=workspace.repository) if by_run_alone else locate_for_check(workspace, client)
        )
        comparison = session.comparison(revision, baseline, reporting.reported_name)
        comparison.run_ids.extend(run_ids)
        # Nothing can reach an embedded store while this command holds it.
        report = client.check(comparison, wait_seconds=baseline.wait, wait_for_uploads=bool(session.server))
    reports.finish(report, reporting, session)


@click.command(cls=SectionedCommand)
@click.argument("names", metavar="NAME...", nargs=-1)
@click.option("--reason", default="", help="Why it is acceptable.  [required]")
@click.option("--metric", default="", help="Accept only this metric.  [default: all that regressed]")
@click.option("--removed", is_flag=True, help="The names select vanished benchmarks alone.")
@options.author_option
@click.option("--from-github", is_flag=True, help="Do what the label or comment that started this job asks.")
@reports.acknowledgement_report_options
@options.baseline_options
@options.revision_options
def ack(
    names: tuple[str, ...],
    reason: str,
    metric: str,
    removed: bool,
    author: str | None,
    from_github: bool,
    reporting: reports.ReportOptions,
    baseline: BaselineOptions,
    session: Session,
) -> None:
    """Accept regressions or removals that this change makes on purpose.

    NAME is a benchmark's full name, whole words of it (test_parse, but not parse), or a pattern with *.
    '*' accepts every regression, and with --removed every removal.
    The acknowledgement holds for later pushes that are no slower, and follows the change onto main.
    """
    if from_github:
        if names or reason or metric or removed or author or reporting.as_json:
            raise click.UsageError(
                "--from-github takes the names, reason and author from the event, and prints text"
            )
        from benchgate_cli.forge.acks import answer_request  # PyGithub is slow to load

        answers = map(_describe, answer_request(session.server))
        click.echo("\n".join(answers) or "This event asks for no acknowledgement.")
        return
    if not names or not reason:
        raise click.UsageError("give the benchmarks and the reason: benchgate ack NAME... --reason TEXT")
    workspace, signature = session.workspace, session.signature(author, reason)
    workspace.require_revision()
    with session.connect() as client:
        revision = locate_for_check(workspace, client)
        comparison = session.comparison(revision, baseline, reporting.reported_name)
        given = client.acknowledge(
            comparison,
            names,
            reason=signature.reason,
            author=signature.author,
            metric=metric,
            removals_only=removed,
        )
        report = client.check(comparison, wait_seconds=baseline.wait)
    reports.publish(report, reporting, session)
    document = {
        "acknowledged": [{"name": each.name, "metric": each.metric or None} for each in given.changes],
        "author": given.author,
        "reason": given.reason,
        "time": given.create_time.ToJsonString(),
        "status": status_word(report),
    }
    text = f"{_describe(given)}\nThe check is now {status_word(report)}: {headline(report)}"
    print_answer(reporting.as_json, document, text)


def _submit_bundles(folder: Path, session: Session) -> None:
    """Stores a pull request's bundles as data only. A job that follows its pipeline turns to it first."""
    bundles, workspace = read_bundles(folder), session.workspace
    is_pull_requests = is_proposal(workspace.job_for_commit) or session.overrides.pull_request
    is_own_pipeline = is_pull_requests and "workflow_run" not in read_event(os.environ)
    if not is_own_pipeline:
        from benchgate.client.forge.forks import measured_onto, workspace_of_pull_request  # slow to load

        workspace = measured_onto(
            workspace_of_pull_request(workspace), list(bundles.values())[-1].base_commit
        )
        session.workspace = workspace
    head = workspace.revision("").head_commit or workspace.commit
    if any(bundle.commit != head for bundle in bundles.values()):
        raise InvalidInput(
            f"a bundle in {folder} is not of the pull request's commit {short_commit(head)}; "
            "save only that commit's results, and run the first job again"
        )
    placement = Placement(on_this_host=False)
    with session.connect() as client:
        for content_id, bundle in bundles.items():
            # A stranger's bundle may not choose its id, and so join another job's run. The pipeline's own keeps
            # its id, so that a store which has that run already does not count it twice.
            fresh = f"bundle-{workspace.job_for_commit.pull_request}-{content_id}"
            run = RunOptions(run_id=bundle.run_id if is_own_pipeline and bundle.run_id else fresh)
            for stored in submit_outputs(
                client, workspace, bundle.outputs, run, placement, bundle.run(), bundle.profiled
            ):
                say(describe_receipt(*stored))


def _describe(given: Acknowledgement) -> str:
    lines = [f"Acknowledged for {describe_change(given.revision)} by {given.author}:"]
    for change in given.changes:
        what = f"{change.metric} removed".strip() if change.removal else change.metric
        lines.append(f"  {change.name} ({what})")
    return "\n".join(map(printable, lines))
