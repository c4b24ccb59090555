"""Timed commands and sizes, with real processes and files."""

import os
import signal
import subprocess
import sys
from contextlib import closing

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchgate.client.definitions import defines
from benchgate.model.profiles import Cost
from benchgate_runner.drivers.driver import DriverError, Site
from benchgate_runner.drivers.timed import Timed, TimedDriver, repeats_for
from benchgate_runner.sizes import Sized, measure_sizes

MEGABYTE = 1 << 20


def driver_of(folder, *command, setup=""):
    driver = TimedDriver([Timed("it", command, setup)], Site(folder, os.environ, folder))
    driver.prepare()
    return driver


def turn(folder, line):
    return {each.metric: each.value for each in driver_of(folder, "sh", "-c", line).turn("it", 1, 1).results}


def test_memory_is_the_commands_own_and_that_of_its_processes_together(tmp_path):
    assert turn(tmp_path, "true")["peak_bytes"] < 4 * MEGABYTE  # any Python has twice that
    # Each holds its memory until both have it, and for some looks more.
    (tmp_path / "hold.py").write_text(
        f"import glob, os, time\nheld = b'x' * {40 * MEGABYTE}\nopen(f'{{os.getpid()}}.has', 'w')\n"
        "while len(glob.glob('*.has')) < 2: time.sleep(0.01)\ntime.sleep(0.4)"
    )
    both = turn(tmp_path, f"{sys.executable} -S hold.py & {sys.executable} -S hold.py; wait")
    assert 80 * MEGABYTE < both["peak_bytes"] < 120 * MEGABYTE


def test_memory_that_forked_workers_share_counts_once(tmp_path):
    forks = f'import os, time; held = b"x" * {40 * MEGABYTE}; os.fork(); os.fork(); time.sleep(0.3)'
    assert 40 * MEGABYTE < turn(tmp_path, f"{sys.executable} -Sc '{forks}'")["peak_bytes"] < 70 * MEGABYTE


def test_a_command_can_interrupt_its_daemon_and_see_it_go(tmp_path, request):
    # A shell starts a background job with interrupts ignored, and the command would inherit that.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    stop = (
        "import os, subprocess, sys, time\n"
        'start = \'import subprocess as s; print(s.Popen(["sleep", "9"], stdout=s.DEVNULL).pid)\'\n'
        "os.kill(pid := int(subprocess.check_output([sys.executable, '-Sc', start])), 2)\n"
        "for _ in range(500): os.path.exists(f'/proc/{pid}') or sys.exit(); time.sleep(0.01)\n"
        "sys.exit('it is still there')"
    )
    with closing(driver_of(tmp_path, sys.executable, "-Sc", stop)) as driver:
        assert driver.turn("it", 1, 1).results


def test_one_sides_set_up_can_stop_the_other_sides_server_and_see_it_go(tmp_path):
    start = "sleep 9 & echo $! > pid"
    stop = "kill $(cat pid); for _ in $(seq 300); do kill -0 $(cat pid) || exit 0; sleep 0.01; done; exit 1"
    with (
        closing(driver_of(tmp_path, "true", setup=start)) as base,
        closing(driver_of(tmp_path, "true", setup=stop)) as head,
    ):
        assert base.turn("it", 1, 1).results
        assert head.turn("it", 1, 1).results
        assert base.turn("it", 1, 1).results
        assert head.turn("it", 1, 1).results


def test_an_orphans_cpu_time_counts(tmp_path):
    burn = f"{sys.executable} -Sc 'import time\nwhile time.process_time() < 0.1: pass'"
    measured = turn(tmp_path, f"({burn} &) | cat; sleep 0.2")
    assert 0.1 <= measured["cpu_time"] <= measured["time"]


