import random
import zlib

import pytest
from ddsketch.pb.ddsketch_pb2 import DDSketch

from benchgate.errors import InvalidInput
from benchgate.formats.distribution import as_percentiles, merged_quantile
from benchgate.formats.merging import merge_repeats
from benchgate.formats.results import SECONDS, failed, measured

ACCURACY = 0.0012


def latencies(seed, count=5000):
    generator = random.Random(seed)
    return [generator.lognormvariate(-9, 1.2) for _ in range(count)]


def percentiles(samples):
    return as_percentiles(measured("get", "time", SECONDS, samples=samples))


def exact(samples, quantile):
    return sorted(samples)[int(quantile * (len(samples) - 1))]


@pytest.mark.parametrize("seed", range(5))
def test_percentiles_are_accurate_and_independent_of_order(seed):
    samples = latencies(seed)
    middle, tail = percentiles(samples)
    assert (middle.metric, tail.metric, tail.quantile, tail.samples) == ("time_p50", "time_p99", 0.99, ())
    assert (middle.value, tail.value) == pytest.approx(
        (exact(samples, 0.5), exact(samples, 0.99)), rel=ACCURACY
    )
    assert percentiles(samples[::-1]) == [middle, tail]
    assert merged_quantile([tail.sketch], 0.99) == tail.value


def test_merging_gives_the_quantile_of_all_samples_not_a_mean_of_quantiles():
    fast, slow = latencies(1), [10 * sample for sample in latencies(2, 300)]
    tails = [percentiles(part)[1] for part in (fast, slow)]
    together = merged_quantile([tail.sketch for tail in tails], 0.99)
    assert together == pytest.approx(exact(fast + slow, 0.99), rel=ACCURACY)
    assert [result.value for result in merge_repeats(tails[::-1])] == [together]


def test_zeros_and_extremes():
    middle, tail = percentiles([0.0] * 6 + [1e-300] + [1e17] * 4)
    assert (middle.value, merged_quantile([tail.sketch], 0.99)) == pytest.approx((0, 1e17), rel=ACCURACY)
    assert merged_quantile([percentiles([0.0])[0].sketch], 0.5) == 0


def test_an_error_fails_both_percentiles_and_a_summary_is_left_alone():
    assert [(each.metric, each.error) for each in as_percentiles(failed("get", "down"))] == [
        ("time_p50", "down"),
        ("time_p99", "down"),
    ]
    summary = measured("get", "time", SECONDS, 1.0)
    assert as_percentiles(summary) == [summary]


def test_foreign_sketches_are_refused():
    far_away = DDSketch.FromString(zlib.decompress(percentiles([1.0])[0].sketch))
    far_away.positiveValues.contiguousBinIndexOffset = 2**31 - 1
    for sketches in ([], [b""], [b"noise"], [zlib.compress(far_away.SerializeToString())]):
        with pytest.raises(InvalidInput):
            merged_quantile(sketches, 0.5)
