"""Tokens, roles and TLS, against a server of its own that has tokens."""

import re
import socket
import ssl
import subprocess
import time
from dataclasses import dataclass, replace
from pathlib import Path

import grpc
import httpx
import pytest
import trustme
from google.protobuf import descriptor_pool, message_factory
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from benchgate.client import Client, Credentials
from benchgate.client.channel import open_channel
from benchgate.client.tokens import TokenClient
from benchgate.errors import Forbidden, InvalidInput, Unauthenticated
from benchgate.formats.profiles.packing import pack
from benchgate.model.identity import hash64
from benchgate.runtime.permissions import PERMISSIONS, require_role
from benchgate.store.backup import TableChunks, read_manifest
from benchgate.v1 import tokens_pb2 as pb
from benchgate.v1.ingest_pb2 import ON_COLLISION_OVERWRITE, RecordCommitsRequest
from benchgate.v1.ingest_pb2_grpc import IngestServiceStub
from benchgate.v1.tokens_pb2_grpc import TokenServiceStub
from benchgate_gate.web.pages import pages_app
from benchgate_gate.web.routes import _API
from tests.support.profiled import attach, profile
from tests.support.project import BENCHGATE, USUAL, go_output
from tests.support.runs import comparison, edge, new_repository, upload

FOR_ANY_CALLER = ("ListRepositories", "GetCaller")


@dataclass
class Server:
    address: str
    folder: Path
    admin: Credentials
    pages: str

    def token(self, *roles, repository="*", **fields):
        token = pb.Token(name="holder", roles=roles, repositories=[repository], **fields)
        with Client(self.address, self.admin) as client, client.calling("gate") as channel:
            return replace(
                self.admin,
                token=TokenServiceStub(channel).CreateToken(pb.CreateTokenRequest(token=token)).secret,
            )

    def client(self, *roles, **fields):
        return Client(self.address, self.token(*roles, **fields))

    def browse(self, path, **request):
        trusted = ssl.create_default_context(cafile=self.admin.ca_file)
        return httpx.get(
            self.pages + path.lstrip("/"), verify=trusted, trust_env=False, timeout=60, **request
        )

    def lend_to(self, project, credentials):
        project.server = self.address
        project.env = {"BENCHGATE_TOKEN": credentials.token, "BENCHGATE_CA_FILE": str(credentials.ca_file)}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    command = [
        *BENCHGATE,
        "serve",
        "--listen",
        "127.0.0.1:0",
        "--tls-cert",
        "server.pem",
        "--tls-key",
        "server.pem",
    ]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(
            command, cwd=folder, env={}, stdout=subprocess.PIPE, stderr=log, text=True
        ) as process,
    ):
        try:
            address = process.stdout.readline().split()[-1]
            pages = process.stdout.readline().split()[-1]
            # Beside the store, a command needs no token.
            create = [*BENCHGATE, "token", "create", "first", "--role", "admin", "--repo", "*"]
            secret = subprocess.check_output(create, cwd=folder, env={}, text=True).strip()
            yield Server(address, folder, Credentials(secret, folder / "ca.pem"), pages)
        finally:
            process.kill()


def all_methods():
    for file in (Path(__file__).parents[2] / "proto").rglob("*.proto"):
        if "\nservice " in file.read_text():
            for service in (
                descriptor_pool.Default()
                .FindFileByName(f"benchgate/v1/{file.name}")
                .services_by_name.values()
            ):
                yield from service.methods


def status_of(server, credentials, method, repository=""):
    request = message_factory.GetMessageClass(method.input_type)()
    if "repository" in request.DESCRIPTOR.fields_by_name:
        request.repository = repository
    with open_channel(server.address, credentials) as channel:
        path = f"/{method.containing_service.full_name}/{method.name}"
        call = channel.stream_stream(path)(iter([request.SerializeToString()]), timeout=20)
        try:
            next(call, None)
        except grpc.RpcError as error:
            return error.code()
        return grpc.StatusCode.OK


def test_every_method_has_a_rule_and_needs_a_token(server):
    methods = list(all_methods())
    assert {f"{method.containing_service.name}/{method.name}" for method in methods} == set(PERMISSIONS)
    for token in ("", "bgt_guess"):
        codes = {status_of(server, replace(server.admin, token=token), method) for method in methods}
        assert codes == {grpc.StatusCode.UNAUTHENTICATED}


