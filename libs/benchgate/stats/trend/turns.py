"""Uses the moves that were measured in turns, each between one commit and its parent.

Such a move is all that its commit did. So a confirmed one is taken out of the series, and the detector looks at
what is left, in which a fix is a new step. No step that it finds there belongs to a commit that took turns.
"""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from benchgate.model.arrays import Floats
from benchgate.stats.trend.model import Drift, HeldBack, PairedMove, SeriesTrend, Step, Suite, Suspect
from benchgate.stats.trend.scale import typical_miss

AnyChange = TypeVar("AnyChange", bound=Step | Drift)

_LEVEL_POINTS = 10
_NEWEST_POINTS = 3
# The suite and short turns may see one change at sizes that differ by this share of it.
_SIZES_DIFFER = 0.25


def without_confirmed(suite: Suite) -> Suite:
    """Returns the suite as it would be if the confirmed moves had not happened."""
    if not suite.turns:
        return suite
    values = suite.values.copy(order="K")
    for series, moves in suite.turns.items():
        values[:, series] /= _factors(moves, len(values))
    return replace(suite, values=values)


def with_turns(trend: SeriesTrend, values: Floats, moves: Sequence[PairedMove]) -> SeriesTrend:
    """Returns a series' whole trend. `trend` and `values` are those without its confirmed moves."""
    factors, confirmed = _factors(moves, len(values)), [each for each in moves if each.is_confirmed]
    # With too few points for the detector, a finding still needs to know when it is fixed.
    if math.isnan(trend.level):
        known = values[np.isfinite(values)]
        noise = typical_miss(known - np.median(known))
        trend = replace(trend, level=float(np.median(known[-_NEWEST_POINTS:])), noise=noise)

    def restored(change: AnyChange) -> AnyChange:
        factor = float(factors[change.index if isinstance(change, Step) else change.start])
        return replace(change, before=change.before * factor, after=change.after * factor)

    steps, suspects = [], [Suspect(restored(each.change), each.reason) for each in trend.suspects]
    for step in trend.steps:
        if not any(_is_left_over(step, move, values) for move in confirmed):
            if rest := _narrowed(step, moves):
                steps.append(rest)
            else:
                suspects.append(Suspect(restored(step), HeldBack.REFUTED))
    # A level may also have changed where no commit is to blame, as with a slower runner.
    bounds = [*steps, *(each for each in trend.steps if not _narrowed(each, moves))]
    steps = list(map(restored, steps))
    for move in confirmed:
        after = _level_before(move.row, values, bounds) * float(factors[move.row])
        steps.append(
            Step(after / move.ratio, after, move.p_value, move.row, move.row, move.row, in_turns=True)
        )
    return replace(
        trend,
        steps=tuple(sorted(steps, key=lambda each: each.index)),
        drifts=tuple(map(restored, trend.drifts)),
        suspects=tuple(suspects),
        level=trend.level * float(factors[-1]),
        noise=trend.noise * float(factors[-1]),
    )


def _factors(moves: Sequence[PairedMove], rows: int) -> Floats:
    """Returns, for each row, the product of the confirmed ratios up to it."""
    ratios = np.ones(rows)
    for move in moves:
        ratios[move.row] = move.ratio if move.is_confirmed else 1
    return ratios.cumprod()


def _is_left_over(step: Step, move: PairedMove, values: Floats) -> bool:
    """Whether the step is only what the suite's own measure of a confirmed move differs by.

    After unmeasured commits a large one is not, since turns say nothing of those.
    """
    is_small = abs(step.size) <= _SIZES_DIFFER * abs(move.ratio - 1)
    return step.earliest <= move.row <= step.latest and (is_small or math.isfinite(values[move.row - 1]))


def _narrowed(step: Step, moves: Sequence[PairedMove]) -> Step | None:
    """Returns the step without the commits that turns have cleared of it, or None if they cleared all."""
    cleared = {each.row for each in moves if each.is_confirmed or not each.low <= 1 + step.size <= each.high}
    rows = [row for row in range(step.earliest, step.latest + 1) if row not in cleared]
    if not rows:
        return None
    likeliest = min(rows, key=lambda row: abs(row - step.index))
    return replace(step, index=likeliest, earliest=rows[0], latest=rows[-1])


def _level_before(row: int, values: Floats, steps: Sequence[Step]) -> float:
    """Returns the level just before a row. Later results do not move it, so a finding keeps its figures."""
    last = max((each for each in steps if each.index < row), key=lambda each: each.index, default=None)
    since = values[last.index if last else 0 : row]
    if len(known := since[np.isfinite(since)][-_LEVEL_POINTS:]):
        return float(np.median(known))
    return last.after if last else float(values[row])
