"""Standard output and error, guarded so that users' text commands neither a terminal nor a CI system.

Bytes pass as they are, through `buffer`: a harness's own output, backups, exports, and JSON, which has its own escapes.
"""

import re
import sys
from typing import Any, TextIO

# A sequence that sets colours or moves the cursor goes whole. Any other is harmless without its first character.
_CONTROL = (
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069](?:(?<=\x1b)\[[0-9;?]*[A-Za-z])?"
)
_ANY_CONTROL = re.compile(f"{_CONTROL}()")
# What benchgate itself sends to a terminal: a report's colours, and the start and end of click's progress bar.
_BUT_COLOURS = re.compile(rf"(\x1b\[[0-9;]*m)|{_CONTROL}")
_BUT_PROGRESS = re.compile(rf"\A(\r\x1b\[\?25l|\x1b\[\?25h)|{_CONTROL}")
# GitHub's runner obeys `::` after any leading blanks, and `##[` anywhere in a line. Azure has `##vso[`.
_LEADING_COMMAND = re.compile(r"^([^\S\n]*)::", re.MULTILINE)
_INNER_COMMAND = re.compile(r"##(?=\w*\[)")


def inert(text: str, controls: re.Pattern[str] = _ANY_CONTROL) -> str:
    """The text without control characters, other than tabs and newlines, and with workflow commands broken."""
    text = controls.sub(r"\1", text)
    return _INNER_COMMAND.sub("## ", _LEADING_COMMAND.sub(r"\1\\::", text))


class _Guarded:
    def __init__(self, stream: TextIO, on_a_terminal: re.Pattern[str]) -> None:
        self._stream = stream
        self._controls = on_a_terminal if stream.isatty() else _ANY_CONTROL

    def write(self, text: str) -> int:
        self._stream.write(inert(text, self._controls))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def guard_streams() -> None:
    """Makes all further text on standard output and error inert. A stream that the caller closed is None."""
    for name, on_a_terminal in (("stdout", _BUT_COLOURS), ("stderr", _BUT_PROGRESS)):
        if stream := getattr(sys, name):
            # click would write past a stream that claims to be ASCII, as it does in a bare container.
            if stream.encoding == "ascii":
                stream.reconfigure(encoding="utf-8", errors="replace")
            setattr(sys, name, _Guarded(stream, on_a_terminal))
