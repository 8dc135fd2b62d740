"""`--record hits`: the lines that the counters find, from probes that the target cannot tell are there."""
import os
import re
import shutil
import signal

import pytest
from running import started, tell
from support import PROGRAMS, TIMEOUT, libtrace, line_of, recording_environment, report, run, tool
from test_fixed_code import reasons
from test_rewriter import FOLDER, call_counts, line_counts, marked, problems

OBEDIENT = "hits/obedient.c"
UNHOOKED = "hits/unhooked.c"
ANY_INLINE_CALL = PROGRAMS / "hits/any_inline_call.c"
INLINE_CALLS = [ANY_INLINE_CALL, PROGRAMS / "hits/inline_calls.c"]


def assert_hits(recording, source, **options):
    """Of a program whose comments give its counts."""
    wanted = {line: min(count, 1) for line, count in marked(source, "runs").items()}
    found = line_counts(recording, source, **options)
    assert {line: found.get(line) for line in wanted} == wanted


def hits_of(recording, source, *markers, flags=(), **options):
    found = line_counts(recording, source, *flags, **options)
    return [found.get(line_of(source, f"/* {marker} */")) for marker in markers]


def ran(recording):
    return {(file["file"], key, row[key]): min(row["count"], 1) for file in report("coverage", recording)["files"]
            for rows, key in (("lines", "line"), ("functions", "function")) for row in file[rows]}


def assert_like_counters(work, command, **settings):
    counted = ran(work.record(command, record="coverage", **settings))
    hit = ran(work.record_unharmed(command, record="hits", **settings))
    assert {key: hit[key] for key in counted.keys() & hit.keys() if hit[key] != counted[key]} == {}
    # In programs this small, one block with no room for a probe is several percent.
    assert sum(hit.get(key, 0) for key in counted) >= 0.9 * sum(counted.values()) > 0


@pytest.mark.parametrize("build", ["gcc -O0", "gcc -O0 -no-pie -fno-pie", "gcc -O3 -fcf-protection", "gcc -Os",
                                   "gcc -O2 -fpatchable-function-entry=7,2", "clang -O0", "clang -Oz"])
def test_every_kind_of_build_has_the_lines_of_the_counters(work, build):
    compiler, *flags = build.split()
    assert_like_counters(work, work.build("rewriter/control_flow.c", *flags, compiler=compiler))


@pytest.mark.parametrize("source", ["landing_pads.cc -Os", "containers.cc -O2", "panics.rs -Copt-level=0"])
def test_exceptions_and_panics_find_their_landing_pads(work, source):
    name, level = source.split()
    assert_like_counters(work, work.build(f"rewriter/{name}", level))


@pytest.mark.parametrize("command", [
    ["lua5.4", "-e", "print(select(2, pcall(string.rep)), ('x'):rep(9):gsub('.', '%0y'))"],
    ["sqlite3", ":memory:", "with t(x) as (select 1 union select x + 1 from t where x < 99) select sum(x) from t"],
    ["/usr/bin/python3", "-Ic", "import re; print(re.sub('a+', 'b', 'caaat'))"],
], ids=lambda command: command[0])
def test_real_programs_run_unchanged_and_nearly_whole(work, command):
    program = shutil.which(command[0]) or tool(command[0])
    modules = f"{os.path.basename(program)}*,libsqlite3*"
    result = report("coverage", work.record_unharmed([program, *command[1:]], record="hits", modules=modules))
    assert result["totals"]["functions_run"] > 200
    assert len(result["not_measured"]) <= 0.02 * result["totals"]["functions"]


@pytest.fixture(scope="module", params=["-O0", "-O2"])
def stampede(module_work, request):
    return module_work.build("hits/stampede.c", request.param, name=f"stampede{request.param}")


def steps_run(recording):
    rows = report("coverage", recording, "--by", "function", "--top", "0")["rows"]
    return sum(row["count"] for row in rows if row["function"].startswith("step_"))


@pytest.mark.parametrize("way", ["alone", "signals", "forks", "reset"])
def test_many_threads_enter_the_same_cold_code_at_once(work, stampede, way):
    recording = work.record_unharmed([stampede, way], record="hits")
    # A child that is forked while a function is being probed does without that one, and a thread may be in the way
    # of a probe that is put back.
    assert steps_run(recording) + sum(name.startswith("step_") for name in reasons(recording)) == 256
    assert way in ("forks", "reset") or steps_run(recording) == 256
    libtrace("verify", recording)


