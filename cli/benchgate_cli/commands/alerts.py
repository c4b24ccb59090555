"""`benchgate alerts`."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click
import msgspec
from tenacity import Retrying, retry_if_exception_type, wait_fixed

from benchgate.client import Client
from benchgate.client.alerts import AlertClient
from benchgate.client.history import HistoryClient
from benchgate.client.workspace import Overrides, Workspace
from benchgate.errors import Unavailable
from benchgate.report.alert_json import alert_json, event_json, silence_json, status_json, subscription_json
from benchgate.report.alert_listing import moment, render_alerts
from benchgate.report.alert_messages import event_text
from benchgate.report.words import enum_word, printable
from benchgate.v1 import alert_pb2 as pb
from benchgate.v1.history_pb2 import ListFindingsRequest
from benchgate.v1.trend_pb2 import Watch
from benchgate_cli import deciding, options, watching
from benchgate_cli.output import print_json, say
from benchgate_cli.session import connect

_KINDS = {enum_word(pb.AlertKind, each): each for each in pb.AlertKind.values()[1:]}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_RECONNECT_SECONDS = 2


class _ListingByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_bare = not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names)
        return super().parse_args(ctx, ["list", *args] if is_bare else args)


@click.group(cls=_ListingByDefault)
def command() -> None:
    """List alerts, and manage subscriptions and silences. Without a command, it lists."""


def _common_options(function: options.Command) -> options.Command:
    return options.json_option(watching.repository_option(options.store_options(function)))


@contextmanager
def _alerts(
    overrides: Overrides, store: options.StoreOptions, *, scan: bool = False
) -> Iterator[AlertClient]:
    workspace = Workspace.here(overrides)
    repository = workspace.repository
    with connect(store, workspace) as client:
        if scan and not store.server:
            _catch_up(client, repository)
        yield AlertClient(client, repository)


def _catch_up(client: Client, repository: str) -> None:
    """Between embedded commands nothing watches."""
    HistoryClient(client).findings(ListFindingsRequest(watch=Watch(repository=repository), page_size=1))


def _answer(as_json: bool, document: dict[str, Any], text: str) -> None:
    if as_json:
        print_json(document)
    else:
        click.echo(text)


def _duration(context: click.Context, parameter: click.Parameter, text: str) -> int:
    if not (parts := re.fullmatch(r"([0-9]{1,6})([smhdw])", text)):
        raise click.BadParameter(f"{text!r} is not a number and one of s, m, h, d or w, such as 3d")
    return int(parts[1]) * _SECONDS[parts[2]]


@command.command("list")
@click.option("--team", default="", metavar="NAME", help="Only this team's.")
@click.option("--all", "everything", is_flag=True, help="Also resolved alerts and improvements.")
@_common_options
def list_alerts(
    team: str, everything: bool, as_json: bool, overrides: Overrides, store: options.StoreOptions
) -> None:
    """Show open alerts, subscriptions with their deliveries, and silences."""
    with _alerts(overrides, store, scan=True) as client:
        alerts = client.alerts(team=team, everything=everything)
        statuses, silences = client.subscriptions(), client.silences()
    document = {
        "alerts": [alert_json(each) for each in alerts],
        "subscriptions": [status_json(each) for each in statuses],
        "silences": [silence_json(each) for each in silences],
    }
    _answer(as_json, document, render_alerts(alerts, statuses, silences))


@command.command()
@click.argument("name")
@click.option("--webhook", metavar="URL", help="Post signed JSON here.")
@click.option("--slack", metavar="URL", help="Post to this incoming webhook of Slack's.")
@click.option("--mail", metavar="ADDRESS", help="Send mail here.")
@click.option(
    "--team", default="", metavar="NAME", help="A team under [owners], or `default` for unowned benchmarks."
)
@click.option("--benchmark", "benchmarks", metavar="PATTERN", multiple=True, help="Only these benchmarks.")
@click.option("--min-change-percent", type=float, default=0.0, help="Only changes at least this large.")
@click.option(
    "--kind", "kinds", type=click.Choice(list(_KINDS)), multiple=True, help="[default: step and drift]"
)
@click.option(
    "--secret",
    default="",
    envvar="BENCHGATE_WEBHOOK_SECRET",
    show_envvar=True,
    help="The webhook's signing secret, whsec_…  [default: made, and shown once]",
)
@_common_options
def subscribe(
    webhook: str | None,
    slack: str | None,
    mail: str | None,
    kinds: tuple[str, ...],
    as_json: bool,
    overrides: Overrides,
    store: options.StoreOptions,
    **fields: Any,
) -> None:
    """Create or replace the subscription NAME. Without a target it is a stream, for `alerts read` or gRPC."""
    targets = {pb.CHANNEL_WEBHOOK: webhook, pb.CHANNEL_SLACK: slack, pb.CHANNEL_MAIL: mail}
    given = [(channel, target) for channel, target in targets.items() if target is not None]
    if len(given) > 1:
        raise click.UsageError(
            "give one of --webhook, --slack and --mail; a team can have several subscriptions"
        )
    channel, target = given[0] if given else (pb.CHANNEL_STREAM, "")
    subscription = pb.Subscription(
        channel=channel, target=target, kinds=[_KINDS[each] for each in kinds], **fields
    )
    with _alerts(overrides, store) as client:
        made = client.put_subscription(subscription)
    way = f"{enum_word(pb.Channel, made.channel)} {made.target}".rstrip()
    text = printable(f"Subscribed {made.name} to {made.repository}: {way}")
    if made.secret:
        text += f"\nIts signing secret, which is not shown again: {made.secret}"
    _answer(as_json, subscription_json(made) | {"secret": made.secret or None}, text)


@command.command()
@click.argument("name")
@_common_options
def unsubscribe(name: str, as_json: bool, overrides: Overrides, store: options.StoreOptions) -> None:
    """Delete a subscription, with its undelivered events."""
    with _alerts(overrides, store) as client:
        client.delete_subscription(name)
    _answer(as_json, {"unsubscribed": name}, f"Unsubscribed {name}.")


@command.command()
@click.argument("name")
@click.option(
    "--follow", is_flag=True, help="Go on as events come; with --json, one object a line. Needs --server."
)
@_common_options
def read(name: str, follow: bool, as_json: bool, overrides: Overrides, store: options.StoreOptions) -> None:
    """Print the events that the stream subscription NAME has not read yet."""
    if follow and not store.server:
        raise click.UsageError(
            "--follow needs a server that stays up; pass --server with the address of `benchgate serve`"
        )
    with _alerts(overrides, store, scan=True) as client:
        if follow:
            reconnecting = Retrying(
                retry=retry_if_exception_type(Unavailable),
                wait=wait_fixed(_RECONNECT_SECONDS),
                before_sleep=lambda _: say("The server is not answering; trying again."),
            )
            reconnecting(_follow, client, name, as_json)
            return
        events = list(client.events(name))
        text = "\n\n".join(map(event_text, events)) or "No new events."
        _answer(as_json, {"events": [event_json(each) for each in events]}, text)
        for event in events:
            client.confirm(event)


def _follow(client: AlertClient, name: str, as_json: bool) -> None:
    for event in client.events(name, follow=True):
        click.echo(msgspec.json.encode(event_json(event)) if as_json else f"{event_text(event)}\n")
        client.confirm(event)


@command.command()
@click.argument("alert")
@click.option("--reason", default="", help="A note for the others.")
@deciding.author_option
@_common_options
def ack(
    alert: str,
    reason: str,
    author: str | None,
    as_json: bool,
    overrides: Overrides,
    store: options.StoreOptions,
) -> None:
    """Say that you are on it. The alert stays open until the level is back, or `benchgate bless` accepts it."""
    signature = deciding.signature(Workspace.here(overrides), author, reason)
    with _alerts(overrides, store) as client:
        client.acknowledge(alert, signature)
    _answer(as_json, {"acknowledged": alert, "author": signature.author}, f"Acknowledged {alert}.")


@command.command()
@click.argument("alert", default="")
@click.option("--benchmark", "benchmarks", metavar="PATTERN", multiple=True, help="Silence these benchmarks.")
@click.option(
    "--for", "seconds", required=True, metavar="TIME", callback=_duration, help="Such as 90m, 12h or 3d."
)
@click.option("--reason", required=True, help="Why it can wait.")
@deciding.author_option
@_common_options
def silence(
    alert: str,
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
        benchmarks=benchmarks,
        signature=deciding.signature(Workspace.here(overrides), author, reason),
    )
    with _alerts(overrides, store) as client:
        wanted.expire_time.FromMilliseconds(int(1000 * (time.time() + seconds)))
        made = client.put_silence(wanted)
    _answer(as_json, silence_json(made), f"Silenced until {moment(made.expire_time)}, as {made.id}.")


@command.command()
@click.argument("silence_id", metavar="SILENCE")
@deciding.author_option
@_common_options
def unsilence(
    silence_id: str, author: str | None, as_json: bool, overrides: Overrides, store: options.StoreOptions
) -> None:
    """End a silence now."""
    ended = pb.Silence(id=silence_id, signature=deciding.signature(Workspace.here(overrides), author, ""))
    with _alerts(overrides, store) as client:
        client.put_silence(ended)
    _answer(as_json, {"ended": silence_id}, f"Ended silence {silence_id}.")
