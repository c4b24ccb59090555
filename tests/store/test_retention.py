"""Old samples go, and everything that is worked out from results goes on working."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from benchgate.client import Client
from benchgate.errors import Conflict
from benchgate.stats.rule.noise import LEVEL_COMMITS
from benchgate.store import Database, Store
from benchgate.store.samples import SampleColumn
from benchgate.store.server import Server
from benchgate_ingest.retention import Retention
from tests.support.cluster import eventually
from tests.support.profiled import measure_slowdown, profile
from tests.support.runs import comparison, edge, new_repository, upload
from tests.support.served import served

KEEP = timedelta(days=30)


def sample_count(host):
    return host.store.database.rows("SELECT sum(length(samples)) FROM results")[0][0]


def values(host):
    return [
        host.store.database.rows(f"SELECT submission, series, toString(value) {more} ORDER BY ALL")
        for more in (", error FROM results", "FROM points")
    ]


def expire_everything(host, samples_left):
    assert Retention(host.store, KEEP).sweep(datetime.now(UTC) + KEEP)
    eventually(lambda: sample_count(host) == samples_left)


def test_old_samples_go_and_checks_keep_their_answers(project, new_database):
    url = new_database()
    with served(url) as host:
        project = replace(project, server=host.address)
        project.history(1, Hash=None)
        commits = project.history(2 * LEVEL_COMMITS)
        unspared = commits[LEVEL_COMMITS - 1]
        before = values(host)
        assert not Retention(host.store, KEEP).sweep(datetime.now(UTC))
        expire_everything(host, samples_left=sample_count(host) - 20)
        assert values(host) == before
    with served(url) as host:  # nothing is left in a cache
        project = replace(project, server=host.address)
        project.switch("slow", unspared)
        project.commit()
        project.measure(Sort=600)
        check = project.check()
        assert (check.named("regressed"), check.named("stable")) == (["Sort"], ["Hash", "Parse", "Render"])


def test_day_one_baseline_still_catches_a_regression(project, new_database):
    url = new_database()
    with served(url) as host:
        project = replace(project, server=host.address)
        baseline, _ = project.history(2)
        project.switch("abandoned", "main")
        project.history(1)
        expire_everything(host, samples_left=40)
    with served(url) as host:
        project = replace(project, server=host.address)
        project.switch("slow", baseline)
        project.commit()
        project.measure(Sort=900)
        check = project.check()
        assert (check.code, check.named("regressed")) == (1, ["Sort"])


def test_old_run_can_be_sent_again_but_not_changed(new_database):
    url, repository = new_database(), new_repository()

    def run(seconds):
        return [upload(repository, "a", {"one": seconds}, branch="topic", run_id="job")]

    with served(url) as host, Client(host.address) as client:
        client.submit(run(1.0))
        expire_everything(host, samples_left=0)
    with served(url) as host, Client(host.address) as client:
        (receipt,) = client.submit(run(1.0))
        assert (receipt.stored_count, receipt.existing_count) == (0, 1)
        with pytest.raises(Conflict):
            client.submit(run(2.0))


def test_profiles_survive_a_backup_and_expire_without_damage(new_database, operate, tmp_path):
    source, url, repository = new_database(), new_database(), new_repository()
    sides = [profile({"sort": 1.0})], [profile({"sort": 3.0})]
    line = [*map(str, range(LEVEL_COMMITS)), "a"]  # with this history, a check blocks without samples
    with served(source) as host, Client(host.address) as client:
        client.submit(
            [upload(repository, commit, {"work": 1.0}) for commit in line[:-1]],
            [edge(commit, parent) for parent, commit in pairwise([None, *line])],
        )
        measure_slowdown(client, repository, *sides)
    assert operate(source, "backup", "create", tmp_path / "backup.zip").exit_code == 0
    assert operate(url, "backup", "restore", tmp_path / "backup.zip").exit_code == 0

    def judged_anew():
        Database.server(Server(url)).command("TRUNCATE TABLE verdicts")
        with served(url) as host, Client(host.address) as client:
            return client.check(comparison(repository, "b")).rows[0]

    row = judged_anew()
    assert [each.function for each in row.causes] == ["sort"]
    with served(url) as host, Client(host.address) as client:
        assert not Retention(host.store, KEEP).sweep(datetime.now(UTC))
        assert Retention(host.store, KEEP).sweep(datetime.now(UTC) + KEEP)
        eventually(lambda: host.store.profiles.get(repository, row.profiles.head_id) is None)
        assert host.store.profiles.get(repository, row.profiles.base_id)  # main's latest is spared
    expired = judged_anew()
    assert (expired.status, list(expired.causes), expired.HasField("profiles")) == (row.status, [], False)
    assert operate(url, "backup", "create", tmp_path / "later.zip").exit_code == 0
    with served(url) as host, Client(host.address) as client:
        measure_slowdown(client, repository, *sides)
    assert judged_anew().causes == row.causes


def test_samples_are_rewritten_only_when_it_is_worth_it(new_database):
    repository = new_repository()
    with served(new_database()) as host, Client(host.address) as client:
        client.submit([upload(repository, "a", {"one": 1.0}, branch="topic")])
        between = datetime.now(UTC)
        client.submit([upload(repository, "b", {f"n{number}": 1.0 for number in range(50)}, branch="topic")])
        retention = Retention(host.store, KEEP)
        assert not retention.sweep(between + KEEP)  # a fiftieth is old
        assert not retention.sweep(between + KEEP + timedelta(hours=1))  # all is, but it has just looked
        assert retention.sweep(between + KEEP + timedelta(days=1))


def test_any_number_of_submissions_fits_the_statements(new_database):
    database = Store(Database.server(Server(new_database()))).database
    database.command(
        "INSERT INTO results (submission, samples) SELECT cityHash64(number), [1] FROM numbers(10500)"
    )
    samples = SampleColumn(database)
    samples.drop([key for (key,) in database.rows("SELECT submission FROM results LIMIT 10499")])
    eventually(lambda: database.rows("SELECT sum(length(samples)) FROM results") == [(1,)])


def test_leader_drops_samples_only_when_it_is_set(new_database):
    url = new_database()
    with served(url, sweep_seconds=0.05) as host, Client(host.address) as client:
        client.submit([upload(new_repository(), "a", {"one": 1.0}, branch="topic")])
        eventually(lambda: host.store.database.rows("SELECT 1 FROM outcomes"))
        assert "retention" not in [thread.name for thread in host._threads]
    with served(url, sweep_seconds=0.05, keep_samples_days=1e-7) as host:
        eventually(lambda: sample_count(host) == 0)
