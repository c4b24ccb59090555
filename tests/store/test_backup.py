"""Backup and restore, through the command line."""

import json
import subprocess
import sys
from dataclasses import replace
from unittest.mock import ANY
from zipfile import ZipFile

import pytest

from benchgate.client import Client
from benchgate.errors import Forbidden, Unavailable
from benchgate.store import Database, Store
from benchgate.store.server import Server
from benchgate.v1.backups_pb2 import CreateBackupRequest
from benchgate.v1.backups_pb2_grpc import BackupServiceStub
from tests.support.clickhouse_proxy import exception
from tests.support.runs import comparison, upload
from tests.support.served import served, serving

REPOSITORY = "example.com/app"
ADMIN_TOKEN = "0123456789abcdef" * 2

# A process has one embedded folder open at a time, and the worker's is taken.
PRINT_ROWS = """
import json, pathlib, sys
from benchgate.store import Database
from tests.store.test_backup import all_rows
print(json.dumps(all_rows(Database.embedded(pathlib.Path(sys.argv[1], "clickhouse")))))
"""


def all_rows(database):
    """Each table's rows, byte for byte."""
    tables = database.rows(
        """SELECT name FROM system.tables
        WHERE database = currentDatabase() AND engine NOT LIKE '%View' AND name != 'migrations'"""
    )
    query = "SELECT hex(formatRow('RowBinary', *)) FROM {} SETTINGS final = 1"
    return {
        name.decode(): sorted(row.decode() for (row,) in database.rows(query.format(name.decode())))
        for (name,) in tables
    }


def embedded_rows(folder):
    return json.loads(subprocess.check_output([sys.executable, "-c", PRINT_ROWS, folder]))


def server_rows(url):
    return all_rows(Database.server(Server(url)))


@pytest.fixture
def source(new_database):
    url = new_database()
    with served(url) as host, Client(host.address) as client:
        client.submit([upload(REPOSITORY, "a", {"one": 1.0, "two": 2.0})])
    return url


@pytest.fixture
def backup(source, operate, tmp_path):
    assert operate(source, "backup", "create", tmp_path / "backup.zip").exit_code == 0
    return tmp_path / "backup.zip"


def test_round_trip_from_embedded_to_a_server_and_back(embedded_project, new_database, operate, tmp_path):
    project, url = embedded_project, new_database()
    project.history(2)
    project.switch("slow", "main")
    project.commit()
    project.measure(Sort=900, Hash=None)
    answer = project.check()
    assert (answer.named("regressed"), answer.named("errored")) == (["Sort"], ["Hash"])
    project.ok("token", "create", "ci", "--role", "admin", "--repo", "*")
    rows = embedded_rows(project.folder / ".benchgate")
    assert all(rows[table] for table in ("journal", "series", "results", "points", "outcomes", "tokens"))
    rows["tokens"] = [ANY]  # it comes back suspended

    project.ok("backup", "create", tmp_path / "out.zip")
    assert (tmp_path / "out.zip").stat().st_mode & 0o077 == 0
    assert operate(url, "backup", "restore", tmp_path / "out.zip").exit_code == 0
    assert server_rows(url) == rows
    (tmp_path / "back.zip").write_bytes(operate(url, "backup", "create", "-").stdout_bytes)
    project.ok("backup", "restore", tmp_path / "back.zip", "--data", tmp_path / "new")
    assert embedded_rows(tmp_path / "new") == rows

    assert project.check("--data", tmp_path / "new") == answer
    with served(url) as host:
        host.store.database.command("TRUNCATE TABLE verdicts")  # so the server works from the results
        assert replace(project, server=host.local_address).check()["rows"] == answer["rows"]


def test_running_server_is_backed_up_for_its_owner_alone(embedded_project, tmp_path):
    project, copy = embedded_project, ("--data", tmp_path / "copy")
    with serving(project) as (_, address):
        project.history(1)
        answer = project.check()
        # This store has no tokens, so its port is open to every user of the machine.
        with Client(address) as client, pytest.raises(Forbidden), client.calling("gate") as channel:
            next(BackupServiceStub(channel).CreateBackup(CreateBackupRequest()))
        project.ok("backup", "create", tmp_path / "live.zip")
    project.ok("backup", "restore", tmp_path / "live.zip", *copy)
    assert project.check(*copy) == answer


def test_server_that_fails_during_a_backup_says_so(source, proxy):
    proxy.fault = lambda request: b"FROM `results`" in request and exception(241, "MEMORY_LIMIT_EXCEEDED")
    with (
        served(f"http://{proxy.address}/{source.rpartition('/')[2]}") as host,
        Client(host.local_address) as client,
        pytest.raises(Unavailable, match="MEMORY_LIMIT"),
        client.calling("gate") as channel,
    ):
        list(BackupServiceStub(channel).CreateBackup(CreateBackupRequest()))


