"""Fills the templates. Whatever a user wrote is escaped, and loses its control characters."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import jinja2
from markupsafe import Markup

from benchgate.pages.assets import ASSETS, content_security_policy
from benchgate.pages.charts import machine_label
from benchgate.pages.site import Site
from benchgate.pages.sparkline import sparkline
from benchgate.report import finding_words, words
from benchgate.report.alert_listing import moment
from benchgate.report.scan_pages import finding_rows
from benchgate.report.sections import NAME_COLUMN, environment_labels
from benchgate.v1.records_pb2 import Environment

_CAPTIONS = {"metric": "where", "change": "level", "commit": "subject"}


def render_page(template: str, site: Site, **context: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.html").render(site=site, is_file=False, **context)


def render_file(template: str, site: Site, **context: Any) -> str:
    """The same page with its style and scripts inside it."""
    policy = content_security_policy(inline=True)
    return _TEMPLATES.get_template(f"{template}.html").render(
        site=site, is_file=True, policy=policy, **context
    )


def _printable(value: object) -> object:
    return words.printable(value) if type(value) is str else value


def _prose(text: str) -> Markup:
    """A sentence whose `commands` are set as code."""
    parts = re.split("`+", words.printable(text))
    return Markup().join(
        Markup("<code>{}</code>").format(part) if index % 2 else part for index, part in enumerate(parts)
    )


def _breakable(name: str) -> Markup:
    """A long name that wraps between its parts."""
    return Markup("<wbr>").join(re.split(r"(?<=[./:])(?=[A-Za-z])", words.printable(name)))


def _word(message: Any, field: str) -> str:
    """An enum field's value, such as "too few points"."""
    values = message.DESCRIPTOR.fields_by_name[field].enum_type.values_by_number
    number, prefix = getattr(message, field), values[0].name.removesuffix("UNSPECIFIED")
    return str(values[number].name).removeprefix(prefix).lower().replace("_", " ") if number else ""


def _captioned(row: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """Each cell with the one that goes under it, so that a text report's table fits a screen."""
    cells = {column.lower(): text for column, text in row.items()}
    return {
        column: (text, cells.get(_CAPTIONS.get(column.lower(), ""), ""))
        for column, text in row.items()
        if column.lower() not in _CAPTIONS.values()
    }


def _pool_labels(environments: Iterable[Environment]) -> dict[int, str]:
    """What tells environments apart, other than their machines."""
    return environment_labels(
        [Environment(id=each.id, testbed=each.testbed, context=each.context) for each in environments]
    )


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    finalize=_printable,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {
    "amount": words.amount,
    "breakable": _breakable,
    "captioned": _captioned,
    "count_of": words.count_of,
    "grouped": "{:,}".format,
    "percent": words.percent,
    "prose": _prose,
    "range_of": finding_words.describe_range,
    "short": words.short_commit,
    "signature": finding_words.describe_signature,
    "size_of": finding_words.describe_size,
    "sparkline": sparkline,
    "suspect": finding_words.describe_suspect,
    "when": moment,
    "word": _word,
}
_TEMPLATES.globals |= {
    "ASSETS": ASSETS,
    "NAME_COLUMN": NAME_COLUMN,
    "UNJUDGED": finding_words.UNJUDGED,
    "finding_rows": finding_rows,
    "machine_label": machine_label,
    "pool_labels": _pool_labels,
}
