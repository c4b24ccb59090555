"""Formats that belong to no one language."""

import pytest

from benchgate.formats.model import Machine, Origin
from tests.formats.examples import CONBENCH, HYPERFINE, JSON
from tests.formats.reading_text import near, outputs_of, refusal, results_of, values_of

SCAN = "scan[cold=True,rows=2]"
[MAKE] = HYPERFINE["results"]


def test_conbench_submission():
    [output] = outputs_of(CONBENCH | {"change_annotations": {"begins_distribution_change": True}})
    assert (output.results[0].name, output.new_levels) == (SCAN, [SCAN])
    assert output.results[0].samples == near([30e-9, 10e-9, 20e-9])
    assert output.origin == Origin(
        "https://example.com/o/r", "abc123", "main", 7, "run-1", unix_time=1709251200
    )
    assert (output.context, output.machine) == ({"compiler": "gcc", "os": "darwin"}, Machine(("M2",), 8))


def test_conbench_results_of_one_run_are_one_output():
    later = CONBENCH | {"tags": {"name": "sort"}, "timestamp": "2024-03-01T00:05:00Z"}
    assert [len(output.results) for output in outputs_of([CONBENCH, later])] == [2]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"run_reson": "x"}, "result 2: unknown field 'run_reson'"),
        ({"stats": {"data": [1], "units": "s"}}, "'stats.units'"),
        ({"github": {"comit": "abc"}}, "'github.comit'"),
        ({"tags": {"rows": 1}}, "tags.name"),
        ({"stats": {"data": [1]}}, "stats.unit"),
        ({"timestamp": "soon"}, "'soon' is not a time"),
    ],
)
def test_conbench_mistakes_are_refused_by_name(change, cause):
    assert cause in refusal([CONBENCH, CONBENCH | change])


@pytest.mark.parametrize("change", [{"error": {}}, {"stats": {"data": [1, None], "unit": "s"}}])
def test_conbench_errors_and_partial_results_have_no_value(change):
    assert values_of(CONBENCH | change) == {(SCAN, "time"): None}


def test_a_servers_answer_is_read_leniently():
    record = {"id": "1", "tags": {"name": "scan", "id": "9"}, "stats": {"z": 1}, "data": [4], "unit": "i/s"}
    [output] = outputs_of({"data": [record | {"commit": {"sha": "abc"}, "new_field": 1}]})
    assert (output.results[0].name, output.results[0].lower_is_better, output.origin.commit) == (
        "scan",
        False,
        "abc",
    )


def test_hyperfine():
    assert values_of(HYPERFINE) == {("make", "time"): 2, ("make", "cpu_time"): 0.75}


@pytest.mark.parametrize("code", [3, None])
def test_hyperfine_failed_command_has_no_timing(code):
    assert values_of({"results": [MAKE | {"exit_codes": [0, code, 0]}]}) == {("make", "time"): None}


def test_hyperfine_parameters_tell_commands_of_one_name_apart():
    commands = [MAKE | {"parameters": {"jobs": jobs}} for jobs in "14"]
    assert {name for name, _ in values_of({"results": commands})} == {"make[jobs=1]", "make[jobs=4]"}


def test_hyperfine_schema_2():
    run = {"time_wall_clock": {"value": 2, "unit": "second"}, "instructions": {"value": 70}, "exit_code": 0}
    command = {"command": "make -j", "name": "build", "measurements": [run]}
    assert values_of({"results": [command]}) == {("build", "time"): 2, ("build", "instructions"): 70}
    command["measurements"].append(run | {"exit_code": 1})
    assert values_of({"results": [command]}) == {("build", "time"): None}


def test_bencher_units_are_conventions():
    measures = {
        "Latency": {"value": 5, "lower_value": 1, "upper_value": 1},
        "throughput": {"value": 2},
        "Gas Used": {"value": 0},
    }
    assert {
        metric: (result.unit, result.lower_is_better, result.interval)
        for (_, metric), result in results_of({"a": measures}).items()
    } == {"time": ("s", True, None), "throughput": ("1/s", False, None), "gas_used": ("count", True, None)}
    assert results_of(JSON["bencher"])["save", "time"].interval == near((40e-9, 70e-9))


def test_bencher_version_1():
    variant = {"parameters": {"n": 2}, "measures": {"latency": {"value": 5, "p99": 9}}}
    assert values_of({"a": [variant]}) == near({("a[n=2]", "time"): 5e-9, ("a[n=2]", "time_p99"): 9e-9})


@pytest.mark.parametrize(
    ("margin", "interval"),
    [(1, (9, 11)), ("± 2", (8, 12)), ("+/- 500 ms", (9.5, 10.5)), ("5%", (9.5, 10.5)), ("3..4", None)],
)
def test_custom_json_ranges(margin, interval):
    assert (
        results_of([{"name": "a", "value": 10, "unit": "s", "range": margin}])["a", "time"].interval
        == interval
    )


def test_higher_is_better_turns_what_the_file_leaves_open():
    table = "name,value,unit\nboot,1,s\nquality,9,points\n"
    assert [result.lower_is_better for result in results_of(table, higher_is_better=True).values()] == [
        True,
        False,
    ]
    assert not results_of(JSON["custom-json"], higher_is_better=True)["bundle", "bytes"].lower_is_better


def test_csv_needs_no_header():
    assert values_of("boot,2,ms\nsize,3,kB\n") == {("boot", "time"): 0.002, ("size", "bytes"): 3000}


def test_csv_of_several_commits_is_sent_to_import():
    assert "benchgate import" in refusal("commit,name,value,unit\na,boot,1,s\nb,boot,2,s\n")
