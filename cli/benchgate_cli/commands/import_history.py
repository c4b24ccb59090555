"""`benchgate import`."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import click

from benchgate.client import Client, Placement, RunUpload
from benchgate.client.ancestry import ImportedCommits, missing_commits, place_commits, send_tags
from benchgate.client.submitting import RunOptions, run_header
from benchgate.client.workspace import Workspace
from benchgate.formats.histories import read_history
from benchgate.formats.model import Origin, Output
from benchgate.formats.open_units import apply_settings
from benchgate.model.identity import UNKNOWN_MACHINE, repository_name
from benchgate.model.settings import parse_settings
from benchgate.report.words import count_of, printable
from benchgate.v1.ingest_pb2 import Receipt
from benchgate.v1.records_pb2 import Commit, Revision
from benchgate_cli import options
from benchgate_cli.help import option_group
from benchgate_cli.output import print_json
from benchgate_cli.session import Session

_RESULTS_PER_CALL = 100_000
_RUN_WEIGHT = 10  # a run costs about as much as this many results


@click.command()
@click.argument("path")
@options.json_option
@options.higher_is_better_option
@option_group("run", RunOptions, options.suite_option, *options.collision_options)
@options.placement_options
@options.session_options(
    options.repo_option,
    click.option(
        "--branch", metavar="NAME", help="The branch that was measured.  [default: the default branch]"
    ),
    options.default_branch_option,
)
def command(
    path: str, as_json: bool, higher_is_better: bool, run: RunOptions, placement: Placement, session: Session
) -> None:
    """Load a history: CSV, github-action-benchmark's data.js, an asv results folder or a Conbench export.

    Git orders the commits if it has them, else the file does. Importing twice changes nothing. Results
    from an unknown machine are never a baseline for new runs, unless --machine says which it was.
    """
    history = read_history(path, higher_is_better=higher_is_better)
    origins = [outputs[0].origin or Origin() for outputs in history]
    workspace = session.workspace
    apply_settings(chain.from_iterable(history), parse_settings(workspace.settings_text()))
    git = workspace.git
    if not git and not session.overrides.repo:
        workspace = replace(workspace, overrides=replace(session.overrides, repo=origins[-1].repository))
    repository = workspace.repository
    if git and workspace.job and git.is_shallow():
        git.fetch(workspace.head, depth=0)
    if session.archiving:
        session.archiving.imports = True
    with session.connect() as client:
        default_branch = workspace.default_branch(client.find_missing_commits(repository, []).default_branch)
        branch = session.overrides.branch or default_branch
        placed = place_commits(git, origins, branch)
        edges = placed.guessed_edges
        if git and placed.in_git:
            # Up to the tip, so that a later commit's run finds its way down to these.
            starts = "\n".join([*placed.in_git, *git.branch_tips(branch)]).encode()
            line = git.run("rev-list", "--first-parent", "--stdin", stdin=starts).stdout.decode().split()
            edges = edges + missing_commits(git, client, repository, line)
        shared = Revision(repository=repository, branch=branch, default_branch=default_branch)
        receipts = _send(client, list(_uploads(history, placed, shared, workspace, run, placement)), edges)
        if placed.in_git:
            send_tags(workspace, client)

    commits = set(placed.ids.values())
    counts = {
        "commits": len(commits),
        "off_branch": len(commits - placed.on_branch),
        "runs": len(receipts),
        "stored": sum(each.stored_count for each in receipts),
        "existing": sum(each.existing_count for each in receipts),
    }
    if as_json:
        print_json({"repository": repository, **counts})
        return
    already = f" ({counts['existing']:,} already there)" if counts["existing"] else ""
    what = f"{count_of(counts['stored'], 'result')}{already} of {count_of(len(commits), 'commit')}"
    click.echo(printable(f"Imported {what} into {repository}."))
    for remark in _remarks(workspace, placed, branch, origins[-1].repository, receipts):
        click.echo(printable(remark))


def _uploads(
    history: Sequence[Sequence[Output]],
    placed: ImportedCommits,
    shared: Revision,
    workspace: Workspace,
    run: RunOptions,
    placement: Placement,
) -> Iterator[RunUpload]:
    # The CI job that imports a history did not measure it, and git has nothing to add to an old run.
    workspace, placement = replace(workspace, job=None, git=None), replace(placement, on_this_host=False)
    for outputs in history:
        origin = outputs[0].origin or Origin()
        header = run_header(workspace, shared, run, outputs)
        header.run.imported = header.run.partial = True
        if not origin.unix_time:
            header.run.ClearField("measure_time")  # the day of the import is not that of its results
        revision = header.run.revision
        revision.commit = placed.ids[origin.commit]
        if revision.commit not in placed.on_branch:
            revision.branch = "" if origin.branch in (shared.branch, shared.default_branch) else origin.branch
            revision.pull_request = origin.pull_request
        yield RunUpload(header, outputs, placement)


def _send(client: Client, uploads: Sequence[RunUpload], edges: list[Commit]) -> list[Receipt]:
    calls: list[list[RunUpload]] = [[]]
    size = 0
    for upload in uploads:
        if size >= _RESULTS_PER_CALL:
            calls.append([])
            size = 0
        calls[-1].append(upload)
        size += _RUN_WEIGHT + sum(len(output.results) for output in upload.outputs)
    receipts = []
    with click.progressbar(calls, label="Importing", file=sys.stderr, hidden=len(calls) < 2) as progress:
        for number, call in enumerate(progress):
            receipts += client.submit(call, [] if number else edges)
    return receipts


def _remarks(
    workspace: Workspace, placed: ImportedCommits, branch: str, stated: str, receipts: Sequence[Receipt]
) -> Iterator[str]:
    git = workspace.git
    if git and not placed.in_git and not workspace.overrides.repo:
        is_other = stated and repository_name(stated) != workspace.repository
        yield (
            f"This clone has none of these commits. Unless they are older commits of {branch}, its own runs "
            "cannot continue them, and take their place as its history; --repo keeps the two apart."
        )
        if is_other:
            yield f"The file is of {stated}; --repo {stated} imports into that."
    if count := len(set(placed.ids.values()) - placed.on_branch):
        yield f"Outside the history of {branch}, being off its first-parent line: {count_of(count, 'commit')}."
    if git and git.is_shallow():
        yield "The clone is shallow. For git to order every commit, run `git fetch --unshallow` and import again."
    if any(UNKNOWN_MACHINE in receipt.machine_keys for receipt in receipts):
        yield (
            "The file does not say which machine measured them, so they will not block a merge. "
            "To make them a baseline, import with --machine and the key that `benchgate submit` prints."
        )
