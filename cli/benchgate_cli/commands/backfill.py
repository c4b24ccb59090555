"""`benchgate backfill`."""

from collections.abc import Mapping

import click

from benchgate.client import Placement
from benchgate.report.words import count_of, printable, short_commit
from benchgate_cli import options
from benchgate_cli.exits import NO_VERDICT
from benchgate_cli.help import SectionedCommand, option
from benchgate_cli.measuring import Measured, harness_options, in_order, measuring, of_suite
from benchgate_cli.output import print_answer
from benchgate_cli.session import Session
from benchgate_runner.backfill import Backfill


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
    measured: Measured,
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
    done: dict[str, Backfill] = {}
    with measuring(), measured.suites(session, suite) as suites:
        for name, harness in in_order(suites):
            done[name] = Backfill(session.workspace, session.connect, harness, placement, name, overwrite)
            done[name].run(oldest, newest, ignore_errors=ignore_errors)
    _show(done, as_json)
    has_failed = any(each.failed for each in done.values())
    raise click.exceptions.Exit(NO_VERDICT if has_failed and not ignore_errors else 0)


def _show(done: Mapping[str, Backfill], as_json: bool) -> None:
    measured = list(dict.fromkeys(commit for each in done.values() for commit in each.measured))
    left = list(dict.fromkeys(commit.id for each in done.values() for commit in each.remaining))
    failed = [
        {"commit": commit, "error": of_suite(error, name, done)}
        for name, each in done.items()
        for commit, error in each.failed.items()
    ]
    lines = [
        f"Measured {count_of(len(measured), 'commit')}."
        if measured or failed
        else "Every commit has results already."
    ]
    lines += [printable(f"{short_commit(each['commit'])} failed: {each['error']}") for each in failed]
    if left:
        lines.append(
            f"Stopped with {count_of(len(left), 'commit')} to go; --ignore-errors goes on past a failure."
        )
    print_answer(as_json, {"measured": measured, "failed": failed, "remaining": left}, "\n".join(lines))
