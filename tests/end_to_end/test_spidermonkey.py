"""JavaScript frames in gjs and in another host of SpiderMonkey."""
import collections
import json
import re
import shutil

import pytest

from support import PROGRAMS, line_of, report, run, tool

CALL_PATHS = PROGRAMS / "scripts/call_paths.js"
BUFFER_SIZE = 50013
TIERS = {
    "interpreter": {"JIT_OPTION_baselineInterpreterWarmUpThreshold": 1000000000},
    "baseline interpreter": {"JIT_OPTION_baselineJit": "false", "JIT_OPTION_baselineInterpreterWarmUpThreshold": 0},
    "baseline": {"JIT_OPTION_ion": "false", "JIT_OPTION_baselineJitWarmUpThreshold": 0},
    "ion": {"JIT_OPTION_baselineJitWarmUpThreshold": 10, "JIT_OPTION_normalIonWarmUpThreshold": 120},
}


def stacks_by_size(recording):
    """Of the engine's own blocks, only the buffers: the sizes of others vary with what it has compiled."""
    result = report("heap", recording, "--by", "stack", "--no-fold")
    assert not any("not as in the builds" in problem for problem in result["problems"])
    found = collections.defaultdict(list)
    for row in result["rows"]:
        size = row["bytes"] / row["allocations"]
        if size == BUFFER_SIZE or functions(row)[:1] in (["g_malloc"], ["allocate"]):
            found[size].append(row)
    return found


def positions(row, name):
    return [(frame["line"], frame["column"]) for frame in row["frames"] if name in (frame["file"] or "")]


def functions(row):
    return [(frame["function"] or "").partition("(")[0] for frame in row["frames"]]


@pytest.mark.parametrize("tier", TIERS)
def test_gjs_has_the_stacks_that_the_engine_gives(work, tier):
    recording = work.record_unharmed([tool("gjs"), CALL_PATHS, 600], env=TIERS[tier], record="scripts")
    rows = stacks_by_size(recording)
    stacks = json.loads(work.last.stdout)
    assert len(stacks) == 19
    for size, stack in stacks.items():
        # Error.stack goes on with what was awaited, and its first frame is on the line after the allocation.
        callers = re.findall(r"call_paths\.js.*:(\d+):(\d+)$", stack.partition("async*")[0], re.M)[1:]
        wanted = [(line_of(CALL_PATHS, "GLib.malloc"), 8), *((int(line), int(column)) for line, column in callers)]
        assert sum(row["allocations"] for row in rows[int(size)]) == (600 if int(size) < 6000 else 150), size
        for row in rows[int(size)]:
            assert positions(row, "call_paths.js") == wanted, size
            assert "compiled JavaScript" not in functions(row)
    assert all("名前" in functions(row) for row in rows[5008])
    assert {positions(row, "call_paths.js")[0][0] for row in rows[BUFFER_SIZE]} == {line_of(CALL_PATHS, "ArrayBuffer")}
    assert sum(row["allocations"] for row in rows[BUFFER_SIZE]) == 600


@pytest.mark.parametrize("tier", ["baseline", "ion"])
def test_frames_that_are_hard_to_read_are_right_or_stood_in_for(work, tier):
    script = PROGRAMS / "scripts/rough.js"
    rows = stacks_by_size(work.record_unharmed([tool("gjs"), script], env=TIERS[tier], record="scripts"))
    for size, caller in enumerate(["fromWasm", "whileUnwinding", "bails", "overflow", "compares", "trap"], 8001):
        assert rows[size], size
        for row in rows[size]:
            names = functions(row)
            assert names[names.index("take") + 1] == caller
            assert "top level" in names or names[-1] in ("compiled JavaScript", "frames left out")


def test_advice_gives_lines_to_what_compiled_code_allocates_without_a_position(work):
    command = [tool("gjs"), "-c", "const kept = [];\nfor (let i = 0; i < 300000; i++) kept[i] = i;\n0"]
    result = report("heap", work.record(command, record="scripts"))
    assert functions(result["rows"][0]) == ["compiled JavaScript"]
    setting = dict(re.findall(r"(JIT_OPTION_\w+)=(\w+)", " ".join(result["problems"])))
    first = report("heap", work.record(command, env=setting, record="scripts"))["rows"][0]
    assert first["frames"][0]["line"] == 2 and first["peak_bytes"] >= 8 * 300000


