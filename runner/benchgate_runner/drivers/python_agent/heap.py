"""Makes malloc behave as in a new process, whatever this one has done so far.

What an allocation costs, and whether `realloc` must copy, depends on the holes that earlier ones left. Those differ
with every path and import. So the holes are filled, and what follows comes from the untouched end of the heap.
"""

from __future__ import annotations

import ctypes
import random

_LARGEST = 1 << 27
_SHUFFLED_BLOCKS = 500
# Python's own allocator has pools that cannot be filled in this way. glibc is to keep one large heap.
VARIABLES = {
    "PYTHONMALLOC": "malloc",
    "MALLOC_TOP_PAD_": str(4 * _LARGEST),
    "MALLOC_TRIM_THRESHOLD_": str(1 << 40),
    "MALLOC_MMAP_MAX_": "0",
}
# glibc has a cache for each of the small sizes.
_SIZES = [*(_LARGEST >> shift for shift in range(1, 17)), *range(1032, 23, -16)]
_ALIGNMENT = 1 << 20  # so that the low bits of addresses, by which objects are hashed, are the same each time


class Heap:
    def __init__(self) -> None:
        self._libc = ctypes.PyDLL(None)
        self._libc.malloc.restype, self._libc.malloc.argtypes = ctypes.c_size_t, [ctypes.c_size_t]

    def shuffle(self, seed: str) -> None:
        """Leaves holes by chance, so that objects get other addresses, as they do after any edit."""
        chance = random.Random(seed)
        blocks = [self._libc.malloc(chance.randrange(16, 600)) for _ in range(_SHUFFLED_BLOCKS)]
        for block in chance.sample(blocks, len(blocks) // 2):
            self._libc.free(ctypes.c_size_t(block))

    def fill_holes(self) -> None:
        """The fillings are never freed. Their pages go back to the system first, so they cost little memory."""
        if not hasattr(self._libc, "gnu_get_libc_version"):
            return
        malloc = self._libc.malloc
        self._libc.malloc_trim(ctypes.c_size_t(1 << 40))
        end = malloc(_LARGEST)
        self._libc.free(ctypes.c_size_t(end))
        for size in _SIZES:
            while 0 < malloc(size) < end:
                pass
        malloc(_ALIGNMENT + -malloc(4096) % _ALIGNMENT)
