"""Recordings of each released format open whole, with the numbers that they had."""
import os
import shutil

import pytest
from support import FIXTURES, libtrace, report

VERSION_1 = FIXTURES / "version-1"
VERSION_2 = FIXTURES / "version-2"
LEAK_LINE, CHURN_LINE = 15, 29
LOST_LINE, KEPT_LINE, BRANCH_LINE, SLEEP_LINE, LOCK_LINE, OTHER_LINE = 29, 35, 50, 51, 89, 96
SLEEP_NS = 20_000_000


def heap_by_line(name, *flags):
    rows = report("heap", VERSION_1 / name, *flags)["rows"]
    return {row["frames"][0]["line"]: (row["allocations"], row["live_bytes"])
            for row in rows if "every_kind" in (row["frames"][0]["file"] or "")}


def line_counts(name):
    (file,) = (file for file in report("coverage", VERSION_1 / name)["files"] if "every_kind" in (file["file"] or ""))
    return {line["line"]: line["count"] for line in file["lines"]}


@pytest.mark.parametrize("name", ["all", "instrumented", "sampled", "ring", "scripts", "jit"])
def test_recording_is_whole(name):
    libtrace("verify", VERSION_1 / name)


@pytest.mark.parametrize("name, churned", [("all", 2000), ("instrumented", 2000), ("ring", 800000)])
def test_heap_and_calls(name, churned):
    lines = heap_by_line(name)
    assert (lines[LEAK_LINE], lines[CHURN_LINE]) == ((101, 100077), (churned, 0))
    calls = {row["function"]: (row["calls"], row["aborted"]) for row in report("calls", VERSION_1 / name)["rows"]}
    assert calls == {"main": (1, 1), "work": (1, 0), "leak": (101, 0), "churn": (1, 0)}


def test_ring_had_dropped_events():
    assert report("info", VERSION_1 / "ring")["processes"][0]["events_from_ns"] > 0


def test_processes_events_mappings_and_lines():
    info = report("info", VERSION_1 / "all")
    assert [(process["signal"], process["exit_status"]) for process in info["processes"]] == [(9, None), (None, 3)]
    assert "worker" in [thread["name"] for thread in info["threads"]]
    assert ([mark["name"] for mark in info["marks"]], info["events"]["custom"]) == (["ready"], 1)
    assert list(heap_by_line("all", "--mappings").values()) == [(1, 1 << 20)]
    counts = line_counts("all")
    assert (counts[LEAK_LINE], counts[CHURN_LINE], counts[38]) == (101, 1000, 0)


def test_sampled_estimates():
    assert heap_by_line("sampled")[LEAK_LINE] == (125, 124632)


def test_scripts_and_traces():
    assert line_counts("scripts") == {1: 1, 2: 1001, 3: 1000, 5: 1}
    assert heap_by_line("scripts")[3] == (2011, 0)
    trace = report("jit", VERSION_1 / "jit")["rows"][0]
    assert (trace["trace"], trace["line"], trace["abort_reason"]) == (1, 2, "NYI: bytecode FNEW")


def requests_lines(name):
    (file,) = (file for file in report("coverage", VERSION_2 / name)["files"] if "requests.c" in (file["file"] or ""))
    return {line["line"]: line for line in file["lines"]}


def call_counts(result, field="calls"):
    return {row["function"]: row[field] for row in result["rows"]}


@pytest.mark.parametrize("name", ["leaks", "hits", "branches", "gathered", "deleted", "libcalls", "arguments",
                                  "min-time", "ring", "python", "resident", "attached"])
def test_recording_of_format_2_is_whole(name):
    assert report("verify", VERSION_2 / name)["damaged"] is False


@pytest.mark.parametrize("name, requests, scans", [("leaks", 8, 2), ("ring", 5, 1)])
def test_scans_for_leaks(name, requests, scans):
    result = report("leaks", VERSION_2 / name)
    rows = {row["frames"][0]["line"]: row for row in result["rows"]}
    assert (result["totals"]["lost_bytes"], result["scans"]["at_exit"]) == (100 * requests, scans)
    assert (rows[LOST_LINE]["lost_blocks"], rows[KEPT_LINE]["held_bytes"]) == (requests, 64 * requests)
    assert rows[KEPT_LINE]["held_by"][0]["name"] == "sessions"


