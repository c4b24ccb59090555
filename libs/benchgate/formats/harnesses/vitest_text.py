"""The tables that `vitest bench` prints."""

import re
from collections.abc import Iterator

from benchgate.formats.document import Document
from benchgate.formats.harnesses.vitest import HARNESS, MILLISECONDS
from benchgate.formats.logs import NUMBER, cut_short, number, unfinished_line
from benchgate.formats.model import Output, Result
from benchgate.formats.results import around, failed, measured

_HEADER = re.compile(r" name +hz +min +max +mean ")
_SYMBOL = r"[^\x00-\x7f]{1,3}"
_NUMBERS = re.compile(rf"(?<=\S)((?: ++{NUMBER}){{8}}) +[^\d\s]*({NUMBER})% +\d+(.*)")
# A file, a suite or a test: a tick, perhaps a project, the name, perhaps a count, and how long it took.
_TITLE = re.compile(rf"( +){_SYMBOL} (?:\|.*?\| | \S+  )?(.*?)(?: \(\d+[^()]*\))?(?: [\d.]+m?s)?")
_SUMMARY = re.compile(r"\n  \S.* - (.+)((?:\n    \S+x faster than .*)+)")


def read(document: Document) -> Iterator[Output]:
    log = document.log
    if not _HEADER.search(log):
        return
    results: dict[tuple[str, str], Result] = {}  # Vitest prints a table again as its file finishes
    titles: dict[int, str] = {}  # by indentation
    in_table = False
    for line in log.split("\n"):
        if in_table and "%" in line and (row := _NUMBERS.search(line)):
            if "(baseline)" not in row[3]:
                benchmark = re.sub(rf"^{_SYMBOL} ", "", line[: row.start()].strip())
                name = " > ".join([*titles.values(), benchmark])
                results[name, row[1]] = _result(name, row)
        elif title := _TITLE.fullmatch(line.rstrip()):
            depth = len(title[1])
            titles = {outer: text for outer, text in titles.items() if outer < depth} | {depth: title[2]}
        else:
            in_table = bool(_HEADER.search(line) or (in_table and line.strip()))
    last_line = unfinished_line(log)
    if in_table and ("x] " in log or not _NUMBERS.search(last_line)):  # a cut can take off "(baseline)"
        raise cut_short(last_line)
    for group, comparisons in _SUMMARY.findall(log):
        for name in re.findall(r"NaNx faster than (.*)", comparisons):
            results[group, name] = failed(f"{group} > {name}", "it threw before it was measured")
    yield Output(HARNESS, list(results.values()))


def _result(name: str, row: re.Match[str]) -> Result:
    hertz, _, _, mean, *_ = map(number, row[1].split())
    # Both columns are rounded to a few decimals, so the larger number is the more precise.
    value = 1000 / hertz if hertz > mean >= 0 else mean
    return measured(name, "time", MILLISECONDS, value, interval=around(value, value * number(row[2]) / 100))
