"""The manual's grpcurl example, run as it stands."""

import os
import re
import shutil
import subprocess

import pytest

from tests.support.served import serving

pytestmark = pytest.mark.outside


def test_the_manual_s_example_is_blocked(pytestconfig, embedded_project):
    assert shutil.which("grpcurl"), "grpcurl is missing; `make test-outside` installs it"
    manual = (pytestconfig.rootpath / "docs/api.md").read_text()
    (example,) = [each for each in re.findall(r"```sh\n(.*?)```", manual, re.DOTALL) if "grpcurl" in each]
    create = ("token", "create", "ci", "--role", "submit-main", "--repo", "example.com/till")
    token = embedded_project.ok(*create).out.strip()
    with serving(embedded_project) as (_, address):
        done = subprocess.run(
            ["sh", "-e", "-c", example.replace("127.0.0.1:7420", address)],
            env=os.environ | {"BENCHGATE_TOKEN": token},
            capture_output=True,
            text=True,
            timeout=120,
        )
    assert done.returncode == 0, done.stderr
    assert re.search(r'"status": "CHECK_STATUS_FAILURE".*"rows".*"STATUS_REGRESSED"', done.stdout, re.DOTALL)
