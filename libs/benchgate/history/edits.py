"""A small sample of the lines that a patch adds or removes, by which a change is known after it was amended."""

import re
from heapq import nsmallest
from zlib import crc32

_HASH_BYTES = 4
_SAMPLE_EDITS = 32
# Fewer are looked for than are kept, so that they are still in the sample of a patch that has grown.
_SOUGHT_EDITS = 8
_SHARE_TO_EXCEED = 0.75
_EDIT = re.compile(rb"^[+-].*\S", re.MULTILINE)


def sample_edits(patch: bytes) -> bytes:
    """The lowest hashes of each file in turn, so that one large file does not crowd the others out."""
    ranked: list[tuple[int, int]] = []
    for file in (b"\n" + patch).split(b"\ndiff --git ")[1:]:
        header, _, hunks = file.partition(b"\n@@")
        path = crc32(header.partition(b"\n")[0])
        ranked += enumerate(nsmallest(_SAMPLE_EDITS, {crc32(edit, path) for edit in _EDIT.findall(hunks)}))
    return b"".join(edit.to_bytes(_HASH_BYTES) for _, edit in nsmallest(_SAMPLE_EDITS, ranked))


class SoughtEdits:
    def __init__(self, sample: bytes) -> None:
        starts = range(0, len(sample), _HASH_BYTES)[:_SOUGHT_EDITS]
        self._edits = [sample[start : start + _HASH_BYTES] for start in starts]

    def are_mostly_in(self, sample: bytes) -> bool:
        return sum(map(sample.__contains__, self._edits)) > _SHARE_TO_EXCEED * len(self._edits)
