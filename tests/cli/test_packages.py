"""A base that shares the change's packages cannot show that an upgrade is harmless."""

import json
import sys

import pytest

from benchgate.client.git import Git
from benchgate_runner.harness import Harness
from benchgate_runner.trees.packages import changed_pins

PYPROJECT = '[project]\nversion = "1"\ndependencies = ["tables==1"]\n'
SETUP = 'setup(version="1", install_requires=["tables==1"])'
FILES = {
    "pyproject.toml": PYPROJECT,
    "setup.py": SETUP,
    "web/package.json": '{"devDependencies": {"a": "1"}}',
}


@pytest.mark.parametrize(
    ("name", "text", "build", "is_changed"),
    [
        ("pyproject.toml", PYPROJECT.replace("==1", "==2"), "", True),
        ("pyproject.toml", PYPROJECT.replace("==1", "==2"), "pip install -e .", True),
        ("pyproject.toml", PYPROJECT.replace("==1", "==2"), "uv sync", False),
        ("requirements.txt", "tables==2", "pip install -q -r requirements.txt", False),
        ("setup.py", SETUP.replace('"1"', '"2"'), "", False),
        ("setup.py", SETUP.replace("==1", "==2"), "", True),
        ("pyproject.toml", PYPROJECT.replace('"1"', '"2"'), "", False),
        ("web/package.json", '{"devDependencies": {"a": "2"}}', "npm run build", True),
        ("web/package.json", '{"devDependencies": {"a": "1"}, "version": "2"}', "", False),
        ("web/pnpm-lock.yaml", "a: 2", "", True),
        ("requirements/bench.txt", "tables==2", "", True),
        ("docs/requirements.txt", "sphinx", "", False),
    ],
)
def test_which_edits_ask_for_other_packages(project, name, text, build, is_changed):
    base = project.commit(files=FILES)
    project.commit(files={name: text})
    found = changed_pins(Git(project.folder), base, Harness(["make"], build_command=build))
    assert found == (name if is_changed else "")


def test_another_languages_packages_do_not_count(project):
    base = project.commit(files=FILES)
    project.commit(files={"web/pnpm-lock.yaml": "a: 2"})
    found = [changed_pins(Git(project.folder), base, Harness([each])) for each in ("pytest", "vitest")]
    assert found == ["", "web/pnpm-lock.yaml"]


def test_an_upgrade_that_history_finds_slower_blocks(project, tmp_path):
    installed = tmp_path / "installed.json"
    command = [sys.executable, "-c", f"print(open({str(installed)!r}).read())"]

    def install(seconds):
        installed.write_text(json.dumps([{"name": "load", "unit": "s", "value": seconds}]))

    install(1.001)
    for number in range(3):
        project.commit(files={"requirements.txt": "tables==1", "README": str(number)})
        project.ok("submit", installed)
    project.switch("upgrade", "main")
    project.commit(files={"requirements.txt": "tables==2"})
    install(3.001)
    outcome = project.benchgate(
        "run", "--no-count", "--no-explain", "--one", f"cat {installed} # {{name}}", "--", *command
    )
    assert outcome.code == 1, outcome.err
    assert "packages of its own requirements.txt" in outcome.err
