"""`benchgate history`."""

import shutil

import click

from benchgate.client.history import HistoryClient
from benchgate.report.history_json import series_json
from benchgate.report.text import text_table
from benchgate.report.words import enum_word, printable
from benchgate.v1.history_pb2 import ListBenchmarksRequest, ListSeriesRequest
from benchgate.v1.trend_pb2 import Watch
from benchgate.v1.verdict_pb2 import Status
from benchgate_cli import options
from benchgate_cli.help import option
from benchgate_cli.output import print_json
from benchgate_cli.session import Session

_CHARTS = 10


@click.command()
@click.argument("name", required=False)
@options.metric_option
@option("--last", type=click.IntRange(1, 1 << 30), metavar="N", help="Only the newest N measured commits.")
@option("--points", is_flag=True, help="Also list each commit's value and run.")
@options.json_option
@options.watch_options
def command(
    name: str | None, metric: str, last: int | None, points: bool, as_json: bool, session: Session
) -> None:
    """Chart a benchmark on main, with its findings, and say why a suspected change was not reported.

    NAME is a benchmark's full name, whole words of it (test_parse, but not parse), or a pattern with *.
    Without it, list the benchmarks.
    """
    watch = session.watch()
    with session.connect() as client:
        history = HistoryClient(client)
        if name is None:
            _list_benchmarks(history, watch, as_json)
            return
        request = ListSeriesRequest(
            watch=watch, name=name, metric=metric, commit_limit=last or 0, explain=True
        )
        request.page_size = 0 if as_json else _CHARTS
        pages = history.pages(history.series, request) if as_json else [history.series(request)]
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


def _list_benchmarks(history: HistoryClient, watch: Watch, as_json: bool) -> None:
    pages = history.pages(history.benchmarks, ListBenchmarksRequest(watch=watch))
    rows = [
        (
            each.name,
            enum_word(Status, each.status),
            list(dict.fromkeys(state.metric for state in each.series)),
        )
        for page in pages
        for each in page.benchmarks
    ]
    if as_json:
        print_json(
            {"benchmarks": [dict(zip(("name", "status", "metrics"), row, strict=True)) for row in rows]}
        )
    elif rows:
        cells = [{"benchmark": name, "status": word, "metrics": ", ".join(own)} for name, word, own in rows]
        click.echo(text_table(cells))
    else:
        click.echo(
            printable(f"There are no results on this branch of {watch.repository}; submit or import some.")
        )
