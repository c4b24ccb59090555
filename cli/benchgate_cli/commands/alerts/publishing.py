"""`benchgate alerts publish`."""

import click

from benchgate.client.alerts import AlertClient
from benchgate.client.history import HistoryClient
from benchgate.client.jobs import commit_runs
from benchgate.v1.history_pb2 import ListFindingsRequest
from benchgate.v1.trend_pb2 import Watch
from benchgate_cli import options
from benchgate_cli.forge.publishing import CHECK_NAME
from benchgate_cli.session import Session


@click.command()
@click.option(
    "--check-name",
    default=CHECK_NAME,
    show_default=True,
    metavar="NAME",
    envvar="BENCHGATE_CHECK_NAME",
    help="Each name has its own comments and issues.",
)
@options.watch_options
def publish(check_name: str, session: Session) -> None:
    """On GitHub, comment on the merged pull request that made main regress, or else open an issue.

    Run it after each run of main. It updates what it wrote before, and closes that with the finding.
    """
    from benchgate.client.forge.alerts import AlertPublisher  # PyGithub is slow to load
    from benchgate.client.forge.github import GitHub

    github, repository = GitHub.of_job(), session.workspace.repository
    watch = Watch(repository=repository, branch=session.overrides.branch)
    with session.connect() as client:
        scan = HistoryClient(client).findings(ListFindingsRequest(watch=watch, page_size=1)).summary
        done = list(
            AlertPublisher(github, check_name, scan.branch).publish(
                AlertClient(client, repository).alerts(everything=True),
                scan.tip.position,
                lambda commits: bool(commit_runs(client, repository, commits)),
            )
        )
    click.echo("\n".join(done) or "GitHub is up to date with the regressions.")
