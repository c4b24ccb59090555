"""Tells when the base would run with the change's packages, so that the two look alike though an upgrade is slower.

A worktree shares the checkout's Python environment and `node_modules`, unless its build or launcher installs its own.
"""

import json
import re
import shlex
import tomllib
from collections.abc import Callable
from pathlib import Path

from benchgate.client.git import Git
from benchgate_runner.harness import Harness
from benchgate_runner.trees.worktree import changed_files

_PINS = re.compile(
    r"(?!docs?/)(?:.*/)?(?:.*(?:requirements|constraints).*\.(?:txt|in|lock)|(?:uv|poetry|pdm|Pipfile|yarn|bun)\.lockb?"
    r"|package-lock\.json|pnpm-lock\.yaml|environment\.ya?ml|setup\.(?:py|cfg)|\.(?:python|node)-version|\.nvmrc)"
)
_MANIFESTS: dict[str, Callable[[str], object]] = {"pyproject.toml": tomllib.loads, "package.json": json.loads}
_NEEDS = re.compile("dependenc|overrides|resolutions", re.IGNORECASE)
_INSTALLS = re.compile(
    r"\b(?:(?:pip3?|poetry|pdm|pipenv|npm|pnpm|yarn|bun) (?:install|ci|i)|uv (?:run|sync))\b"
)


def changed_pins(git: Git, base_commit: str, harness: Harness) -> str:
    """Returns a file in which the change asks for other packages than the base will have, or nothing."""
    if _INSTALLS.search(f"{harness.build_command}\n{shlex.join(harness.command)}"):
        return ""
    return edited_pins(git, base_commit)


def edited_pins(git: Git, base_commit: str) -> str:
    """Returns a file in which the change asks for other packages, or nothing."""
    for file in changed_files(git, base_commit):
        name = file.relative_to(git.root).as_posix()
        if _PINS.fullmatch(name) or (
            file.name in _MANIFESTS and _needs_differ(file, git.file_at(base_commit, name))
        ):
            return name
    return ""


def _needs_differ(manifest: Path, former: str) -> bool:
    parse = _MANIFESTS[manifest.name]
    try:
        return _needs(parse(former)) != _needs(parse(manifest.read_text()))
    except ValueError:
        return True


def _needs(table: object) -> list[object]:
    """Returns the parts of a manifest that name packages."""
    items = table.items() if isinstance(table, dict) else ()
    return [part for key, value in items for part in ([value] if _NEEDS.search(key) else _needs(value))]
