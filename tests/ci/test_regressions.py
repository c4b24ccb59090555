"""What GitHub is told when main regresses."""

from benchgate.client.forge.alerts import LABEL
from tests.support.github_api import BOT


def publish(forge, *options):
    return forge.job().ok("alerts", "publish", *options).out


def measure(forge, commits, *options, **levels):
    made = forge.origin.history(commits, *options, **levels)
    forge.origin.ok("scan", *options)
    return made


def test_the_merged_pull_request_gets_one_comment_which_follows_the_finding(forge):
    api = forge.api
    measure(forge, 10)
    assert "up to date" in publish(forge)
    forge.push()
    api.merge(1, measure(forge, 5, Parse=200, Sort=600)[0])
    assert "Commented on #1" in publish(forge)
    [body] = api.bodies()
    assert ("- `BenchmarkParse` `time`" in body, api.labelled, api.issues) == (True, {1: {LABEL}}, {})

    api.add_comment(1, "copycat", body)
    api.add_comment(1, BOT, body)  # of a job that raced
    forge.origin.ok("bless", "BenchmarkSort", "--reason", "stable")
    assert "Updated #1" in publish(forge)
    assert ["blessed" in each for each in api.bodies()] == [True]
    assert "up to date" in publish(forge, "--repo", f"{forge.origin.repository}-without-its-history")

    measure(forge, 5, Sort=600)
    assert "Closed" in publish(forge)
    assert (["is closed" in each for each in api.bodies()], api.labelled) == ([True], {1: set()})
    forge.origin.ok("unbless", "BenchmarkSort")
    publish(forge)
    assert (["has regressed" in each for each in api.bodies()], api.labelled) == ([True], {1: {LABEL}})


def test_a_direct_push_opens_an_issue_which_a_rebuilt_store_finds_and_closes(forge, tmp_path):
    measure(forge, 10)
    forge.origin.commit("@team `look` <b>")
    forge.origin.measure(Parse=200)
    measure(forge, 4, Parse=200)
    assert "Opened issue" in publish(forge)
    [issue] = forge.api.issues.values()
    assert ("BenchmarkParse" in issue["title"], "`` @team `look` <b> ``" in issue["body"]) == (True, True)

    archive, other = ("--archive", tmp_path), ("--repo", f"{forge.origin.repository}-rebuilt")
    forge.origin.ok("archive", "write", *archive)
    (tmp_path / forge.origin.repository).rename(tmp_path / other[1])
    forge.origin.ok("archive", "load", *archive, *other)
    publish(forge, *other)
    assert [each["state"] for each in forge.api.issues.values()] == ["open"]
    measure(forge, 5, *other)
    publish(forge, *other)
    assert [each["state"] for each in forge.api.issues.values()] == ["closed"]
