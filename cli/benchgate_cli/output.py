"""What commands print and write."""

import re
from pathlib import Path

import click
import msgspec

from benchgate.report.words import printable
from benchgate_cli.streams import inert

# JSON has these only within strings, where an escape means the same: a workflow command, and 8-bit controls.
_COMMAND = re.compile(rb"##(?=\w*\[)")
_CONTROL = re.compile(rb"\xc2([\x80-\x9f])")


def print_answer(as_json: bool, document: object, text: str) -> None:
    """Prints a command's result: the document with --json, else the text."""
    if as_json:
        print_json(document)
    else:
        click.echo(text)


def print_json(document: object) -> None:
    print_encoded_json(msgspec.json.format(msgspec.json.encode(document)))
    click.echo()  # apart, since adding a newline would copy it


def print_encoded_json(encoded: bytes) -> None:
    """Prints JSON, or a part of it that splits no string, with no newline."""
    encoded = _COMMAND.sub(rb"#\\u0023", encoded)
    click.echo(_CONTROL.sub(lambda found: rb"\u%04x" % ord(found[1]), encoded), nl=False)


def say(text: str) -> None:
    """Prints progress on standard error, which leaves standard output to the result."""
    click.echo(inert(printable(text)), err=True)  # a runner's job has a standard error of its own


def write_file(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
