"""github-action-benchmark's custom JSON: a list of {name, value, unit}."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Annotated, Any

from msgspec import Meta, Struct

from benchgate.formats.document import Document, convert, is_numeric, naming
from benchgate.formats.facts import REMARK
from benchgate.formats.logs import NUMBER, number
from benchgate.formats.model import Output, Result
from benchgate.formats.open_units import direction_in, is_direction_key, open_unit
from benchgate.formats.results import Bounds, around, as_texts, listed, measured
from benchgate.model.directions import Direction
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
        margin = self.range and _margin(str(self.range))
        if not margin or self.value is None:
            return None
        amount, printed_unit = margin
        if printed_unit == "%":
            amount = abs(self.value) * amount / 100
        elif printed_unit:
            own, stated = parse_unit(self.unit or ""), parse_unit(printed_unit)
            amount = amount * stated.scale / own.scale if stated.name == own.name else 0.0
        return around(self.value, amount)


@lru_cache(maxsize=4096)
def _margin(text: str) -> tuple[float, str] | None:
    found = _MARGIN.fullmatch(text.strip())
    return found and (number(found[1]), found[2])


def read(document: Document) -> Iterator[Output]:
    # Amid other output, only the unit tells results from a list of settings.
    for value in document.arrays_with("name", "value", *(["unit"] if document.log else [])):
        if not any(isinstance(each, dict) and is_numeric(each.get("value", "")) for each in value):
            continue
        entries = convert(value, list[Entry])
        others = sorted(set().union(*value).difference(Entry.__struct_fields__))
        if not others:
            yield Output(HARNESS, [entry_result(entry, document.higher_is_better) for entry in entries])
            continue
        results = [
            _with_other_fields(entry, {key: fields.get(key) for key in others}, document.higher_is_better)
            for entry, fields in zip(entries, value, strict=True)
        ]
        unknown = (key for key in others if not is_direction_key(key))
        yield Output(
            HARNESS, results, left_out=listed("fields, unless they tell entries of one name apart", unknown)
        )


def entry_result(entry: Entry, higher_is_better: bool, stated: Direction | None = None) -> Result:
    unit = open_unit(entry.unit or "", higher_is_better, name=entry.name)
    unit = unit.directed(stated) if stated else unit
    result = measured(entry.name, unit.metric, unit, entry.value, interval=entry.interval())
    if extra := entry.extra:
        result.source = tuple(as_texts(extra).items()) if isinstance(extra, dict) else ((REMARK, str(extra)),)
    return result


def _with_other_fields(entry: Entry, fields: dict[str, Any], higher_is_better: bool) -> Result:
    with naming(entry.name):
        stated = direction_in(fields)
    result = entry_result(entry, higher_is_better, stated)
    facts = as_texts(fields).items()
    result.source += tuple((key, text) for key, text in facts if not (stated and is_direction_key(key)))
    return result
