"""Branches: the author's conditions and no others, in every report."""
import re
import shutil
import signal
from xml.etree import ElementTree

import pytest
from support import FIXTURES, PROGRAMS, Workspace, libtrace, line_of, report, run, tool

CHOICES = "coverage/choices.c"


def expected(source):
    lines = enumerate((PROGRAMS / source).read_text().splitlines(), 1)
    return {number: sorted(map(int, found[1].split())) for number, text in lines
            if (found := re.search(r"takes((?: \d+)+)", text))}


def outcomes(recording, *flags):
    (file,) = report("coverage", recording, *flags)["files"]
    return {line["line"]: sorted(line["branches"]) for line in file["lines"] if line["branches"]}


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("flags, kinds", [(["-fstack-protector-all"], "coverage"),
                                          (["-no-pie", "-fno-pie"], "coverage,calls"),
                                          (["-static-libstdc++", "-fno-plt"], "coverage")])
def test_only_the_authors_conditions_count(work, compiler, flags, kinds):
    source = "coverage/branches.cc"
    recording = work.record_unharmed(work.build(source, *flags, compiler=compiler), record=kinds)
    assert outcomes(recording) == expected(source)


def test_rusts_checks_and_drop_flags_do_not_count(work):
    source = "coverage/branches.rs"
    assert outcomes(work.record_unharmed(work.build(source), record="coverage")) == expected(source)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("arguments, death", [([], signal.SIGKILL), (["fault"], signal.SIGSEGV)])
def test_counts_are_exact_when_the_process_dies(work, compiler, arguments, death):
    source = "coverage/killed_branches.c"
    recording = work.record([work.build(source, compiler=compiler), *arguments], record="coverage", status=-death)
    assert outcomes(recording) == expected(source)


def test_without_the_source_the_runtimes_tests_are_still_left_out(work):
    source = shutil.copy(PROGRAMS / "coverage/branches.cc", work.path / "gone.cc")
    recording = work.record(work.build(source, "-fstack-protector-all"), record="coverage")
    source.unlink()
    found, wanted = outcomes(recording), expected("coverage/branches.cc")
    assert all(line in found for line in wanted)
    for marker in "static Thrower once", "catch (int)", "va_arg(", "double real = size":
        assert line_of("coverage/branches.cc", marker) not in found
    assert "source was not found" in report("coverage", recording)["totals"]["branches_note"]


@pytest.mark.parametrize("save", [lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
                                  lambda text: text.replace(b"    ", b"\t"),
                                  lambda text: text.replace(b"    if", b"/* d\xe9j\xe0 \xe9t\xe9 */ if")])
def test_sources_as_people_save_them(work, save):
    source = work.path / "saved.cc"
    source.write_bytes(save((PROGRAMS / "coverage/branches.cc").read_bytes()))
    assert outcomes(work.record(work.build(source), record="coverage")) == expected("coverage/branches.cc")


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """choices.c with one outcome of its `if` taken, and with both. The same lines run."""
    work = Workspace(tmp_path_factory.mktemp("choices"))
    program = work.build(CHOICES)
    return [work.record([program, *arguments], record="coverage") for arguments in ([1, 1], [1, 0])]


def test_table_listing_and_json_agree(runs):
    result = report("coverage", runs[0], "--by", "function")
    assert (result["totals"]["branches_taken"], result["totals"]["branches"]) == (3, 6)
    assert {row["function"]: (row["branches_taken"], row["branches"]) for row in result["rows"]} == {
        "choose": (1, 2), "unused": (0, 2), "main": (2, 2)}
    table = libtrace("coverage", runs[0]).stdout
    assert "of branches (3 of 6)" in table and " 3/6 " in table
    assert "one-armed */  <- 1 of 2 branches: 2 0\n" in libtrace("coverage", runs[0], "--listing").stdout


def test_recordings_add_up(runs):
    assert outcomes(*runs)[line_of(CHOICES, "one-armed")] == [1, 3]


def test_gate(runs):
    libtrace("coverage", runs[0], "--fail-under-branches", "50")
    assert "3 of 6 branches" in libtrace("coverage", runs[0], "--fail-under-branches", "50.1%", status=1).stderr
    assert "percentage" in libtrace("coverage", runs[0], "--fail-under-branches", "most", status=2).stderr


def test_diff_names_the_line_that_lost_a_branch(runs):
    result = report("diff", runs[1], runs[0])["coverage"]
    assert result["totals"]["change"]["branches_taken"] == -1 and result["totals"]["change"]["lines_run"] == 0
    assert result["rows"][0]["lost_branch_lines"] == [line_of(CHOICES, "one-armed")]
    libtrace("diff", runs[1], runs[0], "--fail-if", "branches_missed>0", status=1)
    libtrace("diff", runs[0], runs[1], "--fail-if", "branches_missed>0")


