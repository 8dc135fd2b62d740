"""Start-up, script runtimes and foreign files."""
import random
from typing import Iterator

from benchmark.measure import Bench, Job, remove
from benchmark.results import Row, multiple

STARTS = 300


def start_up(bench: Bench) -> Iterator[Row]:
    def repeated(variables: str) -> Job:
        loop = f"i=0; while [ $i -lt {STARTS} ]; do i=$((i + 1)); {variables} /bin/true; done"
        return Job(["sh", "-c", f"mkdir starts; {loop}"], output=bench.scratch / "starts")

    preload = f"LD_PRELOAD='{bench.build}/libtrace.so' LIBTRACE_DIR=starts/$i"
    native, ours = (cost.wall / STARTS * 1000 for cost in bench.cost("start-up", repeated(""), repeated(preload)))
    remove(bench.scratch / "starts")
    yield Row("Start-up and exit: /bin/true", f"{ours:.2f} ms", f"native {native:.2f} ms",
              f"+{ours - native:.2f} ms", "+1.5 ms", ours - native <= 1.5)


def lua(bench: Bench) -> Iterator[Row]:
    for interpreter in ("lua5.1", "lua5.3", "lua5.4", "luajit"):
        job = Job([interpreter, bench.sources / "tables_churn.lua"])
        native, ours = bench.cost(interpreter, job, bench.recorded(job, record="scripts"))
        yield multiple(f"Scripts, CPU: {interpreter}", ours.cpu, "native", native.cpu, 2)


def gjs(bench: Bench) -> Iterator[Row]:
    job = Job(["gjs", bench.sources / "glib_churn.js"])
    native, heap, ours, sampled = bench.cost(
        "gjs", job, bench.recorded(job), bench.recorded(job, record="scripts"),
        bench.recorded(job, record="scripts", sample="512k"))
    yield multiple("Scripts, CPU: gjs", ours.cpu, "native", native.cpu, None)
    yield multiple("Scripts, CPU: gjs, beside native stacks alone", ours.cpu, "--record heap", heap.cpu, None)
    yield multiple("Scripts, CPU: gjs, sampled", sampled.cpu, "native", native.cpu, 1.15)


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7f | 0x80]) + varint(value >> 7)


def memprof_file(repeats: int) -> bytes:
    """One Lua function whose 200 lines allocate 20,000 blocks, which are then freed, over and over."""
    function, choices = varint(0x7f12_3456_7000), random.Random(1)
    blocks = [varint(0x7f12_4000_0000 + 256 * index) + varint(choices.randrange(16, 256)) for index in range(20_000)]
    allocations = b"".join(b"\x09" + function + varint(choices.randrange(1, 201)) + block for block in blocks)
    frees = b"".join(b"\x06" + block for block in choices.sample(blocks, len(blocks)))
    symbols = b"ljs\x03\0\0\0\0" + function + b"\x08@app.lua\x01\x80"
    return symbols + b"ljm\x03\0\0\0" + (allocations + frees) * repeats + b"\x80"


def memprof(bench: Bench) -> Iterator[Row]:
    size = (bench.scratch / "memprof.bin").write_bytes(memprof_file(300))
    (ours,) = bench.cost("a memprof file", Job([bench.libtrace, "heap", "--format", "memprof", "memprof.bin"]))
    rate = size / ours.wall / 1e6
    yield Row("Reading a memprof file", f"{rate:.0f} MB/s", target="100 MB/s", met=rate >= 100)
