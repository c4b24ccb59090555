"""Finds the Python benchmarks that a change cannot affect, by calling each once and watching the process.

A module is imported only once, and a fixture's value is kept. So a benchmark answers for all that its process has
done up to its end, and those after one that met the change get a new process.
"""

import json
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import NamedTemporaryFile

from benchgate_runner.drivers.driver import DriverError
from benchgate_runner.drivers.opens import watching_opens
from benchgate_runner.drivers.python_change import PythonChange
from benchgate_runner.drivers.resident import ResidentSession

# A change to a module that all import would else cost a process for each file of benchmarks.
_MOST_FRUITLESS_PROCESSES = 8

# Starts a session, from names and the log's path.
Start = Callable[[Sequence[str], str], AbstractContextManager[ResidentSession]]


@dataclass(slots=True)
class _Outcome:
    """What one process showed."""

    unaffected: list[str] = field(default_factory=list)
    rest: Sequence[str] = ()  # from the benchmark at which it met the change, or something unseen
    has_met_change: bool = False


def find_unaffected(
    names: Sequence[str], file_of: Callable[[str], str], change: PythonChange, start: Start, scratch: Path
) -> list[str]:
    found: set[str] = set()
    groups, fruitless = deque([names]), 0
    while groups and fruitless < _MOST_FRUITLESS_PROCESSES:
        if not (group := groups.popleft()):
            continue
        outcome = _watch(group, change, start, scratch)
        found.update(outcome.unaffected)
        fruitless += not outcome.unaffected
        by_file = defaultdict(list)
        for name in group:
            by_file[file_of(name)].append(name)
        if len(outcome.rest) < len(group) or not outcome.has_met_change:
            groups.append(outcome.rest[1:])
        elif len(by_file) > 1:  # it may have been any file's import
            groups += by_file.values()
    return [name for name in names if name in found]


def _watch(names: Sequence[str], change: PythonChange, start: Start, scratch: Path) -> _Outcome:
    outcome = _Outcome()
    with (
        NamedTemporaryFile(dir=scratch) as log,
        watching_opens(change.files) as opened,
        start(names, log.name) as session,
    ):
        for place, name in enumerate(names):
            has_run = _call(session, name)
            entries = [json.loads(line) for line in log]
            seen = [(kind, path) for kind, path in entries if kind != "unseen"]
            outcome.has_met_change = bool(opened()) or any(change.reaches(*each) for each in seen)
            if outcome.has_met_change or len(seen) < len(entries):
                outcome.rest = names[place:]
                break
            if has_run:
                outcome.unaffected.append(name)
    return outcome


def _call(session: ResidentSession, name: str) -> bool:
    try:
        session.ask(name, 1, 1)
    except DriverError:
        return False
    return True
