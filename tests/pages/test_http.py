"""The JSON API, the pages' addresses, and bad requests."""

import html
import re
from urllib.parse import quote, unquote, urljoin

import pytest
from click.testing import CliRunner
from google.protobuf.json_format import ParseDict

from benchgate.client.history import HistoryClient
from benchgate.errors import InvalidInput
from benchgate.formats.model import Result
from benchgate.model.addresses import commit_url
from benchgate.v1.history_pb2 import ListSeriesRequest, ListSeriesResponse
from benchgate.v1.ingest_pb2 import ON_COLLISION_OVERWRITE
from benchgate.v1.trend_pb2 import Watch
from benchgate_cli.main import main
from benchgate_gate.web.server import serving_pages
from tests.support.runs import edge, new_repository, timing, upload
from tests.support.story import ODD, commit_id


def paged(web, path, key, **query):
    items, token = [], ""
    while True:
        answer = web.get(path, params=query | {"page_size": 3, "page_token": token}).raise_for_status().json()
        items += answer[key]
        assert len(answer[key]) <= 3
        if not (token := answer["next_page_token"]):
            assert len(items) == answer["total_size"]
            return items


def test_series_is_the_grpc_answer(web, client, story):
    answer = web.get("/api/series", params={"repository": story.repository, "name": ODD, "commit_limit": 5})
    expected = HistoryClient(client).series(ListSeriesRequest(watch=story.watch, name=ODD, commit_limit=5))
    assert ParseDict(answer.json(), ListSeriesResponse()) == expected
    assert len(paged(web, "/api/series", "series", repository=story.repository)) == 5


def test_benchmarks_come_in_pages_and_by_status(web, story):
    def names(**query):
        return [
            each["name"]
            for each in paged(web, "/api/benchmarks", "benchmarks", repository=story.repository, **query)
        ]

    assert names() == ["Parse", ODD, "Sort", "Render"]
    assert names(status="improved") == names(status="STATUS_IMPROVED") == names(search="so") == ["Sort"]


def test_results_are_found_by_run_or_batch_alone(web, story):
    failed, *usable = paged(web, "/api/benchmark-results", "results", run_id=story.run_id)
    assert (failed["name"], failed["error"], "value" in failed) == ("Sort", f"panic: {ODD}", False)
    assert [(each["name"], each["metric"]) for each in usable] == [
        (ODD, "time"),
        ("Parse", "memory"),
        ("Parse", "time"),
        ("Render", "time"),
    ]
    assert usable[-1]["samples"] == pytest.approx([0.004] * 5, rel=0.02)
    found = paged(web, "/api/benchmark-results", "results", batch_id=story.batch_id, search="PARSE")
    assert [each["name"] for each in found] == ["Parse"] * 4
    assert len({each["run_id"] for each in found}) == 2


def test_a_run_shows_what_overwrote_a_result_and_not_what_was_overwritten(web, client):
    repository = new_repository()
    client.submit([upload(repository, "a", {"kept": 1, "redone": 2}, run_id="one")])
    again = upload(repository, "a", {"redone": 3}, run_id="one")
    again.header.on_collision = ON_COLLISION_OVERWRITE
    client.submit([again])
    results = paged(web, "/api/benchmark-results", "results", repository=repository, run_id="one")
    assert [(each["name"], each["value"]) for each in results] == [("kept", 1), ("redone", 3)]


def test_a_forks_run_does_not_pass_for_the_branch_that_it_names(web, client):
    run = upload(repository := new_repository(), "a", {"a": 1}, branch="main")
    run.header.run.revision.from_fork = True
    client.submit([run])
    assert "from a fork" in web.get("/runs", params={"repository": repository}).text


