import json

import pytest

from benchgate.errors import InvalidInput
from benchgate.formats.histories import read_history
from benchgate.formats.model import Machine
from tests.formats import examples
from tests.formats.reading_text import by_key, near, outputs_of, write

GO_NAME = "BenchmarkTotal/items=10 (example.com/shop/cart)"


def run(tool, benches, commit="c1", date=1000):
    return {"commit": {"id": commit}, "date": date, "tool": tool, "benches": benches}


def bench(name, value, unit, **more):
    return {"name": name, "value": value, "unit": unit, **more}


def data_js(folder, suites):
    data = {"lastUpdate": 1, "repoUrl": "https://example.com/o/r", "entries": suites}
    return write(folder / "data.js", f"window.BENCHMARK_DATA = {json.dumps(data, indent=2)}")


@pytest.mark.parametrize(
    ("tool", "benches", "submitted"),
    [
        ("pytest", [bench("test_io.py::test_load[2]", 5, "iter/sec", range="stddev: 0.1")], examples.PYTEST),
        ("jmh", [bench('shop.Cart.total ( {"size":"10","kind":"list"} )', 2, "ms/op")], examples.JMH),
        ("benchmarkdotnet", [bench("Shop.Cart.Total(N: 5)", 20, "ns")], examples.DOTNET),
        ("benchmarkjs", [bench("slow", 0.5, "ops/sec", range="±1%")], examples.BENCHMARKJS),
        ("cargo", [bench("codec::unpack", 75, "ns/iter")], examples.LIBTEST),
        ("customSmallerIsBetter", examples.JSON["custom-json"], examples.JSON["custom-json"]),
        (
            "googlecpp",
            [
                bench(f"BM_Fill/n:8{suffix}", 4, "us/iter", extra="cpu: 1 us")
                for suffix in ("", "_mean", "_stddev")
            ],
            examples.GOOGLE,
        ),
        (
            "go",
            [
                bench(GO_NAME, 2200, "ns/op\t 64 B/op", extra="9 times\n8 procs"),
                bench(f"{GO_NAME} - B/op", 64, "B/op"),
            ],
            examples.GO,
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_data_js_continues_the_series_that_submit_gives(tmp_path, tool, benches, submitted):
    [[imported]] = read_history(data_js(tmp_path, {"Benchmark": [run(tool, benches)]}))
    [output] = outputs_of(submitted)
    assert (imported.harness, imported.machine) == (output.harness, Machine())
    assert imported.results
    for key, result in by_key([imported]).items():
        same = by_key([output])[key]
        assert (result.unit, result.lower_is_better, result.value) == (
            same.unit,
            same.lower_is_better,
            near(same.value),
        )
        assert len(result.samples) <= 1


def test_data_js_runs_are_oldest_first_and_may_share_a_commit(tmp_path):
    runs = [
        run("customBiggerIsBetter", [bench("a", 1, "points")], *when)
        for when in [("c2", 3000), ("c1", 1000), ("c1", 2000)]
    ]
    data_js(tmp_path, {"Benchmark": runs})
    outputs = [output for [output] in read_history(str(tmp_path))]
    assert [(output.origin.commit, output.origin.unix_time) for output in outputs] == [
        ("c1", 1),
        ("c1", 2),
        ("c2", 3),
    ]
    assert (outputs[0].origin.repository, outputs[0].results[0].lower_is_better) == (
        "https://example.com/o/r",
        False,
    )


def test_data_js_suites_are_separate_series_only_where_they_overlap(tmp_path):
    suites = {
        suite: [run("cargo", [bench(name, 1, "ns/iter")])]
        for suite, name in [("Linux", "a"), ("macOS", "a"), ("Docs", "b")]
    }
    contexts = [output.context for [output] in read_history(data_js(tmp_path, suites))]
    assert contexts == [{"suite": "Linux"}, {"suite": "macOS"}, {}]


def test_truncated_data_js_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match=r"data\.js: the JSON is truncated"):
        read_history(write(tmp_path / "data.js", 'window.BENCHMARK_DATA = {"entries": {'))


def test_asv_folder_is_ordered_by_commit_date(tmp_path):
    write(tmp_path / "results/box/machine.json", {"machine": "box"})
    for commit, date in [("aaaaaaaa", 2000), ("bbbbbbbb", 1000)]:
        write(
            tmp_path / f"results/box/{commit}-py.json", examples.ASV | {"commit_hash": commit, "date": date}
        )
    assert [output.origin.commit for [output] in read_history(str(tmp_path))] == ["bbbbbbbb", "aaaaaaaa"]


def test_conbench_export_is_grouped_by_run(tmp_path):
    earlier = examples.CONBENCH | {"run_id": "run-0", "timestamp": "2024-02-01T00:00:00Z"}
    records = [
        examples.CONBENCH,
        earlier,
        earlier | {"context": {}},
        earlier | {"github": {"repository": "r"}},
    ]
    runs = read_history(write(tmp_path / "export.jsonl", "\n".join(map(json.dumps, records))))
    assert [[output.origin.run_id for output in run] for run in runs] == [["run-0", "run-0"], ["run-1"]]


def test_results_without_commits_are_no_history(tmp_path):
    with pytest.raises(InvalidInput, match="benchgate submit"):
        read_history(write(tmp_path / "one.json", examples.PYTEST))
