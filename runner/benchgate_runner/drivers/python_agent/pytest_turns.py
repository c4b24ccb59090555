"""Holds each test inside its call of the `benchmark` fixture while it takes turns. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import gc
from collections.abc import Iterator
from typing import Any

import pytest

from .probes import repeat_chance
from .pytest_harnesses import Codspeed, PytestBenchmark
from .serving import NO_SUCH_BENCHMARK, Server
from .timing import Subject


class Turns:
    """Every chosen test passes through pytest's own loop, and those that get no request are skipped."""

    def __init__(self, server: Server, harness: PytestBenchmark | Codspeed) -> None:
        self._server, self._harness = server, harness
        self._ahead: list[str] = []  # the tests that have not ended
        self._reasons: dict[str, str] = {}  # why a test, or all of a file, cannot take turns
        harness.hand_over(self._serve)

    def pytest_collectstart(self) -> None:
        repeat_chance()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._reasons[report.nodeid] = _reason(report)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Iterator[None]:
        session.items.sort(key=lambda item: self._server.names.index(self._harness.name(item)))
        names = [self._harness.name(item) for item in session.items]
        self._reasons.update(
            {each: "several tests have this name" for each in names if names.count(each) > 1}
        )
        self._ahead = [each for each in names if each not in self._reasons]
        session.items[:] = [item for item in session.items if self._harness.name(item) in self._ahead]
        yield
        self._ahead = []
        self._next_wanted()
        gc.freeze()  # the next round need not wait for pytest's last collections

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Iterator[None]:
        if self._next_wanted() != self._ahead[0]:
            item.add_marker(pytest.mark.skip("it takes no turn"), append=False)
        repeat_chance()
        yield
        self._reasons.setdefault(self._ahead.pop(0), "the test did not call the benchmark fixture")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not report.passed:
            self._reasons.setdefault(self._ahead[0], _reason(report))

    # pytest-timeout would count the other side's turns too.
    @pytest.hookimpl(optionalhook=True)
    def pytest_timeout_set_timer(self) -> bool:
        return True

    def _next_wanted(self) -> str | None:
        """Refuses requests until one is for a test that is still to run."""
        while (name := self._server.wanted()) and name not in self._ahead:
            reason = self._reasons.get(name) or self._reasons.get(name.partition("::")[0])
            self._server.reply(error=reason or NO_SUCH_BENCHMARK)
        return name

    def _serve(self, subject: Subject, **warm_up: Any) -> Any:
        self._server.serve_calls(self._ahead[0], subject, **warm_up)
        return subject.value


def _reason(report: pytest.CollectReport | pytest.TestReport) -> str:
    if isinstance(report.longrepr, tuple):
        return report.longrepr[2]
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message if crash else report.longreprtext.rpartition("\nE ")[2]).strip()[:400]
