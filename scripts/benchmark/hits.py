"""What `--record hits` costs a short run, a large program's start and a server, and how many lines it finds."""
from pathlib import Path
from typing import Iterator

from benchmark.code import CLANG_MODULES, duktape
from benchmark.measure import Bench, Job
from benchmark.results import Row, multiple
from benchmark.server import throughput_row

MOST_RUN_TIME = 1.08
LEAST_LINES = 0.99
LEAST_THROUGHPUT = 0.98


def lines_run(bench: Bench, recording: Path) -> set[tuple[str, int]]:
    files = bench.report("coverage", recording)["files"]
    return {(file["file"], line["line"]) for file in files for line in file["lines"] if line["count"]}


def on_duktape(bench: Bench) -> Iterator[Row]:
    job = duktape(bench)
    # The difference is small beside the noise of one run.
    native, ours = bench.cost("hits", job, bench.recorded(job, "hits", record="hits"), runs=5 * bench.runs)
    yield multiple("Hits, run time: duktape -O2", ours.wall, "native", native.wall, MOST_RUN_TIME)
    bench.run(bench.recorded(job, "counters", record="coverage"))
    counted = lines_run(bench, bench.scratch / "counters")
    marked = len(counted & lines_run(bench, bench.scratch / "hits"))
    yield Row("Hits, lines marked: duktape -O2", f"{marked:,}", f"counters {len(counted):,}",
              f"{marked / len(counted):.1%}", f"{LEAST_LINES:.0%}", marked >= LEAST_LINES * len(counted))


def at_start_up(bench: Bench) -> Iterator[Row]:
    job = Job(["clang", "--version"])
    ours, counters = bench.cost("the start of a large program",
                                *(bench.recorded(job, record=kind, modules=CLANG_MODULES)
                                  for kind in ("hits", "coverage")))
    yield multiple("Hits, start-up: clang and LLVM", ours.wall, "counters", counters.wall, None)


def on_redis(bench: Bench) -> Iterator[Row]:
    yield throughput_row(bench, "Hits, requests a second: redis", LEAST_THROUGHPUT, record="hits")


def hits(bench: Bench) -> Iterator[Row]:
    for part in (on_duktape, at_start_up, on_redis):
        yield from part(bench)
