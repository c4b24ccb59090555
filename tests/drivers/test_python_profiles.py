import json
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from benchgate.model.profiles import Cost
from benchgate.stats.causes import find_causes, pooled
from tests.support.driven import driver_for

PYTEST = [sys.executable, "-m", "pytest", "-p", "benchmark"]
SHOP = """import time

class Cart:
    def total(self):
        return sum(price(item) for item in range(ITEMS))

def price(item):
    return item * 2

def pack():
    for _ in range(500):
        pass

def order():
    Cart().total()
    pack()

def wait():
    time.sleep(0.005)
"""
TESTS = """
from concurrent.futures import ThreadPoolExecutor
import shop

def test_order(benchmark):
    benchmark.pedantic(lambda: shop.order(), setup=shop.wait, rounds=2)

def test_wait(benchmark):
    benchmark.pedantic(shop.wait)

def test_pool(benchmark):
    with ThreadPoolExecutor(1) as pool:
        benchmark(lambda: pool.submit(shop.pack).result())
"""


def profile_of(folder, test, cost, items=100):
    folder.mkdir(exist_ok=True)
    files = {"pytest.ini": "", "shop.py": f"{SHOP}\nITEMS = {items}", "test_it.py": TESTS}
    driver = driver_for(folder, PYTEST, files, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    with driver.profiler(f"test_it.py::test_{test}", 1e-4, cost) as batch:
        return pooled([batch(), batch()])


def by_names(profile):
    return {tuple(frame.function for frame in stack): cost for stack, cost in profile.stacks.items()}


def calls_of(profile):
    return {frame.function: round(calls) for frame, calls in profile.calls.items()}


def test_time_has_the_users_functions_and_calls_without_harness_or_set_up(tmp_path):
    profile = profile_of(tmp_path, "order", Cost.TIME)
    start = "test_order.<locals>.<lambda>"
    assert {stack[0] for stack in by_names(profile)} == {start}
    assert (start, "order", "Cart.total", "sum", "Cart.total", "price") in by_names(profile)
    assert calls_of(profile) == {start: 1, "order": 1, "Cart.total": 1, "sum": 1, "price": 100, "pack": 1}
    assert ("price", str(tmp_path / "tree/shop.py"), 7) in {frame[:3] for frame in profile.calls}


def test_a_sleep_shows_under_its_caller_though_it_may_run_once_in_a_process(tmp_path):
    assert by_names(profile_of(tmp_path, "wait", Cost.TIME))["wait", "time.sleep"] >= 0.005


@pytest.mark.parametrize("cost", [Cost.TIME, Cost.WORK])
def test_a_pools_thread_shows(tmp_path, cost):
    profile = profile_of(tmp_path, "pool", cost)
    assert by_names(profile)["pack",] > 0
    assert calls_of(profile)["pack"] == 1


def test_bytecodes_explain_a_small_slowdown_and_repeat_exactly(tmp_path):
    def placed(name, items):
        profile = profile_of(tmp_path / name, "order", Cost.WORK, items)
        moved = {
            frame: frame._replace(file="shop.py", in_project=True)
            for each in profile.stacks
            for frame in each
        }
        return replace(
            profile, stacks={tuple(map(moved.get, each)): cost for each, cost in profile.stacks.items()}
        )

    base, same, head = placed("base", 100), placed("same", 100), placed("head", 104)
    assert same.stacks == base.stacks
    assert [each.function for each in find_causes(base, head, 1.02)] == ["Cart.total", "price"]


def test_asv_shows_where_a_memory_benchmark_allocates(tmp_path):
    source = "def load(): return bytearray(5_000_000)\ndef peakmem_it():\n    kept = load()\n    bytearray(1_000_000)"
    (tmp_path / ".asv-machine.json").write_text(json.dumps({"version": 1, "box": {"machine": "box"}}))
    files = {
        "asv.conf.json": '{"version": 1, "repo": ".", "environment_type": "existing"}',
        "benchmarks/__init__.py": "",
        "benchmarks/a.py": source,
    }
    command = [str(Path(sys.executable).with_name("asv")), "run", "--python=same"]
    driver = driver_for(tmp_path, command, files, HOME=str(tmp_path))
    with driver.profiler("a.peakmem_it", 1e-3, Cost.ALLOCATED_BYTES) as batch:
        expected = {("peakmem_it",): 1e6, ("peakmem_it", "load"): 5e6}
        assert by_names(batch()) == pytest.approx(expected, rel=0.01)
