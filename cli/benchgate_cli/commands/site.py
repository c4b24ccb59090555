"""`benchgate site`."""

from pathlib import Path

import click

from benchgate.report.words import amount, count_of, printable
from benchgate_cli import options
from benchgate_cli.output import print_answer
from benchgate_cli.session import Session


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@options.json_option
@options.watch_options
def command(folder: Path, as_json: bool, session: Session) -> None:
    """Write the history's pages as a static site, with a badge for the README.

    The site needs no server, and works under any path, as on GitHub Pages or GitLab Pages.
    Other files in FOLDER are left alone.
    """
    from benchgate_gate.web.static_site import write_site

    watch = session.watch()
    with session.connect() as client:
        written = write_site(client, watch, folder)
    index, badge = folder / "index.html", folder / "badge.svg"
    document = {
        "index": str(index),
        "badge": str(badge),
        "benchmarks": written.benchmark_count,
        "bytes": written.byte_count,
    }
    size = amount(float(written.byte_count), "B")
    lines = [
        f"Wrote the pages of {count_of(written.benchmark_count, 'benchmark')} ({size}): {index}",
        "For the README, with the site's address for URL: [![Benchmarks](URL/badge.svg)](URL/)",
    ]
    print_answer(as_json, document, "\n".join(map(printable, lines)))
