import gzip
import io
import os
import subprocess
import sys

import pytest

from benchgate.errors import InvalidInput
from benchgate.formats import document
from benchgate.formats.provenance import normalize_arch, normalize_os
from benchgate.formats.reading import read_results, result_files
from tests.formats.examples import GO, PYTEST
from tests.formats.reading_text import by_key, near, refusal, results_of, values_of, write


def entry(value, unit="s"):
    return [{"name": "boot", "value": value, "unit": unit}]


def test_one_case_in_several_files_is_repeats(tmp_path):
    for index, (value, unit) in enumerate([(1, "s"), (3000, "ms"), (8, "s")]):
        write(tmp_path / f"{index}.json", entry(value, unit))
    [output] = read_results([str(tmp_path / "*.json"), str(tmp_path / "0.json")])
    [result] = output.results
    assert (result.value, result.samples) == (3, [1, 3, 8])


def test_an_error_wins_over_repeats():
    assert results_of(entry(1) + entry(-1) + entry(2))["boot", "time"].error


def test_one_measurement_exported_twice_counts_once(tmp_path):
    sources = [write(tmp_path / name, PYTEST) for name in ("brief.json", "full.json")]
    assert len(read_results(sources)[0].results[0].samples) == 3


def test_repeats_in_different_units_are_refused():
    assert "in 1/s and in B/s" in refusal(entry(1, "ops/s") + entry(1, "MB/s"))


def test_a_folder_may_hold_other_files_but_no_damaged_results(tmp_path):
    write(tmp_path / "deep" / "go.txt", GO)
    write(tmp_path / "notes.txt", "nothing here")
    write(tmp_path / "plot.svg", "<svg/>")
    assert [output.harness for output in read_results([str(tmp_path)])] == ["go"]
    assert {path.name for path in result_files([str(tmp_path), "-", "absent"])} == {"go.txt", "notes.txt"}
    write(tmp_path / "cut.json", '{"benchmarks": [')
    with pytest.raises(InvalidInput, match=r"cut\.json: the JSON is truncated"):
        read_results([str(tmp_path)])


def test_stale_files_are_left_out(tmp_path):
    os.utime(write(tmp_path / "old.json", entry(1)), (100, 100))
    os.utime(write(tmp_path / "new.json", entry(2)), (300, 300))
    assert by_key(read_results([str(tmp_path)], written_since=200))["boot", "time"].value == 2
    with pytest.raises(InvalidInput, match="this run did not write it"):
        read_results([str(tmp_path)], written_since=400)


def test_a_failed_build_is_kept_beside_other_files_results(tmp_path):
    sources = [write(tmp_path / "a.txt", GO), write(tmp_path / "b.txt", "FAIL\tshop/tax [build failed]\n")]
    assert "FAIL shop/tax [build failed]" in [output.failure for output in read_results(sources)]


def test_brackets_in_a_files_name_are_no_glob(tmp_path):
    assert read_results([write(tmp_path / "run[1].json", entry(1))])


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(GO.encode())))
    assert read_results(["-"])[0].harness == "go"


@pytest.mark.parametrize("name", ["absent.json", "x" * 5000, ""], ids=["absent", "too long", "empty folder"])
def test_a_source_without_files_is_named(tmp_path, name):
    with pytest.raises(InvalidInput, match=f"{tmp_path.name}.*no such file"):
        read_results([str(tmp_path / name)])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (" \n", "is empty"),
        ("hello\n", "known format"),
        (b"\x89PNG\x00\xff\xfe", "known format"),
        ('{"benchmarks": [{"name": "a", ', "truncated"),
        (GO + '{\n  "benchmarks": [\n', "truncated"),
        ('{"a":' * 100_000, "nested too deeply"),
        (gzip.compress(GO.encode(), mtime=0)[:-20], "gzip data is truncated"),
        (PYTEST | {"benchmarks": []}, "lists no benchmark results"),
        (PYTEST | {"benchmarks": [{"name": "a"}]}, "`stats`"),
        ("Name (time in us)   Min   Max\n", "--benchmark-json"),
        ("FAIL\tshop/tax [build failed]\n", "failed before it gave any result"),
    ],
    ids=range(11),
)
def test_bad_input_names_its_cause(content, cause):
    assert cause in refusal(content)


def test_an_unknown_format_lists_the_known_ones():
    with pytest.raises(InvalidInput, match="hyperfine"):
        results_of(GO, format_name="golang")


def test_unpacking_is_bounded(monkeypatch):
    monkeypatch.setattr(document, "_MOST_UNPACKED_BYTES", 1 << 20)
    assert "unpacks to more than 1 MiB" in refusal(gzip.compress(b" " * (2 << 20)))


@pytest.mark.parametrize("value", [float("nan"), float("inf"), -0.5, None])
def test_a_time_that_is_no_time_is_an_error(value):
    result = results_of(entry(value))["boot", "time"]
    assert (result.value, bool(result.error), result.skipped) == (None, True, False)


def test_a_windows_code_page_is_decoded():
    assert values_of("name,value,unit\ngröße,2,µs\n".encode("cp1252")) == near({("größe", "time"): 2e-6})


def test_platforms_have_one_spelling():
    systems = ["Darwin", "macOS 14.1", "Microsoft Windows 11", "Linux-6.1-x86_64", "FreeBSD 14"]
    assert list(map(normalize_os, systems)) == ["darwin", "darwin", "windows", "linux", "freebsd"]
    assert list(map(normalize_arch, ["AMD64", "Arm64", "i686", "s390x"])) == [
        "x86_64",
        "aarch64",
        "x86",
        "s390x",
    ]


def test_reading_imports_no_heavy_library(tmp_path):
    script = (
        "import sys; from benchgate.formats.reading import *; read_results(sys.argv[1:]); print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, write(tmp_path / "a.json", PYTEST)]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "pandas", "pyarrow", "ddsketch"} & set(modules)
