"""As longest_gap.c, in a program with megabytes of code to measure."""
import os
import select
import time

longest, last = 0, time.monotonic_ns()
while True:
    is_asked = select.select([0], [], [], 0)[0]
    now = time.monotonic_ns()
    longest, last = max(longest, now - last), now
    if is_asked and not os.read(0, 1):
        break
    if is_asked:
        print(longest, flush=True)
        longest = 0
