"""The ways in which input could be read wrongly without a word, each tried across readers."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.errors import InvalidInput
from benchgate.formats.harnesses import FORMATS
from benchgate.formats.histories import read_history
from benchgate.formats.reading import read_results
from tests.formats.examples import (
    CATCH2,
    CATCH2_XML,
    EVERY,
    GO,
    GOOGLE,
    GOOGLE_TEXT,
    IPS,
    JMH,
    PYPERF,
    PYTEST,
    TINYBENCH,
)
from tests.formats.reading_text import by_key, near, outputs_of, refusal, results_of, values_of, write

SCAN = "scan  time:   [1.0 ns 1.1 ns 1.2 ns]\n"


def names_of(content):
    return list(dict.fromkeys(name for name, _ in results_of(content)))


def hertz(*names, rate=100):
    return "".join(f"{name} x {rate} ops/sec ±1.00% (9 runs sampled)\n" for name in names) + "Fastest is it\n"


def target(name, digit):
    return f"     Running benches/{name}.rs (target/release/deps/{name}-{digit * 16})\n{SCAN}"


def libtest(*names):
    return "running 2 tests\n" + "".join(f"test {name} ... bench: 5 ns/iter (+/- 1)\n" for name in names)


def with_extras(*extras):
    return [{"name": "a", "value": 1, "extra": each} for each in extras]


def vitest(*benchmarks):
    return {"files": [{"groups": [{"fullName": "a.ts", "benchmarks": list(benchmarks)}]}]}


@pytest.mark.parametrize(
    ("content", "endings"),
    [
        (f"Suite: small\n{hertz('a')}== large ==\n{hertz('a')}", ["a[suite=small]", "a[suite=large]"]),
        (hertz("a", "b") + hertz("a", "c"), ["a[list=1]", "b", "a[list=2]", "c"]),
        (f"## few\n{IPS}## many\n{IPS}", ["[suite=few]", "[suite=many]"]),
        (f"few\n{TINYBENCH}many\n{TINYBENCH}", ["[suite=few]", "[suite=many]"]),
        (f"codec: zip\n{GO}codec: none\n{GO}", ["[codec=zip]", "[codec=none]"]),
        (GO + GO.replace("-8 ", "-2 "), ["-8", "-2"]),
        (target("one", "a") + target("two", "b"), ["one::scan", "two::scan"]),
        (target("bench", "a") + target("bench", "b"), ["[target=bench]", "[target=bench #2]"]),
        (
            "".join(f"Running /ci/{each}/bench\n{GOOGLE_TEXT.rpartition('BM_Disk')[0]}" for each in "ab"),
            ["[program=a/bench]", "[program=b/bench]"],
        ),
        (CATCH2_XML + CATCH2_XML.replace('"bench"', '"other"'), ["[program=bench]", "[program=other]"]),
        (
            "".join(f"{'~' * 79}\n{each} is a Catch2 v3.5 host application.\n{CATCH2}" for each in "ab"),
            ["[program=a]", "[program=b]"],
        ),
        ([JMH[0] | {"jvmArgs": [each]} for each in ("-Xint", "-Xcomp")], ["=-Xint]", "=-Xcomp]"]),
        (
            "\n".join(
                json.dumps(PYTEST | {"machine_info": {"python_version": each}}) for each in ("3.9", "3.13")
            ),
            ["[python=3.9]", "[python=3.13]"],
        ),
        (vitest({"name": "a", "mean": 1}, {"name": "a", "mean": 1}), ["[occurrence=1]", "[occurrence=2]"]),
        (
            [{"name": "a", "value": 1, "codec": each} for each in ("zip", "lz4")],
            ["[codec=zip]", "[codec=lz4]"],
        ),
        (
            "name,size,run,value\na,1234,1,1\na,1234,2,1\na,99,3,1\nb,5,4,1\n",
            ["[size=1234]", "[size=99]", "b"],
        ),
        ("name,index,value\na,btree,1\na,hash,1.1\n", ["[index=btree]", "[index=hash]"]),
        ("name,loss,value\na,0.5%,1\na,5%,1.1\n", ["[loss=0.5%]", "[loss=5%]"]),
        ({"results": [{"command": "a", "times": [each]} for each in (1, 2)]}, ["=1]", "=2]"]),
        (libtest("a", "b") + libtest("a", "c"), ["a[list=1]", "b", "a[list=2]", "c"]),
        (f"few\nStarting\n{hertz('a')}many\nStarting\n{hertz('a')}", ["[suite=few]", "[suite=many]"]),
        (hertz(*"abac"), ["a[list=1]", "b", "a[list=2]", "c"]),
        ("".join(SCAN.replace("scan", each) for each in "abac"), ["a[list=1]", "b", "a[list=2]", "c"]),
        ("name,id,value\na,q1,1\na,q2,1.1\n", ["[id=q1]", "[id=q2]"]),
        ("name,host,run,value\na,db1,1,1\na,db1,2,1\na,db2,1,1.1\n", ["[host=db1]", "[host=db2]"]),
        ("name,fill,value\na,0.125,1\na,0.375,1.1\n", ["[fill=0.125]", "[fill=0.375]"]),
        ("name,alpha,value\na,0.333,1\na,0.667,1.1\n", ["[alpha=0.333]", "[alpha=0.667]"]),
        (with_extras("gzip", "zstd"), ["[label=gzip]", "[label=zstd]"]),
        (
            with_extras("threads: 1\nmean: 1.23 ms", "threads: 1\nmean: 1.31 ms", "4 threads, 17 samples"),
            ["[threads=1]", "[threads=4]"],
        ),
        (with_extras({"codec": "zip"}, {"codec": "lz4"}), ["[codec=zip]", "[codec=lz4]"]),
        (PYPERF | {"benchmarks": PYPERF["benchmarks"] * 2}, ["[occurrence=1]", "[occurrence=2]"]),
        (
            "\n".join(
                json.dumps(PYPERF | {"metadata": {"name": "timeit", "timeit_stmt": each}}) for each in "fg"
            ),
            ["[statement=f]", "[statement=g]"],
        ),
    ],
    ids=range(32),
)
def test_namesakes_are_told_apart(content, endings):
    names = names_of(content)
    assert len(names) == len(endings)
    assert all(map(str.endswith, names, endings)), names


@pytest.mark.parametrize(
    "content",
    [
        f"> node bench.js\n{hertz('a')}Done\n{hertz('a')}Done\n",
        f"Run 1\n{hertz('a')}Run 2\n{hertz('a')}",
        f"seed: 17\n{GO}seed: 18\n{GO}",
        f"dir: /tmp/a1\n{GO}dir: /tmp/b2\n{GO}",
        "BenchmarkA\nn: 1\nBenchmarkA-8 \t5\t2 ns/op\nn: 5\nBenchmarkA-8 \t5\t3 ns/op\n",
        target("one", "a") * 2,
        "name,value,trial,host,when,rss\na,1,1,fv-az12-345,2024-01-01,10232\na,2,2,fv-az7-81,2024-01-02,10871\n",
        "name,value,unit\na,900,ms\na,1,ms\na,1.1,ms\n",
        f"built in 512ms\n{hertz('a')}built in 498ms\n{hertz('a')}",
        f"(node:4711) Warning: old\n{hertz('a')}(node:4790) Warning: old\n{hertz('a')}",
        f"port: 40211\n{GO}port: 40377\n{GO}",
        f"server: 127.0.0.1:40211\n{GO}server: 127.0.0.1:40377\n{GO}",
        "name,value,memory_mb,retries\na,1,12,0\na,1.1,13,1\n",
        libtest("a") * 2,
        f"Installed\nParsing\n{hertz('a')}Heap: 12 MB\nParsing\n{hertz('a')}Heap: 14 MB\n",
        "name,value,job_id\na,1,4711\na,1.1,4712\n",
        "name,value,id,host,load\na,1,run-1,runner-3,0.873\na,1.1,run-2,runner-7,0.412\n",
        "name,value,id,build\na,1,1,cafe12\na,1.1,2,3fa9c1\n",
        with_extras("12 samples", "13 samples", "best of 5", "iterations: 200\ncpu: 1.5 ns", None),
        with_extras("Run 1", "Run 2"),
        "\n".join([json.dumps(PYPERF)] * 2),
    ],
    ids=range(21),
)
def test_repeats_stay_repeats(content):
    [name] = names_of(content)
    assert "[" not in name


@pytest.mark.parametrize(
    "content",
    [
        hertz("a") + hertz("a", rate=10),
        "name,value,unit\na,1,ms\na,900,ms\n",
        "BenchmarkA 1 2 ns/op\nBenchmarkB 1 2 ns/op\nBenchmarkA 1 200 ns/op\n",
        "name,metric,value,unit\na,latency,1,ms\na,latency,900,ms\n",
    ],
    ids=range(4),
)
def test_what_cannot_be_repeats_is_named(content):
    assert "cannot be repeats" in refusal(content)


@pytest.mark.parametrize("order", ["abab", "aabb", "aba"])
def test_a_list_that_is_run_again_in_full_or_in_part_is_repeated(order):
    assert names_of(hertz(*order)) == ["a", "b"]


def test_google_benchmarks_of_one_name_are_no_repetitions():
    rows = [{"name": "BM_A", "family_index": family, "real_time": 1e9 + family} for family in (1, 0, 1)]
    assert values_of({"benchmarks": rows}) == near(
        {("BM_A[occurrence=1]", "time"): 1, ("BM_A[occurrence=2]", "time"): 1 + 1e-9}
    )


def test_a_spreadsheets_formats_change_no_name():
    plain = "name,nodes,value,unit\na,1234,1.5,s\na,5678,2.5,s\n"
    saved = "Name;Nodes;Value;Unit\na;1.234;1,5;s\na;5.678,0;2,5;s\nTotal;;4;\n"
    assert (
        values_of(saved)
        == values_of(plain)
        == {("a[nodes=1234]", "time"): 1.5, ("a[nodes=5678]", "time"): 2.5}
    )


def test_programs_are_told_apart_across_files(tmp_path):
    for each in ("list", "map"):
        write(tmp_path / f"{each}.json", GOOGLE | {"context": {"executable": f"./{each}"}})
    assert {name for name, _ in by_key(read_results([str(tmp_path)]))} == {
        "BM_Fill/n:8[program=list]",
        "BM_Fill/n:8[program=map]",
    }


@settings(max_examples=40)
@given(
    st.permutations([("a", size, value) for size in (10, 4096) for value in (size, size + 1)] + [("b", 7, 1)])
)
def test_names_do_not_depend_on_order(rows):
    table = "name,k,value\n" + "".join(f"{name},{size},{value}\n" for name, size, value in rows)
    assert values_of(table) == {("a[k=10]", "value"): 10.5, ("a[k=4096]", "value"): 4096.5, ("b", "value"): 1}


def test_counts_of_two_programs_of_one_name_are_told_apart(tmp_path):
    for each in ("list", "map"):
        write(tmp_path / f"{each}.out", re.sub("(?m)^cmd: .*", f"cmd: ./{each}/bench", EVERY["callgrind"]))
    names = {name for name, _ in by_key(read_results([str(tmp_path)]))}
    assert names == {"bench[program=list/bench]", "bench[program=map/bench]"}


def test_a_case_has_one_name_throughout_a_history(tmp_path):
    rows = "c1,a,1,n/a\nc1,a,2,9\nc2,a,1,1\nc2,a,2,9\nc3,a,1,1\n"
    runs = read_history(write(tmp_path / "h.csv", f"commit,name,size,value\n{rows}"))
    names = [[name for name, _ in by_key(run)] for run in runs]
    assert names == [["a[size=2]"], ["a[size=1]", "a[size=2]"], ["a[size=1]"]]


def test_two_jobs_in_data_js_are_no_repeats(tmp_path):
    benches = [{"name": "A.B", "value": each, "unit": "s"} for each in (6, 7)]
    run = {"commit": {"id": "c1"}, "date": 1, "tool": "benchmarkdotnet", "benches": benches}
    [outputs] = read_history(write(tmp_path / "data.js", {"entries": {"suite": [run]}}))
    assert [name for name, _ in by_key(outputs)] == ["A.B[occurrence=1]", "A.B[occurrence=2]"]


def test_a_history_names_cases_as_submit_does_and_survives_a_clash(tmp_path):
    rows = "c1,a,1,1,s\nc1,a,2,9,s\nc1,b,,1,s\nc1,b,,900,s\n"
    [run] = read_history(write(tmp_path / "h.csv", f"commit,name,size,value,unit\n{rows}"))
    assert {name: (each.value, each.skipped) for (name, _), each in by_key(run).items()} == {
        "a[size=1]": (1, False),
        "a[size=2]": (9, False),
        "b": (None, True),
    }


@pytest.mark.parametrize("name", EVERY)
def test_no_reader_claims_another_formats_example(name):
    for other in FORMATS.keys() - {name}:
        with pytest.raises(InvalidInput, match=r"in a known format|submit that file"):
            outputs_of(EVERY[name], format_name=other)


@pytest.mark.parametrize(
    "content",
    [
        {"context": {}, "benchmarks": [{"name": "a", "iterations": 5}]},
        {"benchmarks": [{"name": "a", "stats": {"mean": 5}}]},
        {"benchmarks": [{"name": "a", "runs": [{"ms": 5}]}]},
        {"Benchmarks": [{"Name": "a", "Ms": 5}]},
        {"results": [{"command": "ls", "status": 0}]},
        {"commit_hash": "abc", "results": {"a": 5}},
        {"a": {"latency": {"value": 5, "unit": "ms"}}},
        [{"name": "PATH", "value": "/bin"}],
        [{"name": "a.txt", "size": 5, "mode": 420}],
        [{"name": "a.txt", "size": 5}],
        [{"name": "web", "running": 3}],
        {"metrics": {"a": {"avg": 1}}},
    ],
    ids=range(12),
)
def test_a_lookalike_is_refused_with_the_way_to_convert_it(content):
    assert '"Other tools"' in refusal(content)


@pytest.mark.parametrize(
    ("content", "option"),
    [
        ('"Benchmark","Mode","Threads","Samples","Score","Unit"\n"a","avgt",1,3,2.0,"ms/op"\n', "-rf json"),
        ("command,mean,stddev,median\nls,1,0,1\n", "--export-json"),
        (
            'Running ./a\nname,iterations,real_time,cpu_time,time_unit,"value"\n"a",1,2,2,ns,7\n',
            "--benchmark_out",
        ),
        ("Method;Job;Name;Value;Mean\nA;Dry;x;3;2 ns\n", "--exporters json"),
        ({"metadata": {}, "test-run": {}}, "-r xml"),
    ],
    ids=range(5),
)
def test_a_known_harnesses_other_output_is_refused_with_the_option(content, option, tmp_path):
    assert option in refusal(content)
    write(tmp_path / "out.txt", content)
    with pytest.raises(InvalidInput, match=option):
        read_results([str(tmp_path)])


@pytest.mark.parametrize(
    ("label", "lower", "is_guess"),
    [
        ("rps", False, False),
        ("GFLOPS", False, False),
        ("hit-ratio", False, False),
        ("accuracy", False, False),
        ("miss-rate", True, False),
        ("errors/s", True, False),
        ("hit-latency", True, False),
        ("score", False, True),
        ("widgets", True, True),
    ],
)
def test_every_reader_takes_a_direction_from_one_table(label, lower, is_guess):
    secondary = {label: {"score": 5, "scoreUnit": "things"}}
    for content in (
        f"BenchmarkA 1 5 {label}\n",
        f"name,value,unit\na,5,{label}\n",
        f"name,metric,value\na,{label},5\n",
        [{"name": "a", "value": 5, "unit": label}],
        {"a": {label: {"value": 5}}},
        {"benchmarks": [{"name": "a", "real_time": 1, label: 5}]},
        {"tags": {"name": "a"}, "stats": {"data": [5], "unit": label}},
        [JMH[0] | {"secondaryMetrics": secondary}],
    ):
        *_, result = results_of(content).values()
        assert (result.lower_is_better, result.is_guess) == (lower, is_guess), content


@pytest.mark.parametrize(
    "stated",
    [
        {"better": "bigger"},
        {"direction": "higher_is_better"},
        {"biggerIsBetter": True},
        {"lower_is_better": False},
    ],
)
def test_a_stated_direction_is_obeyed(stated):
    [(key, word)] = stated.items()
    for content in (
        [{"name": "a", "value": 1, "unit": "s"} | stated],
        f"name,value,unit,{key}\na,1,s,{word}\n",
    ):
        assert not results_of(content)["a", "time"].lower_is_better


def test_a_direction_may_be_a_parameter_but_better_may_not_be_anything():
    assert names_of("name,direction,value\na,read,1\na,write,2\n") == [
        "a[direction=read]",
        "a[direction=write]",
    ]
    assert "line 2: `better` is 'blue'" in refusal("name,better,value\na,blue,1\n")


def test_a_name_hints_at_a_direction_only_as_a_guess():
    result = results_of([{"name": "cache hit rate", "value": 9, "unit": "%"}])["cache hit rate", "percent"]
    assert (result.lower_is_better, result.is_guess) == (False, True)


def test_bare_names_and_sizes_are_size_limits_only_if_the_user_or_another_entry_says_so():
    bare = [{"name": "a.js", "size": 5}]
    assert "--format size-limit" in refusal(bare)
    assert values_of(bare, format_name="size-limit") == {("a.js", "bytes"): 5}
    assert names_of([*bare, {"name": "b.js", "size": 7, "passed": True}]) == ["a.js", "b.js"]


@pytest.mark.parametrize("units", [("MFLOP/s", "GFLOP/s"), ("MFLOPS", "GFLOPS"), ("KOps/s", "MOps/s")])
def test_a_change_of_scale_is_the_same_metric(units):
    small, large = (
        f"name,value,unit\na,{value},{unit}\n" for value, unit in zip((2000, 2), units, strict=True)
    )
    assert values_of(small) == near(values_of(large))


def test_a_rate_that_was_stored_unscaled_under_its_label_starts_a_new_series():
    table = "name,metric,value,unit\na,speed,2,GFLOP/s\nb,speed,2,Mops/s\nc,speed,2,GB/s\n"
    assert [each.basis for each in results_of(table).values()] == ["scaled", "", ""]
    assert results_of("BenchmarkA 1 2 MOps/s\n")["BenchmarkA", "mops_per_second"].basis == "scaled"


def test_a_row_without_a_value_is_reported():
    results = results_of("name,value,unit\na,1,s\nb,,s\nc,n/a,s\n")
    assert [each.skipped for each in results.values()] == [False, True, True]
    assert "no row has a value" in refusal("name,value\na,\n")


def test_jmh_keeps_secondary_metrics_or_lists_them():
    units = {"Malloc (total)": "K", "Wall": "ms", "hits": "#", "gc.count": "counts", "p0.99": "ms/op"}
    metrics = {label: {"score": 2, "scoreUnit": unit} for label, unit in units.items()}
    [output] = outputs_of([JMH[0] | {"secondaryMetrics": metrics}])
    assert {each.metric: each.value for each in output.results[1:]} == {"malloc_total": 2000, "wall": 0.002}
    assert output.left_out[0].endswith(": hits, gc.count")


@pytest.mark.parametrize("stats", [{"mean": 9, "median": 2}, {"latency": {"mean": 9, "p50": 2}}])
def test_vitest_gives_its_median_where_it_has_one(stats):
    result = results_of(vitest({"name": "a"} | stats))["a.ts > a", "time"]
    assert (result.value, result.basis) == (near(0.002), "median")
