"""Python's lines under pymalloc, beside tracemalloc and, if it is on PATH, memray."""
import shutil
from pathlib import Path
from typing import Iterator

from benchmark.measure import Bench, Job, size_on_disk
from benchmark.results import Row, megabytes, multiple

SYSTEM_PYTHON = Path("/usr/bin/python3")


def python(bench: Bench) -> Iterator[Row]:
    """memray runs only in the Python that it was installed for, so with memray all use that one."""
    memray = shutil.which("memray")
    interpreter = Path(memray).with_name("python3") if memray else SYSTEM_PYTHON
    script, capture = bench.sources / "objects.py", bench.scratch / "memray.bin"
    job = Job([interpreter, script])
    ours = bench.recorded(job, record="scripts")
    peers = {"tracemalloc, one frame": Job([interpreter, "-X", "tracemalloc", script])}
    if memray:
        for name, flags in [("memray, without small objects", ""),
                            ("memray, every allocation", "--native --trace-python-allocators")]:
            peers[name] = Job([interpreter, *f"-m memray run -q {flags} -o".split(), capture, script], output=capture)
    native, every, sampled, *others = bench.best(
        "Python", job, ours, bench.recorded(job, "sampled", record="scripts", sample="512K"), *peers.values())
    bench.report("heap", bench.scratch / "recording")
    yield multiple("Python's lines, CPU: every allocation", every.cpu, "native", native.cpu, 2.5)
    yield multiple("Python's lines, CPU: sampled", sampled.cpu, "native", native.cpu, 1.15)
    for name, cost in zip(peers, others):
        yield multiple(f"Python's lines, CPU: every allocation, beside {name}", every.cpu, name.split(",")[0],
                       cost.cpu, None)
    if memray:
        yield multiple("Python's lines, disk: every allocation", size_on_disk(bench.scratch / "recording"), "memray",
                       size_on_disk(capture), None, megabytes)
