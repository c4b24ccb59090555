"""The shortcuts that make a backtest quick change no answer."""

from dataclasses import astuple, replace

import numpy as np
import pytest

from benchgate.stats import columns
from benchgate.stats.evidence import Evidence
from benchgate.stats.judging import judge_under
from benchgate.stats.planting import slowed
from benchgate.stats.policies import branch_range
from benchgate.stats.reuse import reusable, reusing
from benchgate_analysis.backtest.scoring import STOCK_POLICIES


def stepping(seed, commits, series):
    """Returns quiet series with holes, most of which step by about 5% somewhere."""
    random = np.random.default_rng(seed)
    stepped = np.arange(commits)[:, None] >= random.integers(commits, size=series)
    values = random.normal(100, 0.3, (commits, series)) + stepped * random.uniform(-7, 7, series)
    values[:-2][random.random((commits - 2, series)) < 0.1] = np.nan
    return values


def test_answers_are_kept_by_content_and_only_within_the_block():
    doubled, values = reusable(lambda values: 2 * values), np.array([1, np.nan])
    with reusing():
        first = doubled(values)
        assert doubled(values.copy()) is first
        assert doubled(values + 1)[0] == 4
        assert doubled(values[:, None]).shape == (2, 1)
    assert doubled(values) is not first


@pytest.mark.parametrize("rule", STOCK_POLICIES)
def test_reuse_changes_no_judgement(rule):
    values = stepping(0, 41, 12)
    usual = Evidence.of_values(values[:-1], values[-1:], np.ones(12, np.bool_))
    cases = [
        usual,
        slowed(usual, np.arange(12) < 2, 0.25),
        replace(usual, candidate=np.vstack([values[-1], values[-1] * np.arange(12)])),
        replace(usual, level_start=np.arange(12) * 3),
        replace(usual, lower_is_better=np.arange(12) < 6),
    ]

    def judged():
        return [astuple(judge_under(STOCK_POLICIES[rule], each, ["s"] * 12)) for each in cases]

    with reusing():
        reused = judged()
    np.testing.assert_array_equal(reused, judged())


def test_branch_range_searches_every_series_whose_level_has_moved():
    levels = columns.close_holes(stepping(1, 40, 500))
    own = [column[~np.isnan(column)] for column in levels.T]
    starts = [branch_range.regime_start(each, 0) for each in own]
    assert starts.count(None) > 3
    assert sum(map(bool, starts)) > 20
    expected = [np.nan if at is None else np.median(each[at:]) for each, at in zip(own, starts, strict=True)]
    judgement = branch_range.judge(Evidence.of_values(levels, levels[-1:], np.ones(500, np.bool_)))
    assert judgement.level == pytest.approx(expected, nan_ok=True)
