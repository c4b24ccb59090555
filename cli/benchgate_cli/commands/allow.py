"""`benchgate allow`."""

from collections.abc import Callable
from typing import Any

import click

from benchgate.client.history import HistoryClient
from benchgate.errors import InvalidInput
from benchgate.model.addresses import audience_of, is_loopback, server_host
from benchgate.model.identity import repository_name
from benchgate.model.tokens import is_allowance
from benchgate.report.text import text_table
from benchgate.report.words import printable
from benchgate.v1 import tokens_pb2 as pb
from benchgate_cli import options
from benchgate_cli.commands.token import resume
from benchgate_cli.output import print_answer
from benchgate_cli.session import Session
from benchgate_cli.tokens import describe, ending, token_client

_WORKFLOWS = ".github/workflows/"

_repository_argument = click.argument("repository", required=False)


@click.group()
def command() -> None:
    """Let callers in without a stored secret. This takes an admin of all repositories.

    From a store's first allowance on, all that it does not allow needs a token.
    """


command.add_command(resume)


@command.command()
@_repository_argument
@options.json_option
@options.session_options()
def public(repository: str | None, as_json: bool, session: Session) -> None:
    """Let anybody read REPOSITORY, by default this one: its pages, checks, history and alerts."""
    allowance = pb.Token(public=True, repositories=[repository or session.workspace.repository])
    with token_client(session) as service:
        made = service.create(allowance).token
    text = f"Anybody may now read {made.repositories[0]}. To undo it: benchgate allow withdraw {made.id}"
    print_answer(as_json, describe(made), printable(text))


