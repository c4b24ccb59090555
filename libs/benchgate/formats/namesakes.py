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

from benchgate.formats.logs import number
from benchgate.formats.model import Result, Source
from benchgate.formats.results import skipped, with_parameters
from benchgate.model.directions import direction_of
from benchgate.model.units import metric_name

PROGRAM, FILE = _PATHS = "program", "file"  # keys whose values are paths

# These go by how a snake_case key ends.
_OF_A_CASE = (
    r"(^|_)(occurrence|list|target|size|n|k|len|length|threads?|procs|gomaxprocs|cores|cpus|workers|jobs|clients"
    r"|users|connections|concurrency|batch|depth|width|height|dim|rows|items|elements|scale|level|param(eter)?|arg"
    r"|input|percentile|quantile|version|python|jdk)$"
)
_OF_A_REPEAT = (
    r"(^|_)(seed|pid|port|addr|address|uuid|time|timestamp|date|datetime|at|duration|elapsed|host|hostname"
    r"|runner|min|max|mean|avg|average|median|sum|total|std|stddev|stdev|dev|deviation|sd|stderr|err|error|variance"
    r"|margin|ci|low|high|lower|upper|p\d\d+|notes?|comments?|extra|status)$"
)
# With numbers, these count repeats. With words, as in "build: debug" or "index: btree", they name cases.
_COUNTS_REPEATS = (
    r"^(value|i|id|no|unnamed_0)$|(^|_)((run|trial|repeat|repetition|rep|round|sample|attempt|iter|iteration|loop"
    r"|build)s?(_(id|no|number|index|count))?|(request|job|pipeline|session|trace)_id|index|idx|range|start|end)$"
)
_NEVER_AGAIN = (
    r"(?i)\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4}|\d:\d\d:\d\d|\b1\d{9}(\d{3})?\b|0x[0-9a-f]{6}|\b[0-9a-f]{8}-[0-9a-f]{4}-"
    r"|/te?mp/|\d\.\d+ ?[mµnu]?s\b|\d\.\d+ ?%|\b(run|round|iteration|attempt|repeat|trial|pass) *#?\d"
    r"|\b(in|took|time|elapsed):? +\d+ ?[mµnu]?s\b|\b(node|pid|port|seed|localhost|127\.0\.0\.1)[:= ] ?\d{3}"
)
_AMOUNT = re.compile(r"[-+]?(\d[\d,]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?( ?(?:%|[mµnu]?s|[kKMG]i?B))?")
_ROUND_DIGITS = 2
_SETTINGS_APART = 1.5  # the factor between the least and the most that a person chooses for an amount
_MORE_THAN_A_FEW = 4
_LONGEST_HEADING = 100
_HEADING_LINES = 3
_DIGITS = re.compile(r"\d+")
_KEY = attrgetter("name", "metric")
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
    return len(results) > 1 and len(set(map(_KEY, results))) < len(results)


def tell_apart(results: Iterable[Result]) -> None:
    """Extends the names that stand for several cases, as in `parse[suite=large]`."""
    by_name: defaultdict[str, list[Result]] = defaultdict(list)
    for result in results:
        if result.source or not result.error:  # a failure may not know where it came from
            by_name[result.name].append(result)
    for name, namesakes in by_name.items():
        if len(namesakes) < 2 or len(sources := {each.source for each in namesakes}) < 2:
            continue
        metrics = {(each.metric, each.source) for each in namesakes}
        clashes = len(metrics) > len(dict(metrics))
        if clashes and (facts := _telling_facts(sources)):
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
        if is_own.search(line) or _DIGITS.sub("0", line) in closing or re.search(_NEVER_AGAIN, line):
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


def describes_a_case(key: str, values: Sequence[str]) -> bool:
    """Whether the fact is a setting. A time, a run's number or a further measurement differs between repeats."""
    words, text = metric_name(key), "\n".join(values)
    if re.search(_OF_A_CASE, words):
        return True
    if re.search(_OF_A_REPEAT, words) or (re.search(_COUNTS_REPEATS, words) and re.search(r"\d", text)):
        return False
    found = [_AMOUNT.fullmatch(value) for value in values if value]
    if len(amounts := [each for each in found if each]) < len(found):
        return not re.search(_NEVER_AGAIN, text)
    if not direction_of(words).is_guess:  # such as memory, which may be a limit or what was used
        return all(map(_is_round, amounts)) and _are_spaced(amounts)
    is_label = not (words.endswith(("count", "ops")) or re.search(_NEVER_AGAIN, text))
    return all(_is_round(each) or (is_label and each[0].isdigit()) for each in amounts)


def _is_round(amount: re.Match[str]) -> bool:
    """Whether a person would choose it, and a measurement would hardly give it."""
    digits = re.sub(r"\D", "", amount[1])
    is_power_of_two = amount[1].isdigit() and int(digits[:30]).bit_count() == 1
    return len(digits.strip("0")) <= _ROUND_DIGITS or is_power_of_two


def _are_spaced(amounts: Sequence[re.Match[str]]) -> bool:
    """Whether they lie further apart than repeats do, in which a few retries or collections come and go."""
    numbers = [number(each[1]) for each in amounts]
    return max(numbers, default=0) >= max(_SETTINGS_APART * min(numbers, default=0), _MORE_THAN_A_FEW)
