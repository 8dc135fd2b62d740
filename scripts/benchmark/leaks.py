"""Scans for leaks: of a large process that runs, and at exit."""
import json
import os
import subprocess
import sys
from typing import Iterator

from benchmark.measure import Bench, Job, remove
from benchmark.results import Row, megabytes, multiple, seconds

LIVE_BLOCKS, LOST_BLOCKS = 10_000_000, 5000  # of large_heap.c


def running(bench: Bench) -> Iterator[Row]:
    job = bench.recorded(Job([bench.compile("large_heap", bench.sources / "large_heap.c")]))
    recording = bench.scratch / "recording"
    remove(recording)
    with subprocess.Popen(job.command, env=os.environ | job.environment, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout and process.stdout.readline() == "ready\n"
        heap, report, scan = bench.cost("a scan of ten million blocks", Job([bench.libtrace, "heap", recording]),
                                        Job([bench.libtrace, "report", recording]),
                                        Job([bench.libtrace, "leaks", "--json", recording]))
        lost = json.loads(bench.last_output())["totals"]["lost_blocks"]
        pause = float(process.communicate()[0])
    if not LOST_BLOCKS * 0.99 <= lost <= LOST_BLOCKS:
        sys.exit(f"the scan found {lost} lost blocks of {LOST_BLOCKS}")
    yield Row("Scan of 10 million blocks: longest pause", seconds(pause), target="50 ms", met=pause <= 0.05)
    yield multiple("Scan of 10 million blocks: time", scan.wall, "heap", heap.wall, 5)
    for name, cost in ("heap", heap), ("report", report), ("leaks", scan):
        yield Row(f"The decoder's memory for each live block: `{name}`", f"{cost.memory / LIVE_BLOCKS:.1f} B",
                  f"{megabytes(cost.memory)} in all", target="40 B", met=cost.memory <= 40 * LIVE_BLOCKS)


def at_exit(bench: Bench) -> Iterator[Row]:
    jobs = {"10 million blocks": Job([bench.compile("large_heap", bench.sources / "large_heap.c")]),
            "python": Job(["/usr/bin/python3", "-c", "import json"])}
    for name, job in jobs.items():
        heap, leaks = bench.cost(f"a scan at exit: {name}", bench.recorded(job), bench.recorded(job, record="leaks"))
        yield multiple(f"Scan at exit, CPU: {name}", leaks.cpu, "heap alone", heap.cpu, None)


def scans(bench: Bench) -> Iterator[Row]:
    yield from running(bench)
    yield from at_exit(bench)
