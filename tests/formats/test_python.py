import copy
import math

import pytest

from benchgate.formats.model import Machine
from benchgate.formats.reading import read_results
from tests.formats.examples import ASV, PYPERF, PYTEST
from tests.formats.reading_text import by_key, outputs_of, refusal, results_of, values_of, write


def test_pytest_rounds_and_facts():
    [output] = outputs_of(PYTEST)
    [result] = output.results
    assert (result.name, result.value, result.samples) == ("test_io.py::test_load[2]", 0.2, [0.1, 0.9, 0.2])
    assert result.parameters == {"copies": "2"}
    assert (output.context, output.machine) == (
        {"os": "darwin", "arch": "aarch64"},
        Machine(("Apple M2",), 8),
    )
    assert output.toolchain == {"python": "3.12.1"}


@pytest.mark.parametrize("data", [[], [0.9], [0.9, 0.9, "..."]])
def test_pytest_without_all_rounds_gives_the_median_and_quartiles(data):
    file = copy.deepcopy(PYTEST)
    file["benchmarks"][0]["stats"]["data"] = data
    [result] = results_of(file).values()
    assert (result.value, result.samples, result.interval) == (0.2, (), (0.15, 0.5))


def test_pytest_names_lose_addresses():
    file = copy.deepcopy(PYTEST)
    file["benchmarks"][0]["fullname"] = "t.py::test[<Cart object at 0x7f12ab>]"
    assert list(values_of(file)) == [("t.py::test[<Cart object>]", "time")]


def test_asv_has_a_case_for_each_combination():
    [output] = outputs_of(ASV)
    assert [(result.name, result.value, result.interval) for result in output.results] == [
        ("io.Suite.time_read('csv')", 2, (1.5, 2.5)),
        ("io.Suite.time_read('json')", 4, (3.5, 4.5)),
    ]
    assert (output.origin.commit, output.origin.unix_time) == ("abc123", 1.7e9)
    assert output.machine == Machine(("Example CPU",), 4)


def test_asv_null_is_a_failure_and_nan_a_skip():
    results = results_of(
        ASV | {"results": {"time_a": [[None, math.nan], [["1", "2"]]], "time_b": [None, [["1", "2"]]]}}
    )
    assert {name: (result.value, result.skipped) for (name, _), result in results.items()} == {
        "time_a(1)": (None, False),
        "time_a(2)": (None, True),
        "time_b(1)": (None, False),
        "time_b(2)": (None, False),
    }


def test_asv_version_1():
    entries = {"a.mem_list": 64, "a.peakmem_list": [128], "a.time_b": {"result": [2], "samples": [[1, 2, 4]]}}
    assert values_of({"commit_hash": "abc", "results": entries}) == {
        ("a.mem_list", "bytes"): 64,
        ("a.peakmem_list", "peak_bytes"): 128,
        ("a.time_b", "time"): 2,
    }


def test_asv_units_and_parameter_names_come_from_its_listing(tmp_path):
    write(
        tmp_path / "benchmarks.json", {"version": 2, "track_size": {"unit": "kB", "param_names": ["level"]}}
    )
    write(tmp_path / "box" / "abc12345-py.json", ASV | {"results": {"track_size": [[3], [["9"]]]}})
    result = by_key(read_results([str(tmp_path)]))["track_size(9)", "bytes"]
    assert (result.value, result.parameters) == (3000, {"level": "9"})


def test_asv_environments_of_one_commit_stay_apart(tmp_path):
    for name in ("py3.11", "py3.12"):
        write(tmp_path / f"abc12345-{name}.json", ASV | {"env_name": name})
    assert [output.context["environment"] for output in read_results([str(tmp_path)])] == ["py3.11", "py3.12"]


def test_asv_combinations_are_bounded():
    assert "time_a: its results do not match" in refusal(
        ASV | {"results": {"time_a": [None, [["1", "2"]] * 60]}}
    )


def test_pyperf_leaves_out_warm_ups_and_inherits_metadata():
    [output] = outputs_of(PYPERF)
    assert [(result.name, result.samples) for result in output.results] == [("boot", [0.1, 0.3, 0.2])]
    assert (output.context, output.machine.processor_count) == ({"os": "darwin", "arch": "aarch64"}, 8)


def test_pyperf_memory():
    benchmark = {"metadata": {"name": "own", "unit": "byte"}, "runs": [{"values": [4096]}]}
    assert values_of(PYPERF | {"benchmarks": [benchmark]}) == {("own", "peak_bytes"): 4096}