def test_probes_are_put_back_from_outside_among_running_threads(work, stampede):
    expected, recording = run(stampede).stdout, work.new_recording()
    with started([stampede, "await reset"], recording, record="hits") as process:
        process.stdout.readline()
        for _ in range(6):
            libtrace("control", recording, "reset")
        assert process.communicate("\n")[0] == expected
    assert steps_run(recording) >= 250


@pytest.fixture(scope="module")
def obedient(module_work):
    return module_work.build(OBEDIENT)


def served(recording, **options):
    return hits_of(recording, OBEDIENT, "always", "usual", "rare", "clean", "never", **options)


@pytest.mark.parametrize("threads", [[], ["threads"]], ids=["alone", "threads"])
@pytest.mark.parametrize("side", ["control", "api"])
def test_stop_start_and_reset_put_probes_back(work, obedient, side, threads):
    recording = work.new_recording()
    with started(obedient, recording, record="hits") as process:
        def act(action):
            if side == "api":
                tell(process, action)
            else:
                libtrace("control", recording, action)

        tell(process, *threads, "usual", "clean")
        assert served(recording) == [1, 1, 0, 1, 0]
        act("reset")
        assert served(recording) == [0, 0, 0, 0, 0]
        tell(process, "usual")
        act("stop")
        tell(process, "rare", "clean")
        assert served(recording) == [1, 1, 0, 0, 0]
        act("start")
        assert served(recording) == [1, 1, 0, 0, 0]
        tell(process, "rare")
        libtrace("control", recording, "snapshot", work.path / "snapshot")
        assert served(work.path / "snapshot") == [1, 1, 1, 0, 0]
        assert hits_of(recording, OBEDIENT, "spins") == [len(threads)]
        libtrace("control", recording, "detach")
        tell(process, "clean")
        assert served(recording) == [1, 1, 1, 0, 0]


@pytest.fixture(scope="module")
def interrupted(module_work):
    return module_work.build("hits/interrupted.c")


@pytest.mark.parametrize("memory", [[], ["vast"]], ids=["small", "vast"])
@pytest.mark.parametrize("side", ["control", "api"])
@pytest.mark.parametrize("handler", ["coroutine", "thread"])
def test_no_probe_is_put_back_where_a_signal_handler_will_return(work, interrupted, handler, side, memory):
    recording = work.new_recording()
    with started([interrupted, handler, side, *memory], recording, record="hits") as process:
        if side == "control":
            process.stdout.readline()
            libtrace("control", recording, "reset")
        assert process.communicate("\n")[0] == "42\n"
    assert "no probe could be put there" in reasons(recording)["load_and_add"]


def test_a_start_up_that_was_not_recorded_leaves_no_hits(work, obedient):
    recording = work.new_recording()
    with started(obedient, recording, record="hits", start="stopped") as process:
        tell(process, "usual", "clean")
        libtrace("control", recording, "start")
        tell(process, "usual")
    assert served(recording) == [1, 1, 0, 0, 0]


def test_a_function_that_was_entered_before_a_reset_and_goes_on_has_run(work, obedient):
    recording = work.new_recording()
    with started(obedient, recording, record="hits") as process:
        tell(process, "clean", "reset", "usual")
        result = report("coverage", recording, "--include", "obedient.c")
    counts = {row["function"]: row["count"] for row in result["files"][0]["functions"]}
    assert (counts["main"], counts["serve"], counts["clean_up"]) == (1, 1, 0)
    assert result["totals"]["functions_run"] == sum(counts.values())


def test_a_child_adds_its_hits_until_a_reset(work, obedient):
    recording = work.new_recording()
    with started(obedient, recording, record="hits", max_size="1M") as process:
        tell(process, "rare", "child")
        assert served(recording) == [1, 1, 1, 1, 0]
        child = report("info", recording)["processes"][1]["pid"]
        # What its parent had run is not known of the child.
        assert served(recording, flags=("--pid", child)) == [None, 1, None, 1, 0]
        libtrace("control", recording, "reset")
        assert served(recording) == [0, 0, 0, 0, 0]


def test_descendants_that_are_not_recorded_write_only_their_own_code(work):
    recording = work.record_unharmed(work.build("hits/generations.c"), record="hits", follow="0")
    assert hits_of(recording, "hits/generations.c", "first", "descendant") == [1, 0]


