"""`benchgate ack`."""

import getpass

import click

from benchgate.client.workspace import Overrides, Workspace
from benchgate.history.approvals import describe_change
from benchgate.report.headline import headline, status_word
from benchgate.report.words import printable
from benchgate_cli import checking, options
from benchgate_cli.output import print_json
from benchgate_cli.session import connect


@click.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.option("--reason", required=True, help="Why it is acceptable.")
@click.option("--metric", default="", help="Accept only this metric.  [default: all that regressed]")
@click.option("--author", help="Who accepts it.  [default: from CI or git]")
@options.json_option
@checking.baseline_options
@options.revision_options
@options.store_options
def command(
    names: tuple[str, ...],
    reason: str,
    metric: str,
    author: str | None,
    as_json: bool,
    baseline: checking.BaselineOptions,
    overrides: Overrides,
    store: options.StoreOptions,
) -> None:
    """Accept regressions or removals that this change makes on purpose.

    NAME is a benchmark's full name, whole words of it, or a pattern with *. The acknowledgement holds for
    later pushes that are no slower, and follows the change onto main.
    """
    workspace = Workspace.here(overrides)
    workspace.require_revision()
    with connect(store, workspace) as client:
        revision = checking.locate_for_check(workspace, client)
        comparison = checking.make_comparison(workspace, store, revision, baseline)
        given = client.acknowledge(
            comparison, names, reason=reason, author=author or _author(workspace), metric=metric
        )
        report = client.check(comparison, wait_seconds=baseline.wait)
    if as_json:
        print_json(
            {
                "acknowledged": [
                    {"name": each.name, "metric": each.metric or None} for each in given.changes
                ],
                "author": given.author,
                "reason": given.reason,
                "time": given.create_time.ToJsonString(),
                "status": status_word(report),
            }
        )
        return
    click.echo(printable(f"Acknowledged for {describe_change(given.revision)} by {given.author}:"))
    for change in given.changes:
        click.echo(printable(f"  {change.name} ({change.metric or 'removed'})"))
    click.echo(f"The check is now {status_word(report)}: {headline(report)}")


def _author(workspace: Workspace) -> str:
    if workspace.job and workspace.job.actor:
        return workspace.job.actor
    if workspace.git and (identity := workspace.git.text("var", "GIT_AUTHOR_IDENT")):
        return identity.rpartition(">")[0] + ">"  # a time follows the address
    return getpass.getuser()
