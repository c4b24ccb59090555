"""A small sample of the lines that a patch adds or removes, by which a change is known after it was amended."""

import re
from functools import lru_cache
from heapq import nsmallest
from zlib import crc32

_HASH_BYTES = 4
_SAMPLE_EDITS = 32
# Fewer are looked for than are kept, so that they are still in the sample of a patch that has grown.
_SOUGHT_EDITS = 8
_SHARE_TO_EXCEED = 0.75
_EDIT = re.compile(rb"^[+-].*\S", re.MULTILINE)
_UNDO = bytes.maketrans(b"+-", b"-+")


def sample_edits(patch: bytes, *, undone: bool = False) -> bytes:
    """Returns hashes of some of the patch's edits, or with `undone`, of the edits that it takes back.

    They are the lowest of each file in turn, so that one large file does not crowd the others out.
    """
    ranked: list[tuple[int, int]] = []
    for file in (b"\n" + patch).split(b"\ndiff --git ")[1:]:
        header, _, hunks = file.partition(b"\n@@")
        path = crc32(header.partition(b"\n")[0])
        edits = (each[:1].translate(_UNDO) + each[1:] if undone else each for each in _EDIT.findall(hunks))
        ranked += enumerate(nsmallest(_SAMPLE_EDITS, {crc32(edit, path) for edit in edits}))
    return b"".join(edit.to_bytes(_HASH_BYTES) for _, edit in nsmallest(_SAMPLE_EDITS, ranked))


def holds_most(sample: bytes, of: bytes) -> bool:
    """Returns whether `sample` has over three quarters of the first few edits of the other sample."""
    sought = _sought(of)
    return sum(map(sample.__contains__, sought)) > _SHARE_TO_EXCEED * len(sought)


def holds_any(sample: bytes, of: bytes) -> bool:
    return any(map(sample.__contains__, _sought(of)))


@lru_cache
def _sought(sample: bytes) -> list[bytes]:
    return [
        sample[start : start + _HASH_BYTES] for start in range(0, len(sample), _HASH_BYTES)[:_SOUGHT_EDITS]
    ]
