"""How long attaching stops a thread, and what an attached recording costs beside a preloaded one."""
import os
import statistics
import subprocess
import sys
from typing import Iterator, Sequence

from benchmark.measure import Bench, Job, Word, remove
from benchmark.results import Row, multiple

PAUSE_TARGET_MS = 20


def attach_to(bench: Bench, pid: int, *flags: str) -> None:
    remove(bench.scratch / "recording")
    subprocess.run([bench.libtrace, "attach", "-o", bench.scratch / "recording", *flags, str(pid)], check=True,
                   stdout=subprocess.DEVNULL)


def detach(bench: Bench) -> None:
    subprocess.run([bench.libtrace, "control", bench.scratch / "recording", "detach"], check=True,
                   stdout=subprocess.DEVNULL)


def longest_gap_ms(bench: Bench, command: Sequence[Word], *flags: str) -> float:
    """That a busy thread sees in a first attach and its detach. Where it is alone, it is the one borrowed."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as target:
        assert target.stdin and target.stdout
        print(file=target.stdin, flush=True)
        target.stdout.readline()
        attach_to(bench, target.pid, *flags)
        detach(bench)
        return int(target.communicate("\n")[0]) / 1e6


def cpu_of(bench: Bench, job: Job, script: str, attaches: bool) -> float:
    """The job reads its work from its input, so it does none before the attach."""
    remove(bench.scratch / "recording")
    process = subprocess.Popen(job.command, env=os.environ | job.environment, cwd=bench.scratch, text=True,
                               stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    assert process.stdin
    if attaches:
        attach_to(bench, process.pid)
    with process.stdin:
        process.stdin.write((bench.sources / script).read_text())
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode != 0:
        sys.exit(f"{job.command} failed")
    return float(usage.ru_utime + usage.ru_stime)


def attach(bench: Bench) -> Iterator[Row]:
    print("measuring attach", file=sys.stderr)
    small = bench.compile("longest_gap", "-pthread", bench.sources / "longest_gap.c")
    large: list[Word] = ["/usr/bin/python3", bench.sources / "longest_gap.py"]
    cases: list[tuple[str, list[Word], list[str]]] = [
        ("1 thread", [small, "0"], []), ("1,001 threads", [small, "1000"], []),
        ("hits in python", large, ["--record", "hits"]),
        ("one function's calls in python", large, ["--functions", "PyObject_Vectorcall"]),
        ("scripts in python", large, ["--record", "scripts"])]
    for name, command, flags in cases:
        gap = max(longest_gap_ms(bench, command, *flags) for _ in range(bench.runs))
        yield Row(f"Attach, longest pause: {name}", f"{gap:.1f} ms", target=f"{PAUSE_TARGET_MS} ms",
                  met=gap <= PAUSE_TARGET_MS)
    for name, job, script in [("python", Job(["/usr/bin/python3", "-"], {"PYTHONMALLOC": "malloc"}), "objects.py"),
                              ("sqlite", Job(["sqlite3", ":memory:"]), "orders.sql")]:
        rounds = [(cpu_of(bench, job, script, True), cpu_of(bench, bench.recorded(job), script, False))
                  for _ in range(bench.runs)]
        attached, preloaded = (statistics.median(costs) for costs in zip(*rounds))
        yield multiple(f"Attach, CPU: {name}", attached, "preloaded", preloaded, 1.1)
