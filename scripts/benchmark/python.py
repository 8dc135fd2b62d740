"""Python's lines under pymalloc, beside tracemalloc and, if it is on PATH, memray."""
import shutil
from pathlib import Path
from typing import Iterator

from benchmark.measure import Bench, Job, size_on_disk
from benchmark.results import Row, megabytes, multiple

CPU = "Python's lines, CPU"


def beside_memray(bench: Bench, memray: Path) -> Iterator[Row]:
    """memray runs only in the Python that it was installed for, so we do too."""
    interpreter, script = memray.with_name("python3"), bench.sources / "objects.py"
    capture = bench.scratch / "memray.bin"

    def peer(*flags: str) -> Job:
        return Job([interpreter, "-m", "memray", "run", "-q", *flags, "-o", capture, script], output=capture)

    ours, partial, whole = bench.cost("memray", bench.recorded(Job([interpreter, script]), record="scripts"), peer(),
                                      peer("--native", "--trace-python-allocators"))
    yield multiple(f"{CPU}: beside memray without small objects", ours.cpu, "memray", partial.cpu, None)
    yield multiple(f"{CPU}: beside memray with every allocation", ours.cpu, "memray", whole.cpu, None)
    yield multiple("Python's lines, disk: every allocation", size_on_disk(bench.scratch / "recording"), "memray",
                   size_on_disk(capture), None, megabytes)


def python(bench: Bench) -> Iterator[Row]:
    job = Job(["/usr/bin/python3", bench.sources / "objects.py"])
    native, every, sampled, tracemalloc = bench.cost(
        "Python", job, bench.recorded(job, record="scripts"),
        bench.recorded(job, "sampled", record="scripts", sample="512K"), Job(job.command, {"PYTHONTRACEMALLOC": "1"}))
    bench.report("heap", bench.scratch / "recording")
    yield multiple(f"{CPU}: every allocation", every.cpu, "native", native.cpu, 2.5)
    yield multiple(f"{CPU}: sampled", sampled.cpu, "native", native.cpu, 1.15)
    yield multiple(f"{CPU}: beside tracemalloc with one frame", every.cpu, "tracemalloc", tracemalloc.cpu, None)
    if memray := shutil.which("memray"):
        yield from beside_memray(bench, Path(memray))
