"""Attaches to real servers and detaches again, many times, while their clients count failed requests."""
import contextlib
import os
import pwd
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any, Callable, Iterator, Sequence

from benchmark.attach import attach_to, detach
from benchmark.measure import Bench, Word
from benchmark.results import Row

CYCLES = 200

# Makes some requests, and returns how many were served and how many failed.
Load = Callable[[], tuple[int, int]]

NGINX_CONFIGURATION = """daemon off; worker_processes 2; pid nginx.pid; error_log stderr; events {}
http { access_log off; client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
       uwsgi_temp_path temp; scgi_temp_path temp; server { listen unix:%s; location / { return 200 hello; } } }
"""


@contextlib.contextmanager
def serving(command: Sequence[Word], address: Path, ending: int = signal.SIGTERM, **options: Any) -> Iterator[int]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as server:
        try:
            while not address.exists() and server.poll() is None:
                time.sleep(0.01)
            time.sleep(1)
            yield server.pid
        finally:
            server.send_signal(ending)


def http_load(address: Path) -> tuple[int, int]:
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(30)
            connection.connect(str(address))
            connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
            is_served = connection.makefile("rb").read().split()[1:2] == [b"200"]
    except OSError:
        is_served = False
    return is_served, not is_served


def cycle(bench: Bench, name: str, pid: int, load: Load, clients: int = 1,
          turns: Sequence[Sequence[str]] = ((),)) -> Row:
    """`turns` are the flags of one attach after another."""
    print(f"attaching to {name}", file=sys.stderr)
    results: list[tuple[int, int]] = []
    is_over = threading.Event()

    def keep_loading() -> None:
        while not is_over.is_set():
            results.append(load())

    threads = [threading.Thread(target=keep_loading) for _ in range(clients)]
    for thread in threads:
        thread.start()
    try:
        for number in range(CYCLES):
            attach_to(bench, pid, "--tree", *turns[number % len(turns)])
            detach(bench)
    finally:
        is_over.set()
        for thread in threads:
            thread.join()
    served, failed = (sum(counts) for counts in zip(*results))
    return Row(f"Failed requests in {CYCLES} attaches: {name}", str(failed), f"{served:,} served", target="0",
               met=failed == 0 < served)


def redis(bench: Bench) -> Row:
    address, requests = bench.scratch / "redis.socket", 20000

    def load() -> tuple[int, int]:
        done = subprocess.run(["redis-benchmark", "-s", address, "-t", "set", "-r", "5000", "-n", str(requests), "-q"],
                              capture_output=True)
        return (0, requests) if done.returncode or done.stderr else (requests, 0)

    with serving(["redis-server", "--port", "0", "--unixsocket", address, "--save", ""], address) as pid:
        return cycle(bench, "redis", pid, load, turns=[
            [], ["--record", "hits"], ["--record", "scripts"], ["--functions", "*"],
            ["--record", "libcalls", "--functions", "ae*,call,*Command", "--min-time", "20us"]])


def nginx(bench: Bench) -> Row:
    address = bench.scratch / "nginx.socket"
    (bench.scratch / "nginx.conf").write_text(NGINX_CONFIGURATION % address)
    with serving(["/usr/sbin/nginx", "-p", bench.scratch, "-c", "nginx.conf", "-e", "stderr"], address) as pid:
        return cycle(bench, "nginx", pid, lambda: http_load(address), clients=2)


def python(bench: Bench) -> Row:
    address = bench.scratch / "python.socket"
    with serving(["/usr/bin/python3", bench.sources / "threaded_server.py", address], address) as pid:
        return cycle(bench, "threaded Python", pid, lambda: http_load(address), clients=3,
                     turns=[["--record", "scripts"]])


def postgresql(bench: Bench) -> Row:
    programs, home = max(Path("/usr/lib/postgresql").iterdir()) / "bin", bench.scratch / "postgresql"
    # It refuses to run as root.
    owner = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
    as_owner: dict[str, Any] = {"user": owner.pw_uid, "cwd": home}
    bench.scratch.chmod(0o755)
    home.mkdir()
    os.chown(home, owner.pw_uid, -1)
    subprocess.run([programs / "initdb", "-N", "-U", "bench", "data"], check=True, capture_output=True, **as_owner)
    client: list[Word] = [programs / "pgbench", "-h", home, "-p", "5432", "-U", "bench", "postgres"]

    def load() -> tuple[int, int]:
        done = subprocess.run([*client, "-n", "-c", "2", "-t", "500"], capture_output=True, text=True)
        found = re.search(r"actually processed: (\d+)", done.stdout)
        served = int(found[1]) if found else 0
        return served, 1000 - served

    with serving([programs / "postgres", "-D", "data", "-k", home, "-h", "", "-p", "5432", "-F"],
                 home / ".s.PGSQL.5432", signal.SIGINT, **as_owner) as pid:
        subprocess.run([*client, "-i"], check=True, capture_output=True)
        return cycle(bench, "PostgreSQL", pid, load)


def reattach(bench: Bench) -> Iterator[Row]:
    for server in (redis, nginx, postgresql, python):
        if not bench.workloads or server.__name__ in bench.workloads:
            yield server(bench)
