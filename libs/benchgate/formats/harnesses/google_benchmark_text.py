"""Google Benchmark's console table. It does not say whether a counter's k is 1000, so only times are read."""

import re
from collections.abc import Iterator

from benchgate.formats.document import Document
from benchgate.formats.harnesses.google_benchmark import HARNESS, Row, results_of
from benchgate.formats.logs import NUMBER, cut_short, number, rounding_step, unfinished_line
from benchgate.formats.model import Output
from benchgate.formats.platforms import stated_machine

_HEADER = re.compile(r"\nBenchmark +Time +CPU +Iterations")
_ROW = re.compile(
    rf"\n(\S+(?: \S+)*?) +(?:({NUMBER}) ([mun]?s) +({NUMBER}) \3 +\d+\b|(ERROR OCCURRED|SKIPPED): '(.*)')"
)
_PROCESSORS = re.compile(r"\nRun on \((\d{1,6}) X ")


def read(document: Document) -> Iterator[Output]:
    log = document.log
    if not (header := _HEADER.search(log)):
        return
    last_line = unfinished_line(log)
    if re.match(r"\S+  +\d", last_line) and not _ROW.match(f"\n{last_line}") and "_RMS " not in last_line:
        raise cut_short(last_line)
    rows = []
    for name, real_time, unit, cpu_time, problem, message in _ROW.findall(log, header.end()):
        if problem == "SKIPPED":
            rows.append(Row(name, skipped=True, skip_message=message))
        elif problem:
            rows.append(Row(name, error_occurred=True, error_message=message))
        else:
            row = Row(name, real_time=number(real_time), cpu_time=number(cpu_time), time_unit=unit)
            row.printed_steps = {"time": rounding_step(real_time), "cpu_time": rounding_step(cpu_time)}
            rows.append(row)
    processors = _PROCESSORS.search(log)
    machine = stated_machine(None, int(processors[1]) if processors else None)
    yield Output(HARNESS, results_of(rows, document.higher_is_better), machine=machine)
