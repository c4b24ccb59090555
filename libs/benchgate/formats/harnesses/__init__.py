"""One module for each benchmark harness, with a reader for each of its outputs.

Every reader is offered every input, so a log can hold several harnesses' output. A reader yields nothing for
input that is not its own, and raises InvalidInput for its own input when that is damaged.
"""

from typing import NamedTuple


class Format(NamedTuple):
    """A reader, which is imported only for input that has one of its keys or phrases, if it lists any."""

    reader: str  # MODULE:FUNCTION
    keys: tuple[str, ...] = ()  # of a JSON object, or of an array's first
    phrases: tuple[str, ...] = ()  # in the text around any JSON


# By the name that `--format` takes.
FORMATS = {
    "all-the-time": Format("operations:read_all_the_time", keys=("operation",)),
    "alloc-tracker": Format("operations:read_alloc_tracker", keys=("operation",)),
    "androidx": Format("androidx:read", keys=("benchmarks",)),
    "asv": Format("asv:read", keys=("commit_hash",)),
    "bencher": Format("bencher:read"),
    "benchmark-ips": Format("benchmark_ips:read_json", keys=("ips",)),
    "benchmark-ips-text": Format("benchmark_ips:read_text", phrases=("Calculating --",)),
    "benchmarkdotnet": Format("benchmarkdotnet:read", keys=("Benchmarks",)),
    "benchmarkjs": Format("benchmarkjs:read", phrases=(" sampled)",)),
    "callgrind": Format("valgrind:read_callgrind", phrases=("\n",)),
    "cargo-criterion": Format("criterion:read_messages", keys=("reason",)),
    "catch2": Format("catch2:read_text", phrases=("\nbenchmark name ",)),
    "catch2-xml": Format("catch2:read_xml", phrases=("<Catch",)),
    "codspeed": Format("codspeed:read", keys=("instrument",)),
    "conbench": Format("conbench:read"),
    "criterion": Format("criterion:read_text", phrases=("time: ", "Benchmarking ")),
    "criterion-folder": Format("criterion:read_folder", keys=("median_abs_dev", "MedianAbsDev")),
    "csv": Format("csv:read", phrases=("\n",)),
    "custom-json": Format("custom_json:read", keys=("value",)),
    "deno": Format("deno:read", keys=("benches",)),
    "divan": Format("divan:read", phrases=("│ slowest",)),
    "go": Format("go:read", keys=("Action",), phrases=("Benchmark", "goos: ", "FAIL\t")),
    "google-benchmark": Format("google_benchmark:read_json", keys=("benchmarks",)),
    "google-benchmark-text": Format("google_benchmark:read_text", phrases=(" Iterations",)),
    "gungraun": Format("valgrind:read_gungraun_text", phrases=("\n",)),
    "gungraun-json": Format("valgrind:read_gungraun_json", keys=("module_path",)),
    "hyperfine": Format("hyperfine:read", keys=("results",)),
    "jmh": Format("jmh:read", keys=("primaryMetric",)),
    "julia": Format("julia:read", keys=("BenchmarkTools",)),
    "k6": Format("k6:read", keys=("metrics",)),
    "libtest": Format("cargo:read_libtest", keys=("type",), phrases=("bench: ", " ... FAILED")),
    "lighthouse": Format("lighthouse:read", keys=("lighthouseVersion", "lighthouseResult", "steps")),
    "mitata": Format("mitata:read_json", keys=("benchmarks",)),
    "mitata-text": Format("mitata:read_text", phrases=("(min … max)",)),
    "phpbench": Format("phpbench:read", phrases=("<phpbench",)),
    "pyperf": Format("pyperf:read", keys=("benchmarks",)),
    "pytest-benchmark": Format("pytest_benchmark:read", keys=("benchmarks",)),
    "size-limit": Format("size_limit:read", keys=("name",)),
    "tinybench": Format("tinybench:read", phrases=(" Task ",)),
    "vitest": Format("vitest:read_json", keys=("files", "testResults")),
    "vitest-text": Format("vitest:read_text", phrases=(" hz ",)),
}
