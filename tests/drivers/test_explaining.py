"""Profiling a regression, when it cannot be done."""

import logging
from unittest.mock import Mock

from benchgate.model.profiles import Cost
from benchgate_runner.clock import Clock, TimeIsUp
from benchgate_runner.explaining import Explainer, Subject


def test_the_log_says_why_there_is_no_profile_when_the_time_runs_out(caplog):
    stalled = Subject(Mock(profilers=[Cost.TIME], profiler=Mock(side_effect=TimeIsUp)), "parse", Mock())
    with caplog.at_level(logging.INFO):
        assert Explainer(stalled, stalled, 0.001, Clock()).explain([("time", "s", 3)]) == []
    assert "its time ran out" in caplog.text
