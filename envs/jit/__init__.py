"""All that touches Numba or LLVM: compiling, the cache on disk, structs and intrinsics."""
