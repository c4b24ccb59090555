"""The user's template (`--one`): a line of shell that runs one benchmark of any harness."""

import dataclasses
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import PurePath

from msgspec.structs import replace

from benchgate.errors import InvalidInput
from benchgate.formats.model import Output
from benchgate.model.patterns import matches_any
from benchgate.model.profiles import Cost
from benchgate_runner.drivers.compiled.counting import Count, CountingDriver
from benchgate_runner.drivers.compiled.whole_command import counts_by_difference
from benchgate_runner.drivers.driver import (
    DriverError,
    Invocation,
    ProcessDriver,
    Site,
    Turn,
    results_named,
)
from benchgate_runner.drivers.patterns import exactly
from benchgate_runner.outputs import OutputReader
from benchgate_runner.results import names_in

_SELECTORS, _LENGTHS = ("name", "pattern"), ("iterations", "repeats")
_PLACEHOLDER = re.compile(r"(?<![$\\])\{([A-Za-z_]+)\}")
# A placeholder, text in single quotes, text in double quotes, or an escaped character.
_PIECE = re.compile(rf"""{_PLACEHOLDER.pattern}|'[^']*'|"(?:\\.|[^"\\])*"|\\.""", re.DOTALL)
_SHELLS = ("sh", "bash", "dash", "ksh", "zsh")


class TemplateDriver(CountingDriver, ProcessDriver):
    def __init__(self, command: Sequence[str], site: Site, template: str) -> None:
        super().__init__(command, 0, site)
        self._command = ["/bin/sh", "-c", shell_line(template)]
        self._sets_length = not set(_LENGTHS).isdisjoint(_PLACEHOLDER.findall(template))
        self._sets_iterations = "iterations" in _PLACEHOLDER.findall(template)
        self.profilers = (Cost.WORK,) if self._sets_iterations else ()

    def suite(self) -> Invocation:
        return dataclasses.replace(super().suite(), output_paths=self.site.output_paths)

    def part_of_suite(self, names: Sequence[str]) -> list[Invocation]:
        if self._sets_length:
            raise DriverError("--one has {iterations} or {repeats}, and the suite's own numbers are unknown")
        return [Invocation(self._command, self.site.output_paths, _variables(name)) for name in names]

    def names(self) -> list[str]:
        # Only a run of the suite tells what is in it.
        return names_in(self._run(self.suite(), self.site.reading.distribution))

    def turn(self, name: str, iterations: int, repeats: int) -> Turn:
        variables = _variables(name, iterations=iterations, repeats=repeats)
        patterns = self.site.reading.distribution
        outputs = self._run(
            Invocation(self._command, self.site.output_paths, variables),
            patterns if matches_any(patterns, name) else (),
        )
        results = results_named(name, outputs)
        return Turn([replace(each, samples=each.samples or [each.value]) for each in results])

    def has_exact_turns(self, name: str) -> bool:
        return self._sets_iterations

    def _counts(self, name: str, seconds: float) -> Iterator[Count]:
        if not self._sets_iterations:
            raise DriverError("--one needs {iterations} for its work to be counted")
        return counts_by_difference(
            self.site, self._command, lambda count: _variables(name, iterations=count, repeats=1), seconds
        )

    def _run(self, invocation: Invocation, distribution: tuple[str, ...]) -> list[Output]:
        site, command = self.site, invocation.command
        reading = dataclasses.replace(site.reading, distribution=distribution)
        reader = OutputReader(site.folder, invocation.output_paths, reading)
        done = site.run(command, None, **invocation.variables)
        try:
            return reader.read(PurePath(command[0]).name, done.stdout, is_complete=False)
        except InvalidInput as error:
            raise DriverError(str(error)) from error


def shell_line(template: str) -> str:
    """Returns the template with a variable for each placeholder, so that the shell never parses a name."""
    used = _PLACEHOLDER.findall(template)
    if unknown := [each for each in used if each not in (*_SELECTORS, *_LENGTHS)]:
        raise InvalidInput(
            f"--one: unknown placeholder {{{unknown[0]}}}; use {{name}}, {{pattern}}, {{iterations}} or "
            "{repeats}, or put spaces inside braces that are the command's own"
        )
    if set(_SELECTORS).isdisjoint(used):
        raise InvalidInput("--one needs {name} or {pattern}, to say which benchmark to run")
    if _is_parsed_twice(template):
        raise InvalidInput(
            "--one is already a line of shell, and a second shell would run a name as code; "
            "leave out `sh -c` or `eval`, or pass the name as an argument: sh -c '... \"$1\"' sh {name}"
        )
    return _PIECE.sub(_with_variables, template)


def _with_variables(piece: re.Match[str]) -> str:
    quote = "'" if piece[0].startswith("'") else ""

    def variable(placeholder: re.Match[str]) -> str:
        name = _variable(placeholder[1])
        return f'{quote}${{{name}+"${name}"}}{quote}'  # one word, both inside double quotes and outside

    return _PLACEHOLDER.sub(variable, piece[0])


def _is_parsed_twice(template: str) -> bool:
    try:
        lexer = shlex.shlex(template, posix=True, punctuation_chars=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        words = list(lexer)
    except ValueError as error:
        raise InvalidInput(f"--one: {str(error).lower()}") from error
    program = ""
    for before, word in pairwise(words):
        if PurePath(before).name in (*_SHELLS, "eval") or before in (";", "&&", "||", "|", "&"):
            program = PurePath(before).name
        is_code = program == "eval" or (program in _SHELLS and re.fullmatch(r"-\w*c", before))
        if is_code and not set(_SELECTORS).isdisjoint(_PLACEHOLDER.findall(word)):
            return True
    return False


def _variables(name: str, **lengths: int) -> dict[str, str]:
    values = {"name": name, "pattern": exactly(name), **lengths}
    return {_variable(placeholder): str(value) for placeholder, value in values.items()}


def _variable(placeholder: str) -> str:
    return f"BENCHGATE_ONE_{placeholder.upper()}"
