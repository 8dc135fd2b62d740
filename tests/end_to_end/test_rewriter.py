"""Coverage and calls with no rebuild: exact counts, and a target that cannot tell."""
import collections
import json
import re
import shutil
import signal
import subprocess

import pytest
from support import PROGRAMS, libtrace, line_of, report, run, tool

FOLDER = PROGRAMS / "rewriter"
EVERYTHING = "heap,calls,coverage"


def marked(source, word):
    """{line: N} for the comments "runs N" or "called N"."""
    lines = (FOLDER / source).read_text().splitlines()
    matches = ((number, re.search(rf"/\* {word} (\d+) \*/", text)) for number, text in enumerate(lines, 1))
    return {number: int(match[1]) for number, match in matches if match}


def line_counts(recording, source, *flags, **options):
    files = report("coverage", recording, *flags, **options)["files"]
    return {row["line"]: row["count"] for file in files if (file["file"] or "").endswith(f"/{source}")
            for row in file["lines"]}


def call_counts(recording):
    counts = collections.Counter()
    for row in report("calls", recording)["rows"]:
        counts[row["function"]] += row["calls"]
    return counts


def assert_lines(recording, source, *flags):
    wanted, counts = marked(source, "runs"), line_counts(recording, source, *flags)
    assert {line: counts.get(line) for line in wanted} == wanted


def assert_calls(recording, source):
    """Also that each of those calls returned."""
    lines = (FOLDER / source).read_text().splitlines()
    wanted = {re.findall(r"(\w+)\(\w", lines[number - 1])[-1]: (calls, 0)
              for number, calls in marked(source, "called").items()}
    rows = report("calls", recording)["rows"]
    assert {row["function"]: (row["calls"], row["aborted"]) for row in rows if row["function"] in wanted} == wanted


def problems(recording, command="coverage"):
    return "\n".join(report(command, recording)["problems"])


@pytest.mark.parametrize("build", [
    "gcc -O0 -gdwarf-4", "gcc -O1", "gcc -O3 -fcf-protection", "gcc -Os -fno-plt", "gcc -O2 -no-pie -fno-pie",
    "gcc -O0 -no-pie -fno-pie", "gcc -O2 -fPIC -Wl,-z,pack-relative-relocs,-z,noseparate-code",
    "gcc -O2 -fpatchable-function-entry=7,2", "clang -O0", "clang -O3", "clang -Oz",
    "clang -O2 -no-pie -fno-pie",
])
def test_every_kind_of_build_is_counted_exactly(work, build):
    compiler, *flags = build.split()
    program = work.build("rewriter/control_flow.c", *flags, compiler=compiler)
    recording = work.record_unharmed(program, record=EVERYTHING)
    assert_lines(recording, "control_flow.c")
    assert_calls(recording, "control_flow.c")
    assert "not measured" not in problems(recording)


@pytest.mark.parametrize("flags", [
    "-mcmodel=large", "-mindirect-branch=thunk -mfunction-return=thunk -fcf-protection=none", "-fsplit-stack",
    "-pg -mfentry -no-pie -fno-pie", "-fno-asynchronous-unwind-tables",
])
def test_unusual_builds_are_unharmed_and_never_wrong(work, flags):
    program = work.build("rewriter/control_flow.c", "-O2", *flags.split())
    counts = line_counts(work.record_unharmed(program, record=EVERYTHING), "control_flow.c")
    for line, count in marked("control_flow.c", "runs").items():
        assert counts.get(line, count) == count


@pytest.mark.parametrize("level", "03")
def test_rust_is_counted_through_a_panic(work, level):
    program = work.build("rewriter/panics.rs", f"-Copt-level={level}")
    recording = work.record_unharmed(program, record=EVERYTHING)
    assert_lines(recording, "panics.rs")
    (row,) = (row for row in report("calls", recording)["rows"] if row["function"].endswith("classify"))
    assert (row["calls"], row["aborted"]) == (60, 10)


@pytest.fixture(scope="module")
def shapes(module_work):
    program = module_work.build("rewriter/shapes_main.c", FOLDER / "shapes.S")
    return module_work.record_unharmed(program, record="calls,coverage")


def test_code_with_no_room_for_patches_is_counted(shapes):
    wanted = {"one_byte": 10, "another_byte": 10, "crowded_calls": 10, "increment": 75, "return_offset": 10,
              "conditional_tail_call": 10, "flags_across_jump": 10, "calls_second_entry": 10}
    rows = [row for row in report("calls", shapes)["rows"] if row["function"] in wanted]
    assert {row["function"]: row["calls"] for row in rows} == wanted
    assert not any(row["aborted"] for row in rows)


