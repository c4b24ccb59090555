"""An archive in a ref of the repository's remote, which clones do not fetch and which starts no workflow.

It is fetched into a bare mirror, so the clone gains no object and the mirror can be cached with the store.
"""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from filelock import FileLock
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_random_exponential

from benchgate.client.archive.place import Place
from benchgate.client.git import Git
from benchgate.errors import Forbidden, Unavailable
from benchgate.model.file_parts import File

Answer = TypeVar("Answer")

USUAL_NAME = "archive"
_RACING_SECONDS = 300  # each round of a race has a winner, so this is enough for hundreds of writers
_FAULT_SECONDS = 3
_FILES_PER_READ = 200
# How the clone reaches its remote. These go by way of variables, since they may hold a token.
_ACCESS = r"^(http\.|url\.|credential\.|core\.sshcommand$|remote\..*\.(url|pushurl|proxy)$)"
_SETTINGS = {
    "core.compression": "0",  # the files are compressed already
    "pack.window": "0",
    "core.hooksPath": os.devnull,
    "gc.autoDetach": "false",  # or it would run on while the cache is saved
    "maintenance.autoDetach": "false",
    "http.lowSpeedLimit": "1000",
    "http.lowSpeedTime": "60",
}
_DENIED = re.compile(
    r"error: 40[13]|denied|not allowed|declined|authentication failed|could not read user", re.I
)
_QUOTED = re.compile(r"'[^' ]*'|\bTo \S+")  # the remote's address, which may hold any word
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")


class _Overtaken(Unavailable):
    """Another writer has moved the ref."""