@pytest.mark.parametrize("settings", [{}, {"sample": "64k"}, {"max_size": "4M"}], ids=["all", "sampled", "ring"])
def test_leak_in_a_module_is_the_first_row(work, settings):
    script = work.path / "a module.js"
    script.write_text("import GLib from 'gi://GLib';\n"
                      "const kept = [];\n"
                      "function handle() {\n"
                      "  GLib.uuid_string_random();\n"
                      "  kept.push(new TextEncoder().encode('x'.repeat(4000)));\n"
                      "}\n"
                      "for (let i = 0; i < 5000; i++) handle();\n")
    first = report("heap", work.record([tool("gjs"), "-m", script], record="scripts", **settings))["rows"][0]
    assert [first["frames"][0][key] for key in ("function", "file", "line")] == ["handle", str(script), 5]
    assert first["peak_bytes"] >= 5000 * 4000 * 0.7


def test_engine_counts_lines_for_gjs_while_it_is_recorded(work):
    """That goes through its debugger, which compiles code anew."""
    shutil.copy(CALL_PATHS, work.path)
    command = [tool("gjs"), "--coverage-prefix=call_paths.js", "--coverage-output=lines", "call_paths.js", 200]
    rows = stacks_by_size(work.record(command, env=TIERS["ion"], record="scripts"))
    assert f"DA:{line_of(CALL_PATHS, '  left();')},200\n" in (work.path / "lines/coverage.lcov").read_text()
    assert sum(row["allocations"] for row in rows[5001] if "left" in functions(row)) == 200


@pytest.fixture(scope="module")
def host(module_work):
    (package,) = re.findall(r"mozjs-\d+", run(["pkg-config", "--print-requires-private", "gjs-1.0"]).stdout)
    flags = run(["pkg-config", "--cflags", "--libs", package]).stdout.split()
    return module_work.build("scripts/mozjs_host.cc", "-w", "-std=gnu++17", *flags)


def test_host_has_frames_in_threads_and_children_and_none_where_they_cannot_be_read(work, host):
    rows = stacks_by_size(work.record(host, record="scripts"))
    for size, threads in (7001, 1), (7002, 2):
        (row,) = rows[size]
        assert row["allocations"] == 3000 * threads
        assert functions(row)[:7] == ["allocate", "take", "called", "call_back", "work", "top level", "evaluate"]
        assert positions(row, "two\nlines.js") == [(3, 9), (2, 42), (7, 5)]
    assert [(row["allocations"], positions(row, "lines.js")) for row in rows[7004]] == [(2, [(11, 10)])]
    assert any(functions(row)[-1] == "garbage collector" for row in rows[7005])
    assert not any(positions(row, "lines.js") for row in rows[7005] + rows[7006])


def test_engine_does_not_walk_a_stack_that_stays_the_same(work, host):
    """A walk at each of its 9,000 blocks would print 27,000 frames."""
    work.record(host, record="scripts")
    assert 0 < int(work.last.stdout) < 1000


def test_engine_that_disagrees_with_our_reading_gets_native_stacks_and_a_note(work, host):
    result = report("heap", work.record(host, env={"GARBLE": 1}, record="scripts"), "--by", "stack")
    assert any("not as in the builds that are known" in problem for problem in result["problems"])
    assert not any(positions(row, "lines.js") for row in result["rows"])
    assert sum(row["allocations"] for row in result["rows"] if functions(row)[:2] == ["allocate", "take"]) == 9002


@pytest.mark.parametrize("version, reason", [("115.1.0", "only versions 102 and 128"), ("128.1.0", "lacks some")])
def test_engine_that_is_not_recognised_is_left_alone_and_named(work, version, reason):
    library = work.build("scripts/other_mozjs.c", "-shared", f'-DVERSION="{version}"', name="libmozjs-other.so")
    (work.path / "main.c").write_text("int main(void) { return 0; }\n")
    host = work.build(work.path / "main.c", "-Wl,--no-as-needed", library)
    problems = report("heap", work.record_unharmed(host, record="scripts"))["problems"]
    assert any(f"SpiderMonkey {version[:3]} in {library}" in text and reason in text for text in problems), problems


def test_heap_alone_tells_of_the_javascript(work):
    problems = report("heap", work.record([tool("gjs"), "-c", "0"]))["problems"]
    assert any("JavaScript runtime" in problem and "--record scripts" in problem for problem in problems)
