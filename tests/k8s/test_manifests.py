"""The manifests are valid, hardened, and agree with each other and with the code."""

import json
import re
import tomllib
from urllib.parse import urlsplit
from xml.etree import ElementTree

import click
import kubernetes_validate
import pytest
import yaml

from benchgate.bus.local import LocalBus
from benchgate.runtime.host import Host
from benchgate.runtime.readiness import LIVENESS
from benchgate_cli.main import main
from benchgate_cli.services import SERVICES, install_services

OLDEST_KUBERNETES = "1.27"  # gRPC probes are stable from here on


def of_kind(rendered, kind):
    return [each for each in rendered if each["kind"] == kind]


@pytest.mark.parametrize("version", [OLDEST_KUBERNETES, kubernetes_validate.utils.latest_version()])
def test_every_object_fits_the_kubernetes_schemas(rendered, secrets, version):
    for each in rendered:
        kubernetes_validate.validate(each, version, strict=True)
        assert each["metadata"]["namespace"] == "benchgate"
    misspelt = json.loads(
        json.dumps(of_kind(rendered, "Deployment")[0]).replace("readOnlyRoot", "readonlyRoot")
    )
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(misspelt, version, strict=True)


def test_every_file_is_rendered_and_every_pod_is_hardened(k8s, pods, rendered):
    listed = yaml.safe_load((k8s / "kustomization.yaml").read_text())["resources"]
    assert {path.name for path in k8s.glob("*.yaml")} == {"kustomization.yaml", *listed}
    assert pods.keys() == {*SERVICES, "migrate", "toolbox", "nats", "clickhouse", "grafana"}
    accounts = {each["metadata"]["name"]: each for each in of_kind(rendered, "ServiceAccount")}
    for name, pod in pods.items():
        assert pod.spec["securityContext"]["runAsNonRoot"]
        assert pod.spec["securityContext"]["runAsUser"] > 0
        assert pod.container["securityContext"] == {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        }
        assert pod.container["resources"]["requests"].keys() == {"cpu", "memory"}
        assert "memory" in pod.container["resources"]["limits"]
        assert accounts[pod.spec["serviceAccountName"]]["automountServiceAccountToken"] is False
        if name not in ("migrate", "toolbox"):
            assert {"startupProbe", "livenessProbe", "readinessProbe"} <= pod.container.keys()


def test_grafana_installs_one_version_of_its_plugin_and_updates_none(pods):
    variables = pods["grafana"].variables
    assert re.fullmatch(r"grafana-clickhouse-datasource@[\d.]+", variables["GF_PLUGINS_PREINSTALL_SYNC"])
    assert variables["GF_PLUGINS_PREINSTALL_AUTO_UPDATE"] == "false"


def test_passwords_come_from_secrets_that_are_not_shipped(pods, rendered, secrets):
    assert not of_kind(rendered, "Secret")
    passwords = of_kind(secrets, "Secret")[0]["data"].values()
    assert len(set(passwords)) == len(passwords)
    for pod in pods.values():
        for name, value in pod.variables.items():
            if re.search("PASSWORD|TOKEN|SECRET", name):
                assert len(value) >= 32
                assert value.strip('"') not in json.dumps(rendered)


def test_commands_know_every_argument_and_variable(pods):
    for name in (*SERVICES, "migrate"):
        command_name, *arguments = pods[name].container["args"]
        context = click.Context(main)
        command = main.get_command(context, command_name)
        command.make_parser(context).parse_args(arguments)
    helps = {
        name: (command := main.get_command(click.Context(main), name)).get_help(click.Context(command))
        for name in ("serve", "migrate")
    }
    known = set(re.findall(r"BENCHGATE_\w+", "".join(helps.values())))
    for name in (*SERVICES, "migrate", "toolbox"):
        assert {each for each in pods[name].variables if each.startswith("BENCHGATE_")} <= known


def test_probes_and_services_name_ports_that_are_listened_on(pods, rendered):
    for service in of_kind(rendered, "Service"):
        selector = {"matchLabels": service["spec"]["selector"]}
        (pod,) = [pod for pod in pods.values() if pod.is_selected_by(selector) and "ports" in pod.container]
        opened = {port["containerPort"] for port in pod.container["ports"]}
        assert {port["port"] for port in service["spec"]["ports"]} == opened
        settings = json.dumps([pod.variables, pod.container.get("args"), pod.files])
        assert pod is pods["grafana"] or all(re.search(rf"[:>]{port}\b", settings) for port in opened)
    for name in SERVICES:
        container, port = pods[name].container, int(pods[name].variables["BENCHGATE_PROBES"].split(":")[1])
        assert container["readinessProbe"]["grpc"] == {"port": port}
        assert container["livenessProbe"]["grpc"] == {"port": port, "service": LIVENESS}


