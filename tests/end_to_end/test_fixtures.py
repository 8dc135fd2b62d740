"""Recordings of each released format open whole, with the numbers that they had."""
import pytest
from support import FIXTURES, libtrace, report

VERSION_1 = FIXTURES / "version-1"
LEAK_LINE, CHURN_LINE = 15, 29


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
