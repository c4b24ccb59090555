"""What the drivers of Python harnesses share. The work is done by `python_agent`, inside the harness's process."""

import json
import os
import re
import shutil
import time
import uuid
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from benchgate.client.git import Git
from benchgate.model.profiles import Cost, Profile
from benchgate.stats.causes import pooled
from benchgate_runner.drivers.callgrind import VARIABLES, callgrind
from benchgate_runner.drivers.driver import Counted, Driver, DriverError, Session, Site, Work
from benchgate_runner.drivers.python_change import PythonChange
from benchgate_runner.drivers.python_profiles import read_batch
from benchgate_runner.drivers.python_unaffected import find_unaffected
from benchgate_runner.drivers.resident import ResidentSession

AGENT = "benchgate_agent"

# Of a counted batch. It limits only a benchmark that mostly waits, since the agent sizes batches by instructions.
_MOST_BATCH_SECONDS = 0.05
# Two counts that depend on addresses may nearly agree by chance, and more tell how far they scatter.
_FIRST_HEAPS, _FURTHER_HEAPS, _CLOSE = (1, 2), (3, 4, 5), 0.002
_WORK_BATCHES, _REPEATING_SECONDS = 6, 1.5

_VALGRINDS_COMPLAINT = re.compile(r"^(?:valgrind|vex|disInstr)\b.*", re.MULTILINE)
_DROPS_VARIABLES = re.compile(r"-[A-Za-z]*[IE][A-Za-z]*|-i|--ignore-environment|(-u|--unset=)?PYTHONPATH")


def passes_variables(launchers: Sequence[str]) -> bool:
    """Returns whether PYTHONPATH reaches the harness, which it does not after `python -I` or `env -i`."""
    return not any(map(_DROPS_VARIABLES.fullmatch, launchers))


def copy_agent(scratch: Path) -> Path:
    """Returns a folder that holds only the agent, so that the harness can import nothing else of benchgate's."""
    folder, source = scratch / "agent", Path(__file__).with_name("python_agent")
    shutil.copytree(source, folder / AGENT, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)
    return folder