def test_hits_outlast_a_kill_and_reach_every_report(work, obedient):
    recording = work.new_recording()
    with started(obedient, recording, record="hits") as process:
        tell(process, "usual", "usual", "usual")
        process.communicate("kill\n")
        assert process.returncode == -signal.SIGKILL
    assert served(recording) == [1, 1, 0, 0, 0]
    assert report("coverage", recording)["counted"] is False
    usual, rare = (line_of(OBEDIENT, f"/* {marker} */") for marker in ("usual", "rare"))
    lcov = libtrace("export", "--format", "lcov", "-o", "-", recording).stdout
    assert {f"DA:{usual},1", f"DA:{rare},0"} <= set(lcov.split())
    assert f'number="{usual}" hits="1"' in libtrace("export", "--format", "cobertura", "-o", "-", recording).stdout
    assert re.search(r"\b1\b.*/\* usual \*/", libtrace("annotate", recording, PROGRAMS / OBEDIENT).stdout)
    libtrace("html", recording, "-o", work.path / "page.html")
    assert "hits" in report("info", recording)["recorded"]

    later = work.new_recording()
    with started(obedient, later, record="hits") as process:
        process.communicate("usual\nrare\n")
    assert "obedient.c" in libtrace("diff", recording, later).stdout
    assert line_counts(recording, OBEDIENT, later)[usual] == line_counts(recording, OBEDIENT, later)[rare] == 1


def test_damaged_marks_are_found(work, obedient):
    recording = work.record(obedient, record="hits")
    (path,) = recording.glob("*-*")
    data = bytearray(path.read_bytes())
    (page,) = (start for start in range(0, len(data), 4096)
               if set(data[start + 72:start + 4096]) == {0, 1})
    data[page + 100] ^= 1
    path.write_bytes(data)
    assert "damaged" in libtrace("verify", recording, status=1).stdout


def test_counters_serve_where_the_code_is_copied_anyway(work):
    program = work.build("rewriter/control_flow.c")
    recording = work.record_unharmed(program, record="hits,calls,heap")
    assert_hits(recording, "control_flow.c")
    assert report("coverage", recording)["counted"] is False and call_counts(recording)["main"] == 1
    recording = work.record_unharmed(program, record="hits,coverage")
    assert report("coverage", recording)["counted"] is True
    assert max(line_counts(recording, "control_flow.c").values()) > 1


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_programs_own_malloc_is_both_recorded_and_probed(work, level):
    recording = work.record_unharmed(work.build("rewriter/own_allocator.c", level, "-fno-builtin"), record="heap,hits")
    assert_hits(recording, "own_allocator.c")
    rows = report("heap", recording, "--by", "stack")["rows"]
    assert [row["allocations"] for row in rows if row["frames"][0]["function"] == "main"] == [25]


def test_a_plugin_keeps_one_set_of_marks_over_many_loads(work):
    command = [work.build("rewriter/plugin_host.c"), work.build("rewriter/plugin.c", "-shared", "-fPIC")]
    recording = work.record_unharmed(command, record="hits", modules="plugin.so")
    assert_hits(recording, "plugin.c")
    assert not line_counts(recording, "plugin_host.c")
    described = re.findall(r"blocks of the function at (\w+)", libtrace("dump", recording).stdout)
    assert len(described) == len(set(described)) > 0


def test_only_functions_that_are_entered_are_decoded(work, obedient):
    recording = work.record(obedient, record="hits")
    assert 2 <= libtrace("dump", recording).stdout.count("blocks of the function") <= 4
    assert served(recording) == [0, 0, 0, 0, 0]


def test_threads_and_children_that_no_hook_saw_are_probed(work):
    assert_hits(work.record_unharmed(work.build("rewriter/threads.c"), record="hits"), "threads.c")


def test_a_probe_fits_on_a_small_stack(work):
    recording = work.record_unharmed(work.build("hits/small_stack.c", "-Wl,-z,now"), record="hits")
    assert hits_of(recording, "hits/small_stack.c", "on the small stack") == [1]


def test_a_backtrace_leads_through_every_part_of_a_probe(work):
    work.record_unharmed(work.build("hits/stepping.c"), record="hits")
    assert work.last.stdout == "0 lost\n"


@pytest.fixture(scope="module")
def sandboxed(module_work):
    return module_work.build("hits/sandboxed.c")


