import pytest

from benchgate_runner.drivers.patterns import is_benchmarks_own


@pytest.mark.parametrize(
    "path", ["tests/cart.py", "test_cart.py", "src/CartBenchmark.cc", "snappy_unittest.cc"]
)
def test_a_file_that_is_named_or_placed_as_benchmarks_are_is_their_own(path):
    assert is_benchmarks_own(path)


@pytest.mark.parametrize("path", ["src/attestation.cc", "perf_tools/core.py", "workbench/cart.py"])
def test_any_other_may_hold_the_code_under_test(path):
    assert not is_benchmarks_own(path)
