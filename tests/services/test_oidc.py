"""CI jobs that come in by their OIDC tokens, which a local issuer signs with the claims that the forges document."""

import itertools
import time
from contextlib import closing
from dataclasses import dataclass, replace
from types import SimpleNamespace

import pytest

from benchgate.client import Client, Credentials
from benchgate.client import oidc as client_oidc
from benchgate.client.channel import open_channel
from benchgate.client.tokens import TokenClient
from benchgate.errors import Forbidden, InvalidInput, Unauthenticated, Unavailable
from benchgate.runtime.oidc import issuer as issuer_module
from benchgate.runtime.oidc.claims import read_claims
from benchgate.runtime.oidc.issuer import Issuer
from benchgate.runtime.permissions import admit_message
from benchgate.store import Database
from benchgate.store.backup import create_backup, restore_backup
from benchgate.store.server import Server
from benchgate.store.tokens import TokenTable
from benchgate.v1 import tokens_pb2 as pb
from benchgate.v1.gate_pb2 import CheckRequest
from benchgate.v1.ingest_pb2 import RecordCommitsRequest
from benchgate.v1.ingest_pb2_grpc import IngestServiceStub
from benchgate.v1.records_pb2 import Revision
from benchgate.v1.verdict_pb2 import Comparison
from benchgate_gate.checks.checker import Checker
from tests.support.cluster import Cluster, eventually
from tests.support.forge import FORK, Forge
from tests.support.github_api import GitHubApi
from tests.support.issuer import AUDIENCE, local_issuer, new_key
from tests.support.project import USUAL, Project, go_output
from tests.support.runs import edge, upload
from tests.support.served import served

ADMIN = "the admin's secret"
MAIN, PROPOSE, READ, ACKNOWLEDGE = (
    [pb.ROLE_SUBMIT_MAIN],
    [pb.ROLE_SUBMIT_PULL_REQUESTS],
    [pb.ROLE_READ],
    [pb.ROLE_ACKNOWLEDGE],
)
QUEUED = "gh-readonly-queue/main/pr-7-0abc"
WORKFLOWS = ("--ack-workflow", "ack.yml", "--fork-workflow", ".github/workflows/forks.yml")
WORKFLOWS += ("--ack-workflow", "both.yml", "--fork-workflow", "both.yml")
_ids = itertools.count(100)


@pytest.fixture(scope="module")
def shared_issuer(tmp_path_factory):
    with local_issuer(tmp_path_factory.mktemp("issuer")) as issuer:
        yield issuer


@pytest.fixture
def issuer(shared_issuer, monkeypatch):
    for name, value in shared_issuer.variables.items():
        monkeypatch.setenv(name, value)
    for name in ("keys", "keys_url", "is_down"):
        monkeypatch.setattr(shared_issuer, name, getattr(shared_issuer, name))
    shared_issuer.asked.clear()
    return shared_issuer


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("front")) as cluster:
        url = f"http://127.0.0.1:{cluster.start_front()}"
        with closing(Database.server(Server(url))) as database:
            for name in ("oidc", "restored"):
                database.command(f"CREATE DATABASE {name}")
        with served(f"{url}/oidc") as host:
            host.front = url
            host.tokens.add(ADMIN, pb.Token(name="admin", roles=[pb.ROLE_ADMIN], repositories=["*"]))
            yield host


