"""One module for each benchmark harness, with a reader for each of its outputs.

Every reader is offered every input, so a log can hold several harnesses' output. A reader yields nothing for
input that is not its own, and raises InvalidInput for its own input when that is damaged.
"""

from typing import NamedTuple


class Format(NamedTuple):
    """A reader, which is imported only for input that has its `key` and its `phrase`."""

    reader: str  # MODULE:FUNCTION
    key: str = ""  # of a JSON object, or of an array's first
    phrase: str = ""  # in the text around any JSON


# By the name that `--format` takes.
FORMATS = {
    "all-the-time": Format("operations:read_all_the_time", key="operation"),
    "alloc-tracker": Format("operations:read_alloc_tracker", key="operation"),
    "androidx": Format("androidx:read", key="benchmarks"),
    "asv": Format("asv:read", key="commit_hash"),
    "bencher": Format("bencher:read"),
    "benchmark-ips": Format("benchmark_ips:read_json", key="ips"),
    "benchmark-ips-text": Format("benchmark_ips:read_text", phrase="Calculating --"),
    "benchmarkdotnet": Format("benchmarkdotnet:read", key="Benchmarks"),
    "benchmarkjs": Format("benchmarkjs:read", phrase=" sampled)"),
    "callgrind": Format("valgrind:read_callgrind", phrase="\n"),
    "cargo-criterion": Format("criterion:read_messages", key="reason"),
    "catch2": Format("catch2:read_text", phrase="\nbenchmark name "),
    "catch2-xml": Format("catch2:read_xml", phrase="<Catch"),
    "codspeed": Format("codspeed:read", key="instrument"),
    "conbench": Format("conbench:read"),
    "criterion": Format("criterion:read_text", phrase="\n"),
    "criterion-folder": Format("criterion:read_folder"),
    "csv": Format("csv:read", phrase="\n"),
    "custom-json": Format("custom_json:read", key="value"),
    "deno": Format("deno:read", key="benches"),
    "divan": Format("divan:read", phrase="│ slowest"),
    "go": Format("go:read"),
    "google-benchmark": Format("google_benchmark:read_json", key="benchmarks"),
    "google-benchmark-text": Format("google_benchmark:read_text", phrase="\n"),
    "gungraun": Format("valgrind:read_gungraun_text", phrase="\n"),
    "gungraun-json": Format("valgrind:read_gungraun_json", key="module_path"),
    "hyperfine": Format("hyperfine:read", key="results"),
    "jmh": Format("jmh:read", key="primaryMetric"),
    "julia": Format("julia:read", key="BenchmarkTools"),
    "k6": Format("k6:read", key="metrics"),
    "libtest": Format("cargo:read_libtest"),
    "lighthouse": Format("lighthouse:read"),
    "mitata": Format("mitata:read_json", key="benchmarks"),
    "mitata-text": Format("mitata:read_text", phrase="(min … max)"),
    "phpbench": Format("phpbench:read", phrase="<phpbench"),
    "pyperf": Format("pyperf:read", key="benchmarks"),
    "pytest-benchmark": Format("pytest_benchmark:read", key="benchmarks"),
    "size-limit": Format("size_limit:read", key="name"),
    "tinybench": Format("tinybench:read", phrase=" Task "),
    "vitest": Format("vitest:read_json"),
    "vitest-text": Format("vitest:read_text", phrase="\n"),
}
