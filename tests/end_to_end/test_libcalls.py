"""Library calls, tail calls into code that is not measured, waits, and who holds a lock."""
import signal

import pytest
from support import libtrace, report, tool

BUILDS = {
    "lazy": ("gcc", ["-O2", "-Wl,-z,lazy"]),
    "no-plt": ("gcc", ["-O2", "-fno-plt", "-Wl,-z,now"]),
    "fixed-ibt": ("gcc", ["-O0", "-fno-pic", "-no-pie", "-fcf-protection", "-Wl,-z,ibtplt"]),
    "instrumented": ("gcc", ["-O2", "-finstrument-functions"]),
    "clang-no-plt": ("clang", ["-O2", "-fno-plt"]),
}
SLEEP_NS = 10_000_000


def rows_of(recording):
    rows = report("calls", recording)["rows"]
    assert len({row["function"] for row in rows}) == len(rows)
    return {row["function"]: row for row in rows}


def counts(rows, *names):
    return [(rows[name]["calls"], rows[name]["aborted"]) for name in names]


def callers(recording, name):
    return {edge["function"]: edge["calls"] for edge in report("calls", recording, "--callers", name)["callers"]
            if edge["calls"]}


def waits_of(recording):
    result = report("calls", recording, "--waits", "--top", "100")
    return [wait for wait in result["waits"] + result["idle_waits"] if wait["kind"] != "processor"]


def tail_call_notes(recording):
    return [line for line in libtrace("calls", recording).stdout.splitlines() if "tail call" in line]


@pytest.fixture(scope="module")
def program(module_work):
    return module_work.build("calls/libcalls.c", "-O2", "-fno-builtin", "-lm")


def require_every_call(work, recording):
    rows = rows_of(recording)
    comparisons = int(work.last.stdout.split()[-1])
    assert counts(rows, "qsort", "strcmp", "strlen", "memcpy", "memmove", "pow", "dlsym", "getuid") == [
        (1, 0), (comparisons, 0), (1100, 0), (1, 0), (1, 0), (1, 0), (1, 0), (20, 0)]
    assert counts(rows, "_setjmp", "vfork", "fork", "getgid") == [(11, 0), (10, 0), (1, 0), (8, 0)]
    assert counts(rows, "pthread_mutex_lock", "malloc") == [(1, 0), (1, 0)]
    assert counts(rows, "longjmp", "_exit", "read", "exit") == [(10, 10), (10, 10), (1, 1), (1, 1)]
    assert not any(name.startswith("__cyg") for name in rows)
    return rows


@pytest.mark.parametrize("build", BUILDS)
def test_library_calls_are_counted_under_the_name_that_was_called(work, build):
    compiler, flags = BUILDS[build]
    program = work.build("calls/libcalls.c", *flags, "-fno-builtin", "-lm", compiler=compiler)
    recording = work.record_unharmed(program, record="libcalls")
    rows = require_every_call(work, recording)
    assert rows["pow"]["module"].endswith("/libm.so.6") and rows["fork"]["module"].endswith("/libc.so.6")
    assert list(callers(recording, "compare")) == ["qsort"]
    assert list(callers(recording, "strcmp")) == ["compare"]
    assert callers(recording, "far_below") == {"has_large_frame": 1}


@pytest.mark.parametrize("settings", [{"min_time": "10s"}, {"clock": "kernel"}, {"record": "all,libcalls"}], ids=str)
def test_counts_are_the_same_under_other_settings(module_work, program, settings):
    require_every_call(module_work, module_work.record_unharmed(program, **{"record": "libcalls"} | settings))


def test_allocations_stay_with_the_function_that_called_the_library(module_work, program):
    rows = rows_of(module_work.record(program, record="heap,libcalls"))
    assert (rows["calls_hooks"]["allocations"], rows["calls_hooks"]["bytes"], rows["malloc"]["bytes"]) == (1, 100, 0)


def test_all_has_no_library_calls(module_work, program):
    assert "qsort" not in rows_of(module_work.record(program, record="all"))


def test_only_chosen_functions_have_library_calls_and_those_can_be_excluded(module_work, program):
    recording = module_work.record_unharmed(program, record="libcalls", functions="copies,!memmove")
    assert {name: row["calls"] for name, row in rows_of(recording).items()} == {
        "copies": 1, "strlen": 1100, "memcpy": 1}


def test_library_call_has_its_arguments_and_result(module_work, program):
    recording = module_work.record_unharmed(program, record="libcalls", arguments="lldiv,pthread_join")
    (call,) = report("calls", recording, "--slowest", "lldiv")["slowest"]
    assert [argument["value"] for argument in call["arguments"]][:2] == [47, 5]
    assert report("calls", recording, "--slowest", "pthread_join")["slowest"][0]["result"] == 0


