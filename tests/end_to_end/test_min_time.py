"""`record --min-time` leaves no events of shorter calls, and still counts them.

A busy machine can make any call long, so where a test needs them all short the threshold is an hour."""
import signal
import subprocess

import pytest
from support import environment, libtrace, recording_environment, report, words

ROUNDS = 100_000
LONG_NS = 300_000_000
KERNEL_TICKS_NS = 13_000_000  # what an untimed call may lack, with the slowest tick

BUILDS = {"rewritten": [], "instrumented": ["-finstrument-functions"]}
every_build = pytest.mark.parametrize("build", BUILDS)
with_and_without_ring = pytest.mark.parametrize("max_size", [None, "1M"])


@pytest.fixture(scope="module")
def program(module_work):
    built = {}

    def build_once(source, build):
        if (source, build) not in built:
            built[source, build] = module_work.build(f"calls/{source}", "-O2", *BUILDS[build], name=source + build)
        return built[source, build]
    return build_once


@pytest.fixture
def record(work, program):
    def record_program(what, build="rewritten", min_time="1h", **settings):
        modules = "none" if build == "instrumented" else None
        return work.record([program("short_calls.c", build), what], min_time=min_time, modules=modules, **settings)
    return record_program


def functions(recording, *flags, **options):
    return {row["function"]: row for row in report("calls", recording, "--top", "0", *flags, **options)["rows"]}


def counts(recording, *flags):
    rows = functions(recording, *flags)
    return [rows[name]["calls"] for name in ("request", "hot", "leaf")]


def paths(recording, *flags):
    return [(row["depth"], row["function"]) for row in report("calls", recording, "--tree", *flags)["tree"]]


@every_build
@pytest.mark.parametrize("clock", ["auto", "kernel"])
def test_short_calls_are_counted_and_leave_no_events(record, build, clock):
    recording = record("quick", build, clock=clock)
    assert counts(recording) == [ROUNDS + 1, ROUNDS + 1, 2 * ROUNDS + 2]
    assert report("info", recording)["events"]["calls"] == 0
    leaf = functions(recording)["leaf"]
    assert leaf["short_calls"] == leaf["calls"]
    assert [leaf[key] for key in ("min_ns", "median_ns", "p99_ns", "max_ns")] == [None] * 4
    assert "were only counted" in libtrace("calls", recording).stdout
    libtrace("verify", recording)


def test_a_damaged_counter_is_noticed(record):
    (file,) = record("quick", "instrumented").glob("*.trace")
    stored = file.read_bytes()
    at = stored.index((2 * ROUNDS + 2).to_bytes(4, "little"))
    file.write_bytes(stored[:at] + b"\xff" + stored[at + 1:])
    assert "leaf" not in functions(file.parent, complete=False)


def test_a_damaged_slot_is_noticed(record):
    (file,) = record("quick").glob("*.trace")
    stored = file.read_bytes()
    unused_slots = (1).to_bytes(8, "little") * 100
    at = stored.rindex(unused_slots) + len(unused_slots) + 8 + 3  # in the count of slot 1
    file.write_bytes(stored[:at] + b"\x7f" + stored[at + 1:])
    assert max(row["calls"] for row in functions(file.parent, complete=False).values()) < ROUNDS


def test_the_median_is_of_all_calls(record):
    recording = record("calls-slow", min_time="100ms", keep_slowest="request")
    rows = functions(recording)
    assert rows["request"]["median_ns"] is None and rows["request"]["max_ns"] >= 0.99 * LONG_NS
    assert rows["slow"]["median_ns"] >= 0.99 * LONG_NS and rows["slow"]["short_calls"] == 0
    assert "<100 ms" in libtrace("calls", recording).stdout
    assert not rows["request"]["untimed"]


@every_build
@pytest.mark.parametrize("what, path", [("calls-slow", ["main", "request", "hot", "slow"]),
                                        ("sleeps", ["main", "request", "hot"])])
def test_the_rare_slow_call_of_an_untimed_function_is_seen(record, build, what, path):
    recording = record(what, build, min_time="100ms")
    rows = functions(recording)
    assert rows["hot"]["untimed"] and "stopped reading the clock" in libtrace("calls", recording).stdout
    assert all(rows["main"]["max_ns"] >= rows[name]["max_ns"] >= 0.99 * LONG_NS - KERNEL_TICKS_NS for name in path)
    assert set(enumerate(path)) <= set(paths(recording))
    assert counts(recording) == [ROUNDS + 1, ROUNDS + 1, 2 * ROUNDS + 2]


@every_build
@with_and_without_ring
def test_a_kill_keeps_the_counts_and_the_open_calls(record, build, max_size):
    recording = record("dies", build, max_size=max_size, status=-signal.SIGKILL)
    assert counts(recording) == [ROUNDS + 1, ROUNDS + 1, 2 * ROUNDS]
    assert {name for name, row in functions(recording).items() if row["aborted"]} == {"main", "request", "hot"}


def test_untimed_calls_that_are_left_count_as_aborted(record):
    rows = functions(record("jumps"))
    assert rows["hot"]["untimed"] and rows["hot"]["calls"] == ROUNDS + 1
    assert {name: row["aborted"] for name, row in rows.items() if row["aborted"]} == {"request": 1, "hot": 1}


