"""Tells when the base would run with the change's packages, so that the two look alike though an upgrade is slower.

A worktree shares the checkout's Python environment and `node_modules`, unless its build or launcher installs its own.
"""

import json
import re
import shlex
import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path

from benchgate.client.git import Git
from benchgate_runner.harness import Harness

_PYTHON_PINS = re.compile(
    r".*(?:requirements|constraints).*\.(?:txt|in|lock)|(?:uv|poetry|pdm|Pipfile)\.lock|environment\.ya?ml"
    r"|\.python-version|pyproject\.toml|setup\.(?:py|cfg)"
)
_NODE_PINS = re.compile(
    r"(?:yarn|bun)\.lockb?|package(?:-lock)?\.json|pnpm-lock\.yaml|\.node-version|\.nvmrc"
)
_OWN_VERSION = re.compile(r"\bversion\s*=\s*[^,\s)]+")
_MANIFESTS: dict[str, Callable[[str], object]] = {"pyproject.toml": tomllib.loads, "package.json": json.loads}
_NEEDS = re.compile("dependenc|overrides|resolutions", re.IGNORECASE)
# `pip install .` is none of these, since it takes the change's packages for good enough.
_INSTALLS = re.compile(
    r"\b(?:(?:poetry|pdm|pipenv|npm|pnpm|yarn|bun) (?:install|ci|i)\b|pip3? sync\b|uv (?:run|sync)\b(?!.*--no-sync)"
    r"|pip3? install\b[^&;|\n]* (?:-[rc]|--requirement|--constraint))"
)


def changed_pins(git: Git, base_commit: str, harness: Harness) -> str:
    """Returns a file in which the change asks for other packages than the base will have, or nothing."""
    installs = _INSTALLS.search(f"{harness.build_command}\n{shlex.join(harness.words)}")
    return "" if installs else edited_pins(git, base_commit, harness, git.differing_paths(base_commit))


def edited_pins(git: Git, base_commit: str, harness: Harness, differing: Iterable[str]) -> str:
    """Returns a tracked file in which the change asks for other packages for this harness, or nothing."""
    programs = {Path(word).name for word in harness.words}
    kinds = [
        pins
        for pins, others in ((_PYTHON_PINS, {"vitest"}), (_NODE_PINS, {"pytest", "asv"}))
        if programs.isdisjoint(others)
    ]
    untracked = set(git.files("--others", "--exclude-standard"))
    for name in differing:
        file = git.root / name
        is_pins = any(pins.fullmatch(each) for pins in kinds for each in (name, file.name))
        if is_pins and name not in untracked and not name.startswith(("doc/", "docs/")):
            now = file.read_text("utf-8-sig", errors="replace") if file.is_file() else ""
            if _needs_differ(file.name, git.file_at(base_commit, name), now):
                return name
    return ""


def _needs_differ(name: str, former: str, now: str) -> bool:
    if name.startswith("setup."):
        return _OWN_VERSION.sub("", former) != _OWN_VERSION.sub("", now)
    try:
        return name not in _MANIFESTS or _needs(_MANIFESTS[name](former)) != _needs(_MANIFESTS[name](now))
    except ValueError:
        return True


def _needs(table: object) -> list[object]:
    """Returns the parts of a manifest that name packages."""
    items = table.items() if isinstance(table, dict) else ()
    return [part for key, value in items for part in ([value] if _NEEDS.search(key) else _needs(value))]
