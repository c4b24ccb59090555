"""A socket in a folder that only this user can open, since any user of the machine could reach a port."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

_PREFIX = "benchgate-host-"
_NAME = "socket"


@contextmanager
def private_socket(parent: Path) -> Iterator[str]:
    """Its address. The folder is locked while it is in use, so that those of killed processes can be told."""
    for socket in parent.glob(f"{_PREFIX}*/{_NAME}"):
        with suppress(OSError), _locked(socket.parent) as abandoned:
            os.unlink(_NAME, dir_fd=abandoned)
            socket.parent.rmdir()
    with TemporaryDirectory(prefix=_PREFIX, dir=parent) as folder, _locked(Path(folder)):
        yield f"unix:{folder}/{_NAME}"


@contextmanager
def _locked(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield descriptor
    finally:
        os.close(descriptor)
