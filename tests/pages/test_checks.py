"""Checks on the pages: the answer that was given, pushes, the search, and what a decision does to them."""

import html
import re
from urllib.parse import urljoin

import pytest

from benchgate_gate.checks import statuses
from tests.support.github_api import GitHubApi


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
    assert "Nobody has asked" in words(get("/check", commit=first[:7]))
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
    in_ci, project.env = project.env, {}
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

    with GitHubApi(project.repository.removeprefix("github.com/")) as api:
        monkeypatch.setenv("BENCHGATE_GITHUB_TOKEN", "write")
        monkeypatch.setenv("BENCHGATE_GITHUB_API_URL", api.url)
        monkeypatch.setattr(statuses, "_forge_host", lambda _: "github.com")  # the stand-in is on loopback
        page = send(web, page, "Acknowledge", reason="this too")
        assert re.search("status has been updated.* Does not block the merge", words(page))
        assert api.state(head) == "success"
        page = send(web, page, "Undo", reason="not after all")
        assert ("Blocks the merge Failure: 1 regression" in words(page), api.state(head)) == (True, "failure")
        monkeypatch.setenv("BENCHGATE_GITHUB_TOKEN", "read")
        assert "GitHub answered 403" in words(send(web, page, "Acknowledge", reason="once more"))
        monkeypatch.setenv("BENCHGATE_GITHUB_TOKEN", "write")
        send(web, get("/check", commit=head), "Undo", reason="no")
        project.env = in_ci
        project.check("--run-id", "one")  # such a check may leave out the runs that block
        project.env = {}
        assert "is not set by this server" in words(
            send(web, get("/check", commit=head), "Acknowledge", reason="yes")
        )
        assert api.state(head) == "failure"

    monkeypatch.delenv("BENCHGATE_GITHUB_TOKEN")
    project.switch("main")
    taken = project.ok("unack", "BenchmarkParse", "--pull-request", 12, "--json").json
    assert (taken["withdrawn"], taken["status"]) == (["BenchmarkParse"], "failure")
    assert "matches nothing" in project.benchgate("unack", "BenchmarkParse", "--pull-request", 12).err
    assert re.search(
        r"Acknowledged BenchmarkParse for #12 .{40,80}worth it = no longer in force", words(get("/decisions"))
    )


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
