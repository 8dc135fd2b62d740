"""LIBTRACE_MAX_SIZE: a bounded directory, exact totals, and reading while the ring goes round."""
import contextlib
import fcntl
import os
import random
import struct
import time

import pytest

from running import HeapByLine, started, tell, wait_until
from support import PROGRAMS, TIMEOUT, libtrace, line_of, recording_environment, report, run, tool

SERVER, OBEDIENT, CROWD = "ring/server.c", "ring/obedient.c", "ring/crowd.c"
LIMIT = 1 << 20
LEAK_EVERY, SHARED_SLOTS = 500, 64


@pytest.fixture(scope="module")
def server(module_work):
    return module_work.build(SERVER)


def size_of(directory):
    total = 0
    for path in directory.rglob("*"):
        with contextlib.suppress(FileNotFoundError):
            total += path.stat().st_size if path.is_file() else 0
    return total


def rounds_in(progress):
    data = progress.read_bytes() if progress.exists() else b""
    return struct.unpack(f"{len(data) // 8}q", data)


def wait_for_rounds(progress, wanted, meanwhile=lambda: None):
    deadline = time.monotonic() + TIMEOUT
    while sum(rounds_in(progress)) < wanted:
        assert time.monotonic() < deadline
        meanwhile()
        time.sleep(0.005)


def assert_consistent(heap, threads):
    """What holds at every moment of the server's run, once it serves."""
    assert (heap["early leak"]["allocations"], heap["early leak"]["live_bytes"]) == (1, 12345)
    assert heap["cache"]["live_bytes"] == 2000 * 500
    assert heap["slow leak"]["live_bytes"] == heap["slow leak"]["bytes"]
    assert 0 <= heap["request"]["allocations"] - heap["grown"]["reallocations"] <= threads
    assert 0 <= heap["request"]["live_bytes"] <= threads * 512
    assert 0 <= heap["grown"]["live_bytes"] <= (SHARED_SLOTS + threads) * 1000


def test_fifty_times_the_limit_killed_at_a_random_moment(work, server):
    recording, progress, threads, sizes = work.new_recording(), work.path / "progress", 2, []
    with started([server, threads, 10 ** 12, progress], recording, max_size="1M"):
        wait_for_rounds(progress, 4_000_000 + random.randrange(100_000), lambda: sizes.append(size_of(recording)))
    assert max(sizes) <= LIMIT * 1.1
    rounds = sum(rounds_in(progress))
    heap = HeapByLine(SERVER, recording)
    assert_consistent(heap, threads)
    assert rounds <= heap["request"]["allocations"] <= rounds + threads
    assert 50 << 20 <= heap.report["totals"]["peak_bytes"] < 51 << 20
    assert any("single events from" in text for text in heap.report["problems"])
    kept = report("info", recording)
    assert 4 * rounds / kept["events"]["heap"] * kept["stored_bytes"] > 50 * LIMIT
    libtrace("verify", recording)


def test_growth_is_ranked_over_the_whole_run(work, server):
    recording = work.record([server, 1, 1_000_000, work.path / "progress"], max_size="1M")
    first = report("heap", recording, "--sort", "growth", "--no-fold")["rows"][0]
    assert first["frames"][0]["line"] == line_of(SERVER, "/* slow leak */")
    assert first["live_bytes"] == 1_000_000 // LEAK_EVERY * 64


@pytest.mark.parametrize("seed", range(6))
def test_a_kill_at_any_moment_leaves_exact_totals(work, server, seed):
    recording, progress, threads = work.new_recording(), work.path / "progress", 1 + seed % 3
    with started([server, threads, 10 ** 12, progress], recording, max_size="1M"):
        wait_for_rounds(progress, random.Random(seed).randrange(1000, 200_000))
    heap = HeapByLine(SERVER, recording)
    assert_consistent(heap, threads)
    assert 0 <= heap["request"]["allocations"] - sum(rounds_in(progress)) <= threads


