"""`record --functions` measures the calls of the functions that it names, and no others."""
import re

import pytest
from support import libtrace, report, run

BUILDS = {"rewritten": ["-O2"], "instrumented": ["-O2", "-finstrument-functions"]}


@pytest.fixture(scope="module")
def programs(module_work):
    return {build: module_work.build("calls/chosen.cc", *flags, name=build) for build, flags in BUILDS.items()}


def counts(recording):
    return {row["function"]: row["calls"] for row in report("calls", recording, "--top", "0")["rows"]}


def notes(recording):
    return "\n".join(report("calls", recording)["problems"])


@pytest.mark.parametrize("kinds", [None, "calls,coverage"])
@pytest.mark.parametrize("build", BUILDS)
def test_a_function_that_is_left_out_keeps_its_callees(work, programs, build, kinds):
    recording = work.record_unharmed(programs[build], functions="outer*, leaf, !outer_ping", record=kinds)
    assert [(row["depth"], row["function"], row["calls"]) for row in report("calls", recording, "--tree")["tree"]] == [
        (0, "outer", 1), (1, "leaf", 2)]
    assert "matched no" not in notes(recording)
    assert report("calls", recording)["not_measured"] == []


def test_coverage_still_counts_what_is_left_out(work, programs):
    chosen, whole = (report("coverage", work.record(programs["rewritten"], record="calls,coverage", functions=globs))
                     for globs in ("leaf", None))
    assert chosen["totals"] == whole["totals"]


def test_what_is_left_out_keeps_its_code(work):
    source = work.path / "own_bytes.c"
    source.write_text('#include <stdio.h>\nint one(void) { return 1; }\nint two(void) { return 2; }\n'
                      'int main(void) { int (*volatile functions[])(void) = {one, two};\n'
                      'for (int i = 0; i < 2; i++) printf("%lx\\n", *(long *)functions[i]); }\n')
    program = work.build(source)
    one, two = run(program).stdout.split()
    work.record(program, functions="one")
    assert [seen == built for seen, built in zip(work.last.stdout.split(), (one, two))] == [False, True]


@pytest.mark.parametrize("globs, names", [
    ("shop::add", {"shop::add(int, int)", "shop::add(int)"}),
    ("shop::add(int, int),leaf", {"shop::add(int, int)", "leaf"}),
    ("Cache::get", {"shop::Cache<long>::get(long)"}),
    ("shop::Cache<long>::*", {"shop::Cache<long>::get(long)", "shop::Cache<long>::operator[](int)"}),
    ("operator[]", {"shop::Cache<long>::operator[](int)"}),
    ("_ZN4shop3addEi", {"shop::add(int)"}),
    ("!shop::*,!outer*,!main,!jumps,!nap,!_*", {"middle", "leaf"}),
])
def test_cpp_names_are_typed_as_reports_show_them(work, programs, globs, names):
    assert set(counts(work.record(programs["rewritten"], functions=globs))) == names


@pytest.mark.parametrize("mangling", [[], ["-Csymbol-mangling-version=v0"]])
def test_rust_names_need_no_hash(work, mangling):
    program = work.build("calls/chosen.rs", *mangling)
    globs = "Cart::total" + (",shop::größe" if mangling else ",shop::gr*")
    assert list(counts(work.record_unharmed(program, functions=globs)).values()) == [2, 2]


def test_an_exception_ends_a_call_though_its_catcher_is_left_out(work, programs):
    (row,) = report("calls", work.record(programs["rewritten"], functions="parse"))["rows"]
    assert row["abort_reasons"] == {"exception": 1}


def test_a_tail_call_of_what_is_left_out_takes_the_callers_time(work, programs):
    (row,) = report("calls", work.record(programs["rewritten"], functions="jumps"))["rows"]
    assert row["total_ns"] >= 99_000_000


def test_names_come_from_the_separate_debug_file(work, programs):
    stripped, debug = work.path / "stripped", work.path / "stripped.debug"
    run(["objcopy", "--only-keep-debug", programs["rewritten"], debug])
    run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", programs["rewritten"], stripped])
    assert counts(work.record(stripped, functions="leaf")) == {"leaf": 2}

    run(["objcopy", "--only-keep-debug", programs["instrumented"], debug])
    recording = work.record(stripped, functions="leaf")
    assert counts(recording) == {}
    assert "has no symbol table" in notes(recording)


def test_one_note_tells_of_a_stripped_program(work):
    text = notes(work.record(work.build("attach/stale_pointers.c", "-rdynamic", "-s"), functions="main"))
    assert "has no symbol table" in text and "No debug information" not in text


def test_a_glob_that_matches_nothing_is_named(work, programs):
    recording = work.record(programs["rewritten"], functions="leaf,lief", keep_slowest="oute")
    assert re.findall("(.*) matched no function", notes(recording)) == ["--functions 'lief'", "--keep-slowest 'oute'"]


def test_info_says_what_was_asked_for(work, programs):
    recording = work.path / "recording"
    libtrace("record", "-o", recording, "--functions", "leaf", "--min-time", "1.5 ms", programs["rewritten"])
    info = report("info", recording)
    assert (info["recorded"], info["functions"], info["min_time_ns"]) == (["calls"], "leaf", 1_500_000)


@pytest.mark.parametrize("flags, complaint", [
    (["--min-time", "10"], "is not a time such as"),
    (["--min-time", "2h"], "the most is 1h"),
    (["--functions", " , !"], "names no function"),
    (["--functions", "f" * 5000], "longer than 4096"),
    (["--record", "heap", "--functions", "main"], "add 'calls'"),
])
def test_a_bad_setting_is_refused(work, flags, complaint):
    assert complaint in libtrace("record", *flags, "true", status=2, cwd=work.path).stderr