def test_lcov_has_the_branches(work, runs):
    path = work.path / "coverage.info"
    libtrace("export", runs[0], "--format", "lcov", "-o", path)
    assert f"BRDA:{line_of(CHOICES, 'unreached')},0,0,-\n" in path.read_text()
    run([tool("genhtml"), "-q", "--branch-coverage", "-o", work.path / "html", path])
    index = (work.path / "html/index.html").read_text()
    assert "Branches" in index and re.search(r"50\.0(&nbsp;| )%", index)


def test_lcov_leaves_out_a_condition_that_was_never_decided(work):
    source = "coverage/killed_branches.c"
    recording = work.record([work.build(source), "fault"], record="coverage", status=-signal.SIGSEGV)
    done = libtrace("export", recording, "--format", "lcov", "-o", work.path / "coverage.info")
    text, line = (work.path / "coverage.info").read_text(), line_of(source, "if (*nowhere)")
    assert f"\nDA:{line},1\n" in text and f"BRDA:{line}," not in text and "2 branches are left out" in done.stderr
    run([tool("genhtml"), "-q", "--branch-coverage", "-o", work.path / "html", work.path / "coverage.info"])


def test_cobertura_has_the_branches(runs):
    root = ElementTree.fromstring(libtrace("export", runs[0], "--format", "cobertura", "-o", "-").stdout)
    assert [root.get(name) for name in ("branches-covered", "branches-valid", "branch-rate")] == ["3", "6", "0.500000"]
    assert {int(line.get("number")): line.get("condition-coverage") for line in root.find(".//class/lines")
            if line.get("branch") == "true"} == {line_of(CHOICES, "one-armed"): "50% (1/2)",
                                                 line_of(CHOICES, "unreached"): "0% (0/2)",
                                                 line_of(CHOICES, "loop"): "100% (2/2)"}


def assert_has_no_branches(recording, reason):
    result = report("coverage", recording, complete=None)
    assert result["totals"]["branches"] is None and reason in result["totals"]["branches_note"]
    assert {line["branches"] for file in result["files"] for line in file["lines"]} == {None}
    assert reason in libtrace("coverage", recording).stdout
    assert reason in libtrace("coverage", recording, "--fail-under-branches", "0", status=1).stderr
    assert "BRDA" not in libtrace("export", recording, "--format", "lcov", "-o", "-").stdout
    libtrace("diff", recording, recording, "--fail-if", "branches_missed>0", status=1)


@pytest.mark.parametrize("source, compiler, level", [(CHOICES, "gcc", "-O2"), (CHOICES, "clang", "-O1"),
                                                     ("coverage/branches.rs", "rustc", "-O")])
def test_optimised_code_has_none(work, source, compiler, level):
    program = work.build(source, level, compiler=compiler)
    assert_has_no_branches(work.record([program, 1], record="coverage"), "optimised")


def test_optimised_rust_is_told_by_its_aligned_loops(work):
    (work.path / "spin.rs").write_text(
        "fn main() {\n    let mut i = 0;\n    while std::hint::black_box(i) < 9 {\n        i += 1;\n"
        "        if std::hint::black_box(i) == 4 { std::hint::black_box(1); }\n    }\n}\n")
    assert_has_no_branches(work.record(work.build(work.path / "spin.rs", "-O"), record="coverage"), "optimised")


def test_recording_of_version_1_has_none():
    assert_has_no_branches(FIXTURES / "version-1/all", "libtrace 1.0")


def test_hits_have_none(work):
    assert_has_no_branches(work.record([work.build(CHOICES), 1], record="hits"), "hits")


def test_function_that_also_ran_optimised_has_none(work):
    (work.path / "both.h").write_text(
        "static int sign(volatile int x)\n{\n    if (x < 0)\n        x = 0;\n    return x;\n}\n")
    (work.path / "fast.c").write_text('#include "both.h"\nint fast(int x) { return sign(x); }\n')
    (work.path / "main.c").write_text('#include "both.h"\nint fast(int);\n'
                                      "int main(void) { if (sign(1)) return fast(-1); return 1; }\n")
    fast = work.build(work.path / "fast.c", "-O2", "-c")
    result = report("coverage", work.record(work.build(work.path / "main.c", fast), record="coverage"))
    assert (result["totals"]["branches_taken"], result["totals"]["branches"]) == (1, 2)
    assert "optimised" in result["totals"]["branches_note"]
