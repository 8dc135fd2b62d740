"""Programs that another tool checks run as they do without the library, and are recorded exactly."""
import re

import pytest
from support import PROGRAMS, line_of, report, run, tool

BUILDS = [("gcc", "address"), ("gcc", "thread"), ("gcc", "leak"), ("gcc", "undefined"), ("clang", "address"),
          ("clang", "thread"), ("clang", "memory"), ("clang", "leak"), ("clang", "undefined")]
OTHER_BUILDS = [("gcc", "address -DOWN_OPTIONS"), ("gcc", "address -static-libasan"), ("clang", "address -no-pie")]
CLEAN = "sanitizers/clean.c"
UNNAMED = {f"{name}SAN_OPTIONS": "symbolize=0:print_stacktrace=1" for name in ("A", "T", "M", "L", "UB")}


def build(work, source, compiler, flags):
    return work.build(source, *f"-fsanitize={flags}".split(), "-fno-builtin", compiler=compiler)


def heap_of(recording, function):
    rows = report("heap", recording, "--by", "stack")["rows"]
    rows = [row for row in rows if row["frames"] and row["frames"][0]["function"] == function]
    return tuple(sum(row[field] for row in rows) for field in ("allocations", "bytes", "live_bytes"))


@pytest.mark.parametrize("compiler, flags", BUILDS + OTHER_BUILDS)
def test_clean_program_is_unharmed_and_counted(work, compiler, flags):
    program = build(work, CLEAN, compiler, flags)
    for settings in [{}, {"sample": "4K", "max_size": "256K"}, {"record": "all", "modules": "*"}]:
        recording = work.record_unharmed(program, **settings)
        assert (work.last.returncode, work.last.stdout, work.last.stderr) == (0, "300 400\n", "")
    assert heap_of(recording, "churn") == (4000, 2 * sum(range(10, 2010)), 0)
    assert heap_of(recording, "every_function") == (8, 8025, 0)
    assert [row["calls"] for row in report("calls", recording)["rows"] if row["function"] == "churn"] == [4000]
    files = report("coverage", recording)["files"]
    (lines,) = (file["lines"] for file in files if file["file"] == str(PROGRAMS / CLEAN))
    assert {line["line"]: line["count"] for line in lines}[line_of(CLEAN, "in each round")] == 4000


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("flags", ["address", "thread"])
def test_stack_of_operator_new_starts_in_the_program(work, compiler, flags):
    recording = work.record_unharmed(build(work, "sanitizers/operators.cc", compiler, f"{flags} -std=c++17"))
    assert heap_of(recording, "main") == (3, 4 + 12 + 64, 0)


def test_stripped_static_runtime_is_left_alone_and_named(work):
    recording = work.record_unharmed(build(work, CLEAN, "gcc", "address -static-libasan -s"), record="all")
    assert "do not strip it" in " ".join(report("heap", recording, complete=False)["problems"])


def findings(done):
    """The status and the report, with each frame as its module and offset."""
    return done.returncode, re.sub(r"(?<!\+)0x[0-9a-fA-F]+|==\d+==|[pt]id=\d+", "", done.stderr)


@pytest.mark.parametrize("compiler, flags", BUILDS + OTHER_BUILDS)
def test_sanitizers_report_is_the_same(work, compiler, flags):
    program = build(work, "sanitizers/faulty.c", compiler, flags)
    native = findings(run(program, env=UNNAMED, status=None))
    assert "#0" in native[1]
    for kinds in ["heap", "all"]:
        work.record(program, env=UNNAMED, status=None, record=kinds)
        assert findings(work.last) == native


@pytest.mark.parametrize("kinds", ["heap", "all"])
def test_valgrinds_report_is_the_same_and_the_gap_is_named(work, kinds):
    command = [tool("valgrind"), "-q", "--leak-check=full", "--track-fds=yes", "--fair-sched=yes",
               work.build("sanitizers/faulty.c")]
    native = findings(run(command))
    assert "definitely lost" in native[1]
    recording = work.record(command, record=kinds)
    assert findings(work.last) == native
    assert "run the program without valgrind" in " ".join(report("heap", recording, complete=False)["problems"])
