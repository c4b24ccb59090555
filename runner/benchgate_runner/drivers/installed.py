"""Tells a project's own files from the packages that are installed among them."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path


def is_environment(folder: Path) -> bool:
    """Returns whether the folder is a Python environment, virtual or conda's."""
    return any(os.path.exists(folder / each) for each in ("pyvenv.cfg", "conda-meta"))  # noqa: PTH110


def holds_packages(folder: Path) -> bool:
    return folder.name == "node_modules" or is_environment(folder)


def own_files(place: Path, is_skipped: Callable[[str], bool]) -> Iterator[Path]:
    """Yields this file, or those in this folder, apart from packages and the folders below that are skipped."""
    if not place.is_dir():
        yield place
    for folder, below, names in os.walk(place):
        if holds_packages(Path(folder)):
            below.clear()
        else:
            below[:] = [each for each in below if not is_skipped(each)]
            yield from (Path(folder, each) for each in names)
