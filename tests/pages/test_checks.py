"""Checks on the pages: the answer that was given, pushes, the search, and what a decision does to them."""

import html
import re
from contextlib import contextmanager
from dataclasses import replace
from urllib.parse import urljoin

import pytest

from benchgate.formats.model import Result
from benchgate_gate.checks import statuses
from tests.support.github_api import GitHubApi
from tests.support.runs import edge, new_repository, upload


def words(answer):
    text = re.sub(r"<script.*?</script>|<wbr>", "", answer.raise_for_status().text, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", text)).split())


def follow(web, answer, text):
    href = re.search(rf'<a [^>]*href="([^"]*)"[^>]*>\s*{re.escape(text)}(?!\w)', answer.text)[1]
    return web.get(urljoin(str(answer.url), html.unescape(href)))


def send(web, answer, label, **fields):
    """Sends the page's first form with this button, as a browser would."""
    form = re.search(
        rf'<summary>{label}</summary>\s*<form method="post" action="([^"]*)">(.*?)</form>', answer.text, re.S
    )
    given = {}
    for name, value in re.findall(r'<input type="\w+" name="(\w+)" value="([^"]*)"', form[2]):
        given.setdefault(name, []).append(html.unescape(value))
    return web.post(
        urljoin(str(answer.url), html.unescape(form[1])), data=given | fields, follow_redirects=True
    )


@contextmanager
def github(project, monkeypatch):
    with GitHubApi(project.repository.removeprefix("github.com/")) as api:
        monkeypatch.setenv("BENCHGATE_GITHUB_TOKEN", "write")
        monkeypatch.setenv("BENCHGATE_GITHUB_API_URL", api.url)
        monkeypatch.setattr(statuses, "_forge_host", lambda _: "github.com")  # the stand-in is on loopback
        yield api


@pytest.fixture
def get(web, project):
    project.history(8)
    return lambda path, **query: web.get(path, params={"repository": project.repository, **query})


def test_a_check_keeps_the_answer_that_was_given_and_its_options(web, project, get):
    project.git("branch", "release")
    project.history(1, Parse=300)
    project.switch("feature", "main")
    first = project.commit("Tidy the parser")
    project.measure(Parse=300)
    assert "No earlier answer" in words(get("/check", commit=first[:7]))
    assert (project.check().code, project.check("--base", "release").code) == (0, 1)

    project.switch("main")
    project.commit(files={"benchgate.toml": 'ignore = ["*Parse"]\n'})
    project.measure(Parse=300)
    page = follow(web, get("/runs", branch="feature"), "Check")
    assert re.search(
        r"Blocks the merge Failure: 1 regression.* Answered on 20.* UTC, against release", words(page)
    )
    assert "with the usual options" in words(page)  # the answer before it
    assert "Does not block the merge Success" in words(follow(web, page, "What would it say today?"))
    assert "Tidy the parser" in words(get("/checks", blocking="true"))

    project.switch("feature")
    second = project.commit()
    project.measure(Parse=300)
    project.check()
    assert f"This is an earlier push. The newest is {second[:10]} ✓ Does not" in words(
        get("/check", commit=first)
    )
    assert "earlier push" not in words(get("/check", commit=second))
    assert "Nothing blocks" in words(get("/checks", blocking="true"))


def test_a_test_merge_is_found_and_its_status_follows_an_acknowledgement(web, project, get, monkeypatch):
    project.switch("feature", "main")
    head = project.commit("Validate input")
    project.switch("merged", "main")
    project.git("merge", "--no-ff", "feature", "--message", "Merge it")
    project.as_pull_request_job(12, "feature", title="Stricter <parsing>")
    project.measure("--run-id", "one", Parse=300, Sort=9000)
    assert project.check().code == 1
    project.env = {}
    for text in ("#12", "  stricter   <P ", "feat"):
        assert "Stricter <parsing> #12 feature" in words(get("/search", q=text)), text
    assert "Blocks the merge" in words(follow(web, get("/search", q=head[:6]), "Validate input"))
    assert "Validate input" in words(get("/pull", pull_request=12))

    page = get("/check", commit=head)
    assert "Stricter <parsing>" in words(page)
    refused = send(web, page, "Acknowledge", reason="worth it", name="Nothing")
    assert (refused.status_code, "<q>worth it</q>" in refused.text) == (400, True)
    page = send(web, page, "Acknowledge", reason="worth it", author="dana", name="BenchmarkParse")
    assert re.search(
        "Run its CI job again.* Blocks the merge Failure: 1 regression, 1 acknowledged", words(page)
    )

    with github(project, monkeypatch) as api:
        page = send(web, page, "Acknowledge", reason="this too")
        assert re.search("status has been updated.* Does not block the merge", words(page))
        assert api.state(head) == "success"
        page = send(web, page, "Undo", reason="not after all")
        assert ("Blocks the merge Failure: 1 regression" in words(page), api.state(head)) == (True, "failure")
        monkeypatch.setenv("BENCHGATE_GITHUB_TOKEN", "read")
        assert "GitHub answered 403" in words(send(web, page, "Acknowledge", reason="once more"))

    monkeypatch.delenv("BENCHGATE_GITHUB_TOKEN")
    project.switch("main")
    taken = project.ok("unack", "BenchmarkParse", "--pull-request", 12, "--json").json
    assert (taken["withdrawn"], taken["status"]) == (["BenchmarkParse"], "failure")
    assert "matches nothing" in project.benchgate("unack", "BenchmarkParse", "--pull-request", 12).err
    assert re.search(
        r"Acknowledged BenchmarkParse for #12 .{40,80}worth it = no longer in force", words(get("/decisions"))
    )


def test_each_named_check_counts_and_gets_its_own_status(web, project, get, monkeypatch):
    project.switch("feature", "main")
    head = project.commit()
    project.as_pull_request_job(3, "feature")
    project.measure("--run-id", "x86", Parse=300)
    project.measure("--run-id", "arm")
    legs = {"benchgate-x86": "x86", "benchgate-arm": "arm", "unit-tests": "x86"}
    codes = [project.check("--run-id", run, "--check-name", name).code for name, run in legs.items()]
    assert codes == [1, 0, 1]
    project.env = {}
    assert project.check("--run-id", "arm").code == 0  # on a laptop
    page = get("/check", commit=head)
    assert re.search("Blocks the merge .* as CI asked for “unit-tests”", words(page))

    with github(project, monkeypatch) as api:
        page = send(web, page, "Acknowledge", reason="worth it")
        assert re.search("is not set by this server.* Does not block the merge", words(page))
        assert {each["context"] for each in api.statuses} == {"benchgate-x86", "benchgate-arm"}
        monkeypatch.setenv("BENCHGATE_CHECK_NAMES", "benchgate-*, unit-tests")
        assert "status has been updated" in words(send(web, page, "Undo", reason="no"))
        assert [api.state(head, name) for name in legs] == ["failure", "success", "failure"]


def test_a_page_accepts_only_what_it_showed(web, project, get):
    project.switch("feature", "main")
    head = project.commit()
    project.measure(Parse=300)
    project.check()
    pages = get("/check", commit=head), get("/check", commit=head, answer="today")
    project.measure(Parse=900)
    project.measure(Parse=900)
    for page in pages:
        refused = send(web, page, "Acknowledge", reason="only 3x")
        assert (refused.status_code, "no longer says of BenchmarkParse" in refused.text) == (400, True)
        today = follow(web, refused, "Back to the page")
        assert "Worked out just now" in words(today)
    assert "Nothing has been decided" in words(get("/decisions"))
    assert "Does not block the merge" in words(send(web, today, "Acknowledge", reason="9x then"))


def test_the_last_answer_counts_though_it_was_given_before(project, get):
    project.git("branch", "release")
    project.history(1, Parse=300)
    project.switch("feature", "main")
    head = project.commit()
    project.measure(Parse=300)
    for options in (["--base", "release"], [], ["--base", "release"], ["--base", "release"]):
        project.check(*options)
    (push,) = get("/api/checks", commit=head).json()["pushes"]
    assert (push["answer"]["status"], len(push["answers"])) == ("CHECK_STATUS_FAILURE", 3)


def test_a_star_in_a_name_blesses_that_benchmark_alone(web, project, get):
    project.history(1, **{"Copy<char*>": 10, "Copy<char>": 10})
    project.ok("bless", "BenchmarkCopy<char*>", "--reason", "pointers")
    project.benchgate("scan")

    def blessed():
        return [len(each["blessings"]) for each in get("/api/series", name="*Copy*").json()["series"]]

    assert sorted(blessed()) == [0, 1]
    send(web, get("/decisions"), "Undo", reason="no")
    assert blessed() == [0, 0]


def test_what_blocks_comes_first_and_a_new_benchmark_has_no_dead_link(web, project, get):
    project.commit(files={"benchgate.toml": 'block_on = ["vanished"]\n'})
    project.measure()
    project.switch("feature", "main")
    commit = project.commit()
    project.measure("--run-id", "mine", only=("Parse", "Sort", "Render", "Fresh"), Parse=30, Fresh=5)
    project.check()
    assert re.search(r"Vanished \(1\) ✕ blocks .* Improved \(1\)", words(get("/check", commit=commit)))
    run = get("/runs/mine")
    assert "has no history on main yet" in words(follow(web, run, "BenchmarkFresh"))
    samples = follow(web, run, "BenchmarkSort")
    assert "5 samples" in words(samples)
    assert follow(web, samples, "its history").status_code == 200


def test_a_results_samples_are_found_among_many_like_names_and_name_their_testbed(web, client):
    repository = new_repository()
    results = [
        Result(name, "time", "s", True, 1.0, [1.0] * 70_000)
        for name in ("a/sort", "b/sort", "c/sort", "d/sort", "sort")
    ]
    run = upload(repository, "a", results, run_id="long")
    client.submit([replace(run, placement=replace(run.placement, testbed="rack-7"))], [edge("a")])
    shown = words(web.get("/runs/long", params={"repository": repository, "name": "sort"}))
    assert ("70,000 samples" in shown, "rack-7" in shown) == (True, True)
