"""`cargo bench`: Rust's built-in harness, and what Cargo prints around any harness."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec import Struct

from benchgate.errors import InvalidInput
from benchgate.formats.document import Document, convert
from benchgate.formats.logs import NUMBER, number, refuse_cut, rounding_step
from benchgate.formats.model import Output, Result, Source
from benchgate.formats.namesakes import by_list, has_repeats
from benchgate.formats.results import around, failed, measured, told_apart, unfinished
from benchgate.model.units import parse_unit

HARNESS = "libtest"
_MEASUREMENT = (
    rf"bench: +(?P<value>{NUMBER}) (?P<unit>\S+) +\(\+/- *(?P<spread>{NUMBER})\)"
    rf"(?: = (?P<rate>{NUMBER}) MB/s)?"
)
# The name is printed before the benchmark runs, so other output can come between it and the numbers.
_EVENT = re.compile(
    rf"\n(?:test (?P<name>.+?) \.\.\.(?: |$))?"
    rf"(?:.*?{_MEASUREMENT}|(?P<verdict>ok|ignored|FAILED)\b)?",
    re.MULTILINE,
)
_STARTS_RESULT = re.compile(r"(?:test .* \.\.\. )?bench:")
_RATE = parse_unit("MB/s")

_PASS = re.compile(r"\nrunning \d+ tests?")
_TARGET = re.compile(r"\n +Running .*[/\\](\w+)-([0-9a-f]{16})")
_GAVE_UP = re.compile(r"\nerror: (?:bench failed|could not compile|\d+ targets? failed).*")
_PANIC = re.compile(r"thread '.*panicked at .*(?:(?<=:)\n.*)?")


class _Bench(Struct):
    name: str
    median: float
    deviation: float | None = None
    mib_per_second: float | None = None  # in spite of its name, the text's MB/s


def read_libtest(document: Document) -> Iterator[Output]:
    """Reads the built-in harness's text or JSON, and other harnesses that print as it does."""
    log = document.log
    located = [(0, result) for result in _from_json(document)]
    if "bench: " in log or " ... FAILED" in log:
        located += _from_text(log)
    if located:
        results = told_apart_by_target(log, located)
        # Cargo names the targets on standard error, which a pipe leaves out.
        if not results[-1].source and log.count("\nrunning ") > 1 and has_repeats(results):
            by_list(_passes(log, located))
        explained = any(result.error for result in results)
        yield Output(HARNESS, results, failure=None if explained else cargo_failure(log, located[-1][0]))


def _passes(log: str, located: Sequence[tuple[int, Result]]) -> list[list[Result]]:
    """Returns the results of each run of a program."""
    starts = [start.start() for start in _PASS.finditer(log)]
    passes = groupby(located, lambda each: bisect_left(starts, each[0]))
    return [[result for _, result in own] for _, own in passes]


def _from_json(document: Document) -> Iterator[Result]:
    for event in document.objects_with("type", "name"):
        if event["type"] == "bench":
            bench = convert(event, _Bench)
            yield from _results(bench.name, "ns/iter", bench.median, bench.deviation, bench.mib_per_second)
        elif event["type"] == "test" and event.get("event") == "failed":
            yield failed(str(event["name"]), str(event.get("stdout", "")))


def _from_text(log: str) -> Iterator[tuple[int, Result]]:
    refuse_cut(log, lambda line: _STARTS_RESULT.match(line) and not line.rstrip().endswith((")", " MB/s")))
    reasons = dict(re.findall(r"\n---- (.+) stdout ----\n+(.*(?:\n.+)?)", log))
    running, started_at = "", 0
    for event in _EVENT.finditer(log):
        name, value, unit, spread, rate, verdict = event.groups()
        if name:
            if running:
                yield started_at, unfinished(running)
            running, started_at = name.strip(), event.start()
        if value:
            if not running:
                raise InvalidInput(
                    f"{event[0].strip()!r} has no `test NAME ...` before it, so it has no name; "
                    "submit the harness's whole output, unfiltered"
                )
            margin = max(number(spread), rounding_step(value))
            for result in _results(running, unit, number(value), margin, number(rate) if rate else None):
                yield event.end(), result
        elif verdict == "FAILED" and running:
            yield event.end(), failed(running, " ".join(reasons.get(running, "").split()))
        if value or verdict:
            running = ""
    if running:
        yield started_at, unfinished(running, cargo_failure(log, started_at))


def _results(
    name: str, printed_unit: str, value: float, spread: float | None, rate: float | None
) -> Iterator[Result]:
    unit = parse_unit(printed_unit)
    yield measured(name, unit.metric, unit, value, interval=around(value, spread))
    if rate:
        yield measured(name, _RATE.metric, _RATE, rate, interval=around(rate, None, step=1))


def cargo_failure(log: str, last_result_at: int) -> str | None:
    """Returns why the run broke, if it did. A panic that results follow was caught by the benchmark."""
    found = _PANIC.search(log, last_result_at) or _GAVE_UP.search(log)
    return " ".join(found[0].split()) if found else None


def told_apart_by_target(log: str, located: Sequence[tuple[int, Result]]) -> list[Result]:
    """Returns the results, with the target before a name that two targets share. `located` has log offsets."""
    offsets, targets, sources = _targets(log)
    for offset, result in located if offsets else ():
        result.source = sources[bisect_left(offsets, offset)]
    if len(offsets) > 1:
        for name, (_, result) in told_apart(
            located,
            lambda each: each[1].name,
            lambda each: targets[bisect_left(offsets, each[0])] + each[1].name,
        ):
            result.name = name
    return [result for _, result in located]


def _targets(log: str) -> tuple[list[int], list[str], list[Source]]:
    """Returns where each target starts. Then the prefix and the source of what is before the first, and of each."""
    offsets, prefixes = [], [""]
    sources: list[Source] = [()]
    builds: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for start in _TARGET.finditer(log):
        # Several packages may have a target of one name. Its hash tells them apart, but not on another day.
        number = builds[start[1]].setdefault(start[2], len(builds[start[1]]) + 1)
        offsets.append(start.start())
        prefixes.append(f"{start[1]}::")
        sources.append((("target", start[1] if number == 1 else f"{start[1]} #{number}"),))
    return offsets, prefixes, sources
