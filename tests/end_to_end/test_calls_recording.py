"""Calls are counted exactly, and nested rightly, however control moves."""
import resource
import signal

import pytest
from support import COMMAND, libtrace, recording_environment, report, run

# Name: (compiler for C, flags, LIBTRACE_RECORD).
BUILDS = {
    "instrumented": ("gcc", ["-O2", "-finstrument-functions"], None),
    "clang-instrumented": ("clang", ["-O2", "-finstrument-functions"], None),
    "rewritten": ("gcc", ["-O2"], "heap,calls"),
    "both": ("gcc", ["-O2", "-finstrument-functions"], "heap,calls"),
}
every_build = pytest.mark.parametrize("build", BUILDS)


@pytest.fixture(scope="module")
def record(module_work):
    programs = {}

    def record_program(source, build, *arguments, **options):
        compiler, flags, kinds = BUILDS[build]
        if source.endswith(".cc"):
            compiler = {"gcc": "g++", "clang": "clang++"}[compiler]
        if (source, build) not in programs:
            programs[source, build] = module_work.build(f"calls/{source}", *flags, compiler=compiler,
                                                        name=f"{source}-{build}")
        return module_work.record([programs[source, build], *arguments], record=kinds, **options)
    return record_program


def functions(recording, *flags):
    rows = report("calls", recording, *flags)["rows"]
    assert all(row["self_ns"] <= row["total_ns"] for row in rows)
    return {row["function"]: row for row in rows}


def counts(rows, *names):
    return [(rows[name]["calls"], rows[name]["aborted"]) for name in names]


def callers(recording, name):
    edges = report("calls", recording, "--callers", name)["callers"]
    return {edge["function"]: edge["calls"] for edge in edges if edge["calls"]}


@every_build
def test_odd_frames_nest_as_the_source_does(record, build):
    recording = record("shapes.c", build)
    rows = functions(recording)
    assert counts(rows, "main", "large", "growing", "descend", "leaf", "destructor") == [
        (1, 0), (3, 0), (2, 0), (20000, 0), (20005, 0), (1, 0)]
    assert callers(recording, "large") == {"main": 1, "large": 2}
    if build == "rewritten":
        assert callers(recording, "leaf") == {"large": 3, "growing": 2, "descend": 20000}
    else:
        assert callers(recording, "inlined") == {"large": 3, "growing": 2}
        assert callers(recording, "leaf") == {"inlined": 5, "descend": 20000}
    assert rows["descend"]["total_ns"] == rows["descend"]["max_ns"], "recursion counts once"
    assert (rows["allocates"]["allocations"], rows["allocates"]["bytes"]) == (10, 1000)


@every_build
def test_forked_child_is_inside_its_parents_calls_without_recounting_them(record, build):
    recording = record("shapes.c", build)
    assert counts(functions(recording), "main", "forks", "in_child") == [(1, 0)] * 3
    assert callers(recording, "in_child") == {"forks": 1}
    assert counts(functions(recording), "vforks", "leaves_by_exec") == [(1, 0), (1, 1)]


@every_build
@pytest.mark.parametrize("stacks", ["heap", "frame", "migrate"])
def test_coroutine_is_aborted_only_if_never_finished(record, build, stacks):
    recording = record("coroutines.c", build, stacks)
    assert counts(functions(recording), "main", "resume", "body", "step", "yield", "leaf") == [
        (1, 0), (203, 0), (4, 1), (200, 1), (200, 1), (399, 0)]
    assert callers(recording, "leaf") == {"step": 399}
    assert callers(recording, "step") == {"body": 200}
    assert callers(recording, "resume") == {"run_round": 203}


@every_build
def test_handler_on_a_higher_stack_nests_in_what_it_interrupts(record, build):
    recording = record("interrupted.c", build)
    rows = functions(recording)
    assert counts(rows, "on_tick", "in_handler", "spin") == [(2000, 0), (2000, 0), (1, 0)]
    assert counts(rows, "leaf") == counts(rows, "middle") and rows["leaf"]["aborted"] == 0
    assert callers(recording, "in_handler") == {"on_tick": 2000}
    assert set(callers(recording, "on_tick")) <= {"spin", "middle", "leaf"}


@pytest.mark.parametrize("build", ["instrumented", "rewritten"])
def test_a_ring_that_cuts_a_handler_in_two_aborts_no_call(record, build):
    rows = functions(record("busy_handler.c", build, max_size="256K"))
    assert counts(rows, "on_tick", "in_handler") == [(300, 0), (300 * 1000, 0)]
    assert not any(row["aborted"] for row in rows.values())


@every_build
def test_jump_out_of_a_handler_that_interrupted_a_hook(record, build):
    recording = record("interrupted.c", build, "jump")
    assert counts(functions(recording), "on_tick", "in_handler", "spin", "work") == [
        (2000, 2000), (2000, 0), (1, 0), (1, 0)]
    assert set(callers(recording, "middle")) == {"spin"}


