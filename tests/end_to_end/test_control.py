"""`libtrace control`, the same from inside, and reports on a recording that is being written."""
import shutil

import pytest

from running import HeapByLine, started, tell
from support import libtrace, line_of, report

SOURCE = "ring/obedient.c"


@pytest.fixture(scope="module")
def program(module_work):
    return module_work.build(SOURCE)


def kept(recording, *flags):
    row = HeapByLine(SOURCE, recording, *flags)["kept"]
    return row["allocations"], row["live_bytes"] // 1000


def kept_calls(recording):
    rows = [row for row in report("calls", recording)["rows"] if row["function"] == "keep_block"]
    return (rows[0]["calls"], rows[0]["aborted"]) if rows else (0, 0)


def kept_runs(recording):
    (file,) = (file for file in report("coverage", recording)["files"] if file["file"].endswith(SOURCE))
    return next(row["count"] for row in file["lines"] if row["line"] == line_of(SOURCE, "/* kept */"))


def assert_counts(recording, allocations, live):
    assert kept(recording) == (allocations, live)
    assert kept_calls(recording) == (allocations, 0)
    assert kept_runs(recording) == allocations


@pytest.mark.parametrize("max_size", [None, "1M"])
@pytest.mark.parametrize("sides", ["oooooo", "iiiiii", "oioiio", "ioiooi"])
def test_counts_across_stop_start_and_reset_from_outside_and_inside(work, program, sides, max_size):
    recording, side = work.new_recording(), iter(sides)
    with started(program, recording, record="heap,calls,coverage", max_size=max_size) as target:
        def control(action):
            if next(side) == "o":
                libtrace("control", recording, action)
            else:
                assert tell(target, action) == 1

        tell(target, "keep 10")
        control("stop")
        tell(target, "free 3", "keep 100", "free 50")
        assert_counts(recording, 10, 7)
        control("start")
        tell(target, "keep 5")
        assert_counts(recording, 15, 12)
        control("reset")
        assert_counts(recording, 0, 0)
        tell(target, "free 8", "keep 4")
        control("stop")
        control("start")
        tell(target, "keep 2")
        control("detach")
        tell(target, "keep 30")
    assert_counts(recording, 6, 6)
    libtrace("verify", recording)


def test_reset_and_stop_hold_after_the_ring_has_gone_round(work, program):
    recording = work.new_recording()
    with started(program, recording, max_size="1M") as target:
        tell(target, "keep 10", "churn 500000")
        libtrace("control", recording, "reset")
        assert kept(recording) == (0, 0)
        tell(target, "free 5", "keep 7")
        libtrace("control", recording, "stop")
        tell(target, "free 2", "churn 1000")
        libtrace("control", recording, "start")
        tell(target, "churn 500000")
        heap = HeapByLine(SOURCE, recording)
        assert kept(recording) == (7, 5)
        assert (heap["churned"]["allocations"], heap["churned"]["live_bytes"]) == (500000, 0)
        assert report("info", recording)["processes"][0]["events_from_ns"]


def test_started_stopped_counts_nothing_until_started(work, program):
    recording = work.new_recording()
    with started(program, recording, record="heap,calls,coverage", start="stopped") as target:
        tell(target, "keep 10")
        assert_counts(recording, 0, 0)
        assert any("stopped" in text for text in report("heap", recording)["problems"])
        libtrace("control", recording, "start")
        tell(target, "keep 3")
        assert_counts(recording, 3, 3)


def test_children_inherit_the_state_and_one_can_be_picked(work, program):
    recording = work.new_recording()
    with started(program, recording) as target:
        tell(target, "keep 1")
        libtrace("control", recording, "stop")
        child = tell(target, "fork")
        tell(target, "keep 10", "exec", "keep 100")
        assert libtrace("control", recording, "start", "--pid", child).stdout == "started 1 process\n"
        tell(target, "keep 4", "quit", "keep 1000")
        assert kept(recording) == (5, 5)
        assert kept(recording, "--pid", child) == (4, 4)


def test_an_order_does_not_undo_what_a_process_did_later(work, program):
    recording = work.new_recording()
    with started(program, recording) as target:
        tell(target, "keep 0")
        libtrace("control", recording, "stop")
        tell(target, "start", "fork", "keep 2", "exec", "keep 3")
        assert kept(recording) == (5, 5)


def test_reset_also_zeroes_the_children_that_have_ended(work, program):
    recording = work.new_recording()
    with started(program, recording, record="heap,calls,coverage") as target:
        tell(target, "fork", "keep 10", "quit")
        libtrace("control", recording, "reset")
        tell(target, "keep 2")
        assert_counts(recording, 2, 2)


