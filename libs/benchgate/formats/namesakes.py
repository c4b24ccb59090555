"""Keeps apart different cases that have one name, by whatever tells them apart.

A reader notes where each result came from, as its `source`. A name is extended only if its results' sources differ,
and only by facts that the next run will have again.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import filterfalse, groupby, islice
from operator import attrgetter
from pathlib import PureWindowsPath
from typing import Protocol

from benchgate.formats.facts import NEVER_AGAIN, describes_a_case, without_remarks
from benchgate.formats.model import Result, Source
from benchgate.formats.results import skipped, with_parameters

PROGRAM, FILE = _PATHS = "program", "file"  # keys whose values are paths

_LONGEST_HEADING = 100
_HEADING_LINES = 3
_DIGITS = re.compile(r"\d+")
_TRIMMINGS = re.compile(r"^[\W_]*(?:(?:running|benchmarking|benchmark|suite)\b:? *)*|[\s#=*:.\-_]+$", re.I)


class _Named(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def metric(self) -> str: ...


@dataclass(slots=True)
class Block:
    """Results that a harness printed together, and their offsets in the log."""

    start: int
    end: int
    results: list[Result]


def has_repeats(results: Collection[_Named]) -> bool:
    """Whether a name and a metric come twice, as repeats or as namesakes."""
    count = len(results)
    # Names alone are quicker to tell apart, and often enough.
    return (
        len({each.name for each in results}) < count
        and len({(each.name, each.metric) for each in results}) < count
    )


def tell_apart(results: Iterable[Result]) -> None:
    """Extends the names that stand for several cases, as in `parse[suite=large]`."""
    by_name: defaultdict[str, list[Result]] = defaultdict(list)
    for result in results:
        if result.source or not result.error:  # a failure may not know where it came from
            by_name[result.name].append(result)
    for name, namesakes in by_name.items():
        if len(namesakes) < 2 or len({each.source for each in namesakes}) < 2:
            continue
        for each in namesakes:
            each.source = without_remarks(each.source)
        metrics = {(each.metric, each.source) for each in namesakes}
        clashes = len(metrics) > len(dict(metrics))
        if clashes and (facts := _telling_facts({each.source for each in namesakes})):
            for each in namesakes:
                each.name = with_parameters(name, facts[each.source])
                each.parameters = (each.parameters or {}) | facts[each.source]


def numbered(results: Iterable[Result]) -> list[Result]:
    """Returns the results of one pass over a suite, in which a name that comes again is another case."""
    results = list(results)
    if has_repeats(results):
        seen: Counter[tuple[str, str, Source]] = Counter()
        for result in results:
            seen[key := (result.name, result.metric, result.source)] += 1
            result.source += (("occurrence", str(seen[key])),)
    return results


def numbered_names(names: Iterable[str]) -> list[str]:
    """Returns the names that one pass over these benchmarks gives its results."""
    results = numbered(skipped(name, "") for name in names)
    tell_apart(results)
    return [each.name for each in results]


def under_headings(log: str, blocks: Sequence[Block], is_own: re.Pattern[str]) -> list[Result]:
    """Returns the blocks' results, with the suite that each is of. `is_own` matches the harness's other lines.

    A suite is known by the nearest line above it that not all suites have. Under one heading, only blocks of the same
    benchmarks are repeats.
    """
    results = [result for block in blocks for result in block.results]
    if len(blocks) < 2 or not has_repeats(results):
        return results
    # What also follows a suite heads none, whatever numbers it holds.
    closing = set(_DIGITS.sub("0", log[blocks[-1].end :]).split("\n"))

    @cache
    def title_in(line: str) -> str:
        if is_own.search(line) or _DIGITS.sub("0", line) in closing or re.search(NEVER_AGAIN, line):
            return ""
        return _TRIMMINGS.sub("", line[:_LONGEST_HEADING])

    gaps = (
        log[end : block.start]
        for end, block in zip([0, *(each.end for each in blocks)], blocks, strict=False)
    )
    titles = [
        list(islice(filter(None, map(title_in, gap.split("\n")[::-1])), _HEADING_LINES)) for gap in gaps
    ]
    shared = set(titles[0]).intersection(*titles)
    by_heading: defaultdict[str, list[list[Result]]] = defaultdict(list)
    heading = ""
    for own, block in zip(titles, blocks, strict=True):
        heading = next(filterfalse(shared.__contains__, own), heading)
        by_heading[heading].append(block.results)
    for heading, passes in by_heading.items():
        by_list(passes, (("suite", heading),))
    return results


def by_order(results: Sequence[Result]) -> None:
    """Notes the lists of results that nothing separates: each starts where a name comes back after another.

    They are repeats if one list holds all the others, since a filter or a failure may have shortened those.
    """
    passes: list[list[Result]] = [[]]
    lists: list[set[str]] = [set()]
    for name, own in groupby(results, attrgetter("name")):
        if name in lists[-1]:
            passes.append([])
            lists.append(set())
        passes[-1] += own
        lists[-1].add(name)
    if not all(map(max(lists, key=len).issuperset, lists)):
        by_list(passes)


def by_list(passes: Sequence[Sequence[Result]], source: Source = ()) -> None:
    """Notes which list of benchmarks each result is in, after `source`. Only passes over one list are repeats."""
    lists: defaultdict[str, dict[frozenset[str], int]] = defaultdict(dict)
    sources = [(*source, ("list", str(place + 1))) for place in range(len(passes))]
    for results in passes:
        names = frozenset([each.name for each in results])
        for result in results:
            known = lists[result.name]
            result.source += sources[known.setdefault(names, len(known))]


def _telling_facts(sources: Collection[Source]) -> dict[Source, dict[str, str]]:
    """Returns the facts of each source that tell it from the others, or nothing if these are repeats."""
    stated = [dict(source) for source in sources]
    facts: list[dict[str, str]] = [{} for _ in sources]
    for key in {key for each in stated for key in each}:
        values = [each.get(key, "") for each in stated]
        values = _endings(values) if key in _PATHS else values
        if len(set(values)) > 1 and describes_a_case(key, values):
            for own, value in zip(facts, values, strict=True):
                own[key] = value
    return dict(zip(sources, facts, strict=True)) if facts[0] else {}


def _endings(paths: Sequence[str]) -> list[str]:
    """Returns as little of each path's end as tells it from the others, since its start is the machine's."""
    parts = [PureWindowsPath(path).parts for path in paths]  # which takes both kinds of slash
    depths = range(1, max(min(map(len, parts)), 1) + 1)
    return max(
        (["/".join(each[-depth:]) for each in parts] for depth in depths), key=lambda ends: len(set(ends))
    )
