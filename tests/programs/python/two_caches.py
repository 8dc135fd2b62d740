"""Fills two lists in turn, so that the collector's list runs to and fro between their items."""
import gc
import os


class Item:
    __slots__ = ("payload",)


def fill(first, second):
    # At their full size, so that no freed array still points to the items.
    first.extend(range(2000))  # first list
    second.extend(range(2000))  # second list
    for index in range(2000):
        one = Item()  # first item
        one.payload = bytes(900)  # first payload
        other = Item()  # second item
        other.payload = bytes(1000)  # second payload
        first[index], second[index] = one, other


# Then the list ends with the last item, which the interpreter's own variables point to.
gc.disable()
lists = [], []
print(0, flush=True)
while os.read(0, 100):
    fill(*lists)
    print(1, flush=True)
