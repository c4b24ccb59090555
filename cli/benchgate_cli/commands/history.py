"""`benchgate scan`, `history` and `export`, which read main's history."""

import io
import shutil
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import get_args

import click

from benchgate.client.history import HistoryClient
from benchgate.formats.model import Origin, Output, Result
from benchgate.model.policy_settings import Detector
from benchgate.report import scan_text
from benchgate.report.history_json import benchmark_json, scan_json, series_json
from benchgate.report.places import place_labels
from benchgate.report.sections import without_empty_columns
from benchgate.report.standing_words import benchmark_cells
from benchgate.report.text import text_table
from benchgate.report.words import count_of, printable
from benchgate.v1.history_pb2 import ExportResponse, ListBenchmarksRequest, ListSeriesRequest
from benchgate_cli import options
from benchgate_cli.help import option
from benchgate_cli.output import print_json, write_file
from benchgate_cli.session import Session

_CHARTS = 10


@click.command()
@options.json_option
@click.option("--markdown", type=options.FILE, help="Also write the whole report as Markdown.")
@click.option(
    "--markdown-summary",
    type=options.FILE,
    help=f"Also write the {scan_text.SUMMARY_FINDINGS} largest findings as Markdown, for a comment.",
)
@options.html_option
@click.option("--outcome", type=options.FILE, help="Also write the outcome word, for a script.")
@click.option(
    "--detector",
    type=click.Choice(get_args(Detector)),
    help="Try this detector, and alert nobody.  [default: the one in the settings]",
)
@options.watch_options
def scan(
    as_json: bool,
    markdown: Path | None,
    markdown_summary: Path | None,
    html: Path | None,
    outcome: Path | None,
    detector: str | None,
    session: Session,
) -> None:
    """Show the steps and drifts on main, and which series could not be judged.

    Findings do not change the exit status. The outcome is findings, clean, partial, insufficient_baseline
    or nothing_in_scope.
    """
    watch = session.watch(detector or "")
    with session.connect() as client:
        report = HistoryClient(client).scan(watch)
        if html:
            from benchgate.report.html.reports import render_scan_html  # Jinja would slow every other scan

            write_file(html, render_scan_html(report, HistoryClient(client).series, watch))
    if markdown:
        write_file(markdown, scan_text.render_scan_markdown(report))
    if markdown_summary:
        write_file(markdown_summary, scan_text.render_scan_summary(report))
    if outcome:
        write_file(outcome, f"{scan_text.outcome_word(report)}\n")
    if as_json:
        print_json(scan_json(report))
    else:
        click.echo(scan_text.render_scan_text(report))


@click.command()
@click.argument("name", required=False)
@options.metric_option
@option("--last", type=click.IntRange(1, 1 << 30), metavar="N", help="Only the newest N measured commits.")
@option("--points", is_flag=True, help="Also list each commit's value and run.")
@option("--all", "everything", is_flag=True, help="Also list the benchmarks that are long gone.")
@options.json_option
@options.watch_options
def history(
    name: str | None,
    metric: str,
    last: int | None,
    points: bool,
    everything: bool,
    as_json: bool,
    session: Session,
) -> None:
    """Chart a benchmark on main, with its findings, and say why a suspected change was not reported.

    NAME is a benchmark's full name, whole words of it (test_parse, but not parse), or a pattern with *.
    Without it, list how each benchmark stands today, the worst first.
    """
    watch = session.watch()
    with session.connect() as client:
        reader = HistoryClient(client)
        if name is None:
            _list_benchmarks(reader, ListBenchmarksRequest(watch=watch, all=everything), as_json)
            return
        request = ListSeriesRequest(
            watch=watch, name=name, metric=metric, commit_limit=last or 0, explain=True
        )
        request.page_size = 0 if as_json else _CHARTS
        pages = reader.pages(reader.series, request) if as_json else [reader.series(request)]
    summary, series = pages[0].summary, [each for page in pages for each in page.series]
    if as_json:
        environments = {each.id: each for each in summary.environments}
        described = [series_json(each, environments) for each in series]
        print_json({"repository": summary.repository, "branch": summary.branch, "series": described})
        return
    from benchgate.report.series_text import render_series  # the chart library takes a tenth of a second

    width = shutil.get_terminal_size((100, 0)).columns
    click.echo("\n\n".join(render_series(each, summary, width, with_points=points) for each in series))
    if hidden := pages[0].total_size - len(series):
        click.echo(f"\n{hidden:,} more series match; narrow NAME or --metric, or use --json.")


@click.command()
@click.argument("path", default="-", type=click.Path(dir_okay=False, allow_dash=True))
@click.option(
    "--benchmark", "names", metavar="NAME", multiple=True, help="Only these benchmarks. Repeatable."
)
@options.watch_options
def export(path: str, names: tuple[str, ...], session: Session) -> None:
    """Write the history of main as CSV that `benchgate import` reads back, to PATH or standard output.

    It has a row for each result, oldest commit first. Samples and excluded runs are left out.
    NAME is a benchmark's full name, whole words of it (test_parse, but not parse), or a pattern with *.
    """
    from benchgate.formats.histories import write_long_csv  # with every reader, which a scan is spared

    watch = session.watch()
    with session.connect() as client:
        parts = HistoryClient(client).export(watch, names)
        first = next(parts, None)  # a refusal comes before the file is touched
        with click.open_file(path, "wb") as file:
            text = io.TextIOWrapper(file, encoding="utf-8", newline="")
            write_long_csv(_outputs(chain([first] if first else [], parts)), text)
            text.detach()


def _list_benchmarks(reader: HistoryClient, request: ListBenchmarksRequest, as_json: bool) -> None:
    pages = reader.pages(reader.benchmarks, request)
    benchmarks, summary = [each for page in pages for each in page.benchmarks], pages[0].summary
    if as_json:
        environments = {each.id: each for each in summary.environments}
        listed = [benchmark_json(each, environments) for each in benchmarks]
        print_json({"benchmarks": listed, "long_gone": pages[0].hidden_count})
        return
    labels = place_labels(summary.environments)
    cells = [benchmark_cells(each, labels) for each in benchmarks]
    blocks = [text_table(without_empty_columns(cells))] if cells else []
    if hidden := pages[0].hidden_count:
        blocks.append(f"Left out: {count_of(hidden, 'benchmark')} long gone, which --all lists.")
    nothing = printable(
        f"There are no results on this branch of {summary.repository}; submit or import some."
    )
    click.echo("\n\n".join(blocks) or nothing)


def _outputs(parts: Iterable[ExportResponse]) -> Iterator[Output]:
    for part in parts:
        batch, environment = part.results, part.results.environment
        columns = (batch.names, batch.metrics, batch.units, batch.lower_is_better, batch.values)
        results = list(map(Result, *columns))
        for result, error, skipped in zip(results, batch.errors, batch.skipped, strict=False):
            if error:
                result.value, result.error, result.skipped = None, error, skipped
        yield Output(
            environment.harness,
            results,
            dict(environment.context),
            origin=Origin(commit=part.commit, run_id=part.run_id),
            testbed=environment.testbed,
            machine_key=environment.machine_key,
        )
