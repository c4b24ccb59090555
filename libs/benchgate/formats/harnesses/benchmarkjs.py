"""What Benchmark.js prints for each benchmark."""

import re
from collections.abc import Iterator

from benchgate.formats.document import Document
from benchgate.formats.logs import NUMBER, number, refuse_cut, rounding_step
from benchgate.formats.model import Output
from benchgate.formats.results import around, failed, measured
from benchgate.model.units import parse_unit

HARNESS = "benchmarkjs"
_RATE = parse_unit("ops/sec")
_RESULT = re.compile(rf"(.+) x +({NUMBER}) ops/sec +[^\d\s]* ?({NUMBER})% \(\d+ runs? sampled\)")
_THROWN = re.compile(
    r"(.+?): (|\w*Error\b.*|(?:message|code|errno): .*)"
)  # the error's own properties follow
_BULLETS = " \t✓✔"


def read(document: Document) -> Iterator[Output]:
    log = document.log
    if " sampled)" not in log:
        return
    lines = log.split("\n")
    matches = [_RESULT.match(line) if " sampled)" in line else None for line in lines]
    refuse_cut(log, lambda line: not matches[-1] and re.search(r" x +\d[\d,.]*(?: op?s?(?:/.*)?| )?$", line))
    results = []
    for index, (line, match) in enumerate(zip(lines, matches, strict=True)):
        if match:
            rate = number(match[2])
            interval = around(rate, rate * number(match[3]) / 100, step=rounding_step(match[2]))
            results.append(measured(match[1].strip(_BULLETS), _RATE.metric, _RATE, rate, interval=interval))
        elif any(matches[max(index - 1, 0) : index + 2]) and (thrown := _THROWN.fullmatch(line)):
            results.append(failed(thrown[1].strip(_BULLETS), thrown[2] or "it threw", _RATE.metric, _RATE))
    if results:
        yield Output(HARNESS, results)
