"""The `jit` command, held against LuaJIT's own log."""
import re

from support import PROGRAMS, libtrace, line_of, report

SCRIPT = PROGRAMS / "scripts" / "traces.lua"


def line(marker):
    return line_of("scripts/traces.lua", marker)


def test_traces_aborts_and_flushes_are_listed_while_the_scripts_handler_works(work):
    recording = work.record_unharmed(["luajit", SCRIPT], env={"LUA_PATH": "/nowhere"}, record="scripts")
    result = report("jit", recording)
    root, side, *later = result["rows"]
    assert (root["trace"], root["line"], root["parent"], root["abort_reason"]) == (1, line("root"), None, None)
    assert (side["trace"], side["line"], side["parent"]) == (2, line("side"), 1) and side["exit"] is not None
    assert side["time_ns"] <= result["flushes"][0]["time_ns"] <= later[0]["time_ns"]

    aborted = [row for row in later if row["line"] == line("aborts")]
    assert len(aborted) > 1
    assert {(row["trace"], row["abort_line"], row["abort_reason"]) for row in aborted} == {
        (1, line("cannot compile"), "NYI: bytecode FNEW")}

    text = libtrace("jit", recording, "--traces").stdout.splitlines()
    assert f"traces.lua:{line('cannot compile')}" in text[2] and "FNEW" in text[2]
    assert any("flushed" in row for row in text)


def test_every_attempt_is_as_in_luajits_own_log(work):
    log = work.path / "log"
    recording = work.record(["luajit", f"-jv={log}", PROGRAMS.parent / "workloads" / "tables_churn.lua", 2],
                            record="scripts")
    logged = re.findall(r"\[TRACE +(\d+|---) (?:\((\d+)/(\w+)\) )?\S+:(\d+)(?: -- (.*?)(?: at \S+)?\]$)?",
                        log.read_text(), re.MULTILINE)
    rows = report("jit", recording)["rows"]
    assert len(rows) == len(logged) > 5
    for row, (number, parent, exit_number, start, reason) in zip(rows, logged):
        assert number in ("---", str(row["trace"])) and int(start) == row["line"]
        assert (parent, exit_number.replace("stitch", "None")) in [("", ""), (str(row["parent"]), str(row["exit"]))]
        assert (number == "---") == bool(row["abort_reason"])
        assert number != "---" or row["abort_reason"].startswith(reason.rstrip("0123456789 "))


def test_recording_without_scripts_names_the_setting(work):
    recording = work.record(["luajit", "-e", ""])
    assert "scripts" in libtrace("jit", recording, status=2).stderr


def test_listening_to_traces_harms_no_thread_with_a_bare_or_full_stack(work):
    recording = work.record_unharmed(["luajit", PROGRAMS / "scripts/no_lua_frame.lua"], record="scripts")
    result = report("jit", recording)
    aborted = [(row["line"], row["abort_line"]) for row in result["rows"] if row["abort_reason"] == "bad argument type"]
    assert set(aborted) == {(line_of("scripts/no_lua_frame.lua", "function body"), None)}
    assert any("about to overflow" in problem for problem in result["problems"])


def test_aborts_that_our_line_hook_causes_are_explained(work):
    result = report("jit", work.record(["luajit", SCRIPT], record="scripts,coverage"))
    assert result["totals"]["aborted"] and any("counting lines" in problem for problem in result["problems"])


def test_abort_in_a_builtin_that_is_written_in_lua_is_placed_in_the_script(work):
    script = work.path / "removes.lua"
    script.write_text("jit.opt.start('maxrecord=8')\nlocal list = {}\nfor _ = 1, 100 do\ntable.remove(list)\nend\n")
    aborts = report("jit", work.record(["luajit", script], record="scripts"))["aborts"]
    assert {site["file"] for site in aborts} == {str(script)}
