"""Words for how a series stands today. Each figure is of one metric on one machine, which they name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from benchgate.model.conditions import condition_of, leading_track, recent_values
from benchgate.report.finding_words import (
    UNJUDGED,
    describe_cause,
    describe_levels,
    describe_range,
    describe_signature,
)
from benchgate.report.sections import NAME_COLUMN
from benchgate.report.words import amount, count_of, describe_move, enum_word, short_commit
from benchgate.v1 import trend_pb2 as pb
from benchgate.v1.history_pb2 import Benchmark

_MOVED = (pb.CONDITION_REGRESSED, pb.CONDITION_IMPROVED)
_LEAST_TREND = 0.005


@dataclass(frozen=True, slots=True)
class Today:
    """One track of a series as it stands today."""

    state: pb.SeriesState
    index: int

    @classmethod
    def of(cls, state: pb.SeriesState) -> "Today":
        """Returns the track that gives the series its condition."""
        return cls(state, leading_track(state))

    @property
    def track(self) -> pb.Track:
        return self.state.tracks[self.index]

    @property
    def condition(self) -> str:
        return enum_word(pb.Condition, condition_of(self.state))

    @property
    def standing(self) -> pb.Standing | None:
        """Its move, unless the series has no value today."""
        has_moved = self.track.HasField("standing") and condition_of(self.state) in _MOVED
        return self.track.standing if has_moved else None

    @property
    def is_current(self) -> bool:
        """Whether the series is still measured on this machine."""
        return not (self.track.retired or self.condition in ("gone", "failing"))

    def where(self, labels: Mapping[int, str]) -> str:
        label = labels[self.track.environment_id]
        return ", ".join(filter(None, [label, "no longer used" if self.track.retired else ""]))

    @property
    def values(self) -> Sequence[float]:
        return recent_values(self.state, self.index)

    @property
    def move(self) -> str:
        """Words such as "11% slower", or nothing."""
        if not (standing := self.standing):
            return ""
        return describe_move(standing.before, standing.after, self.state.unit, self.state.lower_is_better)

    @property
    def level(self) -> str:
        """The level today, or the newest value of a series that is too short to have one."""
        if self.track.HasField("level"):
            return amount(self.track.level, self.state.unit)
        return amount(self.values[-1], self.state.unit) if self.values else ""

    @property
    def levels(self) -> str:
        """Words such as "2.63 s → 2.92 s" for a move, and else the level."""
        if not (standing := self.standing):
            return self.level
        return describe_levels(standing, self.state.unit) + (", estimated" if standing.estimated else "")

    @property
    def changes(self) -> str:
        """Words such as "over 3 changes", where one change does not account for the move."""
        count = self.standing.change_count if self.standing else 0
        return f"over {count_of(count, 'change')}" if count > 1 else ""

    @property
    def remark(self) -> str:
        """Why a series without a move is not simply stable."""
        state, condition = self.state, condition_of(self.state)
        if condition == pb.CONDITION_ACCEPTED:
            given = next(each for each in (self.track, *state.tracks) if each.HasField("acceptance"))
            return f"by {describe_signature(given.acceptance)}"
        if condition == pb.CONDITION_GONE and state.HasField("last"):
            return f"last measured at {short_commit(state.last.commit)}"
        return UNJUDGED[state.unjudged].partition(".")[0] if state.unjudged else ""

    @property
    def sentence(self) -> str:
        """All of that in one line, or nothing for a stable series."""
        if not (standing := self.standing):
            return self.remark
        move = " ".join(filter(None, [self.move, f"({self.levels})", self.changes]))
        mostly = f", mostly at {describe_cause(standing.mostly)}" if standing.HasField("mostly") else ""
        return f"{move} since {describe_cause(standing.since)}{mostly}"


def benchmark_cells(benchmark: Benchmark, labels: dict[int, str]) -> dict[str, str]:
    """Returns a benchmark's row in a list, with the figures of its worst series."""
    today = Today.of(benchmark.series[0])
    standing = today.standing
    return {
        NAME_COLUMN: benchmark.name,
        "status": today.condition,
        "metric": today.state.metric,
        "where": today.where(labels),
        "change": " ".join(filter(None, [today.move, today.changes])),
        "level": today.levels,
        "since": describe_cause(standing.since) if standing else "",
        "mostly at": describe_range(standing.mostly) if standing and standing.HasField("mostly") else "",
        "note": "" if standing else today.remark,
    }


def describe_trend(trend: pb.SuiteTrend) -> str:
    """Returns how the suite's newest commits stand against the oldest of the trend."""
    unit = "s" if trend.unit == "s" else ""  # a rate's words would be of its inverse, and not match the chart
    is_same = abs(trend.level - 1) < _LEAST_TREND
    move = "no change" if is_same else describe_move(1.0, trend.level, unit, trend.lower_is_better)
    return f"{move} over {count_of(len(trend.values), 'measured commit')}"
