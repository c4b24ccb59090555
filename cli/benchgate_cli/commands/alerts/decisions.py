"""Acknowledging and silencing alerts."""

import re
import time

import click

from benchgate.client.workspace import Overrides, Workspace
from benchgate.report.alert_json import silence_json
from benchgate.report.alert_listing import moment
from benchgate.report.words import printable
from benchgate.v1 import alert_pb2 as pb
from benchgate_cli import deciding, options
from benchgate_cli.commands.alerts.calling import alert_client, answer, common_options

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_team_option = click.option(
    "--team",
    "teams",
    metavar="NAME",
    multiple=True,
    help="Your team, if the alert concerns several. Repeatable.",
)


def _duration(context: click.Context, parameter: click.Parameter, text: str) -> int:
    if not (parts := re.fullmatch(r"([0-9]{1,6})([smhdw])", text)):
        raise click.BadParameter(f"{text!r} is not a number and one of s, m, h, d or w, such as 3d")
    return int(parts[1]) * _SECONDS[parts[2]]


@click.command()
@click.argument("alert")
@_team_option
@click.option("--reason", default="", help="A note for the others.")
@deciding.author_option
@common_options
def ack(
    alert: str,
    teams: tuple[str, ...],
    reason: str,
    author: str | None,
    as_json: bool,
    overrides: Overrides,
    store: options.StoreOptions,
) -> None:
    """Say that your team is on it. The alert stays open until the level is back, or `bless` accepts it."""
    signature = deciding.signature(Workspace.here(overrides), author, reason)
    with alert_client(overrides, store) as client:
        given = client.acknowledge(alert, signature, teams)
    document = {"acknowledged": alert, "author": given.signature.author, "teams": list(given.teams)}
    answer(as_json, document, printable(f"Acknowledged {alert} for team {', '.join(given.teams)}."))


@click.command()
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
@deciding.author_option
@common_options
def silence(
    alert: str,
    teams: tuple[str, ...],
    benchmarks: tuple[str, ...],
    seconds: int,
    reason: str,
    author: str | None,
    as_json: bool,
    overrides: Overrides,
    store: options.StoreOptions,
) -> None:
    """Hold back the events of an alert, or of benchmarks. What is still open at the end is sent then."""
    wanted = pb.Silence(
        alert_id=alert,
        teams=teams,
        benchmarks=benchmarks,
        signature=deciding.signature(Workspace.here(overrides), author, reason),
    )
    with alert_client(overrides, store) as client:
        wanted.expire_time.FromMilliseconds(int(1000 * (time.time() + seconds)))
        made = client.put_silence(wanted)
    answer(as_json, silence_json(made), f"Silenced until {moment(made.expire_time)}, as {made.id}.")


@click.command()
@click.argument("silence_id", metavar="SILENCE")
@deciding.author_option
@common_options
def unsilence(
    silence_id: str, author: str | None, as_json: bool, overrides: Overrides, store: options.StoreOptions
) -> None:
    """End a silence now."""
    ended = pb.Silence(id=silence_id, signature=deciding.signature(Workspace.here(overrides), author, ""))
    with alert_client(overrides, store) as client:
        client.put_silence(ended)
    answer(as_json, {"ended": silence_id}, f"Ended silence {silence_id}.")
