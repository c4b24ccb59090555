"""Acknowledgements that are asked for on a pull request."""

import logging
from collections.abc import Sequence

from benchgate.client import Client
from benchgate.client.acknowledgements import AcknowledgementClient
from benchgate.client.forge.acks import (
    AckRequest,
    accept_in_comments,
    answer_comments,
    kept_acknowledgements,
    read_request,
    reports_in_view,
)
from benchgate.client.forge.forge import job_forge
from benchgate.client.forge.publishing import OwnComment
from benchgate.client.workspace import Workspace
from benchgate.errors import InvalidInput
from benchgate.v1.records_pb2 import Acknowledgement
from benchgate_cli.forge.publishing import errors_as_warnings, job_url, publish_on_forge

logger = logging.getLogger(__name__)


def answer_request(server: str) -> list[Acknowledgement]:
    """Makes the acknowledgements that this job's event asks for. It needs no checkout or embedded store."""
    if not (request := read_request()):
        return []
    forge = job_forge()
    reports = reports_in_view(forge, request)
    if not server:
        return accept_in_comments(forge, request, reports, job_url())
    with Client(server) as client:
        return _acknowledge_on_server(client, request, reports)


def _acknowledge_on_server(
    client: Client, request: AckRequest, reports: Sequence[OwnComment]
) -> list[Acknowledgement]:
    """Acknowledges each report by itself, since they may be of different test merges or repositories."""
    reason = f"{request.reason} (asked by {request.author})"  # a server records its token as the author
    given, refusals = [], []
    for each in reports:
        comparison = each.notes.comparison()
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
            publish_on_forge(client.check(comparison), each.notes.name, "always", has_server=True)
    if not given:
        raise refusals[0]
    return given


def restore_acknowledgements(client: Client, workspace: Workspace) -> None:
    """Copies acknowledgements from the forge to the store. A failure leaves the check red, so it only warns."""
    pull_request = workspace.overrides.pull_request or workspace.job_for_commit.pull_request
    with errors_as_warnings():
        forge = job_forge()
        for refusal in (
            answer_comments(forge, pull_request) if pull_request and not forge.answers_comments else ()
        ):
            logger.warning("%s", refusal)
        if kept := kept_acknowledgements(forge, pull_request, workspace.commit):
            AcknowledgementClient(client).record(workspace.repository, kept)