def test_every_method_refuses_a_token_for_another_repository(server):
    outsider = server.token(pb.ROLE_ADMIN, repository="example.com/theirs")
    methods = [method for method in all_methods() if method.name not in ("Submit", *FOR_ANY_CALLER)]
    for repository in ("", "example.com/ours"):
        passed = [
            method.name
            for method in methods
            if status_of(server, outsider, method, repository) != grpc.StatusCode.PERMISSION_DENIED
            and not (method.client_streaming and not repository)  # the servicer refuses those
        ]
        assert passed == []
    with Client(server.address, outsider) as client, pytest.raises(Forbidden, match="/ours"):
        client.submit([upload("https://example.com/ours.git", "a", {"a": 1})])


@pytest.mark.parametrize(
    "target",
    [
        ["--slack", "env:BENCHGATE_SECRET_A"],
        ["--webhook", "https://example.com", "--secret", "env:BENCHGATE_SECRET_A"],
    ],
)
def test_only_an_admin_of_all_repositories_names_the_server_s_variables(server, project, target):
    server.lend_to(project, server.token(pb.ROLE_ADMIN, repository=project.repository))
    assert "may not name" in project.benchgate("alerts", "subscribe", "chat", *target).err
    server.lend_to(project, server.admin)
    assert "is not set" in project.benchgate("alerts", "subscribe", "chat", *target).err


def test_a_method_without_a_rule_is_closed_even_to_an_admin():
    with pytest.raises(Forbidden):
        require_role(pb.Token(roles=[pb.ROLE_ADMIN]), "/benchgate.v1.NewService/Method")


def test_health_is_open_and_reflection_is_not(server):
    with open_channel(server.address, replace(server.admin, token="")) as channel:
        assert health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest()).status == 1
        with pytest.raises(grpc.RpcError):
            ProtoReflectionDescriptorDatabase(channel).get_services()
    with open_channel(server.address, server.token(pb.ROLE_READ)) as channel:
        assert "benchgate.v1.GateService" in ProtoReflectionDescriptorDatabase(channel).get_services()


def test_pull_request_token_is_checked_and_changes_nothing_of_main(server, project):
    main, proposer = server.token(pb.ROLE_SUBMIT_MAIN), server.token(pb.ROLE_SUBMIT_PULL_REQUESTS)
    server.lend_to(project, main)
    (base,) = project.history(1)

    server.lend_to(project, proposer)
    assert "submit-main" in project.benchgate("submit", "-", stdin=go_output(USUAL)).err
    project.measure("--branch", "other", Parse=900)  # for main's own commit
    project.switch("feature", "main")
    project.commit(files={"benchgate.toml": 'ignore = ["*"]'})
    project.measure(Parse=200)
    check = project.check()
    assert (check["status"], check["base_commit"]) == ("failure", base)
    assert check.row("Parse")["baseline"] < 110e-9
    assert project.check("--commit", base).row("Parse")["value"] < 110e-9
    assert "needs the role acknowledge" in project.benchgate("ack", "*", "--reason", "mine").err

    server.lend_to(project, server.token(pb.ROLE_ACKNOWLEDGE))
    assert (
        project.ok("ack", "*", "--reason", "fine", "--author", "somebody else", "--json").json["author"]
        == "holder"
    )
    assert project.check()["status"] == "success"


def test_pull_request_token_cannot_move_the_tip_overwrite_or_rewrite_ancestry(server):
    repository = new_repository()
    with server.client(pb.ROLE_SUBMIT_MAIN) as main, server.client(pb.ROLE_SUBMIT_PULL_REQUESTS) as proposer:
        main.submit([upload(repository, "a", {"x": 1})], [edge("a")])
        disguised = upload(repository, "evil", {"x": 9})  # names no default branch
        disguised.header.settings.text = 'ignore = ["*"]'
        proposer.submit([disguised], [edge("evil", "a"), edge("b", "evil")])
        disguised.header.on_collision = ON_COLLISION_OVERWRITE
        with pytest.raises(Forbidden, match="overwrite"):
            proposer.submit([disguised])
        main.submit([upload(repository, "next", {"x": 2}, branch="feature")], [edge("next", "a")])
        report = main.check(comparison(repository, "next", baseline="BASELINE_SELECTOR_LATEST_DEFAULT"))
        assert (report.summary.revision.base_commit, report.passes) == ("a", False)

        main.submit([upload(repository, "b", {"x": 1})], [edge("b", "a")])
        assert main.check(comparison(repository, "b")).summary.revision.base_commit == "a"


