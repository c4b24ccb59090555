"""`benchgate check`."""

from pathlib import Path

import click

from benchgate.client import Placement
from benchgate.client.bundle import read_bundles
from benchgate.client.checking import BaselineOptions, locate_for_check
from benchgate.client.submitting import RunOptions, describe_receipt, submit_outputs
from benchgate.errors import InvalidInput
from benchgate.report.words import short_commit
from benchgate.v1.records_pb2 import Revision
from benchgate_cli import options, reports
from benchgate_cli.help import SectionedCommand, option
from benchgate_cli.output import say
from benchgate_cli.session import Session


@click.command(cls=SectionedCommand)
@reports.report_options
@options.baseline_options
@option("--run-id", "run_ids", metavar="ID", multiple=True, help="Judge only this run. Repeatable.")
@option(
    "--from-bundle",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="In a workflow_run job, submit a fork's bundles and check its pull request.",
)
@options.revision_options
def command(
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
        comparison = session.comparison(revision, baseline)
        comparison.run_ids.extend(run_ids)
        # Nothing can reach an embedded store while this command holds it.
        report = client.check(comparison, wait_seconds=baseline.wait, wait_for_uploads=bool(session.server))
    reports.finish(report, reporting, session)


def _submit_bundles(folder: Path, session: Session) -> None:
    """Returns the workspace of the pull request that they were bound to."""
    from benchgate.client.github.forks import (  # PyGithub is slow to load
        measured_onto,
        workspace_of_pull_request,
    )

    bundles, workspace = read_bundles(folder), workspace_of_pull_request(session.workspace)
    if any(bundle.commit != workspace.commit for bundle in bundles.values()):
        raise InvalidInput(
            f"a bundle in {folder} is not of the pull request's commit {short_commit(workspace.commit)}; "
            "save only that commit's results, and run the first job again"
        )
    workspace = session.workspace = measured_onto(workspace, list(bundles.values())[-1].base_commit)
    placement = Placement(on_this_host=False)
    with session.connect() as client:
        for content_id, bundle in bundles.items():
            # The id is not the bundle's to choose, so it cannot join or replace another job's run.
            run = RunOptions(run_id=f"bundle-{workspace.job_for_commit.pull_request}-{content_id}")
            for stored in submit_outputs(client, workspace, bundle.outputs, run, placement, bundle.run()):
                say(describe_receipt(*stored))
