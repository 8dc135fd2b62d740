"""Coroutines that a timer's signal handler switches between, also in the middle of a hook."""
import pytest
from support import line_of, report

SOURCE = "calls/preempted.c"
FLAGS = ("-O2", "-Wl,-z,now", "-U_FORTIFY_SOURCE")  # A fortified longjmp refuses to change stacks.
WAYS = [("swapcontext", 2), ("swapcontext", 40), ("longjmp", 3), ("longjmp", 40)]


@pytest.fixture(scope="module")
def preempted(module_work):
    return module_work.build(SOURCE, *FLAGS)


def check_heap(recording, rounds):
    rows = report("heap", recording, "--by", "function")["rows"]
    (row,) = (row for row in rows if row["frames"][0]["function"] == "one_round")
    assert (row["allocations"], row["leaked_bytes"]) == (rounds, 0)


def check_calls(recording, rounds):
    result = report("calls", recording)
    calls = {row["function"]: row["calls"] for row in result["rows"]}
    assert (calls["one_round"], calls["leaf"]) == (rounds, 2 * rounds)
    assert any("a signal handler switched coroutines" in problem for problem in result["problems"])


def check_coverage(recording, rounds):
    (file,) = (file for file in report("coverage", recording)["files"] if file["file"].endswith(SOURCE))
    counts = {line["line"]: line["count"] for line in file["lines"]}
    assert counts[line_of(SOURCE, "leaf's line")] == 2 * rounds


CHECKS = {"heap": check_heap, "calls": check_calls, "coverage": check_coverage}


@pytest.mark.parametrize("way, coroutines", WAYS)
@pytest.mark.parametrize("kind", CHECKS)
def test_no_event_is_lost(work, preempted, kind, way, coroutines):
    recording = work.record([preempted, way, coroutines], record=kind)
    CHECKS[kind](recording, int(work.last.stdout))


@pytest.mark.parametrize("max_size", [None, "8M"])
def test_all_kinds_at_once(work, preempted, max_size):
    recording = work.record([preempted, "swapcontext", 12], record="all", max_size=max_size)
    for check in CHECKS.values():
        check(recording, int(work.last.stdout))


def test_instrumented_calls(work):
    program = work.build(SOURCE, *FLAGS, "-finstrument-functions")
    check_calls(work.record([program, "swapcontext", 3]), int(work.last.stdout))