def test_counts_outlast_a_ring_and_a_kill(module_work, program):
    recording = module_work.record([program, "churn"], record="libcalls", max_size="256K", status=-signal.SIGKILL)
    assert "ring's summary" in libtrace("calls", recording).stdout
    rows = rows_of(recording)
    assert rows["rand"]["calls"] == rows["abs"]["calls"] + rows["labs"]["calls"] == 1_500_000
    assert counts(rows, "raise") == [(1, 1)]


@pytest.mark.parametrize("modules", [None, "libcalls_thrown"])
def test_exceptions_end_library_calls_and_a_measured_library_is_counted_once(work, modules):
    plugin = work.build("calls/libcalls_plugin.c", "-O2", "-shared", "-fPIC")
    recording = work.record_unharmed(work.build("calls/libcalls_thrown.cc", "-O2", plugin), record="libcalls",
                                     modules=modules)
    rows = rows_of(recording)
    assert [rows[name]["abort_reasons"] for name in ("qsort", "__cxa_throw", "std::__throw_out_of_range(char const*)")
            ] == [{"exception": 10}] * 3
    assert callers(recording, "after_catch") == {"main": 20}
    assert callers(recording, "plugin_count") == {"main": 7}
    assert rows["plugin_sleep"]["total_ns"] >= SLEEP_NS and ("usleep" in rows) == (modules is None)


TAIL_CALLERS = ["by_name", "by_pointer", "by_condition", "called_by_pointer", "second_hop", "into_assembly"]


@pytest.mark.parametrize("compiler, level, settings", [
    ("gcc", "-O2", {"record": "calls"}), ("gcc", "-O2", {"record": "libcalls"}),
    ("clang", "-Os", {"record": "libcalls"}), ("gcc", "-O2", {"record": "calls,coverage", "min_time": "1ms"})], ids=str)
def test_tail_call_into_unmeasured_code_is_part_of_its_caller(work, compiler, level, settings):
    recording = work.record_unharmed(work.build("calls/tail_calls.c", level, compiler=compiler), **settings)
    rows = rows_of(recording)
    assert [name for name in TAIL_CALLERS if rows[name]["total_ns"] < SLEEP_NS] == []
    assert not any(row["aborted"] for row in rows.values())
    assert callers(recording, "afterwards") == {"main": 1}
    (note,) = tail_call_notes(recording)
    assert "from compare is" in note
    if settings["record"] == "libcalls":
        assert callers(recording, "usleep") == dict.fromkeys([*TAIL_CALLERS[:-1], "helper", "afterwards"], 1)
        assert callers(recording, "strcmp") == {"compare": 1}


def test_tail_call_is_followed_through_functions_that_are_left_out(work):
    followed = ["by_name", "by_pointer", "first_hop", "into_helper", "into_assembly"]
    recording = work.record_unharmed(work.build("calls/tail_calls.c", "-O2"),
                                     functions=",".join([*followed, "ping", "called_by_pointer"]))
    rows = rows_of(recording)
    assert [name for name in followed if rows[name]["total_ns"] < SLEEP_NS] == []
    assert counts(rows, "ping") == [(1_000_001, 0)] and len(rows) == len(followed) + 2
    assert max(row["depth"] for row in report("calls", recording, "--tree")["tree"]) == 0
    (note,) = tail_call_notes(recording)
    assert "from called_by_pointer is" in note


@pytest.mark.parametrize("flags", [[], ["-fno-plt"]], ids=str)
def test_note_on_tail_calls_leaves_out_static_constructors_and_leads_with_the_most_called(work, flags):
    recording = work.record(work.build("calls/static_objects.cc", "-O2", *flags), record="calls")
    assert libtrace("dump", recording).stdout.count("ended at a tail call") == 3
    (note,) = tail_call_notes(recording)
    assert "from compare, awaits_start is" in note


NAMED_WAITS = {"reads_socket": "io", "reads_line": "io", "sleeps": "sleep", "polls": "poll",
               "awaits_condition": "condition"}


@pytest.mark.parametrize("min_time", [None, "1ms"])
def test_waiting_is_told_from_working_by_measurement(work, min_time):
    waits = waits_of(work.record(work.build("calls/waits.c", "-O2"), record="libcalls", min_time=min_time))
    found = {wait["caller"]: wait for wait in waits if wait["total_ns"] >= SLEEP_NS and wait["caller"] != "main"
             and not (wait["caller"] == "reads_memory" and wait["longest"]["guessed"])}
    assert {caller: wait["kind"] for caller, wait in found.items()} == NAMED_WAITS | {
        "waits_deep_inside": "other", "makes_own_system_call": "other"}
    assert (found["reads_socket"]["function"], found["waits_deep_inside"]["function"]) == ("read", "getw")
    assert not all(found[caller]["longest"]["guessed"] for caller in NAMED_WAITS)


