"""Acknowledgements that are asked for on a GitHub pull request."""

import logging

from benchgate.client import Client
from benchgate.client.github.ack_request import read_request, reports_in_view
from benchgate.client.github.api import GitHub, GitHubError
from benchgate.client.github.kept_acks import keep, kept_acknowledgements, record_acknowledgements
from benchgate.client.workspace import Workspace
from benchgate.v1.records_pb2 import Acknowledgement
from benchgate.v1.verdict_pb2 import Comparison
from benchgate_cli.publishing import job_url, publish_on_github

logger = logging.getLogger(__name__)


def answer_request(server: str) -> list[Acknowledgement]:
    """Needs neither a checkout nor the embedded store, since the comment names what was measured."""
    if not (request := read_request()):
        return []
    github = GitHub()
    reports = reports_in_view(github, request)
    if not server:
        return keep(github, request, reports, job_url())
    comparison = Comparison(revision=Acknowledgement.FromString(reports[0].notes.offer).revision)
    with Client(server) as client:
        given = client.acknowledge(comparison, request.names, reason=request.reason, author=request.author)
        report = client.check(comparison)
    for each in reports:
        publish_on_github(report, each.notes.name, "always")
    return [given]


def restore_acknowledgements(client: Client, workspace: Workspace) -> None:
    """Without them the check is red rather than wrong, so a failure is only a warning."""
    pull_request = workspace.overrides.pull_request or workspace.job_for_commit.pull_request
    try:
        kept = kept_acknowledgements(GitHub(), pull_request, workspace.commit)
    except GitHubError as error:
        logger.warning("%s", error)
        return
    if kept:
        record_acknowledgements(client, workspace.repository, kept)
