"""What `bless`, `exclude`, their opposites and `alerts` share."""

import getpass

import click

from benchgate.client.history import HistoryClient
from benchgate.client.workspace import Workspace
from benchgate.report.scan_json import signature_json
from benchgate.report.words import count_of, printable, short_commit
from benchgate.v1.records_pb2 import Blessing, Exclusion, Signature
from benchgate_cli.options import StoreOptions
from benchgate_cli.output import print_json
from benchgate_cli.session import connect
from benchgate_cli.watching import make_watch

_NAMES_SHOWN = 20

author_option = click.option("--author", help="Who decides this.  [default: from CI or git]")
names_argument = click.argument("names", metavar="NAME...", nargs=-1, required=True)
metric_option = click.option("--metric", default="", help="Only this metric.  [default: all]")
testbed_option = click.option("--testbed", default="", metavar="NAME", help="Only this pool.  [default: all]")
run_commit_option = click.option(
    "--commit", default="", metavar="REF", help="Which commit, if the run measured several."
)


def default_author(workspace: Workspace) -> str:
    if workspace.job and workspace.job.actor:
        return workspace.job.actor
    if workspace.git and (identity := workspace.git.text("var", "GIT_AUTHOR_IDENT")):
        return identity.rpartition(">")[0] + ">"  # a time follows the address
    return getpass.getuser()


def signature(workspace: Workspace, author: str | None, reason: str) -> Signature:
    return Signature(author=author or default_author(workspace), reason=reason)


def send_blessing(workspace: Workspace, store: StoreOptions, blessing: Blessing, as_json: bool) -> None:
    watch = make_watch(workspace, store)
    blessing.commit = _resolved(workspace, blessing.commit)
    with connect(store, workspace) as client:
        answer = HistoryClient(client).bless(watch, blessing)
    given = answer.blessing
    if as_json:
        print_json(
            {
                "unblessed" if given.withdrawn else "blessed": list(answer.names),
                "commit": given.commit,
                "metric": given.metric or None,
                "testbed": given.testbed or None,
                "on_branch": answer.on_branch,
                **(signature_json(given.signature) or {}),
            }
        )
        return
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
    click.echo("\n".join(map(printable, lines)))


def send_exclusion(workspace: Workspace, store: StoreOptions, exclusion: Exclusion, as_json: bool) -> None:
    repository = workspace.repository
    exclusion.commit = _resolved(workspace, exclusion.commit)
    with connect(store, workspace) as client:
        answer = HistoryClient(client).exclude(repository, exclusion)
    given = answer.exclusion
    if as_json:
        print_json(
            {
                "run_id": given.run_id,
                "commit": given.commit,
                "excluded": not given.restored,
                "results": answer.result_count,
                **(signature_json(given.signature) or {}),
            }
        )
        return
    results = count_of(answer.result_count, "result")
    verb = "Restored" if given.restored else "Excluded"
    click.echo(printable(f"{verb} run {given.run_id} of {short_commit(given.commit)} ({results})."))


def _resolved(workspace: Workspace, name: str) -> str:
    """The server knows what git does not: the commits of an imported file."""
    return (workspace.git.resolve(name) if workspace.git and name else "") or name