def test_unsafe_functions_are_listed_with_reasons_and_have_no_lines(shapes):
    text = problems(shapes)
    assert "4 functions were not measured" in text
    for reason in ("1 as its code is read as data", "2 as other code enters it", "1 as the targets of an"):
        assert reason in text
    counts = line_counts(shapes, "shapes.S")
    assert line_of("rewriter/shapes.S", "add $100") not in counts
    assert counts[line_of("rewriter/shapes.S", "jnz increment")] == 10
    assert "not measured" in problems(shapes, "calls")


@pytest.mark.parametrize("build", ["g++ -Os", "clang++ -O2"])
def test_a_long_row_of_landing_pads_finds_room(work, build):
    compiler, level = build.split()
    program = work.build("rewriter/landing_pads.cc", level, compiler=compiler)
    rows = report("calls", work.record_unharmed(program, record=EVERYTHING))["rows"]
    assert [(row["calls"], row["aborted"]) for row in rows if row["function"] == "choose"] == [(200, 160)]


def test_a_resolver_is_not_measured_as_it_runs_before_the_rewriter(work):
    recording = work.record_unharmed(work.build("rewriter/resolver.c", "-O0"), record="coverage")
    assert_lines(recording, "resolver.c")
    assert all(line_counts(recording, "resolver.c").values())
    assert "2 functions were not measured" in problems(recording)


def test_a_stripped_program_is_read_with_its_debug_file(work):
    program = work.build("rewriter/control_flow.c", "-O2")
    (work.path / "elsewhere").mkdir()
    run([tool("objcopy"), "--only-keep-debug", program, work.path / "elsewhere" / "control_flow.debug"])
    run([tool("strip"), program])
    recording = work.record_unharmed(program, record="coverage")
    assert_lines(recording, "control_flow.c", "--symbols", work.path / "elsewhere")


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_backtraces_are_as_they_were_also_from_signal_handlers(work, level):
    recording = work.record_unharmed(work.build("rewriter/backtraces.c", level), record=EVERYTHING)
    assert "300 of 300 reach main" in work.last.stdout
    line = line_of("rewriter/backtraces.c", "allocates in the handler")
    rows = [row for row in report("heap", recording, "--by", "stack")["rows"] if row["frames"][0]["line"] == line]
    assert sum(row["allocations"] for row in rows) == 300
    for row in rows:
        names = [frame["function"] for frame in row["frames"]]
        assert names[names.index("spin") + 1] == "main"


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_unwinding_starts_from_an_interrupted_copy(work, level):
    program = work.build("rewriter/unwinding.cc", level, "-fnon-call-exceptions")
    counts = line_counts(work.record_unharmed(program, record=EVERYTHING), "unwinding.cc")
    assert work.last.returncode == 0
    assert level != "-O0" or marked("unwinding.cc", "runs").items() <= counts.items()


def test_unannounced_threads_and_children_lose_no_counts(work):
    recording = work.record_unharmed(work.build("rewriter/threads.c"), record="coverage")
    assert_lines(recording, "threads.c")
    assert len(report("info", recording)["processes"]) == 3
    assert sum(path.stat().st_size for path in recording.iterdir()) < 200 * 4096, "ended threads' areas are reused"
    libtrace("verify", recording)


def test_threads_past_the_cap_share_counters_and_the_report_says_so(work):
    program = work.build("rewriter/crowd.c")
    recording = work.record([program, 100], record="coverage", max_size="1M")
    assert "lower bounds" in "".join(report("coverage", recording, complete=False)["problems"])
    recording = work.record([program, 100], record="coverage")
    assert line_counts(recording, "crowd.c")[line_of("rewriter/crowd.c", "return unused")] == 100


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_death_in_rewritten_code_makes_no_line_up_and_loses_none(work, level):
    program = work.build("rewriter/deaths.c", level)
    never_run = marked("deaths.c", "runs")
    counts = line_counts(work.record(program, record="coverage", status=-signal.SIGSEGV), "deaths.c")
    assert counts[line_of("rewriter/deaths.c", "before the fault")] == 1
    assert not any(counts.get(line) for line in never_run)
    for _ in range(5):
        counts = line_counts(work.record([program, "spin"], record="coverage", status=-signal.SIGALRM), "deaths.c")
        assert not any(counts.get(line) for line in never_run)


