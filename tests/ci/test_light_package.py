"""benchgate-client: the same sources, with only the dependencies that it declares."""

import os
import re
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

from tests.support.project import USUAL, go_output

ROOT = Path(__file__).parents[2]
# A module that is None in sys.modules cannot be imported.
WITHOUT = """
import os, sys
sys.modules.update(dict.fromkeys(os.environ["ABSENT"].split()))
from benchgate_cli.main import main
main()
"""


def dependencies(folder):
    return tomllib.loads((ROOT / folder / "pyproject.toml").read_text())["project"]["dependencies"]


def name_of(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def absent_modules():
    installed = {name_of(each.name): each.requires or () for each in metadata.distributions()}
    # PyGithub asks for PyJWT's `crypto` extra.
    kept = [*map(name_of, dependencies("packaging/client")), "cryptography"]
    for name in kept:
        kept += {name_of(each) for each in installed.get(name, ()) if "extra ==" not in each} - set(kept)
    owners = metadata.packages_distributions()
    absent = {module for module in owners if not {*kept, "benchgate"} & set(map(name_of, owners[module]))}
    return absent | {path.name for path in ROOT.glob("services/*/benchgate_*")}


def test_requirements_are_the_main_packages():
    assert set(dependencies("packaging/client")) <= set(dependencies("."))


def test_commands_work_against_a_server_without_the_rest(forge, tmp_path):
    absent = absent_modules()
    assert {"chdb", "clickhouse_connect", "scipy", "llvmlite", "numpy"} <= absent
    head = forge.push()
    job = forge.pull_request_job()
    (results := tmp_path / "out.txt").write_text(go_output(USUAL | {"Parse": 300}, rng=job.rng))

    def light(*arguments, server=job.server):
        env = os.environ | job.env | {"ABSENT": " ".join(absent), "BENCHGATE_SERVER": server}
        command = [sys.executable, "-c", WITHOUT, *map(str, arguments)]
        return subprocess.run(command, cwd=job.folder, env=env, capture_output=True, text=True)

    assert "Stored 4 results" in light("submit", results, "--run-id", "first").stdout
    assert "FAILURE" in light("run", "--junit", tmp_path / "junit.xml", "cat", results).stdout
    assert light("ack", "*", "--reason", "intended").returncode == 0
    assert (light("check").returncode, forge.api.state(head)) == (0, "success")
    assert "use a server" in light("check", server="").stderr
    for command in (["runner"], ["site", tmp_path / "site"]):
        assert "leaves out; install benchgate itself" in light(*command).stderr
