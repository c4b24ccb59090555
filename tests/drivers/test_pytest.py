import json
import sys

import pytest

from benchgate_runner.drivers.driver import DriverError
from benchgate_runner.harness import Harness
from tests.support.driven import assert_turns_match_the_suite, driver_for, results_of

PYTEST = [sys.executable, "-m", "pytest"]
QUICK = ["--benchmark-max-time=0.001", "--benchmark-min-rounds=2"]
# Asking py-cpuinfo takes a second.
CONFTEST = """
import pytest
@pytest.hookimpl(optionalhook=True)
def pytest_benchmark_generate_machine_info(): return {}
"""
FILES = {
    "pytest.ini": "[pytest]\npythonpath = .\nmarkers = slow\n",
    "conftest.py": CONFTEST,
    "cart.py": "def total(items): return sum(items)\n",
    "tests/test_other.py": "def test_plain(): pass\n",
    "tests/test_cart.py": """
import pytest
from cart import total

@pytest.fixture
def items(): return [1, 2]

@pytest.mark.parametrize("extra", [0, "a b::c", object()], ids=repr)
def test_total(benchmark, items, extra):
    assert benchmark(total, items=items) == 3

class TestCart:
    def test_pop(self, benchmark):
        benchmark.pedantic(list.pop, setup=lambda: (([1],), {}), rounds=2)

@pytest.mark.slow
def test_slow(benchmark): benchmark(int)

def test_unwanted(benchmark): benchmark(int)

@pytest.mark.skipif(True, reason="not here")
def test_skipped(benchmark): benchmark(int)
""",
}
POP = "tests/test_cart.py::TestCart::test_pop"


def driver_of(tmp_path, source, *options, **variables):
    return driver_for(tmp_path, [*PYTEST, *options], {"pytest.ini": "", "test_it.py": source}, **variables)


def turns_of(driver, *tests, iterations=4):
    names = [f"test_it.py::test_{each}" for each in tests]
    with driver.session(names, seed=7) as session:
        return [session.enter(name) or session.turn(name, iterations, 2) for name in names]


def contents(folder):
    paths = [each for each in folder.rglob("*") if "__pycache__" not in each.parts]
    return {each: each.is_file() and each.read_bytes() for each in paths}


def test_turns_keep_the_filters_and_have_the_names_of_the_suite(tmp_path):
    files = FILES | {"copy/tests/test_cart.py": ""}
    driver = driver_for(
        tmp_path, [*PYTEST, *QUICK, "-m", "not slow", "-k", "not unwanted", "--", "tests"], files
    )
    names = assert_turns_match_the_suite(driver)
    assert len(names) == 4
    edited = ["tests/conftest.py", "copy/conftest.py", *files]
    defining = {name for name in edited if driver.defines(driver.site.folder / name, POP)}
    assert defining - {"conftest.py"} == {"tests/conftest.py", "tests/test_cart.py"}


def test_codspeed_names_start_at_the_repository_and_marked_tests_count(tmp_path):
    marked = "import gc, pytest\n@pytest.mark.benchmark\ndef test_whole(): assert not gc.isenabled()\n"
    files = {f"shop/{name}": text for name, text in (FILES | {"tests/test_marked.py": marked}).items()}
    quick = ["--codspeed-warmup-time=0", "--codspeed-max-rounds=2"]
    driver = driver_for(tmp_path, [*PYTEST, "--codspeed", *quick, "shop"], files | {".git/HEAD": ""})
    assert {"shop/tests/test_marked.py::test_whole", f"shop/{POP}"} < set(
        assert_turns_match_the_suite(driver)
    )
    assert driver.defines(driver.site.folder / "shop/tests/test_cart.py", f"shop/{POP}")
    assert not list(driver.site.folder.rglob(".codspeed"))


def test_only_the_suite_writes_the_users_files(tmp_path):
    writing = "--benchmark-json=own.json --benchmark-autosave --junitxml=junit.xml --log-file=log.txt -n 2"
    files = FILES | {"pytest.ini": FILES["pytest.ini"] + f"addopts = {writing}\n"}
    driver = driver_for(tmp_path, ["env", "PYTHONPATH=lib", *PYTEST, *QUICK, "-k", "pop"], files)
    before = contents(driver.site.folder)
    with driver.session([POP], seed=1) as session:
        session.turn(POP, 1, 1)
    assert results_of(driver, *driver.part_of_suite([POP])) == {(POP, "time")}
    assert contents(driver.site.folder) == before
    assert results_of(driver, driver.suite()) == {(POP, "time")}
    assert json.loads((driver.site.folder / "own.json").read_text())["benchmarks"][0]["fullname"] == POP


def test_chosen_benchmarks_are_not_divided_among_jobs_again(tmp_path):
    # These are the options of pytest-split and pytest-shard, which would change every test's pytest if installed.
    dividing = """
def pytest_addoption(parser):
    for option in ("--splits", "--group", "--num-shards", "--shard-id"):
        parser.addoption(option, type=int)

def pytest_collection_modifyitems(config, items):
    own = config.option
    items[:] = items[(own.group or 1) - 1 :: own.splits][own.shard_id :: own.num_shards]
"""
    source = (
        "import pytest\n@pytest.mark.parametrize('_', range(4))\ndef test_it(benchmark, _): benchmark(int)"
    )
    files = {
        "pytest.ini": "",
        "conftest.py": dividing,
        "test_a.py": "def test_a(): pass",
        "test_it.py": source,
    }
    options = ["--splits=2", "--group=2", "--num-shards=2", "--shard-id=1"]
    driver = driver_for(tmp_path, [*PYTEST, *options], files)
    assert driver.names() == ["test_it.py::test_it[2]"]
    assert len(turns_of(driver, "it[2]")) == 1


