"""What a scan's report says of its blocks: roots, paths, callers, and where siblings are freed."""
import pytest
from running import started
from support import libtrace, line_of, report

SOURCE = "leaks/variables.c"


@pytest.fixture(scope="module")
def recording(module_work):
    return module_work.record([module_work.build(SOURCE)], record="leaks")


def test_every_variable_is_named(recording):
    rows = report("leaks", recording, "--no-fold", "--filter", "fill")["rows"]
    names = ["sessions", "routes", "users", "cache", "queue", "scratch", "context"]
    assert {row["held_bytes"]: row["held_by"][0]["name"] for row in rows} == dict(enumerate(names, 100))


@pytest.mark.parametrize("grouping", ["line", "function", "module", "thread", "process"])
def test_only_the_frees_of_a_line_that_loses_blocks_are_named(recording, grouping):
    (row,) = (row for row in report("leaks", recording, "--no-fold", "--by", grouping)["rows"] if row["lost_blocks"])
    assert [(place["line"], place["blocks"]) for place in row["freed_at"]] == [(line_of(SOURCE, "/* sibling */"), 1)]


@pytest.fixture(scope="module")
def workers(module_work):
    return module_work.record([module_work.build("leaks/workers.cc")], record="leaks")


def test_a_path_counts_its_blocks_in_every_process_and_from_every_caller(workers):
    (line,) = (line for line in libtrace("leaks", workers, "--no-fold").stdout.splitlines() if "in remember" in line)
    assert "table -> " in line and "120 blocks" in line and "this path leads to" not in line


def test_the_callers_of_a_loss_are_the_programs_own(workers):
    lines = libtrace("leaks", workers, "--no-fold").stdout.splitlines()
    assert [line.split()[-1] for line in lines if line.startswith("      from ")] == ["work", "main"]


def test_a_running_tree_says_that_ended_processes_count_too(work):
    recording = work.new_recording()
    script = f"{work.build(SOURCE)}; echo ready; read line"
    with started(["sh", "-c", script], recording, record="leaks") as process:
        assert process.stdout.readline() == "ready\n"
        assert "include 1 that ended; --running" in libtrace("leaks", recording).stdout
        assert libtrace("leaks", recording, "--running").stdout.startswith("No block is lost")
