"""Calls beside uftrace, and coverage beside gcov."""
from pathlib import Path
from typing import Iterator

from benchmark.heap import clang
from benchmark.measure import Bench, Job, Word, remove, size_on_disk
from benchmark.results import Row, bytes_per_event, fraction_of_peer, megabytes, multiple, seconds

DUKTAPE = Path("/usr/share/duktape")
CLANG_MODULES = "*clang*,libLLVM*"
COARSE_FUNCTIONS = "duk_eval_raw,duk_bi_json_*_helper,duk_bi_array_prototype_sort,duk_heap_mark_and_sweep"


def duktape(bench: Bench, name: str = "duk_host", *flags: Word) -> Job:
    program = bench.compile(name, *flags, f"-I{DUKTAPE}", bench.sources / "duk_host.c", DUKTAPE / "duktape.c", "-lm")
    return Job([program, bench.sources / "duk_work.js"])


def beside_uftrace(bench: Bench, name: str, job: Job, ours_job: Job, flags: list[str], divisor: float) -> Iterator[Row]:
    recording, data = bench.scratch / "recording", bench.scratch / "uftrace.data"
    peer_job = job.under("uftrace", "record", "-d", data, *flags, "--no-libcall", output=data)
    native, ours, peer = bench.cost(f"calls, {name}", job, ours_job, peer_job)
    yield fraction_of_peer(f"Calls, added CPU: {name} (native {seconds(native.cpu)})", ours.cpu - native.cpu,
                           "uftrace", peer.cpu - native.cpu, divisor)
    yield bytes_per_event(f"calls, {name}", size_on_disk(recording),
                          bench.report("info", recording)["events"]["calls"], "uftrace", size_on_disk(data), 2)
    ours, peer = bench.cost(f"the calls report, {name}", Job([bench.libtrace, "calls", recording]),
                            Job(["uftrace", "report", "--no-pager", "-d", data]))
    yield fraction_of_peer(f"`calls` report: {name}", ours.wall, "uftrace", peer.wall, 12)
    remove(data)


def instrumented_calls(bench: Bench) -> Iterator[Row]:
    job = Job([bench.compile("call_storm", "-finstrument-functions", bench.sources / "call_storm.c"), "32"])
    yield from beside_uftrace(bench, "instrumented", job, bench.recorded(job), [], 5)


def rewritten_calls(bench: Bench) -> Iterator[Row]:
    job = duktape(bench)
    # uftrace crashes on duktape without -e.
    yield from beside_uftrace(bench, "duktape", job, bench.recorded(job, record="calls"), ["-e", "-P", "."], 4.4)
    plain, ring = bench.cost("calls under a ring", bench.recorded(job, record="calls"),
                             bench.recorded(job, record="calls", max_size="64M"))
    yield multiple("Calls, CPU: duktape, in a ring of 64M", ring.cpu, "no ring", plain.cpu, 1.2)


def same_counts(bench: Bench) -> Row:
    """duktape's work depends on the time and on its addresses, so both are fixed here."""
    job = duktape(bench, "duk_host_fixed", bench.sources / "fixed_time.c")
    counts = []
    for settings in {"record": "calls"}, {"min_time": "10us"}:
        bench.run(bench.recorded(job.under("setarch", "-R"), **settings))
        rows = bench.report("calls", bench.scratch / "recording", "--top", "0")["rows"]
        counts.append({row["function"]: row["calls"] for row in rows if "duk" in row["function"]})
    whole, ours = counts
    return Row("Calls, counts: duktape, --min-time 10us", f"{sum(ours.values()):,}",
               f"every call {sum(whole.values()):,}", "", "the same", ours == whole)


def fewer_calls(bench: Bench) -> Iterator[Row]:
    job = duktape(bench)
    bench.run(bench.recorded(job, "whole", record="calls"))
    native, counted, chosen = bench.cost("calls, recording less", job, bench.recorded(job, "counted", min_time="10us"),
                                         bench.recorded(job, "chosen", functions=COARSE_FUNCTIONS), runs=3 * bench.runs)
    yield multiple("Calls, CPU: duktape, --min-time 10us", counted.cpu, "native", native.cpu, 2.5)
    yield multiple("Calls, CPU: duktape, --functions", chosen.cpu, "native", native.cpu, 1.05)
    whole, ours = (size_on_disk(bench.scratch / name) for name in ("whole", "counted"))
    yield Row("Calls, disk: duktape, --min-time 10us", megabytes(ours), f"every call {megabytes(whole)}",
              f"1/{whole / ours:.0f}", "1/50", 50 * ours <= whole)
    yield same_counts(bench)


def library_calls(bench: Bench) -> Iterator[Row]:
    job = Job([bench.compile("library_storm", bench.sources / "library_storm.c")])
    data = bench.scratch / "uftrace.data"
    native, ours, peer = bench.cost("library calls", job, bench.recorded(job, record="libcalls"),
                                    job.under("uftrace", "record", "-d", data, "--force", output=data))
    yield fraction_of_peer(f"Library calls, added CPU (native {seconds(native.cpu)})", ours.cpu - native.cpu,
                           "uftrace", peer.cpu - native.cpu, 3)
    remove(data)


def coverage(bench: Bench) -> Iterator[Row]:
    job = duktape(bench)
    native, ours, gcov = bench.cost("coverage", job, bench.recorded(job, record="coverage"),
                                    duktape(bench, "duk_host_gcov", "--coverage"), runs=3 * bench.runs)
    row = multiple("Coverage, CPU: duktape -O2", ours.cpu, "native", native.cpu, 1.45)
    row.beside += f", gcov {seconds(gcov.cpu)}"
    yield row
    yield from large_program(bench)


def large_program(bench: Bench) -> Iterator[Row]:
    """The first process fills the cache, and the later ones use it."""
    cache = bench.scratch / "cache"
    job = bench.recorded(Job(["clang", "--version"]), record="coverage", modules=CLANG_MODULES, cache=str(cache))
    first = bench.run(job)
    native, later = bench.cost("coverage of a large program", clang(bench), job)
    remove(cache)
    for which, cost, cpu_limit, memory_limit in ("first", first, None, None), ("later", later, 0.25, 300e6):
        yield multiple(f"Coverage, CPU: clang --version, {which} start", cost.cpu, "the clang workload", native.cpu,
                       cpu_limit)
        row = Row(f"Coverage, memory: clang --version, {which} start", megabytes(cost.memory))
        if memory_limit:
            row.target, row.met = megabytes(memory_limit), cost.memory <= memory_limit
        yield row
