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


def test_what_the_runtime_keeps_is_one_line_and_hides_no_loss(work):
    (work.path / "prints.c").write_text("""#include <stdio.h>
        #include <stdlib.h>
        void *volatile kept;
        int main(int count, char **words) {
            kept = count > 1 ? malloc(24) : NULL;
            puts(*words);
        }""")
    program = work.build(work.path / "prints.c")
    clean, keeping = work.record(program, record="leaks"), work.record([program, 1], record="leaks")
    text = libtrace("leaks", clean).stdout
    assert "All that is held is kept by the runtime" in text and "->" not in text
    assert "-> 1 block from" in libtrace("leaks", clean, "--top", 0).stdout
    assert [line.split()[2] for line in libtrace("leaks", keeping).stdout.splitlines() if "->" in line] == ["kept"]
    assert "all but 24 B of it kept by the runtime" in libtrace("report", keeping).stdout


def test_what_is_lost_inside_the_runtime_is_not_said_to_be_kept_or_freed_by_it(work):
    recording = work.record(work.build("leaks/lost_locale.cc"), record="leaks")
    (row,) = (row for row in report("leaks", recording)["rows"] if row["lost_blocks"])
    assert row["indirect_bytes"] > 1000 and row["freed_at"] == []
    text = libtrace("report", recording).stdout
    assert "kept by the runtime" in text and "all but 8 B" not in text
    table = libtrace("heap", recording, "--no-fold", "--top", 0, "--fail-if", "lost_bytes>1M").stdout.splitlines()
    marks = {"[kept by the runtime]" in line for line in table if "_Impl::_Impl" in line}
    assert marks == {False} and any("[kept by the runtime]" in line for line in table)


def test_a_running_tree_says_that_ended_processes_count_too(work):
    recording = work.new_recording()
    script = f"{work.build(SOURCE)}; echo ready; read line"
    with started(["sh", "-c", script], recording, record="leaks") as process:
        assert process.stdout.readline() == "ready\n"
        assert "include 1 that ended; --running" in libtrace("leaks", recording).stdout
        assert libtrace("leaks", recording, "--running").stdout.startswith("No block is lost")