def test_uploads_between_any_two_tables_leave_the_backup_whole(proxy, new_database, operate, tmp_path):
    url, target = new_database(), new_database()
    with served(url) as host, Client(host.address) as client:

        def write_first(request):
            if b"final = 1" in request:
                commit = f"c{len(proxy.requests)}"
                client.submit([upload(REPOSITORY, commit, {commit: 1.0})])
                host.bus.drain()

        proxy.fault = write_first
        through_proxy = f"http://{proxy.address}/{url.rpartition('/')[2]}"
        assert operate(through_proxy, "backup", "create", tmp_path / "live.zip").exit_code == 0
    operate(target, "backup", "restore", tmp_path / "live.zip")
    with served(target) as host, Client(host.address) as client:
        with host.store.journals.current(REPOSITORY) as journal:
            commits = {key: each.run.revision.commit for key, each in journal.submissions.items()}
        assert len(commits) > 3
        for commit in commits.values():
            assert commit in [row.name for row in client.check(comparison(REPOSITORY, commit)).rows]
        for query in ("SELECT submission FROM outcomes", "SELECT id FROM journal WHERE kind = 'submission'"):
            stored = {key for (key,) in host.store.database.rows(query)}
            assert stored <= commits.keys() & {
                key for (key,) in host.store.database.rows("SELECT submission FROM points")
            }


def test_replaced_row_stays_replaced_in_a_table_that_backup_has_never_heard_of(
    new_database, operate, tmp_path
):
    urls = [new_database(), new_database()]
    source, target = [Store(Database.server(Server(url))).database for url in urls]
    for database in (source, target):
        database.command(
            "CREATE TABLE later (key UInt8, text String) ENGINE = ReplacingMergeTree ORDER BY key"
        )
    source.command("SYSTEM STOP MERGES later")
    for text in ("old", "new"):
        source.command(f"INSERT INTO later VALUES (1, '{text}')")
    operate(urls[0], "backup", "create", tmp_path / "backup.zip")
    assert "'later'" in operate(new_database(), "backup", "restore", tmp_path / "backup.zip").output
    target.command("ALTER TABLE later ADD COLUMN added UInt8 DEFAULT 7")  # as a later migration might
    operate(urls[1], "backup", "restore", tmp_path / "backup.zip")
    assert target.rows("SELECT * FROM later") == [(1, b"new", 7)]


def test_interrupted_restore_keeps_services_out_and_can_be_repeated(
    source, backup, proxy, new_database, operate
):
    url = new_database(proxy.address)
    operate(url, "migrate", ADMIN_TOKEN=ADMIN_TOKEN)
    tokens = server_rows(url)["tokens"]
    proxy.fault = lambda request: b"INSERT INTO `outcomes`" in request and exception(252, "TOO_MANY_PARTS")
    assert operate(url, "backup", "restore", backup).exit_code == 2
    assert "has not finished" in operate(url, "serve", "--listen", "127.0.0.1:0").output
    assert "has not finished" in operate(url, "backup", "create", "-").output

    # An insert that is turned away for a moment is sent again, and must then be whole.
    once = [exception(286, "UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE")]
    proxy.fault = lambda request: b"INSERT INTO `results`" in request and once and once.pop()
    assert operate(url, "backup", "restore", backup).exit_code == 0
    assert not once
    assert "not empty" in operate(url, "backup", "restore", backup).output
    assert server_rows(url) == server_rows(source) | {"tokens": tokens}


def test_failed_backup_leaves_no_file_and_none_is_overwritten(source, backup, proxy, new_database, operate):
    assert "exists" in operate(source, "backup", "create", backup).output
    other = backup.with_name("other.zip")
    assert "no store" in operate(new_database(), "backup", "create", other).output
    proxy.fault = lambda request: b"FROM `results`" in request and exception(241, "MEMORY_LIMIT_EXCEEDED")
    assert (
        operate(f"http://{proxy.address}/{source.rpartition('/')[2]}", "backup", "create", other).exit_code
        == 2
    )
    assert list(backup.parent.iterdir()) == [backup]


def test_damaged_or_newer_backup_is_refused_before_anything_is_written(
    backup, new_database, operate, tmp_path
):
    whole, url, damaged = backup.read_bytes(), new_database(), tmp_path / "damaged.zip"
    with ZipFile(backup) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    results = members["results.native.zst"]
    for content in (
        b"",
        whole[: len(whole) // 2],
        whole.replace(results, results[:-1] + bytes([results[-1] ^ 1])),
    ):
        damaged.write_bytes(content)
        assert "not a whole" in operate(url, "backup", "restore", damaged).output
    newer = json.dumps(json.loads(members["benchgate.json"]) | {"migrations": [1, 9999]})
    for changes, message in (
        ({"benchgate.json": None}, "not a whole"),
        ({"points.native.zst": None}, "not a whole"),
        ({"benchgate.json": newer}, "upgrade benchgate"),
    ):
        with ZipFile(damaged, "w") as archive:
            for name, content in (members | changes).items():
                if content is not None:
                    archive.writestr(name, content)
        assert message in operate(url, "backup", "restore", damaged).output
    assert server_rows(url) == {}