def test_hits_of_a_parent_and_its_child():
    """Only the child slept."""
    lines = requests_lines("hits")
    assert [lines[line]["count"] for line in (LOST_LINE, SLEEP_LINE, OTHER_LINE)] == [1, 1, 0]


@pytest.mark.parametrize("name, outcomes", [("branches", [2, 6]), ("gathered", [9, 18]), ("deleted", [40, 80])])
def test_branches(name, outcomes):
    line = requests_lines(name)[BRANCH_LINE]
    assert (line["count"], line["branches"]) == (sum(outcomes), outcomes)


def test_code_that_was_never_loaded_is_in_the_pack():
    files = {file["file"]: file["lines"] for file in report("coverage", VERSION_2 / "branches")["files"]}
    assert [(line["line"], line["count"]) for line in files["unlinked.c"]] == [(1, 0)]


def test_library_calls_waits_and_a_holder():
    result = report("calls", VERSION_2 / "libcalls", "--waits")
    assert [call_counts(result)[name] for name in ("getppid", "usleep", "handle_request")] == [5, 2, 5]
    waits = {row["kind"]: row for row in result["waits"]}
    assert (waits["sleep"]["caller"], waits["sleep"]["waits"]) == ("handle_request", 1)
    lock = waits["lock"]["longest"]["lock"]
    assert (lock["name"], lock["line"], waits["lock"]["waited_for"]["function"]) == ("lock", LOCK_LINE, "hold_lock")


def test_arguments_strings_and_results():
    replay = report("calls", VERSION_2 / "arguments", "--replay")["replay"]
    calls = [([argument["value"] for argument in call["arguments"]], call["result"])
             for call in replay if "arguments" in call]
    assert calls == [call for id in range(1, 6) for call in (([id], id + 1), ([id, "/index"], 10 * id + 11))]


def test_short_calls_of_chosen_functions():
    result = report("calls", VERSION_2 / "min-time")
    assert (call_counts(result), result["min_time_ns"]) == ({"handle_request": 5, "quick": 5}, 15_000_000)
    assert call_counts(result, "short_calls") == {"handle_request": 4, "quick": 5}


def test_slowest_call_outlasts_the_ring():
    result = report("calls", VERSION_2 / "ring", "--slowest", "handle_request")
    (process,), slowest = report("info", VERSION_2 / "ring")["processes"], result["slowest"][0]
    assert call_counts(result)["churn_once"] == 60000
    assert slowest["duration_ns"] >= SLEEP_NS and slowest["start_ns"] < process["events_from_ns"]
    assert [part["function"] for part in slowest["subtree"]][:1] == ["handle_request"]


def test_pythons_line():
    """It has no pack, so its native frames have names only on a system with the same builds."""
    result = report("heap", VERSION_2 / "python", "--filter", "handle_request", complete=None)
    assert result["complete"] == all("shown as addresses" not in text for text in result["problems"])
    assert [(row["frames"][0]["line"], row["live_bytes"]) for row in result["rows"]] == [(10, 500000)]


def test_attached_run_has_only_what_came_after():
    (process,) = report("info", VERSION_2 / "attached")["processes"]
    assert (process["began_late"], process["ended"]) == (True, "detached")
    assert call_counts(report("calls", VERSION_2 / "attached")) == {"handle_request": 5}
    assert report("heap", VERSION_2 / "attached")["totals"]["live_bytes"] == 5 * 164


@pytest.mark.parametrize("name, pattern", [("gathered", "*.layout"), ("deleted", "deleted-counts")])
def test_side_file_past_the_limit_is_damage_and_is_not_read(work, name, pattern):
    """No machine could hold it."""
    (path,) = shutil.copytree(VERSION_2 / name, work.new_recording()).glob(pattern)
    os.truncate(path, 1 << 40)
    assert path.name in libtrace("verify", path.parent, status=1).stdout


def test_map_of_resident_pages():
    breakdown = report("heap", VERSION_2 / "resident", "--resident")["breakdown"]
    parts = {part["kind"]: part["bytes"] for part in breakdown["parts"]}
    assert parts["live"] == pytest.approx(64 << 20, abs=8192)


def test_damage_is_given_as_the_reason_why_a_scan_may_miss_blocks(work):
    recording = shutil.copytree(VERSION_2 / "leaks", work.new_recording())
    os.truncate(next(recording.glob("pack/*.debug")), 100)
    problems = " ".join(report("leaks", recording, complete=False)["problems"])
    assert "as the recording is damaged" in problems and "paused" not in problems
