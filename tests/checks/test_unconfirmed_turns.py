"""History's block stands while turns leave a row unsettled, but not once many rounds have failed to confirm it."""

import pytest

from benchgate.v1 import verdict_pb2 as pb
from benchgate_analysis.verdicts.turns import _judge


@pytest.mark.parametrize(("rounds", "status"), [(15, pb.STATUS_REGRESSED), (16, pb.STATUS_INSUFFICIENT)])
def test_historys_block_falls_after_sixteen_rounds_that_do_not_confirm_it(rounds, status):
    row = pb.Row(unit="s", metric="time", lower_is_better=True, baseline=1.0, value=1.1, change_percent=-10)
    row.status, row.reason = pb.STATUS_REGRESSED, pb.REASON_BEYOND_NOISE
    quick, slow = [1.0, 1.5] * 8, [1.5, 1.0] * 8  # so wild that they rule out neither 10% nor nothing
    _judge(row, quick[:rounds], slow[:rounds], 1, "base")
    assert (row.status, row.unsettled) == (status, True)
