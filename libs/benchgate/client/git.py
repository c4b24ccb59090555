"""Asks a git checkout about its commits, branches and changes."""

import hashlib
import io
import os
import re
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchgate.acks.edits import sample_edits
from benchgate.errors import InvalidInput
from benchgate.model.limits import LOOKBACK_COMMITS
from benchgate.model.settings import SETTINGS_FILE
from benchgate.v1.records_pb2 import Commit

# No context lines, so that a patch id survives changes nearby.
_PATCH = ("-p", "-U0", "--no-ext-diff", "--no-textconv")
_JOB_TOKENS = (
    ("GITHUB_SERVER_URL", "x-access-token", "GITHUB_TOKEN"),
    ("CI_SERVER_URL", "gitlab-ci-token", "CI_JOB_TOKEN"),
)
_COMMIT_LINE = re.compile(rb"^([0-9a-f]{40,64})$", re.MULTILINE)


def _job_credentials() -> list[str]:
    """Returns git's options for signing in to a CI job's own forge, so the checkout need not keep the token."""
    options = []
    for address, user, token in _JOB_TOKENS:
        if (server := os.environ.get(address)) and os.environ.get(token):
            helper = f'!f() {{ echo username={user}; echo "password=${token}"; }}; f'
            options += ["-c", f"credential.{server}.helper={helper}"]
    return options


