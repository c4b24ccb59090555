"""Lighthouse's JSON report: by itself, in a user flow, or in an answer of PageSpeed Insights."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from benchgate.formats.document import Document, convert, starts_with_object
from benchgate.formats.model import Output, Result
from benchgate.formats.provenance import stated
from benchgate.formats.results import (
    BYTES,
    COUNT,
    MILLISECONDS,
    failed,
    listed,
    measured,
    optional,
    parameterized,
    with_parameters,
)
from benchgate.model.directions import HIGHER, LOWER
from benchgate.model.units import metric_name, parse_unit

# The other audits estimate what a change would save, or restate these.
_AUDITS = {
    "first-contentful-paint": MILLISECONDS,
    "largest-contentful-paint": MILLISECONDS,
    "speed-index": MILLISECONDS,
    "interactive": MILLISECONDS,
    "total-blocking-time": MILLISECONDS,
    "interaction-to-next-paint": MILLISECONDS,
    "cumulative-layout-shift": parse_unit("shift").directed(LOWER),
    "total-byte-weight": BYTES,
    "dom-size": COUNT,
    "dom-size-insight": COUNT,
}
_SCORE = parse_unit("score").directed(HIGHER)
_ADDRESS = re.compile(r"(?:\w+://([^/:?#]*)[^/?#]*)?(.*)", re.DOTALL)


class _Audit(Struct, rename="camel"):
    numeric_value: float | None = None
    error_message: str | None = None


class _Category(Struct):
    score: float | None = None


class _Settings(Struct, rename="camel"):
    form_factor: str | None = None


class _Error(Struct):
    code: str = "NO_ERROR"
    message: str = ""


class _Report(Struct, rename="camel"):
    lighthouse_version: str
    audits: dict[str, _Audit]
    categories: dict[str, _Category] = {}
    requested_url: str | None = None
    final_displayed_url: str | None = None
    config_settings: _Settings = field(default_factory=_Settings)
    runtime_error: _Error | None = None


def read(document: Document) -> Iterator[Output]:
    for value in document.objects_with("lighthouseVersion", "audits"):
        yield _output(value)
    for value in document.objects_with("lighthouseResult"):
        yield _output(value["lighthouseResult"])
    for flow in document.objects_with("steps"):
        if starts_with_object(flow["steps"], "lhr"):
            for step in convert(flow["steps"], list[dict[str, Any]]):
                yield _output(step.get("lhr"), str(step.get("name", "")))


def _output(value: object, step: str = "") -> Output:
    report = convert(value, _Report)
    # A page is named by its path, since a test server's port and a preview's host change from run to run.
    address = _ADDRESS.fullmatch(report.requested_url or report.final_displayed_url or "")
    assert address
    step = "" if "report (" in step else step  # as Lighthouse names a step after its address
    parameters = stated(device=report.config_settings.form_factor, step=step)
    name = with_parameters(address[2] or "/", parameters)
    others = (key for key, audit in report.audits.items() if audit.numeric_value and key not in _AUDITS)
    return Output(
        "lighthouse",
        list(parameterized(_results(name, report), parameters, (("site", address[1] or ""),))),
        toolchain=stated(lighthouse=report.lighthouse_version),
        left_out=listed("audits", others),
    )


def _results(name: str, report: _Report) -> Iterator[Result]:
    if (error := report.runtime_error) and error.code != "NO_ERROR":
        yield failed(name, f"{error.code}: {error.message}")
        return
    for key, unit in _AUDITS.items():
        audit, metric = report.audits.get(key) or _Audit(), metric_name(key.removesuffix("-insight"))
        if audit.numeric_value is not None:
            yield measured(name, metric, unit, audit.numeric_value)
        elif audit.error_message:
            yield optional(failed(name, audit.error_message, metric, unit))
    for key, category in report.categories.items():
        if category.score is not None:
            yield measured(name, f"{metric_name(key)}_score", _SCORE, category.score)
