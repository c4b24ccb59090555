import json

import pytest

from tests.formats.examples import (
    CATCH2,
    CATCH2_XML,
    GOOGLE,
    GOOGLE_TEXT,
    catch2_benchmark,
    catch2_row,
    catch2_table,
)
from tests.formats.reading_text import near, outputs_of, refusal, results_of, values_of


def google(*rows):
    return {"context": {}, "benchmarks": list(rows)}


def test_google_repetitions_are_samples_and_aggregates_are_no_cases():
    mean = {"name": "BM_Fill/n:8_mean", "run_type": "aggregate", "real_time": 5.0}
    fit = {"name": "BM_Fill_BigO", "run_type": "aggregate", "aggregate_name": "BigO", "real_coefficient": 1.0}
    results = results_of(google(*GOOGLE["benchmarks"], mean, fit))
    assert set(results) == {("BM_Fill/n:8", "time"), ("BM_Fill/n:8", "cpu_time")}
    assert results["BM_Fill/n:8", "time"].samples == near([2e-6, 4e-6, 9e-6])
    assert results["BM_Fill/n:8", "time"].parameters == {"n": "8"}


def test_google_aggregates_alone_and_without_run_type():
    times = {
        "BM_A_mean": 12,
        "BM_A_median": 10,
        "BM_A_stddev": 1,
        "BM_A_max": 20,
        "BM_A_RMS": 0,
        "BM_mean": 3,
    }
    results = results_of(google(*({"name": name, "real_time": time} for name, time in times.items())))
    assert {name: result.value for (name, _), result in results.items()} == near(
        {"BM_A": 10e-9, "BM_mean": 3e-9}
    )
    assert results["BM_A", "time"].interval == near((9e-9, 11e-9))


def test_google_errors_and_skips_are_not_zeros():
    broken = {"name": "BM_A", "real_time": 0, "error_occurred": True, "error_message": "no disk"}
    left_out = {"name": "BM_B", "real_time": 0, "skipped": True, "skip_message": "no GPU"}
    found = [(each.value, each.error, each.skipped) for each in results_of(google(broken, left_out)).values()]
    assert found == [(None, "no disk", False), (None, "no GPU", True)]


def test_google_counters():
    row = {
        "name": "BM_A",
        "real_time": 1,
        "threads": 2,
        "bytes_per_second": 5,
        "LookupRate": 6,
        "miss_rate": 7,
        "odd": 0,
    }
    text = json.dumps(google(row), indent=2).replace('"odd": 0', '"odd": -nan')
    assert {
        metric: (each.unit, each.lower_is_better, each.skipped)
        for (_, metric), each in results_of(text).items()
    } == {
        "time": ("s", True, False),
        "throughput": ("B/s", False, False),
        "lookup_rate": ("1/s", False, False),
        "miss_rate": ("count", True, False),
        "odd": ("count", True, True),
    }


def test_google_console():
    name = "BM_Map<int, int>/8"
    assert values_of(GOOGLE_TEXT) == near(
        {(name, "time"): 12.5e-9, (name, "cpu_time"): 12e-9, ("BM_Disk", "time"): None}
    )


@pytest.mark.parametrize("text", [CATCH2, CATCH2_XML], ids=["console", "xml"])
def test_catch2_takes_the_mean_under_its_sections(text):
    [result] = outputs_of(text)[0].results
    assert result.name == "queue/when full/push 100"
    assert (result.value, *result.interval) == near((1.5e-6, 990e-9, 2e-6))


@pytest.mark.parametrize("trim", [str, str.rstrip])
@pytest.mark.parametrize(
    ("wrapped", "name"),
    [
        (["fill a table that already holds", "500"], "fill a table that already holds 500"),
        (["an_identifier_too_long_for_the_col-", "umn"], "an_identifier_too_long_for_the_column"),
        (["std::map<std::string, long>::", "insert"], "std::map<std::string, long>::insert"),
    ],
)
def test_catch2_joins_wrapped_names(wrapped, name, trim):
    text = catch2_table("t") + catch2_benchmark("first") + catch2_benchmark(*wrapped)
    assert [key for key, _ in values_of("".join(trim(line) + "\n" for line in text.splitlines()))] == [
        "t/first",
        f"t/{name}",
    ]


def test_catch2_generators_are_cases_and_a_second_run_is_repeats():
    run = (catch2_table("t") + catch2_benchmark("a")) * 2 + "=" * 79 + "\n"
    assert {name: len(each.samples) for (name, _), each in results_of(run * 2).items()} == {
        "t/a": 2,
        "t/a #2": 2,
    }


def test_catch2_prints_inside_a_row():
    text = catch2_benchmark("a", mean="2 m").replace(" " * 36, " " * 36 + "loaded 3 rows\n", 1)
    assert values_of(catch2_table("t") + "noise\n" + text) == {("t/a", "time"): 120}


def test_catch2_failures_and_the_shifted_columns_after_them():
    text = catch2_table("t") + f"{'early':<37}Benchmark failed (f(1) threw) \n"
    text += catch2_row("late", "100", "5", "1 ms") + "\nbench.cpp:9: FAILED:\n  REQUIRE( false )\n\n"
    text += (
        catch2_table("u")
        + "    next      100       20 \n3.1 ms       7 ns    6 ns \n8 ns     1 ns    1 ns \n2 ns  \n"
    )
    [output] = outputs_of(text)
    assert {result.name: result.value for result in output.results} == near(
        {"t/early": None, "t/late": None, "u/next": 7e-9}
    )
    assert (output.results[0].error, output.failure) == ("f(1) threw", "an assertion failed at bench.cpp:9")


def test_catch2_without_analysis():
    text = (
        catch2_table("t", analysed=False)
        + catch2_row("a 1", "100", "5", "3 ms")
        + catch2_row("b", "100", "5", "0 ns")
    )
    assert values_of(text) == near({("t/a 1", "time"): 3e-3, ("t/b", "time"): 0})


def test_catch2_xml_failure():
    [output] = outputs_of(
        CATCH2_XML.replace("<mean ", '<failed message="threw" ').replace('failures="0"', 'failures="1"')
    )
    assert (output.results[0].error, output.failure) == ("threw", "failed assertions: 1")


def test_catch2_xml_expands_no_entity_and_bounds_nesting():
    with_entity = CATCH2_XML.replace("?>", '?><!DOCTYPE a [<!ENTITY e "x">]>').replace("push", "&e;")
    assert "undefined entity" in refusal(with_entity)
    nested = CATCH2_XML.replace("<Section ", "<Section>" * 5000 + "<Section ").replace(
        "</Section>", "</Section>" * 5001
    )
    assert "nested too deeply" in refusal(nested)
