"""Allocates while Python shuts down, and has daemon threads that go on allocating without the GIL."""
import atexit
import ctypes
import os
import sys
import threading


class Last:
    def __del__(self, make=bytes):
        make(910000)  # in a destructor


def farewell():
    bytes(900000)  # at exit


def daemon():
    ctypes.CDLL(sys.argv[1]).allocate_for_ever(writer)


reader, writer = os.pipe()
for _ in range(3):
    threading.Thread(target=daemon, daemon=True).start()
    os.read(reader, 1)
atexit.register(farewell)
sys.last = Last()