@dataclass
class Allowed:
    """A repository whose jobs have been allowed, on GitHub or on GitLab."""

    project: Project
    issuer: object
    id: str = ""

    @property
    def path(self):
        return self.project.repository.partition("/")[2]

    def admin(self, *arguments):
        return replace(self.project, env={"BENCHGATE_TOKEN": ADMIN}).benchgate("allow", *arguments)

    def allow(self, provider, *options):
        self.id = self.id or str(next(_ids))
        terms = ("--id", self.id, "--issuer", f"{self.issuer.url}/{provider}", "--audience", AUDIENCE)
        branches = ("--default-branch", "main", "--release-branch", "release/*")
        return self.admin(provider, *terms, *branches, "--json", *options).json

    def github(self, event="push", ref="refs/heads/main", workflow="bench.yml", **claims):
        return {
            "iss": f"{self.issuer.url}/github",
            "repository": self.path,
            "repository_id": self.id,
            "event_name": event,
            "ref": ref,
            "ref_protected": "false",
            "head_ref": "",
            "workflow_ref": f"{self.path}/.github/workflows/{workflow}@{ref}",
            "run_id": "41",
            "actor": "ada",
        } | claims

    def gitlab(self, source="push", ref="main", **claims):
        return {
            "iss": f"{self.issuer.url}/gitlab",
            "project_id": self.id,
            "project_path": self.path,
            "job_project_id": self.id,
            "job_project_path": self.path,
            "pipeline_id": "41",
            "pipeline_source": source,
            "ref": ref,
            "ref_type": "branch",
            "ref_protected": "false",
            "sha": "own",
            "user_login": "ada",
        } | claims

    def client(self, claims, **signing):
        return Client(self.project.server, Credentials(self.issuer.sign(claims, **signing)))

    def caller(self, claims, **signing):
        with self.client(claims, **signing) as client:
            return TokenClient(client).caller().token

    def submit(self, claims, commit="own", **stated):
        run = upload(self.project.repository, commit, {"parse": 1}, run_id=str(next(_ids)))
        run.header.run.revision.MergeFrom(Revision(default_branch="main", pipeline="another"))
        for name, value in stated.items():
            setattr(run.header.run.revision, name, value)
        with self.client(claims) as client:
            client.submit([run], [edge(commit)])


@pytest.fixture
def allowed(server, issuer, tmp_path):
    return Allowed(Project.create(tmp_path / "project", server.address), issuer)


def test_github_workflows_need_no_secret(allowed, tmp_path):
    def signed(job, workflow="bench.yml"):
        get = {name.removeprefix("GITHUB_"): value for name, value in job.env.items()}.get
        claims = allowed.github(
            get("EVENT_NAME"), get("REF"), workflow, run_id=get("RUN_ID"), head_ref=get("HEAD_REF", "")
        )
        job.env |= allowed.issuer.variables_of_job(claims)
        return job

    def status(job, **levels):
        signed(job).measure(**levels)
        return job.check()["status"]

    origin = allowed.project
    origin.commit()
    allowed.allow("github", *WORKFLOWS)
    with GitHubApi(allowed.path) as api:
        forge = Forge(origin, api)
        assert status(forge.job()) == "skipped"
        head = forge.push()
        assert status(job := forge.pull_request_job(), Parse=300) == "failure"
        assert "needs the role acknowledge" in job.benchgate("ack", "*", "--reason", "mine").err
        comment = "/benchgate ack '*' --reason fine"
        refused = signed(forge.comment_job(comment)).benchgate("ack", "--from-github")
        assert "this job (issue_comment on refs/heads/main) may not" in refused.err
        signed(forge.comment_job(comment), "both.yml").ok("ack", "--from-github")
        assert api.state(head) == "success"
        assert job.check().row("Parse")["acknowledgement"]["author"] == "ada via GitHub Actions"
        assert status(forge.merge_group_job(), Parse=300) == "success"
        origin.git("merge", "--ff-only", "refs/pull/1/merge")
        assert status(forge.job(), Parse=300) == "success"

        head = forge.push(2, "theirs", source=FORK)
        results = go_output(USUAL | {"Parse": 300, "Sort": 900}, rng=origin.rng)
        bundles = tmp_path / "bundles"
        forge.pull_request_job(2).ok("submit", "-", "--dry-run", "--bundle", bundles, stdin=results)
        check = signed(forge.job_after(2), "both.yml").check("--from-bundle", bundles)
        assert (check.named("regressed"), api.state(head)) == (["Sort"], "failure")


