"""What recording costs a server: redis's throughput and latency, over a Unix socket."""
import csv
import os
import subprocess
import sys
import time
from typing import Iterator

from benchmark.measure import TIME_LIMIT_SECONDS, Bench, Job, remove
from benchmark.results import Row

REQUESTS = 300_000


def serve(bench: Bench, job: Job) -> tuple[float, float]:
    """Requests a second, and the 99th percentile of their latency in milliseconds."""
    socket = bench.scratch / "redis.socket"
    remove(socket)
    if job.output:
        remove(job.output)
    with subprocess.Popen(job.command, env=os.environ | job.environment, cwd=bench.scratch,
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not socket.exists() and server.poll() is None:
                time.sleep(0.01)
            load = ["redis-benchmark", "-s", str(socket), "-t", "set", "-d", "1000", "-r", "50000", "--csv"]
            table = subprocess.check_output([*load, "-n", str(REQUESTS)], text=True, timeout=TIME_LIMIT_SECONDS)
        finally:
            server.terminate()
    (result,) = csv.DictReader(table.splitlines())
    return float(result["rps"]), float(result["p99_latency_ms"])


def redis(bench: Bench) -> Iterator[Row]:
    native = Job(["redis-server", "--port", "0", "--unixsocket", "redis.socket", "--save", ""])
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
