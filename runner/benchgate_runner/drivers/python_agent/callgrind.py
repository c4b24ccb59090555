"""Puts this process under Callgrind, and steers it from within by Valgrind's client requests."""

from __future__ import annotations

import ctypes
import json
import mmap
import os
import re
import struct
import sys
from collections import deque
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path

from .timing import Unfit

# A client request is a sequence of instructions that does nothing on a real processor. Each of these functions
# makes one, from the address of its six words. They are machine code because the user may have no compiler.
_REQUEST_FUNCTIONS = {
    # mov rax, rdi; rol rdi by 3, 13, 61 and 51; xchg rbx, rbx; ret
    "x86_64": bytes.fromhex("4889f8 48c1c703 48c1c70d 48c1c73d 48c1c733 4887db c3"),
    # mov x4, x0; ror x12 by 3, 13, 51 and 61; orr x10, x10, x10; ret
    "aarch64": struct.pack(
        "<7I", 0xAA0003E4, 0x93CC0D8C, 0x93CC358C, 0x93CCCD8C, 0x93CCF58C, 0xAA0A014A, 0xD65F03C0
    ),
}
_DUMP, _ZERO, _START, _STOP = (
    (ctypes.c_uint64 * 6)(int.from_bytes(b"CT\0\0", "big") + number) for number in (0, 1, 4, 5)
)


def restart_under_callgrind(variables: Mapping[str, str]) -> None:
    """Replaces the process by its own command under Callgrind, once. So no launcher before it is simulated."""
    if words := json.loads(os.environ.pop("BENCHGATE_CALLGRIND", "[]")):
        if sys.implementation.name != "cpython" or os.uname().machine not in _REQUEST_FUNCTIONS:
            sys.exit("counting needs CPython on x86-64 or 64-bit Arm")
        arguments = Path("/proc/self/cmdline").read_bytes().split(b"\0")[1:-1]
        os.execve(words[0], [*words, sys.executable, *arguments], {**os.environ, **variables})


class Callgrind:
    def __init__(self) -> None:
        self._dumps = Path(os.environ["BENCHGATE_DUMPS"])
        everything = mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC
        self._code = mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE, everything)
        self._code.write(_REQUEST_FUNCTIONS[os.uname().machine])
        address = ctypes.addressof(ctypes.c_char.from_buffer(self._code))
        self._request = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(address)

    def start(self) -> None:
        """Switches the simulation on. Until then, and after `stop`, code runs some ten times as fast."""
        self._request(_START)

    def stop(self) -> None:
        self._request(_STOP)

    def count(self, steps: Iterable[object]) -> int:
        """Returns the instructions of all threads while the steps are taken, and a constant for the requests."""
        # No bytecode runs between the requests, since its cost would change as the interpreter specialises it.
        deque(chain(map(self._request, [_ZERO]), steps, map(self._request, [_DUMP])), 0)
        totals = []
        for dump in self._dumps.glob("dump.*"):
            totals += re.findall(rb"\ntotals: (\d+)", dump.read_bytes()[-100:])
            dump.unlink()
        if len(totals) != 1:
            raise Unfit("Callgrind gave no count; the suite may be steering it too")
        return int(totals[0])