class PythonDriver(Driver):
    is_resident = True
    profilers: tuple[Cost, ...] = (Cost.TIME, Cost.WORK)

    def __init__(self, command: Sequence[str], start: int, site: Site) -> None:
        super().__init__(command, start, site)
        self._compiled: set[str] = set()  # the benchmarks whose modules a session has left bytecode of

    def session(self, names: Sequence[str], seed: int) -> AbstractContextManager[Session]:
        self._compiled.update(names)
        return self._start(names, seed)

    def count(self, wanted: Mapping[str, float]) -> Iterator[Counted]:
        by_file: dict[str, list[str]] = {}  # so that each is imported once
        for name in wanted:
            by_file.setdefault(self._file_of(name), []).append(name)
        names = [name for own in by_file.values() for name in own]
        doubtful = {}
        for name, work in self._count_in(_FIRST_HEAPS, names, wanted):
            if isinstance(work, Work) and max(work.instructions) > (1 + _CLOSE) * min(work.instructions):
                doubtful[name] = work.instructions
            else:
                yield name, work
        for name, work in self._count_in(_FURTHER_HEAPS, list(doubtful), wanted):
            yield name, Work([*doubtful[name], *work.instructions]) if isinstance(work, Work) else work

    def _count_in(
        self, heaps: Sequence[int], names: Sequence[str], seconds: Mapping[str, float]
    ) -> Iterator[Counted]:
        """Counts in a process for each heap, so that a count which depends on addresses or on chance shows it."""
        with ExitStack() as stack:
            sessions = [stack.enter_context(self._counting(names, heap)) for heap in heaps if names]
            for place, name in enumerate(names):
                counts: list[float] = []
                for session in sessions:
                    seen = len(session.printed)
                    try:
                        counts += session.ask(name, _most_calls(seconds[name]), 1).instructions
                    except DriverError as error:
                        lost = [name] if session.has_answered else names[place:]
                        yield from dict.fromkeys(lost, _with_cause(error, session.printed[seen:])).items()
                        if not session.has_answered:
                            return
                        break
                else:
                    yield name, Work(counts)

    def toolchain(self) -> dict[str, str]:
        with self._start([], 0, BENCHGATE_PROBE="toolchain") as session:
            return session.ask("", 0, 0).toolchain

    @contextmanager
    def profiler(self, name: str, seconds: float, cost: Cost) -> Iterator[Callable[[], Profile]]:
        with ExitStack() as stack:

            def start() -> ResidentSession:
                stack.close()
                started = stack.enter_context(self._start([name], 0, BENCHGATE_PROBE=cost))
                started.enter(name)
                return started

            session: ResidentSession | None = start()

            def batch() -> Profile:
                nonlocal session
                reply = (session := session or start()).ask(name, 1, 1)
                if reply.is_spent:
                    session = None
                return read_batch(reply.profile, cost).divided_by(reply.calls)

            def repeated() -> Profile:
                """Threads and changing inputs make even bytecodes vary, and `pooled` notes by how much."""
                end, batches = time.monotonic() + _REPEATING_SECONDS, [batch()]
                while len(batches) < _WORK_BATCHES and time.monotonic() < end:
                    batches.append(batch())
                return pooled(batches)

            yield repeated if cost == Cost.WORK else batch

    def unaffected(self, changed: Collection[Path], base: Callable[[], Driver]) -> list[str]:
        def start(names: Sequence[str], log: str) -> AbstractContextManager[ResidentSession]:
            return self._start(names, 0, BENCHGATE_PROBE="files", BENCHGATE_FILE_LOG=log)

        git = Git.discover(self.site.folder)
        if not git or not (change := PythonChange(git, changed)).can_be_followed:
            return []
        return find_unaffected(self.names(), self._file_of, change, start, self.site.scratch)

    @abstractmethod
    def _start(
        self, names: Sequence[str], seed: int, **variables: str
    ) -> AbstractContextManager[ResidentSession]:
        """Starts a session with these further variables, which `python_agent/probes.py` reads."""

    @abstractmethod
    def _file_of(self, name: str) -> str:
        """Returns what a benchmark has in common with those that are imported with it."""

    @contextmanager
    def _counting(self, names: Sequence[str], heap: int) -> Iterator[ResidentSession]:
        with TemporaryDirectory(dir=self.site.scratch) as dumps:
            words = callgrind(Path(dumps), "--instr-atstart=no")
            if not self._compiled.issuperset(names):  # compiling takes many times as long under Valgrind
                with suppress(DriverError), self.session(names, 0) as plain:
                    plain.enter(names[0])
            with self._start(
                names,
                0,
                BENCHGATE_PROBE="instructions",
                BENCHGATE_CALLGRIND=json.dumps(words),
                BENCHGATE_DUMPS=dumps,
                BENCHGATE_HEAP=str(heap),
                **VARIABLES,
            ) as session:
                yield session

    @cached_property
    def _agent_folder(self) -> Path:
        return copy_agent(self.site.scratch)

    def _with_agent(self, launchers: Sequence[str]) -> list[str]:
        """Returns these words, with the agent in any PYTHONPATH that they set."""
        return [
            f"PYTHONPATH={self._search_path(word.partition('=')[2])}"
            if word.startswith("PYTHONPATH=")
            else word
            for word in launchers
        ]

    def _variables(self, seed: object = None, **own: str) -> dict[str, str]:
        """Returns what the agent needs in its environment. A seed is for PYTHONHASHSEED, unless the user sets it."""
        variables = {
            "PYTHONPATH": self._search_path(self.site.environment.get("PYTHONPATH", "")),
            "BENCHGATE_SCRATCH": str(self.site.scratch),
        }
        if seed is not None and not self.site.environment.get("PYTHONHASHSEED"):
            variables["PYTHONHASHSEED"] = str(seed)
        return variables | own

    def _written(self, names: Sequence[str]) -> str:
        """Returns the path of a new file that lists these names."""
        file = self.site.scratch / f"{uuid.uuid4().hex}.json"
        file.write_text(json.dumps(list(names)))
        return str(file)

    def _search_path(self, rest: str) -> str:
        return os.pathsep.join(filter(None, [str(self._agent_folder), rest]))


def _with_cause(failure: DriverError, printed: str) -> DriverError:
    """Returns why a count failed. If Valgrind died, it says why first, and then goes on for pages."""
    if found := _VALGRINDS_COMPLAINT.search(printed):
        return DriverError(f"Valgrind cannot run it, though a newer one may: {found[0][:200]}")
    return failure


def _most_calls(seconds: float) -> int:
    return 1 << int(_MOST_BATCH_SECONDS / 2 / max(seconds, 1e-9)).bit_length()
