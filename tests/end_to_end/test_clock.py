"""Times are right on either clock: the processor's counter, or the kernel's where the counter is not steady."""
import time
from pathlib import Path

import pytest
from running import HeapByLine, started, tell
from support import ROOT, libtrace, report

every_clock = pytest.mark.parametrize("clock", ["auto", "kernel"])


@every_clock
@pytest.mark.parametrize("flags, kinds", [([], "calls"), (["-finstrument-functions"], None)])
def test_a_call_lasts_as_long_as_the_program_measures(work, clock, flags, kinds):
    recording = work.record(work.build("calls/timed.c", *flags), record=kinds, clock=clock)
    inside, outside = map(int, work.last.stdout.split())
    rows = {row["function"]: row for row in report("calls", recording)["rows"]}
    assert rows["step"]["calls"] == 100000
    assert 0.99 * inside <= rows["timed"]["total_ns"] <= 1.01 * outside


def test_kernels_clock_is_read_when_asked_for(work):
    """The start of an image is an anchor: ticks, then the monotonic clock."""
    def has_ticks_in_nanoseconds(clock):
        before = time.monotonic_ns()
        (path,) = work.record("true", clock=clock).glob("*.trace")
        words = memoryview(path.read_bytes()[:256]).cast("Q")
        return any(before < word < time.monotonic_ns() and word == following
                   for word, following in zip(words, words[1:]))
    assert has_ticks_in_nanoseconds("kernel")
    assert not has_ticks_in_nanoseconds("cpu")
    assert has_ticks_in_nanoseconds("auto") == ("nonstop_tsc" not in Path("/proc/cpuinfo").read_text())


def test_kernels_clock_leaves_vector_registers_alone(work):
    program = work.build(ROOT / "tests/acceptance/lines/float_args.c", "-O2", "-lm")
    work.record_unharmed(program, record="calls", clock="kernel")


@every_clock
def test_running_process_is_read_up_to_the_present(work, clock):
    source, recording, snapshot = "ring/obedient.c", work.new_recording(), work.path / "snapshot"
    began = time.monotonic_ns()
    with started(work.build(source), recording, clock=clock) as target:
        tell(target, "keep 10")
        libtrace("control", recording, "snapshot", snapshot)
        tell(target, "keep 5")
        assert HeapByLine(source, recording)["kept"]["allocations"] == 15
        ended = report("info", recording)["processes"][0]["end_ns"]
    assert HeapByLine(source, snapshot)["kept"]["allocations"] == 10
    assert 0 < ended < time.monotonic_ns() - began
