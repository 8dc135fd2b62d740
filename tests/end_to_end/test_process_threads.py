"""Many threads, small stacks, and signals that interrupt the recorder."""
import signal

import pytest

from scenarios import allocations, disk_use
from support import libtrace, run

KILOBYTES_ALLOWED_EACH = 40


@pytest.fixture(scope="module")
def threads(module_work):
    return module_work.build("process/threads.c")


def added_kilobytes(work, command):
    native = int(run(command).stdout)
    recording = work.record(command)
    return recording, int(work.last.stdout) - native


def test_thousands_of_threads_at_once_stay_cheap(work, threads):
    recording, kilobytes = added_kilobytes(work, [threads, "at_once"])
    assert allocations(recording) == 2000 * 100
    assert kilobytes < 2000 * KILOBYTES_ALLOWED_EACH
    assert len(list(recording.iterdir())) == 1


def test_threads_in_turn_reuse_buffers_and_count_their_last_destructors(work, threads):
    recording, kilobytes = added_kilobytes(work, [threads, "in_turn"])
    assert allocations(recording) == 10000 * 4
    assert kilobytes < 8000 and disk_use(recording) < 10000 * 300


@pytest.mark.parametrize("scenario, expected", [
    ("minimal_stack", 202000), ("tiny_coroutine", 100001), ("stack_overflows", 1000), ("cancelled_anywhere", 1000),
    ("children_of_many_threads", 8 * 5 * 13000), ("main_leaves_first", 4000)])
def test_recording_stays_exact(work, threads, scenario, expected):
    assert allocations(work.record([threads, scenario])) == expected


def test_thread_names_survive_a_kill(work, threads):
    text = libtrace("info", work.record([threads, "names"], status=-signal.SIGKILL)).stdout
    assert "named by other" in text and "named by prctl" in text


def test_handler_that_interrupts_a_hook_loses_nothing(work, threads):
    recording = work.record([threads, "nested"])
    assert allocations(recording) == int(work.last.stdout)
    assert allocations(recording, function="work_in_handler") == 2001


def test_longjmp_out_of_a_hook_does_not_leave_the_thread_busy(work, threads):
    recording = work.record([threads, "jumps"])
    assert allocations(recording) == 101000
    assert allocations(recording, function="work_in_handler") == 2001


def test_kill_at_any_moment_leaves_a_complete_recording(work, threads):
    for _ in range(20):
        allocations(work.record([threads, "killed_while_busy"], status=-signal.SIGKILL))