def _job_options(function: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(
        [
            _repository_argument,
            click.option(
                "--id",
                "repository_id",
                type=click.IntRange(1),
                metavar="NUMBER",
                required=True,
                help="The forge's number for the repository, which a later owner of its name does not get.",
            ),
            click.option(
                "--audience",
                metavar="URL",
                help="https://HOST, with the host by which jobs reach the server.  [default: that of --server]",
            ),
            click.option(
                "--default-branch",
                "trunk",
                metavar="NAME",
                help="The branch whose jobs write the history.  [default: by its runs, or this checkout of it]",
            ),
            click.option(
                "--release-branch",
                "release_branches",
                metavar="PATTERN",
                multiple=True,
                help="Further branches whose jobs write their own history, if protected. Repeatable.",
            ),
            click.option(
                "--issuer", metavar="URL", help="Who signs the tokens.  [default: by the forge's host]"
            ),
            click.option(
                "--repo",
                "repositories",
                metavar="PATTERN",
                multiple=True,
                help="The names that its results are kept under, as after a rename. Repeatable.  [default: its own]",
            ),
            options.json_option,
            options.session_options(),
        ]
    ):
        function = option(function)
    return function


@command.command()
@click.option(
    "--ack-workflow",
    metavar="FILE",
    multiple=True,
    help="A workflow of the default branch that may acknowledge. It must run no pull request's code. Repeatable.",
)
@click.option(
    "--fork-workflow",
    metavar="FILE",
    multiple=True,
    help="Such a workflow, whose workflow_run jobs may store any pull request's results. Repeatable.",
)
@_job_options
def github(ack_workflow: tuple[str, ...], fork_workflow: tuple[str, ...], **given: Any) -> None:
    """Accept the OIDC tokens of the GitHub Actions jobs of REPOSITORY, by default this one.

    `gh api repos/OWNER/NAME --jq .id` prints its id. Running this again replaces the allowance.
    """
    jobs = pb.AllowedJobs(
        provider=pb.PROVIDER_GITHUB,
        acknowledging_workflows=[each.removeprefix(_WORKFLOWS) for each in ack_workflow],
        fork_workflows=[each.removeprefix(_WORKFLOWS) for each in fork_workflow],
    )
    _allow_jobs(jobs, **given)


@command.command()
@_job_options
def gitlab(**given: Any) -> None:
    """Accept the ID tokens of the GitLab CI jobs of REPOSITORY, by default this one.

    Its id is under Settings > General. Running this again replaces the allowance.
    """
    _allow_jobs(pb.AllowedJobs(provider=pb.PROVIDER_GITLAB), **given)


def _allow_jobs(
    jobs: pb.AllowedJobs,
    repository: str | None,
    repository_id: int,
    audience: str | None,
    trunk: str | None,
    release_branches: tuple[str, ...],
    issuer: str | None,
    repositories: tuple[str, ...],
    as_json: bool,
    session: Session,
) -> None:
    name = repository_name(repository) if repository else session.workspace.repository
    host, _, path = name.partition("/")
    if "." not in host and not issuer:
        raise InvalidInput(f"{name} does not begin with the forge's host; give it as HOST/OWNER/NAME")
    if not audience and (not session.server or is_loopback(server_host(session.server))):
        raise InvalidInput("give --audience https://HOST, with the host by which jobs reach the server")
    jobs.issuer = issuer or _usual_issuer(jobs.provider, host)
    # A GitLab may be installed under a path, which its projects' paths leave out.
    root = f"{repository_name(jobs.issuer)}/"
    jobs.path = name.removeprefix(root) if name.startswith(root) else path
    jobs.audience = audience or audience_of(session.server)
    jobs.repository_id = str(repository_id)
    jobs.default_branch = trunk or _default_branch(session, name)
    jobs.release_branches.extend(release_branches)
    with token_client(session) as service:
        made = service.create(pb.Token(jobs=jobs, repositories=repositories or [name])).token
    step = (
        "Give them the permission `id-token: write`, and no BENCHGATE_TOKEN."
        if jobs.provider == pb.PROVIDER_GITHUB
        else f"Give them `id_tokens: {{BENCHGATE_TOKEN: {{aud: {jobs.audience}}}}}`."
    )
    lines = [
        f"The {made.name} may now come in with tokens from {made.jobs.issuer} for {jobs.audience}.",
        f"Those of {jobs.default_branch} write the history. {step}",
        f"To undo it: benchgate allow withdraw {made.id}",
    ]
    print_answer(as_json, describe(made), "\n".join(map(printable, lines)))


def _default_branch(session: Session, repository: str) -> str:
    """Returns the repository's default branch. It makes no guess, since whoever pushes that name writes the history."""
    with session.connect() as client:
        refs = HistoryClient(client).refs(repository)  # of the gate, which may be all that a tunnel reaches
    workspace, stored = session.workspace, refs.default_branch if refs.default_branch in refs.branches else ""
    if workspace.head and workspace.repository == repository:
        return workspace.default_branch(stored)
    if not stored:
        raise InvalidInput(
            f"{repository} has no runs yet, and this is no checkout of it; give --default-branch"
        )
    return stored


def _usual_issuer(provider: int, host: str) -> str:
    if provider == pb.PROVIDER_GITLAB:
        return f"https://{host}"
    if host == "github.com":
        return "https://token.actions.githubusercontent.com"
    return f"https://token.actions.{host}" if host.endswith(".ghe.com") else f"https://{host}/_services/token"


@command.command("list")
@options.json_option
@options.session_options()
def list_allowances(as_json: bool, session: Session) -> None:
    """List the allowances that have not been withdrawn."""
    with token_client(session) as service:
        allowances = [describe(each) for each in service.tokens() if is_allowance(each) and not each.revoked]
    rows = [
        {"id": each["id"], "repository": ", ".join(each["repositories"]), "for": each["name"]}
        | {"terms": _terms(each["jobs"]) if "jobs" in each else "read"}
        | {"created": each["created"][:10], "ends": ending(each)}
        for each in allowances
    ]
    print_answer(
        as_json, {"allowances": allowances}, text_table(rows) if rows else "There are no allowances."
    )


def _terms(jobs: dict[str, Any]) -> str:
    named = {
        "history": [jobs["default_branch"], *jobs["release_branches"]],
        "acknowledging": jobs["acknowledging_workflows"],
        "forks": jobs["fork_workflows"],
    }
    terms = [f"{term}: {', '.join(names)}" for term, names in named.items() if names]
    return "; ".join([f"id {jobs['repository_id']} at {jobs['issuer']}", *terms])


@command.command()
@click.argument("allowance_id", metavar="ID")
@options.session_options()
def withdraw(allowance_id: str, session: Session) -> None:
    """Withdraw an allowance. Every service refuses its callers within a second."""
    with token_client(session) as service:
        if allowance_id not in (each.id for each in service.tokens() if is_allowance(each)):
            raise InvalidInput("there is no allowance with that id; `benchgate allow list` shows the ids")
        ended = service.revoke(allowance_id)
    click.echo(printable(f"Withdrew {ended.id} ({ended.name}, {ended.repositories[0]})."))
