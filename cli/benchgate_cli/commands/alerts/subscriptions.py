"""Making, deleting and reading subscriptions."""

import os
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import click
import msgspec
from tenacity import Retrying, retry_if_exception_type, wait_fixed

from benchgate.alerts.references import VARIABLE_PREFIX, is_reference
from benchgate.client.alerts import AlertClient
from benchgate.client.ci import detect_job
from benchgate.errors import Unavailable
from benchgate.model.addresses import is_loopback
from benchgate.report.alert_text import event_text
from benchgate.report.history_json import event_json, subscription_json
from benchgate.report.words import enum_word, printable
from benchgate.v1 import alert_pb2 as pb
from benchgate_cli.commands.alerts.calling import alert_client, common_options
from benchgate_cli.output import print_answer, print_encoded_json, say
from benchgate_cli.session import Session

_KINDS = {enum_word(pb.AlertKind, each): each for each in pb.AlertKind.values()[1:]}
_RECONNECT_SECONDS = 2


@click.command()
@click.argument("name")
@click.option("--webhook", metavar="URL", help="Post signed JSON here.")
@click.option("--slack", metavar="URL", help="Post to this incoming webhook of Slack's.")
@click.option("--mail", metavar="ADDRESS", help="Send mail here.")
@click.option(
    "--team", default="", metavar="NAME", help="A team under [owners], or `default` for unowned benchmarks."
)
@click.option(
    "--benchmark", "benchmarks", metavar="PATTERN", multiple=True, help="Only these benchmarks. Repeatable."
)
@click.option("--min-change-percent", type=float, default=0.0, help="Only changes at least this large.")
@click.option(
    "--kind",
    "kinds",
    type=click.Choice(list(_KINDS)),
    multiple=True,
    help="What to hear of; step and drift are regressions. Repeatable.  [default: step and drift]",
)
@click.option(
    "--secret",
    default="",
    envvar="BENCHGATE_WEBHOOK_SECRET",
    show_envvar=True,
    help="The webhook's signing secret, whsec_…  [default: made, and shown once]",
)
@common_options
def subscribe(
    webhook: str | None,
    slack: str | None,
    mail: str | None,
    kinds: tuple[str, ...],
    as_json: bool,
    session: Session,
    **fields: Any,
) -> None:
    """Create or replace the subscription NAME. Without a target it is a stream, for `alerts read` or gRPC.

    A URL or secret given as env:BENCHGATE_SECRET_NAME is read from that variable at each delivery, and not stored.
    """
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
    if not session.server and detect_job(os.environ):
        _keep_secrets_out(subscription)
    with alert_client(session) as client:
        made = client.put_subscription(subscription)
    way = f"{enum_word(pb.Channel, made.channel)} {made.target}".rstrip()
    text = printable(f"Subscribed {made.name} to {made.repository}: {way}")
    if made.secret:
        text += f"\nIts signing secret, which is not shown again: {made.secret}"
    print_answer(as_json, subscription_json(made) | {"secret": made.secret or None}, text)


def _keep_secrets_out(subscription: pb.Subscription) -> None:
    """Refuses to store a secret in a CI job's own store, whose cache pull requests can read."""
    secrets = {
        pb.CHANNEL_SLACK: [subscription.target],
        pb.CHANNEL_WEBHOOK: [subscription.target, subscription.secret],
    }.get(subscription.channel, [])
    if not all(map(is_reference, secrets)) and not _is_local(subscription.target):
        raise click.UsageError(
            "pull requests can read a store in a CI cache, so it may hold no secret; put the URL, and a "
            f"webhook's --secret, in variables, and give each as env:{VARIABLE_PREFIX}NAME"
        )


def _is_local(target: str) -> bool:
    with suppress(ValueError):
        return is_loopback(urlsplit(target).hostname or "")
    return False


@click.command()
@click.argument("name")
@common_options
def unsubscribe(name: str, as_json: bool, session: Session) -> None:
    """Delete a subscription, with its undelivered events."""
    with alert_client(session) as client:
        client.delete_subscription(name)
    print_answer(as_json, {"unsubscribed": name}, f"Unsubscribed {name}.")


@click.command()
@click.argument("name")
@click.option(
    "--follow", is_flag=True, help="Go on as events come; with --json, one object a line. Needs --server."
)
@common_options
def read(name: str, follow: bool, as_json: bool, session: Session) -> None:
    """Print the unread events of the stream subscription NAME."""
    if follow and not session.server:
        raise click.UsageError(
            "--follow needs a server that stays up; pass --server with the address of `benchgate serve`"
        )
    with alert_client(session, scan=True) as client:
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
        print_answer(as_json, {"events": [event_json(each) for each in events]}, text)
        for event in events:
            client.confirm(event)


def _follow(client: AlertClient, name: str, as_json: bool) -> None:
    for event in client.events(name, follow=True):
        if as_json:
            print_encoded_json(msgspec.json.encode(event_json(event)) + b"\n")
        else:
            click.echo(f"{event_text(event)}\n")
        client.confirm(event)
