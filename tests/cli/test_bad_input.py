"""One clear message, exit status 2, and nothing stored."""

import json

import pytest

from benchgate.client import Client
from benchgate.errors import Unavailable
from tests.support.cluster import free_port
from tests.support.project import USUAL, go_output

CONBENCH = {
    "run_id": "one",
    "timestamp": "2026-01-01T00:00:00Z",
    "tags": {"name": "read"},
    "context": {},
    "github": {"repository": "https://github.com/example/project"},
    "machine_info": {"name": "box"},
    "stats": {"data": [1.0, 1.1], "unit": "s"},
}
FILES = {
    "empty": ("", "empty"),
    "truncated": (json.dumps(CONBENCH)[:-30], "JSON"),
    "unknown": ("Dear diary,\nnothing ran today.\n", "known format"),
    "binary": ("\0\1\2" * 50, "results"),
    "misspelt": (json.dumps(CONBENCH | {"batchid": "x"}), "batchid"),
}


def assert_refused(outcome, *words):
    assert (outcome.code, outcome.out) == (2, "")
    assert len(outcome.err.strip().splitlines()) == 1
    assert all(word in outcome.err for word in words), outcome.err


@pytest.mark.parametrize(("text", "cause"), FILES.values(), ids=FILES)
def test_bad_file_beside_a_good_one_stores_neither(project, text, cause):
    project.commit()
    (project.folder / "good.txt").write_text(go_output(USUAL))
    (project.folder / "bad.json").write_text(text)
    assert_refused(project.benchgate("submit", "good.txt", "bad.json"), "bad.json", cause)
    assert project.check().problems == ["no_results"]


def test_missing_file(project):
    assert_refused(project.benchgate("submit", "absent.json"), "absent.json")


@pytest.mark.parametrize("command", [["submit", "-"], ["check"], ["run", "--", "true"]])
def test_repository_without_commits(embedded_project, command):
    assert_refused(embedded_project.benchgate(*command, stdin=go_output(USUAL)), "has no commits")
    assert not (embedded_project.folder / ".benchgate").exists()


def test_outside_a_repository_only_a_dry_run_works_unaided(project, tmp_path):
    project.folder = tmp_path
    assert_refused(project.benchgate("submit", "-", stdin=go_output(USUAL)), "--repo")
    listed = project.ok("submit", "-", "--dry-run", "--json", stdin=go_output(USUAL)).json["results"]
    assert [(each["unit"], each["error"], len(each["samples"])) for each in listed] == [("s", None, 5)] * 4


def test_dry_run_of_a_file_that_names_no_harness(project):
    outcome = project.ok("submit", "-", "--dry-run", stdin="name,value,unit\nparse,1,ms\n")
    assert outcome.out.endswith("Read 1 result; nothing was stored.\n")


@pytest.mark.parametrize("command", ["scan", "history"])
def test_a_misspelt_repository_is_named(project, command):
    project.history(1)
    assert "example.com/shpo" in project.ok(command, "--repo", "example.com/shpo").out


def test_missing_authority_names_its_variable(project):
    project.commit()
    project.env["BENCHGATE_CA_FILE"] = "absent.pem"
    outcome = project.benchgate("check", "--server", f"https://{project.server}")
    assert_refused(outcome, "BENCHGATE_CA_FILE", "absent.pem")


def test_an_address_where_nothing_listens_says_what_to_check():
    with Client(f"127.0.0.1:{free_port()}") as client, pytest.raises(Unavailable, match="benchgate serve"):
        Client.find_missing_commits.__wrapped__(client, "shop", [])  # without the retries


def test_unknown_base(project):
    project.history(1)
    assert_refused(project.benchgate("check", "--base", "mian"), "--base mian")


def test_unknown_commit(project):
    project.commit()
    assert_refused(
        project.benchgate("submit", "-", "--commit", "HAED", stdin=go_output(USUAL)), "--commit HAED"
    )


def test_run_refuses_results_that_name_an_older_commit(project):
    older, _ = project.commit(), project.commit()
    stale = CONBENCH | {"github": CONBENCH["github"] | {"commit": older}}
    outcome = project.benchgate("run", "--", "echo", json.dumps(stale))
    assert outcome.code == 2
    assert f"results are for commit {older[:10]}" in outcome.err
    assert project.check("--commit", older).problems == ["no_results"]


def test_clusters_are_machines_of_their_own(project):
    def submit(cluster):
        result = {key: value for key, value in CONBENCH.items() if key != "machine_info"}
        text = json.dumps(result | {"cluster_info": {"name": cluster, "info": {"nodes": 3}}})
        return project.ok("submit", "-", "--json", stdin=text).json["machines"]

    project.commit()
    assert submit("east") != submit("west")