@pytest.mark.parametrize("max_size", [None, "4M"])
def test_reports_and_snapshots_of_a_busy_process_are_consistent(work, server, max_size):
    recording, progress, threads = work.new_recording(), work.path / "progress", 3
    with started(["nice", server, threads, 1_000_000, progress], recording, max_size=max_size):
        wait_for_rounds(progress, 1000)
        for turn in range(3):
            before = sum(rounds_in(progress))
            heap = HeapByLine(SERVER, recording)
            assert_consistent(heap, threads)
            assert before <= heap["request"]["allocations"] <= sum(rounds_in(progress)) + threads
            libtrace("control", recording, "snapshot", work.path / f"snapshot-{turn}")
    for turn in range(3):
        assert_consistent(HeapByLine(SERVER, work.path / f"snapshot-{turn}"), threads)


def test_calls_and_coverage_outlive_the_dropped_events(work, server):
    rounds = 150_000
    recording = work.record([server, 2, rounds, work.path / "progress"], record="calls,coverage,heap", max_size="1M")
    assert report("info", recording)["processes"][0]["events_from_ns"]
    rows = {row["function"]: row for row in report("calls", recording)["rows"]}
    counts = {name: (rows[name]["calls"], rows[name]["aborted"]) for name in ("main", "serve", "serve_request")}
    assert counts == {"main": (1, 0), "serve": (2, 0), "serve_request": (2 * rounds, 0)}
    assert rows["serve_request"]["self_ns"] <= rows["serve_request"]["total_ns"] <= rows["serve"]["total_ns"]
    (file,) = (file for file in report("coverage", recording)["files"] if file["file"].endswith(SERVER))
    assert {"line": line_of(SERVER, "/* request */"), "count": 2 * rounds, "branches": []} in file["lines"]


def test_sampled_estimates_outlive_the_dropped_events(work, server):
    rounds = 1_000_000
    recording = work.record([server, 1, rounds, work.path / "progress"], max_size="1M", sample="4K")
    assert report("info", recording)["processes"][0]["events_from_ns"]
    heap = HeapByLine(SERVER, recording)
    assert heap["grown"]["allocations"] == pytest.approx(rounds, rel=0.03)
    assert heap["request"]["live_bytes"] == 0


def test_a_live_set_past_the_limit_goes_over_to_sampling(work):
    recording = work.new_recording()
    with started(work.build(OBEDIENT), recording, max_size="1M") as target:
        tell(target, "keep 100000")
        heap = HeapByLine(OBEDIENT, recording)
        assert any("sampled (one in" in text and "outgrew" in text for text in heap.report["problems"])
        assert heap["kept"]["live_bytes"] == pytest.approx(100_000_000, rel=0.35)
        tell(target, "free 99000")
        assert kept_live_bytes(recording) == 1000 * 1000
    assert size_of(recording) <= LIMIT * 1.1


@pytest.mark.parametrize("settings", [
    {"max_size": "1M"}, {"max_size": "256K", "sample": "1.1K"},
    {"max_size": "256K", "record": "calls", "keep_slowest": "renew"}, {"record": "calls", "min_time": "1.1us"}])
def test_floating_point_flags_and_traps_are_left_alone(work, settings):
    recording = work.record([work.build("ring/float_traps.c", "-lm")], **settings)
    assert report("info", recording, complete=None)["processes"][0]["ended"] == "exit"


def test_totals_have_a_margin_even_if_no_sample_is_live(work):
    recording = work.new_recording()
    with started(work.build(OBEDIENT), recording, max_size="256K") as target:
        tell(target, "keep 12000", "free 11000")
        assert report("heap", recording)["totals"]["margins"]["live_bytes"] > 512 << 10


def kept_live_bytes(recording):
    return HeapByLine(OBEDIENT, recording)["kept"]["live_bytes"]


@pytest.mark.parametrize("crowd, count", [("stacks", 30_000), ("threads", 600)])
def test_a_late_leak_is_named_after_more_than_there_is_room_for(work, crowd, count):
    recording = work.record([work.build(CROWD), crowd, count], record="heap,calls", max_size="1M")
    assert size_of(recording) <= LIMIT * 1.1
    heap = HeapByLine(CROWD, recording)
    assert (heap["crowded"]["allocations"], heap["late leak"]["live_bytes"]) == (count, 777_700)
    assert crowd == "threads" or any("innermost frames" in text for text in heap.report["problems"])
    assert {row["function"]: row["calls"] for row in report("calls", recording)["rows"]}["leak"] == 100


