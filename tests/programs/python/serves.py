"""Carries out the orders on its input, and answers each with a number. Other threads allocate all the time."""
import ctypes
import sys
import threading
import time
import tracemalloc
import zlib

COUNT = 1000
indices = list(range(COUNT))
kept = [None] * COUNT
is_over = threading.Event()
ctypes.pythonapi._PyMem_GetCurrentAllocatorName.restype = ctypes.c_char_p


def work(size=167):
    """Frees the blocks of the round before."""
    for i in indices:
        kept[i] = bytes(size)  # kept
    return 1


def churn():
    while not is_over.is_set():
        zlib.compress(repr(eval("[str(i) for i in range(50)]")).encode())
        time.sleep(0.0005)


ORDERS = {
    "work": work,
    "trace": lambda: tracemalloc.start() or 1,
    "untrace": lambda: tracemalloc.stop() or 1,
    "allocator": lambda: int(ctypes.pythonapi._PyMem_GetCurrentAllocatorName() is not None),
}
for _ in range(2):
    threading.Thread(target=churn).start()
work()
print(0, flush=True)
for order in sys.stdin:
    print(ORDERS[order.strip()](), flush=True)  # served
is_over.set()
