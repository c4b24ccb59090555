"""What kustomize renders from k8s/, and what k8s/make-secrets prints."""

import shutil
import subprocess

import pytest
import yaml

from tests.support.manifests import Pod


def documents(*command):
    assert shutil.which("kubectl"), "kubectl is missing; `make test` installs it"
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [each for each in yaml.safe_load_all(done.stdout) if each]


@pytest.fixture(scope="session")
def k8s(pytestconfig):
    return pytestconfig.rootpath / "k8s"


@pytest.fixture(scope="session")
def rendered(k8s):
    return documents("kubectl", "kustomize", k8s)


@pytest.fixture(scope="session")
def secrets(k8s):
    return documents(k8s / "make-secrets", "benchgate.example.com")


@pytest.fixture(scope="session")
def pods(rendered, secrets):
    objects = {(each["kind"], each["metadata"]["name"]): each for each in rendered + secrets}
    templates = [each["spec"]["template"] for each in rendered if "template" in each.get("spec", {})]
    return {
        container["name"]: Pod(template, container, objects)
        for template in templates
        for container in template["spec"].get("initContainers", []) + template["spec"]["containers"]
    }