def test_bytecode_is_kept_outside_a_tree_that_may_have_none(tmp_path):
    driver = driver_of(tmp_path, "def test_it(benchmark): benchmark(int)", PYTHONDONTWRITEBYTECODE="1")
    turns_of(driver, "it")
    assert [len(list(each.rglob("test_it*.pyc"))) for each in (driver.site.folder, driver.site.scratch)] == [
        0,
        1,
    ]


def test_calls_are_timed_as_the_harness_times_them(tmp_path):
    source = """
import gc, os, pathlib, pytest
now = 0
def spend(seconds):
    global now
    now += seconds
    return "done"
pytestmark = pytest.mark.benchmark(timer=lambda: now)

def test_plain(benchmark):
    value = benchmark(lambda: spend(100 if gc.isenabled() else 3))
    pathlib.Path("seen").write_text(f"{value} {gc.isenabled()} {os.environ['PYTHONHASHSEED']}")

def test_renewed(benchmark):
    def setup():
        spend(50)
        return ([2],), {}
    benchmark.pedantic(lambda box: spend(box.pop()), setup=setup, teardown=lambda box: spend(70))
"""
    driver = driver_of(tmp_path, source, "--benchmark-disable-gc", PYTHONHASHSEED="")
    plain, renewed = turns_of(driver, "plain", "renewed")
    assert (list(plain.results[0].samples), list(renewed.results[0].samples)) == ([3, 3], [2, 2])
    assert not plain.cpu_seconds  # it cannot stand for the suite's own clock
    assert (driver.site.folder / "seen").read_text() == "done True 7"


def test_waiting_threads_and_children_are_not_hidden_behind_cpu_time(tmp_path):
    source = """
import os, threading, time
def test_busy(benchmark): benchmark(sum, range(100))
def test_sleep(benchmark): benchmark(time.sleep, 0.005)
def test_child(benchmark): benchmark(os.system, "true")
def test_thread(benchmark):
    def work():
        thread = threading.Thread(target=sum, args=[range(1000)])
        thread.start()
        thread.join()
    benchmark(work)
"""
    busy, sleep, *others = turns_of(driver_of(tmp_path, source), "busy", "sleep", "child", "thread")
    assert [each.waited for each in (busy, sleep, *others)] == [False, True, True, True]
    assert min(busy.cpu_seconds) > 0
    assert min(sleep.cpu_seconds) < 0.005 <= min(sleep.results[0].samples)


def test_a_benchmark_that_cannot_take_turns_says_why_and_the_next_goes_on(tmp_path):
    source = """
import pytest
def test_raises(benchmark): benchmark(lambda: 1 / 0)
def test_skips(benchmark): pytest.skip("no disk")
def test_idle(benchmark): pass
def test_once(benchmark): benchmark.pedantic(int)
def test_left_out(benchmark): open("ran", "w")
def test_fine(benchmark): benchmark(int)
"""
    files = {"test_it.py": source, "test_broken.py": "import absent", "test_other.py": "open('ran', 'w')"}
    driver = driver_for(tmp_path, [*PYTEST, "-x"], files)
    reasons = {
        "test_it.py::test_skips": "no disk",
        "test_it.py::test_raises": "ZeroDivisionError",
        "test_broken.py::test_any": "No module named 'absent'",
        "test_it.py::test_gone": "no such benchmark",
        "test_it.py::test_idle": "did not call",
        "test_it.py::test_once": "just once",
    }
    fine = "test_it.py::test_fine"
    with driver.session([*reasons, "test_it.py::test_left_out", fine], seed=1) as session:
        for name, reason in reasons.items():
            with pytest.raises(DriverError, match=reason):
                session.turn(name, 1, 2)
        assert session.turn(fine, 1, 1).results[0].value > 0
    assert not (driver.site.folder / "ran").exists()


@pytest.mark.parametrize(
    ("options", "cure"),
    [
        ("-p no:benchmark -p no:codspeed", "install pytest-benchmark"),
        ("--benchmark-disable", "--benchmark-enable"),
    ],
)
def test_a_pytest_that_measures_nothing_says_what_to_do(tmp_path, capfd, options, cure):
    site = driver_of(tmp_path, "def test_it(benchmark): pass", PYTEST_ADDOPTS=options).site
    assert "exited with status 4" in Harness(PYTEST).run(site.folder, site.environment).failure
    assert cure in capfd.readouterr().err


def test_json_on_standard_output_is_still_read_there(tmp_path):
    driver = driver_for(tmp_path, [*PYTEST, "--benchmark-json", "/dev/stdout"], FILES)
    assert (driver.suite().command[-1], driver.suite().output_paths) == ("/dev/stdout", ())


@pytest.mark.parametrize(
    "command",
    [
        "pytest tests/test_other.py",
        "pytest -qs",
        "pytest --benchmark-skip",
        "python -I -m pytest",
        "tox pytest",
    ],
)
def test_other_commands_have_no_driver(tmp_path, command):
    assert driver_for(tmp_path, ["pytest", "--cov", "cart.py"], FILES)
    assert driver_for(tmp_path, command.split(), FILES) is None
