"""`benchgate bless`."""

import click

from benchgate.client.workspace import Overrides, Workspace
from benchgate.v1.records_pb2 import Blessing
from benchgate_cli import deciding, options, watching


@click.command()
@deciding.names_argument
@click.option("--reason", required=True, help="Why the new level is acceptable.")
@click.option(
    "--commit",
    default="",
    metavar="REF",
    help="Where the new level begins.  [default: the branch's newest measured commit]",
)
@deciding.metric_option
@deciding.testbed_option
@deciding.author_option
@options.json_option
@watching.watch_options
@options.store_options
def command(
    names: tuple[str, ...],
    reason: str,
    metric: str,
    testbed: str,
    author: str | None,
    as_json: bool,
    overrides: Overrides,
    store: options.StoreOptions,
) -> None:
    """Accept the level that benchmarks have from a commit on.

    NAME is a benchmark's full name, whole words of it, or a pattern with *. Findings up to that commit
    close, and checks compare with the new level. For a drift, name the commit at which it ends.
    """
    workspace = Workspace.here(overrides)
    signature = deciding.signature(workspace, author, reason)
    blessing = Blessing(
        commit=overrides.commit, names=names, metric=metric, testbed=testbed, signature=signature
    )
    deciding.send_blessing(workspace, store, blessing, as_json)
