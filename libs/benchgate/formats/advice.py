"""What to do about input that is not read: a known harness's poorer output, or another tool's."""

import re

from benchgate.formats.document import Document

OTHER_TOOLS = 'one line turns any output into `name,value,unit` CSV: see "Other tools" in docs/formats.md'

_DOTNET = "run BenchmarkDotNet with --exporters json"
_GOOGLE = "run the program with --benchmark_out=FILE --benchmark_out_format=json"
_HYPERFINE = "run hyperfine with --export-json FILE"
_JMH = "run JMH with -rf json -rff FILE"
_K6 = "run k6 with --summary-export FILE"
_OPENING_LENGTH = 10_000
# The columns that a harness's table begins with. It lacks the samples, or the full names.
_HEADERS = {
    ("Benchmark", "Mode", "Threads", "Samples", "Score"): _JMH,
    ("command", "mean", "stddev"): _HYPERFINE,
    ("name", "iterations", "real_time", "cpu_time"): _GOOGLE,
    ("Method", "Job"): _DOTNET,
    ("Type", "Method", "Job"): _DOTNET,
    ("Target", "Target_Namespace"): _DOTNET,
    ("metric_name", "timestamp", "metric_value"): _K6,
}
_SEPARATOR = '"?[,;\t] ?"?'
# A phrase of console output that is too poor to read.
_SUMMARIES = {
    "// * Summary *": _DOTNET,
    "BenchmarkDotNet v": _DOTNET,
    "BenchmarkDotNet=v": _DOTNET,
    "  Time (mean ": _HYPERFINE,
    "| Command | Mean [": _HYPERFINE,
    "# JMH version": _JMH,
    "Mode  Cnt": _JMH,
    "Mean +- std dev": "run pyperf with -o FILE",
    "Name (time in ": "run pytest with --benchmark-json FILE",
    "time/iter (avg)": "run deno bench with --json",
    "time (avg)": "run deno bench with --json",
    "iteration_duration...": _K6,
    "| mem_peak ": "run phpbench with --dump-file=FILE",
    "PHPBench (": "run phpbench with --dump-file=FILE",
    "BenchmarkTools.Trial": 'save the group\'s results with BenchmarkTools.save("FILE.json", results)',
    "  Size limit: ": "run size-limit with --json",
    "Time (best)": "run pytest with --codspeed, which writes .codspeed/results_*.json",
    "__LIGHTHOUSE_JSON__": "run lighthouse with --output json",
}
# The keys of JSON that holds no summary of a benchmark.
_OTHER_JSON = {
    ("test-run", "metadata"): "Catch2's JSON reporter leaves benchmarks out; run it with -r xml",
    ("type", "metric", "data"): f"holds k6's single points; {_K6}",
}


def about_table(document: Document) -> str | None:
    """Returns what to run instead, if the input is a known harness's CSV."""
    opening = document.log[:_OPENING_LENGTH]
    for columns, cure in _HEADERS.items():
        if columns[-1] in opening and re.search(rf'\n"?{_SEPARATOR.join(columns)}\b', opening):
            return f"is a table that leaves out part of the results; {cure}, and submit that file"
    return None


def about_known_output(document: Document) -> str | None:
    """Returns what to run instead, if the input is any output of a known harness that is not read."""
    for keys, advice in _OTHER_JSON.items():
        if document.objects_with(*keys):
            return f"{advice}, and submit that file"
    if any(value[0].keys() == {"name", "size"} for value in document.arrays_with("name", "size")):
        return f"lists names and sizes; if size-limit wrote it, pass --format size-limit, and if not, {OTHER_TOOLS}"
    cure = next((cure for phrase, cure in _SUMMARIES.items() if phrase in document.log), None)
    return about_table(document) or (
        cure and f"holds only a summary for people; {cure}, and submit that file"
    )