def test_the_set_up_runs_before_each_run_and_its_failure_is_named(tmp_path):
    driver = driver_of(tmp_path, "sh", "-c", "printf r >> log", setup="printf s >> log; [ ! -e stop ]")
    driver.enter("it")
    assert [len(each.samples) for each in driver.turn("it", 2, 3).results] == [3, 3, 3]
    assert (tmp_path / "log").read_text() == "sr" * 7
    (tmp_path / "stop").touch()
    with pytest.raises(DriverError, match="its set-up exited with status 1"):
        driver.turn("it", 1, 1)


def test_a_turn_that_is_given_up_ends_its_command_and_the_next_one_runs(tmp_path):
    def watch():
        if (tmp_path / "pid").exists():
            hanging.append(psutil.Process(int((tmp_path / "pid").read_text())))
            (tmp_path / "pid").rename(tmp_path / "hung")
            raise DriverError("too long")

    line = "echo $PPID > stopwatch; [ -e hung ] || { echo $$ > next; mv next pid; exec sleep 60; }"
    hanging, site = [], Site(tmp_path, os.environ, tmp_path, watchdog=watch)
    with closing(TimedDriver([Timed("it", ["sh", "-c", line])], site)) as driver:
        with pytest.raises(DriverError, match="too long"):
            driver.turn("it", 1, 1)
        assert not hanging[0].is_running() or hanging[0].status() == psutil.STATUS_ZOMBIE
        assert driver.turn("it", 1, 1).results
        stopwatch = psutil.Process(int((tmp_path / "stopwatch").read_text()))
    assert not stopwatch.is_running()


@given(st.floats(1e-5, 1e4))
def test_a_longer_command_has_no_more_repeats_and_a_long_one_few(seconds):
    assert 1 <= repeats_for(2 * seconds) <= repeats_for(seconds) <= 50
    assert (repeats_for(seconds) - 1) * seconds <= 30


def test_node_profiles_itself(tmp_path):
    (tmp_path / "work.js").write_text("function spin() { for (let i = 0; i < 5e7; i++); }\nspin();")
    with driver_of(tmp_path, "sh", "-c", "node work.js; true").profiler("it", 0.1, Cost.TIME) as batch:
        assert any(stack[-1].file == str(tmp_path / "work.js") for stack in batch().stacks)


def test_a_compiled_program_is_counted_without_its_set_up_and_with_its_functions(tmp_path):
    source = "int main() { for (volatile int i = 0; i < 100000; i++); }"
    subprocess.run(["cc", "-x", "c", "-", "-o", tmp_path / "app"], input=source, text=True, check=True)
    driver = driver_of(tmp_path, "./app", setup="./app; ./app; ./app")
    [(_, work)] = driver.count({"it": 0.001})
    assert all(4e5 < each < 1.2e6 for each in work.instructions)
    assert (driver.is_compiled, (tmp_path / "app", "main") in work.symbols) == (True, True)


def test_a_sampled_function_is_found_in_its_source_behind_an_attribute():
    assert defines("static __attribute__((noinline, aligned(64))) void crunch(void) {", "crunch")


def test_sizes_of_files_folders_and_globs(tmp_path):
    for name, size in {
        "dist/a.js": 10,
        "dist/[id].js": 20,
        "dist/deep/.b.js": 40,
        "dist/none.css": 0,
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("x" * size)
    (tmp_path / "empty").mkdir()
    (tmp_path / "link").symlink_to("dist/a.js")
    (tmp_path / "broken").symlink_to("gone")

    def sizes(*wanted):
        return {each.name: each.value for each in measure_sizes(wanted, tmp_path)}

    assert sizes(Sized("dist/"), Sized("link"), Sized("dist/none.css")) == {
        "dist": 70,
        "link": 10,
        "dist/none.css": 0,
    }
    assert sizes(Sized("dist/*.js")) == sizes(Sized("dist/[id].js"), Sized(str(tmp_path / "dist/a.js")))
    assert sizes(Sized("dist/**", "all"), Sized("dist/a.js", "all")) == {"all": 70}
    absent = ["empty", "broken", "*.wasm", "gone"]
    assert sizes(*map(Sized, absent), Sized("*.wasm", "code")) == dict.fromkeys([*absent, "code"])