def test_waits_are_marked_as_guesses_where_cpu_time_may_not_be_read(work):
    waits = waits_of(work.record([work.build("calls/waits.c", "-O2"), "forbid"], record="libcalls"))
    guesses = {wait["caller"]: wait["kind"] for wait in waits if wait["longest"]["guessed"]}
    assert guesses.items() >= NAMED_WAITS.items() and "waits_deep_inside" not in guesses


@pytest.mark.parametrize("min_time", [None, "1ms"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_wait_in_a_function_that_is_left_out_goes_to_the_chosen_caller(work, level, min_time):
    """No chosen function makes a library call, and the first wait is the thread's first."""
    recording = work.record(work.build("calls/left_out_waits.c", level), record="libcalls", functions="chosen_*",
                            min_time=min_time)
    waiters = {wait["function"] for wait in waits_of(recording) if wait["total_ns"] >= SLEEP_NS}
    assert waiters == {"chosen_first", "chosen_by_tail_call", None}
    assert "(no measured call)" in libtrace("calls", recording, "--waits").stdout


def test_stripped_function_keeps_its_address_on_a_terminal_and_can_be_chosen_by_it(work):
    program = work.build("calls/libcalls.c", "-O2", "-s", "-fno-builtin", "-lm", name="stripped-server")
    recording = work.record(program, record="libcalls", min_time="1us")
    name = report("calls", recording, "--sort", "total")["rows"][0]["function"]
    table = libtrace("calls", recording, "--top", "0", env={"COLUMNS": 120}).stdout.split("Note:")[0]
    assert all(f" {function} " in table for function in rows_of(recording) if "+0x" in function)
    assert "+0x" in name and f"--arguments '{name}'" in libtrace("calls", recording, "--slowest", name).stdout

    chosen = work.record(program, record="calls", functions=f"{name},{name}0", arguments=name)
    assert list(rows_of(chosen)) == [name]
    assert report("calls", chosen, "--slowest", name)["slowest"][0]["arguments"]
    assert [line.split()[2] for line in libtrace("calls", chosen).stdout.splitlines()
            if "matched no function" in line] == [f"'{name}0'"]


@pytest.fixture(scope="module")
def locks(module_work):
    return module_work.build("calls/locks.cc", "-O2", "-Wl,-z,lazy")


HOLDERS = {"plain": ("mutex", "plain", "holds_plain"), "written": ("read", "writer", "writes"),
           "being_read": ("write", "reader", "reads"), "with_condition": ("mutex", "condition", "lets_go_by_waiting")}


@pytest.mark.parametrize("settings", [{}, {"min_time": "1ms"}, {"functions": "main"}], ids=str)
def test_lock_wait_names_its_holder_and_a_free_lock_leaves_nothing(module_work, locks, settings):
    recording = module_work.record_unharmed(locks, record="libcalls", **settings)
    found = {wait["lock_name"]: wait for wait in waits_of(recording) if wait["lock_name"]}
    assert not {"uncontended", "recursive"} & set(found)
    for name, (mode, thread, function) in HOLDERS.items():
        holder = found[name]["waited_for"]
        assert (found[name]["longest"]["lock"]["mode"], holder["thread_name"]) == (mode, thread)
        assert "functions" in settings or holder["function"] == function
        assert holder["held_ns"] >= SLEEP_NS
    assert found["with_condition"]["waited_for"]["function"] == "lets_go_by_waiting"
    assert found["timed"]["waited_for"]["tid"] not in (None, found["timed"]["tid"]), "though it never let go"


@pytest.mark.parametrize("way", ["lock", "trylock", "condition", "recursion"])
def test_holder_is_not_blamed_for_what_it_did_while_the_lock_was_free(work, way):
    rest_ns = 49_000_000
    recording = work.record_unharmed([work.build("calls/retaken_lock.c"), way], record="libcalls")
    (wait,) = (wait for wait in waits_of(recording) if wait["lock_name"] == "mutex")
    holder = wait["waited_for"]
    if way == "recursion":
        assert holder["held_ns"] >= rest_ns
    else:
        assert holder["held_ns"] <= wait["longest"]["duration_ns"] - rest_ns
        assert "rest" not in holder["callees"]


def test_holder_is_known_when_the_process_is_killed_during_the_wait(module_work, locks):
    recording = module_work.record([locks, "kill"], record="libcalls", status=-signal.SIGKILL)
    (wait,) = (wait for wait in waits_of(recording) if wait["lock_name"] == "plain")
    assert wait["longest"]["unfinished"] and wait["waited_for"]["thread_name"] == "plain"


def test_sqlite_writes_through_pointers_under_their_names(work):
    command = [tool("sqlite3"), work.path / "data", "create table t(a); insert into t values(1); select * from t"]
    rows = rows_of(work.record(command, record="libcalls", modules="libsqlite3*"))
    assert work.last.stdout == "1\n"
    assert rows["pwrite64"]["calls"] > 0 and rows["pwrite64"]["aborted"] == 0
    assert rows["pthread_mutex_lock"]["calls"] > 100
