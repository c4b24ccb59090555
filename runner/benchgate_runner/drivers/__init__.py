"""Drivers: one module for each harness whose benchmarks benchgate can run singly. `driver.py` says what one does."""

from collections.abc import Sequence

from benchgate_runner.drivers.asv import AsvDriver
from benchgate_runner.drivers.criterion import CriterionDriver
from benchgate_runner.drivers.driver import Driver, Site
from benchgate_runner.drivers.go import GoDriver
from benchgate_runner.drivers.google_benchmark import GoogleBenchmarkDriver
from benchgate_runner.drivers.launchers import without_shell
from benchgate_runner.drivers.pytest import PytestDriver
from benchgate_runner.drivers.vitest import VitestDriver

DRIVERS: list[type[Driver]] = [
    AsvDriver,
    CriterionDriver,
    GoDriver,
    PytestDriver,
    VitestDriver,
    GoogleBenchmarkDriver,
]


def find_driver(command: Sequence[str], site: Site) -> Driver | None:
    words = without_shell(command)
    return next(filter(None, (kind.recognise(words, site) for kind in DRIVERS)), None)
