"""`benchgate ack`."""

import click

from benchgate.acks.pushes import describe_change
from benchgate.client.checking import BaselineOptions, locate_for_check
from benchgate.report.headline import headline, status_word
from benchgate.report.words import printable
from benchgate.v1.records_pb2 import Acknowledgement
from benchgate_cli import options, reports
from benchgate_cli.help import SectionedCommand
from benchgate_cli.output import print_json
from benchgate_cli.session import Session


@click.command(cls=SectionedCommand)
@click.argument("names", metavar="NAME...", nargs=-1)
@click.option("--reason", default="", help="Why it is acceptable.  [required]")
@click.option("--metric", default="", help="Accept only this metric.  [default: all that regressed]")
@click.option("--removed", is_flag=True, help="The names select vanished benchmarks alone.")
@click.option("--author", help="Who accepts it.  [default: from CI or git]")
@click.option("--from-github", is_flag=True, help="Do what the label or comment that started this job asks.")
@reports.acknowledgement_report_options
@options.baseline_options
@options.revision_options
def command(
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
        _answer_github(session.server)
        return
    if not names or not reason:
        raise click.UsageError("give the benchmarks and the reason: benchgate ack NAME... --reason TEXT")
    workspace = session.workspace
    workspace.require_revision()
    with session.connect() as client:
        revision = locate_for_check(workspace, client)
        comparison = session.comparison(revision, baseline)
        given = client.acknowledge(
            comparison,
            names,
            reason=reason,
            author=author or session.default_author(),
            metric=metric,
            removals_only=removed,
        )
        report = client.check(comparison, wait_seconds=baseline.wait)
    reports.publish(report, reporting)
    if reporting.as_json:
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
    _show(given)
    click.echo(f"The check is now {status_word(report)}: {headline(report)}")


def _answer_github(server: str) -> None:
    from benchgate_cli.github.acks import answer_request

    answers = answer_request(server)
    for given in answers:
        _show(given)
    if not answers:
        click.echo("This event asks for no acknowledgement.")


def _show(given: Acknowledgement) -> None:
    click.echo(printable(f"Acknowledged for {describe_change(given.revision)} by {given.author}:"))
    for change in given.changes:
        what = f"{change.metric} removed".strip() if change.removal else change.metric
        click.echo(printable(f"  {change.name} ({what})"))
