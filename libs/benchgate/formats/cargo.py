"""What `cargo bench` prints around any Rust harness."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from benchgate.formats.model import Result
from benchgate.formats.results import told_apart

_TARGET = re.compile(r"\n +Running .*[/\\]deps[/\\](\w+)-[0-9a-f]{16}")
_GAVE_UP = re.compile(r"\nerror: (?:bench failed|could not compile|\d+ targets? failed).*")
_PANIC = re.compile(r"thread '.*panicked at .*(?:(?<=:)\n.*)?")


def cargo_failure(log: str, last_result_at: int) -> str | None:
    """A panic that results follow was caught by the benchmark, unless Cargo says that the run failed."""
    found = _PANIC.search(log, last_result_at) or _GAVE_UP.search(log)
    return " ".join(found[0].split()) if found else None


def told_apart_by_target(log: str, located: Sequence[tuple[int, Result]]) -> list[Result]:
    """Puts the benchmark target before a name that two targets share. `located` has offsets in the log."""
    results = [result for _, result in located]
    starts = [(match.start(), f"{match[1]}::") for match in _TARGET.finditer(log)]
    if len(starts) > 1:
        offsets, targets = [offset for offset, _ in starts], ["", *(target for _, target in starts)]
        qualified = [targets[bisect_left(offsets, offset)] + result.name for offset, result in located]
        for result, name in zip(
            results, told_apart([result.name for result in results], qualified), strict=True
        ):
            result.name = name
    return results