def test_a_gitlab_merge_request_is_measured_with_its_base_and_blocked(allowed):
    def start_job(source, branch, **variables):
        commit, pipeline = project.git("rev-parse", "HEAD"), str(next(_ids))
        variables |= {"COMMIT_SHA": commit, "PIPELINE_ID": pipeline, "DEFAULT_BRANCH": "main"}
        token = allowed.issuer.sign(allowed.gitlab(source, branch, sha=commit, pipeline_id=pipeline))
        project.env = {f"CI_{name}": value for name, value in variables.items()}
        project.env |= {"GITLAB_CI": "true", "BENCHGATE_TOKEN": token}

    project = allowed.project
    project.commit(files={"results.txt": go_output(USUAL, rng=project.rng)})
    allowed.allow("gitlab")
    start_job("push", "main", COMMIT_BRANCH="main")
    project.measure("--no-fetch")
    project.commit()
    project.switch("feature", "main")
    project.commit(files={"results.txt": go_output(USUAL | {"Sort": 900}, rng=project.rng)})
    start_job(
        "merge_request_event", "feature", MERGE_REQUEST_IID="7", MERGE_REQUEST_SOURCE_BRANCH_NAME="feature"
    )
    project.env["ACTIONS_ID_TOKEN_REQUEST_TOKEN"] = "would fetch a token"
    harness = 'test -z "$BENCHGATE_TOKEN$ACTIONS_ID_TOKEN_REQUEST_TOKEN" && cat results.txt'
    check = project.benchgate("run", "--no-fetch", "--json", "--", "sh", "-c", harness).json
    assert (check["status"], check["paired"], check["pull_request"]) == ("failure", True, 7)


def test_the_claims_decide_the_role(allowed):
    allowed.allow("github", *WORKFLOWS)
    allowed.allow("gitlab")
    github, gitlab = allowed.github, allowed.gitlab
    fork = {"project_id": "1", "project_path": FORK, "ref_protected": "true"}
    before_18_4 = {"job_project_id": None, "job_project_path": None, "ref_protected": "true"}
    for roles, claims in [
        (MAIN, github()),
        (MAIN, github("schedule", repository=allowed.path.upper())),
        (MAIN, github("workflow_dispatch", "refs/heads/release/1", ref_protected="true")),
        (PROPOSE, github("push", "refs/heads/release/1")),
        (PROPOSE, github("push", "refs/heads/feature", ref_protected="true")),
        (PROPOSE, github("pull_request", "refs/pull/7/merge", "ack.yml", head_ref="main")),
        (PROPOSE, github("merge_group", f"refs/heads/{QUEUED}", ref_protected="true")),
        (PROPOSE, github("workflow_run", workflow="forks.yml")),
        (ACKNOWLEDGE, github("issue_comment", workflow="ack.yml")),
        (PROPOSE, github("workflow_run", workflow="both.yml")),
        (READ, github("workflow_run", workflow="ack.yml")),
        (READ, github("issue_comment", workflow="forks.yml")),
        (READ, github("pull_request_review", "refs/pull/7/merge", "ack.yml")),
        (READ, github("pull_request_target", "refs/heads/feature", "ack.yml")),
        (READ, github("issue_comment", workflow_ref=f"{FORK}/.github/workflows/ack.yml@refs/heads/main")),
        (READ, github("push", "refs/tags/main", "ack.yml", ref_protected="true")),
        *((READ, github(event)) for event in ("pull_request_target", "workflow_run", "pull_request", "new")),
        (MAIN, gitlab()),
        (MAIN, gitlab(groups_direct=[f"example-corporation/{'platform/' * 4}{each}" for each in range(200)])),
        (MAIN, gitlab("schedule", "release/1", **before_18_4)),
        (PROPOSE, gitlab("push", "release/1")),
        (PROPOSE, gitlab("merge_request_event", **fork)),
        (PROPOSE, gitlab("merge_request_event", **before_18_4)),
        (PROPOSE, gitlab("parent_pipeline", **before_18_4)),
        (READ, gitlab(ref_type="tag", ref_protected="true")),
        (READ, gitlab("webide")),
    ]:
        assert allowed.caller(claims).roles == roles, claims


