"""The default detector's reading of steps that come close together: stairs, reverts and relandings.

Each function edits one series' changes, which are oldest first. `measured` is true at the rows with a value.
"""

from dataclasses import replace

from benchgate.stats.evidence import Bools
from benchgate.stats.trend.model import DISTINCT_WIDTHS, RELANDING_POINTS, USUAL_FLOOR, Change, Drift, Step

_REVERT_MISS = 0.25  # of the step, by which a revert may miss the old level


def add_short_level(
    changes: list[Step | Drift], start: Step, end: Step, measured: Bools, lower_is_better: bool, width: float
) -> None:
    """Adds the steps to and from a short level, unless it is only a burst that left things as they were.

    `width` is the series' noise as a fraction, with the part that it shares.
    """
    if any(
        isinstance(each, Drift) and each.start < end.index and start.index <= each.end for each in changes
    ):
        return
    place = sum((each.index if isinstance(each, Step) else each.end) < start.index for each in changes)
    # The fit has one step where a stair makes two.
    fitted = [each for each in changes[place:] if isinstance(each, Step) and each.index <= end.index]
    if fitted:
        start = replace(start, before=fitted[0].before)
        end = replace(end, after=fitted[-1].after)
    is_distinct = min(abs(start.size), abs(end.size)) >= max(USUAL_FLOOR, DISTINCT_WIDTHS * width)
    is_stair = start.size * end.size > 0
    is_revert = place > 0 and _reverts(start, changes[place - 1], lower_is_better)
    if measured[end.index :].sum() < 2:  # one result may be a spike, so the level stands
        changes[place : place + len(fitted)] = [start]
    elif is_distinct and (is_stair or is_revert):
        p_value = min(each.p_value for each in (start, *fitted))
        changes[place : place + len(fitted)] = [replace(each, p_value=p_value) for each in (start, end)]


def drop_reverted(changes: list[Step | Drift], measured: Bools, lower_is_better: bool) -> None:
    """Removes a regression and its revert when another regression soon follows, which is then the cause."""
    for place in reversed(range(len(changes) - 2)):
        match changes[place : place + 3]:
            case [first, Step() as revert, Step() as again] if (
                _reverts(revert, first, lower_is_better)
                and again.is_worse(lower_is_better)
                and measured[revert.index : again.index].sum() < RELANDING_POINTS
            ):
                del changes[place : place + 2]


def _reverts(step: Step, earlier: Change, lower_is_better: bool) -> bool:
    """Whether `earlier` is a step for the worse, and `step` goes back to the level from before it."""
    return (
        isinstance(earlier, Step)
        and earlier.is_worse(lower_is_better)
        and abs(step.after - earlier.before) <= _REVERT_MISS * abs(earlier.after - earlier.before)
    )
