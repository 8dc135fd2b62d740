"""`top` goes on from where it was, and has the figures of a fresh `heap`."""
import contextlib
import json
import signal
import subprocess

import pytest
from running import started, tell
from support import COMMAND, WORKLOADS, environment, libtrace, report, words

FIGURES = ["allocations", "reallocations", "bytes", "live_bytes", "live_blocks", "leaked_bytes", "runtime_bytes",
           "handed_over_bytes", "running_bytes"]
# Under a ring, `heap` has these only for the events that are left, and `top` for all that it has seen.
FIGURES_OF_EVENTS = ["temporary", "peak_bytes"]


class Top:
    def __init__(self, process, recording, figures):
        self.process, self.recording, self.figures = process, recording, figures

    def figures_of(self, result):
        rows = {json.dumps(row["frames"]): [row[name] for name in self.figures] for row in result["rows"]}
        return [result["totals"][name] for name in self.figures], rows, result["complete"]

    def next(self):
        return json.loads(self.process.stdout.readline())

    @contextlib.contextmanager
    def paused(self):
        self.process.send_signal(signal.SIGSTOP)
        yield
        self.process.send_signal(signal.SIGCONT)

    def catch_up(self):
        """Of an idle program: requires the figures of `heap`, and returns how many blocks it took to get there."""
        moment = report("top", self.recording, complete=None)["time_ns"]
        blocks = 0
        # Clock rates are estimates, so the times of two readings agree only closely.
        while (shown := self.next())["time_ns"] < moment * 1.01:
            blocks += shown["blocks_read"]
        assert self.figures_of(shown) == self.figures_of(report("heap", self.recording, complete=None))
        assert self.next()["blocks_read"] == 0
        return blocks + shown["blocks_read"]


@contextlib.contextmanager
def watching(recording, figures):
    command = words([COMMAND, "top", recording, "--json", "--count", 0, "--interval", "20ms"])
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment()) as process:
        try:
            yield Top(process, recording, figures)
        finally:
            process.kill()


@pytest.fixture(scope="module")
def obedient(module_work):
    return module_work.build("ring/obedient.c")


@pytest.fixture(params=[None, "4M"])
def watched(request, work, obedient):
    recording = work.new_recording()
    with started([obedient], recording, max_size=request.param) as process:
        tell(process, "keep 500", "churn 20000")
        with watching(recording, FIGURES + ([] if request.param else FIGURES_OF_EVENTS)) as top:
            top.catch_up()
            yield process, top


def test_a_refresh_reads_only_the_new_blocks(watched):
    process, top = watched
    tell(process, "churn 2000000")
    top.catch_up()
    assert report("top", top.recording)["blocks_read"] > 12
    for order in "keep 10", "free 300", "churn 100":
        with top.paused():
            tell(process, order)
        # Two refreshes may meet the work, in two blocks: to find their end, and for each of two replays.
        assert 0 < top.catch_up() <= 12


def test_figures_hold_across_reset_fork_exec_and_exit(watched):
    process, top = watched
    for order in "fork", "keep 20", "fork", "keep 7", "exec", "keep 3", "quit", "free 30", "quit", "churn 50000":
        tell(process, order)
        top.catch_up()
    libtrace("control", top.recording, "reset")
    for orders in ["keep 5"], ["free 100", "churn 1000"]:
        tell(process, *orders)
        top.catch_up()
    print("keep 9\nquit", file=process.stdin, flush=True)
    last = json.loads(top.process.stdout.readlines()[-1])
    assert top.figures_of(last) == top.figures_of(report("heap", top.recording, complete=None))


def test_it_starts_again_when_the_ring_has_dropped_unread_events(work, obedient):
    recording = work.new_recording()
    with started([obedient], recording, max_size="4M") as process:
        tell(process, "keep 500")
        with watching(recording, FIGURES) as top:
            top.catch_up()
            with top.paused():
                tell(process, "free 200", "churn 4000000", "keep 50")
                assert report("heap", recording)["events_from_ns"]
            top.catch_up()


@pytest.mark.parametrize("max_size", [None, "16M"])
def test_busy_threads_lose_and_repeat_no_event(work, max_size):
    program = work.build(WORKLOADS / "alloc_storm.c", "-O2")
    recording = work.new_recording()
    with started(["sh", "-c", f"echo; read go; exec {program} 3 150000"], recording, max_size=max_size) as process:
        process.stdout.readline()
        with watching(recording, FIGURES) as top:
            top.next()
            print("go", file=process.stdin, flush=True)
            last = json.loads(top.process.stdout.readlines()[-1])
            assert top.figures_of(last) == top.figures_of(report("heap", recording, complete=None))
