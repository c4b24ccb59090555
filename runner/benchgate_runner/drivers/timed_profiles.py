"""Profiles the time of a plain command: its Python or Node processes by their own profilers, or else all by perf."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from benchgate.formats.profiles.cpuprofile import read_cpuprofile
from benchgate.model.profiles import Cost, Profile
from benchgate_runner.drivers.compiled import perf
from benchgate_runner.drivers.driver import Site
from benchgate_runner.drivers.python import copy_agent
from benchgate_runner.drivers.python_profiles import read_batch

_HOOKS = Path(__file__).with_name("command_hooks")


class CommandProfiler:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._interpreted: dict[str, bool] = {}  # by name, once a run has shown it

    def is_interpreted(self, name: str) -> bool:
        return self._interpreted.get(name, False)

    def profile(self, name: str, set_up: Callable[[], Sequence[str]]) -> Profile:
        """Returns the profile of one run. `set_up` makes ready for a run, and returns its command."""
        if self._interpreted.get(name, True):
            profiles = self._of_interpreters(set_up())
            self._interpreted[name] = bool(profiles)
            if profiles:
                return _summed(profiles)
        return perf.sampled_whole(self._site, set_up())

    def _of_interpreters(self, command: Sequence[str]) -> list[Profile]:
        given = self._site.environment
        with TemporaryDirectory(dir=self._site.scratch) as folder:
            self._site.run(
                command,
                BENCHGATE_PROFILES=folder,
                PYTHONPATH=os.pathsep.join(filter(None, [given.get("PYTHONPATH"), str(self._hooks)])),
                NODE_OPTIONS=f'{given.get("NODE_OPTIONS", "")} --require "{self._hooks}/profile.cjs"',
            )
            python = (msgspec.Raw(file.read_bytes()) for file in Path(folder).glob("*.json"))
            node = (file.read_bytes() for file in Path(folder).glob("*.cpuprofile"))
            return [read_batch(each, Cost.TIME) for each in python] + [
                read_cpuprofile(each)[0] for each in node
            ]

    @cached_property
    def _hooks(self) -> Path:
        folder = copy_agent(self._site.scratch)
        shutil.copy(_HOOKS / "profile.cjs", folder)
        shutil.copy(_HOOKS / "profile_python.py", folder / "sitecustomize.py")
        return folder


def _summed(profiles: Sequence[Profile]) -> Profile:
    stacks, calls = Counter(), Counter()  # type: ignore[var-annotated]
    for each in profiles:
        stacks.update(each.stacks)
        calls.update(each.calls)
    sample_cost = max(each.sample_cost for each in profiles)
    return Profile(Cost.TIME, "s", dict(stacks), dict(calls), sample_cost, per_iteration=True)