def test_no_other_ref_or_event_passes_for_the_default_branch():
    jobs = pb.AllowedJobs(provider=pb.PROVIDER_GITHUB, default_branch="main")
    usual = {"repository": "a/b", "repository_id": "1", "run_id": "1", "ref_protected": "true"}
    pieces = ["", "refs/heads/", "refs/tags/", "refs/pull/7/merge", "main", "Main", "/"]
    refs = map("".join, itertools.product(pieces, repeat=3))
    writers = {
        (ref, event)
        for ref, event in itertools.product(refs, ["push", "merge_group", "workflow_run", ""])
        if read_claims(usual | {"ref": ref, "event_name": event}, jobs).grant(jobs).role in MAIN
    }
    assert writers == {("refs/heads/main", "push")}


def test_a_job_stores_nothing_for_another(allowed, server):
    allowed.allow("github")
    allowed.allow("gitlab")
    pull = allowed.github("pull_request", "refs/pull/7/merge", head_ref="feature")
    feature = allowed.github("push", "refs/heads/feature")
    release = allowed.github("push", "refs/heads/release/1", ref_protected="true")
    merge_request = allowed.gitlab("merge_request_event", "feature")
    for claims, stated in [
        (pull, {"branch": "feature", "pull_request": 8}),
        (pull, {"branch": "other", "pull_request": 7}),
        (pull, {"branch": "main"}),
        (feature, {"branch": "main"}),
        (feature, {"branch": "feature", "pull_request": 7}),
        (allowed.github("push", f"refs/heads/{QUEUED}"), {"branch": QUEUED, "pull_request": 7}),
        (release, {"branch": "main"}),
        (release, {"branch": "release/1", "default_branch": "release/1"}),
        (allowed.github(), {"branch": "feature", "pull_request": 7}),
        (allowed.github(), {"repository": "github.com/example/other"}),
        (merge_request, {"branch": "feature", "pull_request": 7, "commit": "theirs"}),
        (merge_request, {"branch": "other", "pull_request": 7}),
        (allowed.gitlab("merge_request_event", "main"), {"branch": "main"}),
    ]:
        with pytest.raises(Forbidden, match="this job"):
            allowed.submit(claims, **stated)

    allowed.submit(pull, branch="feature", pull_request=7)
    allowed.submit(merge_request, branch="feature", pull_request=3)
    allowed.submit(release, branch="release/1")
    with server.store.journals.current(allowed.project.repository) as journal:
        stored = [(each.run.untrusted, each.run.revision.pipeline) for each in journal.at_commit("own")]
    assert stored == [(True, "41"), (True, "41"), (False, "41")]

    for claims, number, is_own in [
        (pull, 7, True),
        (pull, 8, False),
        (allowed.github("pull_request_target"), 7, False),
    ]:
        asked = Revision(repository=allowed.project.repository, branch="feature", pull_request=number)
        request = CheckRequest(comparison=Comparison(revision=asked))
        admit_message(allowed.caller(claims), request, is_whole_request=True)
        assert request.comparison.unrecorded != is_own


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
            first = f"commit{next(_ids)}"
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


def test_a_public_repository_is_checked_with_no_token_or_a_strangers(allowed):
    project, stranger = allowed.project, allowed.github(repository=FORK, repository_id="1")
    replace(project, env={"BENCHGATE_TOKEN": ADMIN}).history(1)
    allowed.allow("github")
    allowance = allowed.admin("public", "--json").json
    project.commit()  # which the public may not record
    for project.env in ({}, allowed.issuer.variables_of_job(stranger)):
        assert project.check("--no-fetch").problems == ["no_results"]
    assert "BenchmarkParse" in project.ok("export").out
    for refused in (["token", "whoami"], ["submit", "--empty"], ["scan", "--repo", "example.com/private"]):
        assert f"the jobs of {FORK}" in project.benchgate(*refused).err
    assert allowed.admin("withdraw", allowance["id"]).code == 0


