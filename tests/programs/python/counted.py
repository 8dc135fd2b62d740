"""Small and large blocks in known numbers. With "hooks", under hooks of its own, whose findings it prints."""
import collections
import sys
import tracemalloc

COUNT = 1000
small, large = [None] * COUNT, [None] * COUNT
indices = list(range(COUNT))
events = collections.Counter()


def fill(size):
    for i in indices:
        small[i] = bytes(size)  # small


def fill_large(size):
    for i in indices:
        large[i] = bytes(size)  # large


def hook(frame, event, argument):
    events[event] += 1
    return hook


if sys.argv[1:] == ["hooks"]:
    tracemalloc.start()
    sys.settrace(hook)
    sys.setprofile(hook)
    fill(167)
    sys.setprofile(None)
    sys.settrace(None)
    print(sorted(events.items()), tracemalloc.get_object_traceback(small[-1]))
    tracemalloc.stop()
else:
    fill(167)
fill_large(4967)
