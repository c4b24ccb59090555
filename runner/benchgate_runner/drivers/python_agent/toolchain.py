"""Describes what a count of Python code depends on, besides that code and the machine."""

from __future__ import annotations

import hashlib
import platform
import sys
import sysconfig
from pathlib import Path


def describe() -> dict[str, str]:
    # A package installed from a local path may be the project itself, whose version can differ in every commit.
    packages = {
        each.name
        for folder in sys.path
        for each in Path(folder).glob("*.dist-info")
        if not _is_local(each / "direct_url.json")
    }
    return {
        "python": f"{platform.python_implementation()} {' '.join(sys.version.split())}",
        "python_options": _digest(sysconfig.get_config_var("CONFIG_ARGS") or ""),
        "libc": " ".join(platform.libc_ver()),
        "packages": _digest(" ".join(sorted(packages))),
    }


def _is_local(origin: Path) -> bool:
    return origin.exists() and b'"file:' in origin.read_bytes()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
