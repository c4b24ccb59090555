"""Runs a part of the suite at the suite's own length."""

import logging
from collections.abc import Sequence

from benchgate.errors import InvalidInput
from benchgate.formats.model import Output
from benchgate_runner.drivers.driver import Driver
from benchgate_runner.harness import Harness
from benchgate_runner.results import names_in

logger = logging.getLogger(__name__)


def run_part(harness: Harness, driver: Driver, names: Sequence[str]) -> list[Output] | None:
    """Runs these benchmarks in the driver's tree as the suite would. Returns None if it takes the whole suite."""
    try:
        runs = [
            harness.invoke(each, driver.site.folder, driver.site.environment)
            for each in driver.part_of_suite(names)
        ]
    except InvalidInput as error:
        logger.info(f"They cannot run by themselves: {error}")
        return None
    outputs = [output for run in runs for output in run.outputs]
    # The whole suite shows whether a failure is the benchmarks' own, and runs what one of them may depend on.
    return None if any(run.failure for run in runs) or set(names) - set(names_in(outputs)) else outputs
