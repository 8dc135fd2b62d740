"""Script frames in heap reports: Lua, LuaJIT, Node, and other JIT compilers."""
import functools
import os
import shutil
import signal
from pathlib import Path

import pytest

from support import PROGRAMS, libtrace, line_of, report, run, tool

SCRIPTS = PROGRAMS / "scripts"
INTERPRETERS = ["lua5.1", "lua5.3", "lua5.4", "luajit"]
each_lua = pytest.mark.parametrize("lua", INTERPRETERS)


def at(source, marker):
    return source, line_of(f"scripts/{source}", marker)


def place(frame):
    return Path(frame["file"] or "").name, frame["line"]


def stacks(recording):
    return report("heap", recording, "--by", "stack")["rows"]


def made_at(rows, where):
    return sum(row["allocations"] - row["reallocations"] for row in rows if row["frames"][:1] and
               place(row["frames"][0]) == where)


def frames_of_size(rows, size, slack=100):
    """The stack of a block of about this size."""
    found = [row for row in rows if size <= row["bytes"] / row["allocations"] <= size + slack]
    assert found, f"no block of {size} bytes"
    return found[0]["frames"]


def places_in(frames, *sources):
    return [place(frame) for frame in frames if place(frame)[0] in sources]


def closure_blocks(lua):
    """Those of plain.lua, with their one upvalue. Lua 5.3 uses a closure again if its upvalues are the same."""
    return 2 if lua == "lua5.3" else 51


@pytest.fixture(scope="module")
def host(module_work):
    @functools.cache
    def build(lua, linking="static", *flags):
        found = run(["pkg-config", "--cflags", "--libs", lua]).stdout.split()
        if linking == "static":
            found = ["-Wl,-Bstatic", *found, "-Wl,-Bdynamic", "-lm"]
        return module_work.build("scripts/host.c", *found, *flags, name="-".join(["host", lua, linking, *flags]))
    return build


@each_lua
@pytest.mark.parametrize("linking", ["static", "dynamic"])
def test_host_that_opens_no_library_gets_lines(work, host, lua, linking):
    rows = stacks(work.record_unharmed([host(lua, linking), "bare", SCRIPTS / "plain.lua"], record="scripts"))
    assert made_at(rows, at("plain.lua", "a table")) in (50, 51)
    assert made_at(rows, at("plain.lua", "a closure")) == closure_blocks(lua)


def test_plugins_with_different_luas_take_turns_at_one_address(work, host):
    plugins = [host(lua, "dynamic", "-shared", "-fPIC") for lua in INTERPRETERS * 2]
    command = [work.build("scripts/loader.c"), "libraries", SCRIPTS / "plain.lua", *plugins]
    rows = stacks(work.record_unharmed(command, record="scripts"))
    assert made_at(rows, at("plain.lua", "a closure")) == 2 * sum(map(closure_blocks, INTERPRETERS))


@each_lua
@pytest.mark.parametrize("scenario, states", [("threads", 4), ("fibers", 2), ("allocator", 1)])
def test_each_block_of_each_state_counts_once_and_is_freed(work, host, lua, scenario, states):
    rows = stacks(work.record_unharmed([host(lua), scenario, SCRIPTS / "plain.lua"], record="scripts"))
    assert made_at(rows, at("plain.lua", "a closure")) == states * closure_blocks(lua)
    in_script = [row for row in rows if at("plain.lua", "a closure") in map(place, row["frames"])]
    assert sum(row["allocations"] for row in in_script) == states * closure_blocks(lua)
    for row in in_script:
        assert row["live_bytes"] == 0
        assert places_in(row["frames"], "plain.lua", "host.c")[1:3] == [
            at("plain.lua", "builds"), at("host.c", "runs the script")]
    assert not any(frame["function"] == "allocate_with_header" for row in rows for frame in row["frames"])


@each_lua
@pytest.mark.parametrize("record", ["scripts", "all"])
def test_script_and_native_frames_are_in_their_true_order(work, host, lua, record):
    rows = stacks(work.record_unharmed([host(lua), "libraries", SCRIPTS / "mixed.lua"], record=record))
    resume_arguments = {"lua5.3": "from, 0)", "lua5.4": "from, 0,"}.get(lua, "0)")
    resume_call = at("host.c", f"lua_resume(thread, {resume_arguments}")
    callers = [at("mixed.lua", "allocates"), at("mixed.lua", "in the metamethod"), at("host.c", "reads a field"),
               at("mixed.lua", "in the coroutine"), resume_call, at("host.c", "/* resumes"),
               at("mixed.lua", "in the callback"), at("host.c", "calls back"),
               at("mixed.lua", "in the wrapped function"), at("mixed.lua", "at the top"),
               at("host.c", "runs the script")]
    for size, inner in [(7001, ["native block", "calls the helper"]), (9001, ["/* userdata"])]:
        expected = [at("host.c", marker) for marker in inner] + callers
        frames = frames_of_size(rows, size)
        assert places_in(frames, "mixed.lua", "host.c")[:len(expected)] == expected
        assert place(frames[0]) == expected[0]