def test_a_waiting_check_ends_with_its_allowance_though_another_repository_is_public(
    allowed, server, monkeypatch
):
    def withdraw_meanwhile(*arguments, **options):
        server.tokens.revoke(own)
        return check(*arguments, **options)

    allowed.project.commit()
    other, check = allowed.admin("public", "example.com/other", "--json").json["id"], Checker.check
    monkeypatch.setattr(Checker, "check", withdraw_meanwhile)
    asked = Comparison(revision=Revision(repository=allowed.project.repository, commit="own"))
    for allow, token in [
        (lambda: allowed.admin("public", "--json").json, lambda: ""),
        (lambda: allowed.allow("github"), lambda: allowed.issuer.sign(allowed.github())),
    ]:
        own = allow()["id"]
        with Client(server.address, Credentials(token())) as client, pytest.raises(Unauthenticated):
            client.check(asked, wait_seconds=0)
    server.tokens.revoke(other)


def test_the_default_branch_is_that_of_the_checkout_or_the_runs_and_never_a_guess(allowed):
    project, terms = allowed.project, ("--id", "1", "--issuer", allowed.issuer.url, "--audience", AUDIENCE)

    def allow():
        return allowed.admin("github", project.repository, *terms, "--json")

    assert "give --default-branch" in allow().err
    project.git("branch", "--move", "master")
    project.commit()
    assert allow().json["jobs"]["default_branch"] == "master"
    replace(project, env={"BENCHGATE_TOKEN": ADMIN}).measure()
    project.git("remote", "set-url", "origin", "https://example.com/another/checkout")
    project.git("branch", "--move", "main")
    assert allow().json["jobs"]["default_branch"] == "master"


def test_an_allowance_is_replaced_withdrawn_and_suspended_by_a_restore(allowed, server, tmp_path):
    def listed():
        return [each["id"] for each in allowed.admin("list", "--json").json["allowances"]]

    mistyped = allowed.allow("github", "--issuer", f"{allowed.issuer.url}/mistyped")
    first = allowed.allow("github")
    assert mistyped["id"] not in listed()
    second = allowed.allow("github", "--default-branch", "trunk", "--repo", "github.com/old/name")
    assert (first["id"] in listed(), second["id"] in listed()) == (False, True)
    caller = allowed.caller(allowed.github())
    assert (caller.roles, caller.repositories) == (PROPOSE, ["github.com/old/name"])
    assert "history: trunk, release/*" in allowed.admin("list").out

    with (tmp_path / "backup.zip").open("wb") as sink:
        create_backup(server.store.database, sink)
    assert allowed.admin("withdraw", second["id"]).code == 0
    with pytest.raises(Unauthenticated):
        allowed.caller(allowed.github())
    with closing(Database.server(Server(f"{server.front}/restored"))) as database:
        restore_backup(database, tmp_path / "backup.zip")
        tokens = TokenTable(database)
        assert tokens.allowances() == []
        tokens.resume(second["id"])
        assert [each.jobs.default_branch for each in tokens.allowances()] == ["trunk"]


def test_allow_knows_the_forges_issuers_and_refuses_bad_terms(allowed):
    usual = ("--id", "1", "--audience", AUDIENCE, "--default-branch", "main")
    for arguments, issuer, path in [
        (
            ["github", "git@github.com:Acme/Shop.git"],
            "https://token.actions.githubusercontent.com",
            "acme/shop",
        ),
        (["github", "acme.ghe.com/acme/shop"], "https://token.actions.acme.ghe.com", "acme/shop"),
        (["github", "git.example.com/acme/shop"], "https://git.example.com/_services/token", "acme/shop"),
        (["gitlab", "git.example.com/a/b/c"], "https://git.example.com", "a/b/c"),
        (["gitlab", "example.com/lab/a/b", "--issuer", "https://example.com:8443/lab/"], None, "a/b"),
    ]:
        made = allowed.admin(*arguments, *usual, "--json").json  # which asks no issuer anything
        assert allowed.admin("withdraw", made["id"]).code == 0
        assert (made["jobs"]["issuer"], made["jobs"]["path"]) == (issuer or arguments[-1][:-1], path)
    for arguments, cure in [
        (["github.com/acme/*", *usual], "no pattern"),
        (["acme/shop", *usual], "HOST/OWNER/NAME"),
        (["--id", "1"], "--audience"),
        (["--issuer", "http://git.example.com", *usual], "https://HOST"),
        (["--ack-workflow", "Acknowledge", *usual], "name of a file"),
    ]:
        assert cure in allowed.admin("github", *arguments).err
