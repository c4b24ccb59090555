"""Catch2's XML reporter and console tables, versions 2 and 3."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from benchgate.errors import InvalidInput
from benchgate.formats.document import Document, convert
from benchgate.formats.logs import NUMBER, number, printed_unit, refuse_cut, rounding_step, stretches
from benchgate.formats.model import Output, Result, Source
from benchgate.formats.namesakes import PROGRAM
from benchgate.formats.results import NANOSECONDS, SECONDS, failed, measured, parameterized, unfinished

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

HARNESS = "catch2"
_DEEPEST = 100  # sections in sections

_RULE = r"-{40,}"
_LANDMARK = re.compile(
    rf"""\n(?:(?:{_RULE}\n(?P<title>(?:(?!{_RULE}).*\n){{1,40}}?))?(?P<rule>{_RULE})\n.*\n\.{{40,}}
    |benchmark[ ]name[ ]+samples[ ]+iterations[ ]+(?P<last_column>.*)\n(?:[ ].*\n){{0,2}}(?P<line>{_RULE})
    |(?P<footer>={{40,}})|~{{40,}}\n(?P<program>.+)[ ]is[ ]a[ ]Catch)""",
    re.VERBOSE,
)
_TIME = rf"({NUMBER}) (\S{{0,2}}s|m(?=\s))(?!\S)"
_FIRST_ROW = re.compile(
    rf"(?<= )\d++ +\d++(?:\s+{_TIME}| +(?=Benchmark failed))|Benchmark failed \((?s:(.*?)\) *$)", re.M
)
_STATISTICS = re.compile(
    r"(?<!\S)" + r"\s+".join([_TIME] * 3) + r"\s+(?:\S.*? +)??" + r"\s+".join([_TIME] * 3)
)
_FAILED_ASSERTION = re.compile(r"\n(.+[:(]\d+\)?): FAILED:")
_NUMBER_COLUMNS_WIDTH = 42


def read_xml(document: Document) -> Iterator[Output]:
    for root in document.xml_roots("Catch|Catch2TestRun", "<TestCase "):
        totals = root.find("OverallResults")
        failures = "0" if totals is None else totals.get("failures", "0")
        yield Output(
            HARNESS,
            list(parameterized(_xml_results(root, (), Counter(), 0), {}, ((PROGRAM, root.get("name", "")),))),
            failure=None if failures == "0" else f"failed assertions: {failures}",
        )


def _xml_results(
    parent: "Element", sections: tuple[str, ...], seen: Counter[str], depth: int
) -> Iterator[Result]:
    if depth > _DEEPEST:
        raise InvalidInput("the XML is nested too deeply")
    for element in parent:
        name = element.get("name", "")
        if element.tag in ("Group", "TestCase", "Section"):
            yield from _xml_results(
                element, sections if element.tag == "Group" else (*sections, name), seen, depth + 1
            )
        elif element.tag == "BenchmarkResults":
            yield _xml_result(_case_name(sections, name, seen), element)


def _xml_result(name: str, benchmark: "Element") -> Result:
    mean, failure = benchmark.find("mean"), benchmark.find(".//failed")
    if mean is None or failure is not None:
        return failed(name, "" if failure is None else failure.get("message", ""))
    value, low, high = convert(
        [mean.get(key) for key in ("value", "lowerBound", "upperBound")], list[float | None]
    )
    analysed = mean.get("ci") != "0"  # with --benchmark-no-analysis the bounds only repeat the mean
    return measured(name, "time", NANOSECONDS, value, interval=(low, high) if analysed else None)


def read_text(document: Document) -> Iterator[Output]:
    """Reads the tables' cells in order, not by position: a failed benchmark shifts every later column."""
    log = document.log
    source: Source = ()
    results: list[Result] = []
    sections: list[str] = []
    seen: Counter[str] = Counter()
    for landmark, end in stretches(_LANDMARK, log):
        if landmark["rule"]:
            sections = _sections(landmark["title"] or "", len(landmark["rule"]))
        elif landmark["footer"]:
            sections, seen = [], Counter()
        elif landmark["program"]:
            source = ((PROGRAM, landmark["program"]),)
        else:
            table = log[landmark.end() : end]
            width = len(landmark["line"]) - _NUMBER_COLUMNS_WIDTH
            for result in _table(table, width, landmark["last_column"].strip() != "mean", end == len(log)):
                result.name, result.source = _case_name(sections, result.name, seen), source
                results.append(result)
    assertion = _FAILED_ASSERTION.search(log) if "FAILED:" in log else None
    yield Output(HARNESS, results, failure=f"an assertion failed at {assertion[1]}" if assertion else None)


def _sections(title: str, width: int) -> list[str]:
    """Returns the test case and its sections. A line continues the last if its first word did not fit there."""
    sections: list[str] = []
    above = ""
    for line in filter(str.strip, title.splitlines()):
        if sections and (not line.startswith(" ") or len(above) + 1 + len(line.split()[0]) > width):
            sections[-1] += f" {line}"
        else:
            sections.append(line)
        above = line
    return sections


def _table(table: str, width: int, analysed: bool, ends_the_log: bool) -> Iterator[Result]:
    padded = " \n" in table  # some logs lose the spaces at the ends of lines
    rows = list(_FIRST_ROW.finditer(table))
    start = 0
    for row, following in zip(rows, [*rows[1:], None], strict=False):
        name = _printed_name(table[start : row.start()], width, padded)
        start = row.end()
        statistics = _STATISTICS.search(table, start, following.start() if following else len(table))
        if not name:
            continue  # the message of a failure that was counted with its row
        if analysed and statistics:
            mean, low, high = (_seconds(statistics[group], statistics[group + 1]) for group in (1, 3, 5))
            step = rounding_step(statistics[1]) * printed_unit(statistics[2]).scale / 2
            start = statistics.end()
            yield measured(
                name, "time", SECONDS, mean, interval=(min(low, mean - step), max(high, mean + step))
            )
        elif not analysed and row[1]:
            yield measured(name, "time", SECONDS, _seconds(row[1], row[2]))
        else:
            yield unfinished(name, row[3] or (following[3] if following else None))
    refuse_cut(table[start:], lambda line: ends_the_log and re.search(r"  \d", line))


def _seconds(value: str, unit: str) -> float:
    return number(value) * printed_unit(unit).scale


def _printed_name(text: str, width: int, padded: bool) -> str:
    """Returns the name in the text before a row's numbers, where it can wrap and the benchmark can print."""
    *above, beside = text.split("\n")
    pieces: list[str] = []
    for line in [*above, f"{beside} "]:
        if line[:1].strip() and line[width - 2 : width] == "  ":
            pieces.append(line[:width].strip())
        elif not line:
            pieces = []
        elif line.strip() and len(line.strip()) <= width and (line.endswith(" ") or not padded):
            pieces.append(line.strip())
    name = ""
    for piece in pieces[:-1]:
        is_split_word = piece.endswith("-") and len(piece) == width - 2
        name += piece[:-1] if is_split_word else piece if piece.endswith(tuple(":/\\-+=")) else f"{piece} "
    return name + "".join(pieces[-1:])


def _case_name(sections: Sequence[str], benchmark: str, seen: Counter[str]) -> str:
    """Returns `test case/section/benchmark`, numbered if it comes again, as for a generator's next input."""
    name = "/".join(" ".join(part.split()) for part in (*sections, benchmark))
    seen[name] += 1
    return name if seen[name] == 1 else f"{name} #{seen[name]}"
