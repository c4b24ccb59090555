"""The plugin that benchgate adds to a pytest command. PYTEST_DONT_REWRITE

Variables tell it what to do:

    BENCHGATE_SCRATCH     a folder for what must not go into the tree; always given
    BENCHGATE_RESULTS     leave the harness's results in this file
    BENCHGATE_LISTING     run nothing, and write each benchmark's file to this file, by name
    BENCHGATE_REQUESTS    take turns, or do what `probes.py` says
    BENCHGATE_NAMES       collect only the benchmarks that this file lists
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pytest

from .branching import BranchingServer, new_server
from .pytest_harnesses import Codspeed, PytestBenchmark, find_harness
from .pytest_turns import Turns

_results, _listing, _chosen = (
    os.environ.get(f"BENCHGATE_{each}") for each in ("RESULTS", "LISTING", "NAMES")
)
_server = new_server() if "BENCHGATE_REQUESTS" in os.environ else None
_names = _server.names if _server else json.loads(Path(_chosen).read_bytes()) if _chosen else None
_is_users_run = _names is None and not _listing
_scratch = Path(tempfile.mkdtemp(dir=os.environ["BENCHGATE_SCRATCH"]))

# pytest-benchmark measures nothing under xdist, and pytest-codspeed's other modes leave measuring to CodSpeed.
_MEASURING = {"numprocesses": 0, "dist": "no", "distload": False, "tx": [], "codspeed_mode": "walltime"}
# The options of pytest and of common plugins that write files, stop early, or run a test elsewhere or again.
_PRIVATE: dict[str, object] = {
    **dict.fromkeys(["xmlpath", "htmlpath", "report_log", "allure_report_dir", "pastebin"]),
    **dict.fromkeys(["json_report", "usepdb", "trace", "stepwise", "forked", "looponfail", "testmon"], False),
    **dict.fromkeys(["benchmark_json", "benchmark_save", "benchmark_autosave", "benchmark_cprofile"]),
    **{
        each: []
        for each in ("benchmark_compare", "benchmark_compare_fail", "benchmark_histogram", "cov_source")
    },
    "benchmark_storage": f"file://{_scratch / 'storage'}",
    "basetemp": str(_scratch / "temporary"),
    "log_file": os.devnull,
    "maxfail": 0,
    "reruns": 0,
    "tbstyle": "short",
    "continue_on_collection_errors": True,
    "store_durations": False,
}
# pytest-split and pytest-shard would divide the chosen benchmarks once more.
_UNDIVIDED: list[dict[str, object]] = [{"splits": None, "group": None}, {"num_shards": 1, "shard_id": 0}]

# Up to version 5.1, pytest-benchmark empties its JSON file as soon as the option is parsed.
_open_argument = argparse.FileType.__call__
if not _is_users_run:
    argparse.FileType.__call__ = lambda self, string: _open_argument(  # type: ignore[method-assign]
        self, os.devnull if "w" in self._mode else string
    )


def _override(options: argparse.Namespace) -> None:
    values = {**_MEASURING, **({} if _is_users_run else _PRIVATE)}
    for undivided in _UNDIVIDED if _names is not None else ():
        if undivided.keys() <= vars(options).keys():  # a lone `--group` is the project's own
            values.update(undivided)
    for name, value in values.items():
        if hasattr(options, name):
            setattr(options, name, value)


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Iterator[None]:
    _override(early_config.known_args_namespace)  # pytest-cov starts here
    yield


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Iterator[None]:
    argparse.FileType.__call__ = _open_argument  # type: ignore[method-assign]
    _override(config.option)
    if not _is_users_run or "CODSPEED_PROFILE_FOLDER" not in os.environ:
        os.environ["CODSPEED_PROFILE_FOLDER"] = str(_scratch)
    if _results and not getattr(config.option, "benchmark_json", True):
        config.option.benchmark_json = _json_argument(config, _scratch / "results.json")
    yield
    shutil.rmtree(_scratch, ignore_errors=True)


def _json_argument(config: pytest.Config, file: Path) -> Any:
    """Returns what `--benchmark-json FILE` is parsed to, which is a path or an open file."""
    return config._parser.parse_known_args([f"--benchmark-json={file}"]).benchmark_json


@pytest.hookimpl(trylast=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    harness, register = find_harness(session.config), session.config.pluginmanager.register
    if isinstance(_server, BranchingServer):
        register(Branches(_server, harness))
    elif _names is not None:
        register(Choice(harness, session.config, _names))
    if _server:
        register(Turns(_server, harness))
    if _listing:
        register(Listing(harness, Path(_listing)))
    if _results:
        register(Results(harness, Path(_results)))


class Choice:
    """Keeps these benchmarks, and imports no test file that has none of them."""

    def __init__(
        self, harness: PytestBenchmark | Codspeed, config: pytest.Config, names: Sequence[str]
    ) -> None:
        self._harness, self._names = harness, set(names)
        root = harness.root(config)
        files = {(root / _file_of(name)).resolve() for name in names}
        self._paths = files.union(*(file.parents for file in files))
        # pytest asks no hook about the files that the command names.
        config.args[:] = [
            each
            for each in config.args
            if not self._is_needless(Path(each.partition("::")[0]).absolute(), config)
        ] or config.args

    def _is_needless(self, path: Path, config: pytest.Config) -> bool:
        # Outside pytest's root folder, a name does not tell its file.
        is_known = config.rootpath in path.parents and path.exists() and path.name != "__init__.py"
        return is_known and path.resolve() not in self._paths

    def pytest_ignore_collect(self, collection_path: Path, config: pytest.Config) -> bool | None:
        return self._is_needless(collection_path, config) or None

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [
            each
            for each in items
            if self._harness.is_benchmark(each) and self._harness.name(each) in self._names
        ]


class Branches:
    """Collects each file in a fork, and runs each test in a fork of that."""

    def __init__(self, server: BranchingServer, harness: PytestBenchmark | Codspeed) -> None:
        self._server, self._harness = server, harness

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        if not (name := self._server.branch(_file_of)):
            pytest.exit("counted", returncode=0)
        names = [each for each in self._server.names if _file_of(each) == _file_of(name)]
        session.config.pluginmanager.register(Choice(self._harness, session.config, names))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Iterator[None]:
        name = self._server.branch_for_one()
        session.items[:] = [each for each in session.items if self._harness.name(each) == name]
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self) -> Iterator[None]:
        self._server.leave()  # only the first process may undo what the session's start did
        yield


def _file_of(name: str) -> str:
    return name.partition("::")[0]


class Listing:
    def __init__(self, harness: PytestBenchmark | Codspeed, file: Path) -> None:
        self._harness, self._file = harness, file

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        from _pytest.skipping import evaluate_skip_marks

        items = [each for each in session.items if self._harness.is_benchmark(each)]
        files = {self._harness.name(each): str(each.path) for each in items if not evaluate_skip_marks(each)}
        self._file.write_text(json.dumps(files))
        pytest.exit("listed", returncode=int(session.testsfailed > 0))


class Results:
    def __init__(self, harness: PytestBenchmark | Codspeed, file: Path) -> None:
        self._harness, self._file = harness, file
        self._before = self._stamp()

    def _stamp(self) -> tuple[int, int]:
        file = self._harness.results()
        return (file.stat().st_size, file.stat().st_mtime_ns) if file.exists() else (0, 0)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if not self._is_written():
            terminalreporter.write_line("No benchmark ran, so benchgate has no results to read.")

    def pytest_unconfigure(self) -> None:
        if self._is_written():
            self._file.write_bytes(self._harness.readable_results())

    def _is_written(self) -> bool:
        return self._stamp()[0] > 0 and self._stamp() != self._before
