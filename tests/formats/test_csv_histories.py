import gzip
import io
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from benchgate.errors import InvalidInput
from benchgate.formats.histories import read_history, write_long_csv
from benchgate.formats.model import Origin, Output, Result

POINTS = [
    ("aaa1111", "load[2], cold", "time", 1.5),
    ("aaa1111", "save", "throughput", 1200.25),
    ("bbb2222", "load[2], cold", "time", 2.125),
]
WIDE = 'commit,"load[2], cold [s]",save [ops/s]\naaa1111,1.5,1200.25\nbbb2222,2.125,\n'


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    path = tmp_path_factory.mktemp("history") / "history.csv"

    def read(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_history(str(path))

    return read


def points(runs):
    return [
        (output.origin.commit, each.name, each.metric, each.value)
        for [output] in runs
        for each in output.results
    ]


@pytest.mark.parametrize(
    "content",
    [
        WIDE,
        gzip.compress(WIDE.encode(), mtime=0),
        WIDE.replace("\n", "\r\n").encode("utf-16"),
        WIDE.replace("\n", "\r"),
        "Nightly results, March\n\n" + WIDE.replace("\nbbb", "\n,,\n\nbbb").replace("commit", "Commit"),
        WIDE.replace("1200.25", '"1,200.25"').replace("2.125,", "2.125,n/a"),
        "sep=;\nCOMMIT;load[2], cold [S];save [ops/s];\nAAA1111;1,5;1.200,25;\nBBB2222;2,125;;\n",
        "sha\tload[2], cold (s)\tsave [ops/s]\naaa1111\t1,5\t1 200,25\nbbb2222\t2,125\t-\n",
        'time,commit,build,author,"load[2], cold [s]",save [ops/s]\n'
        "2024.03.02 3:00:00 +0100,bbb2222,8,ann,2.125,\n2024.03.01 3:00:00 +0100,aaa1111,7,bo,1.5,1200.25\n",
        'commit,name,value,unit\naaa1111,"load[2], cold",1.5,s\naaa1111,save,1200.25,ops/s\n'
        'bbb2222,"load[2], cold",2.125,s\nbbb2222,save,,ops/s\n',
    ],
    ids=["clean", "gzip", "utf-16", "cr", "title", "thousands", "semicolons", "tabs", "newest first", "long"],
)
def test_every_way_to_save_it_gives_the_same_points(history, content):
    assert points(history(content)) == POINTS


def test_columns_without_units_are_series_unless_they_describe_the_run(history):
    runs = history("time,commit,branch,fib(20)\n2024-03-01,aaa1111,main,3\n")
    assert points(runs) == [("aaa1111", "fib(20)", "value", 3)]
    assert (runs[0][0].harness, runs[0][0].origin.branch, runs[0][0].origin.unix_time) == (
        "",
        "main",
        1709251200,
    )
    assert points(history("time,commit,a\n45352.5,aaa1111,3\n")) == [("aaa1111", "a", "value", 3)]
    assert points(history("commit,time\naaa1111,0.5\n")) == [("aaa1111", "time", "value", 0.5)]


def test_rows_of_one_commit_are_runs_when_wide_and_repeats_when_long(history):
    assert len(history("commit,a [s]\nc1,1\nc1,2\n")) == 2
    [[output]] = history("commit,name,value,unit\nc1,a,1,s\nc1,a,2,s\n")
    assert output.results[0].samples == [1, 2]


def test_nan_and_negative_times_are_errors(history):
    assert [bool(run[0].results[0].error) for run in history("commit,a [s]\nc1,NaN\nc2,-1\nc3,0\n")] == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("a,b\n1,2\n", "`commit` column"),
        ("commit,a [s]\n", "no row with a value"),
        ('commit,a [s]\nc1,"1,234"\n', r"line 2, column 'a \[s\]': '1,234' is ambiguous"),
        ("commit;a [s]\nc1;1.234\n", "ambiguous"),
        ("commit;a [s]\nc1;1,5\nc2;2.5\n", "line 3.*use one sign"),
        ("commit,a [s]\nc1,1,5\n", "line 2 has 3 cells"),
        ("commit,a [s],b [s]\nc1,1,2\nc2,1", "line 3.*truncated"),
        ("Title\ncommit,a [s]\nc1,#DIV/0!\n", "line 3.*not a number"),
        ("commit,a [s]\n,1\n", "line 2 has no commit"),
        ("commit,a [s]\n1.23E+39,1\n", "rounded the commit"),
        ("commit,a [s]\nc1,1\nTotal,1\n", "is no commit"),
        ("commit,value,unit\nc1,1,s\n", "no `name` column"),
        ("commit,name,value,better\nc1,a,1,up\n", "lower or higher"),
    ],
)
def test_doubt_is_refused_with_its_cause(history, content, cause):
    with pytest.raises(InvalidInput, match=rf"history\.csv: .*{cause}"):
        history(content)


