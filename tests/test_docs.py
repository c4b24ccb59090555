"""The manual's examples run, and its links lead somewhere."""

import re
import tomllib
from pathlib import Path

import pytest

from benchgate.model.settings import parse_settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def test_python_example(host, capsys):
    (example,) = blocks(ROOT / "docs/api.md", "python")
    exec(example.replace("127.0.0.1:7420", host.address), {})
    assert "2.01x slower" in capsys.readouterr().out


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
