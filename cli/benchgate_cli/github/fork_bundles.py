"""The trusted job's side of a pull request from a fork: its bundles are submitted as data only."""

from pathlib import Path

from benchgate.client import Placement
from benchgate.client.bundle import read_bundles
from benchgate.client.github.forks import measured_onto, workspace_of_pull_request
from benchgate.client.workspace import Workspace
from benchgate.errors import InvalidInput
from benchgate.report.words import short_commit
from benchgate_cli.options import RunOptions, StoreOptions
from benchgate_cli.output import say
from benchgate_cli.session import connect
from benchgate_cli.submitting import describe_receipt, submit_outputs


def submit_bundles(folder: Path, trusted: Workspace, store: StoreOptions) -> Workspace:
    """Returns the workspace of the pull request that they were bound to."""
    bundles, workspace = read_bundles(folder), workspace_of_pull_request(trusted)
    if any(bundle.commit != workspace.commit for bundle in bundles.values()):
        raise InvalidInput(
            f"a bundle in {folder} is not of the pull request's commit {short_commit(workspace.commit)}; "
            "save only that commit's results, and run the first job again"
        )
    workspace = measured_onto(workspace, list(bundles.values())[-1].base_commit)
    placement = Placement(on_this_host=False)
    with connect(store, workspace) as client:
        for content_id, bundle in bundles.items():
            # The id is not the bundle's to choose, so it cannot join or replace another job's run.
            options = RunOptions(run_id=f"bundle-{workspace.job_for_commit.pull_request}-{content_id}")
            for stored in submit_outputs(client, workspace, bundle.outputs, options, placement, bundle.run()):
                say(describe_receipt(*stored))
    return workspace
