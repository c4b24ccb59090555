"""`benchgate bisect`."""

from collections.abc import Sequence

import click

from benchgate.client.history import HistoryClient
from benchgate.client.jobs import attach_culprit
from benchgate.errors import BenchgateError, InvalidInput
from benchgate.stats.bisection import MOST_RUNS
from benchgate.v1.records_pb2 import Cause
from benchgate.v1.trend_pb2 import Finding
from benchgate_cli import options
from benchgate_cli.help import SectionedCommand, option
from benchgate_cli.measuring import TAKES_A_COMMAND, Measured, harness_options, measuring
from benchgate_cli.output import print_answer, say
from benchgate_cli.session import Session
from benchgate_runner.bisecting.answer import answer_json, answer_text, culprit_of
from benchgate_runner.bisecting.bisection import Bisection
from benchgate_runner.bisecting.probes import Builds, Wanted
from benchgate_runner.suites import only_suite
from benchgate_runner.trees.worktree import commits_between, require_git


@click.command(cls=SectionedCommand, context_settings=TAKES_A_COMMAND)
@option("--good", metavar="REF", help="A commit from before the change.")
@option("--bad", metavar="REF", help="A commit from after it.  [default: HEAD]")
@option(
    "--benchmark",
    metavar="PATTERN",
    help="A full name, whole words of one (test_parse, but not parse), or a pattern with *.  [default: any]",
)
@option("--metric", metavar="NAME", help="Follow this metric.  [default: the one that changed most clearly]")
@option(
    "--finding",
    "finding_id",
    metavar="ID",
    help="Take the ends, benchmark and metric from a finding of `benchgate scan`.",
)
@harness_options
@option("--suite", metavar="NAME", help="Run this suite of benchgate.toml.  [default: the benchmark's]")
@option(
    "--paired/--no-paired",
    default=True,
    help="Run the benchmark alone, in turns with the good commit, where the harness allows it. "
    "--no-paired runs the whole command.",
)
@option(
    "--max-runs",
    type=click.IntRange(6, 2000),
    metavar="N",
    default=MOST_RUNS,
    show_default=True,
    help="Answer with a range after this many runs.",
)
@option("--count/--no-count", default=True, help="Count instructions to see past a step that is only layout.")
@option(
    "--explain/--no-explain", default=True, help="Profile the commit that is found, and name the functions."
)
@option("--restart", is_flag=True, help="Forget this search's stored runs.")
@options.json_option
@options.watch_options
def command(
    good: str | None,
    bad: str | None,
    benchmark: str | None,
    metric: str | None,
    finding_id: str | None,
    measured: Measured,
    suite: str | None,
    paired: bool,
    max_runs: int,
    count: bool,
    explain: bool,
    restart: bool,
    as_json: bool,
    session: Session,
) -> None:
    """Find the commit that changed a benchmark. It works in worktrees, and resumes when run again.

    \b
    benchgate bisect --good v1.4 --bad main --benchmark BenchmarkParse -- go test -bench .
    benchgate bisect --finding 3f2a --build "make bench" -- ./bench
    """
    git = require_git(session.workspace)
    finding = _look_up(session, finding_id) if finding_id else Finding()
    good, bad = good or finding.good_commit, bad or finding.latest.commit or "HEAD"
    wanted = Wanted(benchmark or finding.name or "*", metric or finding.metric)
    if not good:
        raise click.UsageError("give --good or --finding")
    bisection = Bisection(commits_between(git, good, bad), max_runs)
    with (
        measuring(),
        measured.suites(session, suite) as suites,
        Builds(git, suites[only_suite(suites, benchmark or finding.name)]) as builds,
    ):
        bisection.run(builds, wanted, session.data_folder, may_pair=paired, restart=restart)
        is_about_it = (bisection.series.name, bisection.series.metric) == (finding.name, finding.metric)
        if count:
            bisection = bisection.past_layout(builds)
        if explain:
            bisection.explain(builds)
    print_answer(as_json, answer_json(bisection), answer_text(bisection))
    if is_about_it and (culprit := culprit_of(bisection)):
        _attach(session, finding, culprit, bisection.causes or ())


def _look_up(session: Session, finding_id: str) -> Finding:
    with session.connect() as client:
        findings = HistoryClient(client).scan(session.watch()).findings
    found = [each for each in findings if each.id.startswith(finding_id)]
    if len(found) != 1:
        how_many = "several findings have" if found else "no finding has"
        raise InvalidInput(f"{how_many} an id that begins {finding_id!r}; `benchgate scan` lists them")
    if not found[0].good_commit:
        raise InvalidInput(f"finding {found[0].id} has no commit before it to compare with")
    return found[0]


def _attach(session: Session, finding: Finding, culprit: str, causes: Sequence[Cause]) -> None:
    try:
        with session.connect() as client:
            attach_culprit(client, finding.repository, finding.id, culprit, session.default_author(), causes)
    except BenchgateError as error:
        say(f"The finding was not updated: {error}")  # the answer itself stands
    else:
        say(f"Finding {finding.id} now names this commit.")
