"""`libtrace attach --record scripts`."""
import sys

import pytest
from running import tell, wait_until
from support import libtrace, report, run, tool
from test_attach import attach, footprint, record_orders, serving, status_field
from test_scripts import SCRIPTS, at, each_lua, made_at, places_in, stacks

SOURCE = "serves.lua"
FLAGS = ("--record", "scripts")


def interpreter(lua, *arguments):
    """A trace's allocations are all on the line where it starts."""
    return serving(tool(lua), *["-joff"] * (lua == "luajit"), SCRIPTS / SOURCE, *arguments)


def callers_of_tables(recording):
    rows = [row for row in stacks(recording) if made_at([row], at(SOURCE, "a table")) >= 1000]
    return {tuple(places_in(row["frames"], SOURCE)[1:]): row["allocations"] - row["reallocations"] for row in rows}


def places(*markers):
    return tuple(at(SOURCE, f"-- {marker}") for marker in markers)


@each_lua
def test_script_that_never_returns_gets_its_lines_each_time(work, lua):
    with interpreter(lua) as process:
        before = tell(process, "work"), footprint(process.pid)
        for _ in range(3):
            recording = record_orders(work, process, "work", "protected", "protected", flags=FLAGS)
            assert callers_of_tables(recording) == {places("served", "main"): 1000, places("protected", "main"): 2000}
            assert (tell(process, "collect"), footprint(process.pid)) == before
        assert callers_of_tables(record_orders(work, process, "work")) == {}


@each_lua
@pytest.mark.parametrize("resumed", ["before", "in an earlier attach"])
def test_coroutine_that_was_running_has_its_resumer_until_it_ends(work, lua, resumed):
    with interpreter(lua) as process:
        if resumed == "before":
            tell(process, "coroutine", "work")
        else:
            record_orders(work, process, "coroutine", "work", flags=FLAGS)
        recording = record_orders(work, process, "work", "leave", "collect", "work", flags=FLAGS)
    assert callers_of_tables(recording) == {places("served", "nested", "main"): 1000, places("served", "main"): 1000}


@each_lua
def test_script_that_stays_busy_in_a_call_is_detached_from(work, lua):
    with serving(tool(lua), SCRIPTS / SOURCE, work.path / "stop") as process:
        recordings = [record_orders(work, process, "spin", flags=FLAGS), attach(work, process.pid, *FLAGS)]
        wait_until(lambda: any(places_in(row["frames"], SOURCE)[-1:] == list(places("main"))
                               for row in report("heap", recordings[1], "--by", "stack", complete=None)["rows"]))
        libtrace("control", recordings[1], "detach")
        (work.path / "stop").touch()
        assert tell(process, "work") == 1


@each_lua
def test_states_of_a_host_that_come_and_go(work, lua):
    flags = run(["pkg-config", "--cflags", "--libs", lua]).stdout.split()
    with serving(work.build("attach/lua_host.c", *flags)) as process:
        assert tell(process, "open", "run") == 0
        for orders in [("run", "close", "open", "run"), ("run", "run")] * 4:
            rows = stacks(record_orders(work, process, *orders, "allocator", flags=FLAGS))
            assert made_at(rows, ("chunk", 2)) == 2000
            assert tell(process, "allocator") == 1 and tell(process, "close", "open", "run") == 0
        assert int(status_field(process.pid, "VmSize")) < 100_000


@pytest.mark.parametrize("engine, option, script", [
    ("node", "-e", "console.log(0); process.stdin.on('data', () => console.log(Buffer.alloc(3e6).length))"),
    ("gjs", "-c", "const input = imports.gi.GLib.IOChannel.unix_new(0);"
                  "for (print(0); input.read_line()[1];) print(new ArrayBuffer(3e6).byteLength);"),
], ids=["node", "gjs"])
def test_javascript_is_named_as_too_late_and_its_heap_recorded(work, engine, option, script):
    with serving(tool(engine), option, script) as process:
        done = libtrace("attach", "-o", work.path / "run", *FLAGS, process.pid)
        tell(process, "work")
        libtrace("control", work.path / "run", "detach")
    assert done.stderr.count("\n") == 1 and "cannot be joined late" in done.stderr
    heap = report("heap", work.path / "run")
    assert heap["totals"]["bytes"] >= 3e6 and any("cannot be joined late" in line for line in heap["problems"])


LEAKS = """import sys
start, kept = b"x" * 60_000_000, []
print(0, flush=True)
for line in sys.stdin:
    for _ in range(20000):
        kept.append([bytes(2000) for _ in range(4)][0])
    print(1, flush=True)
"""


def test_report_without_scripts_gives_the_command_and_no_riddle_of_earlier_memory(work):
    with serving(sys.executable, "-c", LEAKS) as process:
        text = libtrace("report", record_orders(work, process, "work")).stdout
        assert f"\n  libtrace attach --record scripts --duration 30s {process.pid}\n" in text
        assert "was resident" not in text and "--resident" not in text
        text = libtrace("report", record_orders(work, process, "work", flags=FLAGS)).stdout
        assert "Keeps growing" in text and "--record scripts" not in text
