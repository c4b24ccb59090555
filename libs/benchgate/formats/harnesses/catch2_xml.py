"""Catch2's XML reporter, versions 2 and 3."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from benchgate.errors import InvalidInput
from benchgate.formats.document import Document, convert
from benchgate.formats.model import Output, Result
from benchgate.formats.results import NANOSECONDS, failed, measured

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

HARNESS = "catch2"
# From the root on, so that no document type, and so no entity, is ever read.
_RUN = re.compile(r"<(Catch|Catch2TestRun)[ >](?:.*?</\1>|.*)", re.DOTALL)
_DEEPEST = 100  # sections in sections


def read(document: Document) -> Iterator[Output]:
    for run in _RUN.finditer(document.log):
        if "<TestCase " not in run[0]:
            continue
        from xml.etree import ElementTree

        try:
            root = ElementTree.fromstring(run[0])
        except ElementTree.ParseError as error:
            raise InvalidInput(
                f"the XML is truncated or damaged ({error}); check that Catch2 finished"
            ) from error
        totals = root.find("OverallResults")
        failures = "0" if totals is None else totals.get("failures", "0")
        yield Output(
            HARNESS,
            list(_results(root, (), Counter(), 0)),
            failure=None if failures == "0" else f"failed assertions: {failures}",
        )


def case_name(sections: Sequence[str], benchmark: str, seen: Counter[str]) -> str:
    """A name that comes again in one run is a generator's next input, not a repeat."""
    name = "/".join(" ".join(part.split()) for part in (*sections, benchmark))
    seen[name] += 1
    return name if seen[name] == 1 else f"{name} #{seen[name]}"


def _results(
    parent: "Element", sections: tuple[str, ...], seen: Counter[str], depth: int
) -> Iterator[Result]:
    if depth > _DEEPEST:
        raise InvalidInput("the XML is nested too deeply")
    for element in parent:
        name = element.get("name", "")
        if element.tag in ("Group", "TestCase", "Section"):
            yield from _results(
                element, sections if element.tag == "Group" else (*sections, name), seen, depth + 1
            )
        elif element.tag == "BenchmarkResults":
            yield _result(case_name(sections, name, seen), element)


def _result(name: str, benchmark: "Element") -> Result:
    mean, failure = benchmark.find("mean"), benchmark.find(".//failed")
    if mean is None or failure is not None:
        return failed(name, "" if failure is None else failure.get("message", ""))
    value, low, high = convert(
        [mean.get(key) for key in ("value", "lowerBound", "upperBound")], list[float | None]
    )
    analysed = mean.get("ci") != "0"  # with --benchmark-no-analysis the bounds only repeat the mean
    return measured(name, "time", NANOSECONDS, value, interval=(low, high) if analysed else None)
