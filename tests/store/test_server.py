"""The connection to a ClickHouse server: TLS, credentials, failures and replication."""

import logging
import re
import traceback
from contextlib import suppress
from importlib.resources import files
from itertools import count
from urllib.parse import quote

import pytest
import trustme
from clickhouse_connect.driver.exceptions import DatabaseError

from benchgate.errors import BenchgateError, InvalidInput, Unavailable
from benchgate.store import Database, columns, faults
from benchgate.store.journals import JournalTable
from benchgate.store.migrate import migrate, statements
from benchgate.store.server import QUORUM_SETTINGS, Server
from benchgate.v1.records_pb2 import JournalEntry
from tests.support.clickhouse_proxy import exception, proxy_to
from tests.support.cluster import eventually, free_port

PASSWORD = "hunter2/?#@:% é"


def test_https_with_a_private_authority_and_a_password(front_port, new_database, operate, tmp_path):
    authority, ca, other = trustme.CA(), tmp_path / "ca.pem", tmp_path / "other.pem"
    authority.cert_pem.write_to_path(ca)
    trustme.CA().cert_pem.write_to_path(other)
    with proxy_to(front_port, f"ci:{PASSWORD}", authority.issue_cert("127.0.0.1")) as proxy:
        url = new_database(proxy.address).replace("http://", "https://ci@")
        for variables in ({}, {"CLICKHOUSE_CA": other}):
            refused = operate(url, "migrate", CLICKHOUSE_PASSWORD=PASSWORD, **variables)
            assert (refused.exit_code, proxy.requests) == (2, [])
            assert "BENCHGATE_CLICKHOUSE_CA" in refused.output
        assert (
            "Applied 0001" in operate(url, "migrate", CLICKHOUSE_PASSWORD=PASSWORD, CLICKHOUSE_CA=ca).output
        )
        with_password = url.replace("ci@", f"ci:{quote(PASSWORD, safe='')}@")
        assert operate(with_password, "migrate", CLICKHOUSE_CA=ca).output == "The store is up to date.\n"
        assert "must be https" in operate(url.replace("https", "http"), "migrate", CLICKHOUSE_CA=ca).output


@pytest.mark.parametrize(
    ("url", "cure"),
    [
        ("http://ci:hunter2@{proxy}", "BENCHGATE_CLICKHOUSE_PASSWORD"),
        ("http://ci:hunter2@{closed}", "cannot be reached"),
        ("https://ci:hunter2@{proxy}", "cannot be reached"),
        ("http://ci:hunter2/x@{proxy}", "is not http"),
        ("http://localhost:1/hunter2@{proxy}", "is not http"),
        ("http://localhost:1?hunter2@{proxy}", "is not http"),
        ("http://localhost:1#hunter2@{proxy}", "is not http"),
        ("http://ci:[hunter2]@{proxy}", "BENCHGATE_CLICKHOUSE_PASSWORD"),
        ("http://ci:hunter2", "is not http"),
        ("ci:hunter2@{proxy}", "is not http"),
        ("http://{proxy}?password=hunter2", "is not http"),
        ("http://{proxy}?connect_timeout=hunter2", "is not http"),
    ],
)
def test_password_is_in_no_error_traceback_or_log(front_port, caplog, url, cure):
    caplog.set_level(logging.DEBUG)
    with proxy_to(front_port, "ci:another") as proxy:
        server = Server(url.format(proxy=proxy.address, closed=f"127.0.0.1:{free_port()}"))
        with pytest.raises(BenchgateError, match=cure) as raised:
            migrate(Database.server(server))
    assert "hunter2" not in "".join([*traceback.format_exception(raised.value), caplog.text, repr(server)])


def hang_up(handler):
    handler.close_connection = True


def stall(handler):
    handler.rfile.read(1)  # until the client gives up
    hang_up(handler)


