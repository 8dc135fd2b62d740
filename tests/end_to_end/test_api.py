"""libtrace/api.h, from inside a program."""
import pytest
from support import ROOT, libtrace, line_of, report, run

SOURCE = "api/uses_api.c"


@pytest.fixture(scope="module")
def program(module_work):
    return module_work.build(SOURCE, "-O2", "-finstrument-functions")


def work_allocations(recording, *flags):
    rows = report("heap", recording, "--by", "function", "--no-fold", *flags)["rows"]
    return sum(row["allocations"] for row in rows if row["frames"][0]["function"] == "work")


def calls_of(recording, *flags):
    return {row["function"]: (row["calls"], row["aborted"]) for row in report("calls", recording, *flags)["rows"]}


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ["-std=c99", "-no-pie", "-fno-pie"]), ("gcc", ["-O2", "-masm=intel", "-flto"]), ("g++", ["-std=c++98"]),
    ("clang", ["-O2", "-no-pie", "-fno-pie"]), ("clang++", ["-O2", "-Wno-deprecated"])])
def test_header_needs_nothing_linked_and_finds_the_library(work, compiler, flags):
    program = work.build(SOURCE, "-Wall", "-Wextra", "-Wpedantic", "-Werror", *flags, compiler=compiler)
    assert run([program, "cycle"]).stdout == "0000"
    work.record([program, "cycle"])
    assert work.last.stdout == "1101"


@pytest.mark.parametrize("flag", ["-static", "-DLIBTRACE_DISABLE"])
def test_header_does_nothing_where_it_cannot_or_must_not(work, flag):
    work.record([work.build(SOURCE, flag), "cycle"])
    assert work.last.stdout == "0000"


def test_header_is_valid_c89():
    run(["gcc", "-std=c89", "-pedantic-errors", "-fsyntax-only", ROOT / "preload/include/libtrace/api.h"])


def test_events_keep_their_payloads_and_place(work, program):
    recording = work.record([program, "events"])
    result = report("calls", recording, "--replay")
    events = [step for step in result["replay"] if step["kind"] == "event"]
    assert [(event.get("type"), event["payload_hex"]) for event in events] == [
        (None, "610062"), (65535, b"typed".hex()), (None, ""), (None, "00" * 4096)]
    assert {event["depth"] for event in events} == {2}
    assert any("cut to 4096" in problem for problem in result["problems"])
    assert report("info", recording)["events"]["custom"] == 4
    libtrace("verify", recording)


def test_events_can_be_seen_where_no_call_was_recorded(work):
    recording = work.record([work.build(SOURCE), "events"])
    steps = report("calls", recording, "--replay")["replay"]
    assert sum(step["kind"] == "event" for step in steps) == 4
    libtrace("export", recording, "--format", "xray", "-o", work.path / "log")
    assert report("info", work.path / "log")["events"]["custom"] == 4
    libtrace("calls", recording, status=2)


@pytest.mark.parametrize("kinds", [None, "heap"])
def test_marks_bound_a_window_exactly(work, program, kinds):
    recording = work.record([program, "events"], record=kinds)
    assert work_allocations(recording, "--from", "begin", "--to", "end") == 20
    assert work_allocations(recording, "--from", "end") == 300
    if not kinds:
        assert calls_of(recording, "--from", "begin", "--to", "end")["work"] == (1, 0)


@pytest.mark.parametrize("max_size", [None, "1M"])
def test_nothing_counts_while_stopped_and_no_call_is_falsely_aborted(work, program, max_size):
    recording = work.record([program, "cycle"], max_size=max_size)
    assert work_allocations(recording) == 301
    assert calls_of(recording) == {"main": (1, 0), "cycle": (1, 0), "stops": (1, 0), "work": (2, 0)}
    assert "stops" not in [edge["function"] for edge in report("calls", recording, "--callers", "work")["callers"]]
    assert report("info", recording)["events"]["custom"] == 0


def test_reset_zeroes_the_counts(work, program):
    recording = work.record([program, "reset"])
    assert work_allocations(recording) == 20
    assert calls_of(recording) == {"main": (0, 0), "work": (1, 0)}


def test_detach_is_for_good(work, program):
    recording = work.record([program, "detach"])
    assert work.last.stdout == "110"
    assert work_allocations(recording) == 1
    assert calls_of(recording) == {"main": (1, 0), "work": (1, 0)}


def test_snapshot_is_a_recording_of_its_own(work, program):
    recording = work.record([program, "snapshot"])
    assert (work_allocations(work.path / "snapshot"), work_allocations(recording)) == (1, 21)
    assert calls_of(work.path / "snapshot") == {"main": (1, 0), "work": (1, 0)}


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
def test_pool_blocks_are_reported_at_their_line(work, optimisation):
    recording = work.record([work.build(SOURCE, optimisation), "pool"])
    rows = {row["frames"][0]["line"]: row for row in report("heap", recording)["rows"]}
    row = rows[line_of(SOURCE, "the pool's line")]
    assert (row["allocations"], row["bytes"], row["live_bytes"]) == (8, 512, 320)
    assert rows[line_of(SOURCE, "malloc(4096)")]["live_bytes"] == 4096
