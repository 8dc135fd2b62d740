"""Python calls C, which calls Python. The frames of both come in their true order.

`qsort_r` is used as glibc's `qsort` only jumps to it, and so leaves no frame.
"""
import ctypes

from ending import finish

libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p
IntPointer = ctypes.POINTER(ctypes.c_int)
Comparison = ctypes.CFUNCTYPE(ctypes.c_int, IntPointer, IntPointer, ctypes.c_void_p)
notes = {}
blocks = {}


def remember(value):
    if value not in notes:
        notes[value] = bytes(2000 + value)  # expect traced callers=remember,compare,qsort_r,sort_row,main


def compare(left, right, _):
    remember(left[0])
    remember(right[0])
    return left[0] - right[0]


def sort_row(values):
    row = (ctypes.c_int * len(values))(*values)
    libc.qsort_r(row, len(row), 4, Comparison(compare), None)
    return list(row)


def inner_order(left, right, _):
    key = min(left[0], right[0])
    if key not in blocks:
        blocks[key] = libc.malloc(6007)  # expect native=234273 size=6007 callers=qsort_r,outer_order,qsort_r,sort_twice
    return left[0] - right[0]


def outer_order(left, right, _):
    for value in left[0], right[0]:
        if value < 39:
            libc.qsort_r((ctypes.c_int * 2)(value + 1, value), 2, 4, Comparison(inner_order), None)
    return right[0] - left[0]


def sort_twice():
    row = (ctypes.c_int * 40)(*range(40))
    libc.qsort_r(row, len(row), 4, Comparison(outer_order), None)
    return list(row)


def weight(word):
    """The interpreter's own C code is the caller here."""
    notes[word] = word * 100  # expect traced callers=weight,rank,main
    return -len(word), word


def rank():
    return sorted(map(str, range(1000)), key=weight)


def main():
    print(sort_row([i * 37 % 151 for i in range(151)])[:4], sort_twice()[:4], rank()[:2])
    return bytes(260000 + len(blocks))  # expect traced callers=main


afterwards = main()
print(len(notes), len(blocks))
finish()