class GitRef(Place):
    def __init__(self, git: Git, remote: str, name: str, mirror: Path) -> None:
        self._git, self._remote, self._mirror = git, remote, mirror
        self._ref = (
            f"refs/benchgate/{quote(name or USUAL_NAME, safe='').replace('.', '%2E').replace('~', '%7E')}"
        )
        # Commands take no turns while `serve` has the store.
        self._lock = FileLock(mirror.with_suffix(".lock"))
        self._tip = ""
        self.title = f"{self._ref} of {remote}"

    def require_writable(self) -> None:
        options = ("--dry-run", "--no-verify", "--end-of-options")
        self._raise_refusal(self._git.run("push", *options, self._remote, f"+HEAD:{self._ref}"))

    def read(self, names: Sequence[str]) -> Iterator[File]:
        for start in range(0, len(names), _FILES_PER_READ):
            some = names[start : start + _FILES_PER_READ]
            yield from self._mending(lambda some=some: self._read(some))  # type: ignore[misc]

    def write(self, files: Sequence[File], replacing: Collection[str] = ()) -> None:
        racing = Retrying(
            retry=retry_if_exception_type(_Overtaken),
            stop=stop_after_delay(_RACING_SECONDS),
            wait=wait_random_exponential(0.2, max=5),
            reraise=True,
        )
        for attempt in racing:
            with attempt, self._lock:
                if attempt.retry_state.attempt_number > 1 or not self._tip:
                    self._list()
                self._push(self._mending(lambda: self._commit(files, replacing)), is_new_root=bool(replacing))

    def _list(self) -> Iterable[str]:
        self._fetch()
        return self._mending(lambda: [line.partition("\t")[2] for line in self._tree()])

    def _tree(self) -> list[str]:
        return self._output("ls-tree", "-r", self._tip).decode().splitlines() if self._tip else []

    def _remote_tip(self) -> str:
        """Returns nothing if the remote has no archive yet."""
        listed = self._git.run("ls-remote", "--end-of-options", self._remote, self._ref)
        # It also lists a branch or a tag whose name only ends in this one.
        lines = (each.partition("\t") for each in self._checked(listed).decode(errors="replace").splitlines())
        return next((commit for commit, _, ref in lines if ref == self._ref), "")

    def _fetch(self) -> None:
        with self._lock:
            self._tip = _patiently(self._remote_tip)
            if self._tip and self._run("rev-parse", self._ref).stdout.decode().strip() == self._tip:
                return
            try:
                self._update_mirror()
            except Unavailable:
                _patiently(self._renew_mirror)

    def _update_mirror(self) -> None:
        hashes = self._git.text("rev-parse", "--show-object-format")
        self._output("init", "--quiet", "--bare", "--template=", f"--object-format={hashes}")
        if self._tip:
            options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--end-of-options")
            self._output("fetch", *options, self._remote, f"+{self._ref}:{self._ref}")
            self._tip = self._output("rev-parse", self._ref).decode().strip()

    def _renew_mirror(self) -> None:
        shutil.rmtree(self._mirror, ignore_errors=True)
        self._update_mirror()

    def _mending(self, use: Callable[[], Answer]) -> Answer:
        """Uses the mirror, and fetches that anew if it is damaged, or holds a lock that a killed job left."""
        with self._lock:
            try:
                return use()
            except Unavailable:
                self._renew_mirror()
                return use()

    def _read(self, names: Sequence[str]) -> list[File]:
        output = self._output(
            "cat-file", "--batch", stdin="".join(f"{self._tip}:{n}\n" for n in names).encode()
        )
        files, start = [], 0
        for name in names:
            end = output.index(b"\n", start)
            if not (size := output[start:end].rpartition(b" ")[2]).isdigit():
                raise Unavailable(f"the archive {self.title} no longer has {name}; try again")
            start = end + int(size) + 2
            files.append((name, output[end + 1 : start - 1]))
        return files

    def _commit(self, files: Sequence[File], replacing: Collection[str]) -> str:
        """Returns a commit with the files. One that replaces any has no parent, so that the remote can drop those."""
        message = "Thin old samples" if replacing else "Add results"
        lines = ["commit refs/staged", f"committer benchgate <> {int(time.time())} +0000"]
        lines += [f"data {len(message)}", message]
        if self._tip:
            tree = self._output("rev-parse", f"{self._tip}^{{tree}}").decode().strip()
            lines.append(f'M 040000 {tree} ""' if replacing else f"from {self._tip}")
        script = ["\n".join([*lines, *(f"D {name}" for name in replacing), ""]).encode()]
        for name, data in files:
            script += [f"M 100644 inline {name}\ndata {len(data)}\n".encode(), data, b"\n"]
        self._output("fast-import", "--quiet", "--force", "--depth=0", stdin=b"".join(script))
        return self._output("rev-parse", "refs/staged").decode().strip()

    def _push(self, commit: str, *, is_new_root: bool) -> None:
        def push() -> None:
            lease = [f"--force-with-lease={self._ref}:{self._tip}"] if is_new_root else []
            pushed = self._run(
                "push", "--quiet", *lease, "--end-of-options", self._remote, f"{commit}:{self._ref}"
            )
            if pushed.returncode and self._remote_tip() != self._tip:
                raise _Overtaken(f"other jobs keep writing to {self.title}; try again")
            self._raise_refusal(pushed)
            self._checked(pushed)

        _patiently(push)
        self._run("update-ref", self._ref, commit)  # it only spares the next fetch
        self._tip = commit

    def _raise_refusal(self, pushed: subprocess.CompletedProcess[bytes]) -> None:
        if pushed.returncode and _DENIED.search(_QUOTED.sub("", _said(pushed))):
            raise Forbidden(
                f"the push to {self.title} was refused ({_said(pushed)}), so only this store has what is new. "
                "On GitHub, a job needs the permission `contents: write`. "
                "On GitLab, allow Git push requests under Settings > CI/CD > Job token permissions"
            )

    @cached_property
    def _variables(self) -> dict[str, str]:
        listed = os.fsdecode(
            self._git.run("config", "--local", "--includes", "-z", "--get-regexp", _ACCESS).stdout
        )
        settings = [*(each.partition("\n")[::2] for each in listed.split("\0")[:-1]), *_SETTINGS.items()]
        first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        variables = {"GIT_DIR": str(self._mirror), "GIT_CONFIG_COUNT": str(first + len(settings))}
        for number, (key, value) in enumerate(settings, first):
            variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return variables

    def _run(self, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        return self._git.run(*arguments, stdin=stdin, variables=self._variables)

    def _output(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return self._checked(self._run(*arguments, stdin=stdin))

    def _checked(self, done: subprocess.CompletedProcess[bytes]) -> bytes:
        if done.returncode:
            raise Unavailable(
                f"cannot reach the archive {self.title} ({_said(done)}); check that `git fetch` works, and try again"
            )
        return done.stdout


def _said(done: subprocess.CompletedProcess[bytes]) -> str:
    return _CREDENTIALS.sub("", " ".join(done.stderr.decode(errors="replace").split()))


def _patiently(call: Callable[[], Answer]) -> Answer:
    """Repeats a call that failed, since a forge drops a connection now and then."""
    return Retrying(
        retry=lambda state: type(state.outcome and state.outcome.exception()) is Unavailable,
        stop=stop_after_delay(_FAULT_SECONDS),
        wait=wait_random_exponential(0.5, max=2),
        reraise=True,
    )(call)
