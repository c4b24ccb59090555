"""Puts pull requests and searches to benchgate, as a user would, and returns a record of each."""

import json
import random
import shlex
import shutil
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

from benchmarks.live.plan import COUNTED_PERCENT, POLL_KINDS, SEARCHED_COMMITS, PullRequest, Search
from benchmarks.live.projects import OUTPUT, PROJECTS
from benchmarks.live.repository import Repository

Record = dict[str, Any]
_SUITE_RUNS = {"quick": 3, "full": 1}


@dataclass(frozen=True)
class Benchgate:
    program: str
    has_drivers: bool  # if not, it is told where the harness writes, and a search is given a filter
    options: str = ""  # further ones of `run`

    @property
    def counts(self) -> bool:
        return "--count" in shlex.split(self.options)

    def words(self, repository: Repository, store: Path, *options: str, only: str = "") -> list[str]:
        project = repository.project
        words = [self.program, *options, "--json", "--data", str(store)]
        words += shlex.split(self.options) if options[0] == "run" else []
        command = shlex.split(project.commands[repository.size])
        if project.build:
            words += ["--build", project.build]
        if not self.has_drivers and project.output_flags:
            words += ["--output", OUTPUT]
            command += shlex.split(project.output_flags)
        if not self.has_drivers and only:
            command += shlex.split(project.filter_form.format(only))
        return [*words, "--", *command]


@dataclass(frozen=True)
class Main:
    """A project's main branch, from which pull requests start."""

    repository: Repository
    stores: dict[int, Path]  # by their commits of history
    suite_seconds: float


def prepare_main(
    benchgate: Benchgate, language: str, size: str, histories: set[int], folder: Path, kept: Path
) -> Main:
    """Makes the branch and measures it. What `kept` holds from an earlier trial is not measured again."""
    repository = Repository.create(PROJECTS[language], size, folder)
    if benchgate.counts:
        repository.round_work_up(100 // COUNTED_PERCENT)
    chance = random.Random(language)
    commits = [repository.commit_harmless(number, chance) for number in range(max(8, *histories))]
    (kept := kept / f"{language}-{commits[-1][:12]}").mkdir(parents=True, exist_ok=True)
    stores = {history: kept / f"history-{history}" for history in histories if history}
    for history, store in stores.items():
        if not store.exists():
            _measure_history(benchgate, repository, commits[-history:], store)
    if not (timing := kept / "suite-seconds").exists():
        timing.write_text(str(_suite_seconds(repository.copy(folder.with_name(f"{language}-suite")))))
    return Main(repository, stores, float(timing.read_text()))


def _measure_history(benchgate: Benchgate, main: Repository, commits: list[str], store: Path) -> None:
    with TemporaryDirectory(prefix="benchgate-") as scratch:
        repository, partial = main.copy(Path(scratch, "project")), Path(scratch, "store")
        for commit in commits:
            repository.git("reset", "--hard", commit)
            repository.run(shlex.join(benchgate.words(repository, partial, "run", "--no-check")))
        shutil.move(partial, store)


def _suite_seconds(repository: Repository) -> float:
    repository.build()
    times = []
    for _ in range(_SUITE_RUNS[repository.size]):
        start = time.monotonic()
        repository.run(repository.project.commands[repository.size])
        times.append(time.monotonic() - start)
    return statistics.median(times)


def judge(benchgate: Benchgate, main: Main, change: PullRequest) -> Record:
    with TemporaryDirectory(prefix="benchgate-") as scratch:
        repository, store = main.repository.copy(Path(scratch, "project")), Path(scratch, "store")
        if change.history:
            shutil.copytree(main.stores[change.history], store, symlinks=True)
        repository.git("switch", "--create", "change")
        if change.kind in POLL_KINDS:
            repository.change_poll(change.kind)
        elif change.benchmark:
            repository.slow_down(change.benchmark, change.percent)
        else:
            edit = repository.edit_docs if change.kind == "docs" else repository.add_unused_code
            edit(random.Random(repr(change)))
        repository.commit("Propose a change")
        words = benchgate.words(repository, store, "run", "--pull-request", str(change.number))
        return _record(repository, words) | {"suite_seconds": main.suite_seconds}


def bisect(benchgate: Benchgate, size: str, search: Search) -> Record:
    with TemporaryDirectory(prefix="benchgate-") as scratch:
        repository = Repository.create(PROJECTS[search.language], size, Path(scratch, "project"))
        chance, commits = random.Random(repr(search)), [repository.git("rev-parse", "HEAD")]
        for position in range(1, SEARCHED_COMMITS + 1):
            if position == search.position:
                repository.slow_down(search.benchmark, search.percent)
            commits.append(repository.commit_harmless(position, chance))
        name = repository.project.harness_name(search.benchmark)
        options = ["bisect", "--good", commits[0], "--benchmark", name]
        words = benchgate.words(repository, Path(scratch, "store"), *options, only=name)
        return _record(repository, words) | {"culprit": commits[search.position]}


def _record(repository: Repository, words: list[str]) -> Record:
    """Runs benchgate, and returns its answer, its cost, and its progress with the second of each line."""
    start = time.monotonic()
    with TemporaryFile("w+") as printed:
        with subprocess.Popen(
            words,
            cwd=repository.folder,
            env=repository.environment,
            stdin=subprocess.DEVNULL,
            stdout=printed,
            stderr=subprocess.PIPE,
            errors="replace",
        ) as process:
            progress = [f"{time.monotonic() - start:6.1f} {line.rstrip()}" for line in process.stderr or ()]
        seconds = time.monotonic() - start
        printed.seek(0)
        answer = json.loads(printed.read() or "{}")
    return {
        "command": shlex.join(words),
        "exit_status": process.returncode,
        "seconds": seconds,
        "build_seconds": repository.build_seconds,
        "answer": answer,
        "progress": progress,
    }
