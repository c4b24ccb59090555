"""The kernels as machine code.

numba takes many seconds to compile them and half a second to load, so it runs only in `make kernels`. That writes
`kernels.bc`, LLVM bitcode for any 64-bit little-endian processor. `loading.py` has LLVM finish it for this one.
"""