@pytest.mark.parametrize("build, how, reason", [
    ("rewritten", "longjmp", "longjmp"), ("instrumented", "longjmp", "longjmp"),
    ("rewritten", "exception", "exception"), ("clang-instrumented", "exception", "unwound"),
    ("rewritten", "thread_exit", "thread_exit"), ("rewritten", "cancel", "thread_exit"),
    ("instrumented", "exit", "process_exit"), ("rewritten", "exec", "exec")])
def test_aborted_call_has_its_reason(record, build, how, reason):
    recording = record("endings.cc", build, how)
    result = report("calls", recording, "--aborted")
    listed = [(call["function"], call["reason"]) for call in result["aborted_calls"]]
    assert [entry for entry in listed if entry[0] in ("outer", "inner", "earlier")] == [
        ("outer", reason), ("inner", reason)]
    assert len(listed) == result["totals"]["aborted"]
    if reason in ("longjmp", "exception"):
        assert callers(recording, "afterwards") == {"attempt": 1}
    assert "outer" in libtrace("calls", recording, "--aborted").stdout


def test_report_shows_open_and_last_calls_after_a_crash(work):
    program = work.build("calls/endings.cc", "-O2")
    recording = work.new_recording()
    run([COMMAND, "record", "--record", "calls", "-o", recording, "--", program, "crash"], status=None, cwd=work.path)
    assert functions(recording)["inner"]["abort_reasons"] == {"signal": 1}
    text = libtrace("report", recording).stdout
    crashed = text[text.index("had 3 open calls"):]
    places = [crashed.index(name) for name in ("inner", "outer", "attempt", "last ended", "earlier")]
    assert places == sorted(places)


@pytest.mark.parametrize("build", ["instrumented", "rewritten"])
def test_ring_keeps_counts_exact(record, build):
    recording = record("long_run.c", build, "varied", 300, max_size="1M", status=-signal.SIGKILL)
    rows = functions(recording)
    assert counts(rows, "main", "serve", "descend", "one_round", "gives_up", "leaf") == [
        (1, 1), (1, 1), (300, 0), (3000, 0), (3000, 3000), (3000000, 0)]
    assert rows["main"]["total_ns"] >= rows["descend"]["total_ns"] >= rows["one_round"]["total_ns"]
    result = report("calls", recording, "--tree")
    assert any("summary" in problem for problem in result["problems"])
    assert sum(node["calls"] for node in result["tree"]) == result["totals"]["calls"]
    assert rows["main"]["total_ns"] == pytest.approx(result["totals"]["self_ns"], rel=0.01)
    report("calls", recording, "--to", "1us", complete=False)


@pytest.mark.parametrize("min_time", [None, "10us"])
@pytest.mark.parametrize("ending, status", [("returns", 0), ("killed", -signal.SIGKILL)])
def test_ring_keeps_the_time_of_a_call_that_only_allocates(record, ending, status, min_time):
    recording = record("only_allocates.c", "rewritten", ending, max_size="256K", min_time=min_time, status=status)
    assert report("info", recording)["processes"][0]["events_from_ns"] > 200_000_000
    rows = functions(recording)
    assert rows["churn"]["self_ns"] >= 0.99 * 200_000_000, "it sleeps for that long"
    assert rows["churn"]["self_ns"] == pytest.approx(rows["churn"]["total_ns"], abs=10_000)
    assert rows["main"]["total_ns"] == pytest.approx(sum(row["self_ns"] or 0 for row in rows.values()
                                                         if row["function"] in ("main", "churn")), abs=10_000)
    assert rows["churn"]["abort_reasons"] == ({"process_death": 1} if status else {})


def test_ring_keeps_counts_exact_under_more_open_calls_than_a_block_lists(record):
    recording = record("long_run.c", "instrumented", "varied", 3000, max_size="1M", status=-signal.SIGKILL)
    assert report("info", recording)["processes"][0]["events_from_ns"]
    assert counts(functions(recording), "main", "descend", "leaf") == [(1, 1), (3000, 0), (3000000, 0)]


def test_events_take_at_most_two_bytes_each(record):
    recording = record("long_run.c", "instrumented", 1, status=-signal.SIGKILL)
    stored = sum(path.stat().st_size for path in recording.iterdir())
    assert stored <= 2 * report("info", recording)["events"]["calls"]


def test_calls_open_when_recording_fails_are_not_aborted(work):
    program, recording = work.build("calls/long_run.c", "-finstrument-functions"), work.new_recording()
    run([program, "varied", 1], env=recording_environment(recording), status=-signal.SIGKILL,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300000, 300000)))
    rows = {row["function"]: row for row in report("calls", recording, complete=False)["rows"]}
    assert counts(rows, "main", "serve") == [(1, 0), (1, 0)]


def test_program_without_calls_is_told_how_to_record_them(work):
    done = libtrace("calls", work.record(work.build("calls/shapes.c")), status=2)
    assert "LIBTRACE_RECORD=calls" in done.stderr
