"""A confirming run of only the suspects, with some other benchmarks to show what the machine did."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from benchgate.errors import InvalidInput
from benchgate.formats.model import Output
from benchgate.report.words import count_of
from benchgate.v1.verdict_pb2 import Row
from benchgate_runner.harness import Harness, Measurement
from benchgate_runner.parts import run_part
from benchgate_runner.results import measured_in, seconds_by_name
from benchgate_runner.trees.worktree import scratch_folder
from benchgate_runner.turns.rounds import OTHER_WORK

logger = logging.getLogger(__name__)

# The rule takes the median move of a run's rows for the machine's, so the others must outnumber the suspects.
_FEWEST_OTHERS, _OTHERS_PER_SUSPECT = 6, 2


def confirming_run(harness: Harness, suite: Sequence[Output], rows: Sequence[Row]) -> Measurement | None:
    """Runs a part of the suite in the checkout. Returns None if it takes the whole suite to confirm these rows."""
    names = list(dict.fromkeys(each.name for each in measured_in(suite)))
    suspects = {row.name for row in rows}
    others = [name for name in names if name not in suspects]
    count = max(_FEWEST_OTHERS, _OTHERS_PER_SUSPECT * len(suspects))
    if not suspects.issubset(names) or count >= len(others):
        return None
    chosen = suspects | {others[place * len(others) // count] for place in range(count)}
    logger.info(f"Running {len(chosen)} benchmarks again to settle {count_of(len(rows), 'slowdown')}.")
    with scratch_folder() as scratch:
        driver = harness.driver(harness.site(Path(), os.environ, scratch))
        assert driver
        try:
            driver.prepare()
        except InvalidInput as error:
            logger.info(f"They cannot run by themselves: {error}")
            return None
        if (outputs := run_part(harness, driver, [name for name in names if name in chosen])) is None:
            return None
    alone, usual = seconds_by_name(outputs), seconds_by_name(suite)
    is_other_work = any(OTHER_WORK * alone[name] < usual[name] for name in suspects)
    return None if is_other_work else Measurement(outputs, "")