def cut_short(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nhalf")
    hang_up(handler)


FAULTS = {
    "reset": hang_up,
    "timed out": stall,
    "cut short": cut_short,
    "502": lambda handler: handler.reply(502, b"<h1>Bad Gateway (NGINX)</h1>"),
    "503": lambda handler: handler.reply(503, b""),
    "too many parts": exception(252, "TOO_MANY_PARTS"),
    "no quorum": exception(285, "TOO_FEW_LIVE_REPLICAS"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_passing_failure_is_retryable_and_the_connection_recovers(proxy, tmp_path, fault):
    # On a busy machine any call may take a second, so only the stall gets a limit that short.
    seconds = 1 if fault == "timed out" else 60
    database = Database.server(Server(f"http://{proxy.address}?send_receive_timeout={seconds}"))

    def answers():
        with suppress(Unavailable):
            return database.rows("SELECT 1") == [(1,)]

    eventually(answers)
    proxy.fault = lambda request: b"doomed" in request and FAULTS[fault]
    with pytest.raises(Unavailable):
        database.rows("SELECT 'doomed'")
    with pytest.raises(Unavailable):
        database.insert("doomed", {"name": columns.texts(["a"])})
    with pytest.raises(Unavailable), (tmp_path / "rows").open("wb") as sink:
        database.export("SELECT 'doomed'", sink)
    assert eventually(answers) if fault == "timed out" else answers()


def test_a_journal_is_read_whole_after_failed_reads_and_by_a_read_only_user(proxy, new_database, monkeypatch):
    monkeypatch.setattr("benchgate.store.journal_rows._ROWS_PER_READ", 1)
    monkeypatch.setattr("benchgate.store.journals.PAGE_ROWS", 0)  # so that entries are read when needed
    monkeypatch.setattr("benchgate.store.journals.summary_of", lambda _: b"null")  # of another release
    database = Database.server(Server(new_database(proxy.address)))
    for number in (1, 11):
        script = next(files("benchgate.store").joinpath("migrations").glob(f"{number:04}_*")).read_text()
        database.command(statements(database, script)[0])
    journals = JournalTable(database)
    for commit in ({"id": "a"}, {"id": "m", "parents": ["a", "b", "c"]}):
        journals.append("shop", [JournalEntry(commit=commit)])

    def line_failing_at(query):
        queries, read_only = count(), exception(164, "READONLY")
        proxy.fault = lambda sql: (
            read_only if b"INSERT" in sql else next(queries) == query and FAULTS["no quorum"]
        )
        with journals.current("shop") as journal:
            return journal.graph.line("m"), journal.version

    for query in (3, 7, 8):  # as rows are summarised, as an octopus is added, and between batches
        journals = JournalTable(database)
        with pytest.raises(Unavailable):
            line_failing_at(query)
        assert line_failing_at(None) == (["m", "a"], 2)


def test_wrong_statement_is_not_retryable_and_a_missing_database_is_named(front_port):
    with pytest.raises(DatabaseError, match="UNKNOWN_TABLE"):
        Database.server(Server(f"http://127.0.0.1:{front_port}")).rows("SELECT * FROM nowhere")
    with pytest.raises(Unavailable, match="create the database"):
        migrate(Database.server(Server(f"http://127.0.0.1:{front_port}/nowhere")))


def test_failures_are_listed_under_names_that_the_engine_has(host):
    rows = host.store.database.rows("SELECT toString(errorCodeToName(toInt32(number))) FROM numbers(1100)")
    assert {*faults._PASSING_FAILURES, *faults._CURES} <= {name.decode() for (name,) in rows}


def test_replicated_calls_carry_the_quorum_and_wait_for_the_previous_write(proxy, new_database, host):
    for name, value in QUORUM_SETTINGS.items():
        assert host.store.database.rows(f"SELECT 1 SETTINGS {name} = '{value}'")
    database = Database.server(Server(new_database(proxy.address), replicated=True))
    database.command("CREATE TABLE names (name String) ENGINE = MergeTree ORDER BY name")
    proxy.requests.clear()
    busy = [exception(286, "UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE")] * 2
    proxy.fault = lambda request: busy and busy.pop()
    for _ in range(2):
        database.insert("names", {"name": columns.texts(["a"])})
    assert database.rows("SELECT count() FROM names") == [(2,)]
    *inserts, select = [options for _, options in proxy.requests]
    assert all((each["insert_quorum"], each["insert_quorum_parallel"]) == ("auto", "0") for each in inserts)
    assert select["select_sequential_consistency"] == "1"
    first, second, third, fourth = [each["insert_deduplication_token"] for each in inserts]
    assert first == second == third != fourth


def test_replicated_ddl_does_not_wait_for_a_replica_that_is_down(proxy, new_database, host):
    Database.server(Server(new_database(proxy.address), replicated=True)).command(
        "DROP TABLE IF EXISTS names"
    )
    _, options = proxy.requests[-1]
    # Without the second option, a failure that follows the first replica's status would pass for success.
    assert (options["distributed_ddl_output_mode"], options["wait_end_of_query"]) == (
        "throw_only_active",
        "1",
    )
    ((meaning,),) = host.store.database.rows(
        "SELECT description FROM system.settings WHERE name = 'distributed_ddl_output_mode'"
    )
    assert re.search(rb"`throw_only_active`.*wait for inactive replicas", meaning)


def test_engine_takes_every_replicated_table_as_far_as_it_can_without_keeper(new_database):
    database = Database.server(Server(new_database(), replicated=True))
    scripts = "".join(file.read_text() for file in (files("benchgate.store") / "migrations").iterdir())
    tables = [each for each in statements(database, scripts) if "CREATE TABLE" in each]
    assert len(tables) == scripts.count("CREATE TABLE") > 0
    for statement in tables:
        # A Replicated database would fill in the table's path and the replica's name.
        placed, count = re.subn(
            r"(Replicated\w*MergeTree)(?:\((\w+)\))?",
            lambda found: f"{found[1]}({', '.join(filter(None, [repr('/path'), repr('name'), found[2]]))})",
            statement,
        )
        assert count == 1
        assert database.rows("SELECT formatQuery({text:String})", text=statement)
        with pytest.raises(Unavailable, match="NO_ZOOKEEPER"):
            database.command(placed)


def test_replication_is_refused_where_the_store_would_not_replicate(new_database, operate):
    url = new_database()
    assert "ENGINE = Replicated" in operate(url, "migrate", CLICKHOUSE_REPLICATED="true").output
    assert operate(url, "migrate", CLICKHOUSE_REPLICATED="false").exit_code == 0
    assert "tables are not replicated" in operate(url, "migrate", CLICKHOUSE_REPLICATED="true").output
    assert "cannot be replicated" in operate("", "migrate", CLICKHOUSE_REPLICATED="true").output


def test_data_folder_may_have_odd_characters_but_for_a_question_mark(embedded_project, tmp_path):
    data = tmp_path / "Ann's data #1 100%"
    assert "Applied" in embedded_project.ok("migrate", "--data", data).out
    assert "Applied" not in embedded_project.ok("migrate", "--data", data).out
    assert any((data / "clickhouse").iterdir())
    with pytest.raises(InvalidInput, match="BENCHGATE_DATA"):
        Database.embedded(tmp_path / "why?" / "clickhouse")
