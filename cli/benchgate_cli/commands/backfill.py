"""`benchgate backfill`."""

import uuid
from dataclasses import dataclass, replace
from itertools import pairwise

import click

from benchgate.client import Placement
from benchgate.client.gaps import commit_runs
from benchgate.client.workspace import Overrides, Workspace
from benchgate.errors import InvalidInput
from benchgate.report.words import count_of, printable, short_commit
from benchgate.v1.records_pb2 import Commit, Run
from benchgate_cli import options
from benchgate_cli.exits import NO_VERDICT
from benchgate_cli.help import SectionedCommand, option
from benchgate_cli.measuring.commit_line import commits_between, require_git
from benchgate_cli.measuring.coverage import Coverage, host_provenance
from benchgate_cli.measuring.harness import Attempt, Harness, harness_options
from benchgate_cli.measuring.processes import ending_tidily
from benchgate_cli.output import print_json, say
from benchgate_cli.session import connect
from benchgate_cli.submitting import describe_receipt, submit_outputs
from benchgate_cli.trees.preparation import commit_tree


@click.command(cls=SectionedCommand)
@click.argument("oldest", metavar="FROM")
@click.argument("newest", metavar="TO")
@harness_options
@option("--ignore-errors", is_flag=True, help="Go on past a commit whose build or harness fails.")
@option("--overwrite", is_flag=True, help="Measure every commit, and replace its newest run here.")
@options.json_option
@options.suite_option
@options.placement_options
@options.repository_options
@options.store_options
def command(
    oldest: str,
    newest: str,
    harness: Harness,
    ignore_errors: bool,
    overwrite: bool,
    as_json: bool,
    suite: str | None,
    placement: Placement,
    overrides: Overrides,
    store: options.StoreOptions,
) -> None:
    """Measure the first-parent commits from FROM to TO that this machine has not, newest first.

    \b
    benchgate backfill main~30 main -- go test -run - -bench . -count 5
    """
    workspace = Workspace.here(overrides)
    line = commits_between(require_git(workspace), oldest, newest)[::-1]
    if any(commit.parents[0] != parent.id for commit, parent in pairwise(line)):
        raise InvalidInput(f"{oldest} is not on the first-parent line of {newest}; start at its merge")
    with connect(store, workspace) as client:
        runs = commit_runs(client, workspace.repository, [each.id for each in line])
    coverage = Coverage(runs, placement, suite or "")
    backfill = _Backfill(workspace, store, harness, placement, suite or "", coverage, overwrite)
    measured, failed = [], {}
    with ending_tidily():
        while commit := backfill.take_next(line):
            say(f"Measuring {short_commit(commit.id)} {commit.subject}")
            attempt, is_stored = backfill.measure(commit.id)
            if attempt.failure:
                failed[commit.id] = attempt.failure
                if not ignore_errors:
                    break
            elif is_stored:
                measured.append(commit.id)
    _show(measured, failed, [each.id for each in line], as_json)
    raise click.exceptions.Exit(NO_VERDICT if failed and not ignore_errors else 0)


@dataclass(frozen=True, slots=True)
class _Backfill:
    workspace: Workspace
    store: options.StoreOptions
    harness: Harness
    placement: Placement
    suite: str
    coverage: Coverage
    overwrite: bool

    def take_next(self, line: list[Commit]) -> Commit | None:
        """Removes it from the line, with those that need no run. One in doubt waits for another to settle that."""
        line[:] = [each for each in line if self._is_wanted(each.id)]
        sure = [each for each in line if self.overwrite or not self.coverage.is_in_doubt(each.id)]
        if commit := next(iter(sure or line), None):
            line.remove(commit)
        return commit

    def measure(self, commit: str) -> tuple[Attempt, bool]:
        with commit_tree(require_git(self.workspace), commit, self.harness) as tree:
            attempt = tree.measure()
        self.coverage.learn(attempt.outputs)
        earlier = self.coverage.runs_at(commit)
        # A failed run must not take the place of a good one.
        if not attempt.outputs or (earlier and (attempt.failure or not self.overwrite)):
            return attempt, False
        run_id = earlier[-1].run.run_id if earlier else f"backfill-{uuid.uuid4().hex[:12]}"
        run = options.RunOptions(run_id=run_id, suite=self.suite, overwrite=bool(earlier))
        measured = Run(harness_failure=attempt.failure, provenance=host_provenance(self.placement))
        place = replace(self.workspace, overrides=replace(self.workspace.overrides, commit=commit))
        with connect(self.store, place) as client:
            stored = submit_outputs(client, place, attempt.outputs, run, self.placement, measured)
        say(describe_receipt(*stored[0]))
        return attempt, True

    def _is_wanted(self, commit: str) -> bool:
        return self.overwrite or not self.coverage.runs_at(commit)


def _show(measured: list[str], failed: dict[str, str], left: list[str], as_json: bool) -> None:
    if as_json:
        failures = [{"commit": commit, "error": error} for commit, error in failed.items()]
        print_json({"measured": measured, "failed": failures, "remaining": left})
        return
    click.echo(
        f"Measured {count_of(len(measured), 'commit')}."
        if measured or failed
        else "Every commit has results already."
    )
    for commit, error in failed.items():
        click.echo(printable(f"{short_commit(commit)} failed: {error}"))
    if left:
        click.echo(
            f"Stopped with {count_of(len(left), 'commit')} to go; --ignore-errors goes on past a failure."
        )
