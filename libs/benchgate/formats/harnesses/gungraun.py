"""What Gungraun, and before it Iai-Callgrind and Iai, print."""

import re
from collections import defaultdict
from collections.abc import Iterator

from benchgate.errors import InvalidInput
from benchgate.formats.cargo import cargo_failure
from benchgate.formats.document import Document
from benchgate.formats.logs import NUMBER, cut_short, number, unfinished_line
from benchgate.formats.model import Output
from benchgate.formats.valgrind import Counters, counter_results

HARNESS = "gungraun"
_TELLTALE = re.compile(r"\n  [A-Z][\w +-]*: +\d[\d.]*\|(?:N/A|\d)|\n  Instructions: +\d+\b.*\n  L1 ")
_LINE = re.compile(
    rf"""\n(?:(?P<path>\w+(?:::[\w\#]+)+)(?:[ ](?P<id>\w+)(?=:|[ ]*$)|[ :].*|$).*
    |(?P<function>\w+)(?=\n[ ][ ]Instructions:[^|\n]*\n)
    |[ |]{{2}}=+[ ](?P<tool>[A-Z-]+)[ ]=
    |[ |]{{2}}(?P<comparison>Comparison[ ]with[ ])
    |[ |]{{2}}(?P<label>[A-Za-z][\w +/-]*?)(?:[ ]\[(?P<unit>\S+)\])?:[ ]+(?P<value>{NUMBER})
        (?:(?P<columns>\|)|[ ]*$|[ ]+\())""",
    re.MULTILINE | re.VERBOSE,
)
_ONE_COLUMN_LABELS = ("Instructions", "L1 ", "L2 ", "RAM ", "Total read", "Estimated Cycles")


def read(document: Document) -> Iterator[Output]:
    log = document.log
    if not _TELLTALE.search(log):
        return
    last_line = unfinished_line(log)
    if re.fullmatch(r"  [A-Za-z][\w +/-]*: +[\d.]*", last_line):
        raise cut_short(last_line)
    cases: list[tuple[str, defaultdict[str, Counters]]] = []
    tool, comparing, end = "", False, 0
    for line in _LINE.finditer(log):
        if name := line["path"] or line["function"]:
            cases.append((case_name(name, line["id"]), defaultdict(dict)))
            tool, comparing = "", False
        elif line["tool"]:
            tool = line["tool"].lower()
        elif line["comparison"]:
            comparing = True
        elif not comparing and (line["columns"] or line["label"].startswith(_ONE_COLUMN_LABELS)):
            if not cases:
                raise InvalidInput(
                    f"{line[0].strip()!r} has no benchmark's name above it; submit the whole output"
                )
            # The left column is this run. Where threads are listed one by one, their total comes last.
            cases[-1][1][tool][line["label"]] = (number(line["value"]), line["unit"] or "")
            end = line.end()
    results = [result for name, by_tool in cases for result in counter_results(name, by_tool)]
    # Gungraun also exits with an error over its own regression limits, after every benchmark has run.
    finished = re.search(r"\n(?:Gungraun|Iai-Callgrind) result: ", log[end:])
    yield Output(HARNESS, results, failure=None if finished else cargo_failure(log, end))


def case_name(module_path: str, case_id: str | None) -> str:
    """Without the description after the id, which is the arguments' source text, often cut short."""
    return f"{module_path} {case_id}" if case_id else module_path