def test_probes_go_on_under_a_filter_that_allows_them(work, sandboxed):
    recording = work.record_unharmed([sandboxed, "sockets"], record="hits")
    assert hits_of(recording, "hits/sandboxed.c", "before", "after", "never") == [1, 1, 0]


@pytest.mark.parametrize("ban", ["code", "mdwe"])
def test_probes_are_taken_out_before_a_ban_on_writing_code(work, sandboxed, ban):
    recording = work.record_unharmed([sandboxed, ban], record="hits")
    assert hits_of(recording, "hits/sandboxed.c", "before", "after", "never", complete=False) == [1, None, None]
    assert "was not watched throughout" in "".join(report("coverage", recording, complete=False)["problems"])


@pytest.mark.parametrize("way", ["close", "overwrite"])
def test_a_program_may_take_the_number_of_any_descriptor(work, sandboxed, way):
    recording = work.record_unharmed([sandboxed, way], record="hits")
    assert hits_of(recording, "hits/sandboxed.c", "before", "after", "never", complete=None) == [1, 1, 0]


def test_probes_come_out_where_mprotect_fails(work, sandboxed):
    recording = work.record_unharmed([sandboxed, "data"], record="hits")
    before, after = hits_of(recording, "hits/sandboxed.c", "before", "after", complete=None)
    assert before == 1 and after != 0


@pytest.fixture(scope="module")
def inline_calls(module_work):
    return module_work.build("hits/inline_calls.c", "-shared", "-fPIC")


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_probes_are_taken_out_before_an_inline_system_call_that_may_affect_them(work, level):
    program = work.build(UNHOOKED, *INLINE_CALLS, level)
    for call in ("errno", "kill", "mprotect"):
        recording = work.record_unharmed([program, call], record="hits")
        assert hits_of(recording, UNHOOKED, "after", "never", complete=False) == [None, None]
        assert "inline system call" in "".join(report("coverage", recording, complete=False)["problems"])
    harmless = work.record_unharmed([program, "getpid"], record="hits")
    rows = report("coverage", harmless, "--by", "function", "--top", "0")["rows"]
    assert [row["count"] for row in rows if row["function"] == "inline_getpid"] == [1]


def test_code_stays_writable_after_an_inline_mprotect_in_a_library_without_probes(work, inline_calls):
    program = work.build(UNHOOKED, ANY_INLINE_CALL, inline_calls)
    recording = work.record_unharmed([program, "mprotect"], record="hits", modules="unhooked")
    assert hits_of(recording, UNHOOKED, "before", "after", "never") == [1, 1, 0]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("source", ["hits/any_inline_call.c", "hits/inline_seccomp.c"])
def test_a_ban_by_a_library_that_was_not_selected_does_no_harm(work, inline_calls, source, level):
    program = work.build(UNHOOKED, work.build(source, "-shared", "-fPIC", level), inline_calls)
    recording = work.record_unharmed([program, "kill"], record="hits", modules="unhooked")
    assert hits_of(recording, UNHOOKED, "before", "after", complete=False) == [1, None]
    assert "has probes too" in "".join(report("coverage", recording, complete=False)["problems"])


def test_a_program_under_a_debugger_gets_no_probes(work):
    program, recording = work.build(UNHOOKED, *INLINE_CALLS), work.new_recording()
    settings = [f"-ex=set environment {name}={value}"
                for name, value in recording_environment(recording, record="hits").items()]
    # Four bytes into the function, where its trigger would be.
    output = run([tool("gdb"), "-nx", "-batch", "-ex=set startup-with-shell off", *settings, "-ex=break *cold+4",
                  "-ex=run", "-ex=continue", "--args", program, "getpid"]).stdout
    assert output.count("Breakpoint 1, ") == 1 and "exited normally" in output
    assert "a debugger or tracer is attached" in problems(recording)


def test_a_trigger_that_a_debugger_has_written_back_is_lifted(work, obedient):
    recording = work.new_recording()
    with started(obedient, recording, record="hits") as process:
        tell(process, "usual")
        output = run([tool("gdb"), "-nx", "-batch", "-p", process.pid, "-ex=break *clean_up",
                      f"-ex=shell echo clean > /proc/{process.pid}/fd/0", "-ex=continue", "-ex=continue"]).stdout
        assert "Breakpoint 1, " in output
        assert process.communicate(timeout=TIMEOUT)[0] == "0\n"
    assert served(recording) == [1, 1, 0, 1, 0]


