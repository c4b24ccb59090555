"""`benchgate restore`."""

import click

from benchgate.client.workspace import Overrides, Workspace
from benchgate.v1.records_pb2 import Exclusion
from benchgate_cli import deciding, options, watching


@click.command()
@click.argument("run_id")
@click.option("--reason", default="", help="Why the run counts after all.")
@deciding.run_commit_option
@deciding.author_option
@options.json_option
@watching.repository_option
@options.store_options
def command(
    run_id: str,
    reason: str,
    author: str | None,
    as_json: bool,
    overrides: Overrides,
    store: options.StoreOptions,
) -> None:
    """Bring an excluded run back."""
    workspace = Workspace.here(overrides)
    exclusion = Exclusion(
        run_id=run_id,
        commit=overrides.commit,
        restored=True,
        signature=deciding.signature(workspace, author, reason),
    )
    deciding.send_exclusion(workspace, store, exclusion, as_json)
