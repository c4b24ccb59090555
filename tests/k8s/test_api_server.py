"""The documented install against a real kube-apiserver and etcd. There is no node, so no pod starts."""

import json
import shutil
import ssl
import subprocess
from contextlib import suppress

import httpx
import pytest
import trustme
import yaml

from tests.support.cluster import Cluster, eventually

pytestmark = pytest.mark.outside

TOKEN = "the-operator-s-token"


@pytest.fixture
def kubectl(tmp_path):
    for program in ("etcd", "kube-apiserver"):
        assert shutil.which(program), f"{program} is missing; `make test-outside` installs it"
    authority = trustme.CA()
    authority.cert_pem.write_to_path(ca_file := tmp_path / "ca.pem")
    certificate = authority.issue_cert("127.0.0.1")
    certificate.private_key_and_cert_chain_pem.write_to_path(server_pem := tmp_path / "server.pem")
    certificate.private_key_pem.write_to_path(key := tmp_path / "key.pem")
    (tmp_path / "tokens.csv").write_text(f"{TOKEN},operator,1,system:masters\n")
    (tmp_path / "config").touch()

    with Cluster(tmp_path) as cluster:
        etcd, peer = (f"http://127.0.0.1:{cluster.port(name)}" for name in ("etcd", "peer"))
        url = f"https://127.0.0.1:{cluster.port('api')}"
        etcd_options = {
            "data-dir": tmp_path / "etcd",
            "listen-client-urls": etcd,
            "advertise-client-urls": etcd,
            "listen-peer-urls": peer,
        }
        cluster.start("etcd", ["etcd", *flags(etcd_options)], {"ETCD_UNSUPPORTED_ARCH": "arm64"})
        cluster.wait_for("etcd")
        api_options = {
            "etcd-servers": etcd,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "endpoint-reconciler-type": "none",  # the others refuse a loopback address
            "secure-port": cluster.port("api"),
            "tls-cert-file": server_pem,
            "tls-private-key-file": key,
            "token-auth-file": tmp_path / "tokens.csv",
            "authorization-mode": "RBAC",
            "service-account-issuer": url,
            "service-account-key-file": key,
            "service-account-signing-key-file": key,
            "service-cluster-ip-range": "10.0.0.0/24",
        }
        cluster.start("api", ["kube-apiserver", *flags(api_options)])

        def is_ready():
            assert cluster.processes["api"].poll() is None, cluster.log("api")
            with suppress(httpx.TransportError):
                return probe.get(f"{url}/readyz").is_success

        with httpx.Client(verify=ssl.create_default_context(cafile=ca_file), trust_env=False) as probe:
            eventually(is_ready, 150)

        options = {
            "kubeconfig": tmp_path / "config",
            "cache-dir": tmp_path / "cache",
            "server": url,
            "certificate-authority": ca_file,
            "token": TOKEN,
            "namespace": "benchgate",
        }

        def run(*arguments, stdin=None):
            command = ["kubectl", *flags(options), *arguments]
            done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120)
            assert done.returncode == 0, done.stderr
            return done

        yield run


def flags(options):
    return [f"--{name}={value}" for name, value in options.items()]


def test_an_install_with_a_wrong_image_is_mended_by_applying_again(kubectl, k8s, secrets, tmp_path):
    def apply(image):
        (folder / "kustomization.yaml").write_text(text.replace("registry.example.com/benchgate", image))
        assert "would violate" not in kubectl("apply", "--kustomize", folder).stderr
        workloads = json.loads(kubectl("get", "deployments,statefulsets,jobs", "--output=json").stdout)
        specs = [each["spec"]["template"]["spec"] for each in workloads["items"]]
        images = [
            each["image"] for spec in specs for each in spec.get("initContainers", []) + spec["containers"]
        ]
        return {each for each in images if "example.com" in each}

    folder = shutil.copytree(k8s, tmp_path / "k8s")
    text = (folder / "kustomization.yaml").read_text()
    kubectl("create", "namespace", "benchgate")
    kubectl("label", "namespace", "benchgate", "pod-security.kubernetes.io/warn=restricted")
    kubectl("create", "--filename=-", stdin=yaml.safe_dump_all(secrets))

    assert apply("example.com/mistyped") == {"example.com/mistyped:latest"}
    assert apply("example.com/right") == {"example.com/right:latest"}
    kubectl("apply", "--filename", folder / "optional/oidc.yaml")
    # So the silence above means that the policy was met.
    assert "would violate" in kubectl("create", "deployment", "lax", "--image=lax").stderr