def test_detach_is_for_good_and_reaches_later_children(work, program):
    recording = work.new_recording()
    with started(program, recording) as target:
        tell(target, "keep 1")
        libtrace("control", recording, "detach")
        assert "detached" in libtrace("control", recording, "start", status=2).stderr
        assert tell(target, "start") == 0
        tell(target, "fork", "keep 5", "exec", "keep 5")
        assert len(report("info", recording)["processes"]) == 1


@pytest.mark.parametrize("side", ["outside", "inside"])
def test_snapshot_stands_alone(work, program, side):
    recording, snapshot = work.new_recording(), work.path / "snapshot"
    with started(program, recording, record="heap,calls,coverage", max_size="1M") as target:
        tell(target, "keep 50")
        libtrace("control", recording, "reset")
        tell(target, "keep 10", "churn 400000", "free 4")
        if side == "outside":
            libtrace("control", recording, "snapshot", snapshot)
        else:
            assert tell(target, f"snapshot {snapshot}") == 1
        tell(target, "keep 5")
        assert "exists" in libtrace("control", recording, "snapshot", snapshot, status=2).stderr
    shutil.rmtree(recording)
    assert_counts(snapshot, 10, 6)
    assert report("info", snapshot)["processes"][0]["ended"] == "running"
    assert all(path.stat().st_mode & 0o077 == 0 for path in [snapshot, *snapshot.iterdir()])
    libtrace("verify", snapshot)


def test_the_counters_of_a_snapshot_have_checksums(work, program):
    recording, snapshot = work.new_recording(), work.path / "snapshot"
    with started(program, recording, record="coverage") as target:
        tell(target, "keep 3")
        libtrace("control", recording, "snapshot", snapshot)
        assert report("verify", recording)["unchecked_blocks"] > 0
    assert report("verify", snapshot)["unchecked_blocks"] == 0


def test_snapshot_of_one_process_does_not_miss_its_parent(work, program):
    recording, snapshot = work.new_recording(), work.path / "snapshot"
    with started(program, recording) as target:
        child = tell(target, "keep 1", "fork")
        tell(target, "keep 3")
        libtrace("control", recording, "snapshot", snapshot, "--pid", child)
    assert kept(snapshot) == (3, 3)


def test_a_tree_that_keeps_starting_programs_reads_complete_and_stops_whole(work):
    recording = work.new_recording()
    with started(["bash", "-c", "echo 0; while :; do /bin/true; (echo | cat >/dev/null); done"], recording) as target:
        target.stdout.readline()
        for turn in range(4):
            report("verify", recording)
            libtrace("control", recording, "snapshot", work.path / f"snapshot-{turn}")
            report("verify", work.path / f"snapshot-{turn}")
        libtrace("control", recording, "stop")
        libtrace("control", recording, "reset")
        assert report("heap", recording)["totals"]["allocations"] == 0


def test_missing_corrections_are_damage_and_not_wrong_counts(work, program):
    recording = work.new_recording()
    with started(program, recording, record="coverage") as target:
        tell(target, "keep 10")
        libtrace("control", recording, "reset")
    (corrections,) = recording.glob("*.counts")
    corrections.unlink()
    report("coverage", recording, complete=False)
    assert corrections.name in libtrace("verify", recording, status=1).stdout


def test_snapshot_of_a_damaged_recording_is_kept_and_fails(work, program):
    recording = work.new_recording()
    with started(program, recording, record="heap,coverage") as target:
        tell(target, "keep 1")
        libtrace("control", recording, "reset")
        tell(target, "keep 10")
    next(recording.glob("*.counts")).unlink()
    assert "is damaged" in libtrace("control", recording, "snapshot", work.path / "copy", status=1).stderr
    assert report("heap", work.path / "copy", complete=False)["totals"]["allocations"] == 10
    assert not list(work.path.glob("copy.*"))


def test_snapshots_are_intact_while_the_budget_deletes_processes(work):
    recording = work.new_recording()
    with started(work.build("ring/forking_server.c"), recording, record="all", max_size="256K") as target:
        tell(target, "serve")
        for number in range(15):
            for action in "reset", "stop", "start":
                libtrace("control", recording, action)
            libtrace("control", recording, "snapshot", work.path / f"copy-{number}")
            libtrace("verify", work.path / f"copy-{number}")


def test_wrong_use_gets_one_line(work, program):
    recording = work.record(program)
    for arguments, expected in [([recording, "stop"], "none of its processes is running"),
                                ([recording, "stpo"], "did you mean 'stop'"),
                                ([recording, "snapshot"], "needs the directory"),
                                ([recording, "stop", "--pid", 1], "not in this recording"),
                                ([work.path / "absent", "stop"], "not a recording"),
                                ([recording], "stop, start")]:
        (line,) = libtrace("control", *arguments, status=2).stderr.splitlines()
        assert expected in line
