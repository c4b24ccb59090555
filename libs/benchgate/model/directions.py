"""The one table of which way is better, for metrics whose file does not say."""

import re
from functools import lru_cache
from typing import NamedTuple


class Direction(NamedTuple):
    lower_is_better: bool
    is_guess: bool = False


LOWER, HIGHER = Direction(True), Direction(False)
UNKNOWN = Direction(True, is_guess=True)  # most of what benchmarks count is a cost

# The patterns are compiled when they are first needed, since most commands need none.
_FAULTS = (
    r"err(?:or)?s?|fail(?:s|ed|ures?)?|loss(?:es)?|lost|drop(?:s|ped)?|timeouts?|retr(?:y|ies)|miss(?:es|ed)?"
)
_SHARE = r"(?:rate|ratio|percent(?:age)?|pct)"
_RATES = r"[kmgtp]?flops|[kmg]?(?:rps|qps|tps|fps|iops)|[kmg]?hz|throughput|bandwidth|ops_s(?:ec)?"
# Words of a snake_case label. As in English, the last one decides: "hit_latency" is a latency.
_WORDS = {
    HIGHER: rf"{_RATES}|[gt]ops|mips|ipc|(?:hits?|success|pass)_{_SHARE}|percent_hits?|accuracy|precision|recall"
    r"|f1|auc|speed_?up|efficiency|coverage|availability|psnr|ssim",
    Direction(False, is_guess=True): r"score|points|quality|speed|saved|savings|(?:free|available)_memory",
    LOWER: rf"(?:{_FAULTS}|false_positive|false_negative|inv(?:erse)?)(?:_{_SHARE})?|faults?|latency|time|duration"
    r"|elapsed|delay|pauses?|overhead|jitter|[pnum]s|secs?|seconds|p\d{2,}|[kmg]?i?b|bytes|memory|mem|heap|rss|size"
    r"|m?allocs?|allocations|allocated|blocks|gcs?|collections|instructions|insns|cycles|cpi|branches|(?:sys)?calls"
    r"|switches|retains|releases|cost|gas|energy|joules|leak(?:s|ed)?|perplexity|rmse|mse|mae",
}
_DIRECTIONS = list(_WORDS)
_WORD = rf"(?<![^_])(?:{'|'.join(f'({words})' for words in _WORDS.values())})(?![^_])"
_PER_COST = r"_per_(?:cycle|clk|watt|joule|dollar)$|_per_s(?:ec(?:ond)?)?_per_"
_FAULT = rf"(?<![^_])(?:{_FAULTS})(?:_per_[a-z]+|_rate)?$"
_RATE = rf"per_s(?:ec(?:ond)?)?$|(?<![^_])(?:{_RATES}|(rate))(?![^_])"
_NOT_A_RATE = r"(?:hit|miss|error|fail(?:ure)?|loss|success|positive|negative|inv(?:erse)?)_rate"
_STATED = r"(?:(lower|smaller|less|fewer|minimi[sz]e)|higher|bigger|greater|larger|more|maximi[sz]e)(?:_?is_?better)?"


@lru_cache(maxsize=4096)
def direction_of(label: str) -> Direction:
    """Returns which way is better for an amount with this snake_case label."""
    if re.search(_PER_COST, label):
        return HIGHER
    words = list(re.finditer(_WORD, label.partition("_per_")[0]))
    return _DIRECTIONS[(words[-1].lastindex or 1) - 1] if words else UNKNOWN


def direction_of_rate(label: str) -> Direction:
    """Returns which way is better for so many a second: higher, unless they are faults."""
    if re.search(_FAULT, label):
        return LOWER
    found = re.search(_RATE, label)
    # "Rate" alone may be a share or a setting.
    return Direction(False, is_guess=bool(found and found[1]))


def is_rate_label(label: str) -> bool:
    """Returns whether a snake_case label says that its number is so many a second."""
    return bool(re.search(_RATE, label)) and not re.search(_NOT_A_RATE, label)


@lru_cache(maxsize=256)
def stated_direction(words: str) -> Direction | None:
    """Reads "lower", "bigger", "higher_is_better" and the like."""
    found = re.fullmatch(_STATED, re.sub(r"[\s-]+", "_", words.strip().lower()))
    return found and Direction(bool(found[1]))
