"""A real server: threads, its own allocator, a forked child, and a death with no warning."""
import re
import signal
import subprocess
import time

from running import started, wait_until
from scenarios import processes
from support import COMMAND, environment, libtrace, report, run, tool


def test_redis_is_complete_after_bgsave_and_sigkill(work):
    socket, recording = work.path / "socket", work.path / "recording"

    def ask(*command):
        return run([tool("redis-cli"), "-s", socket, *command], status=None).stdout

    def figure(name):
        return int(re.search(rf"^{name}:(\d+)", ask("info", "everything"), re.M)[1])

    server = [tool("redis-server"), "--port", "0", "--unixsocket", socket, "--dir", work.path, "--save", ""]
    with subprocess.Popen([COMMAND, "record", "-o", recording, *server], env=environment(),
                          stdout=subprocess.DEVNULL) as recorder:
        try:
            wait_until(lambda: "PONG" in ask("ping"))
            run([tool("redis-benchmark"), "-s", socket, "-t", "set", "-d", "1000", "-r", "50000", "-P", "16", "-q"])
            ask("bgsave")
            wait_until(lambda: (work.path / "dump.rdb").exists() and figure("rdb_bgsave_in_progress") == 0)
            pid, used = figure("process_id"), figure("used_memory")
            run(["sh", "-c", f"kill -KILL {pid}"])
            assert recorder.wait() == -signal.SIGKILL
        finally:
            recorder.terminate()
    libtrace("verify", recording)
    assert [process["ended"] for process in processes(recording)] == ["signal", "exit"]
    live = report("heap", recording, "--pid", pid)["totals"]["live_bytes"]
    assert abs(live - used) < used / 10


def test_a_slow_command_is_found_long_after_the_ring_has_dropped_its_time(work):
    socket, recording = work.path / "socket", work.path / "recording"
    server = [tool("redis-server"), "--port", "0", "--unixsocket", socket, "--save", "", "--loglevel", "warning",
              "--enable-debug-command", "yes"]
    with started(server, recording, max_size="1M", min_time="1us", keep_slowest="processCommand"):
        wait_until(lambda: "PONG" in run([tool("redis-cli"), "-s", socket, "ping"], status=None).stdout)
        run([tool("redis-cli"), "-s", socket, "debug", "sleep", "0.2"])
        slept = time.time_ns()
        while (info := report("info", recording))["start_wall_ns"] + (
                info["processes"][0]["events_from_ns"] or 0) < slept + 100_000_000:
            run([tool("redis-benchmark"), "-s", socket, "-t", "set", "-r", "50000", "-n", "20000", "-q"])
    calls = report("calls", recording, "--slowest", "processCommand", "--top", "1000")["slowest"]
    (call,) = (call for call in calls if "debugCommand" in [step["function"] for step in call["path"]])
    assert call["duration_ns"] > 199e6 and call["start_ns"] < info["processes"][0]["events_from_ns"]
