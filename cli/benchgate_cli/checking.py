"""Asks for a check and shows its report. `check`, `run` and `ack` share it."""

import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

import click

from benchgate.client import Client
from benchgate.client.ancestry import default_branch_tip, locate
from benchgate.client.ci import detect_job
from benchgate.client.workspace import Workspace
from benchgate.report.as_json import report_json
from benchgate.report.markdown import render_markdown
from benchgate.report.model import Report
from benchgate.report.text import render_text
from benchgate.settings import SETTINGS_FILE
from benchgate.v1.records_pb2 import Revision
from benchgate.v1.verdict_pb2 import BaselineSelector, Comparison
from benchgate_cli.help import section
from benchgate_cli.options import FILE, StoreOptions, html_option, json_option, option_group
from benchgate_cli.output import print_json, write_file
from benchgate_cli.publishing import CHECK_NAME, publish_on_github
from benchgate_cli.session import connect


@dataclass(frozen=True, slots=True)
class BaselineOptions:
    baseline: str = ""
    baseline_run_ids: tuple[str, ...] = ()
    wait: float = 60.0

    def __post_init__(self) -> None:
        if math.isnan(self.wait):
            raise click.UsageError("--wait must be a number of seconds")


@dataclass(frozen=True, slots=True)
class ReportOptions:
    as_json: bool = False
    every_row: bool = False
    markdown: Path | None = None
    junit: Path | None = None
    html: Path | None = None
    github: bool = field(default_factory=lambda: bool(detect_job(os.environ)))  # a codespace has a token too
    check_name: str = CHECK_NAME
    comment: str = "changes"


_baseline_option = section("Baseline")
baseline_options = option_group(
    "baseline",
    BaselineOptions,
    _baseline_option(
        "--baseline",
        type=click.Choice(["fork_point", "parent", "latest_default"]),
        help="Where the search for each series' baseline begins.  [default: fork_point]",
    ),
    _baseline_option(
        "--baseline-run-id",
        "baseline_run_ids",
        metavar="ID",
        multiple=True,
        help="Compare with this very run.",
    ),
    _baseline_option(
        "--wait",
        type=click.FloatRange(0, 3600),
        metavar="SECONDS",
        help="How long to wait for the analysis and, with a server, for shards and suites.  [default: 60]",
    ),
)
_github_option, _report_option = section("GitHub"), section("Report")
_github_options = (
    _github_option(
        "--github/--no-github",
        default=None,
        help="Write the job summary and, with GITHUB_TOKEN, a commit status and a comment.  [default: in CI]",
    ),
    _github_option(
        "--check-name",
        metavar="NAME",
        envvar="BENCHGATE_CHECK_NAME",
        help=f"The status's name; each name has its own comment.  [default: {CHECK_NAME}]",
    ),
    _github_option(
        "--comment",
        type=click.Choice(["changes", "always", "never"]),
        envvar="BENCHGATE_COMMENT",
        help="When to start a comment on the pull request.  [default: changes]",
    ),
)
acknowledgement_report_options = option_group("reporting", ReportOptions, json_option, *_github_options)
report_options = option_group(
    "reporting",
    ReportOptions,
    json_option,
    _report_option("--all", "every_row", is_flag=True, help="List every row, stable ones too."),
    _report_option("--markdown", type=FILE, help="Also write the report as Markdown."),
    _report_option("--junit", type=FILE, help="Also write the report as JUnit XML."),
    html_option,
    *_github_options,
)


def locate_for_check(workspace: Workspace, client: Client, diff_hash: str | None = None) -> Revision:
    """Also sends ancestry that the server lacks, so that deepening a shallow clone mends its check."""
    revision, missing = locate(workspace, client, workspace.diff_hash() if diff_hash is None else diff_hash)
    if missing:
        client.record_commits(revision.repository, missing)
    return revision


def make_comparison(
    workspace: Workspace, store: StoreOptions, revision: Revision, options: BaselineOptions
) -> Comparison:
    comparison = Comparison(revision=revision, baseline_run_ids=options.baseline_run_ids)
    if options.baseline:
        comparison.baseline = BaselineSelector.Value(f"BASELINE_SELECTOR_{options.baseline.upper()}")
    if store.server:
        return comparison
    git = workspace.git
    if not workspace.job:
        comparison.settings.text = workspace.settings_text()
        comparison.settings_source = "the working tree" if comparison.settings.text else ""
    elif git and (source := default_branch_tip(git, revision, may_fetch=workspace.overrides.fetch)):
        # A store from a CI cache may be empty or old, and git has the default branch's settings too.
        comparison.settings.text = git.file_at(source, SETTINGS_FILE)
        comparison.settings_source = source if comparison.settings.text else ""
    return comparison


def finish(report: Report, options: ReportOptions, workspace: Workspace, store: StoreOptions) -> NoReturn:
    """Shows the report, and exits with its status."""
    if options.as_json:
        print_json(report_json(report))
    else:
        click.echo(render_text(report, every_row=options.every_row))
    publish(report, options)
    if options.html:
        from benchgate.client.history import HistoryClient
        from benchgate.pages.check import render_check_html

        with connect(store, workspace) as client:  # for the charts
            write_file(options.html, render_check_html(report, HistoryClient(client)))
    raise click.exceptions.Exit(0 if report.passes else 1)


def publish(report: Report, options: ReportOptions) -> None:
    """For a CI system to show."""
    if options.markdown:
        write_file(options.markdown, render_markdown(report))
    if options.junit:
        from benchgate.report.junit import render_junit

        write_file(options.junit, render_junit(report))
    if options.github:
        publish_on_github(report, options.check_name, options.comment)
