"""Loses native blocks and objects, keeps others, and leaves garbage and full free lists. "now" skips the shutdown."""
import asyncio
import ctypes
import decimal
import gc
import os
import sys

libc = ctypes.CDLL(None)
cache = {}


def handle(number):
    cache[number] = "x" * (100 + number % 2)  # cached
    cycle = [(number / 3, {"a": decimal.Decimal(number)}), sys.intern(f"name{number}")]
    cycle.append(cycle)


def lose(number):
    """Comes last, or later objects would have leftover copies of these pointers."""
    libc.malloc(777)  # native
    reply = bytes(300 + number % 2)  # one reference too many
    ctypes.pythonapi.Py_IncRef(ctypes.c_void_p(id(reply)))


gc.disable()
asyncio.run(asyncio.sleep(0))
for number in range(200):
    handle(number)
for number in range(200):
    lose(number)
if sys.argv[1:] == ["now"]:
    os._exit(0)
