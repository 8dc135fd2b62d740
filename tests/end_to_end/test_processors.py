"""A recording says which processor made it, and any build reads it."""
import os

import pytest
from support import FIXTURES, libtrace, line_of, report

AARCH64 = FIXTURES / "aarch64"
SOURCE = "fixtures/every_kind.c"


def processors(recording):
    return {process["processor"] for process in report("info", recording)["processes"]}


def test_new_recording_names_this_processor(work):
    recording = work.record(["sh", "-c", "true & wait"])
    assert processors(recording) == {os.uname().machine.replace("_", "-")}


def test_recording_that_names_none_is_from_x86_64():
    assert processors(FIXTURES / "version-1" / "all") == {"x86-64"}


@pytest.mark.parametrize("name", ["every_kind", "sqlite3"])
def test_aarch64_recording_is_whole_and_says_so(name):
    libtrace("verify", AARCH64 / name)
    assert processors(AARCH64 / name) == {"aarch64"}
    assert "; on aarch64" in libtrace("info", AARCH64 / name).stdout


def test_aarch64_stacks_have_their_symbols():
    rows = report("heap", AARCH64 / "every_kind", "--by", "stack")["rows"]
    leaks = {tuple((frame["function"], frame["line"]) for frame in row["frames"][:2]): row["live_bytes"]
             for row in rows if row["frames"][0]["function"] == "leak"}
    leak = ("leak", line_of(SOURCE, "sink = malloc"))
    assert leaks == {(leak, ("work", line_of(SOURCE, "leak(1000)"))): 100000,
                     (leak, ("main", line_of(SOURCE, "leak(77)"))): 77}


def test_aarch64_calls_and_hits():
    calls = {row["function"]: row["calls"] for row in report("calls", AARCH64 / "every_kind")["rows"]}
    assert calls == {"main": 1, "work": 1, "leak": 101, "churn": 1}
    (file,) = (file for file in report("coverage", AARCH64 / "every_kind")["files"] if "every_kind" in file["file"])
    ran = {line["line"]: line["count"] for line in file["lines"]}
    assert [ran[line_of(SOURCE, text)] for text in ("leak(77)", "free(realloc", "return 2")] == [1, 1, 0]


def test_hints_for_an_aarch64_recording_name_only_what_works_there():
    assert "--record hits" in libtrace("coverage", AARCH64 / "sqlite3", status=2).stderr
    assert "-finstrument-functions" in libtrace("calls", AARCH64 / "sqlite3", status=2).stderr
    assert "needs x86-64" in libtrace("calls", AARCH64 / "every_kind", "--waits", status=2).stderr
    slowest = libtrace("calls", AARCH64 / "every_kind", "--slowest", "leak").stdout
    assert "Own time includes" in slowest and "libcalls" not in slowest and "--arguments" not in slowest
