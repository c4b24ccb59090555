"""Measures the base's sizes, where history does not have them."""

import logging
from collections.abc import Sequence
from contextlib import suppress

from msgspec import structs

from benchgate.errors import InvalidInput
from benchgate.formats.model import Output, Result
from benchgate.formats.results import BYTES, failed, skipped
from benchgate.model.identity import SIZES
from benchgate.model.reports import Report
from benchgate.report.doubt import needs_base
from benchgate.report.words import count_of, short_commit
from benchgate.v1.records_pb2 import Run
from benchgate_runner.drivers.driver import DriverError
from benchgate_runner.harness import Measurement
from benchgate_runner.recording import SideRun
from benchgate_runner.sides import Sides
from benchgate_runner.sizes import measure_sizes
from benchgate_runner.turns.settling import rows_to_settle

logger = logging.getLogger(__name__)


def sizes_on_both_sides(
    sides: Sides, suite: Measurement, report: Report, *, everything: bool = False
) -> tuple[SideRun, SideRun] | None:
    """Returns the base's sizes and the head's, for the rows whose base history lacks."""
    rows = [row for row in rows_to_settle(report, everything) if everything or needs_base(row)]
    asked = {name for row in rows for name in (row.name, row.former_name)}
    if not (head := [each for each in suite.sizes if each.name in asked]):
        return None
    logger.info(f"Measuring {count_of(len(head), 'size')} at {short_commit(sides.base_commit)}.")
    found = {sides.settings.current_name(each.name): each for each in _of_base(sides) if not each.error}
    # If nothing is built, a file that the base lacks may be no new one, but one that an earlier step made.
    harness = sides.harness
    is_built = bool(harness.build_command or harness.timed or (harness.command and harness.counts_whole))
    if not is_built and len(found) < len(head):
        logger.info("The base has only tracked files, so give --build to make the others.")
    absent = skipped if is_built else failed
    base = [
        structs.replace(found[name], name=each.name)
        if (name := sides.settings.current_name(each.name)) in found
        else absent(each.name, "the base does not have it", each.metric, BYTES)
        for each in head
    ]
    on_base, on_head = (SideRun(Run(partial=True), [Output(SIZES, each)]) for each in (base, head))
    return on_base, on_head


def _of_base(sides: Sides) -> Sequence[Result]:
    """A plain command may be what makes the files, so it runs first. A harness that a driver knows makes none."""
    tree = sides.base_tree
    if tree.build_failure:
        raise InvalidInput(tree.build_failure)
    has_driver = tree.has_driver() and not tree.harness.counts_whole
    for timed in tree.harness.timed:
        with suppress(DriverError), sides.base.session([timed.name], 0) as session:  # its turns say why
            session.enter(timed.name)
    if not has_driver and (failure := tree.harness.run_command(tree.folder, tree.environment).failure):
        raise InvalidInput(failure)
    tree.hook.require_no_strays()
    return measure_sizes(tree.harness.sized, tree.folder)
