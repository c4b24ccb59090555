"""Finds a harness's name in a command, behind the programs that only start another."""

import re
import shlex
from collections.abc import Sequence
from pathlib import PurePath

_OPTIONS = r"(?: --?[\w-]+(?:[= ][^-\s]\S*)?| --)*"
_LAUNCHERS = (
    rf"env{_OPTIONS}(?: \w+=\S*)*",
    rf"(?:nice|chrt|taskset|numactl|setarch|xvfb-run){_OPTIONS}(?: [\d,x-]+)?",
    rf"(?:uv|poetry|pdm|hatch|pipenv|pixi|conda){_OPTIONS} run{_OPTIONS}",
    rf"(?:npx|bunx|uvx|yarn|pnpm|(?:npm|pnpm|yarn) exec){_OPTIONS}",
    rf"(?:python|pypy)[\d.t]*{_OPTIONS} -m",
)
_CHAIN = re.compile(f"(?:(?:{'|'.join(_LAUNCHERS)}) )*")
_SHELL_SYNTAX = re.compile(r"[\n;&|<>()$`*?\[{~#\\]")
_QUOTED = re.compile(r""""[^"$`\\]*"|'[^']*'""")


def find_program(command: Sequence[str], *names: str) -> int | None:
    """Returns the place of the word that names one of these programs, if only launchers stand before it."""
    words = [PurePath(word).name or word for word in command]
    found = [place for place in program_places(command) if words[place] in names]
    # In `uv run --with pytest pytest`, the first may be an option's value.
    return next((place for place in found if place + 1 not in found), None)


def program_places(command: Sequence[str]) -> list[int]:
    """Returns the places of the words before which there are only launchers."""
    words = [re.sub(r"\s", "_", word if "=" in word else PurePath(word).name or word) for word in command]
    return [
        place
        for place in range(len(words))
        if _CHAIN.fullmatch("".join(f"{each} " for each in words[:place]))
    ]


def without_shell(command: Sequence[str]) -> Sequence[str]:
    """Returns the words of `sh -c LINE` if the line is one plain command, and else the command itself."""
    if len(command) < 3 or PurePath(command[0]).name not in ("sh", "bash") or command[-2] != "-c":
        return command
    line = command[-1].strip()
    if re.search(r"""['"]""", bare := _QUOTED.sub("", line)) or _SHELL_SYNTAX.search(bare) or not line:
        return command
    words = shlex.split(line)
    return ["env", *words] if re.match(r"\w+=", words[0]) else words
