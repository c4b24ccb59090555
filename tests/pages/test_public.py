"""Pages that others can reach need a token, unless public reading is asked for."""

import httpx

from tests.support.project import go_output
from tests.support.served import serving


def test_a_public_address_needs_a_token_or_public_reading_which_allows_no_writing(
    embedded_project, monkeypatch
):
    project = embedded_project
    project.history(1)
    monkeypatch.setenv("BENCHGATE_PUBLIC_URL", "https://bench.example")
    refused = project.benchgate("serve", "--listen", "127.0.0.1:0")
    assert (refused.code, "--public-read" in refused.err) == (2, True)

    with serving(project, "--public-read") as (server, address):
        site = server.stdout.readline().split()[-1]
        proxied = {"Host": "bench.example", "X-Forwarded-For": "192.0.2.1"}
        assert "BenchmarkParse" in httpx.get(site, headers=proxied, timeout=60, trust_env=False).text
        project.server = address
        for command in (("submit", "-"), ("token", "create", "mine", "--role", "admin")):
            assert "needs a valid token" in project.benchgate(*command, stdin=go_output({"Parse": 1})).err


def test_pages_that_need_no_token_refuse_a_proxy_that_calls_itself_localhost(web):
    assert web.get("/api/repositories").status_code == 200
    assert web.get("/api/repositories", headers={"X-Forwarded-For": "192.0.2.1"}).status_code == 403
