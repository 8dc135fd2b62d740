"""Line coverage of Lua scripts."""
import shutil
import signal

import pytest

from support import PROGRAMS, libtrace, line_of, report

SCRIPTS = PROGRAMS / "scripts"
each_lua = pytest.mark.parametrize("lua", [["lua5.1"], ["lua5.3"], ["lua5.4"], ["luajit", "-joff"]],
                                   ids=lambda lua: lua[0])


def counts_at(name, markers, *recordings):
    (file,) = (file for file in report("coverage", *recordings)["files"] if (file["file"] or "").endswith(name))
    counts = {line["line"]: line["count"] for line in file["lines"]}
    return [counts[line_of(f"scripts/{name}", marker)] for marker in markers]


@pytest.mark.parametrize("lua", ["lua5.1", "lua5.3", "lua5.4", "luajit"])
def test_counts_survive_a_kill_and_show_what_never_ran(work, lua):
    recording = work.record([lua, SCRIPTS / "killed.lua"], status=-signal.SIGKILL, record="scripts,coverage")
    markers = ["doubles", "calls twice", "never runs", "after the kill"]
    assert counts_at("killed.lua", markers, recording) == [600, 300, 0, 0]
    assert counts_at("killed.lua", markers, recording, recording) == [1200, 600, 0, 0]
    functions = report("coverage", recording, "--by", "function")["rows"]
    assert {("double", 600), ("never_run", 0)} <= {(row["function"], row["count"]) for row in functions}


@each_lua
def test_scripts_own_hooks_see_what_they_would_without_us(work, lua):
    recording = work.record_unharmed([*lua, SCRIPTS / "hooked.lua"], record="scripts,coverage")
    assert counts_at("hooked.lua", ["in the loop"], recording) == [5 * 3 + 5]


def test_finaliser_is_not_called_unrun(work):
    script = work.path / "finalised.lua"
    script.write_text("setmetatable({}, {\n__gc = function()\nprint('ran')\nend })\ncollectgarbage()\n")
    result = report("coverage", work.record(["lua5.4", script], record="scripts,coverage"), "--include", "*.lua")
    assert work.last.stdout == "ran\n" and any("finaliser" in problem for problem in result["problems"])
    assert all(line["count"] for line in result["files"][0]["lines"])


def test_forked_child_counts_only_its_own_lines(work):
    recording = work.record(["luajit", SCRIPTS / "forks.lua"], record="scripts,coverage")
    assert counts_at("forks.lua", ["a table"], recording) == [3210]


def test_listing_finds_a_script_that_was_named_by_a_relative_path(work):
    shutil.copy(SCRIPTS / "hooked.lua", work.path)
    recording = work.record(["lua5.4", "hooked.lua"], record="scripts,coverage")
    assert f"({20:12}) " in libtrace("coverage", recording, "--listing", cwd="/").stdout


def test_counters_are_checked_after_an_orderly_exit(work):
    recording = work.record(["lua5.4", SCRIPTS / "hooked.lua"], record="scripts,coverage")
    assert "unchecked" not in libtrace("verify", recording).stdout


def test_all_leaves_luajit_its_compiler(work):
    recording = work.record(["luajit", SCRIPTS / "traces.lua"], record="all")
    result = report("coverage", recording)
    assert not any((file["file"] or "").endswith(".lua") for file in result["files"])
    assert any("scripts,coverage" in problem for problem in result["problems"])
    assert report("jit", recording)["totals"]["compiled"] > 0
