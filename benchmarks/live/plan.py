"""Which pull requests and searches a trial makes, in an order of which every beginning is balanced."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from benchmarks.live.projects import BENCHMARKS, PROJECTS

KINDS = ("docs", "small", "unused", "large")
# These edit `poll`. One makes it about a fifth slower by sleeping, and one quicker with more instructions.
POLL_KINDS = ("sleep", "trade")
SEARCHED_COMMITS = 64
COUNTED_PERCENT = 2


@dataclass(frozen=True)
class PullRequest:
    language: str
    seed: int
    number: int
    history: int  # how many commits of main are measured
    kind: str
    benchmark: str | None  # the one that it slows
    percent: int


@dataclass(frozen=True)
class Search:
    language: str
    seed: int
    number: int
    benchmark: str
    percent: int
    position: int  # of the slow commit; the good end is 0


def pull_requests(
    languages: Sequence[str], histories: Sequence[int], size: str, seed: int, counted: bool = False
) -> Iterator[PullRequest]:
    for number in count():
        cycle, step = divmod(number, len(KINDS))
        history = histories[(cycle + step) % len(histories)]
        for language in languages:
            kind = KINDS[(step + list(PROJECTS).index(language)) % len(KINDS)]
            percent = PROJECTS[language].small_percent * {"small": 1, "large": 2}.get(kind, 0)
            percent = COUNTED_PERCENT if counted and percent else percent
            benchmark = _dealt(size, cycle, f"{seed} {language} {kind}") if percent else None
            yield PullRequest(language, seed, number + 1, history, kind, benchmark, percent)


def poll_changes(languages: Sequence[str], seed: int) -> Iterator[PullRequest]:
    for number in count(1):
        for language in languages:
            for kind in PROJECTS[language].polls:
                slowed = ("poll", 20) if kind == "sleep" else (None, 0)
                yield PullRequest(language, seed, number, 0, kind, *slowed)


def searches(languages: Sequence[str], size: str, seed: int) -> Iterator[Search]:
    for number in count():
        for language in languages:
            benchmark = _dealt(size, number, f"{seed} {language} search")
            position = random.Random(f"{seed} {language} {number}").randint(1, SEARCHED_COMMITS)
            yield Search(language, seed, number + 1, benchmark, PROJECTS[language].small_percent, position)


def _dealt(size: str, number: int, seed: str) -> str:
    """Deals the benchmarks from shuffled packs, so that each is slowed as often as the others."""
    names = BENCHMARKS[size]
    pack, place = divmod(number, len(names))
    return random.Random(f"{seed} {pack}").sample(names, len(names))[place]
