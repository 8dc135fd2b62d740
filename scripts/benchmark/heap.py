"""Recording and decoding the heap, beside heaptrack."""
from pathlib import Path
from typing import Iterator

from benchmark.measure import Bench, Job, size_on_disk
from benchmark.results import Row, bytes_per_event, fraction_of_peer, megabytes, multiple, seconds

INTERPRETER = "/usr/lib/heaptrack/libexec/heaptrack_interpret"
MEMORY_TARGET = 16_000_000
HEAPTRACK_DIVISORS = {"python": 16, "sqlite": 16, "clang": 8, "storm": 12}
SAMPLED_TARGETS = {"python": 1.05, "sqlite": 1.03, "clang": 1.03}
RING_TARGETS = {"python": 1.2}


def storm(bench: Bench, threads: int = 1, allocations: int = 5_000_000) -> Job:
    program = bench.compile("alloc_storm", "-fno-optimize-sibling-calls", "-pthread", bench.sources / "alloc_storm.c")
    return Job([program, str(threads), str(allocations // threads)])


def clang(bench: Bench) -> Job:
    return Job(["clang++", "-O1", "-c", bench.sources / "templates.cc", "-o", "/dev/null"])


def workloads(bench: Bench) -> dict[str, Job]:
    jobs = {
        "python": Job(["/usr/bin/python3", bench.sources / "objects.py"], {"PYTHONMALLOC": "malloc"}),
        "sqlite": Job(["sqlite3", ":memory:", f".read '{bench.sources / 'orders.sql'}'"]),
        "clang": clang(bench),
        "storm": storm(bench),
    }
    return {name: job for name, job in jobs.items() if not bench.workloads or name in bench.workloads}


def heaptrack(bench: Bench, job: Job, raw: bool) -> Job:
    output = bench.scratch / ("peer.raw.zst" if raw else "peer.zst")
    return job.under("heaptrack", *["--raw"] * raw, "-o", bench.scratch / "peer", output=output)


def report_time(bench: Bench, name: str, job: Job, recording: Path) -> Row:
    bench.run(heaptrack(bench, job, raw=True))
    pipeline = f"zstd -dc peer.raw.zst | {INTERPRETER} | zstd -c > decoded.zst && heaptrack_print decoded.zst"
    ours, peer = bench.cost(f"the heap report of {name}", Job([bench.libtrace, "heap", recording]),
                            Job(["bash", "-o", "pipefail", "-c", pipeline]))
    return fraction_of_peer(f"`heap` report: {name}", ours.wall, "heaptrack", peer.wall, 2)


def every_allocation(bench: Bench) -> Iterator[Row]:
    recording = bench.scratch / "recording"
    for name, job in workloads(bench).items():
        # On storm, heaptrack's interpreter runs away with all the memory there is.
        peer_job = heaptrack(bench, job, raw=name == "storm")
        native, ours, peer = bench.cost(name, job, bench.recorded(job), peer_job)
        yield fraction_of_peer(f"Heap, added CPU: {name} (native {seconds(native.cpu)})", ours.cpu - native.cpu,
                               "heaptrack", peer.cpu - native.cpu, HEAPTRACK_DIVISORS[name])

        assert peer_job.output
        yield bytes_per_event(name, size_on_disk(recording), bench.report("info", recording)["events"]["heap"],
                              "heaptrack", size_on_disk(peer_job.output), {"storm": None, "clang": 4}.get(name, 1))

        memory = Row(f"Recorder's memory: {name}", megabytes(ours.memory - native.memory))
        if name != "clang":  # whose distinct stacks are most of it
            memory.target, memory.met = "16 MB", ours.memory - native.memory <= MEMORY_TARGET
        yield memory
        if name != "storm":
            yield report_time(bench, name, job, recording)


def two_threads(bench: Bench) -> Iterator[Row]:
    one, two = storm(bench, 1), storm(bench, 2)
    native_one, ours_one, native_two, ours_two = bench.cost(
        "storm in two threads", one, bench.recorded(one), two, bench.recorded(two))
    yield multiple("Heap, added CPU: storm in 2 threads", ours_two.cpu - native_two.cpu,
                   "1 thread", ours_one.cpu - native_one.cpu, 1.5)


def sampled(bench: Bench) -> Iterator[Row]:
    for name, job in workloads(bench).items():
        # More runs, as the difference is small beside the noise.
        native, ours = bench.cost(f"{name}, sampled", job, bench.recorded(job, sample="512K"), runs=3 * bench.runs)
        yield multiple(f"Sampled at 512K, CPU: {name}", ours.cpu, "native", native.cpu, SAMPLED_TARGETS.get(name))


def longest_pause(bench: Bench, job: Job) -> float:
    pauses = []
    for _ in range(bench.runs):
        bench.run(job)
        pauses.append(float(bench.last_output().split()[-1]))
    return min(pauses)


def ring(bench: Bench) -> Iterator[Row]:
    for name, job in workloads(bench).items():
        plain, bounded = bench.cost(f"{name} in a ring", bench.recorded(job), bench.recorded(job, max_size="64M"))
        yield multiple(f"Ring of 64M, CPU: {name}", bounded.cpu, "no ring", plain.cpu, RING_TARGETS.get(name))
    meter = Job([bench.compile("pause_meter", bench.sources / "pause_meter.c")])
    yield multiple("Longest pause: ring of 16M", longest_pause(bench, bench.recorded(meter, max_size="16M")),
                   "no ring", longest_pause(bench, bench.recorded(meter)), None, lambda value: f"{value * 1e3:.2f} ms")


def decode_scale(bench: Bench) -> Iterator[Row]:
    for name, allocations in (("short", 5_000_000), ("long", 50_000_000)):
        bench.run(bench.recorded(storm(bench, 1, allocations), name))
    reports = (Job([bench.libtrace, "heap", name]) for name in ("short", "long"))
    short, long = bench.cost("ten times the events", *reports)
    yield multiple("Ten times the events: decode time", long.wall, "once", short.wall, 11)
    yield multiple("Ten times the events: decode memory", long.memory, "once", short.memory, 1.2, megabytes)