def test_a_run_id_that_two_repositories_use_asks_which(web, client):
    repositories, run_id = sorted([new_repository(), new_repository()]), new_repository()[-12:]
    for each in repositories:
        client.submit([upload(each, "a", {"only": 1}, run_id=run_id)])
    assert re.findall(r'href="\?repository=(.*?)"', unquote(web.get(f"/runs/{run_id}").text)) == repositories
    assert web.get("/api/benchmark-results", params={"run_id": run_id}).status_code == 400
    assert web.get(f"/runs/{run_id[:-1]}").status_code == 404


def test_every_link_leads_to_a_page(web, site, story):
    waiting, seen = (
        [
            f"{site}?repository={story.repository}",
            f"{site}search?repository={story.repository}&q=e",
            f"{site}runs/{quote(story.run_id, safe='')}",
        ],
        set(),
    )
    for url in waiting:
        answer = web.get(url)
        assert answer.status_code == 200, url
        if "html" in answer.headers["Content-Type"]:
            text = re.sub(r"<script.*?</script>|<[^>]*>", " ", answer.text, flags=re.DOTALL)
            assert not re.findall(r"\b(?!min_change)[a-z]+_[a-z_]+\b|ghost", text), url  # internal words
            assert 'href=""' not in answer.text, url
        assert answer.headers["Content-Security-Policy"].startswith("default-src 'none'")
        for href in re.findall(r'<(?:a|link|script) [^>]*(?:href|src)="([^"#]+)"', answer.text):
            # One of each kind of address is enough.
            link = urljoin(url, html.unescape(href))
            is_own = link.startswith(site) and ("repository=" not in link or story.repository[-8:] in link)
            if is_own and (kind := re.sub(r"=[^&]*|main-\d+", "", link)) not in seen:
                seen.add(kind)
                waiting.append(link)
    assert len(seen) > 15


@pytest.mark.parametrize(
    ("path", "code", "words"),
    [
        ("/api/benchmarks?page_size=-1", 400, "page_size cannot be"),
        ("/api/benchmarks?status=fine", 400, "give regressed or errored or"),
        ("/api/benchmarks?page_token=x", 400, "is no page token"),
        ("/api/benchmark-results?", 400, "run_id or batch_id"),
        ("/api/nothing?", 404, "not found"),
        ("/benchmark?name=Pars<", 400, "Pars&lt;"),
        ("/check?", 400, "whose check is meant"),
        ("/check?commit=unknown", 404, "has no commit"),
        ("/batches/none?", 404, "has no batch none"),
        ("/?branch=unknown", 400, "unknown"),
        ("/?repository=nothing", 404, "no repository"),
        ("/api/alerts?repository=nothing", 404, "no repository"),
        ("/runs?branch=unknown", 400, "no runs of a branch"),
        ("/runs?machine=unknown", 400, "no runs on a machine"),
        ("/alerts?teams=x", 400, "perhaps you mean team"),
        ("/api/benchmarks?name=Parse", 400, "has no parameter"),
        ("/pull?pull_request=8", 404, "no runs of a pull request 8"),
        ("/commit?commit=unknown", 404, "has no commit"),
        ("/check?commit=unknown&run_ids=none", 400, "has no run"),
        ("/runs/main-3?name=Pars", 404, "has no benchmark"),
    ],
)
def test_a_bad_request_is_explained(web, story, path, code, words):
    answer = web.get(f"{path}&repository={story.repository}")
    assert (answer.status_code, words in answer.text) == (code, True)
    assert " --" not in answer.text
    assert ("json" in answer.headers["Content-Type"]) == path.startswith("/api/")


def test_a_check_is_found_by_the_start_of_its_hash(web, client, story):
    answer = web.get("/check", params={"repository": story.repository, "commit": story.head[:10]})
    assert "Failure: check of" in answer.text
    repository = new_repository()
    client.submit([upload(repository, f"abcdef0{digit * 33}", {"a": 1}) for digit in "12"])
    answer = web.get("/check", params={"repository": repository, "commit": "abcdef0"})
    assert (answer.status_code, "Several commits" in answer.text) == (400, True)


