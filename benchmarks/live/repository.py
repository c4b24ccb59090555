"""A project as a git repository, and the edits that its commits make."""

import os
import random
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from benchmarks.live.projects import OUTPUT, SOURCES, Project

_NODE_MODULES = Path(__file__).parents[2] / "tests" / "drivers" / "node" / "node_modules"
_IGNORED = ("/bench", OUTPUT, "node_modules", "__pycache__", ".pytest_cache", ".benchmarks", ".benchgate")
# With a fixed author and date, the same edits give the same commits, so a stored history can be used again.
_GIT_VARIABLES = {"GIT_CONFIG_GLOBAL": os.devnull} | {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in [("NAME", "bench"), ("EMAIL", "bench@example.com"), ("DATE", "2026-01-01T00:00:00Z")]
}


@dataclass(frozen=True)
class Repository:
    project: Project
    size: str
    folder: Path

    @classmethod
    def create(cls, project: Project, size: str, folder: Path) -> Self:
        left_out = ["__pycache__", *(["*full*"] if size == "quick" else [])]
        shutil.copytree(SOURCES / project.language, folder, ignore=shutil.ignore_patterns(*left_out))
        if (folder / "package.json").exists():
            if not _NODE_MODULES.is_dir():
                raise SystemExit(f"{_NODE_MODULES} is missing: `make vitest` installs it.")
            shutil.copytree(_NODE_MODULES, folder / "node_modules", symlinks=True)
        (folder / ".gitignore").write_text("\n".join([*_IGNORED, ""]))
        repository = cls(project, size, folder)
        repository.git("init", "--initial-branch=main")
        repository.commit("Start the project")
        return repository

    def copy(self, folder: Path) -> Self:
        return replace(self, folder=shutil.copytree(self.folder, folder, symlinks=True))

    @property
    def environment(self) -> dict[str, str]:
        """The variables of a job on an unknown CI system."""
        foreign = ("BENCHGATE_", "GITHUB_", "GITLAB_", "GIT_", "CI_")
        own = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
        path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
        job = {"PATH": path, "PWD": str(self.folder), "CI": "true", "BENCHGATE_KEPT_TREES": "0"}
        return own | job | {"BUILD_LOG": str(self._build_log)}

    @property
    def build_seconds(self) -> float:
        """The time that builds have taken so far, those of worktrees included."""
        times = list(map(float, self._build_log.read_text().split())) if self._build_log.exists() else []
        return sum(end - start for start, end in zip(times[::2], times[1::2], strict=False))

    @property
    def _build_log(self) -> Path:
        return self.folder.with_suffix(".builds")

    def run(self, command: str, **variables: str) -> str:
        """Runs a command in the repository, and returns what it printed."""
        environment = self.environment | variables
        done = subprocess.run(
            shlex.split(command), cwd=self.folder, env=environment, capture_output=True, text=True
        )
        if done.returncode:
            raise SystemExit(f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout

    def build(self) -> None:
        if self.project.build:
            self.run(self.project.build)

    def git(self, *words: str) -> str:
        return self.run(shlex.join(["git", *words]), **_GIT_VARIABLES).strip()

    def commit(self, subject: str) -> str:
        self.git("add", "--all")
        self.git("commit", "--message", subject)
        return self.git("rev-parse", "HEAD")

    def commit_harmless(self, number: int, chance: random.Random) -> str:
        """Commits an edit that changes no benchmark's work: docs and unused code by turns."""
        (self.edit_docs if number % 2 else self.add_unused_code)(chance)
        return self.commit(f"Make change {number}")

    def edit_docs(self, chance: random.Random) -> None:
        with (self.folder / "README.md").open("a") as readme:
            readme.write(f"Note {chance.randrange(10**9)}.\n")

    def add_unused_code(self, chance: random.Random) -> None:
        """Adds a function of random length before the code under test, which moves that code in memory."""
        factors = [chance.randrange(1001, 60001, 2) for _ in range(chance.randint(2, 60))]
        body = "".join(map(self.project.unused_statement.format, factors))
        function = self.project.unused_function.format(number=chance.randrange(10**9), body=body)
        file = self.folder / self.project.work_file
        file.write_text(
            re.sub(r"(?m)^.*_WORK = ", lambda line: function + line[0], file.read_text(), count=1)
        )

    def round_work_up(self, step: int) -> None:
        """Makes every constant a multiple of `step`, so that it can rise by a small percentage."""
        file = self.folder / self.project.work_file
        file.write_text(
            re.sub(r"(?<=_WORK = )\d+", lambda each: str(-(-int(each[0]) // step) * step), file.read_text())
        )

    def slow_down(self, benchmark: str, percent: int) -> None:
        """Raises the benchmark's constant by exactly this much."""
        file = self.folder / self.project.work_file
        before, constant, after = re.split(rf"(?<=\b{benchmark.upper()}_WORK = )(\d+)", file.read_text())
        raised, rest = divmod(int(constant) * (100 + percent), 100)
        if rest:
            raise ValueError(f"{constant}, the work of {benchmark}, cannot rise by exactly {percent}%")
        file.write_text(f"{before}{raised}{after}")

    def change_poll(self, kind: str) -> None:
        file = self.folder / self.project.work_file
        old, new = self.project.polls[kind]
        before, after = file.read_text().split(old)
        file.write_text(before + new + after)
