"""Which lines `coverage` reports, and of which runs: markers, --changed, --who-ran, --all-runs and links."""
import os
import time
import pytest
from support import libtrace, report, run

MARKED = """\
/* caf\xe9 */
static int never(int n) /* GCOVR_EXCL_FUNCTION */
{
    return n + 1;
}
int main(int count, char **words)
{
    int n = 0;
    if (count > 5)
        n = never(1); // LCOV_EXCL_LINE
    if (count > 6) { // GCOVR_EXCL_START
        n = 2;
    }
    n *= 2; // GCOVR_EXCL_STOP
    if (count > 7) // LCOV_EXCL_BR_LINE
        n = 3;
    // GCOVR_EXCL_BR_START
    if (count > 8)
        n = 4;
    // GCOVR_EXCL_BR_STOP
    if (count > 9) // GCOVR_EXCL_BR_WITHOUT_HIT: 1/2
        n = 5;
    if (count > 10) // LCOV_EXCL_EXCEPTION_BR_LINE
        n = 6;
    return n;
}
"""
SAVED = {
    "plain": lambda text: text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "latin-1": lambda text: text.rstrip().encode("latin-1"),
}
PROGRAM = """\
int main(int count, char **words)
{
    int n = 0;
    for (int i = 1; i < count; i++)
        n += 2;
    if (count > 9)
        n = 1;
    return n & 1;
}
"""


def lines(result, field="count"):
    return {row["line"]: row[field] for file in result["files"] for row in file["lines"]}


def build(work, content, name="app.c"):
    (work.path / name).write_bytes(content)
    return work.build(work.path / name, name="app")


@pytest.mark.parametrize("saved", SAVED)
def test_markers_leave_out_lines_ranges_functions_and_branches(work, saved):
    recording = work.record(build(work, SAVED[saved](MARKED)), record="coverage")
    result, whole = report("coverage", recording), report("coverage", recording, "--ignore-markers")
    assert sorted(set(lines(whole)) - set(lines(result))) == [3, 4, 5, 10, 11, 12]
    assert {line: len(row) for line, row in lines(result, "branches").items() if row} == {9: 2, 21: 1, 23: 2}
    totals = result["totals"]
    assert (totals["lines_excluded"], totals["functions"], totals["branches"]) == (6, 1, 5)
    assert result["problems"] == []
    assert "DA:10," not in libtrace("export", recording, "--format", "lcov", "-o", "-").stdout


@pytest.mark.parametrize("word, other", [("START", "STOP"), ("STOP", "START")])
def test_marker_without_its_partner_is_named_and_hides_nothing(work, word, other):
    text = PROGRAM.replace("int n = 0;", f"int n = 0; // LCOV_EXCL_{word}")
    result = report("coverage", work.record(build(work, text.encode()), record="coverage"))
    assert lines(result)[7] == 0
    assert f"app.c:3: EXCL_{word} has no EXCL_{other}" in result["problems"][0]


