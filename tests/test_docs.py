"""The manual's examples run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from benchgate.model.settings import parse_settings
from tests.ci.test_providers import GITLAB, MERGE_REQUEST
from tests.support.project import go_output

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def test_python_example(host, capsys):
    (example,) = blocks(ROOT / "docs/api.md", "python")
    exec(example.replace("127.0.0.1:7420", host.address), {})
    assert "2.01x slower" in capsys.readouterr().out


def test_gitlab_example_keeps_its_history_and_blocks_a_slowdown(embedded_project):
    project, pipeline = embedded_project, yaml.safe_load(blocks(ROOT / "docs/ci.md", "yaml")[0])

    def job(name, **variables):
        script = "\n".join(pipeline[name]["script"])
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        variables = (
            os.environ
            | GITLAB
            | {"PATH": path, "CI_COMMIT_SHA": project.git("rev-parse", "HEAD")}
            | variables
        )
        return subprocess.run(
            ["sh", "-ec", script], cwd=project.folder, env=variables, capture_output=True, text=True
        )

    project.commit(files={"Makefile": "bench:\n\t@cat output\n", "output": go_output({"Parse": 100})})
    without_cache = job("record-benchmarks", CI_COMMIT_BRANCH="main")
    assert (without_cache.returncode, "No cache" in without_cache.stdout) == (1, True)
    assert job("record-benchmarks", CI_COMMIT_BRANCH="main", NEW_HISTORY="1").returncode == 0
    project.switch("feature", "main")
    project.commit(files={"output": go_output({"Parse": 200})})
    checked = job("check-benchmarks", **MERGE_REQUEST)
    assert (checked.returncode, "1 regression" in checked.stdout) == (1, True)


@pytest.mark.parametrize("text", [text for page in PAGES for text in blocks(page, "toml")])
def test_settings_examples_are_valid(text):
    settings = parse_settings(text)
    assert all(getattr(settings, key) for key in tomllib.loads(text))


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_architecture_names_files_that_exist():
    places = [ROOT, ROOT / "cli", ROOT / "runner", ROOT / "libs/benchgate", *ROOT.glob("services/*")]
    paths = re.findall(r"`([\w.]+/[\w/.]+)`", (ROOT / "docs/architecture.md").read_text())
    assert len(paths) > 30
    assert [path for path in paths if not any((place / path).exists() for place in places)] == []
