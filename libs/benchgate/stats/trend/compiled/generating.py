"""Compiles the kernels to `kernels.bc` with numba, which only developers have. `make kernels` runs it."""

import hashlib
import inspect
import os
import pkgutil
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
from llvmlite import binding as llvm

from benchgate.stats.trend import kernels
from benchgate.stats.trend.compiled.loading import BITCODE, ENTRIES, Entry
from benchgate.stats.trend.kernels.block import Block

# Sums may be reordered to vectorise. Infinity keeps its meaning, and no NaN may arise. `_nrt` is numba's allocator.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz", "nnan"}, "_nrt": False}
# The optimiser needs some processor in mind. With this one it makes vectors of 128 bits, which every other has too.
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

    def for_c(kernel: Entry) -> Any:
        return numba.cfunc(numba.void(block), **_OPTIONS)(lambda pointer: kernel(pointer[0]))

    code, names = llvm.parse_assembly(f'source_filename = "{source_digest()}"'), {}
    for entry in ENTRIES:
        compiled = for_c(entry)
        names[compiled.native_name] = entry.__name__
        code.link_in(llvm.parse_assembly(compiled.inspect_llvm()))
    for each in (*code.functions, *code.global_variables):
        if each.name in names:
            each.name = names[each.name]
        elif not each.is_declaration:
            each.linkage = "internal"
    # The first pass finds that no kernel raises, so that the second can drop the handling of that.
    _optimize(code, vectorize=False)
    _optimize(code, vectorize=True)
    declared = [each.name for each in code.functions if each.is_declaration]
    if needed := ", ".join(name for name in declared if not name.startswith("llvm.")):
        raise SystemExit(f"A kernel may raise, or needs numba at run time: the code calls {needed}")
    return bytes(code.as_bitcode())


def _optimize(code: llvm.ModuleRef, *, vectorize: bool) -> None:
    llvm.initialize_all_targets()
    machine = llvm.Target.from_triple(_TRIPLE).create_target_machine()
    code.triple, code.data_layout = _TRIPLE, str(machine.target_data)
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_vectorization = options.loop_interleaving = options.loop_unrolling = vectorize
    passes = llvm.create_pass_builder(machine, options)
    pipeline = passes.getModulePassManager()
    pipeline.add_strip_symbols_pass()
    pipeline.run(code, passes)


def _modules() -> list[ModuleType]:
    return [
        import_module(f"{kernels.__name__}.{each.name}") for each in pkgutil.iter_modules(kernels.__path__)
    ]


if __name__ == "__main__":
    BITCODE.write_bytes(generate())
