"""Compiles the kernels to `kernels.bc` with numba, which only developers have. `make kernels` runs it."""

import hashlib
import inspect
import os
import pkgutil
from importlib import import_module
from types import ModuleType

import numpy as np
from llvmlite import binding as llvm

from benchgate.stats.trend import kernels
from benchgate.stats.trend.compiled.loading import BITCODE, ENTRY, optimized
from benchgate.stats.trend.kernels.block import Block
from benchgate.stats.trend.kernels.fit import fit_block

# Sums may be reordered to vectorise; NaN and infinity keep their meaning. `_nrt` is numba's allocator.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz"}, "_nrt": False}
# The optimiser needs some processor in mind. Short of vectorising, what it does suits any other.
_TRIPLE = "aarch64-unknown-linux-gnu"


def source_digest() -> str:
    """Returns a hash of the kernels, with the constants that they import. The bitcode has it for a name."""
    parts = [
        (inspect.getsource(module), [each for each in vars(module).values() if isinstance(each, int | float)])
        for module in _modules()
    ]
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def generate() -> bytes:
    os.environ["NUMBA_OPT"] = "0"  # or numba would optimise for this machine
    import numba.extending

    for module in _modules():
        for _, function in inspect.getmembers(module, inspect.isfunction):
            if inspect.getmodule(function) is module:
                numba.extending.register_jitable(**_OPTIONS)(function)
    block = numba.types.CPointer(numba.typeof(Block.of(np.zeros((2, 2)))))
    entry = numba.cfunc(numba.int64(block, numba.int64), **_OPTIONS)(
        lambda at, stage: fit_block(at[0], stage)
    )

    code = llvm.parse_assembly(f'source_filename = "{source_digest()}"')
    code.link_in(llvm.parse_assembly(entry.inspect_llvm()))
    for each in (*code.functions, *code.global_variables):
        if each.name == entry.native_name:
            each.name = ENTRY
        elif not each.is_declaration:
            each.linkage = "internal"
    llvm.initialize_all_targets()
    machine = llvm.Target.from_triple(_TRIPLE).create_target_machine()
    for _ in range(
        2
    ):  # the first pass finds that no kernel raises, and the second drops the handling of that
        code = optimized(code, machine, vectorize=False)
    needed = [
        each.name for each in code.functions if each.is_declaration and not each.name.startswith("llvm.")
    ]
    if needed:
        raise SystemExit(
            f"A kernel may raise, or needs numba at run time: the code calls {', '.join(needed)}"
        )
    return bytes(code.as_bitcode())


def _modules() -> list[ModuleType]:
    return [
        import_module(f"{kernels.__name__}.{each.name}") for each in pkgutil.iter_modules(kernels.__path__)
    ]


if __name__ == "__main__":
    BITCODE.write_bytes(generate())
