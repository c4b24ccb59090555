import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from benchgate_runner.drivers.driver import DriverError
from tests.support.driven import driver_for, results_of

pytestmark = pytest.mark.slow

PYTEST = [sys.executable, "-m", "pytest"]
FEW_PLUGINS = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}  # each takes long to import under Valgrind
WORK = """
def add(count):
    total = 0
    for number in range(count):
        total ^= number
    return total

def grow(values):
    text = ""
    for value in values:
        text += str(value)
    return [{"value": value} for value in values], text
"""
TESTS = """
import os, random, subprocess, work

LEFT_BEHIND = []

def test_add(benchmark):
    LEFT_BEHIND.extend([0.5] * 50)
    work.add(10_000)
    assert benchmark(work.add, count=COUNT) is not None

def test_renewed(benchmark):
    def setup():
        work.add(1000)
        return (), {"count": COUNT}
    benchmark.pedantic(work.add, setup=setup, rounds=3)

def test_grow(benchmark):
    benchmark(work.grow, LEFT_BEHIND + [random.random() for _ in range(random.randrange(300, 600))])

def test_raises(benchmark): benchmark(lambda: 1 / 0)
def test_dies(benchmark): os._exit(1)
def test_served(benchmark):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE):
        benchmark.pedantic(int)

def test_child(benchmark): benchmark.pedantic(os.system, ["true"])
"""


def counts_of(folder, tests, seconds, count, unused=""):
    folder.mkdir()
    files = {"pytest.ini": "", "work.py": unused + WORK, "test_it.py": f"COUNT = {count}\n{TESTS}"}
    driver = driver_for(folder, ["env", "A=b", *PYTEST, "-p", "benchmark"], files, **FEW_PLUGINS)
    counted = driver.count({f"test_it.py::test_{each}": seconds for each in tests})
    return {name.partition("::test_")[2]: work for name, work in counted}


def test_a_count_is_of_the_call_alone_and_moves_only_with_its_work(tmp_path):
    unused = "".join(f"def unused_{number}(): return {number}\n" for number in range(50))
    with ThreadPoolExecutor() as threads:
        counting = threads.submit(
            counts_of, tmp_path / "a", ["raises", "dies", "served", "add", "grow"], 1e-6, 100
        )
        head = counts_of(tmp_path / "a longer path", ["grow", "add", "renewed", "child"], 1e-4, 103, unused)
        base = counting.result()
    assert "ZeroDivisionError" in str(base["raises"])
    assert "other processes" in str(head["child"])
    assert "other processes" in str(base["served"])
    assert "died" in str(base["dies"])
    grown = [*base["grow"].instructions, *head["grow"].instructions]
    assert len(grown) >= 4
    assert max(grown) / min(grown) < 1.002
    assert 1.02 < min(head["add"].instructions) / max(base["add"].instructions) < 1.031
    assert head["renewed"].instructions == pytest.approx(head["add"].instructions, rel=0.05)


def test_a_suite_for_codspeeds_simulation_is_timed_and_counted(tmp_path):
    source = "import pytest\n@pytest.mark.benchmark\ndef test_whole(tmp_path): sum(range(10))\n"
    options = [
        "--codspeed",
        "--codspeed-mode=simulation",
        "--codspeed-warmup-time=0",
        "--codspeed-max-rounds=2",
    ]
    files = {"pytest.ini": "", "test_it.py": source, ".git/HEAD": ""}
    driver = driver_for(tmp_path, [*PYTEST, "-p", "codspeed", *options], files, **FEW_PLUGINS)
    name = "test_it.py::test_whole"
    assert results_of(driver, driver.suite()) == {(name, "time")}
    # pytest's own way to the test takes tens of thousands.
    assert 500 < max(dict(driver.count({name: 1e-6}))[name].instructions) < 10_000
    assert sys.version.split()[0] in driver.toolchain()["python"]


def test_asv_counts_its_timed_calls_without_their_set_up(tmp_path):
    source = f"""{WORK}
class Adding:
    params = [1000]
    def setup(self, count): add(count * 3)
    def time_it(self, count): add(count)
def time_plain(): add(1000)
def track_size(): return 1
"""
    (tmp_path / ".asv-machine.json").write_text(json.dumps({"version": 1, "box": {"machine": "box"}}))
    files = {
        "asv.conf.json": '{"version": 1, "repo": ".", "environment_type": "existing"}',
        "benchmarks/__init__.py": "",
        "benchmarks/a.py": source,
    }
    command = [str(Path(sys.executable).with_name("asv")), "run", "--python=same"]
    driver = driver_for(tmp_path, command, files, HOME=str(tmp_path))
    counted = dict(driver.count(dict.fromkeys(driver.names(), 1e-4)))
    assert counted["a.Adding.time_it(1000)"].instructions == pytest.approx(
        counted["a.time_plain"].instructions, rel=0.02
    )
    assert "not the time of a call" in str(counted["a.track_size"])


def test_counting_without_valgrind_names_the_package(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    driver = driver_for(tmp_path, [*PYTEST, "--benchmark-only"], {})
    with pytest.raises(DriverError, match="install the package valgrind"):
        list(driver.count({"test_it.py::test_it": 1e-3}))
