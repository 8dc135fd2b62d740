"""What recording costs a server: redis's throughput and latency, over a Unix socket."""
import contextlib
import csv
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Iterable, Iterator, NamedTuple, Optional

from benchmark.measure import TIME_LIMIT_SECONDS, Bench, Job, remove
from benchmark.results import Row

REQUESTS, TURNS = 25_000, 6
LEAST_THROUGHPUT_WITH_HEAP, LEAST_THROUGHPUT_WITH_CALLS = 0.92, 0.85


class Server(NamedTuple):
    socket: Path
    pid: int


class Service(NamedTuple):
    rate: float  # requests a second
    p99_ms: float
    cpu_us: float  # of the server's main thread, for each request


def redis_job(socket: str = "redis.socket") -> Job:
    return Job(["redis-server", "--port", "0", "--unixsocket", socket, "--save", ""])


@contextlib.contextmanager
def serving(bench: Bench, job: Job) -> Iterator[Server]:
    socket = bench.scratch / job.command[job.command.index("--unixsocket") + 1]
    remove(socket)
    if job.output:
        remove(job.output)
    with subprocess.Popen(job.command, env=os.environ | job.environment, cwd=bench.scratch,
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not socket.exists() and server.poll() is None:
                time.sleep(0.01)
            yield Server(socket, server.pid)
        finally:
            server.terminate()


def cpu_ns(server: Server) -> int:
    return int(Path(f"/proc/{server.pid}/schedstat").read_text().split()[0])


def load(server: Server) -> Service:
    before = cpu_ns(server)
    table = subprocess.check_output(["redis-benchmark", "-s", server.socket, "-t", "set", "-d", "1000", "-r", "50000",
                                     "--csv", "-n", str(REQUESTS)], text=True, timeout=TIME_LIMIT_SECONDS)
    (result,) = csv.DictReader(table.splitlines())
    return Service(float(result["rps"]), float(result["p99_latency_ms"]), (cpu_ns(server) - before) / REQUESTS / 1e3)


def median_service(services: Iterable[Service]) -> Service:
    return Service._make(statistics.median(values) for values in zip(*services))


def compare(bench: Bench, title: str, **settings: str) -> tuple[Service, Service, Service]:
    """The medians of a native server, of a recorded one, and of their ratios. The two take short loads in turns, as
    the machine's speed drifts by more than a few percent in a long one."""
    print(f"measuring {title}", file=sys.stderr)
    turns = []
    for _ in range(3 * bench.runs):
        with serving(bench, redis_job("native.socket")) as native, \
                serving(bench, bench.recorded(redis_job(), **settings)) as ours:
            for order in [(native, ours), (ours, native)] * TURNS:
                services = {server: load(server) for server in order}
                ratios = Service(*(mine / base for base, mine in zip(services[native], services[ours])))
                turns.append((services[native], services[ours], ratios))
    base, recorded, ratio = (median_service(column) for column in zip(*turns))
    return base, recorded, ratio


def rate_row(title: str, least: Optional[float], native: Service, ours: Service, ratio: Service) -> Row:
    row = Row(title, f"{ours.rate:,.0f}", f"native {native.rate:,.0f}", f"{ratio.rate:.3f}x")
    if least:
        row.target, row.met = f"{least}x", ratio.rate >= least
    return row


def throughput_row(bench: Bench, title: str, least: float, **settings: str) -> Row:
    return rate_row(title, least, *compare(bench, title, **settings))


def heap_rows(bench: Bench, name: str, least: Optional[float], **settings: str) -> Iterator[Row]:
    """With the server's CPU, as it is often the client that limits throughput."""
    native, ours, ratio = compare(bench, f"redis, {name}", **settings)
    yield rate_row(f"redis, requests a second: {name}", least, native, ours, ratio)
    yield Row(f"redis, 99th percentile: {name}", f"{ours.p99_ms:.2f} ms", f"native {native.p99_ms:.2f} ms",
              f"{ratio.p99_ms:.2f}x")
    yield Row(f"redis, CPU for a request: {name}", f"{ours.cpu_us:.2f} µs", f"native {native.cpu_us:.2f} µs",
              f"{ratio.cpu_us:.2f}x")


def redis(bench: Bench) -> Iterator[Row]:
    yield from heap_rows(bench, "ring of 16M", LEAST_THROUGHPUT_WITH_HEAP, max_size="16M")
    yield from heap_rows(bench, "ring of 16M, sampled at 512K", None, max_size="16M", sample="512K")
    yield throughput_row(bench, "redis, requests a second: calls in a ring of 16M, --min-time 10us, --keep-slowest",
                         LEAST_THROUGHPUT_WITH_CALLS, record="calls", max_size="16M", min_time="10us",
                         keep_slowest="processCommand")