def test_an_untimed_call_that_makes_many_calls_is_seen(record):
    """50,000 calls take over 20 us on any machine, and under a kernel tick on most."""
    recording = record("calls-often", min_time="20us")
    assert {(1, "request"), (2, "hot")} <= set(paths(recording))
    assert counts(recording) == [ROUNDS + 1, ROUNDS + 1, 2 * ROUNDS + 50_002]


def test_an_untimed_call_lasts_through_its_tail_call(record):
    rows = functions(record("ends-in-libc", min_time="100ms"))
    assert rows["hot"]["untimed"] and rows["hot"]["max_ns"] >= 0.99 * LONG_NS - KERNEL_TICKS_NS
    assert (rows["hot"]["calls"], rows["hot"]["aborted"]) == (ROUNDS + 1, 0)


def test_a_child_of_a_raw_fork_leaves_its_parents_counts_alone(record):
    recording = record("forks-raw")
    parent, child = (process["pid"] for process in report("info", recording)["processes"])
    assert counts(recording, "--pid", parent) == [ROUNDS + 1, ROUNDS + 1, 2 * ROUNDS + 2]
    assert counts(recording, "--pid", child) == [ROUNDS, ROUNDS, 2 * ROUNDS + 2]


def test_a_hanging_process_shows_where_it_is_and_can_be_reset(work, program):
    recording, snapshot = work.new_recording(), work.new_recording()
    with subprocess.Popen(words([program("short_calls.c", "rewritten"), "hangs"]), stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE,
                          env=environment(recording_environment(recording, min_time="1h"))) as process:
        assert process.stdout.readline() == b"hanging\n"
        libtrace("control", recording, "snapshot", snapshot)
        for source in recording, snapshot:
            assert counts(source) == [ROUNDS + 1, ROUNDS + 1, 2 * ROUNDS]
            assert {(0, "main"), (1, "request"), (2, "hot")} <= set(paths(source))
        libtrace("control", recording, "reset")
        assert functions(recording) == {}
    assert {name: row["calls"] for name, row in functions(recording).items() if row["calls"]} == {"leaf": 2}


@with_and_without_ring
def test_a_child_counts_its_own_calls(record, max_size):
    recording = record("forks", max_size=max_size)
    parent, child = (process["pid"] for process in report("info", recording)["processes"])
    assert counts(recording, "--pid", parent)[0] == ROUNDS + 7
    assert counts(recording, "--pid", child) == [500, 500, 1000]


@with_and_without_ring
def test_counts_follow_reset_and_stop(record, max_size):
    assert counts(record("resets", max_size=max_size)) == [11, 11, 22]


@with_and_without_ring
def test_threads_add_up_also_where_a_ring_has_no_counters_for_them(record, max_size):
    recording = record("threads", max_size=max_size)
    assert counts(recording)[0] == ROUNDS + 2 * 40 * 1000
    assert ("no room for more counters" in libtrace("calls", recording).stdout) == bool(max_size)
    assert not max_size or sum(file.stat().st_size for file in recording.iterdir()) <= 1 << 20


def test_a_short_call_that_allocates_keeps_its_events(record):
    rows = functions(record("allocates", record="heap,calls"))
    assert (rows["hot"]["calls"], rows["hot"]["short_calls"], rows["hot"]["bytes"]) == (ROUNDS + 1, ROUNDS, 1234)


def test_a_window_says_that_it_lacks_the_short_calls(record):
    rows = functions(record("calls-slow", min_time="100ms"), "--from", "1ns", complete=False)
    assert rows["request"]["median_ns"] is None and rows["slow"]["median_ns"]


@pytest.mark.parametrize("min_time", [None, "100ms"])
def test_max_covers_the_calls_that_a_ring_has_dropped(record, min_time):
    recording = record("churns", min_time=min_time, record="calls", max_size="256K")
    assert report("info", recording)["processes"][0]["events_from_ns"] > 2 * LONG_NS
    rows = functions(recording)
    assert rows["slow"]["max_ns"] == pytest.approx(rows["slow"]["total_ns"], abs=1000)
    assert rows["slow"]["max_ns"] >= 0.99 * LONG_NS
    assert rows["sleep_and_churn"]["max_ns"] > 0.99 * LONG_NS, "it ends among the events that are kept"
    assert counts(recording)[0] == ROUNDS + 20000


@every_build
@pytest.mark.parametrize("min_time", ["300ns", "1h"])
@pytest.mark.parametrize("source, arguments", [
    ("shapes.c", []), ("coroutines.c", ["migrate"]), ("endings.cc", ["longjmp"]), ("endings.cc", ["exception"]),
    ("endings.cc", ["thread_exit"]), ("hot_shapes.c", [])])
def test_counts_are_those_of_a_whole_recording(work, program, source, arguments, build, min_time):
    def figures(**settings):
        rows = functions(work.record([program(source, build), *arguments], record="calls", **settings))
        return {name: (row["calls"], row["aborted"]) for name, row in rows.items()}
    assert figures(min_time=min_time) == figures()


@every_build
@pytest.mark.parametrize("jumps", [False, True])
def test_handlers_that_interrupt_hooks_are_counted(work, program, build, jumps):
    rows = functions(work.record([program("interrupted.c", build), *["jump"] * jumps], min_time="1h"))
    assert [(rows[name]["calls"], rows[name]["aborted"]) for name in ("on_tick", "in_handler")] == [
        (2000, 2000 * jumps), (2000, 0)]
    assert jumps or rows["leaf"]["calls"] == rows["middle"]["calls"]
    assert jumps or rows["leaf"]["aborted"] == rows["middle"]["aborted"] == 0
