"""A real git repository, and benchgate's commands run inside it."""

import itertools
import json
import os
import random
import subprocess
import sys
import uuid
from contextlib import chdir
from dataclasses import dataclass, field
from pathlib import Path

from click.testing import CliRunner

from benchgate_cli.main import main

BENCHGATE = [sys.executable, "-m", "benchgate_cli"]
USUAL = {"Parse": 100, "Render": 200, "Sort": 300, "Hash": 400}

_TRACEBACK = {"BENCHGATE_TRACEBACK": "1"}
_serial = itertools.count()


def go_output(nanoseconds, cpu="Example CPU", rng=random, noise=0.003):
    """`go test -bench -count 5` for these benchmarks. A value of None fails."""
    lines = ["goos: linux", "goarch: amd64", f"cpu: {cpu}"]
    for name, level in nanoseconds.items():
        if level is None:
            lines.append(f"--- FAIL: Benchmark{name}")
            continue
        level *= rng.gauss(1, noise)
        lines += [f"Benchmark{name}\t1000\t{level * rng.gauss(1, noise):.3f} ns/op" for _ in range(5)]
    return "\n".join([*lines, "PASS", ""])


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    def __post_init__(self):
        assert "failed unexpectedly" not in self.err, self.err  # a crash exits as bad input does

    @property
    def json(self):
        return json.loads(self.out)


class Check(dict):
    """The JSON of `benchgate check`."""

    code: int

    def row(self, name):
        (row,) = [row for row in self["rows"] if row["name"].endswith(name)]
        return row

    def named(self, status):
        return sorted(
            row["name"].removeprefix("Benchmark") for row in self["rows"] if row["status"] == status
        )

    @property
    def problems(self):
        return [problem["kind"] for problem in self["problems"]]


@dataclass
class Project:
    folder: Path
    server: str | None
    repository: str
    env: dict = field(default_factory=dict)
    rng: random.Random = field(default_factory=lambda: random.Random(0))

    @classmethod
    def create(cls, folder, server):
        folder.mkdir()
        project = cls(folder, server, f"github.com/example/{uuid.uuid4().hex}")
        project.git("init", "--initial-branch=main")
        project.git("remote", "add", "origin", f"https://{project.repository}.git")
        return project

    def git(self, *arguments):
        done = subprocess.run(["git", *arguments], cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, subject="Change something", files=None):
        for name, text in (files or {f"file{next(_serial)}.txt": "text\n"}).items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
            self.git("add", name)
        # The same change twice within a second would otherwise be one commit.
        self.git("commit", "--message", subject, "--date", f"@{1_700_000_000 + next(_serial)} +0000")
        return self.git("rev-parse", "HEAD")

    def switch(self, branch, start=None):
        """To a branch, which is made at `start` if that is given."""
        self.git("switch", *(["-C", branch, start] if start else [branch]))

    def clone(self, branch, depth=None):
        """A CI checkout, which fetches from this folder."""
        folder = self.folder.parent / f"clone{next(_serial)}"
        self.git(
            "clone",
            "--branch",
            branch,
            *(["--depth", str(depth)] if depth else []),
            self.folder.as_uri(),
            folder,
        )
        return Project(folder, self.server, self.repository, dict(self.env), self.rng)

    def as_github_job(self, event_name="push", ref="refs/heads/main", event=None, **variables):
        """The variables of a new GitHub Actions job at HEAD."""
        path = self.folder.parent / f"event{next(_serial)}.json"
        path.write_text(json.dumps({"repository": {"default_branch": "main"}, **(event or {})}))
        defaults = {
            "ACTIONS": "true",
            "REPOSITORY": self.repository.removeprefix("github.com/"),
            "EVENT_NAME": event_name,
            "EVENT_PATH": str(path),
            "REF": ref,
            "SHA": self.git("rev-parse", "HEAD"),
            "RUN_ID": str(next(_serial)),
            "RUN_ATTEMPT": "1",
            "JOB": "bench",
        }
        self.env = {f"GITHUB_{name}": value for name, value in (defaults | variables).items()}

    def as_pull_request_job(self, number, branch, target="main", fork=False, title=""):
        source = "stranger/fork" if fork else self.repository.removeprefix("github.com/")
        head = {"ref": branch, "sha": self.git("rev-parse", branch), "repo": {"full_name": source}}
        event = {"pull_request": {"number": number, "title": title, "head": head, "base": {"ref": target}}}
        self.as_github_job(
            "pull_request", f"refs/pull/{number}/merge", event, HEAD_REF=branch, BASE_REF=target
        )

    def benchgate(self, *arguments, stdin=None):
        arguments = [str(argument) for argument in arguments]
        if self.server is None:
            done = subprocess.run(
                BENCHGATE + arguments,
                cwd=self.folder,
                env=os.environ | self.env | _TRACEBACK,
                input=stdin,
                capture_output=True,
                text=True,
            )
            return Outcome(done.returncode, done.stdout, done.stderr)
        with chdir(self.folder):
            env = self.env | {"BENCHGATE_SERVER": self.server} | _TRACEBACK
            result = CliRunner().invoke(main, arguments, input=stdin, env=env, catch_exceptions=False)
        return Outcome(result.exit_code, result.stdout, result.stderr)

    def ok(self, *arguments, stdin=None):
        outcome = self.benchgate(*arguments, stdin=stdin)
        assert outcome.code == 0, outcome.err or outcome.out
        return outcome

    def measure(self, *options, cpu="Example CPU", only=None, **levels):
        """Submits the usual benchmarks, with these at other levels."""
        suite = {name: level for name, level in (USUAL | levels).items() if only is None or name in only}
        return self.ok("submit", "-", "--json", *options, stdin=go_output(suite, cpu, self.rng)).json

    def history(self, commits, *options, **levels):
        """Commits and measures, and returns the commits."""
        made = []
        for _ in range(commits):
            made.append(self.commit())
            self.measure(*options, **levels)
        return made

    def check(self, *options):
        outcome = self.benchgate("check", "--json", *options)
        assert outcome.code in (0, 1), outcome.err
        check = Check(outcome.json)
        check.code = outcome.code
        return check
