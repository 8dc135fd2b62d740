"""A process costs the disk of what it ran, and a ring keeps the counts of those that it deletes."""
import os
import subprocess

import pytest
from support import Workspace, environment, libtrace, recording_environment, report

COUNT = 300
PAGE = os.sysconf("SC_PAGE_SIZE")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("children")).build("coverage/children.c")


def calls(recording, *flags, complete=True):
    rows = report("coverage", recording, "--by", "function", *flags, complete=complete)["rows"]
    return [next(row["count"] for row in rows if row["function"] == name) for name in ("rare", "each", "unwanted")]


@pytest.mark.parametrize("how", ["fork", "exec", "together", "reset", "kill"])
def test_children_share_one_layout(work, program, how):
    recording = work.record([program, how, 20], record="coverage")
    assert len(list(recording.glob("*.layout*"))) == 1
    assert calls(recording) == [1, 20, 0]
    libtrace("verify", recording)


def test_processes_that_start_together_share_one_layout(work, program):
    recording = work.record(["sh", "-c", f"for i in 1 2 3 4 5 6 7 8; do {program} & done; wait"], record="coverage",
                            modules="children")
    assert len(list(recording.glob("*.layout*"))) == 1 and calls(recording) == [0, 8, 0]


def test_counters_that_stayed_at_zero_leave_only_zeros_in_the_file(work, program):
    """The holes themselves are the file system's to make."""
    recording = work.record([program, "fork", 3], record="coverage")
    for path in recording.glob("*.trace"):
        data = path.read_bytes()
        assert sum(any(data[start:start + PAGE]) for start in range(0, len(data), PAGE)) <= 3


@pytest.mark.parametrize("how", ["fork", "exec", "kill"])
def test_record_leaves_a_kilobyte_or_two_for_each_process(work, program, how):
    recording = work.new_recording()
    libtrace("record", "--record", "coverage", "-o", recording, "--", program, how, COUNT)
    assert sum(path.stat().st_size for path in recording.iterdir()) < COUNT * (4 << 10)
    assert calls(recording) == [1, COUNT, 0]
    processes = report("info", recording)["processes"]
    assert len({process["pid"] for process in processes}) == COUNT + 1
    libtrace("verify", recording)


def test_missing_layout_is_damage(work, program):
    recording = work.record([program, "fork", 1], record="coverage")
    (layout,) = recording.glob("*.layout")
    layout.write_bytes(layout.read_bytes()[:-1])
    assert layout.name in libtrace("verify", recording, status=1).stdout
    layout.unlink()
    assert layout.name in report("coverage", recording, complete=False)["problems"][0]


def test_snapshot_from_inside_has_its_layout(work, program):
    work.record([program, "fork", 2, work.path / "copy"], record="coverage")
    assert calls(work.path / "copy") == [0, 0, 0]


@pytest.mark.parametrize("how", ["fork", "exec", "together", "reset", "kill"])
def test_ring_keeps_the_counts_of_deleted_processes(work, program, how):
    recording = work.record([program, how, COUNT], record="coverage", max_size="1M")
    assert len(list(recording.glob("*.trace"))) < COUNT
    assert calls(recording) == [1, COUNT, 0]
    libtrace("verify", recording)


def test_file_that_is_also_in_the_totals_counts_once(work, program):
    """As after a kill between adding a file up and deleting it."""
    recording = work.new_recording()
    with serving(program, recording, 40) as server:
        ended = {path: path.read_bytes() for path in recording.glob("*.trace")
                 if not path.name.startswith(f"{server.pid}-")}
        for _ in range(7):
            serve_again(server)
        assert not any(path.exists() for path in ended)
    for path, data in ended.items():
        path.write_bytes(data)
    assert calls(recording) == [1, 8 * 40, 0]


def serving(program, recording, count):
    variables = environment(recording_environment(recording, record="coverage", max_size="1M"))
    server = subprocess.Popen([program, "serve", str(count)], env=variables, text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert server.stdout.readline() == "done\n"
    return server


def serve_again(server):
    print(file=server.stdin, flush=True)
    assert server.stdout.readline() == "done\n"


def test_totals_go_into_a_snapshot_and_end_with_a_reset(work, program):
    recording = work.new_recording()
    with serving(program, recording, COUNT) as server:
        libtrace("control", recording, "snapshot", work.path / "copy")
        assert calls(work.path / "copy") == [1, COUNT, 0]
        libtrace("control", recording, "reset")
        assert calls(recording) == [0, 0, 0]
        serve_again(server)
    assert calls(recording) == [0, COUNT, 0]


def test_without_the_totals_the_report_is_incomplete(work, program):
    recording = work.record([program, "fork", COUNT], record="coverage", max_size="1M")
    (recording / "deleted-counts").unlink()
    assert calls(recording, complete=False)[0] == 0
    libtrace("coverage", recording, "--fail-under", "0", status=1)
