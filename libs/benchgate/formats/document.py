"""Turns one input's bytes into a document: its text, the JSON in it, and the log around that."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import NoneType
from typing import TYPE_CHECKING, Any, TypeVar

import charset_normalizer
import msgspec

from benchgate.errors import InvalidInput
from benchgate.formats.logs import NUMBER, plain_text

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

Shape = TypeVar("Shape")
_MOST_UNPACKED_BYTES = 1 << 30  # ten times the largest real result file, and it still fits in memory
_GZIP_MAGIC = b"\x1f\x8b"
OPENS_AS_JSON = re.compile(r'\s*(?:\[\s*)?(?:\{\s*(?:"|\Z)|(?<=\[)\s*\Z)')

# A value starts a line. It is that line, or an opening bracket and the further indented lines below it.
_CANDIDATE = re.compile(
    r"""\n([ ]*+)
    ( [{\[] (?:[ ]*\{)? [ ]* (?=\n\s*["{]) (?:\n\1[ \t"].*|\n(?=\n))++ (?:\n\1[}\]].*)?
    | (?:\[[ ]*)? \{[ ]*" .* )""",
    re.VERBOSE,
)
_C_NON_FINITE = re.compile(r'(?<=": )(-?)(nan|inf)(?=,?$)', re.MULTILINE)


@dataclass(frozen=True)
class Document:
    """One input, parsed once and then offered to every format's reader."""

    text: str
    json_values: list[Any]  # the whole input if it is JSON, else the JSON found in it
    log: str  # the rest, without colours and timestamps; every line follows a line feed
    path: Path | None  # None for standard input and a harness's own output
    higher_is_better: bool  # the user's word, for formats that cannot say
    is_named: bool = False  # the user gave its format, so a reader need not be sure

    @cached_property
    def keys(self) -> set[str]:
        """The keys of its JSON objects and of each array's first, so that an absent format costs nothing."""
        firsts = (value[0] if isinstance(value, list) and value else value for value in self.json_values)
        return set().union(*(value for value in firsts if isinstance(value, dict)))

    def objects_with(self, *keys: str) -> list[dict[str, Any]]:
        wanted = set(keys)
        if not wanted <= self.keys:
            return []
        return [value for value in self.json_values if isinstance(value, dict) and value.keys() >= wanted]

    def arrays_with(self, *keys: str) -> list[list[Any]]:
        if not set(keys) <= self.keys:
            return []
        return [value for value in self.json_values if starts_with_object(value, *keys)]

    def xml_roots(self, tags: str, holding: str) -> Iterator["Element"]:
        """Yields the XML documents in the log that have one of these root tags, as `a|b`, and hold that text."""
        # From the root on, so that no document type, and so no entity, is ever read.
        for found in re.finditer(rf"<({tags})[ >](?:(?:[^<]++|<(?!/\1>))*+</\1>|.*)", self.log, re.DOTALL):
            if holding in found[0]:
                from xml.etree import ElementTree

                try:
                    yield ElementTree.fromstring(found[0])
                except ElementTree.ParseError as error:
                    raise InvalidInput(
                        f"the XML is truncated or damaged ({error}); check that the harness finished writing it"
                    ) from error


def parse_document(text: str, path: Path | None, higher_is_better: bool, is_named: bool = False) -> Document:
    if OPENS_AS_JSON.match(text):
        with suppress(InvalidInput):
            return Document(text, [parse_json(text)], "", path, higher_is_better, is_named)
    values, log = _split_json(plain_text(text))
    return Document(text, values, log, path, higher_is_better, is_named)


def starts_with_object(value: object, *keys: str) -> bool:
    """Whether this is an array whose first item has all of the keys."""
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and first.keys() >= set(keys)


def is_numeric(value: object) -> bool:
    """Whether this JSON is a number, a number as text, or null."""
    return (
        bool(re.fullmatch(NUMBER, value)) if isinstance(value, str) else type(value) in (float, int, NoneType)
    )


def convert(value: object, shape: type[Shape]) -> Shape:
    """Returns JSON as the given type, or raises. Numbers may be strings, as Conbench's and JMH's "NaN" are."""
    return msgspec.convert(value, shape, strict=False)


def read_json_file(path: Path) -> Any:
    """Reads a file that a format keeps beside its results."""
    with naming(path.name):
        return parse_json(decode(path.read_bytes()))


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Puts the place before the message of any fault in the input."""
    try:
        yield
    except (InvalidInput, msgspec.ValidationError) as error:
        raise InvalidInput(f"{place}: {error}") from error
    except OSError as error:
        raise InvalidInput(f"{place}: cannot be read: {error.strerror}") from error


def decode(data: bytes) -> str:
    """Returns the text of a file in any usual encoding, gzipped or not."""
    # Scoring one character makes this "the first encoding that fits": colour codes would mislead a guess.
    return str(
        charset_normalizer.from_bytes(
            unpacked(data, _MOST_UNPACKED_BYTES),
            cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"],
            steps=1,
            chunk_size=1,
            threshold=10,
            preemptive_behaviour=False,
        ).best()
    )


def parse_json(text: str, shape: Any = Any) -> Any:
    """Returns the one JSON value in the text, which may hold NaN and infinities.

    With a `shape` it is converted as by `convert`, which spares a large file the dictionaries in between.
    """
    try:
        try:
            return msgspec.json.decode(text, type=shape, strict=False)
        except msgspec.DecodeError:
            spelled = _C_NON_FINITE.sub(
                lambda word: "NaN" if word[2] == "nan" else f"{word[1]}Infinity", text
            )
            value = json.loads(spelled, strict=False)
            msgspec.json.encode(value)  # refuses the lone surrogates that `json` lets through
            return msgspec.convert(value, shape, strict=False)
    except (ValueError, RecursionError) as error:
        fault = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise InvalidInput(
            f"the JSON is truncated or damaged ({fault}); check that the harness finished writing it"
        ) from error


def _split_json(log: str) -> tuple[list[Any], str]:
    """Returns the JSON values in a log, and the text around them."""
    pieces = _CANDIDATE.split(log)
    only_json = not any(piece.strip() for piece in pieces[::3])
    values = []
    for index in range(2, len(pieces), 3):
        try:
            values.append(parse_json(pieces[index]))
            pieces[index - 1] = pieces[index] = ""
        except InvalidInput:
            # Amid text, a program's debug print can look like JSON. At the very end it was cut off.
            rest = pieces[-1].strip() if "\n" in pieces[index] else pieces[-1]
            at_end = index == len(pieces) - 2 and not rest
            if only_json or at_end:
                raise
            pieces[index - 1] = "\n" + pieces[index - 1]
    return values, "".join(pieces)


def unpacked(data: bytes, most_bytes: int) -> bytes:
    """Returns what gzipped data holds, and any other data as it is."""
    if not data.startswith(_GZIP_MAGIC):
        return data
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(data)).read(most_bytes + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InvalidInput(
            f"the gzip data is truncated or damaged ({error}); write the file again"
        ) from error
    if len(content) > most_bytes:
        raise InvalidInput(f"unpacks to more than {most_bytes >> 20} MiB; split it into smaller files")
    return content
