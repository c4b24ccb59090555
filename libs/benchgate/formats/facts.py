"""Tells the facts that describe a case from those that differ between its repeats."""

import re
from collections.abc import Sequence
from functools import lru_cache

from benchgate.formats.logs import number
from benchgate.formats.model import Source
from benchgate.model.directions import direction_of
from benchgate.model.units import metric_name

REMARK = ""  # the key of free text, such as a tooltip

# These go by how a snake_case key ends.
_OF_A_CASE = (
    r"(^|_)(occurrence|list|target|size|n|k|len|length|threads?|procs|gomaxprocs|cores|cpus|workers|jobs|clients"
    r"|users|connections|concurrency|batch|depth|width|height|dim|rows|items|elements|scale|level|param(eter)?|arg"
    r"|input|percentile|quantile|version|python|jdk|alpha|beta|theta|epsilon|selectivity|density|sparsity"
    r"|probability|threshold|tolerance|(load|fill|scale)_factor)$"
)
_OF_A_REPEAT = (
    r"(^|_)(seed|pid|port|addr|address|uuid|time|timestamp|date|datetime|at|duration|elapsed|hostname"
    r"|runner|min|max|mean|avg|average|median|sum|total|std|stddev|stdev|dev|deviation|sd|stderr|err|error|variance"
    r"|margin|ci|low|high|lower|upper|p\d\d+|notes?|comments?|extra|status)$"
)
# With labels, as in "id: q1" or "build: gcc12", these name cases. With numbers or generated names they do not.
_OF_EITHER = r"^id$|(^|_)(build|index|idx|host)$"
# With numbers, these count repeats. With words, as in "run: cold", they name cases.
_COUNTS_REPEATS = (
    r"^(value|i|no|unnamed_0)$|(^|_)((run|trial|repeat|repetition|rep|round|sample|attempt|iter|iteration|loop"
    r"|build(?=.))s?(_(id|no|number|index|count))?|(request|job|pipeline|session|trace)_id|range|start|end)$"
)
NEVER_AGAIN = (
    r"(?i)\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4}|\d:\d\d:\d\d|\b1\d{9}(\d{3})?\b|0x[0-9a-f]{6}|\b[0-9a-f]{8}-[0-9a-f]{4}-"
    r"|/te?mp/|\d\.\d+ ?[mµnu]?s\b|\d\.\d+ ?%|\b(run|round|iteration|attempt|repeat|trial|pass) *#?\d"
    r"|\b(in|took|time|elapsed):? +\d+ ?[mµnu]?s\b|\b(node|pid|port|seed|localhost|127\.0\.0\.1)[:= ] ?\d{3}"
)
_AMOUNT = re.compile(r"[-+]?(\d[\d,]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?( ?(?:%|[mµnu]?s|[kKMG]i?B))?")
_LABEL = re.compile(r"(?=\W*[^\W\d])\D+(\d{1,3}\D*)?")  # words, with at most one short number
_GENERATED = r"(?i)[0-9a-f]{6,}$|(run|runner|agent|rep|repeat|repetition|round|trial|iter|sample)[\W_]*\d"
_STATED = re.compile(r"(?P<key>[^:=]+)[:=] *(?P<value>.*)")
_COUNTED = re.compile(r"(?P<value>\d+) (?P<key>\w+)")
_ROUND_DIGITS = 2
_ROUND_PARTS = 16  # of one, as in 0.375
_SETTINGS_APART = 1.5  # the factor between the least and the most that a person chooses for an amount
_MORE_THAN_A_FEW = 4


def describes_a_case(key: str, values: Sequence[str]) -> bool:
    """Whether the fact is a setting. A time, a run's number or a further measurement differs between repeats."""
    words, text = metric_name(key), "\n".join(values)
    if re.search(_OF_A_CASE, words):
        return True
    if re.search(_OF_EITHER, words) and not re.search(_COUNTS_REPEATS, words):
        return all(map(_is_label, filter(None, values)))
    if re.search(_OF_A_REPEAT, words) or (re.search(_COUNTS_REPEATS, words) and re.search(r"\d", text)):
        return False
    found = [_AMOUNT.fullmatch(value) for value in values if value]
    if len(amounts := [each for each in found if each]) < len(found):
        return not re.search(NEVER_AGAIN, text)
    if not direction_of(words).is_guess:  # such as memory, which may be a limit or what was used
        return all(map(_is_round, amounts)) and _are_spaced(amounts)
    is_label = not (words.endswith(("count", "ops")) or re.search(NEVER_AGAIN, text))
    return all(_is_round(each) or (is_label and each[0].isdigit()) for each in amounts)


def _is_round(amount: re.Match[str]) -> bool:
    """Whether a person would choose it, and a measurement would hardly give it."""
    digits = re.sub(r"\D", "", amount[1])
    is_power_of_two = amount[1].isdigit() and int(digits[:30]).bit_count() == 1
    is_round_share = amount[1].startswith("0.") and (number(amount[1]) * _ROUND_PARTS).is_integer()
    return len(digits.strip("0")) <= _ROUND_DIGITS or is_power_of_two or is_round_share


def _are_spaced(amounts: Sequence[re.Match[str]]) -> bool:
    """Whether they lie further apart than repeats do, in which a few retries or collections come and go."""
    numbers = [number(each[1]) for each in amounts]
    return max(numbers, default=0) >= max(_SETTINGS_APART * min(numbers, default=0), _MORE_THAN_A_FEW)


def without_remarks(source: Source) -> Source:
    """Returns the facts, with the settings that a remark names in place of the remark."""
    if (remark := dict(source).get(REMARK)) is None:
        return source
    return (*(fact for fact in source if fact[0] != REMARK), *_settings_in(remark))


@lru_cache(maxsize=1024)
def _settings_in(remark: str) -> Source:
    """Returns what is plainly a setting, as "threads: 4", "4 threads" and "gzip" are. The rest is statistics."""
    settings, labels = [], []
    for piece in map(str.strip, re.split(r"[;\n]|, | (?=\w+=)", remark)):
        if found := _STATED.fullmatch(piece) or _COUNTED.fullmatch(piece):
            key, value = metric_name(found["key"]), found["value"]
            if re.search(_OF_A_CASE, key) or _is_label(value):
                settings.append((key, value))
        elif _is_label(piece) and not re.search(r" \d", piece):  # as in "best of 5"
            labels.append(piece)
    return (*settings, ("label", " ".join(labels))) if labels else tuple(settings)


def _is_label(text: str) -> bool:
    """Whether a person chose it, as with "btree" and "q1", and no counter or generator did."""
    return bool(_LABEL.fullmatch(text)) and not (re.match(_GENERATED, text) or re.search(NEVER_AGAIN, text))
