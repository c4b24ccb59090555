"""Fills the templates. Whatever a user wrote is escaped, and loses its control characters."""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import jinja2
import msgspec
import rjsmin
from google.protobuf.timestamp_pb2 import Timestamp
from markupsafe import Markup, escape
from xstatic.pkg import d3

from benchgate.model.families import family_of
from benchgate.report import finding_words, words
from benchgate.report.alert_text import FATES, listed_findings, moment
from benchgate.report.causes import UNEXPLAINED, cause_cells, cause_url, why_title
from benchgate.report.html import check_words
from benchgate.report.html.addresses import Site
from benchgate.report.html.distributions import distribution
from benchgate.report.places import place_among, place_labels
from benchgate.report.sections import NAME_COLUMN, describe_row, without_empty_columns
from benchgate.report.standing_words import Today, describe_trend
from benchgate.v1 import records_pb2

_STATIC = Path(__file__).parent / "static"
_CAPTIONS = {NAME_COLUMN: "acknowledged", "metric": "where"}  # the column shown under each
# Filling a sparkline with a wobble of 1% would make every stable series look wild.
_SMALLEST_SPAN = 0.2


@dataclass(frozen=True)
class Asset:
    """A style sheet or a script."""

    path: Path
    is_minified: bool = False

    @cached_property
    def text(self) -> str:
        text = self.path.read_text(encoding="utf-8")
        return str(rjsmin.jsmin(text)) if self.is_minified else text

    @cached_property
    def digest(self) -> str:
        return base64.b64encode(hashlib.sha256(self.text.encode()).digest()).decode()


ASSETS = {
    "d3.js": Asset(Path(d3.BASE_DIR) / "d3.js", is_minified=True),
    **{
        name: Asset(_STATIC / name)
        for name in (
            "style.css",
            "history.css",
            "drawing.js",
            "view.js",
            "charts.js",
            "flames.js",
            "menus.js",
            "names.js",
        )
    },
}


def render(template: str, site: Site, *, is_file: bool = False, **context: Any) -> str:
    """Returns a page's HTML. A file has its style and scripts inside it."""
    return _TEMPLATES.get_template(f"{template}.html").render(
        site=site, is_file=is_file, now=_now(), **context
    )


def compile_templates() -> None:
    """Spares each page's first reader a wait that is several times that for the page."""
    for name in _TEMPLATES.list_templates():
        _TEMPLATES.get_template(name)


def content_security_policy(*, inline: bool = False) -> str:
    """Returns the policy that lets a page use the assets, served or `inline`, and load nothing else."""

    def sources(suffix: str) -> str:
        hashes = (f"'sha256-{each.digest}'" for name, each in ASSETS.items() if name.endswith(suffix))
        return " ".join(hashes) if inline else "'self'"

    return (
        f"default-src 'none'; style-src {sources('.css')}; script-src {sources('.js')}; "
        "img-src data:; form-action 'self'; base-uri 'none'"
    )


def _now() -> Timestamp:
    now = Timestamp()
    now.GetCurrentTime()
    return now


def _prose(text: str) -> Markup:
    """Returns a sentence with its `commands` set as code."""
    parts = re.split("`+", words.printable(text))
    return Markup().join(
        Markup("<code>{}</code>").format(part) if index % 2 else part for index, part in enumerate(parts)
    )


def _breakable(name: str) -> Markup:
    """Returns a name that can wrap between its parts."""
    return Markup("<wbr>").join(re.split(r"(?<=[./:])(?=[A-Za-z])", words.printable(name)))


def _word(message: Any, field: str) -> str:
    """Returns an enum field's value in words, such as "too few points"."""
    values = message.DESCRIPTOR.fields_by_name[field].enum_type.values_by_number
    number, prefix = getattr(message, field), values[0].name.removesuffix("UNSPECIFIED")
    return str(values[number].name).removeprefix(prefix).lower().replace("_", " ") if number else ""


def _captioned(row: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """Returns each cell with the one that goes under it, so that a text report's table fits a screen."""
    return {
        column: (text, row.get(_CAPTIONS.get(column, ""), ""))
        for column, text in row.items()
        if column not in _CAPTIONS.values()
    }


def _sparkline(values: Sequence[float]) -> str:
    """Returns the values as the points of an SVG line, in a box of 100 by 20."""
    if not values:
        return ""
    values = list(values) if len(values) > 1 else [values[0]] * 2
    low, high = min(values), max(values)
    middle = low / 2 + high / 2
    span = max(high - low, _SMALLEST_SPAN * abs(middle)) or 1.0
    step = 100 / (len(values) - 1)
    return " ".join(
        f"{index * step:.0f},{10 - 20 * (value - middle) / span:.1f}" for index, value in enumerate(values)
    )


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    finalize=lambda value: words.printable(value) if type(value) is str else value,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
# Several times as fast as the json module for a chart's numbers.
_TEMPLATES.policies["json.dumps_function"] = lambda value, **_: msgspec.json.encode(value).decode()
_TEMPLATES.filters |= {
    "amount": words.amount,
    "breakable": _breakable,
    "captioned": _captioned,
    "count_of": words.count_of,
    "day": words.day_of,
    "levels_of": finding_words.describe_levels,
    "percent": words.percent,
    "total_of": finding_words.describe_total,
    "trend_of": describe_trend,
    "distribution": distribution,
    "exact": escape,  # keeps control characters, for a form that must name the very same benchmark
    "grouped": "{:,}".format,
    "prose": _prose,
    "role": words.role_word,
    "short": words.short_commit,
    "size_of": finding_words.describe_size,
    "sparkline": _sparkline,
    "suspect": finding_words.describe_suspect,
    "when": moment,
    "word": _word,
}
_TEMPLATES.globals |= {
    "ASSETS": ASSETS,
    "FATES": FATES,
    "NAME_COLUMN": NAME_COLUMN,
    "PAIRED_SIDES": {
        records_pb2.PAIRED_SIDE_HEAD: "paired head",
        records_pb2.PAIRED_SIDE_BASE: "paired base",
        records_pb2.PAIRED_SIDE_HEAD_TURNS: "the head's turns, not in history",
        records_pb2.PAIRED_SIDE_BASE_TURNS: "the base's turns, not in history",
    },
    "Today": Today,
    "UNEXPLAINED": UNEXPLAINED,
    "UNJUDGED": finding_words.UNJUDGED,
    "cause_cells": cause_cells,
    "cause_url": cause_url,
    "check_words": check_words,
    "content_security_policy": content_security_policy,
    "describe_row": describe_row,
    "digits_to_differ": words.digits_to_differ,
    "family_of": family_of,
    "listed_findings": listed_findings,
    "machine_label": words.machine_name,
    "place_among": place_among,
    "place_labels": place_labels,
    "why_title": why_title,
    "without_empty_columns": without_empty_columns,
}
