"""github-action-benchmark's custom JSON: a list of {name, value, unit}."""

import re
from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta, Struct

from benchgate.formats.document import Document, convert
from benchgate.formats.logs import NUMBER, number
from benchgate.formats.model import Output, Result
from benchgate.formats.results import Bounds, around, directed, measured
from benchgate.model.units import parse_unit

HARNESS = "custom-json"
_MARGIN = re.compile(rf"(?:±|\+/?-|stddev:)? *({NUMBER}) *(\S*)")


class Entry(Struct, gc=False):
    name: Annotated[str, Meta(pattern=r"\S")]
    value: float | None
    unit: str | None = None
    range: str | float | None = None
    extra: object = None

    def interval(self) -> Bounds | None:
        """Returns the range, which is free text, if it is a margin such as "± 3", "5%" or "± 2 ms"."""
        margin = _MARGIN.fullmatch(str(self.range).strip())
        if margin is None or self.value is None:
            return None
        own, stated = parse_unit(self.unit or ""), parse_unit(margin[2] or self.unit or "")
        if margin[2] == "%":
            return around(self.value, abs(self.value) * number(margin[1]) / 100)
        return (
            around(self.value, number(margin[1]) * stated.scale / own.scale)
            if stated.name == own.name
            else None
        )


def read(document: Document) -> Iterator[Output]:
    # Amid other output, only the unit tells results from a list of settings.
    for value in document.arrays_with("name", "value", *(["unit"] if document.log else [])):
        yield Output(
            HARNESS, [entry_result(entry, document.higher_is_better) for entry in convert(value, list[Entry])]
        )


def entry_result(entry: Entry, higher_is_better: bool) -> Result:
    unit = parse_unit(entry.unit or "")
    if higher_is_better:  # in this format the whole file has one direction
        unit = directed(unit, lower_is_better=False)
    return measured(entry.name, unit.metric, unit, entry.value, interval=entry.interval())
