"""Which OIDC tokens are believed, and for how long."""

import time
from types import SimpleNamespace

import pytest

from benchgate.client import Client, Credentials
from benchgate.client import oidc as client_oidc
from benchgate.client.channel import open_channel
from benchgate.client.tokens import TokenClient
from benchgate.errors import InvalidInput, Unauthenticated, Unavailable
from benchgate.runtime.oidc import issuer as issuer_module
from benchgate.runtime.oidc.issuer import Issuer
from benchgate.v1.ingest_pb2 import RecordCommitsRequest
from benchgate.v1.ingest_pb2_grpc import IngestServiceStub
from tests.support.allowed import ADMIN, MAIN, numbers
from tests.support.cluster import eventually
from tests.support.forge import FORK
from tests.support.issuer import AUDIENCE, new_key
from tests.support.runs import edge


def test_a_token_that_is_not_right_is_refused(allowed, issuer):
    allowed.allow("github")
    allowed.allow("gitlab")
    now, github = int(time.time()), allowed.github
    for reason, claims, signing in [
        ("has expired", github(exp=now - 60), {}),
        ("not yet valid", github(nbf=now + 120), {}),
        ("exp", github(exp=None), {}),
        ("aud", github(aud=None), {}),
        ("and not for", github(aud=f"{AUDIENCE}.example.com"), {}),
        ("Signature", github(), {"key": new_key()}),
        ("RS256", github(), {"algorithm": "none"}),
        ("RS256", github(), {"algorithm": "HS256", "key": "a shared secret, which is long enough"}),
        ("not allowed", github(repository_id="1"), {}),  # its name has been registered again
        ("not allowed", github(repository="buyer/shop"), {}),
        ("not allowed", allowed.gitlab(job_project_id="1", job_project_path=FORK), {}),
        ("not a CI job's", github(iss=f"{issuer.url}/gitlab"), {}),
    ]:
        with pytest.raises(Unauthenticated, match=reason):
            allowed.caller(claims, **signing)
    issuer.asked.clear()
    for name in (f"{issuer.url}/unnamed", None):
        with pytest.raises(Unauthenticated, match="no jobs of the OIDC issuer"):
            allowed.caller(github(iss=name))
    assert issuer.asked == []
    with Client(allowed.project.server, Credentials("eyJ.no.t")) as client, pytest.raises(Unauthenticated):
        TokenClient(client).caller()


def test_keys_rotate_and_are_fetched_within_bounds(issuer, monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(issuer_module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    checker, first = Issuer(issuer.url), issuer.sign({})

    def refused(token, error):
        with pytest.raises(error):
            checker.verify(token)

    assert checker.verify(first)["aud"] == AUDIENCE
    unknown = [issuer.sign({}, str(number), issuer.keys["first"]) for number in range(10)]
    issuer.keys = issuer.keys | {"second": new_key()}
    second = issuer.sign({}, "second")
    clock.now = 1
    for token in (*unknown, second):
        refused(token, Unavailable)  # which a client retries
    assert issuer.asked.count("/keys") == 1
    clock.now = 7
    refused(unknown[0], Unauthenticated)
    assert checker.verify(second)

    issuer.keys, issuer.is_down, clock.now = {"second": issuer.keys["second"]}, True, 400
    issuer.asked.clear()
    for token in unknown:
        refused(token, Unavailable)
        assert checker.verify(first)
    assert len(issuer.asked) == 1
    issuer.is_down, clock.now = False, 410
    refused(first, Unauthenticated)

    with monkeypatch.context() as patch:
        patch.setenv("SSL_CERT_FILE", "missing.pem")
        clock.now = 800
        assert checker.verify(second)

    issuer.keys_url, clock.now = issuer.keys_url.replace("127.0.0.1", "localhost"), 5000
    issuer.asked.clear()
    refused(second, Unavailable)
    assert "/keys" not in issuer.asked


def test_a_github_job_renews_its_token_and_sends_it_nowhere_in_clear_text(allowed, issuer, monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(client_oidc, "time", SimpleNamespace(monotonic=lambda: clock.now))
    allowed.allow("github")
    for name, value in issuer.variables_of_job(allowed.github()).items():
        monkeypatch.setenv(name, value)
    with Client(f"ingest=localhost:1,gate={allowed.project.server}") as client:
        for clock.now, fetches in [(0, 1), (30, 1), (3600, 2)]:
            assert TokenClient(client).caller().token.roles == MAIN
            assert issuer.asked.count("/token") == fetches
    issuer.is_down, clock.now = True, 7200
    with pytest.raises(Unavailable, match="gave this job no OIDC token"):
        Credentials.from_environment(allowed.project.server).current_token()
    with pytest.raises(InvalidInput, match="clear text"):
        open_channel("http://benchgate.invalid:7420", None)
    monkeypatch.setenv("BENCHGATE_TOKEN", ADMIN)
    assert allowed.project.ok("token", "whoami").out == "admin: admin for *\n"


def test_an_upload_outlasts_its_token_but_not_its_allowance(allowed, server, monkeypatch):
    def send(meanwhile):
        def requests():
            first = f"commit{next(numbers)}"
            yield RecordCommitsRequest(repository=repository, commits=[edge(first)])
            eventually(lambda: not client.find_missing_commits(repository, [first]).commits)
            meanwhile()
            yield RecordCommitsRequest(repository=repository, commits=[edge("last")])

        with allowed.client(allowed.github()) as client, client.calling("ingest") as channel:
            IngestServiceStub(channel).RecordCommits(requests())

    repository, allowance = allowed.project.repository, allowed.allow("github")
    with monkeypatch.context() as patch:
        send(lambda: patch.setattr(issuer_module, "_CLOCK_SKEW_SECONDS", -400))
        with pytest.raises(Unauthenticated):
            allowed.caller(allowed.github())
    with pytest.raises(Unauthenticated):
        send(lambda: server.tokens.revoke(allowance["id"]))
