"""`annotate`: runs, allocations and time in one listing."""
import re
import shutil

import pytest

from support import PROGRAMS, libtrace, line_of, report

SOURCE = "diff/server.c"


@pytest.fixture(scope="module")
def recording(module_work):
    return module_work.record([module_work.build(SOURCE), 10], record="heap,calls,coverage")


def test_lines_have_runs_allocations_and_live_bytes(recording):
    result = report("annotate", PROGRAMS / SOURCE, recording)
    lines = {row["line"]: (row["count"], row["allocations"], row["live_bytes"]) for row in result["lines"]}
    assert lines[line_of(SOURCE, "/* scratch")] == (10, 10, 0)
    assert lines[line_of(SOURCE, "/* session")] == (10, 10, 10000)
    assert lines[line_of(SOURCE, "/* odd")] == (5, 0, 0)
    assert [(row["function"], row["calls"]) for row in result["functions"]] == [
        ("log_request", 10), ("handle", 10), ("main", 1)]


def test_text_has_the_whole_source(recording):
    text = libtrace("annotate", "server.c", recording).stdout
    assert re.search(r"runs +allocs +live +calls +total +self +line", text)
    assert re.search(rf"10 +10 +9.77 KiB +{line_of(SOURCE, '/* session')}: +kept = malloc", text)
    assert re.search(r"10 +[\d.]+ \S?s +[\d.]+ \S?s +\d+: static void handle", text)
    assert all(line in text for line in (PROGRAMS / SOURCE).read_text().splitlines())


def test_recording_may_come_first_or_be_left_out(recording):
    expected = report("annotate", "server.c", recording)["lines"]
    assert report("annotate", recording, SOURCE)["lines"] == expected
    assert report("annotate", "server.c", cwd=recording.parent)["lines"] == expected


def test_heap_alone_has_no_other_columns(work):
    recording = work.record(work.build(SOURCE))
    assert re.search(r"^allocs +live +line$", libtrace("annotate", "server.c", recording).stdout, re.M)
    assert all(row["count"] is None for row in report("annotate", "server.c", recording)["lines"])


def test_a_copy_stands_in_for_a_missing_source(work):
    source = work.path / "server.c"
    shutil.copy(PROGRAMS / SOURCE, source)
    recording = work.record(work.build(source))
    source.unlink()
    assert "was not found" in libtrace("annotate", "server.c", recording).stdout
    assert "/* session */" in libtrace("annotate", PROGRAMS / SOURCE, recording).stdout


def test_unknown_and_ambiguous_files(work, recording):
    assert "did you mean server.c" in libtrace("annotate", "sever.c", recording, status=2).stderr
    assert "name a source file" in libtrace("annotate", recording, status=2).stderr
    shutil.copy(PROGRAMS / SOURCE, work.path)
    other = work.record(work.build(work.path / "server.c"), record="heap,calls,coverage")
    assert "could be" in libtrace("annotate", "server.c", recording, other, status=2).stderr
