"""What recording costs a server: redis's throughput and latency, over a Unix socket."""
import contextlib
import csv
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Iterator

from benchmark.measure import TIME_LIMIT_SECONDS, Bench, Job, remove
from benchmark.results import Row

REQUESTS = 300_000
SHORT_REQUESTS, TURNS = 25_000, 6
LEAST_THROUGHPUT_WITH_CALLS = 0.85


def redis_job(socket: str = "redis.socket") -> Job:
    return Job(["redis-server", "--port", "0", "--unixsocket", socket, "--save", ""])


@contextlib.contextmanager
def serving(bench: Bench, job: Job) -> Iterator[Path]:
    """The socket of a server that listens."""
    socket = bench.scratch / job.command[job.command.index("--unixsocket") + 1]
    remove(socket)
    if job.output:
        remove(job.output)
    with subprocess.Popen(job.command, env=os.environ | job.environment, cwd=bench.scratch,
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not socket.exists() and server.poll() is None:
                time.sleep(0.01)
            yield socket
        finally:
            server.terminate()


def load(socket: Path, requests: int) -> tuple[float, float]:
    """Requests a second, and the 99th percentile of their latency in milliseconds."""
    table = subprocess.check_output(["redis-benchmark", "-s", socket, "-t", "set", "-d", "1000", "-r", "50000", "--csv",
                                     "-n", str(requests)], text=True, timeout=TIME_LIMIT_SECONDS)
    (result,) = csv.DictReader(table.splitlines())
    return float(result["rps"]), float(result["p99_latency_ms"])


def serve(bench: Bench, job: Job) -> tuple[float, float]:
    with serving(bench, job) as socket:
        return load(socket, REQUESTS)


def throughput_row(bench: Bench, title: str, least: float, **settings: str) -> Row:
    """Two servers take short loads in turns, as the machine's speed drifts by more than a few percent in a long one."""
    print(f"measuring {title}", file=sys.stderr)
    pairs = []
    for _ in range(3 * bench.runs):
        with serving(bench, redis_job("native.socket")) as native, \
                serving(bench, bench.recorded(redis_job(), **settings)) as ours:
            for order in [(native, ours), (ours, native)] * TURNS:
                rates = {socket: load(socket, SHORT_REQUESTS)[0] for socket in order}
                pairs.append((rates[native], rates[ours], rates[ours] / rates[native]))
    native_rate, our_rate, ratio = (statistics.median(column) for column in zip(*pairs))
    return Row(title, f"{our_rate:,.0f}", f"native {native_rate:,.0f}", f"{ratio:.3f}x", f"{least}x", ratio >= least)


def redis(bench: Bench) -> Iterator[Row]:
    native = redis_job()
    jobs = {"native": native,
            "ring of 16M": bench.recorded(native, max_size="16M"),
            "ring of 16M, sampled at 512K": bench.recorded(native, max_size="16M", sample="512K")}
    print("measuring redis", file=sys.stderr)
    rounds = [[serve(bench, job) for job in jobs.values()] for _ in range(bench.runs)]
    (base_rate, base_p99), *recorded = ((max(rate for rate, _ in runs), min(p99 for _, p99 in runs))
                                        for runs in zip(*rounds))
    for name, (rate, p99) in zip(list(jobs)[1:], recorded):
        yield Row(f"redis, requests a second: {name}", f"{rate:,.0f}", f"native {base_rate:,.0f}",
                  f"{rate / base_rate:.2f}x")
        yield Row(f"redis, 99th percentile: {name}", f"{p99:.2f} ms", f"native {base_p99:.2f} ms",
                  f"{p99 / base_p99:.2f}x")
    yield throughput_row(bench, "redis, requests a second: calls in a ring of 16M, --min-time 10us, --keep-slowest",
                         LEAST_THROUGHPUT_WITH_CALLS, record="calls", max_size="16M", min_time="10us",
                         keep_slowest="processCommand")
