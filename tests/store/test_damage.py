"""A store that has lost anything, or has no room, ends in exit status 2 and the cure. It never gives a verdict."""

import json
import resource
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from benchgate.errors import Damaged
from benchgate.runtime.readiness import watch_readiness
from benchgate.store import Database
from benchgate.store.server import Server
from benchgate.store.tokens import TokenTable
from benchgate.v1.tokens_pb2 import Token
from tests.store import damaging
from tests.store.test_released import PLACE, RELEASED, REPOSITORY, history, on, submit, unpack
from tests.support.cluster import eventually
from tests.support.project import BENCHGATE, Outcome, Project
from tests.support.served import served, serving

CURE = "benchgate backup restore"


def refused(outcome, words=CURE):
    return outcome.code == 2 and words in outcome.err and "Traceback" not in outcome.err


def test_every_damage_is_found_and_stays_found_and_nothing_else_is(tmp_path):
    printed = subprocess.check_output([sys.executable, "-m", damaging.__name__, tmp_path])
    rows, released, listed, harmless = json.loads(printed)
    for outcomes in (released, listed):
        assert {
            name: both for name, both in outcomes.items() if not all(CURE in str(each) for each in both)
        } == {}
    assert rows > 0
    assert harmless == {name: [rows, rows] for name in damaging.HARMLESS}


def test_a_damaged_folder_judges_nothing_serves_nobody_and_is_cured_as_it_says(tmp_path):
    data, project = unpack("0.1.0", tmp_path), Project(tmp_path, None, "")
    damaging.cut(damaging.part(data, "tokens") / "data.bin")
    for command in (
        ("check", *REPOSITORY, *on("accepted", "validate")),
        ("serve", "--listen", "127.0.0.1:0"),
        ("backup", "create", "backup.zip"),
    ):
        assert refused(project.benchgate(*command))
    assert not (tmp_path / "backup.zip").exists()

    data.rename(tmp_path / "aside")
    project.ok("backup", "restore", RELEASED / "0.1.0.zip")
    assert project.check(*REPOSITORY, *on("accepted", "validate"))["status"] == "success"


def test_a_damaged_folder_works_again_once_a_good_copy_is_unpacked_over_it(tmp_path):
    data, project = unpack("0.1.0", tmp_path), Project(tmp_path, None, "")
    shutil.copytree(part := damaging.part(data, "tokens"), tmp_path / "good")
    damaging.empty(part / "data.bin")
    assert refused(project.benchgate("token", "list"))
    shutil.copytree(tmp_path / "good", part)
    assert len(project.ok("token", "list", "--json").json["tokens"]) == 1


def test_damage_under_a_running_server_fails_the_check_that_meets_it(tmp_path):
    data, project = unpack("0.1.0", tmp_path), Project(tmp_path, None, "")
    with serving(project) as (server, _):
        server.stdout.readline()
        project.server = (data / "address").read_text().strip()
        for file in damaging.table(data, "results").glob("all_*/data.bin"):
            damaging.empty(file)
        submit(project, "slow", "other", Parse=600)
        assert refused(project.benchgate("check", *REPOSITORY, *on("slow", "other")))


@pytest.mark.parametrize("table", ["results", "series"])
def test_rows_that_a_clickhouse_server_lost_are_missed(table, new_database, operate, tmp_path):
    url = new_database()
    with served(url) as host:
        Project(tmp_path, host.address, "").ok("import", history(tmp_path), *PLACE)
        submit(Project(tmp_path, host.address, ""), "slow", "other", Parse=600)
        for lost in (table, "verdicts"):
            host.store.database.command(f"TRUNCATE TABLE {lost}")
    backup = operate(url, "backup", "create", tmp_path / "backup.zip")
    assert (backup.exit_code, CURE in backup.stderr) == (2, True)
    with served(url) as host:
        project = Project(tmp_path, host.address, "")
        assert refused(project.benchgate("check", "--baseline", "parent", *REPOSITORY, *on("slow", "other")))


def test_tokens_that_a_clickhouse_server_lost_do_not_open_it(new_database, tmp_path):
    url = new_database()
    with served(url) as host:
        host.tokens.add("secret", Token(name="only"))
        host.store.database.command("TRUNCATE TABLE tokens")
        assert refused(Project(tmp_path, host.address, "").benchgate("token", "list"))
    with closing(Database.server(Server(url))) as database, pytest.raises(Damaged, match="tokens are gone"):
        TokenTable(database).by_hash()


def test_a_full_disk_is_named_and_loses_nothing(tmp_path):
    unpack("0.1.0", tmp_path)
    project = Project(tmp_path, None, "")
    project.ok("migrate")
    with serving(project) as (server, _):
        server.stdout.readline()
        project.server = (tmp_path / ".benchgate/address").read_text().strip()
        _, most = resource.prlimit(server.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (50, most))
        assert refused(project.benchgate("token", "create", "ci", "--role", "read", *REPOSITORY), "is full")
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (most, most))
        submit(project, "slow", "other", Parse=600)
    project.server = None
    assert project.check(*REPOSITORY, *on("slow", "other"))["status"] == "failure"


def test_a_disk_that_is_full_from_the_start_is_not_called_damage(tmp_path):
    unpack("0.1.0", tmp_path)
    done = subprocess.run(
        ["prlimit", "--fsize=0", *BENCHGATE, "migrate"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert refused(Outcome(done.returncode, done.stdout, done.stderr), "is full"), done.stderr


def test_a_store_that_ran_out_of_room_while_it_was_made_works_later(tmp_path):
    limited = [
        "prlimit",
        "--fsize=600",
        *BENCHGATE,
        "migrate",
    ]  # the first table's definition fits, the second's not
    done = subprocess.run(limited, cwd=tmp_path, capture_output=True, text=True)
    assert refused(Outcome(done.returncode, done.stdout, done.stderr), "is full"), done.stderr
    Project(tmp_path, None, "").ok("migrate")


def test_a_part_that_a_clickhouse_server_detached_stops_its_services(new_database, operate, tmp_path):
    url = new_database()
    with served(url) as host:
        watch_readiness(host)
        ((folder,),) = host.store.database.rows(
            "SELECT data_paths[1] FROM system.tables WHERE database = currentDatabase() AND name = 'journal'"
        )
        Path(folder.decode(), "detached/broken-on-start_all_1_1_0").mkdir()
        eventually(lambda: refused(Project(tmp_path, host.address, "").benchgate("token", "list")))
    assert CURE in operate(url, "migrate").stderr
