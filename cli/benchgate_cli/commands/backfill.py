"""`benchgate backfill`."""

import click

from benchgate.client import Placement
from benchgate.report.words import count_of, printable, short_commit
from benchgate_cli import options
from benchgate_cli.exits import NO_VERDICT
from benchgate_cli.help import SectionedCommand, option
from benchgate_cli.measuring import harness_options, measuring
from benchgate_cli.output import print_answer
from benchgate_cli.session import Session
from benchgate_runner.backfill import Backfill
from benchgate_runner.harness import Harness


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
def command(
    oldest: str,
    newest: str,
    harness: Harness,
    ignore_errors: bool,
    overwrite: bool,
    as_json: bool,
    suite: str | None,
    placement: Placement,
    session: Session,
) -> None:
    """Measure the first-parent commits from FROM to TO that this machine has not, newest first.

    \b
    benchgate backfill main~30 main -- go test -run - -bench . -count 5
    """
    backfill = Backfill(session.workspace, session.connect, harness, placement, suite or "", overwrite)
    with measuring():
        backfill.run(oldest, newest, ignore_errors=ignore_errors)
    _show(backfill, as_json)
    raise click.exceptions.Exit(NO_VERDICT if backfill.failed and not ignore_errors else 0)


def _show(done: Backfill, as_json: bool) -> None:
    failed = [{"commit": commit, "error": error} for commit, error in done.failed.items()]
    left = [each.id for each in done.remaining]
    measured = f"Measured {count_of(len(done.measured), 'commit')}."
    lines = [measured if done.measured or failed else "Every commit has results already."]
    lines += [printable(f"{short_commit(commit)} failed: {error}") for commit, error in done.failed.items()]
    if left:
        lines.append(
            f"Stopped with {count_of(len(left), 'commit')} to go; --ignore-errors goes on past a failure."
        )
    print_answer(as_json, {"measured": done.measured, "failed": failed, "remaining": left}, "\n".join(lines))
