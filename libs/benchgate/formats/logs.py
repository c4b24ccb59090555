"""Helpers for console text: takes off what terminals and CI systems add, and reads printed numbers."""

import re
from collections.abc import Callable, Iterator

from benchgate.errors import InvalidInput
from benchgate.model.units import Unit, parse_unit

_ESCAPES = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]"  # colours and cursor moves
    r"|[\]_][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # links, titles and Buildkite's timestamps
    r"|\([0-9A-Z])"
)
_DATE_TIME = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?"
_CLOCK = r"\d\d:\d\d:\d\d(?:\.\d+)?"
_LINE_PREFIX = re.compile(
    rf"\n(?:{_DATE_TIME}(?: [0-9a-f]{{2}}[OE][ +]?| |$)"  # GitHub Actions, Azure; GitLab adds its stream
    rf"|\[(?:{_DATE_TIME}|{_CLOCK})\] ?|{_CLOCK}(?: |$)"  # Jenkins, TeamCity, ts
    r"|#\d+ \d+\.\d+ )",  # docker build
    re.MULTILINE,
)
_CLOCK_AND_ONE_SPACE = re.compile(rf"\n{_CLOCK} (?! )")
_CLOCK_AND_TWO_SPACES = re.compile(rf"\n{_CLOCK}  ")
_OPENING_LENGTH = 10_000
# `gh run view --log` puts the job and the step before the time.
_JOB_AND_STEP = re.compile(rf"\n[^\t\n]+\t[^\t\n]+\t\ufeff?(?={_DATE_TIME})")

# A number as text formats print it. The words are matched so that they become errored results.
NUMBER = r"[-+]?(?:\d[\d,]*(?:\.\d+)?(?:[eE][-+]?\d+)?|(?ai:nan|inf(?:inity)?))"


def plain_text(log: str) -> str:
    """Returns the log as the harness wrote it, after a line feed, so that patterns can start at one."""
    text = "\n" + _ESCAPES.sub("", log).replace("\u00a0", " ")  # as a web page shows spaces
    if "\r" in text:
        text = re.sub(r"\r+\n?", "\n", text)
    if _JOB_AND_STEP.match(text):
        text = _JOB_AND_STEP.sub("\n", text)
    # Jenkins puts two spaces after the time, which shows only in that no line has one.
    if _CLOCK_AND_TWO_SPACES.search(text, 0, _OPENING_LENGTH) and not _CLOCK_AND_ONE_SPACE.search(text):
        text = _CLOCK_AND_TWO_SPACES.sub("\n", text)
    return _LINE_PREFIX.sub("\n", text)


def number(text: str) -> float:
    """Reads a match of NUMBER."""
    return float(text.replace(",", ""))


def printed_unit(text: str) -> Unit:
    """Reads the unit after a printed number, where a lone letter can only be a long time's."""
    return parse_unit({"m": "min", "d": "days"}.get(text, text))


def rounding_step(text: str) -> float:
    """Returns what a printed number's last digit is worth: 1 ns and 2 ns may be almost the same time."""
    return 10.0 ** -len(text.partition(".")[2])


def stretches(opening: re.Pattern[str], log: str) -> Iterator[tuple[re.Match[str], int]]:
    """Returns each match, and where the text after it ends: at the next one, or with the log."""
    found = list(opening.finditer(log))
    return zip(found, [*(each.start() for each in found[1:]), len(log)], strict=False)


def refuse_cut(log: str, is_partial: Callable[[str], object]) -> None:
    """Raises InvalidInput if what follows the last line feed, which is all that a cut can damage, is partial."""
    line = log[log.rfind("\n") + 1 :]
    if is_partial(line):
        raise InvalidInput(
            f"is truncated in the middle of a result, at {line.strip()[-80:]!r}; submit the whole output"
        )
