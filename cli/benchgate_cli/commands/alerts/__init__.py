"""`benchgate alerts`."""

import click

from benchgate.client.workspace import Overrides
from benchgate.report.alert_json import alert_json, silence_json, status_json
from benchgate.report.alert_listing import render_alerts
from benchgate_cli import options
from benchgate_cli.commands.alerts.calling import alert_client, answer, common_options
from benchgate_cli.commands.alerts.decisions import ack, silence, unsilence
from benchgate_cli.commands.alerts.subscriptions import read, subscribe, unsubscribe


class _ListingByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_bare = not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names)
        return super().parse_args(ctx, ["list", *args] if is_bare else args)


@click.group(cls=_ListingByDefault, commands=[subscribe, unsubscribe, read, ack, silence, unsilence])
def command() -> None:
    """List alerts, and manage subscriptions and silences. Without a command, it lists."""


@command.command("list")
@click.option("--team", default="", metavar="NAME", help="Only this team's.")
@click.option("--all", "everything", is_flag=True, help="Also resolved alerts and improvements.")
@common_options
def list_alerts(
    team: str, everything: bool, as_json: bool, overrides: Overrides, store: options.StoreOptions
) -> None:
    """Show open alerts, subscriptions and silences."""
    with alert_client(overrides, store, scan=True) as client:
        alerts = client.alerts(team=team, everything=everything)
        statuses, silences = client.subscriptions(), client.silences()
    document = {
        "alerts": [alert_json(each) for each in alerts],
        "subscriptions": [status_json(each) for each in statuses],
        "silences": [silence_json(each) for each in silences],
    }
    answer(as_json, document, render_alerts(alerts, statuses, silences))
