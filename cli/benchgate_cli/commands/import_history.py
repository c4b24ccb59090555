"""`benchgate import`."""

import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import click

from benchgate.client import Client, Placement, RunUpload
from benchgate.client.ancestry import missing_commits
from benchgate.client.workspace import Overrides, Workspace
from benchgate.formats.histories import read_history
from benchgate.formats.model import Origin, Output
from benchgate.identity import UNKNOWN_MACHINE
from benchgate.report.words import count_of, printable
from benchgate.v1.ingest_pb2 import Receipt
from benchgate.v1.records_pb2 import Commit, Revision
from benchgate_cli import options
from benchgate_cli.output import print_json
from benchgate_cli.session import connect
from benchgate_cli.submitting import run_header

_RESULTS_PER_CALL = 100_000
_HASH = re.compile(r"[0-9a-fA-F]{7,64}")


@click.command()
@click.argument("path")
@options.json_option
@options.higher_is_better_option
@options.option_group("run", options.RunOptions, options.suite_option, *options.collision_options)
@options.placement_options
@options.option_group(
    "overrides",
    Overrides,
    options.repo_option,
    click.option(
        "--branch", metavar="NAME", help="The branch that was measured.  [default: the default branch]"
    ),
    options.default_branch_option,
)
@options.store_options
def command(
    path: str,
    as_json: bool,
    higher_is_better: bool,
    run: options.RunOptions,
    placement: Placement,
    overrides: Overrides,
    store: options.StoreOptions,
) -> None:
    """Load a history: CSV, github-action-benchmark's data.js, an asv results folder or a Conbench export.

    Git orders the commits if it has them, else the file does. Importing twice changes nothing. Results
    from an unknown machine are never a baseline for new runs, unless --machine says which it was.
    """
    history = read_history(path, higher_is_better=higher_is_better)
    workspace = Workspace.here(overrides)
    if not workspace.git and not overrides.repo:
        workspace = replace(workspace, overrides=replace(overrides, repo=_origin(history[0]).repository))
    repository = workspace.repository
    with connect(store, workspace) as client:
        default_branch = workspace.default_branch(client.find_missing_commits(repository, []).default_branch)
        names, commits = _place_commits(workspace, client, [_origin(outputs).commit for outputs in history])
        on_line = _on_branch(workspace, overrides.branch or default_branch, names)
        uploads = []
        for outputs in history:
            commit = names[_origin(outputs).commit]
            branch = (overrides.branch or default_branch) if commit in on_line else ""
            revision = Revision(
                repository=repository, commit=commit, branch=branch, default_branch=default_branch
            )
            # The CI job that imports a history did not measure it, and git has nothing to add to an old run.
            header = run_header(replace(workspace, job=None, git=None), revision, run, outputs)
            header.run.imported = header.run.partial = True
            uploads.append(RunUpload(header, outputs, replace(placement, on_this_host=False)))
        receipts = _send(client, uploads, commits)

    stored, existing = (
        sum(each.stored_count for each in receipts),
        sum(each.existing_count for each in receipts),
    )
    if as_json:
        print_json(
            {
                "repository": repository,
                "commits": len(names),
                "runs": len(receipts),
                "stored": stored,
                "existing": existing,
            }
        )
        return
    already = f" ({existing:,} already there)" if existing else ""
    click.echo(
        printable(
            f"Imported {count_of(stored, 'result')}{already} of {count_of(len(names), 'commit')} into {repository}."
        )
    )
    if any(UNKNOWN_MACHINE in receipt.machine_keys for receipt in receipts):
        click.echo(
            "The file does not say which machine measured them, so they will not block a merge. "
            "To make them a baseline, import with --machine and the key that `benchgate submit` prints."
        )


def _origin(outputs: Sequence[Output]) -> Origin:
    return outputs[0].origin or Origin()


def _place_commits(
    workspace: Workspace, client: Client, stated: Sequence[str]
) -> tuple[dict[str, str], list[Commit]]:
    """Each stated commit's full id, and the edges that order them."""
    git, distinct = workspace.git, list(dict.fromkeys(stated))
    known = git.resolve_all(distinct) if git else {}
    names = {name: known.get(name) or (name.lower() if _HASH.fullmatch(name) else name) for name in distinct}
    ordered = list(dict.fromkeys(names.values()))
    from_git = set(known.values())
    commits = [
        Commit(id=commit, parents=[parent] if parent else [], inferred=True)
        for parent, commit in pairwise(["", *ordered])
        if commit not in from_git
    ]
    if git and known:
        line = git.run("rev-list", "--first-parent", "--stdin", stdin="\n".join(from_git).encode()).stdout
        commits += missing_commits(git, client, workspace.repository, line.decode().split())
    return names, commits


def _on_branch(workspace: Workspace, branch: str, names: dict[str, str]) -> set[str]:
    """Where git has the branch, it says which commits are on it: files also hold pull requests' commits."""
    git, commits = workspace.git, set(names.values())
    tips = git.branch_tips(branch) if git else []
    return (commits.intersection(git.first_parents(tips, 1 << 30)) if git and tips else set()) or commits


def _send(client: Client, uploads: Sequence[RunUpload], commits: list[Commit]) -> list[Receipt]:
    calls: list[list[RunUpload]] = [[]]
    size = 0
    for upload in uploads:
        if size >= _RESULTS_PER_CALL:
            calls.append([])
            size = 0
        calls[-1].append(upload)
        size += 10 + sum(len(output.results) for output in upload.outputs)
    receipts = []
    with click.progressbar(calls, label="Importing", file=sys.stderr, hidden=len(calls) < 2) as progress:
        for number, call in enumerate(progress):
            receipts += client.submit(call, [] if number else commits)
    return receipts
