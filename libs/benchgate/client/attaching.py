"""Reads the profiles that `--profile` attaches to results, and places their functions in the repository."""

import os
import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchgate.client.ancestry import fork_point
from benchgate.client.sources import Sources
from benchgate.client.workspace import Workspace
from benchgate.errors import InvalidInput
from benchgate.formats.model import Output
from benchgate.model.patterns import select
from benchgate.model.profiles import Cost, Profiled
from benchgate.v1.records_pb2 import Revision


@dataclass(frozen=True, slots=True)
class ProfileOptions:
    profiles: tuple[str, ...] = ()  # each NAME=FILE, or FILE

    def files(self, folder: Path = Path()) -> list[Path]:
        return [_split(text, folder)[1] for text in self.profiles]

    def read(self, outputs: Sequence[Output], folder: Path = Path()) -> list[Profiled]:
        """Returns the files' profiles, each under the name of its benchmark in these results."""
        origins = {(each.origin.commit, each.origin.run_id) for each in outputs if each.origin}
        if self.profiles and len(origins) > 1:
            raise InvalidInput("--profile is for one run, and the results are of several; submit each apart")
        names = {each.name for output in outputs for each in output.results} if self.profiles else set()
        found: dict[tuple[str, Cost], Profiled] = {}
        for wanted, path in (_split(text, folder) for text in self.profiles):
            from benchgate.formats.profiles.reading import read_profile_file  # few commands need the readers

            profiles, name = read_profile_file(path), _benchmark(wanted, path, names)
            for profile in profiles:
                if (name, profile.cost) in found:
                    raise InvalidInput(f"{path}: {name} already has a profile of {profile.cost}; attach one")
                found[name, profile.cost] = Profiled(name, profile)
        return list(found.values())


def placed_in(workspace: Workspace, profiles: Sequence[Profiled], revision: Revision) -> Sequence[Profiled]:
    """Returns the profiles with the project's functions marked, and those that the revision edits."""
    if not (profiles and (git := workspace.git) and workspace.head):
        return profiles
    base = revision.base_commit or fork_point(git, revision, in_ci=bool(workspace.job))
    if base == revision.commit and not revision.diff_hash:  # it is on its target branch
        base += "^"
    # The sources at hand show what a commit edits only if it is checked out.
    sources = Sources(git, git.resolve(base) if base and revision.commit == workspace.head else "")
    return [Profiled(each.name, sources.place(each.profile)) for each in profiles]


def _split(text: str, folder: Path) -> tuple[str, Path]:
    """Returns the name and the file. Either may hold "=", so the file is the longest ending that exists."""
    starts = [0, *(place + 1 for place, character in enumerate(text) if character == "=")]
    start = next((each for each in starts if os.access(folder / text[each:], os.F_OK)), starts[-1])
    return text[:start].removesuffix("="), folder / text[start:]


def _benchmark(wanted: str, path: Path, names: Collection[str]) -> str:
    meant = sorted(select(wanted, names) if wanted else names)
    if len(meant) == 1:
        return meant[0]
    if not names:
        raise InvalidInput(f"{path}: there are no results to attach it to; leave out --profile")
    fault = f"{wanted!r} matches {len(meant) or 'no'}" if wanted else f"the results have {len(meant)}"
    raise InvalidInput(
        f"{path}: {fault} benchmarks; name one, as in --profile {shlex.quote(f'{min(meant or names)}={path}')}"
    )
