"""Uses up a ring's room for stacks, and then leaks from deep inside the standard library."""
import copy
import os


def wander(path):
    if path < 2:
        return bytes(100 + path)
    if path % 2:
        return wander(path // 2)
    return wander(path // 2)


for path in range(1 << 17):
    wander(path)
nested = [[[[[[bytearray(1 << 20)]]]]]]
kept = [copy.deepcopy(nested) for _ in range(20)]  # late
os._exit(0)
