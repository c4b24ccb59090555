import pytest

from benchgate.errors import InvalidInput
from benchgate.report.commit_names import commit_meant
from benchgate.report.reasons import REASONS
from benchgate.report.words import amount, describe_move
from benchgate.v1.verdict_pb2 import Reason


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (1.234e-9, "s", "1.23 ns"),
        (0.00099999, "s", "1 ms"),
        (3.7e-10, "s", "0.37 ns"),
        (7200.0, "s", "7,200 s"),
        (0.0, "s", "0 ns"),
        (1536.0, "B", "1.5 KiB"),
        (1234567.0, "count", "1,234,567"),
        (2.5e6, "1/s", "2.5M/s"),
        (3e9, "B/s", "3 GB/s"),
        (1500.0, "frames", "1.5k frames"),
    ],
)
def test_amounts(value, unit, text):
    assert amount(value, unit) == text


@pytest.mark.parametrize(
    ("before", "after", "unit", "text"),
    [
        (100, 112, "s", "12% slower"),
        (100, 97, "B", "3% fewer bytes"),
        (100, 88, "1/s", "14% slower"),
        (100, 250, "B/s", "2.5x faster"),
        (100, 10, "s", "10x faster"),
        (0, 1, "count", "up from zero"),
        (4, 0, "count", "down to zero"),
        (1, 1.999, "s", "2x slower"),
        (-10, -5, "score", "50% higher"),
    ],
)
def test_moves(before, after, unit, text):
    assert describe_move(before, after, unit, lower_is_better=not unit.endswith("/s")) == text


def test_every_reason_has_a_sentence():
    assert set(REASONS) == set(Reason.values()) - {0}


def test_a_commit_is_meant_by_its_name_the_start_of_its_hash_or_what_reports_show():
    one, other, numbered = "abcd1" * 8, "abcd2" * 8, f"{7:040}"
    commits = [one, other, numbered, "1234", "12345"]
    meant = {"ABCD1": one, "abc": "", "bcd1": "", "0000000007": numbered, "1234": "1234", "": ""}
    assert {text: commit_meant(text, commits) for text in meant} == meant
    with pytest.raises(InvalidInput, match="give more of the hash"):
        commit_meant("abcd", commits)
