"""What commands print and write."""

from pathlib import Path

import click
import msgspec

from benchgate.report.words import printable


def print_json(document: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(document)), nl=False)  # a newline would copy it
    click.echo()


def say(text: str) -> None:
    """Progress goes to standard error, which leaves standard output to the result."""
    click.echo(printable(text), err=True)


def write_file(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
