"""`benchgate alerts`: listing, acknowledging and silencing."""

import re
import time

import click

from benchgate.report.alert_text import moment, render_alerts
from benchgate.report.history_json import alert_json, silence_json, status_json
from benchgate.report.words import printable
from benchgate.v1 import alert_pb2 as pb
from benchgate_cli import options
from benchgate_cli.commands.alerts.calling import alert_client, common_options
from benchgate_cli.commands.alerts.publishing import publish
from benchgate_cli.commands.alerts.subscriptions import read, subscribe, unsubscribe
from benchgate_cli.output import print_answer
from benchgate_cli.session import Session

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_team_option = click.option(
    "--team",
    "teams",
    metavar="NAME",
    multiple=True,
    help="Your team, if the alert concerns several. Repeatable.",
)


class _ListingByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_bare = not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names)
        return super().parse_args(ctx, ["list", *args] if is_bare else args)


@click.group(cls=_ListingByDefault, commands=[subscribe, unsubscribe, read, publish])
def command() -> None:
    """List alerts, and manage subscriptions and silences. Without a command, it lists."""


@command.command("list")
@click.option("--team", default="", metavar="NAME", help="Only this team's.")
@click.option("--all", "everything", is_flag=True, help="Also resolved alerts and improvements.")
@common_options
def list_alerts(team: str, everything: bool, as_json: bool, session: Session) -> None:
    """Show open alerts, subscriptions and silences."""
    with alert_client(session, scan=True) as client:
        alerts = client.alerts(team=team, everything=everything)
        statuses, silences = client.subscriptions(), client.silences()
    document = {
        "alerts": [alert_json(each) for each in alerts],
        "subscriptions": [status_json(each) for each in statuses],
        "silences": [silence_json(each) for each in silences],
    }
    print_answer(as_json, document, render_alerts(alerts, statuses, silences))


def _duration(context: click.Context, parameter: click.Parameter, text: str) -> int:
    if not (parts := re.fullmatch(r"([0-9]{1,6})([smhdw])", text)):
        raise click.BadParameter(f"{text!r} is not a number and one of s, m, h, d or w, such as 3d")
    return int(parts[1]) * _SECONDS[parts[2]]


@command.command()
@click.argument("alert")
@_team_option
@click.option("--reason", default="", help="A note for the others.")
@options.author_option
@common_options
def ack(
    alert: str, teams: tuple[str, ...], reason: str, author: str | None, as_json: bool, session: Session
) -> None:
    """Say that your team is on it. The alert stays open until the level is back, or `bless` accepts it."""
    signature = session.signature(author, reason)
    with alert_client(session) as client:
        given = client.acknowledge(alert, signature, teams)
    document = {"acknowledged": alert, "author": given.signature.author, "teams": list(given.teams)}
    print_answer(as_json, document, printable(f"Acknowledged {alert} for team {', '.join(given.teams)}."))


@command.command()
@click.argument("alert")
@_team_option
@click.option("--reason", default="", help="Why it is taken back.")
@options.author_option
@common_options
def unack(
    alert: str, teams: tuple[str, ...], reason: str, author: str | None, as_json: bool, session: Session
) -> None:
    """Say that your team is no longer on it."""
    with alert_client(session) as client:
        taken = client.acknowledge(alert, session.signature(author, reason), teams, withdrawn=True)
    document = {"withdrawn": alert, "author": taken.signature.author, "teams": list(taken.teams)}
    text = f"Took back the acknowledgement of {alert} for team {', '.join(taken.teams)}."
    print_answer(as_json, document, printable(text))


@command.command()
@click.argument("alert", default="")
@_team_option
@click.option(
    "--benchmark",
    "benchmarks",
    metavar="PATTERN",
    multiple=True,
    help="Silence these benchmarks. Repeatable.",
)
@click.option(
    "--for", "seconds", required=True, metavar="TIME", callback=_duration, help="Such as 90m, 12h or 3d."
)
@click.option("--reason", required=True, help="Why it can wait.")
@options.author_option
@common_options
def silence(
    alert: str,
    teams: tuple[str, ...],
    benchmarks: tuple[str, ...],
    seconds: int,
    reason: str,
    author: str | None,
    as_json: bool,
    session: Session,
) -> None:
    """Hold back the events of an alert, or of benchmarks. What is still open at the end is sent then."""
    wanted = pb.Silence(
        alert_id=alert,
        teams=teams,
        benchmarks=benchmarks,
        signature=session.signature(author, reason),
    )
    with alert_client(session) as client:
        wanted.expire_time.FromMilliseconds(int(1000 * (time.time() + seconds)))
        made = client.put_silence(wanted)
    print_answer(as_json, silence_json(made), f"Silenced until {moment(made.expire_time)}, as {made.id}.")


@command.command()
@click.argument("silence_id", metavar="SILENCE")
@options.author_option
@common_options
def unsilence(silence_id: str, author: str | None, as_json: bool, session: Session) -> None:
    """End a silence now."""
    ended = pb.Silence(id=silence_id, signature=session.signature(author, ""))
    with alert_client(session) as client:
        client.put_silence(ended)
    print_answer(as_json, {"ended": silence_id}, f"Ended silence {silence_id}.")