def test_revoked_and_expired_tokens_are_refused_and_secrets_are_kept_nowhere(server, project):
    server.lend_to(project, server.admin)
    made = project.ok("token", "create", "nightly", "--role", "read", "--expires-days", "1", "--json").json
    assert made["repositories"] == [project.repository]
    with Client(server.address, replace(server.admin, token=made["token"])) as client:
        client.find_missing_commits(project.repository, [])
        project.ok("token", "revoke", made["id"])
        with pytest.raises(Unauthenticated, match="was revoked"):
            client.find_missing_commits(project.repository, [])
    expired = server.client(pb.ROLE_READ, expire_time={"seconds": int(time.time()) - 1})
    with expired as client, pytest.raises(Unauthenticated, match="has expired"):
        client.find_missing_commits(project.repository, [])

    listing = project.ok("token", "list").out
    assert "revoked" in listing
    assert made["token"] not in listing + project.benchgate("token", "revoke", made["token"]).err
    # The running server moves its files about, so the store is searched through a backup.
    backup = [*BENCHGATE, "backup", "create", "copy.zip"]
    subprocess.run(backup, cwd=server.folder, env={}, capture_output=True, check=True)
    copy = server.folder / "copy.zip"
    tables = (b"".join(TableChunks(copy, table)) for table in read_manifest(copy).columns)
    kept = b"".join([*tables, (server.folder / "log").read_bytes()])
    assert made["id"].encode() in kept
    assert made["token"].encode() not in kept


def test_an_upload_ends_when_its_token_is_revoked(server):
    credentials, repository = server.token(pb.ROLE_SUBMIT_MAIN), new_repository()

    def requests():
        yield RecordCommitsRequest(repository=repository, commits=[edge("a")])
        with Client(server.address, server.admin) as admin, admin.calling("gate") as channel:
            tokens = TokenServiceStub(channel)
            tokens.RevokeToken(
                pb.RevokeTokenRequest(id=tokens.ListTokens(pb.ListTokensRequest()).tokens[-1].id)
            )
        yield RecordCommitsRequest(repository=repository, commits=[edge("b", "a")])

    with (
        Client(server.address, credentials) as client,
        pytest.raises(Unauthenticated),
        client.calling("ingest") as channel,
    ):
        IngestServiceStub(channel).RecordCommits(requests())


def test_token_is_not_sent_in_clear_text_beyond_loopback():
    with pytest.raises(InvalidInput, match="clear text"):
        open_channel("http://benchgate.invalid:7420", Credentials("bgt_secret"))
    assert "bgt_secret" not in repr(Credentials("bgt_secret"))


def test_certificate_from_an_unknown_authority_is_refused(server):
    with open_channel(server.address, replace(server.admin, ca_file=None)) as channel:
        with pytest.raises(grpc.RpcError) as refusal:
            health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=10)
        assert refusal.value.code() == grpc.StatusCode.UNAVAILABLE


