"""The pods' own commands, variables and files, as processes on loopback.

NATS is real. ClickHouse is the HTTP front, behind the certificate and the password that its pod is given.
"""

import re
import ssl
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import grpc
import httpx
from grpc_health.v1 import health_pb2, health_pb2_grpc

from benchgate.store import Database
from benchgate.store.server import Server
from benchgate_cli.services import SERVICES
from tests.support.clickhouse_proxy import proxy_to
from tests.support.cluster import Cluster, eventually, nats_server
from tests.support.issuer import AUDIENCE, LocalIssuer
from tests.support.project import BENCHGATE


class Node:
    """Gives each pod a folder for its mounts, and ports of its own."""

    def __init__(self, cluster, pods):
        self.cluster, self.pods = cluster, pods

    def port(self, name, port):
        return self.cluster.port(f"{name}:{port}")

    def path(self, name, path):
        return f"{self.cluster.folder}/pods/{name}{path}"

    def moved(self, name, text):
        text = re.sub(r"/etc/\w+/|/data\b", lambda path: self.path(name, path[0]), text)
        text = re.sub(r"0\.0\.0\.0:(\d+)", lambda port: f"127.0.0.1:{self.port(name, port[1])}", text)
        return re.sub(r"@(\w+):(\d+)", lambda peer: f"@localhost:{self.port(*peer.groups())}", text)

    def mount(self, name):
        for path, text in self.pods[name].files.items():
            file = self.cluster.folder / self.path(name, path)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text if "BEGIN" in text else self.moved(name, text))

    def start(self, name, program):
        self.mount(name)
        pod = self.pods[name]
        arguments = pod.container.get("args") or pod.container["command"][1:]
        variables = {key: self.moved(name, value) for key, value in pod.variables.items()}
        self.cluster.start(name, [*program, *(self.moved(name, each) for each in arguments)], variables)

    def is_ready(self, name):
        assert self.cluster.processes[name].poll() is None, self.cluster.log(name)
        probe = self.pods[name].container["readinessProbe"]
        try:
            if get := probe.get("httpGet"):
                return httpx.get(f"http://127.0.0.1:{self.port(name, get['port'])}{get['path']}").is_success
            with grpc.insecure_channel(f"127.0.0.1:{self.port(name, probe['grpc']['port'])}") as channel:
                answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
                return answer.status == answer.SERVING
        except (httpx.TransportError, grpc.RpcError):
            return False


def test_cluster_comes_up_and_blocks_a_regression(pods, project, tmp_path, monkeypatch):
    with Cluster(tmp_path) as cluster, LocalIssuer(tmp_path / "issuer.pem") as issuer:
        for name, value in issuer.variables.items():
            monkeypatch.setenv(name, value)
        node = Node(cluster, pods)
        node.start("nats", [nats_server()])
        front_port = cluster.start_front()
        with closing(Database.server(Server(f"http://127.0.0.1:{front_port}"))) as database:
            database.command("CREATE DATABASE benchgate")
        node.mount("clickhouse")
        files = [node.path("clickhouse", f"/etc/tls/tls.{kind}") for kind in ("crt", "key")]
        certificate = SimpleNamespace(configure_cert=lambda context: context.load_cert_chain(*files))
        credentials = f"benchgate:{pods['clickhouse'].variables['BENCHGATE_CLICKHOUSE_PASSWORD']}"
        with proxy_to(front_port, credentials, certificate) as proxy:
            cluster.ports["clickhouse:8443"] = proxy.server_port
            node.start("migrate", BENCHGATE)
            assert cluster.processes["migrate"].wait() == 0, cluster.log("migrate")
            eventually(lambda: node.is_ready("nats"))
            for name in SERVICES:
                node.start(name, BENCHGATE)
            eventually(lambda: all(map(node.is_ready, SERVICES)), 120)

            token, authority = (
                pods["migrate"].variables["BENCHGATE_ADMIN_TOKEN"],
                node.path("gate", "/etc/tls/ca.crt"),
            )
            server = ",".join(f"{name}=https://localhost:{node.port(name, 7420)}" for name in SERVICES)
            project = replace(project, server=server, env={"BENCHGATE_CA_FILE": authority})
            project.commit()
            assert "valid token" in project.benchgate("check").err
            project.env["BENCHGATE_TOKEN"] = token
            project.ok("allow", "gitlab", "--id", 1, "--issuer", issuer.url, "--audience", AUDIENCE)
            project.history(1)
            project.switch("slow", "main")
            project.commit()
            claims = {
                "project_id": "1",
                "project_path": project.repository.partition("/")[2],
                "pipeline_id": "1",
            }
            claims |= {"pipeline_source": "push", "ref": "slow", "ref_type": "branch", "sha": "any"}
            project.env["BENCHGATE_TOKEN"] = issuer.sign(claims)
            # Ingest learns of the allowance within a second.
            eventually(lambda: "no jobs" not in project.benchgate("check", "--wait", 0).err)
            project.measure(Sort=900)
            assert project.check().named("regressed") == ["Sort"]
            page = httpx.get(
                f"https://localhost:{node.port('gate', 7421)}/",
                verify=ssl.create_default_context(cafile=authority),
                headers={"Authorization": f"Bearer {token}"},
                follow_redirects=True,
            )
            assert project.repository in page.text
        logs = "".join(map(cluster.log, cluster.processes))
    assert "TLS required" in logs
    for name, value in (pods["migrate"].variables | pods["gate"].variables).items():
        assert not name.endswith(("PASSWORD", "TOKEN")) or value not in logs
