"""The suites of benchgate.toml as harnesses, and the choice among them."""

import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchgate.client.submitting import ReadOptions
from benchgate.errors import InvalidInput
from benchgate.model.patterns import select
from benchgate.model.settings import SETTINGS_FILE
from benchgate.model.suite_settings import Suite, TimedCommand, listed
from benchgate_runner.drivers.launchers import without_shell
from benchgate_runner.drivers.timed import Timed
from benchgate_runner.harness import Harness
from benchgate_runner.sizes import Sized


def harness_of(suite: Suite) -> Harness:
    """Returns the harness, whose paths start at the repository's root."""
    commands = {
        name: TimedCommand(each) if isinstance(each, str) else each for name, each in suite.time.items()
    }
    if isinstance(suite.size, dict):
        sized = [Sized(path, name) for name, path in suite.size.items()]
    else:
        sized = [Sized(path) for path in listed(suite.size)]
    return Harness(
        _words(suite.command) if suite.command else (),
        ReadOptions(suite.format or None, suite.higher_is_better, listed(suite.distribution)),
        output_paths=listed(suite.output),
        build_command=_strict(suite.build),
        carried_paths=[Path(each) for each in listed(suite.carry)],
        best_of=suite.best_of,
        one_command=suite.one,
        timed=[Timed(name, _words(each.command), _strict(each.setup)) for name, each in commands.items()],
        sized=sized,
    )


def chosen_suites(suites: Sequence[Suite], name: str | None) -> list[Suite]:
    """Returns the suite of this name, or all of them."""
    if not suites:
        raise InvalidInput(
            f"nothing to measure: give a command after `--` or --size, or list a [[suite]] in {SETTINGS_FILE}"
        )
    if not (found := [each for each in suites if name in (None, each.name)]):
        raise InvalidInput(
            f"{SETTINGS_FILE} has no suite {name!r}; it has {_names([each.name for each in suites])}"
        )
    return found


def only_suite(harnesses: Mapping[str, Harness], benchmark: str = "") -> str:
    """Returns the name of the one suite, or of the one that can have the benchmark."""
    naming = [name for name, each in harnesses.items() if benchmark and select(benchmark, _known_names(each))]
    others = [name for name, each in harnesses.items() if benchmark and each.command]
    if len(found := naming or others or list(harnesses)) > 1:
        raise InvalidInput(f"this takes one suite; choose it with --suite, from {_names(found)}")
    return found[0]


def _known_names(harness: Harness) -> list[str]:
    sizes = [
        each.name or str(path) for each in harness.sized for path in each.matches(Path()) or [Path(each.path)]
    ]
    return [each.name for each in harness.timed] + sizes


def _words(line: str) -> Sequence[str]:
    """Returns a line's words, or a shell that fails if any step does: a crash must not pass for a quick run."""
    shell = "bash" if shutil.which("bash") else "sh"  # of the systems without bash, Alpine has pipefail too
    return without_shell([shell, "-eo", "pipefail", "-c", line])


def _strict(line: str) -> str:
    """Returns the same as a line for any shell."""
    return shlex.join(words) if line and (words := _words(line))[-1] == line else line


def _names(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names))
