"""A server that answers from forks, so that a count does not depend on which other benchmarks were asked for.

Each benchmark leaves its mark on the caches of the project and of the interpreter, and that moves the next one's
count by several percent. A fork spares Valgrind the start of a new process.
"""

from __future__ import annotations

import json
import os
import tempfile
import threading
from collections.abc import Callable
from typing import Any

from .probes import PROBE
from .serving import Server


class BranchingServer(Server):
    def __init__(self) -> None:
        super().__init__()
        self._unanswered = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._is_fork = False
        self._is_own: Callable[[str], bool] = lambda _: True
        self._answers_once = self._has_answered = False

    def wanted(self) -> str | None:
        """Returns None too when the next request is for another fork."""
        if self._answers_once and self._has_answered:
            return None
        name = super().wanted()
        self._share()
        return name if name and self._is_own(name) else None

    def reply(self, **fields: Any) -> None:
        self.request, self._has_answered = None, True
        self._share()
        super().reply(**fields)

    def branch(self, group_of: Callable[[str], str]) -> str | None:
        """Returns a name in a fork that serves its group. Here it returns None, once all requests are served."""
        while name := self.wanted():
            group = group_of(name)
            if not (child := os.fork()):
                self._is_fork, self._is_own = True, lambda each: group_of(each) == group  # noqa: B023
                return name
            os.waitpid(child, 0)
            self._unanswered.seek(0)
            self.request = json.loads(self._unanswered.read())
            if self.request and group_of(self.request["name"]) == group:
                self.reply(error="its process died")
        return None

    def branch_for_one(self) -> str | None:
        """Is like `branch`, for a single request. A fork would lose the threads that an import has started."""
        name = self.wanted() if self._is_fork and threading.active_count() > 1 else self.branch(str)
        self._answers_once, self._has_answered = True, not name
        return name

    def leave(self) -> None:
        """Ends this process if it is a fork."""
        if self._is_fork:
            os._exit(0)

    def _share(self) -> None:
        self._unanswered.seek(0)
        self._unanswered.write(json.dumps(self.request).encode())
        self._unanswered.truncate()


def new_server() -> Server:
    return BranchingServer() if PROBE == "instructions" else Server()
