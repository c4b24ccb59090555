"""`benchgate unbless`."""

import click

from benchgate.client.workspace import Overrides, Workspace
from benchgate.v1.records_pb2 import Blessing
from benchgate_cli import deciding, options, watching


@click.command()
@deciding.names_argument
@click.option("--reason", default="", help="Why it is taken back.")
@click.option(
    "--commit",
    default="",
    metavar="REF",
    help="The blessed commit.  [default: that of the newest blessing]",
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
    """Take a blessing back, which reopens the findings that it closed.

    NAME is a benchmark's full name, whole words of it, or a pattern with *.
    """
    workspace = Workspace.here(overrides)
    signature = deciding.signature(workspace, author, reason)
    blessing = Blessing(
        commit=overrides.commit,
        names=names,
        metric=metric,
        testbed=testbed,
        signature=signature,
        withdrawn=True,
    )
    deciding.send_blessing(workspace, store, blessing, as_json)
