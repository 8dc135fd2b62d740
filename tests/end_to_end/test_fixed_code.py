"""Code that depends on where it stands runs as it does natively, and is listed as not measured."""
import pytest
from support import libtrace, line_of, report, run, tool
from test_rewriter import assert_lines, call_counts, line_counts, problems

BUILDS = ["-O0", "-O2", "-O0 -no-pie -fno-pie", "-O2 -no-pie -fno-pie"]


def reasons(recording):
    return {row["function"]: row["reason"] for row in report("coverage", recording)["not_measured"]}


@pytest.mark.parametrize("build", BUILDS[1:])
@pytest.mark.parametrize("style", ["-DLIBRSEQ", '-DSECTION=".data"', "-DSIGNATURE_IN_NOP", "-DAT_RUN_TIME"])
def test_a_restartable_sequence_loses_no_update(work, style, build):
    program = work.build("rewriter/restartable.c", style, *build.split())
    found = reasons(work.record_unharmed(program, record="calls,coverage"))
    assert "restartable sequence" in found["try_add"]
    assert "work" not in found and "main" not in found


@pytest.mark.parametrize("kinds", ["coverage", "calls"])
@pytest.mark.parametrize("build", ["gcc -O0", "gcc -O2", "gcc -Os", "clang -O2"])
def test_split_stacks_linked_by_gold(work, build, kinds):
    compiler, *flags = build.split()
    program = work.build("rewriter/split_stack.c", "-fsplit-stack", "-fuse-ld=gold", "-fcf-protection=none", *flags,
                         compiler=compiler)
    assert "split stack" in problems(work.record_unharmed(program, record=kinds), kinds)
    assert work.last.stdout == "19\n"


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("style", ["-DABSOLUTE_TABLE", "-DRELATIVE_TABLE", "-DCOMPARED", "-DIN_RANGE"])
def test_a_handler_finds_the_faulting_instruction(work, style, build):
    recording = work.record_unharmed(work.build("rewriter/fault_labels.c", style, *build.split()), record="coverage")
    assert work.last.stdout == "7 -1\n"
    assert "try_read" in reasons(recording)
    assert_lines(recording, "fault_labels.c")


def test_a_tracer_still_hits_usdt_probes(work):
    program = work.build("rewriter/probe_points.c")
    rows = map(str.split, run([tool("nm"), "--defined-only", program]).stdout.splitlines())
    addresses = {name: int(address, 16) for address, _, name in rows}
    distances = [addresses[name] - addresses["main"] for name in ("probe_inside", "probe_after_call")]
    recording = work.record_unharmed([program, *distances], record="calls,coverage")
    assert work.last.stdout == "2, 2 hits\n"
    assert_lines(recording, "probe_points.c")
    assert "USDT" in reasons(recording)["with_probe_after_call"]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_function_with_its_own_breakpoints_is_measured(work, compiler, level):
    program = work.build("rewriter/own_breakpoints.c", level, compiler=compiler)
    for kinds in "calls,coverage", "hits":
        recording = work.record_unharmed(program, record=kinds)
        assert work.last.stdout == "13 traps, 40 steps\n"
        assert reasons(recording) == {}
        if level == "-O0" and kinds != "hits":
            assert_lines(recording, "own_breakpoints.c")
        elif level == "-O0":
            line = line_of("rewriter/own_breakpoints.c", "if (traps < 0)")
            counts = line_counts(recording, "own_breakpoints.c")
            assert (counts[line], counts[line + 1]) == (1, 0)


def test_a_function_with_a_breakpoint_that_its_file_lacks_stays(work):
    recording = work.record_unharmed(work.build("rewriter/own_breakpoints.c", "-DDEBUGGER"), record="coverage")
    assert reasons(recording)["debugged"] == "it holds a breakpoint"
    assert "in_assertion" not in reasons(recording)


def test_slow_paths_and_inline_arguments_stay(work):
    recording = work.record_unharmed(work.build("rewriter/fixed_places.c"), record="calls,coverage")
    assert work.last.stdout == "11 1144\n"
    found = reasons(recording)
    assert "enters it in the middle" in found["with_slow_path"]
    assert "calling convention" in found["with_inline_argument"]
    assert_lines(recording, "fixed_places.c")


@pytest.fixture(scope="module", params=BUILDS[:2] + BUILDS[3:])
def patcher(module_work, request):
    return module_work.build("rewriter/self_patch.c", *request.param.split(), name=f"patch{request.param}")


@pytest.mark.parametrize("way", ["mprotect", "syscall", "pwrite", "lseek", "left_writable", "saves_more", "threads"])
def test_a_patched_function_is_given_back(work, patcher, way):
    recording = work.record_unharmed([patcher, way], record="coverage")
    assert "0 wrong, from its file" in work.last.stdout
    found = reasons(recording)
    assert "writable" in found["sensor"]
    assert "reading" not in found
    assert line_of("rewriter/self_patch.c", "base() + base() + base()") not in line_counts(recording, "self_patch.c")
    if "lets no process" not in work.last.stdout:
        assert work.last.stdout.startswith("1 42 42 1 1 4\n")
        assert_lines(recording, "self_patch.c")


@pytest.mark.parametrize("kinds", ["calls", "calls,coverage"])
@pytest.mark.parametrize("way", ["mprotect", "left_writable", "threads"])
def test_calls_of_other_functions_are_still_counted(work, patcher, way, kinds):
    recording = work.record_unharmed([patcher, way], record=kinds)
    counts = call_counts(recording)
    assert (counts["reading"], counts["fake_sensor"]) == (3, 2)
    assert "writable" in problems(recording, "calls")


def test_a_child_knows_what_its_parent_gave_back(work, patcher):
    recording = work.record_unharmed([patcher, "fork"], record="coverage")
    given_back = libtrace("dump", recording).stdout.count("was given back")
    alone = libtrace("dump", work.record([patcher, "mprotect"], record="coverage")).stdout.count("was given back")
    assert given_back == 2 * alone > 0