@pytest.mark.parametrize("kind", ["wide", "long"])
def test_a_point_is_kept_in_a_few_bytes(history, kind):
    names, commits = [f"case{number}" for number in range(500)], range(40)
    if kind == "wide":
        rows = [["commit", *names], *([f"c{commit}", *["1.25"] * len(names)] for commit in commits)]
    else:
        rows = [
            ["commit", "name", "value"],
            *([f"c{commit}", name, "1.25"] for commit in commits for name in names),
        ]
    text = "\n".join(map(",".join, rows))
    history("commit,a\nc1,1")  # loads the decoder
    tracemalloc.start()
    runs = history(text)
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(points(runs)) == 20_000
    assert kept / 20_000 < 40


def test_the_whole_file_decides_though_it_is_read_in_pieces(history, monkeypatch):
    monkeypatch.setattr("benchgate.formats.tables._CELLS_PER_BLOCK", 1)
    monkeypatch.setattr("benchgate.formats.tables._CHARACTERS_PER_PIECE", 1)
    rows = "".join(f'c{number}\t"two\r\nlines"\t1.234\r\n' for number in range(100))
    text = f"commit\tname\tvalue\r\n{rows}last\tb\t"
    assert points(history(text + "0,5"))[-2:] == [
        ("c99", "two\r\nlines", "value", 1234),
        ("last", "b", "value", 0.5),
    ]
    with pytest.raises(InvalidInput, match=r"line 202.*not a number"):
        history(text + "fast")


def exported(runs):
    file = io.StringIO(newline="")
    write_long_csv([output for run in runs for output in run], file)
    return file.getvalue()


def test_the_export_holds_no_formula():
    result = Result("=SUM(A1)", "@time", "s", True, None, error="\t-1+1")
    row = exported([[Output("+x", [result], origin=Origin(commit="c1"))]]).splitlines()[1]
    assert row == "c1,'=SUM(A1),'@time,,s,lower,'+x,,,,,,,'\t-1+1"


TEXT = st.text(alphabet="=+-@'\",;% \t\r\naµ1", max_size=5)
WORD = TEXT.filter(bool)
HEAD = (WORD, WORD, st.sampled_from(["s", "B", "count", "1/s", "B/s", "%", "score"]), st.booleans())
RESULT = st.builds(Result, *HEAD, st.floats(0, 1e300)) | st.builds(
    Result, *HEAD, st.none(), error=WORD.map(str.strip).filter(bool), skipped=st.booleans()
)
OUTPUT = st.builds(
    Output,
    TEXT,
    st.lists(RESULT, min_size=1, max_size=3, unique_by=lambda result: (result.name, result.metric)),
    context=st.dictionaries(TEXT, TEXT, max_size=2) | st.just({"os": "linux", "arch": "x86_64"}),
    testbed=TEXT,
    machine_key=TEXT,
)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.lists(
        st.lists(OUTPUT, min_size=1, max_size=2, unique_by=lambda each: each.harness), min_size=1, max_size=3
    )
)
def test_the_export_reads_back_whole(history, runs):
    for index, run in enumerate(runs):
        for output in run:
            output.origin = Origin(commit=f"{index // 2:040x}", run_id=f"={index}")
    assert [
        [replace(each, results=list(each.results)) for each in run] for run in history(exported(runs))
    ] == runs
