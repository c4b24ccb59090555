"""Who takes a decision: a blessing, an exclusion, a silence or an acknowledgement."""

import getpass

import click

from benchgate.client.workspace import Workspace
from benchgate.v1.records_pb2 import Signature

author_option = click.option("--author", metavar="NAME", help="Who decides this.  [default: from CI or git]")


def default_author(workspace: Workspace) -> str:
    if workspace.job and workspace.job.actor:
        return workspace.job.actor
    if workspace.git and (identity := workspace.git.text("var", "GIT_AUTHOR_IDENT")):
        return identity.rpartition(">")[0] + ">"  # a time follows the address
    return getpass.getuser()


def signature(workspace: Workspace, author: str | None, reason: str) -> Signature:
    return Signature(author=author or default_author(workspace), reason=reason)
