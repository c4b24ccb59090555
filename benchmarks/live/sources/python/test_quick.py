from concurrent.futures import ThreadPoolExecutor

import pytest
import work


@pytest.fixture
def index():
    return work.build_index()


def test_checksum(benchmark):
    benchmark(work.checksum)


def test_parse(benchmark):
    benchmark(work.parse, ",".join(str(number**3) for number in range(30)))


def test_allocate(benchmark):
    benchmark(work.allocate)


def test_derive(benchmark):
    with ThreadPoolExecutor(2) as threads:
        benchmark(work.derive, threads)


def test_poll(benchmark):
    benchmark(work.poll)


def test_lookup(benchmark, index):
    benchmark(work.lookup, index)


def test_sort(benchmark):
    benchmark(work.sort, [number * 7919 % 257 for number in range(200)])


def test_copy(benchmark):
    benchmark(work.copy, bytearray(b"x" * 131072), bytearray(131072))
