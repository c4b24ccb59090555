"""Names the history that a command is about. `scan`, `history`, `export` and `bless` share it."""

import click

from benchgate.client.workspace import Overrides, Workspace
from benchgate.v1.records_pb2 import Revision
from benchgate.v1.trend_pb2 import Watch
from benchgate_cli import options
from benchgate_cli.checking import BaselineOptions, make_comparison

watch_options = options.option_group(
    "overrides",
    Overrides,
    options.repo_option,
    click.option("--branch", metavar="NAME", help="Another branch's history.  [default: the default branch]"),
)
metric_option = click.option("--metric", default="", metavar="NAME", help="Only this metric.  [default: all]")
repository_option = options.option_group("overrides", Overrides, options.repo_option)


def make_watch(workspace: Workspace, store: options.StoreOptions, detector: str = "") -> Watch:
    """With the settings that a check would use here."""
    revision = Revision(default_branch=workspace.default_branch("") if workspace.job else "")
    comparison = make_comparison(workspace, store, revision, BaselineOptions())
    return Watch(
        repository=workspace.repository,
        branch=workspace.overrides.branch,
        settings=comparison.settings if comparison.HasField("settings") else None,
        detector=detector,
    )
