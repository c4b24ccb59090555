"""A control for the base's worktree, which lacks the checkout's ignored files, and may have a shorter path.

The change is built in such a worktree too. If it then runs as differently from the checkout as the base did, the
worktree is the cause and the change is not.
"""

import logging
import math
import re
from collections.abc import Sequence
from pathlib import Path

from benchgate.client.git import Git
from benchgate.report.words import count_of
from benchgate.stats.call import Call
from benchgate_runner.clock import Clock
from benchgate_runner.drivers.driver import Driver
from benchgate_runner.harness import Harness
from benchgate_runner.trees.tree import twin_tree
from benchgate_runner.trees.worktree import ignored_paths
from benchgate_runner.turns.rounds import HEAD
from benchgate_runner.turns.schedule import Case, take_rounds

logger = logging.getLogger(__name__)

_LARGE_GAIN = math.log(1.25)  # a smaller one hides little
_MOST_CONTROLS, _MOST_NAMED = 3, 3
_OF_TOOLS = re.compile(
    r"(?:^|/)(?:__pycache__|\.(?:\w+_cache|benchgate|benchmarks|codspeed|asv|hypothesis|coverage|[tn]ox|venv|idea|vscode"
    r"|DS_Store))(?:/|$)"
)


def differences(checkout: Git, worktree: Path) -> str:
    """Returns how a built worktree may be quicker than the checkout with the same code, and the cure, or nothing."""
    plain = [name for name in ignored_paths(checkout) if not _OF_TOOLS.search(name)]
    if absent := [name for name in plain if not (worktree / name).exists()]:
        return (
            f"files that git ignores, such as {', '.join(absent[:_MOST_NAMED])}. "
            "Make those with --build, or copy them with --carry"
        )
    is_deeper = len(checkout.root.parts) > len(worktree.parts)  # resolving a path takes a call for each part
    return "the depth of the checkout's path. Check it out nearer to the root" if is_deeper else ""


def control(
    git: Git, harness: Harness, head: Driver, cases: Sequence[Case], unlike: str, clock: Clock
) -> None:
    """Voids the moves of these cases if what is `unlike` in a worktree explains the largest."""
    moved = sorted((each for each in cases if _move(each)), key=lambda each: -abs(_move(each)))
    if not (unlike and moved):
        return
    logger.info("Measuring this change against itself, since a worktree differs from the checkout.")
    with twin_tree(git, harness) as tree:
        copy, explained = tree.driver(clock.watch), 0
        for place, case in enumerate(moved):
            if place >= _MOST_CONTROLS and not explained:
                break
            twin = Case(case.rounds.afresh(case.rounds.names[HEAD]), case.floors, is_urgent=True)
            take_rounds(copy, head, [twin], len(moved), clock)
            if twin.move / _move(case) > 0.5 and {Call.REGRESSED, Call.IMPROVED} & {*twin.calls.values()}:
                case.is_void, explained = True, explained + 1
    if explained:
        logger.info(
            f"Turns cannot judge {count_of(explained, 'benchmark')}, whose speed depends on {unlike}."
        )


def _move(case: Case) -> float:
    """Returns the case's move if it would block, or if it is a gain that could hide a slowdown."""
    counts = not (case.is_void or case.is_layout) and (case.is_slower or case.move < -_LARGE_GAIN)
    return case.move if counts else 0