def test_configuration_names_only_files_and_variables_that_the_pod_has(pods):
    for pod in pods.values():
        files, variables = pod.files, pod.variables
        configuration = {path: text for path, text in files.items() if not path.endswith(".json")}
        text = "\n".join([*configuration.values(), *variables.values()])
        assert set(re.findall(r"/etc/tls/[\w.]+", text)) <= files.keys()
        assert set(re.findall(r'(?:\$|from_env=")([A-Z_]{4,})', text)) <= variables.keys()
    for path, text in pods["clickhouse"].files.items():
        assert not path.endswith(".xml") or ElementTree.fromstring(text).tag == "clickhouse"


def test_network_policies_allow_the_connections_to_the_stores_and_no_others(pods, rendered):
    policies = [each["spec"] for each in of_kind(rendered, "NetworkPolicy")]

    def allows(pod, direction, side, other, port):
        own = [each for each in policies if pod.is_selected_by(each["podSelector"])]
        assert any(direction.title() in each["policyTypes"] for each in own)
        return any(
            port in [each["port"] for each in rule["ports"]]
            and any(
                "ipBlock" not in peer and other.is_selected_by(peer.get("podSelector", {}))
                for peer in rule.get(side, [{}])
            )
            for policy in own
            for rule in policy.get(direction, [])
        )

    allowed = {
        (source, target, port["containerPort"])
        for source in pods
        for target in pods
        for port in pods[target].container.get("ports", [])
        if allows(pods[source], "egress", "to", pods[target], port["containerPort"])
        and allows(pods[target], "ingress", "from", pods[source], port["containerPort"])
    }
    urls = [
        (name, urlsplit(value))
        for name in pods
        for key, value in pods[name].variables.items()
        if "_URL" in key
    ]
    sources = yaml.safe_load(pods["grafana"].files["/etc/grafana/provisioning/datasources/datasources.yaml"])
    needed = {(name, url.hostname, url.port) for name, url in urls}
    needed |= {
        ("grafana", each["jsonData"]["host"], each["jsonData"]["port"]) for each in sources["datasources"]
    }
    assert allowed == needed | {("migrate", "nats", 4222)}  # it runs in the gate's pod


def test_gateway_routes_each_api_to_the_service_that_installs_it(k8s, host):
    route, *_ = yaml.safe_load_all((k8s / "optional/gateway.yaml").read_text())
    *rules, otherwise = route["spec"]["rules"]
    routed = {
        match["method"]["service"]: rule["backendRefs"][0]["name"]
        for rule in rules
        for match in rule["matches"]
    }
    installed = {}
    for name in SERVICES:
        alone = Host(host.store, LocalBus(), sweep_seconds=0)
        install_services(alone, [name])
        installed |= {each: name for each in alone.service_names if each.startswith("benchgate.")}
    protos = "".join(path.read_text() for path in (k8s.parent / "proto").rglob("*.proto"))
    declared = {f"benchgate.v1.{name}" for name in re.findall(r"^service (\w+)", protos, re.MULTILINE)}
    assert {name: routed.get(name, otherwise["backendRefs"][0]["name"]) for name in declared} == installed


def test_image_is_built_from_every_package_and_runs_as_the_pods_user(k8s, pods):
    root = k8s.parent
    packages = tomllib.loads((root / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"][
        "wheel"
    ]
    kept = re.findall(r"^!(.*)", (root / ".dockerignore").read_text(), re.MULTILINE)
    assert {package.split("/")[0] for package in packages["packages"]} <= set(kept)
    assert all((root / name).exists() for name in kept)
    dockerfile = (root / "Dockerfile").read_text()
    assert f"USER {pods['gate'].spec['securityContext']['runAsUser']}:" in dockerfile
    name, *arguments = json.loads(re.search(r"^CMD (.*)", dockerfile, re.MULTILINE)[1])
    context = click.Context(main)
    main.get_command(context, name).make_parser(context).parse_args(arguments)
