"""`benchgate scan`."""

from collections.abc import Callable
from pathlib import Path
from typing import get_args

import click

from benchgate.client.history import HistoryClient
from benchgate.model.policy_settings import Detector
from benchgate.model.reports import ScanReport
from benchgate.report import scan_text
from benchgate.report.history_json import scan_json
from benchgate.v1.trend_pb2 import Watch
from benchgate_cli import options
from benchgate_cli.output import print_json, write_file
from benchgate_cli.session import Session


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
def command(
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
        page = _render_html(report, HistoryClient(client), watch) if html else ""
    files: list[tuple[Path | None, Callable[[ScanReport], str]]] = [
        (markdown, scan_text.render_scan_markdown),
        (markdown_summary, scan_text.render_scan_summary),
        (html, lambda _: page),
        (outcome, lambda report: f"{scan_text.outcome_word(report)}\n"),
    ]
    for path, render in files:
        if path:
            write_file(path, render(report))
    if as_json:
        print_json(scan_json(report))
    else:
        click.echo(scan_text.render_scan_text(report))


def _render_html(report: ScanReport, client: HistoryClient, watch: Watch) -> str:
    from benchgate.report.html.reports import render_scan_html  # Jinja would slow every other scan

    return render_scan_html(report, client.series, watch)
