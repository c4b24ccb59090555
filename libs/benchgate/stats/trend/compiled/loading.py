"""Turns the kernels' bitcode into machine code for this processor, keeps that, and calls it."""

import ctypes
import hashlib
import zlib
from array import array
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import llvmlite
from llvmlite import binding as llvm

from benchgate.stats.trend.kernels import fit, sharing
from benchgate.stats.trend.kernels.block import Block

BITCODE = Path(__file__).with_name("kernels.bc")
CACHE = BITCODE.with_name("__pycache__")
# Code for the exact model is no quicker, and could not be kept in a CI cache that other runners restore.
_USEFUL_FEATURES = ("avx2", "fma")

Entry = Callable[[Block], None]
Run = Callable[[Entry], None]  # runs an entry on one block
ENTRIES: list[Entry] = [
    fit.first_fit,
    fit.refit,
    fit.last_fit,
    sharing.standardize,
    sharing.invert,
    sharing.predict,
]


class Kernels:
    """The loaded machine code. It is made anew unless `cache` has it whole, and kept there if possible."""

    def __init__(self, cache: Path = CACHE) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        triple, present = llvm.get_process_triple(), llvm.get_host_cpu_features()
        features = ",".join(f"+{each}" for each in _USEFUL_FEATURES if present.get(each))
        machine = llvm.Target.from_triple(triple).create_target_machine(features=features, jit=True)
        bitcode = BITCODE.read_bytes()
        key = hashlib.sha256(f"{llvmlite.__version__} {triple} {features}".encode() + bitcode)
        path = cache / f"kernels.{key.hexdigest()[:16]}.o.z"
        try:
            code = zlib.decompress(path.read_bytes())  # for its checksum: LLVM crashes on a part of a file
        except (OSError, zlib.error):
            module = llvm.parse_bitcode(bitcode)
            module.triple, module.data_layout = triple, str(machine.target_data)
            code = machine.emit_object(module)
            with suppress(OSError):
                cache.mkdir(exist_ok=True)
                path.write_bytes(zlib.compress(code))
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)  # owns the code
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        entry = ctypes.CFUNCTYPE(None, ctypes.c_char_p)
        self._entries = {each: entry(self._engine.get_function_address(each.__name__)) for each in ENTRIES}

    def on(self, block: Block) -> Run:
        """Returns what runs entries on this block, without the GIL."""
        return partial(self._run, block, array("q", _words(block)).tobytes())

    def _run(self, block: Block, words: bytes, entry: Entry) -> None:
        """`block` is passed only so that the arrays live as long as the words that point to them."""
        self._entries[entry](words)


def _words(arrays: tuple[Any, ...]) -> list[int]:
    """Returns a tuple of arrays as numba lays it out in memory. The zeros are for an array's owners."""
    words = []
    for each in arrays:
        if isinstance(each, tuple):
            words += _words(each)
        else:
            address = ctypes.addressof(ctypes.c_char.from_buffer(each))  # refuses one with gaps
            words += (0, 0, each.size, each.itemsize, address, *each.shape, *each.strides)
    return words