@each_lua
def test_state_closed_from_inside_is_not_read_again(work, host, lua):
    command = [host(lua), "libraries", SCRIPTS / "closes_itself.lua"]
    rows = stacks(work.record_unharmed(command, env={"MALLOC_PERTURB_": 170}, record="scripts"))
    assert place(frames_of_size(rows, 7001, 0)[0]) == at("host.c", "native block")


@each_lua
def test_finaliser_that_runs_as_the_state_closes_has_its_line(work, lua):
    recording = work.record_unharmed([lua, SCRIPTS / "finalisers.lua"], env={"MALLOC_PERTURB_": 170},
                                     record="scripts,heap,mappings")
    assert made_at(stacks(recording), at("finalisers.lua", "finalises")) == 1


def test_variable_that_is_closed_with_its_coroutine_has_its_line(work):
    script = work.path / "closed.lua"
    script.write_text("local guard = setmetatable({}, { __close = function()\nlast = {}\nend })\n"
                      "local thread = coroutine.create(function() local _ <close> = guard coroutine.yield() end)\n"
                      "coroutine.resume(thread)\ncoroutine.close(thread)\n")
    rows = stacks(work.record_unharmed(["lua5.4", script], record="scripts"))
    assert [("closed.lua", 2), ("closed.lua", 6)] in [places_in(row["frames"], "closed.lua") for row in rows]


def test_closed_luajit_state_gives_its_memory_back(work, host):
    work.record_unharmed([host("luajit"), "close", "none"], record="scripts")
    assert work.last.stdout == "memory returned 1\n"


@each_lua
def test_functions_have_the_names_they_were_defined_with(work, lua):
    recording = work.record_unharmed([lua, SCRIPTS / "names.lua"], record="scripts")
    rows = [row for row in stacks(recording) if row["frames"] and row["frames"][0]["function"] == "string.rep"]
    names = {row["frames"][1]["function"] for row in rows}
    anonymous = f"function <names.lua:{at('names.lua', 'anonymous')[1]}>"
    assert names == {"shapes:method", "shapes.field", "tail_called", "descend", anonymous}
    deep = next(row["frames"] for row in rows if row["frames"][1]["function"] == "descend")
    assert "frames left out" in [frame["function"] for frame in deep]
    assert f"@{SCRIPTS}/names.lua:" in libtrace("heap", recording, "--format", "memprof").stdout


@each_lua
def test_code_at_a_reused_address_gets_its_own_lines(work, lua):
    rows = stacks(work.record([lua, SCRIPTS / "reloads.lua"], record="scripts"))
    assert all(made_at(rows, (f"chunk{number}", number + 1)) >= 1 for number in range(1, 21))


@each_lua
def test_errors_finalisers_and_metamethods_keep_whole_stacks(work, lua):
    rows = stacks(work.record_unharmed([lua, SCRIPTS / "rough.lua"], record="scripts"))
    in_script = [row for row in rows if places_in(row["frames"], "rough.lua")]
    assert sum(row["allocations"] for row in rows) - sum(row["allocations"] for row in in_script) < 2000
    for row in in_script:
        names = [frame["function"] for frame in row["frames"]]
        assert "frames left out" in names or any(name.startswith("main chunk") for name in names), names


def test_data_that_is_loaded_as_code_makes_a_bounded_number_of_places(work):
    script = work.path / "data.lua"
    script.write_text("for i = 1, 3000 do load('return {}, ' .. i)() end\n")
    rows = stacks(work.record(["lua5.4", script], record="scripts"))
    assert made_at(rows, ('[string "... and others"]', 1)) >= 2000
    assert len({row["frames"][0]["file"] for row in rows if row["frames"]}) < 1010


def test_forked_child_names_its_own_frames(work):
    rows = stacks(work.record(["luajit", "-joff", SCRIPTS / "forks.lua"], record="scripts"))
    assert 3210 <= made_at(rows, at("forks.lua", "a table")) <= 3211


def test_foreign_calls_from_traces_and_callbacks_have_script_frames(work):
    rows = stacks(work.record_unharmed(["luajit", SCRIPTS / "foreign_calls.lua"], record="scripts"))
    copies = [row for row in rows if row["bytes"] == 777 * row["allocations"]]
    assert sum(row["allocations"] for row in copies) == 1000
    assert all(places_in(row["frames"], "foreign_calls.lua") == [at("foreign_calls.lua", "copies")]
               for row in copies)
    frames = frames_of_size(rows, 60006)
    order = [place(frame) if frame["module"] is None else Path(frame["module"]).name for frame in frames]
    assert (order.index(at("foreign_calls.lua", "compares")) < order.index("libc.so.6") <
            order.index(at("foreign_calls.lua", "sorts")))


