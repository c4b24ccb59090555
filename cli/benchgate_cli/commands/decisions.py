"""`benchgate bless`, `unbless`, `exclude`, `restore` and `unack`: decisions, and taking them back."""

from functools import partial
from typing import Any

import click

from benchgate.client.acknowledgements import AcknowledgementClient
from benchgate.client.checking import locate_for_check
from benchgate.client.history import HistoryClient
from benchgate.model.identity import describe_change
from benchgate.report.headline import headline, status_word
from benchgate.report.history_json import signature_json
from benchgate.report.words import count_of, printable, short_commit
from benchgate.v1.gate_pb2 import WithdrawRequest
from benchgate.v1.history_pb2 import BlessResponse
from benchgate.v1.records_pb2 import Blessing, Exclusion
from benchgate_cli import options, reports
from benchgate_cli.help import Command, SectionedCommand
from benchgate_cli.output import print_answer
from benchgate_cli.session import Session

_NAMES_SHOWN = 20

_commit_option = partial(click.option, "--commit", "at_commit", default="", metavar="REF")


def _blessing_options(function: Command) -> Command:
    names = click.argument("names", metavar="NAME...", nargs=-1, required=True)
    testbed = click.option("--testbed", metavar="NAME", help="Only this pool.  [default: all]")
    shared = options.author_option(options.json_option(options.watch_options(function)))
    return names(options.metric_option(testbed(shared)))


def _exclusion_options(function: Command) -> Command:
    commit = _commit_option(help="Which commit, if the run measured several.")
    shared = options.author_option(options.json_option(options.repository_option(function)))
    return click.argument("run_id")(commit(shared))


@click.command()
@click.option("--reason", required=True, help="Why the new level is acceptable.")
@_commit_option(help="Where the new level begins.  [default: the branch's newest measured commit]")
@_blessing_options
def bless(**arguments: Any) -> None:
    """Accept the level that benchmarks have from a commit on.

    NAME is a benchmark's full name, whole words of it (test_parse, but not parse), or a pattern with *.
    Findings up to that commit close, and checks compare with the new level. For a drift, name the commit
    at which it ends.
    """
    _bless(withdrawn=False, **arguments)


@click.command()
@click.option("--reason", default="", help="Why it is taken back.")
@_commit_option(help="The blessed commit.  [default: that of the newest blessing]")
@_blessing_options
def unbless(**arguments: Any) -> None:
    """Take a blessing back, which reopens the findings that it closed.

    NAME is a benchmark's full name, whole words of it (test_parse, but not parse), or a pattern with *.
    """
    _bless(withdrawn=True, **arguments)


@click.command()
@click.option("--reason", required=True, help="What was wrong with the run.")
@_exclusion_options
def exclude(**arguments: Any) -> None:
    """Leave a bad run out of histories, baselines and checks.

    Nothing is deleted, and `benchgate restore` undoes it. `benchgate history NAME --points` shows run ids.
    """
    _exclude(restored=False, **arguments)


@click.command()
@click.option("--reason", default="", help="Why the run counts after all.")
@_exclusion_options
def restore(**arguments: Any) -> None:
    """Bring an excluded run back."""
    _exclude(restored=True, **arguments)


@click.command(cls=SectionedCommand)
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.option("--reason", default="", help="Why it is taken back.")
@options.author_option
@reports.acknowledgement_report_options
@options.revision_options
def unack(
    names: tuple[str, ...],
    reason: str,
    author: str | None,
    reporting: reports.ReportOptions,
    session: Session,
) -> None:
    """Take back this change's acknowledgements, so that its regressions block again.

    NAME is a benchmark's full name, whole words of it (test_parse, but not parse), or a pattern with *.
    For a change that is not checked out, give --pull-request, --branch or --commit.
    """
    session.workspace.require_revision()
    with session.connect() as client:
        revision = locate_for_check(session.workspace, client)
        request = WithdrawRequest(revision=revision, names=names, signature=session.signature(author, reason))
        taken = AcknowledgementClient(client).withdraw(request).withdrawals
        last = taken[-1]
        # Of a change that is named and not checked out, the push that was acknowledged is checked.
        is_named = session.overrides.pull_request or session.overrides.branch
        checked = last.revision if is_named else revision
        report = client.check(session.comparison(checked, check_name=reporting.reported_name))
    reports.publish(report, reporting, session)
    withdrawn = sorted({name for each in taken for name in each.names})
    document = {
        "withdrawn": withdrawn,
        "status": status_word(report),
        **(signature_json(last.signature) or {}),
    }
    lines = [
        f"Took back for {describe_change(last.revision)}:",
        *(f"  {name}" for name in withdrawn),
        f"The check is now {status_word(report)}: {headline(report)}",
    ]
    print_answer(reporting.as_json, document, "\n".join(map(printable, lines)))


def _bless(
    session: Session, at_commit: str, author: str | None, reason: str, as_json: bool, **fields: Any
) -> None:
    commit, watch = session.workspace.full_name_of(at_commit), session.watch()
    blessing = Blessing(commit=commit, signature=session.signature(author, reason), **fields)
    with session.connect() as client:
        answer = HistoryClient(client).bless(watch, blessing)
    given = answer.blessing
    document = {
        "unblessed" if given.withdrawn else "blessed": list(answer.names),
        "commit": given.commit,
        "metric": given.metric or None,
        "testbed": given.testbed or None,
        "on_branch": answer.on_branch,
        **(signature_json(given.signature) or {}),
    }
    print_answer(as_json, document, "\n".join(map(printable, _describe(answer))))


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


def _exclude(
    session: Session, at_commit: str, author: str | None, reason: str, as_json: bool, **fields: Any
) -> None:
    repository = session.workspace.repository  # refuses before a store is made
    commit = session.workspace.full_name_of(at_commit)
    exclusion = Exclusion(commit=commit, signature=session.signature(author, reason), **fields)
    with session.connect() as client:
        answer = HistoryClient(client).exclude(repository, exclusion)
    given = answer.exclusion
    document = {
        "run_id": given.run_id,
        "commit": given.commit,
        "excluded": not exclusion.restored,
        "results": answer.result_count,
        **(signature_json(given.signature) or {}),
    }
    verb, results = "Restored" if exclusion.restored else "Excluded", count_of(answer.result_count, "result")
    print_answer(
        as_json,
        document,
        printable(f"{verb} run {given.run_id} of {short_commit(given.commit)} ({results})."),
    )