@dataclass(frozen=True, slots=True)
class Git:
    root: Path
    # A command asks for these again and again, and each answer takes a process.
    _remotes: list[str] = field(default_factory=list, init=False, compare=False, repr=False)
    _hashes: set[str] = field(default_factory=set, init=False, compare=False, repr=False)  # of commits here

    @classmethod
    def discover(cls, folder: Path) -> "Git | None":
        try:
            found = cls(folder).run("rev-parse", "--show-toplevel")
        except FileNotFoundError:
            return None
        if b"dubious ownership" in found.stderr:
            raise InvalidInput(os.fsdecode(found.stderr).strip())
        return None if found.returncode else cls(Path(os.fsdecode(found.stdout).removesuffix("\n")))

    def run(
        self, *arguments: str, stdin: bytes = b"", variables: dict[str, str] | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        environment = os.environ | {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
        environment |= variables or {}
        return subprocess.run(
            ["git", *_job_credentials(), *arguments],
            cwd=self.root,
            input=stdin,
            capture_output=True,
            env=environment,
        )

    def text(self, *arguments: str) -> str:
        """Returns git's output, or nothing when it fails, as it does for a name that it does not know."""
        done = self.run(*arguments)
        return "" if done.returncode else done.stdout.decode(errors="replace").strip()

    def resolve(self, name: str) -> str:
        if name in self._hashes:
            return name
        if found := self.text("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"):
            self._hashes.add(found)
        return found

    def resolve_all(self, names: Sequence[str]) -> dict[str, str]:
        """Returns the full hash of each name that is a commit here."""
        if self._hashes.issuperset(names):
            return {name: name for name in names}
        asked = "".join(f"{name}^{{commit}}\n" for name in names).encode()
        output = self.run("cat-file", "--batch-check=%(objectname)", stdin=asked).stdout
        lines = output.decode(errors="replace").split("\n")[:-1]
        found = {name: line for name, line in zip(names, lines, strict=False) if " " not in line}
        self._hashes.update(found.values())
        return found

    def remote(self) -> str:
        if not self._remotes:
            self._remotes.extend(self.text("remote").split() or [""])
        return "origin" if "origin" in self._remotes else self._remotes[0]

    def branch_tips(self, branch: str) -> list[str]:
        """Returns the branch's tip on the remote and then here, where each exists."""
        names = [f"refs/remotes/{self.remote()}/{branch}", f"refs/heads/{branch}"]
        return list(self.resolve_all(names).values())

    def remote_tip(self, branch: str) -> str:
        return self.resolve(f"refs/remotes/{self.remote()}/{branch}") if branch else ""

    def branch_refspec(self, branch: str) -> str:
        return f"+refs/heads/{branch}:refs/remotes/{self.remote()}/{branch}"

    def fetch(self, *wanted: str, depth: int) -> bool:
        """Fetches commits or refspecs. The depth applies only to a shallow clone, and 0 makes it whole."""
        options = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
        failures = 0
        # One at a time: git does not deepen a branch that is up to date while it has something else to fetch.
        for each in wanted:
            limit = [f"--depth={depth}" if depth else "--unshallow"] if self.is_shallow() else []
            failures += self.run(
                "fetch", *options, *limit, "--end-of-options", self.remote(), each
            ).returncode
        return not failures

    def is_ancestor(self, older: str, newer: str) -> bool:
        return not self.run("merge-base", "--is-ancestor", "--end-of-options", older, newer).returncode

    def is_shallow(self) -> bool:
        return self.text("rev-parse", "--is-shallow-repository") == "true"

    def first_parents(self, starts: Iterable[str], limit: int) -> list[str]:
        return self.text("rev-list", "--first-parent", f"--max-count={limit}", *starts, "--").split()

    def is_on_line(self, commit: str, *tips: str) -> bool:
        """Whether the commit is one of the tips, or a recent first-parent ancestor of one."""
        return any(tips) and commit in self.first_parents(tips, LOOKBACK_COMMITS)

    def is_ahead_of_remote(self, commit: str, branch: str) -> bool:
        tip = self.remote_tip(branch)
        return bool(tip) and not self.is_on_line(commit, tip)

    def file_at(self, commit: str, path: str) -> str:
        return self.run("cat-file", "blob", f"{commit}:{path}").stdout.decode("utf-8-sig", errors="replace")

    def files(self, *options: str) -> list[str]:
        return os.fsdecode(self.run("ls-files", "-z", *options).stdout).split("\0")[:-1]

    def differing_paths(self, commit: str) -> list[str]:
        """Returns what the working tree has edited, added or deleted since a commit, apart from ignored files."""
        differing = self.run("diff", "--name-only", "--no-renames", "-z", commit, "--").stdout
        return os.fsdecode(differing).split("\0")[:-1] + self.files("--others", "--exclude-standard")

    def diff_hash(self, ignored: Iterable[Path] = ()) -> str:
        """Returns a hash of the uncommitted edits, or nothing if there are none. Settings are no such edit."""
        inside = [path.resolve() for path in ignored if path.resolve().is_relative_to(self.root)]
        excluded = {SETTINGS_FILE, *(path.relative_to(self.root).as_posix() for path in inside)}
        options = ("--no-renames", "--ignore-submodules=untracked", "--no-ext-diff", "--no-textconv")
        changed = self.run("diff", "--name-only", "-z", *options, "HEAD", "--").stdout.split(b"\0")
        if not set(map(os.fsdecode, changed)) - excluded - {""}:
            return ""
        exclusions = [f":(exclude,literal){name}" for name in map(os.fsdecode, changed) if name in excluded]
        diff = self.run("diff", "--no-color", "--full-index", *options, "HEAD", "--", ".", *exclusions).stdout
        return hashlib.blake2b(diff, digest_size=8).hexdigest()

    def patch(self, base: str, commit: str | None) -> tuple[str, bytes]:
        """Returns the patch id and edit sample of the change from `base` to a commit, or to the working tree."""
        command = ("diff-tree", *_PATCH, base, commit) if commit else ("diff-index", *_PATCH, base)
        patch = self.run(*command, "--").stdout
        return next(iter(self._patch_ids(patch).values()), ""), sample_edits(patch)

    def describe(self, commits: Sequence[str], patch_ids: int = 0) -> list[Commit]:
        """Returns the parents and subject of each commit that is here, and the first few's patch ids and edits.

        It reads the objects themselves, which keep their parents at the edge of a shallow clone.
        """
        asked = "".join(f"{each}\n" for each in commits).encode()
        output = io.BytesIO(self.run("cat-file", "--batch", stdin=asked).stdout)
        described = []
        while line := output.readline():
            name, *kind_and_size = line.decode().split()
            if len(kind_and_size) == 2:
                body = output.read(int(kind_and_size[1]) + 1).decode(errors="replace")
                headers, _, message = body.partition("\n\n")
                parents = [each[7:] for each in headers.split("\n") if each.startswith("parent ")]
                described.append(Commit(id=name, parents=parents, subject=message.partition("\n")[0].strip()))
                if committed := re.search(r"^committer .*> (\d{1,10}) ", headers, re.MULTILINE):
                    described[-1].time.seconds = int(committed[1])
        self._add_patches(described[:patch_ids])
        return described

    def _add_patches(self, commits: list[Commit]) -> None:
        present = self.resolve_all([each.parents[0] for each in commits if each.parents])
        pairs = [f"{each.id} {each.parents[0]}\n" for each in commits if present.keys() & each.parents[:1]]
        if not pairs:
            return
        patches = self.run("diff-tree", "--stdin", *_PATCH, stdin="".join(pairs).encode()).stdout
        found, parts = self._patch_ids(patches), _COMMIT_LINE.split(patches)
        by_commit = dict(zip(parts[1::2], parts[2::2], strict=True))
        for commit in commits:
            patch = by_commit.get(commit.id.encode(), b"")
            commit.patch_id = found.get(commit.id, "")
            commit.edit_sample, commit.undone_sample = sample_edits(patch), sample_edits(patch, undone=True)

    def _patch_ids(self, patches: bytes) -> dict[str, str]:
        lines = self.run("patch-id", "--stable", stdin=patches).stdout.decode().splitlines()
        return {commit: patch_id for patch_id, commit in map(str.split, lines)}