def test_series_that_stopped_always_fail_or_stand_at_zero_have_pages(web, client):
    repository = new_repository()
    for number in range(30):
        results = [
            Result("zero", "allocations", "count", True, 0.0),
            Result("broken", "time", "s", True, None, error="it broke"),
            *([timing("gone", 1 + number % 3 / 100)] if number < 14 else []),
        ]
        client.submit(
            [upload(repository, f"c{number}", results)], [edge(f"c{number}", number and f"c{number - 1}")]
        )
        if number in (13, 29):
            HistoryClient(client).scan(Watch(repository=repository))
    for path, query, words in [
        ("/", {}, "stopped reporting"),
        ("/benchmark", {"name": "*"}, "no usable result"),
        ("/changes", {}, "1 series stopped reporting"),
        ("/alerts", {}, "No results since"),
        ("/check", {"commit": "c29"}, "it broke"),
    ]:
        assert words in web.get(path, params={"repository": repository, **query}).raise_for_status().text, (
            path
        )


def test_the_json_changes_nothing(web):
    assert {web.request(method, "/api/runs").status_code for method in ("POST", "PUT", "DELETE")} == {405}


def test_loopback_answers_only_to_its_own_names(web, monkeypatch):
    def status(host):
        return web.get("/api/repositories", headers={"Host": host}).status_code

    assert [status(host) for host in ("localhost:1", "[::1]:1", "bench.example", "localhost.example")] == [
        200,
        200,
        403,
        403,
    ]
    assert status("[") in (400, 403)
    monkeypatch.setenv("BENCHGATE_PUBLIC_URL", "https://bench.example/perf")
    assert (status("bench.example"), status("other.example")) == (200, 403)


def test_an_address_that_is_taken_or_open_to_all_is_refused(host, site):
    for address, words in ((site.split("/")[2], "may be in use"), ("0.0.0.0:0", "no access token")):
        with pytest.raises(InvalidInput, match=words), serving_pages(host, address):
            pass


def test_a_public_address_that_makes_no_link_stops_the_server_at_its_start(tmp_path):
    arguments = ["serve", "--data", str(tmp_path), "--listen", "127.0.0.1:0"]
    for url in ("bench.example.com", "https://user:secret@bench.example.com"):
        output = CliRunner().invoke(main, arguments, env={"BENCHGATE_PUBLIC_URL": url}).output
        assert "BENCHGATE_PUBLIC_URL is not" in output
        assert "secret" not in output


def test_every_report_links_to_a_page_with_the_same_answer(web, site, project, monkeypatch, tmp_path):
    project.history(10)
    project.switch("feature", "main")
    project.commit()
    project.measure(Parse=300)
    assert project.check()["url"] is None
    monkeypatch.setenv("BENCHGATE_PUBLIC_URL", site)
    project.commit()
    project.measure(Parse=300)
    for options, status in (((), "failure"), (("--baseline", "parent"), "success")):
        check = project.check(*options, "--markdown", tmp_path / "check.md")
        assert check["status"] == status
        assert check["headline"] in web.get(check["url"]).text
        assert check["url"] in project.benchgate("check", *options).out
        assert f"(<{check['url']}>)" in (tmp_path / "check.md").read_text()
    url = project.ok("scan", "--json").json["url"]
    assert url in project.ok("scan").out
    assert "Changes on main" in web.get(url).text


def test_a_commit_links_only_to_what_can_be_a_forge():
    commit = commit_id(1)
    assert commit_url("gitlab.com/a/b/c", commit) == f"https://gitlab.com/a/b/c/commit/{commit}"
    assert commit_url("bitbucket.org/a/b", commit) == f"https://bitbucket.org/a/b/commits/{commit}"
    for repository, label in [
        ("shop", commit),
        ("/srv/git/a", commit),
        ("a.b/c/d", "v1"),
        ("a.b/c/d", "1".zfill(40)),
    ]:
        assert commit_url(repository, label) == ""
