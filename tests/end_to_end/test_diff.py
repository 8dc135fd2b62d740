"""`diff`, also across rebuilds."""
import re

import pytest

from support import PROGRAMS, libtrace, line_of, report

SOURCE = "diff/server.c"
SCRATCH, SESSION = line_of(SOURCE, "/* scratch"), line_of(SOURCE, "/* session")
KINDS = "heap,calls,coverage"


def record_version(work, folder, arguments, inserted=""):
    """A build in a checkout of its own; with `inserted`, `handle` moves down and gets that line."""
    text = (PROGRAMS / SOURCE).read_text()
    if inserted:
        text = "\n" * 10 + text.replace("/* top of handle */", "\n" + inserted)
    source = work.path / folder / "server.c"
    source.parent.mkdir()
    source.write_text(text)
    return work.record([work.build(source, name=f"{folder}/server"), *arguments], record=KINDS)


@pytest.fixture(scope="module")
def old(module_work):
    return record_version(module_work, "old", [10])


@pytest.fixture(scope="module")
def new(module_work):
    return record_version(module_work, "new", [30], "kept = malloc(7);")


def test_moved_lines_are_matched_and_a_new_one_is_not(old, new):
    heap = report("diff", old, new)["heap"]
    found = [(row["old"] and row["old"]["line"], row["line"], row["change"]["live_bytes"], row["change"]["bytes"])
             for row in heap["rows"]]
    assert found == [(SESSION, SESSION + 11, 20000, 20000), (None, SCRATCH + 10, 210, 210),
                     (SCRATCH, SCRATCH + 11, 0, 2000)]
    assert heap["totals"]["change"]["live_bytes"] == 20210


def test_a_line_that_went_is_shown(old, new):
    (gone,) = (row for row in report("diff", new, old)["heap"]["rows"] if row["new"] is None)
    assert gone["change"]["live_bytes"] == -210


def test_by_function_and_sort(old, new):
    (row,) = report("diff", old, new, "--by", "function")["heap"]["rows"]
    assert (row["function"], row["change"]["allocations"]) == ("handle", 70)
    assert report("diff", old, new, "--sort", "allocations")["heap"]["rows"][0]["old"] is None
    assert "live_bytes" in libtrace("diff", old, new, "--sort", "size", status=2).stderr


def test_calls(old, new):
    result = report("diff", old, new, "--kind", "calls")
    assert "heap" not in result
    changes = {row["function"]: row["change"]["calls"] for row in result["calls"]["rows"]}
    assert (changes["handle"], changes["log_request"], changes["main"]) == (20, 20, 0)


def test_coverage_names_the_lines_that_were_lost_and_gained(work):
    even, odd = record_version(work, "even", [1]), record_version(work, "odd", [1, "odd"], "sink = 3;")
    rows = {row["function"]: row for row in report("diff", even, odd)["coverage"]["rows"]}
    assert rows["log_request"]["lost_lines"] == [line_of(SOURCE, "/* even") + 10]
    assert rows["log_request"]["gained_lines"] == [line_of(SOURCE, "/* odd") + 10]
    assert (rows["handle"]["change"]["lines"], rows["handle"]["lost_lines"]) == (1, None)
    assert "no longer ran" in libtrace("diff", even, odd).stdout


def test_text_leads_with_the_largest_change(old, new):
    text = libtrace("diff", old, new, "--kind", "heap").stdout
    assert re.search(rf"where\n *\+19.5 KiB .* handle +\S*new/server.c:{SESSION + 11} +was line {SESSION}\n", text)
    assert "No place has changed" in libtrace("diff", old, old, "--kind", "heap").stdout


@pytest.mark.parametrize("condition, status", [
    ("live_bytes>1M", 0), ("live_bytes>19K", 1), ("live_bytes>20210", 0), ("allocations>300%", 1),
    ("allocations>400%", 0), ("calls>39", 1), ("lines_missed>0", 0), ("percent<-1", 0), ("live_byte>1", 2)])
def test_fail_if(old, new, condition, status):
    libtrace("diff", old, new, "--fail-if", condition, status=status)


def test_rebuild_in_place_needs_a_pack(work):
    before = work.record([work.build(SOURCE), 1])
    packed = work.record([work.path / "server", 1])
    libtrace("pack", packed)
    after = work.record([work.build(SOURCE, "-g3"), 1])
    problems = report("diff", before, after)["problems"]
    assert any(f"{before}: " in problem and "rebuilt" in problem for problem in problems)
    assert all(row["old"] and row["new"] for row in report("diff", packed, after)["heap"]["rows"])


def test_wrong_usage(work, old):
    heap_only = work.record(work.build(SOURCE))
    assert "OLD NEW" in libtrace("diff", old, status=2).stderr
    assert "LIBTRACE_RECORD" in libtrace("diff", old, heap_only, "--fail-if", "lines_run<0", status=2).stderr
    sampled = work.record(work.path / "server", sample="1K")
    assert "LIBTRACE_SAMPLE" in libtrace("diff", old, sampled, "--fail-if", "temporary>0", status=2).stderr
    assert "coverage" not in report("diff", old, heap_only)
