"""One module for each benchmark harness, with a reader for each of its outputs.

Every reader is offered every input, so a log can hold several harnesses' output. A reader yields nothing for
input that is not its own, and raises InvalidInput for its own input when that is damaged.
"""

# Each name that `--format` takes, and its reader as MODULE:FUNCTION, which is imported only when it is needed.
FORMATS = {
    "all-the-time": "operations:read_all_the_time",
    "alloc-tracker": "operations:read_alloc_tracker",
    "asv": "asv:read",
    "bencher": "bencher:read",
    "benchmarkdotnet": "benchmarkdotnet:read",
    "benchmarkjs": "benchmarkjs:read",
    "callgrind": "valgrind:read_callgrind",
    "cargo-criterion": "criterion:read_messages",
    "catch2": "catch2:read_text",
    "catch2-xml": "catch2:read_xml",
    "conbench": "conbench:read",
    "criterion": "criterion:read_text",
    "criterion-folder": "criterion:read_folder",
    "csv": "csv:read",
    "custom-json": "custom_json:read",
    "go": "go:read",
    "google-benchmark": "google_benchmark:read_json",
    "google-benchmark-text": "google_benchmark:read_text",
    "gungraun": "valgrind:read_gungraun_text",
    "gungraun-json": "valgrind:read_gungraun_json",
    "hyperfine": "hyperfine:read",
    "jmh": "jmh:read",
    "libtest": "cargo:read_libtest",
    "pyperf": "pyperf:read",
    "pytest-benchmark": "pytest_benchmark:read",
    "vitest": "vitest:read_json",
    "vitest-text": "vitest:read_text",
}
