import json
import sys
from pathlib import Path

import pytest

from benchgate_runner.drivers.driver import DriverError
from tests.support.driven import assert_turns_match_the_suite, driver_for, results_of

ASV = str(Path(sys.executable).with_name("asv"))
CONFIG = (
    '{"version": 1, "repo": "..", /* a comment */ "benchmark_dir": "marks", "environment_type": "virtualenv"}'
)
CART = """
import gc, os
now = 0
def spend(seconds):
    global now
    now += seconds

class Cart:
    params = [[1, 2], ["a.b (c)"]]
    timer = staticmethod(lambda: now)
    number = 1
    def setup_cache(self):
        with open(os.environ["CACHE_LOG"], "a") as log:
            log.write("x")
        return 10
    def setup(self, price, count, label):
        spend(500)
        self.items = [price * count]
    def time_pop(self, price, count, label):
        spend(self.items.pop() + 1000 * gc.isenabled())

def time_sum(): sum(range(100))
def timeraw_start(): return "import json"
def peakmem_list(): [0] * 1000
def track_wait(): return 7
track_wait.unit = "ms"
"""
POP = "cart.Cart.time_pop(2, 'a.b (c)')"


def driver_of(tmp_path, command, source):
    (tmp_path / ".asv-machine.json").write_text(json.dumps({"version": 1, "box": {"machine": "box"}}))
    files = {
        "asv/asv.conf.json": CONFIG,
        "asv/marks/__init__.py": "",
        "asv/marks/cart.py": source,
        "cart.py": "",
    }
    command = [*command, "--config", "asv/asv.conf.json", "--quick"]
    return driver_for(tmp_path, command, files, HOME=str(tmp_path), CACHE_LOG=str(tmp_path / "log"))


def test_turns_of_every_kind_have_the_names_and_metrics_of_the_suite(tmp_path):
    driver = driver_of(tmp_path, [ASV, "run", "--python=same"], CART)
    assert len(assert_turns_match_the_suite(driver)) == 6
    folder = driver.site.folder
    assert [each for each in folder.rglob("*.py") if driver.defines(each, POP)] == [
        folder / "asv/marks/cart.py"
    ]


def test_calls_are_timed_as_asv_times_them_and_nothing_is_written_to_the_tree(tmp_path):
    command = [
        "env",
        "PYTHONPATH=.",
        sys.executable,
        "-m",
        "asv",
        "run",
        "-E",
        "existing",
        "-b",
        "pop|sum|wait",
    ]
    driver = driver_of(tmp_path, command, CART)
    driver.prepare()
    assert len(driver.names()) == 4
    for seed in (1, 2):
        with driver.session(driver.names(), seed) as session:
            assert list(session.turn(POP, 3, 2).results[0].samples) == [20, 20]
            assert session.turn("cart.time_sum", 3, 2).waited is False
            assert session.turn("cart.track_wait", 3, 1).results[0].value == pytest.approx(0.007)
    assert (tmp_path / "log").read_text() == "x"
    assert (POP, "time") in results_of(driver, *driver.part_of_suite([POP]))
    assert sorted(each.name for each in (driver.site.folder / "asv").iterdir()) == ["asv.conf.json", "marks"]


def test_a_benchmark_that_cannot_take_turns_says_why_and_the_next_goes_on(tmp_path):
    source = """
import os
def time_raises(): 1 / 0
def time_dies(): os._exit(1)
class Skipped:
    def setup(self): raise NotImplementedError
    def time_it(self): pass
def time_spoils(): os.environ["SPOILT"] = "1"
def time_fine(): assert "SPOILT" not in os.environ
"""
    driver = driver_of(tmp_path, [ASV, "run", "--python", "same"], source)
    driver.prepare()
    reasons = {
        "time_raises": "ZeroDivision",
        "time_dies": "died",
        "Skipped.time_it": "skipped",
        "gone": "no such",
    }
    with driver.session(driver.names(), seed=1) as session:
        for name, reason in reasons.items():
            with pytest.raises(DriverError, match=reason):
                session.enter(f"cart.{name}")
        for name in ("cart.time_spoils", "cart.time_fine"):
            assert session.turn(name, 1, 1).results[0].value > 0


@pytest.mark.parametrize(
    "arguments",
    [
        "run",
        "run HEAD^! -E virtualenv",
        "run --python=3.12",
        "run -E existing -E conda",
        "run -E",
        "check -E existing",
    ],
)
def test_commands_that_do_not_measure_the_tree_have_no_driver(tmp_path, arguments):
    assert driver_for(tmp_path, ["asv", *arguments.split()], {}) is None
