"""How a command ends without a verdict. Python and click would exit with 1, which CI reads as a regression."""

import logging
import os
import signal
import sys
import traceback
from contextlib import suppress
from typing import Any, NoReturn

from benchgate.errors import BenchgateError
from benchgate_cli.streams import inert

NO_VERDICT = 2
BY_SIGNAL = 128  # plus the signal's number, as shells report it
_TRACEBACK_VARIABLE = "BENCHGATE_TRACEBACK"
_SUMMARY_CHARACTERS = 300


def fail(error: BaseException) -> NoReturn:
    """Ends the process after an interrupt, or after an error that nothing expected."""
    if isinstance(error, KeyboardInterrupt):
        leave(BY_SIGNAL + (error.args[0] if error.args else signal.SIGINT), "Interrupted.")
    leave(NO_VERDICT, f"Error: {_unexpected(error)}")


def leave(status: int, message: str = "") -> NoReturn:
    """Ends the process with this status, even if its output has nowhere to go."""
    for stream, text in ((sys.stdout, ""), (sys.stderr, message and f"{inert(message)}\n")):
        try:
            if stream:
                stream.write(text)
                stream.flush()
        except OSError:
            with suppress(OSError):  # or Python would try again as it ends, and change the status
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(status)


class BriefFormatter(logging.Formatter):
    """Logs an error as a command reports one."""

    def formatException(self, ei: Any) -> str:
        return str(ei[1]) if isinstance(ei[1], BenchgateError) else _unexpected(ei[1])


def _unexpected(error: BaseException) -> str:
    summary = " ".join(f"{type(error).__name__}: {error}".split())[:_SUMMARY_CHARACTERS].rstrip(":")
    words = f"benchgate failed unexpectedly ({summary})"
    if os.environ.get(_TRACEBACK_VARIABLE):
        return "".join([f"{words}\n", *traceback.format_exception(error)]).rstrip()
    return f"{words}; for a bug report, run it again with {_TRACEBACK_VARIABLE}=1"
