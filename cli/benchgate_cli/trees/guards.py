"""Catches a worktree that shares its build with the checkout."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import distributions
from pathlib import Path
from tempfile import TemporaryDirectory

from benchgate.errors import InvalidInput
from benchgate_cli.measuring.harness import stamps


@contextmanager
def kept_as_they_are(files: Sequence[Path], site_folders: Sequence[str], scratch: Path) -> Iterator[None]:
    """If the block changes these files, or the user's installs from folders, puts them back and refuses."""
    watched = [file for file in (*files, *_installed_from_folders(site_folders)) if file.is_file()]
    before = stamps(watched)
    with TemporaryDirectory(dir=scratch) as saved:
        copies = {file: shutil.copy2(file, Path(saved, str(number))) for number, file in enumerate(before)}
        try:
            yield
        finally:
            added = [file for file in _installed_from_folders(site_folders) if file not in before]
            after = stamps(watched)
            # Linking a file elsewhere, as uv does, moves its other time.
            changed = [file for file in before if after.get(file, (0, 0))[0] != before[file][0]]
            for file in added:
                file.unlink(missing_ok=True)
                if not any(file.parent.iterdir()):
                    file.parent.rmdir()
            for file in changed:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.unlink(missing_ok=True)
                shutil.copy2(copies[file], file)
    if shared := changed + added:
        raise _shared(shared[0])


@contextmanager
def none_created(paths: Sequence[Path]) -> Iterator[None]:
    """Refuses if the block makes a file that the harness names outside the worktree."""
    absent = [path for path in paths if not os.path.lexists(path)]
    yield
    if created := [path for path in absent if path.is_file()]:
        raise _shared(created[0])


def _shared(file: Path) -> InvalidInput:
    return InvalidInput(
        f"the worktree's build wrote {file}, which all commits would share; "
        "have --build write inside the folder that it runs in"
    )


def _installed_from_folders(site_folders: Sequence[str]) -> list[Path]:
    return [
        path
        for each in distributions(path=list(site_folders))
        if '"dir_info"' in (each.read_text("direct_url.json") or "")
        for file in each.files or ()
        if file.suffix != ".pyc" and (path := Path(str(file.locate()))).is_file()
    ]
