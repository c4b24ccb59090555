"""Shows a check's report: on the terminal, in files and on the forge."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

import click

from benchgate.client.ci import detect_job
from benchgate.model.reports import Report
from benchgate.report.as_json import report_json
from benchgate.report.markdown import render_markdown
from benchgate.report.text import render_text
from benchgate_cli.forge.publishing import CHECK_NAME, publish_on_forge
from benchgate_cli.help import option_group, section
from benchgate_cli.options import FILE, html_option, json_option
from benchgate_cli.output import print_json, write_file
from benchgate_cli.session import Session


@dataclass(frozen=True, slots=True)
class ReportOptions:
    as_json: bool = False
    every_row: bool = False
    markdown: Path | None = None
    junit: Path | None = None
    html: Path | None = None
    publishes: bool = field(
        default_factory=lambda: bool(detect_job(os.environ))
    )  # a codespace has a token too
    check_name: str = CHECK_NAME
    comment: str = "changes"

    @property
    def reported_name(self) -> str:
        """The check's name, if its answer reaches a forge: as a status, or as a CI job's outcome."""
        return self.check_name if self.publishes or detect_job(os.environ) else ""


_forge_option, _report_option = section("GitHub and GitLab"), section("Report")
_forge_options = (
    _forge_option(
        "--publish/--no-publish",
        "--github/--no-github",
        "publishes",
        default=None,
        help="Write the job summary and, with GITHUB_TOKEN or GITLAB_TOKEN, a status and a comment.  [default: in CI]",
    ),
    _forge_option(
        "--check-name",
        metavar="NAME",
        envvar="BENCHGATE_CHECK_NAME",
        help=f"The status's name; each name has its own comment.  [default: {CHECK_NAME}]",
    ),
    _forge_option(
        "--comment",
        type=click.Choice(["changes", "always", "never"]),
        envvar="BENCHGATE_COMMENT",
        help="When to start a comment on the pull request.  [default: changes]",
    ),
)
acknowledgement_report_options = option_group("reporting", ReportOptions, json_option, *_forge_options)
report_options = option_group(
    "reporting",
    ReportOptions,
    json_option,
    _report_option("--all", "every_row", is_flag=True, help="List every row, stable ones too."),
    _report_option("--markdown", type=FILE, help="Also write the report as Markdown."),
    _report_option("--junit", type=FILE, help="Also write the report as JUnit XML."),
    html_option,
    *_forge_options,
)


def finish(report: Report, options: ReportOptions, session: Session) -> NoReturn:
    """Shows the report, and exits with its status."""
    if options.as_json:
        print_json(report_json(report))
    else:
        click.echo(render_text(report, every_row=options.every_row))
    publish(report, options, session)
    if options.html:
        from benchgate.client.history import HistoryClient, RunClient
        from benchgate.report.html.reports import render_check_html

        with session.connect() as client:  # for the charts and profiles
            html = render_check_html(report, HistoryClient(client).series, RunClient(client).profile)
        write_file(options.html, html)
    raise click.exceptions.Exit(0 if report.passes else 1)


def publish(report: Report, options: ReportOptions, session: Session) -> None:
    """Writes the report where a CI system shows it: to files, and to the forge."""
    if options.markdown:
        write_file(options.markdown, render_markdown(report))
    if options.junit:
        from benchgate.report.junit import render_junit

        write_file(options.junit, render_junit(report))
    if options.publishes:
        publish_on_forge(report, options.check_name, options.comment, has_server=bool(session.server))
