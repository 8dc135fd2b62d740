"""No line shows as run that did not, or the reverse: on braces, in coroutines and in optimised code."""
import re

import pytest

from support import PROGRAMS, libtrace, line_of, report, run

MARKER = re.compile(r"(?://|/\*) (?:is (\d+)|(ran)|idle)(?: \*/)?$")
C_COMPILERS, CXX_COMPILERS = ["gcc", "clang"], ["g++", "clang++"]


def file_report(recording, source):
    (file,) = (file for file in report("coverage", recording)["files"] if file["file"] == str(PROGRAMS / source))
    return file


def counted(file):
    return {(row["line"], row["count"]) for row in file["lines"]}


def wrong_lines(recording, source, exact=True):
    """The marked lines that break their marker. Unless `exact`, "is N" only says whether the line ran."""
    counts = dict(counted(file_report(recording, source)))
    lines = enumerate((PROGRAMS / source).read_text().splitlines(), 1)
    marked = [(counts.get(number), text, match) for number, text in lines if (match := MARKER.search(text))]
    assert any(count is not None for count, _, _ in marked)

    def is_right(count, match):
        if exact and match[1]:
            return count == int(match[1])
        return count is None or bool(count) == bool(match[2] or int(match[1] or 0))

    return [(count, text) for count, text, match in marked if not is_right(count, match)]


def record(work, source, *flags, compiler=None):
    return work.record(work.build(source, *flags, compiler=compiler), record="coverage")


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("compiler", CXX_COMPILERS)
def test_catch_else_label_and_closing_brace(work, compiler, level):
    source = "coverage/braces.cc"
    assert wrong_lines(record(work, source, level, compiler=compiler), source, exact=level == "-O0") == []


@pytest.mark.parametrize("change", [
    lambda text: text.replace(b"\n", b"\r\n"), lambda text: text.replace(b"    ", b"\t"),
    lambda text: re.sub(rb" *// .*", b"", text)], ids=["CRLF", "tabs", "no comments"])
def test_braces_are_found_in_sources_as_people_save_them(work, change):
    source, copy = "coverage/braces.cc", work.path / "braces.cc"
    text = (PROGRAMS / source).read_bytes()
    copy.write_bytes(text)
    recording = record(work, copy)
    (clean,) = report("coverage", recording)["files"]
    copy.write_bytes(change(text))
    assert report("coverage", recording)["files"] == [clean]
    copy.unlink()
    (unread,) = report("coverage", recording)["files"]
    assert (line_of(source, "slow:"), 0) in counted(unread) - counted(clean)


@pytest.mark.parametrize("compiler", CXX_COMPILERS)
def test_coroutine_counts_as_one_function(work, compiler):
    source = "coverage/coroutines.cc"
    recording = record(work, source, "-std=c++20", compiler=compiler)
    assert wrong_lines(recording, source) == []
    functions = [(row["function"], row["count"]) for row in file_report(recording, source)["functions"]]
    assert [row for row in functions if re.match("generate|starts_at_once|never_", row[0])] == [
        ("generate(int)", 1), ("starts_at_once()", 2), ("never_resumed()", 1), ("never_called()", 0)]


@pytest.mark.parametrize("level", ["-O0", "-O1", "-O2", "-O3", "-Os"])
@pytest.mark.parametrize("compiler", C_COMPILERS)
def test_merged_and_duplicated_paths(work, compiler, level):
    source = "coverage/optimised.c"
    recording = record(work, source, level, compiler=compiler)
    assert wrong_lines(recording, source, exact=level == "-O0") == []
    assert (line_of(source, "long value = get"), 1000) in counted(file_report(recording, source))
    assert level == "-O0" or (line_of(source, "never runs"), 1) not in counted(file_report(recording, source))


@pytest.mark.parametrize("flag", ["-flto", "-flto=thin"])
def test_arms_that_link_time_optimisation_merged(work, flag):
    source = "coverage/optimised.c"
    assert wrong_lines(record(work, source, "-O2", flag, compiler="clang"), source, exact=False) == []


@pytest.mark.parametrize("compiler", C_COMPILERS)
def test_unoptimised_copy_that_never_ran_gives_no_zero_to_what_ran_optimised(work, compiler):
    source = "coverage/mixed.h"
    run([compiler, "-g", "-O0", "-c", PROGRAMS / "coverage/mixed.c", "-o", work.path / "plain.o"])
    assert wrong_lines(record(work, "coverage/mixed.c", "-O2", work.path / "plain.o", compiler=compiler), source) == []


@pytest.mark.parametrize("source, compiler, plain, optimised", [
    ("coverage/tally.c", "gcc", ["-O0"], ["-O2"]), ("coverage/tally.c", "gcc", ["-O0", "-g1"], ["-O2", "-g1"]),
    ("coverage/tally.c", "clang", ["-O0"], ["-O1"]), ("symbols/names.rs", "rustc", [], ["-O"])])
def test_report_says_when_the_build_is_optimised(work, source, compiler, plain, optimised):
    for flags in plain, optimised:
        recording = record(work, source, *flags, compiler=compiler)
        expected = flags is optimised
        assert report("coverage", recording)["totals"]["optimised"] is expected
        assert file_report(recording, source)["optimised"] is expected
        assert ("Optimised build" in libtrace("coverage", recording).stdout) is expected


def test_every_output_with_a_percentage_says_so(work):
    recording = record(work, "coverage/tally.c", "-O2")
    assert report("coverage", recording, "--tag", "function")["totals"]["optimised"]
    for command in (["report"], ["coverage", "--by", "function"], ["diff", recording],
                    ["export", "--format", "lcov", "-o", work.path / "coverage.info"]):
        done = libtrace(*command, recording)
        assert "Optimised build" in done.stdout + done.stderr, command
