"""Acknowledgements that are asked for on a GitHub pull request."""

from collections.abc import Sequence

from benchgate.client import Client
from benchgate.client.github.acks import (
    AckRequest,
    accept_in_comments,
    kept_acknowledgements,
    read_request,
    record_acknowledgements,
    reports_in_view,
)
from benchgate.client.github.api import GitHub
from benchgate.client.github.publishing import OwnComment
from benchgate.client.workspace import Workspace
from benchgate.errors import InvalidInput
from benchgate.v1.records_pb2 import Acknowledgement
from benchgate.v1.verdict_pb2 import Comparison
from benchgate_cli.github.publishing import errors_as_warnings, job_url, publish_on_github


def answer_request(server: str) -> list[Acknowledgement]:
    """Makes the acknowledgements that this job's event asks for. It needs no checkout or embedded store."""
    if not (request := read_request()):
        return []
    github = GitHub()
    reports = reports_in_view(github, request)
    if not server:
        return accept_in_comments(github, request, reports, job_url())
    with Client(server) as client:
        return _acknowledge_on_server(client, request, reports)


def _acknowledge_on_server(
    client: Client, request: AckRequest, reports: Sequence[OwnComment]
) -> list[Acknowledgement]:
    """Acknowledges each report by itself, since they may be of different test merges or repositories."""
    reason = f"{request.reason} (asked by {request.author})"  # a server records its token as the author
    given, refusals = [], []
    for each in reports:
        comparison = Comparison(revision=Acknowledgement.FromString(each.notes.offer).revision)
        try:
            given.append(
                client.acknowledge(
                    comparison,
                    request.names,
                    reason=reason,
                    author=request.author,
                    removals_only=request.removals_only,
                )
            )
        except InvalidInput as error:
            refusals.append(error)
        else:
            publish_on_github(client.check(comparison), each.notes.name, "always")
    if not given:
        raise refusals[0]
    return given


def restore_acknowledgements(client: Client, workspace: Workspace) -> None:
    """Copies acknowledgements from GitHub to the store. A failure leaves the check red, so it only warns."""
    pull_request = workspace.overrides.pull_request or workspace.job_for_commit.pull_request
    with errors_as_warnings():
        if kept := kept_acknowledgements(GitHub(), pull_request, workspace.commit):
            record_acknowledgements(client, workspace.repository, kept)
