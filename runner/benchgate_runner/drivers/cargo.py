"""Builds what `cargo bench` would run, and learns how Cargo would start each program."""

import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchgate_runner.drivers.driver import DriverError, Site

# Cargo starts this in place of each program, with the folder and the variables that the program would get.
_RUNNER = (
    "import json, os, sys; "
    "print(json.dumps(dict(reason='started', words=sys.argv[1:], cwd=os.getcwd(), env=dict(os.environ))))"
)
_IN_FOLDER = ["/bin/sh", "-c", 'cd "$0" && exec "$@"']


@dataclass(frozen=True, slots=True)
class Program:
    """A built target of `cargo bench`."""

    executable: Path
    built_at: int
    launch: Sequence[str]  # what stands before it in a command
    arguments: Sequence[str]  # what Cargo passes on
    is_bench: bool  # not a library or a binary, which are run for their `#[bench]` functions
    sources: Sequence[Path]  # of the target alone, its root first

    def command(self, *arguments: str, before: Sequence[str] = (), **variables: str) -> list[str]:
        if not self.executable.exists() or self.executable.stat().st_mtime_ns != self.built_at:
            raise DriverError(f"another build has replaced {self.executable}; give each tree its own folder")
        assignments = [f"{name}={value}" for name, value in variables.items()]
        return [*self.launch, *assignments, *before, str(self.executable), *arguments]


def values_of(flag: str, words: Sequence[str]) -> list[str]:
    return _split(flag, words)[0]


def build(
    launchers: Sequence[str],
    cargo: Sequence[str],
    options: Sequence[str],
    passed_on: Sequence[str],
    site: Site,
) -> list[Program]:
    """Builds `LAUNCHERS CARGO bench OPTIONS -- PASSED_ON`, and runs none of it."""
    # A --config after the verb would hide those before it.
    settings, cargo = _split("--config", cargo)
    options = [*(f"--config={each}" for each in settings), *options]
    workspace, target = _folders([*launchers, *cargo], options, site)
    if not _is_own(target, workspace, site):
        options = [*_split("--target-dir", options)[1], f"--target-dir={site.scratch / 'target'}"]
    runner = json.dumps([sys.executable, "-ISc", _RUNNER], ensure_ascii=False)
    added = [f"--config=target.'cfg(all())'.runner={runner}", "--message-format=json-render-diagnostics"]
    # A runner that the user has set for the target comes before this one, and then has only a list to make.
    messages = _messages([*launchers, *cargo, "bench", *added, *options, "--", *passed_on, "--list"], site)
    targets = {each["executable"]: each["target"] for each in messages if each.get("executable")}
    started = [each for each in messages if each.get("reason") == "started"]
    if not started:
        raise DriverError("Cargo has no benchmark program, or starts it through a runner; give --one")
    return [_program(each, targets[each["words"][0]], launchers, workspace, site) for each in started]


def _split(flag: str, words: Sequence[str]) -> tuple[list[str], list[str]]:
    """Returns the flag's values, and the other words."""
    values, others, rest = [], [], iter(words)
    for word in rest:
        name, equals, value = word.partition("=")
        if name == flag:
            values.append(value if equals else next(rest, ""))
        else:
            others.append(word)
    return values, others


def _folders(cargo: Sequence[str], options: Sequence[str], site: Site) -> tuple[Path, Path]:
    """Returns the workspace's root, and the folder that the command would build in."""
    given = [
        f"{flag}={each}" for flag in ("--manifest-path", "--config") for each in values_of(flag, options)
    ]
    metadata = _messages([*cargo, "metadata", "--no-deps", "--format-version=1", *given], site)[-1]
    target = [metadata["target_directory"], *values_of("--target-dir", options)][-1]
    return Path(metadata["workspace_root"]), site.folder / target


def _is_own(target: Path, workspace: Path, site: Site) -> bool:
    """Returns whether no other tree builds here. Cargo gives two copies of a workspace the same file names."""
    # Each worktree gets its own value of this variable.
    given = site.environment.get("CARGO_TARGET_DIR")
    own = [workspace, site.folder, *([site.folder / given] if given else [])]
    return any(target.resolve().is_relative_to(each.resolve()) for each in own)


def _program(
    started: dict[str, Any], target: dict[str, Any], launchers: Sequence[str], workspace: Path, site: Site
) -> Program:
    executable = Path(started["words"][0])
    added = [
        f"{name}={value}"
        for name, value in started["env"].items()
        if site.environment.get(name) != value and not name.startswith("BENCHGATE_")
    ]
    sources = [Path(target["src_path"])]
    with suppress(OSError):  # rustc's list of dependencies ends with a line `FILE:` for each source
        lines = executable.with_suffix(".d").read_text().splitlines()
        sources += [workspace / line[:-1].replace("\\ ", " ") for line in lines if line.endswith(":")]
    return Program(
        executable,
        executable.stat().st_mtime_ns,
        [*launchers, *_IN_FOLDER, started["cwd"], "env", *added],
        started["words"][1:],
        "bench" in target["kind"],
        [each.resolve() for each in sources],
    )


def _messages(command: Sequence[str], site: Site) -> list[dict[str, Any]]:
    messages = []
    for line in site.run(command).stdout.splitlines():
        if line.startswith(b'{"'):
            with suppress(ValueError):  # a procedural macro can print too
                messages.append(json.loads(line))
    return messages
