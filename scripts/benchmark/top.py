"""What a refresh of `top` costs, once the first has read a long recording."""
import json
import os
import subprocess
from typing import Iterator

from benchmark.measure import Bench, Job, Word, remove
from benchmark.results import Row, multiple

REFRESHES = 21
NEW_BLOCKS = 12  # the trickle touches two at most, and each is read a few times
# Ten million events, and then a trickle until its input ends.
PROGRAM = """
import select, sys
for number in range(5_000_000):
    bytes(number % 100 + 2)
print(flush=True)
kept = []
while not select.select([sys.stdin], [], [], 0.002)[0]:
    kept.append(bytes(100))
"""


def refresh(bench: Bench) -> Iterator[Row]:
    recording = bench.scratch / "recording"
    program = Job(["/usr/bin/python3", "-c", PROGRAM], {"PYTHONMALLOC": "malloc"})
    jobs = {"no ring": bench.recorded(program), "ring of 64M": bench.recorded(program, max_size="64M")}
    for name, job in jobs.items():
        remove(recording)
        with subprocess.Popen(job.command, env=os.environ | job.environment, stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE) as process:
            assert process.stdout and process.stdout.readline()
            top: list[Word] = [bench.libtrace, "top", recording, "--json", "--top", "1", "--interval", "20ms"]
            watches = [Job([*top, "--count", str(count)]) for count in (1, 2, REFRESHES + 1)]
            one, two, many = bench.cost(f"top, {name}", *watches)
            first, *later = (json.loads(line)["blocks_read"] for line in bench.last_output().splitlines())
        yield Row(f"A refresh of `top`, blocks read: {name}", str(max(later)), f"the first {first}",
                  target="what is new", met=max(later) <= NEW_BLOCKS)
        yield multiple(f"A refresh of `top`, CPU: {name}", (many.cpu - two.cpu) / (REFRESHES - 1), "reading it all",
                       one.cpu, None)