@pytest.mark.parametrize("dialect", ["gnu", "gnu2"])
def test_a_plugin_keeps_one_set_of_counters_over_many_loads(work, dialect):
    plugin = work.build("rewriter/plugin.c", "-shared", "-fPIC", f"-mtls-dialect={dialect}")
    recording = work.record_unharmed([work.build("rewriter/plugin_host.c"), plugin], record="calls,coverage")
    assert_lines(recording, "plugin.c")
    assert call_counts(recording)["plugin_add"] == 100
    assert len(re.findall(r"layout \d+ of module", libtrace("dump", recording).stdout)) == 2


def test_modules_are_chosen_by_name_or_path(work):
    plugin = work.build("rewriter/plugin.c", "-shared", "-fPIC")
    command = [work.build("rewriter/plugin_host.c"), plugin]
    recording = work.record_unharmed(command, record="coverage", modules="nothing , plug?n.so")
    assert_lines(recording, "plugin.c")
    assert not line_counts(recording, "plugin_host.c")
    recording = work.record_unharmed(command, record="calls,coverage", modules="/*")
    assert line_counts(recording, "plugin_host.c")
    assert "libc.so.6 was not measured: the recorder itself runs on it" in problems(recording)


def test_a_program_that_uses_gs_is_not_counted(work):
    recording = work.record_unharmed(work.build("rewriter/segment.c"), record="coverage")
    assert work.last.returncode == 0
    assert "uses the gs register" in problems(recording)


def test_a_ban_on_new_code_is_reported(work):
    command = [work.build("rewriter/no_new_code.c"), work.build("rewriter/control_flow.c")]
    recording = work.record_unharmed(command, record="coverage")
    assert "may not make memory executable" in problems(recording)
    assert not line_counts(recording, "control_flow.c")


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_programs_own_malloc_is_both_recorded_and_counted(work, level):
    program = work.build("rewriter/own_allocator.c", level, "-fno-builtin")
    recording = work.record_unharmed(program, record=EVERYTHING)
    assert_lines(recording, "own_allocator.c")
    rows = report("heap", recording, "--by", "stack")["rows"]
    assert [(row["allocations"], row["live_bytes"]) for row in rows if row["frames"][0]["function"] == "main"] \
        == [(25, 0)]
    assert call_counts(recording)["free"] >= 25


@pytest.mark.parametrize("command", [
    ["lua5.4", "-e", "print(select(2, pcall(string.rep)), ('x'):rep(9):gsub('.', '%0y'))"],
    ["luajit", "-e", "local n = 0 for i = 1, 1e5 do n = n + #tostring(i) end print(n, pcall(error, 1))"],
    ["sqlite3", ":memory:", "with t(x) as (select 1 union select x + 1 from t where x < 99) select sum(x) from t"],
    ["git", "hash-object", "--", __file__],
    ["/usr/bin/python3", "-Ic", "import re; print(re.sub('a+', 'b', 'caaat'))"],
], ids=lambda command: command[0])
def test_real_programs_run_unchanged_and_nearly_whole(work, command):
    program = shutil.which(command[0]) or tool(command[0])
    recording = work.record_unharmed([program, *command[1:]], record="calls,coverage", modules="*")
    refused = re.search(rf"/{re.escape(program.rpartition('/')[2])}[^/:]*: (\d+) function", problems(recording))
    frames = subprocess.run([tool("readelf"), "-wf", program], capture_output=True, text=True).stdout
    assert int(refused[1] if refused else 0) <= 0.02 * frames.count(" FDE ")
    assert not re.search(rf"{re.escape(program)}\S* was not measured", problems(recording))


def test_the_last_function_uses_its_padding(work):
    program = work.build("rewriter/only_main.c", "-O2")
    for _ in range(5):
        assert "not measured" not in problems(work.record(program, record="coverage"))


def test_kinds_recorded_together_give_the_answers_of_each_alone(work):
    program = work.build("rewriter/containers.cc", "-O2")
    together = work.record_unharmed(program, record=EVERYTHING)

    def stacks(recording):
        rows = report("heap", recording, "--by", "stack")["rows"]
        return sorted((json.dumps(row["frames"]), row["allocations"], row["bytes"]) for row in rows)

    assert stacks(together) == stacks(work.record(program, record="heap"))
    assert call_counts(together) == call_counts(work.record(program, record="calls"))
    assert line_counts(together, "containers.cc") == line_counts(work.record(program, record="coverage"),
                                                                 "containers.cc")
