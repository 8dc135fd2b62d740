"""Has much memory from its start. At its one order it keeps a block, and leaves a pointer to it in a freed one."""
import ctypes
import sys

libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.POINTER(ctypes.c_size_t)
earlier = b"x" * (80 << 20)
scratch, fence = libc.malloc(80_000), libc.malloc(80_000)
print(0, flush=True)
for _ in sys.stdin:
    kept = bytes(1 << 20)  # kept
    scratch[9000] = id(kept)
    libc.free(scratch)
    print(1, flush=True)
