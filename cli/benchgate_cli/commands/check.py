"""`benchgate check`."""

from pathlib import Path

import click

from benchgate.client.workspace import Overrides, Workspace
from benchgate.v1.records_pb2 import Revision
from benchgate_cli import checking, options, reports
from benchgate_cli.help import SectionedCommand, option
from benchgate_cli.session import connect


@click.command(cls=SectionedCommand)
@reports.report_options
@checking.baseline_options
@option("--run-id", "run_ids", metavar="ID", multiple=True, help="Judge only this run. Repeatable.")
@option(
    "--from-bundle",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="In a workflow_run job, submit a fork's bundles and check its pull request.",
)
@options.revision_options
@options.store_options
def command(
    reporting: reports.ReportOptions,
    baseline: checking.BaselineOptions,
    run_ids: tuple[str, ...],
    from_bundle: Path | None,
    overrides: Overrides,
    store: options.StoreOptions,
) -> None:
    """Say whether this change may merge.

    Exits with 0 for success and skipped, and with 1 for failure, action_required and pending.
    """
    workspace = Workspace.here(overrides)
    if from_bundle:
        from benchgate_cli.github.fork_bundles import submit_bundles

        workspace = submit_bundles(from_bundle, workspace, store)
    by_run_alone = bool(run_ids) and not workspace.git
    if not by_run_alone:
        workspace.require_revision()
    with connect(store, workspace) as client:
        revision = (
            Revision(repository=workspace.repository)
            if by_run_alone
            else checking.locate_for_check(workspace, client)
        )
        comparison = checking.make_comparison(workspace, store, revision, baseline)
        comparison.run_ids.extend(run_ids)
        # Nothing can reach an embedded store while this command holds it.
        report = client.check(comparison, wait_seconds=baseline.wait, wait_for_uploads=bool(store.server))
    reports.finish(report, reporting, workspace, store)
