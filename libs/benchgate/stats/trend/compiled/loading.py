"""Turns the kernels' bitcode into machine code for this processor, keeps that, and calls it."""

import ctypes
import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import llvmlite
import numpy as np
from llvmlite import binding as llvm

from benchgate.stats.trend.kernels.block import Block

BITCODE = Path(__file__).with_name("kernels.bc")
CACHE = BITCODE.with_name("__pycache__")
ENTRY = "fit_block"
# Code for the exact model is no quicker, and could not be kept in a CI cache that other runners restore.
_USEFUL_FEATURES = ("avx2", "fma")


class Kernels:
    """The loaded machine code. It is made anew unless `cache` has it, and kept there if that may be written."""

    def __init__(self, cache: Path = CACHE) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        triple, present = llvm.get_process_triple(), llvm.get_host_cpu_features()
        features = ",".join(f"+{each}" for each in _USEFUL_FEATURES if present.get(each))
        machine = llvm.Target.from_triple(triple).create_target_machine(features=features, jit=True)
        bitcode = BITCODE.read_bytes()
        key = hashlib.sha256(f"{llvmlite.__version__} {triple} {features}".encode() + bitcode)
        path = cache / f"kernels.{key.hexdigest()[:16]}.o"
        try:
            code = path.read_bytes()
        except OSError:
            code = machine.emit_object(optimized(llvm.parse_bitcode(bitcode), machine, vectorize=True))
            with suppress(OSError):
                _keep(code, path)
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)  # owns the code
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        signature = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64)
        self._fit_block = signature(self._engine.get_function_address(ENTRY))

    def fitter(self, block: Block) -> Callable[[int], int]:
        """Returns `kernels.fit.fit_block` of this block, as a function of the stage. It releases the GIL."""
        words = np.fromiter(_words(block), np.int64).tobytes()
        return partial(self._fit, block, words)

    def _fit(self, block: Block, words: bytes, stage: int) -> int:
        """`block` is passed only so that the arrays live as long as the words that point to them."""
        return int(self._fit_block(words, stage))


def optimized(module: llvm.ModuleRef, machine: llvm.TargetMachine, *, vectorize: bool) -> llvm.ModuleRef:
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_vectorization = options.loop_interleaving = options.loop_unrolling = vectorize
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    return module


def _words(arrays: tuple[Any, ...]) -> Iterator[int]:
    """Yields a tuple of arrays as numba lays it out in memory. The two zeros are for owners, which it has none of."""
    for each in arrays:
        if isinstance(each, tuple):
            yield from _words(each)
        else:
            yield from (0, 0, each.size, each.itemsize, each.ctypes.data, *each.shape, *each.strides)


def _keep(code: bytes, path: Path) -> None:
    """Writes the file whole or not at all, since another process may be reading it."""
    path.parent.mkdir(exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}")
    with draft.open("wb") as file:
        file.write(code)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
