"""Which clock stands for a benchmark."""

import math
import random

import pytest

from benchgate_runner.drivers.driver import Turn
from benchgate_runner.drivers.resident import only_time
from benchgate_runner.turns.track import Track


def move(base_waits, head_waits, knows_waits):
    """Returns the move of a benchmark that computes for a second, and waits this long in each round."""
    track, rng = Track(), random.Random(1)
    for waits in zip(base_waits, head_waits, strict=True):
        cpu = [rng.gauss(1, 0.002) for _ in waits]
        waited = [bool(wait) if knows_waits else None for wait in waits]
        turns = [
            [Turn(only_time("a", [own + wait]), [own], has)]
            for own, wait, has in zip(cpu, waits, waited, strict=True)
        ]
        track.add(tuple(turns))
    return math.exp(track.estimate("time").move)


@pytest.mark.parametrize("knows_waits", [False, True])
def test_cpu_time_does_not_hide_a_wait_in_most_batches(knows_waits):
    assert move([0] * 8, [1, 1, 0, 1, 1, 1, 0, 1], knows_waits) > 1.4


def test_cpu_time_leaves_out_a_neighbour_that_strikes_both_sides():
    assert move([0, 1, 0.3, 0.8], [0.9, 0, 0.7, 0.1], knows_waits=False) == pytest.approx(1, abs=0.01)
