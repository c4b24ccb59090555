import os
import shlex
import sys

import pytest

from benchgate.client.submitting import ReadOptions
from benchgate.errors import InvalidInput
from benchgate_runner.drivers.driver import DriverError
from benchgate_runner.drivers.template import TemplateDriver
from benchgate_runner.harness import Harness
from tests.support.driven import assert_turns_match_the_suite, results_of

NAMES = ["sum", "sum/1", """it's  "$(touch x)" `touch x`; * \\ {name}""", "a+b (x|y) [1]"]
HARNESS = f"""import argparse, json, re
parser = argparse.ArgumentParser()
for flag, default in dict(name="", filter="", iterations=9, repeats=3, out="/dev/stdout").items():
    parser.add_argument("--" + flag, default=default, type=type(default))
given = parser.parse_args()
rows = [
    dict(name=name, run_type="iteration", real_time=given.iterations, time_unit="s")
    for name in {NAMES!r} if given.name in ("", name) and re.search(given.filter, name)
]
if rows:
    json.dump(dict(context={{}}, benchmarks=rows * given.repeats), open(given.out, "w"))
"""
RUN = f"{shlex.quote(sys.executable)} -S bench.py"


def driver_of(tmp_path, template, suite=RUN, **options):
    (tmp_path / "bench.py").write_text(HARNESS)
    harness = Harness(shlex.split(suite), one_command=template, **options)
    return harness.driver(harness.site(tmp_path, os.environ, tmp_path))


@pytest.mark.parametrize(
    "choice",
    [
        "--name {name}",
        "'--name={name}'",
        '--name="{name}"',
        '--name "$(printf %s {name})"',
        "--filter={pattern} --out ${NOWHERE:-/dev/stdout} | awk '{ print }'",
    ],
)
def test_a_name_arrives_whole_wherever_its_placeholder_stands(tmp_path, choice):
    driver = driver_of(tmp_path, f"{RUN} {choice}")
    assert assert_turns_match_the_suite(driver) == NAMES
    for name in (NAMES[0], NAMES[2]):
        assert results_of(driver, *driver.part_of_suite([name])) == {(name, "time")}
    assert not (tmp_path / "x").exists()


def test_a_second_shell_may_take_the_name_as_an_argument(tmp_path):
    driver = driver_of(tmp_path, f"""sh -c '{RUN} --name "$1"' sh {{name}}""")
    assert driver.turn(NAMES[2], 1, 1).results[0].name == NAMES[2]


def test_the_length_is_that_of_a_turn_and_cannot_stand_for_the_suites(tmp_path):
    driver = driver_of(tmp_path, RUN + " --name {name} --iterations {iterations} --repeats={repeats}")
    assert list(driver.turn("sum", 40, 2).results[0].samples) == [40, 40]
    with pytest.raises(DriverError, match="own numbers are unknown"):
        driver.part_of_suite(["sum"])


def test_a_results_file_is_read_only_if_the_turn_wrote_it(tmp_path):
    run = f"{RUN} --out out.json"
    driver = driver_of(tmp_path, run + " --filter {pattern}", run, output_paths=["out.json"])
    assert assert_turns_match_the_suite(driver) == NAMES
    with pytest.raises(DriverError):
        driver_of(tmp_path, "true {name}", run, output_paths=["out.json"]).turn(NAMES[-1], 1, 1)


def test_only_the_benchmarks_of_a_distribution_give_percentiles(tmp_path):
    driver = driver_of(tmp_path, RUN + " --name {name}", reading=ReadOptions(distribution=("sum",)))
    assert any(each.quantile for each in driver.turn("sum", 1, 1).results)
    assert [each.metric for each in driver.turn(NAMES[-1], 1, 1).results] == ["time"]


def test_a_failing_command_gives_its_last_words(tmp_path):
    with pytest.raises(DriverError, match="status 3: no sum here"):
        driver_of(tmp_path, "echo no {name} here >&2; exit 3").turn("sum", 1, 1)


def test_a_template_comes_before_a_recognised_harness(tmp_path):
    assert isinstance(driver_of(tmp_path, "./one {name}", "go test -bench ."), TemplateDriver)


@pytest.mark.parametrize(
    ("template", "reason"),
    [
        ("make bench N={iterations} ${name}", "needs {name} or {pattern}"),
        ("make bench {name} {count}", "unknown placeholder {count}"),
        ("./one '{name}", "no closing quotation"),
        ("cd bench && /bin/bash -ec './one {name}'", "second shell"),
        ("cd bench;eval ./one {pattern}", "second shell"),
    ],
)
def test_a_mistaken_template_is_refused_at_once(template, reason):
    with pytest.raises(InvalidInput, match=reason):
        Harness(["make"], one_command=template)
