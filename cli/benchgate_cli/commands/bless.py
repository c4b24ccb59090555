"""`benchgate bless` and `benchgate unbless`."""

from dataclasses import dataclass

import click

from benchgate.client.history import HistoryClient
from benchgate.report.history_json import signature_json
from benchgate.report.words import count_of, printable, short_commit
from benchgate.v1.history_pb2 import BlessResponse
from benchgate.v1.records_pb2 import Blessing
from benchgate_cli import options
from benchgate_cli.help import Decorator, option_group
from benchgate_cli.output import print_json
from benchgate_cli.session import Session

_NAMES_SHOWN = 20


@dataclass(frozen=True, slots=True)
class _Request:
    names: tuple[str, ...]
    session: Session
    reason: str = ""
    at_commit: str = ""
    metric: str = ""
    testbed: str = ""
    author: str = ""
    as_json: bool = False


def _request_options(reason_option: Decorator, commit_help: str) -> Decorator:
    return option_group(
        "request",
        _Request,
        click.argument("names", metavar="NAME...", nargs=-1, required=True),
        reason_option,
        click.option("--commit", "at_commit", metavar="REF", help=commit_help),
        options.metric_option,
        click.option("--testbed", metavar="NAME", help="Only this pool.  [default: all]"),
        options.author_option,
        options.json_option,
        options.watch_options,
    )


@click.command()
@_request_options(
    click.option("--reason", required=True, help="Why the new level is acceptable."),
    "Where the new level begins.  [default: the branch's newest measured commit]",
)
def command(request: _Request) -> None:
    """Accept the level that benchmarks have from a commit on.

    NAME is a benchmark's full name, whole words of it (test_parse, but not parse), or a pattern with *.
    Findings up to that commit close, and checks compare with the new level. For a drift, name the commit
    at which it ends.
    """
    _send(request, withdrawn=False)


@click.command()
@_request_options(
    click.option("--reason", help="Why it is taken back."),
    "The blessed commit.  [default: that of the newest blessing]",
)
def undo(request: _Request) -> None:
    """Take a blessing back, which reopens the findings that it closed.

    NAME is a benchmark's full name, whole words of it (test_parse, but not parse), or a pattern with *.
    """
    _send(request, withdrawn=True)


def _send(request: _Request, *, withdrawn: bool) -> None:
    workspace = request.session.workspace
    blessing = Blessing(
        commit=workspace.full_name_of(request.at_commit),
        names=request.names,
        metric=request.metric,
        testbed=request.testbed,
        signature=request.session.signature(request.author, request.reason),
        withdrawn=withdrawn,
    )
    watch = request.session.watch()
    with request.session.connect() as client:
        answer = HistoryClient(client).bless(watch, blessing)
    if request.as_json:
        print_json(_as_json(answer))
    else:
        click.echo("\n".join(map(printable, _describe(answer))))


def _as_json(answer: BlessResponse) -> dict[str, object]:
    given = answer.blessing
    return {
        "unblessed" if given.withdrawn else "blessed": list(answer.names),
        "commit": given.commit,
        "metric": given.metric or None,
        "testbed": given.testbed or None,
        "on_branch": answer.on_branch,
        **(signature_json(given.signature) or {}),
    }


def _describe(answer: BlessResponse) -> list[str]:
    given = answer.blessing
    verb = "Took back the blessing of" if given.withdrawn else "Blessed"
    lines = [f"{verb} {count_of(len(answer.names), 'benchmark')} at {short_commit(given.commit)}:"]
    lines += [f"  {name}" for name in answer.names[:_NAMES_SHOWN]]
    if hidden := len(answer.names[_NAMES_SHOWN:]):
        lines.append(f"  and {hidden:,} more")
    if not answer.on_branch and not given.withdrawn:
        lines.append(
            "That commit is not in the branch's measured history, and the blessing does nothing until it is. "
            "For a pull request, use `benchgate ack`."
        )
    return lines
