"""`benchgate compare`."""

import re
from collections.abc import Sequence
from pathlib import Path

import click

from benchgate.client.git import Git
from benchgate.client.submitting import ReadOptions, reading_settings
from benchgate.formats.model import Output
from benchgate.model.policy_settings import MannWhitney
from benchgate_cli import options
from benchgate_cli.output import print_answer, write_file
from benchgate_cli.session import Session

_FILE_NAME = re.compile(r"[*?[]|^\.{0,2}/|\.(txt|log|out|json|jsonl|csv|xml|gz)$")


@click.command()
@click.argument("old")
@click.argument("new")
@click.option(
    "--alpha",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=MannWhitney().alpha,
    show_default=True,
    help="For files: the rank test's level.",
)
@click.option(
    "--min-change", type=click.FloatRange(0), metavar="PERCENT", help="Call nothing smaller a change."
)
@click.option("--all", "every_row", is_flag=True, help="For commits: also list what is within the noise.")
@options.json_option
@click.option("--markdown", type=options.FILE, help="Also write the tables as Markdown.")
@options.read_options
@options.repository_option
def command(
    old: str,
    new: str,
    alpha: float,
    min_change: float | None,
    every_row: bool,
    as_json: bool,
    markdown: Path | None,
    reading: ReadOptions,
    session: Session,
) -> None:
    """Compare two tags, branches or commits in the stored history, or two result files, folders or globs.

    Commits are judged by the noise of the commits around them, and --markdown writes release notes.
    Files need no store, and get a Mann-Whitney test of their repeats; ~ is no evident change.
    It exits with 0 whatever it finds, since `check` is the gate.
    """
    if _are_files(old, new):
        reading = reading.under(reading_settings(session.workspace))
        _compare_files(reading.read([old]), reading.read([new]), alpha, min_change, as_json, markdown)
    else:
        _compare_commits(session, old, new, min_change, every_row, as_json, markdown)


def _compare_files(
    old: Sequence[Output],
    new: Sequence[Output],
    alpha: float,
    min_change: float | None,
    as_json: bool,
    markdown: Path | None,
) -> None:
    # With NumPy, which a server's client is spared.
    from benchgate.report.compared_files import FilesReport
    from benchgate.report.comparing import compare

    report = FilesReport(compare(old, new, alpha, None if min_change is None else min_change / 100))
    print_answer(as_json, report.json() if as_json else None, "" if as_json else report.text())
    if markdown:
        write_file(markdown, report.markdown())


def _compare_commits(
    session: Session,
    old: str,
    new: str,
    min_change: float | None,
    every_row: bool,
    as_json: bool,
    markdown: Path | None,
) -> None:
    # With gRPC, which two files are spared.
    from benchgate.client.history import HistoryClient
    from benchgate.report import comparison_text
    from benchgate.v1.history_pb2 import CompareRequest

    request = CompareRequest(watch=session.watch(), old=old, new=new, min_change_percent=min_change)
    if git := session.workspace.git:
        request.old_commit, request.new_commit = git.resolve(old), git.resolve(new)
    with session.connect() as client:
        answer = HistoryClient(client).compare_all(request)
    text = "" if as_json else comparison_text.render_comparison_text(answer, every_row=every_row)
    print_answer(as_json, comparison_text.comparison_json(answer) if as_json else None, text)
    if markdown:
        repository = request.watch.repository
        write_file(
            markdown, comparison_text.render_comparison_markdown(answer, repository, every_row=every_row)
        )


def _are_files(*names: str) -> bool:
    """Returns whether the arguments mean files: both exist, or one that git does not know exists or is named as one."""
    found = {name: name == "-" or Path(name).exists() for name in names}
    if all(found.values()):
        return True
    git = Git.discover(Path.cwd())
    return any(
        (is_here or _FILE_NAME.search(name)) and not (git and git.resolve(name))
        for name, is_here in found.items()
    )
