import subprocess
import sys

import msgspec
import pytest

from benchgate.model.policy_settings import AnyPolicy, TTest, history_needed


def read(text):
    return msgspec.toml.decode(text.replace("; ", "\n"), type=AnyPolicy)


def test_table_becomes_its_rule():
    policy = read('rule = "t_test"; benchmark = "parse/*"; upper_boundary = 0.99; max_sample_size = 64')
    assert policy == TTest(benchmark="parse/*", upper_boundary=0.99, max_sample_size=64)
    assert history_needed(policy) == 64


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('rule = "magic"', "magic"),
        ('rule = "fence"; windw = 3', "windw"),
        ('rule = "iqr"', "has no limit"),
        ('rule = "z_score"; upper_boundary = 2', "upper_boundary"),
        ('rule = "static"; lower_boundary = 2; upper_boundary = 1', "is above"),
        ('rule = "static"; upper_boundary = nan', "finite"),
        ('rule = "static"; upper_boundary = 1; min_change = 1', "measures no change"),
        ('rule = "static"; upper_boundary = 1; min_sample_size = 5', "min_sample_size"),
        ('rule = "iqr"; upper_boundary = 1; min_sample_size = 5; max_sample_size = 4', "is above"),
        ('rule = "default"; min_change_percent = -1', "min_change_percent"),
        ('rule = "lookback"; metric_kind = "speed"', "metric_kind"),
    ],
)
def test_invalid_table_is_refused(text, message):
    with pytest.raises(msgspec.ValidationError, match=message):
        read(text)


def test_settings_load_without_numpy():
    code = "import sys, benchgate.model.policy_settings; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
