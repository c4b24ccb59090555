"""Chooses how much of a history a scan reads."""

from collections import Counter
from dataclasses import dataclass

from benchgate.history.baseline import MeasuredCommit
from benchgate.history.line import Line
from benchgate.history.summaries import Stream
from benchgate.history.watch import WatchPlan
from benchgate.limits import LOOKBACK_COMMITS
from benchgate.v1.trend_pb2 import Scan

# Measured commits of each CI job. A recent scan has room for a drift of 100 and the level on both sides.
RECENT_COMMITS = 300
# A change among a cut history's oldest commits has too little before it to be placed.
_RUN_UP_COMMITS = 50
# Runs may arrive this far out of order, and this many at once, without a scan of everything.
_FRESH_COMMITS = 100


@dataclass(frozen=True, slots=True)
class Window:
    commits: list[MeasuredCommit]  # newest first; `distance` is behind the tip
    horizons: dict[int, int]  # by environment: findings before this position stay as they are
    is_recent: bool


def past_length(line: Line) -> int:
    measured = [position for position, runs in enumerate(line.submissions) if runs]
    return measured[-_FRESH_COMMITS] if len(measured) >= _FRESH_COMMITS else 0


def choose_window(plan: WatchPlan, previous: Scan, wants_all: bool) -> Window:
    line = plan.line
    only_grew = (
        previous.rules_digest == plan.rules_digest
        and previous.past_digest == line.digest(previous.past_length)
        and sum(map(bool, line.submissions[previous.past_length :])) <= 2 * _FRESH_COMMITS
    )
    depth = RECENT_COMMITS if only_grew and not wants_all else LOOKBACK_COMMITS
    counts: Counter[Stream] = Counter()
    trusted_from: dict[Stream, int] = {}
    exhausted: set[Stream] = set()
    commits, horizons = [], dict[int, int]()
    for position in reversed(range(len(line))):
        streams = [each.stream for each in line.stops[position].markers]
        if exhausted.issuperset(streams):
            continue
        counts.update(set(streams))
        taken = []
        for submission, stream in zip(line.submissions[position], streams, strict=True):
            if counts[stream] <= depth - _RUN_UP_COMMITS:
                trusted_from[stream] = position
            if counts[stream] <= depth:
                taken.append(submission)
            else:
                exhausted.add(stream)
                for key in stream[0]:
                    horizons[key] = max(horizons.get(key, 0), trusted_from[stream])
        if taken:
            commits.append(MeasuredCommit(line.commits[position], len(line) - 1 - position, taken))
    return Window(commits, horizons, is_recent=depth == RECENT_COMMITS and bool(horizons))
