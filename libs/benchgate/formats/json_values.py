"""Reads JSON as harnesses write it: alone, a value to a line, or in the middle of a log."""

import json
import re
from typing import Any

import msgspec

from benchgate.errors import InvalidInput

# A value starts a line. It is that line, or an opening bracket and the further indented lines below it.
_CANDIDATE = re.compile(
    r"""\n([ ]*+)
    ( [{\[] (?:[ ]*\{)? [ ]* (?=\n\s*["{]) (?:\n\1[ \t"].*|\n(?=\n))++ (?:\n\1[}\]].*)?
    | (?:\[[ ]*)? \{[ ]*" .* )""",
    re.VERBOSE,
)
_C_NON_FINITE = re.compile(r'(?<=": )(-?)(nan|inf)(?=,?$)', re.MULTILINE)


def parse_json(text: str, shape: Any = Any) -> Any:
    """Raises ValueError for anything but one JSON value, in which NaN and infinities are allowed.

    A `shape` is `convert`'s, and spares a large file the dictionaries in between.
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
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error


def split_json(log: str) -> tuple[list[Any], str]:
    """The JSON values in a log, and the text around them."""
    pieces = _CANDIDATE.split(log)
    only_json = not any(piece.strip() for piece in pieces[::3])
    values = []
    for index in range(2, len(pieces), 3):
        try:
            values.append(parse_json(pieces[index]))
            pieces[index - 1] = pieces[index] = ""
        except ValueError as error:
            # Amid text, a program's debug print can look like JSON. At the very end it was cut off.
            rest = pieces[-1].strip() if "\n" in pieces[index] else pieces[-1]
            at_end = index == len(pieces) - 2 and not rest
            if only_json or at_end:
                raise broken_json(error) from error
            pieces[index - 1] = "\n" + pieces[index - 1]
    return values, "".join(pieces)


def broken_json(error: ValueError) -> InvalidInput:
    return InvalidInput(
        f"the JSON is truncated or damaged ({error}); check that the harness finished writing it"
    )
