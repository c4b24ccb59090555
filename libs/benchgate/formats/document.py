"""One input, parsed once and then offered to every format."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from benchgate.errors import InvalidInput
from benchgate.formats.files import decode
from benchgate.formats.json_values import broken_json, parse_json, split_json
from benchgate.formats.logs import plain_text

Shape = TypeVar("Shape")
OPENS_AS_JSON = re.compile(r'\s*(?:\[\s*)?(?:\{\s*(?:"|\Z)|(?<=\[)\s*\Z)')


@dataclass(frozen=True)
class Document:
    text: str
    json_values: list[Any]  # the whole input if it is JSON, else the JSON found in it
    log: str  # the rest, without colours and timestamps; every line follows a line feed
    path: Path | None  # None for a stream
    higher_is_better: bool  # the user's word, for formats that cannot say

    @cached_property
    def keys(self) -> set[str]:
        """Of all the objects, so that a format that is absent costs nothing for each line of a stream."""
        return set().union(*(value for value in self.json_values if isinstance(value, dict)))

    def objects_with(self, *keys: str) -> list[dict[str, Any]]:
        wanted = set(keys)
        if not wanted <= self.keys:
            return []
        return [value for value in self.json_values if isinstance(value, dict) and value.keys() >= wanted]

    def arrays_with(self, *keys: str) -> list[list[Any]]:
        return [
            value for value in self.json_values if type(value) is list and starts_with_object(value, *keys)
        ]


def parse_document(text: str, path: Path | None, higher_is_better: bool) -> Document:
    if OPENS_AS_JSON.match(text):
        with suppress(ValueError):
            return Document(text, [parse_json(text)], "", path, higher_is_better)
    values, log = split_json(plain_text(text))
    return Document(text, values, log, path, higher_is_better)


def starts_with_object(value: object, *keys: str) -> bool:
    """Whether this is an array whose first item has all of the keys."""
    return (
        isinstance(value, list)
        and bool(value)
        and isinstance(value[0], dict)
        and value[0].keys() >= set(keys)
    )


def convert(value: object, shape: type[Shape]) -> Shape:
    """Checks JSON against a shape. Numbers may be strings, as JMH's "NaN" and Conbench's all are."""
    return msgspec.convert(value, shape, strict=False)


def read_json_file(path: Path) -> Any:
    """Reads a file that a format keeps beside its results."""
    with naming(path.name):
        try:
            return parse_json(decode(path.read_bytes()))
        except ValueError as error:
            raise broken_json(error) from error


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Puts the place before the message of any fault in the input."""
    try:
        yield
    except (InvalidInput, msgspec.ValidationError) as error:
        raise InvalidInput(f"{place}: {error}") from error
    except OSError as error:
        raise InvalidInput(f"{place}: cannot be read: {error.strerror}") from error