def test_every_page_needs_a_token_for_its_repository(server):
    repository = new_repository()
    with server.client(pb.ROLE_SUBMIT_MAIN) as client:
        run = upload(repository, "a", {"secret": 1}, run_id="one", batch_id="one")
        client.submit([run := attach(run, profile({"secret": 1}), name="secret")], [edge("a")])
        proposal = upload(repository, "b", {"secret": 1}, branch="other")
        proposal.header.run.revision.pull_request = 1
        client.submit([proposal], [edge("b", "a")])
    profile_id = hash64(pack(run.profiles[0]).profile.SerializeToString())
    reader = server.token(pb.ROLE_READ, repository=repository).token
    outsider = server.token(pb.ROLE_ADMIN, repository="example.com/theirs").token
    needed = {
        "/benchmark": {"name": "secret"},
        "/check": {"commit": "a"},
        "/commit": {"commit": "a"},
        "/release-notes": {"old": "a", "new": "a"},
        "/api/compare": {"old": "a", "new": "a"},
        "/pull": {"pull_request": 1},
        "/profile": {"id": profile_id},
        "/api/benchmark-results": {"run_id": "one"},
    }
    rules = [rule for rule in pages_app().url_map.iter_rules() if "GET" in rule.methods]
    paths = [re.sub("<.*>", "one", rule.rule) for rule in rules if not rule.endpoint.endswith("api")]
    for path in paths + [f"/api/{name}" for name in _API]:
        query = {"repository": repository, **needed.get(path, {})}
        for headers in ({}, {"Authorization": "Bearer"}, {"Authorization": "Bearer bgt_guess"}):
            answer = server.browse(path, params=query, headers=headers)
            assert (answer.status_code, answer.headers["WWW-Authenticate"][:5]) == (401, "Basic"), path
        refused = server.browse(path, params=query, auth=("", outsider))
        assert refused.status_code == 403 or refused.json() == {"repositories": []}, path
        assert server.browse(path, params=query, auth=("anybody", reader)).status_code == 200, path
    assert "secret" in server.browse("/runs/one", headers={"Authorization": f"Bearer {reader}"}).text
    assert server.browse("/runs/one", auth=("", outsider)).status_code == 404
    assert server.browse("/api/repositories", auth=("", reader)).json() == {"repositories": [repository]}
    assert server.browse("/assets/style.css").status_code == 200


def test_the_public_reads_a_public_repository_and_nothing_else(server, project):
    private, anybody = new_repository(), replace(server.admin, token="")
    with server.client(pb.ROLE_SUBMIT_MAIN) as client:
        for repository in (project.repository, private):
            client.submit([upload(repository, "a", {"parse": 1}, run_id="same")], [edge("a")])
    server.lend_to(project, server.admin)
    assert "by its name" in project.benchgate("allow", "public", "example.com/*").err
    project.ok("allow", "public")
    allowance = project.ok("allow", "public", "--json").json  # which replaces the first
    assert project.ok("allow", "list", "--json").json == {"allowances": [allowance]}
    assert allowance["id"] not in project.ok("token", "list").out

    def opened(repository):
        return {
            method.name
            for method in all_methods()
            if status_of(server, anybody, method, repository) != grpc.StatusCode.UNAUTHENTICATED
        }

    assert opened(private) == opened("example.com/none") == opened("") == set(FOR_ANY_CALLER)
    readable = opened(project.repository)
    assert "ListRuns" in readable
    assert all(name.startswith(("List", "Get", "Find", "Search", "Compare")) for name in readable)
    assert readable.isdisjoint({"ListSubscriptions", "GetJob", "ListJobs"})
    outsider = ("", server.token(pb.ROLE_ADMIN, repository="example.com/theirs").token)
    for auth in (None, outsider):
        listed = server.browse("/api/repositories", params={"run_id": "same"}, auth=auth)
        assert listed.json() == {"repositories": [project.repository]}
        assert "parse" in server.browse("/runs/same", auth=auth).text
    assert server.browse("/runs", params={"repository": private}).status_code == 401
    assert server.browse("/api/repositories", auth=("", "bgt_guess")).status_code == 401
    with Client(server.address, anybody) as client:
        assert client.check(comparison(project.repository, "a")).rows[0].name == "parse"
        assert TokenClient(client).caller().token.public
    with Client(server.address, replace(anybody, token=outsider[1])) as client, pytest.raises(Forbidden):
        client.submit([upload(project.repository, "b", {"parse": 1})])

    assert project.ok("token", "whoami").out == "first: admin for *\n"
    project.ok("allow", "withdraw", allowance["id"])
    assert server.browse("/runs", params={"repository": project.repository}).status_code == 401


def test_a_client_that_never_shakes_hands_holds_up_no_page(server):
    address = ("127.0.0.1", httpx.URL(server.pages).port)
    with socket.create_connection(address) as silent, socket.create_connection(address) as plain:
        plain.sendall(b"GET / HTTP/1.0\r\n\r\n")
        assert server.browse("/assets/style.css").status_code == 200
        silent.setblocking(False)
        with pytest.raises(BlockingIOError):  # the server did not have to give up on it first
            silent.recv(1)
