"""The embedded folder, used by separate processes."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import pytest

from benchgate_cli.services import SERVICES
from tests.support.project import USUAL, go_output
from tests.support.served import serving

# The engine starts and stops for each command, as it does in a process of its own.
MANY_COMMANDS = """
import json, random, sys
from pathlib import Path
from benchgate.store import Database
from benchgate_cli.main import main

sizes = []
for number in range(40):
    lines = [f"b{name},{random.gauss(1, 0.01)},s" for name in range(750) for _ in range(10)]
    Path("results.csv").write_text("\\n".join(["name,value,unit", *lines]))
    main(["submit", "results.csv", "--repo", "example", "--commit", f"c{number}"], standalone_mode=False)
    if number >= 25:
        sizes.append(sum(path.lstat().st_blocks * 512 for path in Path(".benchgate").rglob("*")))
database = Database.embedded(Path(".benchgate/clickhouse"))
print(json.dumps([sizes, *database.rows(
    "SELECT sum(bytes_on_disk), sumIf(rows, table = 'results') FROM system.parts WHERE active"
)[0]]))
"""

# What the services load late, such as the detector at the first scan, is loaded while queries run.
LATE_IMPORTS = """
import importlib, pathlib, pkgutil, sys
from benchgate.store import Database

Database.embedded(pathlib.Path("store"))
sys.addaudithook(lambda event, arguments: event == "os.putenv" and print(arguments))
for name in sys.argv[1:]:
    for module in pkgutil.walk_packages(importlib.import_module(name).__path__, f"{name}."):
        importlib.import_module(module.name)
"""


def test_no_import_sets_a_variable_that_could_crash_a_query(tmp_path):
    packages = ["benchgate", *(f"benchgate_{name}" for name in SERVICES)]
    printed = subprocess.check_output(
        [sys.executable, "-c", LATE_IMPORTS, *packages], cwd=tmp_path, text=True
    )
    assert printed == ""


def test_folder_stays_within_three_times_its_data_after_dozens_of_commands(tmp_path):
    done = subprocess.run([sys.executable, "-c", MANY_COMMANDS], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    sizes, data_bytes, results = json.loads(done.stdout.splitlines()[-1])
    assert results == 40 * 750
    # A command that ends just after a merge leaves the merged parts for the next one to remove.
    assert median(sizes) < 3 * data_bytes


def test_commands_take_turns_in_a_folder_that_git_and_other_users_do_not_see(embedded_project):
    project = embedded_project
    project.commit()

    def submit(name):
        project.ok("submit", "-", "--suite", name, stdin=go_output({name: USUAL[name]}))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(submit, ["Parse", "Sort", "Hash"]))
    assert project.check()["coverage"]["total"] == 3
    assert project.git("status", "--porcelain") == ""
    assert (project.folder / ".benchgate/clickhouse").stat().st_mode & 0o077 == 0


def test_commands_use_a_running_server_and_outlive_its_kill(embedded_project):
    project = embedded_project
    with serving(project) as (server, address):
        project.history(1)
        assert project.check("--server", address)["coverage"]["total"] == 4
        assert "already served" in project.benchgate("serve", "--listen", "127.0.0.1:0").err
        server.kill()
    assert project.check()["coverage"]["total"] == 4


def test_server_stops_cleanly_and_a_used_port_is_refused(embedded_project, tmp_path):
    with serving(embedded_project) as (server, address):
        second = embedded_project.benchgate("serve", "--listen", address, "--data", tmp_path / "other")
        assert second.code == 2
        assert "may be in use" in second.err
        # On Linux this lands on another thread, and so does not wake the main one. Chance can do the same.
        threads = sorted(int(path.name) for path in Path(f"/proc/{server.pid}/task").glob("*"))
        os.kill(threads[1] if threads else server.pid, signal.SIGTERM)
        assert server.wait(60) == 0


@pytest.mark.parametrize("address", ["0.0.0.0:7420", "[::]:7420", ":7420", "localhost.example.com:7420"])
def test_server_refuses_an_address_beyond_loopback(embedded_project, address):
    outcome = embedded_project.benchgate("serve", "--listen", address)
    assert outcome.code == 2
    assert "not a loopback address" in outcome.err
