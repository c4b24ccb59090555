"""What Benchmark.js prints for each benchmark."""

import re
from collections.abc import Iterator

from benchgate.formats.document import Document
from benchgate.formats.logs import NUMBER, number, refuse_cut, rounding_step
from benchgate.formats.model import Output
from benchgate.formats.namesakes import Block, by_order, under_headings
from benchgate.formats.results import PER_SECOND, around, failed, measured

HARNESS = "benchmarkjs"
_RESULT = re.compile(rf"(.+) x +({NUMBER}) ops/sec +[^\d\s]* ?({NUMBER})% \(\d+ runs? sampled\)")
_THROWN = re.compile(
    r"(.+?): (|\w*Error\b.*|(?:message|code|errno): .*)"
)  # the error's own properties follow
_CONCLUSION = re.compile(r"(?i)\b(fastest|slowest|tests? completed)\b")
_ONE_DIGIT = 10  # any greater rate is printed finely enough
_BULLETS = " \t✓✔"


def read(document: Document) -> Iterator[Output]:
    log = document.log
    lines = log.split("\n")
    matches = [_RESULT.match(line) if " sampled)" in line else None for line in lines]
    refuse_cut(log, lambda line: not matches[-1] and re.search(r" x +\d[\d,.]*(?: op?s?(?:/.*)?| )?$", line))
    blocks: list[Block] = []
    end, is_new = -1, True
    for index, (line, match) in enumerate(zip(lines, matches, strict=True)):
        start, end = end + 1, end + 1 + len(line)
        if match:
            rate = number(match[2])
            step = rounding_step(match[2]) if rate < _ONE_DIGIT else 0.0
            interval = around(rate, rate * number(match[3]) / 100, step=step)
            result = measured(
                match[1].strip(_BULLETS), PER_SECOND.metric, PER_SECOND, rate, interval=interval
            )
        elif (thrown := ": " in line and _THROWN.fullmatch(line)) and any(
            matches[max(index - 1, 0) : index + 2]
        ):
            result = failed(thrown[1].strip(_BULLETS), thrown[2] or "it threw", PER_SECOND.metric, PER_SECOND)
        else:
            is_new = is_new or bool(line.strip())
            continue
        if is_new:
            blocks.append(Block(start, end, []))
        blocks[-1].end, is_new = end, False
        blocks[-1].results.append(result)
    if len(blocks) == 1:
        by_order(blocks[0].results)
    if blocks:
        yield Output(HARNESS, under_headings(log, blocks, _CONCLUSION))
