"""The harness's end of the pipes that `resident.py` describes."""

from __future__ import annotations

import json
import os
import random
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .probes import PROBE, start_probe
from .timing import Subject

NO_SUCH_BENCHMARK = "it has no such benchmark"


def as_read(name: str) -> str:
    """Returns a name as benchgate reads it from the harness's results, which is without addresses of objects."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", name)


def _shifted_heap(seed: int) -> list[bytes]:
    """Returns objects to hold on to, so that later ones lie elsewhere in their pages and cache lines."""
    rng = random.Random(seed)
    return [bytes(rng.randrange(1 << rng.randrange(4, 13))) for _ in range(rng.randrange(1000))]


def _keep_bytecode() -> None:
    """Saves each session from compiling the same modules, where the user lets Python keep no bytecode beside them."""
    if sys.dont_write_bytecode:
        sys.pycache_prefix = str(Path(os.environ["BENCHGATE_SCRATCH"], "bytecode"))
        sys.dont_write_bytecode = False


def _describe_and_exit() -> None:
    from .toolchain import describe

    Path(os.environ["BENCHGATE_REPLIES"]).write_text(json.dumps({"toolchain": describe()}) + "\n")
    os._exit(0)


class Server:
    def __init__(self) -> None:
        if PROBE == "toolchain":
            _describe_and_exit()
        _keep_bytecode()
        self._probe = start_probe()
        # Without a buffer, which would hide requests from a forked process or repeat them to its parent.
        self._requests = Path(os.environ["BENCHGATE_REQUESTS"]).open("rb", buffering=0)  # noqa: SIM115
        self._replies = Path(os.environ["BENCHGATE_REPLIES"]).open("wb")  # noqa: SIM115
        opening = json.loads(self._requests.readline())
        self.names: list[str] = opening["names"]
        self.request: dict[str, Any] | None = None  # that has no reply yet
        self._ballast = _shifted_heap(opening["seed"])

    def wanted(self) -> str | None:
        """Waits for a request, and returns the name in it. Returns None when the session has ended."""
        if self.request is None:
            self.request = json.loads(self._requests.readline() or "null")
        return self.request["name"] if self.request else None

    def reply(self, **fields: Any) -> None:
        self.request = None
        self._replies.write(json.dumps(fields).encode() + b"\n")
        self._replies.flush()

    def serve_calls(self, name: str, subject: Subject, **warm_up: Any) -> None:
        """Serves a function with the session's probe."""
        self.serve(name, self._probe(subject, **warm_up))

    def serve(self, name: str, turn: Callable[[int, int], dict[str, Any]]) -> None:
        """Answers while this benchmark is wanted and not spent. If a turn raises, the caller must reply."""
        while self.wanted() == name and self.request:
            iterations, repeats = self.request["iterations"], self.request["repeats"]
            self.reply(**(fields := turn(iterations, repeats) if repeats else {}))
            if fields.get("is_spent"):
                break