def test_sampling_and_the_ring_keep_script_lines(work):
    script = work.path / "leak.lua"
    script.write_text("local kept = {}\nfor i = 1, 200000 do\nkept[i % 1000 + 1] = {}\nend\nos.exit(0)\n")
    for settings in {"sample": "4K"}, {"max_size": "1M"}:
        top = report("heap", work.record(["lua5.4", script], record="scripts", **settings), "--sort", "allocations")
        assert place(top["rows"][0]["frames"][0]) == ("leak.lua", 3)
        assert top["rows"][0]["allocations"] == pytest.approx(200000, rel=0.2)


@pytest.mark.parametrize("setup, calls, line", [("", 40, 4), ("jit.off()", 1000, 4), ("", 1000, 3)],
                         ids=["cold", "interpreted", "at the start of its trace"])
def test_neovim_shows_a_planted_leak_at_its_line(work, setup, calls, line):
    script = work.path / "plugin.lua"
    script.write_text(f"_G.history = {{}} {setup}\n"
                      "vim.api.nvim_create_autocmd('User', { callback = function()\n"
                      "  local scratch = vim.api.nvim_call_function('range', { 50 })\n"
                      f"  table.insert(history, string.rep('x', {5000000 // calls}) .. #history .. #scratch)\n"
                      "end })\n"
                      f"for _ = 1, {calls} do vim.cmd('doautocmd User') end\n"
                      "collectgarbage()\n"
                      "os.exit(0)\n")
    command = [tool("nvim"), "--headless", "--clean", "-n", "-c", f"luafile {script}"]
    recording = work.record(command, env={"HOME": work.path, "XDG_CACHE_HOME": work.path}, record="scripts")
    first = report("heap", recording, "--sort", "live")["rows"][0]
    assert place(first["frames"][0]) == ("plugin.lua", line)
    assert ("(trace " in first["frames"][0]["function"]) == (line == 3)
    assert first["live_bytes"] >= 4000000


def test_runtimes_that_are_not_recognised_are_left_alone_and_named(work, host):
    stripped = shutil.copy(host("lua5.4"), work.path / "stripped")
    run(["strip", stripped])
    for command, text in [([stripped, "bare", SCRIPTS / "plain.lua"], "no symbols"),
                          ([work.build("scripts/other_lua.c")], "not Lua 5.1, 5.3, 5.4 or LuaJIT"),
                          (["perl", "-e", "1"], "Perl"),
                          (["true"], "no script runtime")]:
        problems = report("heap", work.record_unharmed(command, record="scripts"))["problems"]
        assert any(text in problem for problem in problems), problems


def test_node_shows_javascript_frames_and_nothing_of_us(work):
    recording = work.record_unharmed([tool("node"), SCRIPTS / "buffers.js"], record="scripts")
    assert os.listdir(work.path) == [recording.name]
    result = report("heap", recording, "--by", "stack")
    if any("V8" in problem and "left alone" in problem for problem in result["problems"]):
        pytest.skip("this version of Node is not a known one")
    for size in 700001, 700002:
        frames = frames_of_size(result["rows"], size, 0)
        cold = next(frame for frame in frames if frame["function"] == "allocateCold")
        assert (cold["file"], cold["line"], cold["column"]) == (str(SCRIPTS / "buffers.js"), None, None)
    lines = report("heap", recording, "--sort", "bytes")["rows"]
    assert any(row["frames"][0]["function"] == "allocateCold" and row["bytes"] >= 1400003 for row in lines)


@pytest.mark.parametrize("option", ["--jitless", "--perf-prof"])
def test_node_keeps_its_own_options_working(work, option):
    work.record_unharmed([tool("node"), option, "-e", "console.log(1)"], record="scripts")
    assert len(list(work.path.glob("jit-*.dump"))) == (2 if option == "--perf-prof" else 0)


def compiled_frames(work, mode, status=0):
    recording = work.record([work.build("scripts/tiny_jit.c"), mode], status=status, record="scripts")
    description = work.path / work.last.stdout
    if status == 0:
        description.unlink()
    try:
        rows = stacks(recording)
    finally:
        description.unlink(missing_ok=True)
    return {row["bytes"]: row["frames"][0] for row in rows if row["frames"]}


def test_jitdump_names_code_by_the_time_of_the_event(work):
    frames = compiled_frames(work, "jitdump")
    assert [(frames[size]["function"], *place(frames[size])) for size in (1001, 1002, 1003)] == [
        ("first", "program.toy", 10), ("second", "program.toy", 20), ("steady one", "program.toy", 30)]


@pytest.mark.parametrize("mode, status", [("map", 0), ("killed", -signal.SIGKILL)])
def test_perf_map_names_only_addresses_that_held_one_thing(work, mode, status):
    frames = compiled_frames(work, mode, status)
    assert frames[1003]["function"] == "steady one"
    assert frames[1001]["function"].startswith("0x") and frames[1002]["function"].startswith("0x")