def test_a_short_script_stack_keeps_the_line_that_called_a_built_in(work):
    script = "ring/crowd.lua"
    recording = work.record([tool("lua5.4"), PROGRAMS / script], record="heap,scripts", max_size="256K")
    heap = report("heap", recording, "--sort", "live")
    assert any("innermost frames" in text for text in heap["problems"])
    assert heap["rows"][0]["frames"][0]["line"] == line_of(script, "-- late leak")


def test_allocations_whose_place_found_no_room_make_the_report_incomplete(work):
    recording = work.record([work.build(CROWD), "places"], max_size="256K")
    heap = report("heap", recording, complete=False)
    assert heap["totals"]["allocations"] == 4096 + 100
    assert any("counted as unknown" in text for text in heap["problems"])
    libtrace("verify", recording)


def test_a_file_past_the_limit_is_explained(work):
    recording = work.record([work.build(CROWD), "threads", 600], max_size="256K")
    assert any("passed LIBTRACE_MAX_SIZE" in text for text in report("heap", recording)["problems"])


def test_ended_children_share_one_more_budget(work):
    recording = work.new_recording()
    with started(work.build(OBEDIENT), recording, max_size="1M") as target:
        tell(target, "keep 3")
        for _ in range(60):
            tell(target, "fork", "churn 10000", "quit")
            assert size_of(recording) <= 2 * LIMIT * 1.1
        heap = HeapByLine(OBEDIENT, recording, complete=False)
        assert any("were deleted" in text for text in heap.report["problems"])
        assert HeapByLine(OBEDIENT, recording, "--pid", target.pid)["kept"]["live_bytes"] == 3000
        libtrace("verify", recording)


def test_files_that_the_budget_deletes_under_a_reader_are_no_damage(work):
    recording = work.new_recording()
    with started(["bash", "-c", "while :; do /bin/true; done"], recording, max_size="1M"):
        wait_until((recording / "deleted-processes").exists)
        for _ in range(15):
            libtrace("verify", recording)
        libtrace("control", recording, "reset")


def test_a_restart_loop_keeps_the_run_before_and_spares_unlimited_runs(work, server):
    recording, command = work.new_recording(), [server, 1, 60_000, work.path / "progress"]
    run(command, env=recording_environment(recording))
    unlimited = size_of(recording)
    for _ in range(6):
        run(command, env=recording_environment(recording, max_size="1M"))
        assert size_of(recording) - unlimited <= 2 * LIMIT * 1.1
    assert sorted(path.name for path in recording.glob("run-*")) == ["run-6", "run-7"]
    assert len(list(recording.glob("*.trace"))) == 1
    assert HeapByLine(SERVER, recording / "run-6")["request"]["allocations"] == 60_000


@pytest.mark.parametrize("age, is_swept", [(0, False), (TIMEOUT + 60, True)])
def test_one_process_sweeps_at_a_time_unless_it_has_stalled(work, age, is_swept):
    recording = work.new_recording()
    recording.mkdir()
    sweeper = os.open(recording, os.O_RDONLY)
    fcntl.lockf(sweeper, fcntl.LOCK_SH, TIMEOUT, int(time.time()) - age)
    run(["bash", "-c", "for i in {1..100}; do /bin/true; done"],
        env=recording_environment(recording, max_size="256K"))
    os.close(sweeper)
    assert (recording / "deleted-processes").exists() == is_swept


def test_the_directories_of_short_runs_count_against_the_budget(work):
    recording, limit, page = work.new_recording(), 256 << 10, 4096
    for _ in range(80):
        run("true", env=recording_environment(recording, max_size="256K"))
    assert size_of(recording) + page * len(list(recording.glob("run-*"))) <= limit * 1.1
