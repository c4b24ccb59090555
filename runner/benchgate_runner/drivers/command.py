"""Any command that no driver recognises. It can be counted, as a whole or by the benchmarks that it marks itself."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from itertools import islice
from pathlib import Path

from benchgate_runner.drivers import codspeed
from benchgate_runner.drivers.callgrind import Dump
from benchgate_runner.drivers.compiled.binary import Binary, find_executable
from benchgate_runner.drivers.compiled.counting import SEPARATE_COUNTS, Count, CountingDriver
from benchgate_runner.drivers.compiled.simulator import Simulator
from benchgate_runner.drivers.compiled.whole_command import count_of_all, steady_variables
from benchgate_runner.drivers.driver import Counted, DriverError, Invocation, NoSuchBenchmark, Session, Site
from benchgate_runner.drivers.launchers import without_shell

_ONLY_COUNTED = "a plain command can only be counted; give --one"
_DIGEST_CHARACTERS = 6


class CommandDriver(CountingDriver):
    def part_of_suite(self, names: Sequence[str]) -> list[Invocation]:
        return [self.suite()]

    def prepare(self) -> None:
        """A first run may leave caches, such as Python's bytecode, that make all later ones shorter."""
        with suppress(DriverError):  # the count says why
            self.site.run(self.suite().command)

    def names(self) -> list[str]:
        return list(self._counted) or [command_name(self.suite().command, self.site.folder, self.site.root)]

    def session(self, names: Sequence[str], seed: int) -> AbstractContextManager[Session]:
        raise DriverError(_ONLY_COUNTED)

    def count(self, wanted: Mapping[str, float]) -> Iterator[Counted]:
        """Only a run tells which benchmarks there are, so with none wanted this yields them all."""
        runs = list(islice(self._runs(), SEPARATE_COUNTS))
        for name in wanted or runs[0]:
            try:
                yield name, self._work(name, [_named(name, run) for run in runs])
            except DriverError as error:
                yield name, error

    def toolchain(self) -> dict[str, str]:
        return toolchain_of(self.suite().command, self.site)

    def _counts(self, name: str, seconds: float) -> Iterator[Count]:
        return (_named(name, run) for run in self._runs())

    def _runs(self) -> Iterator[dict[str, Count]]:
        site, command = self.site, self.suite().command
        simulator = Simulator(site, steady_variables(site) | codspeed.VARIABLES)
        with_flags = codspeed.with_node_flags(command, site)
        is_marked, is_settled = with_flags is not None, False
        while True:
            # A program that marks its benchmarks switches counting on itself. Only a run tells whether it does.
            processes = simulator.processes(with_flags or command, *["--instr-atstart=no"] * is_marked)
            marked: dict[str, list[list[Dump]]] = defaultdict(list)
            for dump in (dump for process in processes for dump in process):
                if name := codspeed.benchmark_of(dump):
                    marked[name].append([dump])
            if is_marked != bool(marked) and not is_settled:
                is_marked, is_settled = bool(marked), True
                continue
            is_settled = True
            # The name is taken after the run, when a file that the command writes is there in every tree.
            by_name = marked or {command_name(command, site.folder, site.root): processes}
            yield {name: count_of_all(each) for name, each in by_name.items()}


def toolchain_of(command: Sequence[str], site: Site) -> dict[str, str]:
    program = find_executable(without_shell(command)[0], site)
    return Binary(program, site).toolchain() if program else {}


def command_name(
    command: Sequence[str], folder: Path, root: Path, is_file: Callable[[Path], bool] = os.path.isfile
) -> str:
    """Returns the program's name and the repository's files that it is given. Any other argument may be a secret."""
    program, *arguments = without_shell(command)
    paths = [Path(os.path.normpath(folder / word)) for word in arguments]
    files = [os.path.relpath(each, folder) for each in paths if root in each.parents and is_file(each)]
    words = [Path(program).name, *files]
    if len(files) < len(arguments):
        in_any_tree = "\0".join(arguments).replace(str(root), "")
        words.append("#" + hashlib.sha256(os.fsencode(in_any_tree)).hexdigest()[:_DIGEST_CHARACTERS])
    return " ".join(words)


def _named(name: str, run: Mapping[str, Count]) -> Count:
    if name not in run:
        raise NoSuchBenchmark
    return run[name]
