"""`benchgate exclude` and `benchgate restore`."""

from dataclasses import dataclass

import click

from benchgate.client.history import HistoryClient
from benchgate.report.history_json import signature_json
from benchgate.report.words import count_of, printable, short_commit
from benchgate.v1.records_pb2 import Exclusion
from benchgate_cli import options
from benchgate_cli.help import Decorator, option_group
from benchgate_cli.output import print_json
from benchgate_cli.session import Session


@dataclass(frozen=True, slots=True)
class _Request:
    run_id: str
    session: Session
    reason: str = ""
    at_commit: str = ""
    author: str = ""
    as_json: bool = False


def _request_options(reason_option: Decorator) -> Decorator:
    return option_group(
        "request",
        _Request,
        click.argument("run_id"),
        reason_option,
        click.option(
            "--commit", "at_commit", metavar="REF", help="Which commit, if the run measured several."
        ),
        options.author_option,
        options.json_option,
        options.repository_option,
    )


@click.command()
@_request_options(click.option("--reason", required=True, help="What was wrong with the run."))
def command(request: _Request) -> None:
    """Leave a bad run out of histories, baselines and checks.

    Nothing is deleted, and `benchgate restore` undoes it. `benchgate history NAME --points` shows run ids.
    """
    _send(request, restored=False)


@click.command()
@_request_options(click.option("--reason", help="Why the run counts after all."))
def undo(request: _Request) -> None:
    """Bring an excluded run back."""
    _send(request, restored=True)


def _send(request: _Request, *, restored: bool) -> None:
    workspace = request.session.workspace
    repository = workspace.repository  # refuses before a store is made
    exclusion = Exclusion(
        run_id=request.run_id,
        commit=workspace.full_name_of(request.at_commit),
        signature=request.session.signature(request.author, request.reason),
        restored=restored,
    )
    with request.session.connect() as client:
        answer = HistoryClient(client).exclude(repository, exclusion)
    given = answer.exclusion
    if request.as_json:
        print_json(
            {
                "run_id": given.run_id,
                "commit": given.commit,
                "excluded": not restored,
                "results": answer.result_count,
                **(signature_json(given.signature) or {}),
            }
        )
        return
    verb, results = "Restored" if restored else "Excluded", count_of(answer.result_count, "result")
    click.echo(printable(f"{verb} run {given.run_id} of {short_commit(given.commit)} ({results})."))
