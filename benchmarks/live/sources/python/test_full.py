import work


def test_simulate(benchmark):
    benchmark(work.simulate)


def test_multiply(benchmark):
    benchmark(work.multiply, [[row / (column + 1) for column in range(8)] for row in range(8)])


def test_format(benchmark):
    benchmark(work.format_rows, 12345.678)


def test_recurse(benchmark):
    benchmark(work.recurse)