def test_a_process_that_cannot_read_proc_gets_no_probes(work):
    program = work.build(UNHOOKED, *INLINE_CALLS)
    recording = work.new_recording()
    settings = [f"{name}={value}" for name, value in
                recording_environment(recording, record="hits", modules="unhooked").items()]
    isolated = [tool("unshare"), "--map-root-user", "--mount"]
    if run([*isolated, "true"], status=None).returncode:
        pytest.skip("no user namespaces")
    result = run([*isolated, "sh", "-c", 'mount -t tmpfs none /proc && exec env "$@"', "sh", *settings, program,
                  "errno"])
    assert result.stdout == "done\n"
    assert "cannot read /proc" in "".join(report("coverage", recording, complete=None)["problems"])


def test_a_ban_from_the_start_is_reported(work, obedient):
    recording = work.record_unharmed([work.build("rewriter/no_new_code.c"), obedient], record="hits",
                                     modules="obedient")
    assert "may not make memory executable" in problems(recording)
    assert not line_counts(recording, OBEDIENT)


@pytest.mark.parametrize("source, flags, function, reason", [
    ("restartable.c", "-O2 -DLIBRSEQ", "try_add", "restartable sequence"),
    ("restartable.c", "-O2 -DAT_RUN_TIME -no-pie -fno-pie", "try_add", "restartable sequence"),
    ("fault_labels.c", "-O2 -DRELATIVE_TABLE", "try_read", "signal handler"),
    ("fixed_places.c", "-O0", "with_slow_path", "enters it in the middle"),
    ("fixed_places.c", "-O0", "with_inline_argument", "calling convention"),
    ("resolver.c", "-O0", "is_fit", "resolve an indirect function"),
])
def test_what_the_rewriter_leaves_alone_is_not_probed(work, source, flags, function, reason):
    found = reasons(work.record_unharmed(work.build(f"rewriter/{source}", *flags.split()), record="hits"))
    assert any(name.startswith(function) and reason in text for name, text in found.items()), found


def test_code_that_others_enter_or_read_is_given_back_in_time(work):
    recording = work.record_unharmed(work.build("rewriter/shapes_main.c", FOLDER / "shapes.S"), record="hits")
    assert "read as data" in problems(recording) and "other code enters it" in problems(recording)
    assert line_of("rewriter/shapes.S", "add $100") not in line_counts(recording, "shapes.S")


def test_a_tracer_still_hits_usdt_probes(work, inline_calls):
    program = work.build("rewriter/probe_points.c", "-DFROM_LIBRARY", inline_calls)
    rows = map(str.split, run([tool("nm"), "--defined-only", program]).stdout.splitlines())
    addresses = {name: int(address, 16) for address, _, name in rows}
    distances = [addresses[name] - addresses["main"] for name in ("probe_inside", "probe_after_call")]
    assert_hits(work.record_unharmed([program, *distances], record="hits", modules="probe_points"),
                "probe_points.c")


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_patched_function_is_given_back(work, level):
    program = work.build("rewriter/self_patch.c", level)
    for way in ("mprotect", "syscall", "pwrite", "lseek", "left_writable", "saves_more", "threads", "fork"):
        found = reasons(work.record_unharmed([program, way], record="hits"))
        assert "writable" in found["sensor"] and "reading" not in found, way


@pytest.mark.parametrize("build", ["gcc address", "gcc thread", "clang address", "clang memory"])
def test_sanitizers_run_as_they_do_alone(work, build):
    compiler, sanitizer = build.split()
    program = work.build("rewriter/control_flow.c", f"-fsanitize={sanitizer}", compiler=compiler)
    assert_hits(work.record_unharmed(program, record="heap,hits"), "control_flow.c")


def test_a_project_selects_the_modules_and_names_who_ran_a_line(work, obedient):
    recording = work.new_recording()
    libtrace("record", "--record", "hits", "--project", PROGRAMS, "-o", recording, "--", "sh", "-c",
             f"echo usual child | {obedient}; echo rare | {obedient}")
    (file,) = report("coverage", recording, "--include", "obedient.c")["files"]
    assert file["file"] == OBEDIENT
    assert libtrace("dump", recording).stdout.count(": of module") == 3
    rare = line_of(OBEDIENT, "/* rare */")
    assert len(report("coverage", recording, "--who-ran", f"{OBEDIENT}:{rare}")["processes"]) == 1