def git(work, *words):
    run(["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *words], cwd=work.path,
        env={"GIT_CONFIG_GLOBAL": "/dev/null"})


def commit(work, files):
    for name, text in files.items():
        (work.path / name).write_text(text)
    git(work, "add", *files)
    git(work, "commit", "-qm", "change")


@pytest.mark.parametrize("saved, name", [("plain", "app.c"), ("crlf", "my app.c"), ("plain", 'caf\xe9 "1".c')])
def test_change_is_judged_on_its_own_lines(work, saved, name):
    git(work, "init", "-qb", "main")
    git(work, "config", "diff.noprefix", "true")
    commit(work, {name: PROGRAM, "unbuilt.c": "int a;\n"})
    git(work, "branch", "topic")
    commit(work, {name: PROGRAM.replace("n & 1", "n % 2")})
    git(work, "checkout", "-q", "topic")
    commit(work, {"unbuilt.c": "int b;\n"})
    (work.path / "CompilerIdC").mkdir()
    (work.path / "CompilerIdC/CMakeCCompilerId.c").write_text("int main(void) { return 0; }\n")
    # In a diff, the second new line looks like the heading of another file.
    changed = PROGRAM.replace("    int n = 0;\n", "    int n = -2; n++;\n++ n;\n").replace("n = 1;", "n = 3;")
    recording = work.record(build(work, SAVED[saved](changed), name), record="coverage", project=".")
    result = report("coverage", recording, "--changed", "main")
    assert lines(result) == {3: 1, 4: 1, 8: 0}
    assert result["problems"] == ["unbuilt.c has changed, but no code from it was found."]
    (work.path / "untracked.c").write_text("int c;\n")
    assert "untracked.c" in libtrace("coverage", recording, "--changed", "main", "--fail-under", "66").stdout
    assert "2 of 3 lines" in libtrace("coverage", recording, "--changed", "main", "--fail-under", "67", status=1).stderr


def test_change_that_was_edited_after_the_build_fails_the_gate(work):
    git(work, "init", "-q")
    commit(work, {"notes": "a\n"})
    program = build(work, PROGRAM.encode())
    gate = ["coverage", work.record(program, record="coverage", project="."), "--changed", "HEAD", "--fail-under", "1"]
    libtrace(*gate)
    (work.path / "app.c").write_text("\n" + PROGRAM)
    os.utime(work.path / "app.c", (time.time() + 60,) * 2)
    assert "edited after it was built" in libtrace(*gate, status=1).stderr
    libtrace(*gate, "--allow-incomplete")


def test_new_file_counts_whole_and_a_change_without_code_passes(work):
    recording = work.record(build(work, PROGRAM.encode()), record="coverage")
    outside = {"GIT_CEILING_DIRECTORIES": work.path.parent}
    assert "--changed: git: " in libtrace("coverage", recording, "--changed", "HEAD", cwd=work.path, env=outside,
                                          status=2).stderr
    git(work, "init", "-q")
    commit(work, {"notes": "a\n"})
    assert lines(report("coverage", recording, "--changed", "HEAD", cwd=work.path)) == lines(
        report("coverage", recording))
    git(work, "add", "app.c")
    git(work, "commit", "-qm", "add")
    git(work, "mv", "app.c", "renamed.c")
    renamed = work.record(work.build(work.path / "renamed.c"), record="coverage")
    done = libtrace("coverage", renamed, "--changed", "HEAD", "--fail-under", "100", "--fail-under-branches", "100",
                    cwd=work.path)
    assert done.stdout.startswith("No code has changed since HEAD.")
    for revision in "nowhere", "--output=x":
        assert "no such revision" in libtrace("coverage", renamed, f"--changed={revision}", cwd=work.path,
                                              status=2).stderr


def test_change_past_the_limit_is_refused(work):
    recording = work.record(build(work, PROGRAM.encode()), record="coverage")
    (work.path / "git").write_text(f"#!/bin/sh\nexec yes {'x' * 50000}\n")
    (work.path / "git").chmod(0o755)
    done = libtrace("coverage", recording, "--changed", "HEAD", env={"PATH": f"{work.path}:{os.defpath}"}, status=2)
    assert "over the limit of 1 GiB" in done.stderr


@pytest.mark.parametrize("kind, expected", [("coverage", [3, 1]), ("hits", [1, 1])])
def test_who_ran_lists_each_process_with_its_own_count(work, kind, expected):
    build(work, PROGRAM.encode())
    recording = work.record(["sh", "-c", "./app a b c; ./app; ./app a"], record=kind, project=".")
    result = report("coverage", recording, "--who-ran", "app.c:5")
    assert [(row["command"], row["count"]) for row in result["processes"]] == list(
        zip(["./app a b c", "./app a"], expected))
    assert libtrace("coverage", recording, "--who-ran", f"{work.path}/app.c:7").stdout == "app.c:7 never ran.\n"
    for position, words in ("app.c", "a file and a line"), ("ap.c:5", "did you mean app.c"), ("app.c:99", "line 9"):
        assert words in libtrace("coverage", recording, "--who-ran", position, status=2).stderr


def test_who_ran_knows_scripts(work):
    (work.path / "app.lua").write_text("for i = 1, #arg do\n  x = i\nend\n")
    recording = work.record(["sh", "-c", "lua5.4 app.lua; lua5.4 app.lua a b"], record="coverage,scripts", project=".")
    result = report("coverage", recording, "--who-ran", "app.lua:2")
    assert [(row["command"], row["count"]) for row in result["processes"]] == [("lua5.4 app.lua a b", 2)]


def test_all_runs_of_a_directory_add_up(work):
    program, recording = build(work, PROGRAM.encode()), work.path / "run"
    for words in ["a"], ["a", "b"], ["a", "b", "c", "d"]:
        libtrace("record", "--record", "coverage", "-o", recording, program, *words)
    assert lines(report("coverage", recording))[5] == 4
    result = report("coverage", recording, "--all-runs")
    assert lines(result)[5] == 7 and result["problems"] == []


def test_header_under_two_linked_paths_is_one_file(work):
    (work.path / "real").mkdir()
    (work.path / "link").symlink_to("real")
    (work.path / "real/pick.h").write_text(
        "static int pick(int n)\n{\n    if (n)\n        return 1;\n    return 0;\n}\n")
    (work.path / "one.c").write_text('#include "link/pick.h"\nint one(void) { return pick(1); }\n')
    (work.path / "main.c").write_text(
        '#include "real/pick.h"\nint one(void);\nint main(void) { return pick(0) * one(); }\n')
    recording = work.record(work.build(work.path / "main.c", work.path / "one.c"), record="coverage")
    result = report("coverage", recording, "--include", "*.h")
    assert [file["file"] for file in result["files"]] == [str(work.path / "real/pick.h")]
    assert [lines(result)[line] for line in (3, 4, 5)] == [2, 1, 1]
    assert len(report("coverage", recording, "--exclude", "link")["files"]) == 2
