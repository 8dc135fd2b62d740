"""Scans for leaks, at exit and while a process runs. tests/acceptance/leaks has the plain cases."""
import contextlib
import gzip
import os
import subprocess

import pytest
from running import started
from support import COMMAND, LIBRARY, libtrace, line_of, report, run, tool

SOURCE = "leaks/cases.c"
PLAIN = {"lost_bytes": 480, "lost_blocks": 10, "indirect_bytes": 1600, "indirect_blocks": 10}


@pytest.fixture(scope="module")
def program(module_work):
    return module_work.build(SOURCE)


@pytest.fixture(scope="module")
def plain(module_work, program):
    return module_work.record_unharmed([program, "plain"], record="leaks")


def row_at(result, marker):
    line = line_of(SOURCE, f"/* {marker} */")
    (row,) = (row for row in result["rows"] if (row["frames"][0]["file"] or "").endswith(SOURCE)
              and row["frames"][0]["line"] == line)
    return row


def blocks_at(result, marker):
    """Lost, indirect and held."""
    return tuple(row_at(result, marker)[f"{kind}_blocks"] for kind in ("lost", "indirect", "held"))


def losses(result):
    return {name: result["totals"][name] for name in PLAIN}


@contextlib.contextmanager
def waiting(work, command, **settings):
    """The recording of a case that waits. Afterwards it must end well, with no child that it did not make."""
    recording = work.new_recording()
    with started([*command, "wait"], recording, **settings) as process:
        assert process.stdout.readline() == "ready\n"
        yield recording, process
        process.stdin.close()
        assert process.wait(60) == 0


def test_a_row_says_who_holds_it_and_where_the_rest_are_freed(plain):
    result = report("leaks", plain, "--no-fold")
    assert losses(result) == PLAIN and blocks_at(result, "request") == (10, 0, 30)
    root, *steps = row_at(result, "body")["held_by"]
    assert (root["kind"], root["name"]) == ("global", "server.shards[].buckets")
    assert [step["frames"][0]["line"] for step in steps] == [line_of(SOURCE, f"/* {marker} */")
                                                             for marker in ("table", "request")]
    (place,) = row_at(result, "request")["freed_at"]
    assert (place["line"], place["blocks"]) == (line_of(SOURCE, "/* freed here */"), 60)
    assert row_at(result, "body")["lost_with"]["line"] == line_of(SOURCE, "/* request */")
    table = line_of(SOURCE, "/* table */")
    assert f"server.shards[].buckets -> cases.c:{table} -> 30 blocks from" in libtrace("leaks", plain).stdout


def test_report_leads_with_what_is_lost_and_is_quiet_about_what_is_held(work, program, plain):
    first = report("report", plain)["heap"]["findings"][0]
    assert (first["kind"], first["warning"]) == ("lost", True) and "60 others were freed at" in first["text"]
    healthy = work.record([program, "nothing"], record="all")
    assert not {finding["kind"] for finding in report("report", healthy)["heap"]["findings"]} - {"peak"}
    assert "No block is lost" in libtrace("report", healthy).stdout


@pytest.mark.parametrize("allocator", ["", "libjemalloc.so"])
def test_a_ring_s_tables_give_a_scan_the_same_blocks(work, program, allocator):
    recording = work.record([program, "plain"], env={"LD_PRELOAD": f"{LIBRARY} {allocator}"}, record="leaks",
                            max_size="1M")
    result = report("leaks", recording, "--no-fold")
    assert losses(result) == PLAIN and blocks_at(result, "request") == (10, 0, 30)


def test_a_cycle_is_named(work, program):
    recording = work.record([program, "cycle"], record="leaks")
    assert report("leaks", recording)["totals"]["cycle_blocks"] == 2
    assert "in a cycle" in libtrace("leaks", recording).stdout


@pytest.mark.parametrize("allocator", ["libjemalloc.so", "libmimalloc.so", "libtcmalloc_minimal.so"])
def test_other_allocators_give_the_same_verdicts(work, program, allocator):
    recording = work.record([program, "plain"], record="leaks", env={"LD_PRELOAD": f"{LIBRARY} {allocator}"})
    assert work.last.stderr == ""
    result = report("leaks", recording, "--no-fold", "--filter", "serve")
    assert losses(result) == PLAIN and blocks_at(result, "body") == (0, 10, 30)


def test_blocks_of_a_pool_are_judged_inside_their_arena(work, program):
    result = report("leaks", work.record([program, "pool"], record="leaks"), "--no-fold")
    assert [blocks_at(result, marker) for marker in ("arena", "item", "of item", "static item")] == [
        (0, 0, 1), (8, 0, 2), (0, 8, 2), (0, 0, 1)]


@pytest.mark.parametrize("interpreter", ["lua5.1", "lua5.4", "luajit"])
def test_the_objects_of_an_open_lua_state_are_held(work, interpreter):
    script = "kept = {} for i = 1, 2000 do kept[i] = {tostring(i)} end os.exit(0)"
    totals = report("leaks", work.record([tool(interpreter), "-e", script], record="leaks,scripts"))["totals"]
    assert totals["lost_blocks"] == 0 and totals["held_blocks"] > 4000


def test_a_pointer_in_an_odd_place_holds_its_block(work, program):
    with waiting(work, [program, "odd_places"], record="leaks") as (recording, _):
        running = report("leaks", recording, "--no-fold")
    for result in running, report("leaks", recording, "--no-fold"):
        assert result["totals"]["lost_blocks"] == 0 and blocks_at(result, "in odd place") == (0, 0, 4)
        assert {blocks_at(result, marker) for marker in ("tagged", "in break", "in slack", "result")} == {(0, 0, 1)}
    assert (running["scans"]["running"], running["scans"]["at_exit"]) == (1, 0)


@pytest.mark.parametrize("case", ["coroutine", "coroutine_in_frame"])
def test_the_main_stack_lives_while_a_coroutine_exits(work, program, case):
    result = report("leaks", work.record([program, case], record="leaks"), "--no-fold")
    assert row_at(result, "on main stack")["held_by"][0]["kind"] == "stack"


def test_a_forked_child_is_judged_exactly_also_by_its_pid(work, program):
    recording = work.record([program, "forked"], record="leaks")
    child = report("info", recording)["processes"][1]["pid"]
    for flags in [], ["--pid", child]:
        result = report("leaks", recording, "--no-fold", *flags)
        assert blocks_at(result, "lost in child") == (1, 0, 0)
        assert row_at(result, "held in child")["held_by"][0]["name"] == "kept"


@pytest.mark.parametrize("max_size", [None, "4M"])
def test_a_block_in_the_middle_of_realloc_keeps_what_it_points_to(work, program, max_size):
    with waiting(work, [program, "busy_threads"], record="leaks", max_size=max_size) as (recording, _):
        results = [report("leaks", recording, "--no-fold") for _ in range(8)]
    for result in *results, report("leaks", recording, "--no-fold"):
        assert result["totals"]["lost_blocks"] == 0 and blocks_at(result, "behind realloc") == (0, 0, 2)


def test_a_process_that_may_not_fork_is_scanned_in_place(work, program):
    with waiting(work, [program, "no_clone"]) as (recording, _):
        result = report("leaks", recording)
    assert losses(result) == PLAIN
    assert "as it has a seccomp filter" in " ".join(result["problems"])


def test_other_commands_scan_a_running_process_only_when_asked(work, program):
    with waiting(work, [program, "plain"]) as (recording, _):
        assert "lost_bytes" not in report("report", recording)["heap"]["totals"]
        assert report("report", recording, "--scan")["heap"]["findings"][0]["kind"] == "lost"


def test_a_process_that_is_traced_already_is_refused(work, program):
    with waiting(work, [program, "plain"]) as (recording, process):
        strace = [tool("strace"), "-o", os.devnull, "-p", str(process.pid)]
        with subprocess.Popen(strace, stderr=subprocess.PIPE) as tracer:
            assert b"attached" in tracer.stderr.readline()
            done = libtrace("leaks", recording, "--fail-if", "lost_bytes>1M", status=1)
            tracer.terminate()
    assert f"process {tracer.pid} already does" in done.stderr


def test_a_process_that_may_not_open_its_own_memory_scans_itself(work, program):
    assert losses(report("leaks", work.record([program, "undumpable"], record="leaks"))) == PLAIN


def test_a_sampled_scan_is_a_lower_bound_and_fails_a_gate(work, program):
    recording = work.record([program, "many"], record="leaks", sample="4K")
    result = report("leaks", recording, "--no-fold", complete=False)
    assert result["scans"]["lower_bound"] and "sampled" in result["problems"][0]
    assert result["totals"]["lost_bytes"] + result["totals"]["indirect_bytes"] < 1.3 * 10000 * 208
    assert row_at(result, "body")["held_by"][0]["name"] == "server.shards[].buckets"
    libtrace("leaks", recording, "--fail-if", "lost_bytes>1G", status=1)
    libtrace("leaks", recording, "--fail-if", "lost_bytes>1G", "--allow-incomplete")


@pytest.mark.parametrize("case, settings, reason", [("no_clone_with_thread", {}, "could not be stopped"),
                                                    ("killed_child", {}, "ended by a signal"),
                                                    ("many", {"max_size": "256K"}, "outgrew the ring")])
def test_a_missing_or_partial_scan_says_why_and_fails_a_gate(work, program, case, settings, reason):
    recording = work.record_unharmed([program, case], record="leaks", **settings)
    assert reason in libtrace("leaks", recording, "--fail-if", "lost_bytes>1G", status=1).stderr
    assert reason in " ".join(report("report", recording, complete=None)["problems"])


def test_a_scan_at_exit_keeps_within_the_ring(work, program):
    recording = work.record([program, "dense"], record="leaks", max_size="256K")
    assert "did not fit within LIBTRACE_MAX_SIZE" in libtrace("leaks", recording, status=2).stderr
    assert sum(file.stat().st_size for file in recording.iterdir()) <= 256 << 10


def test_without_a_scan_the_flag_is_named(work, program):
    assert "--record leaks" in libtrace("leaks", work.record([program, "plain"]), status=2).stderr


@pytest.mark.parametrize("command", ["leaks", "heap"])
def test_the_gate_counts_what_is_lost_and_not_suppressed(work, plain, command):
    libtrace(command, plain, "--fail-if", "lost_bytes>479", status=1)
    libtrace(command, plain, "--fail-if", "lost_bytes>480")
    (work.path / "known").write_text("leak:serve\n")
    result = report(command, plain, "--suppress", work.path / "known", "--fail-if", "lost_bytes>0")
    assert (result["totals"]["indirect_bytes"], result["totals"]["suppressed_lost_bytes"]) == (0, 2080)


def test_diff_and_exports_have_the_figures(work, program, plain):
    more = work.record([program, "more"], record="leaks")
    assert report("diff", plain, more)["heap"]["totals"]["change"]["lost_bytes"] == 480
    libtrace("diff", plain, more, "--fail-if", "lost_bytes>0", status=1)
    folded = libtrace("export", plain, "--format", "folded", "--sort", "lost", "-o", "-").stdout
    assert sum(int(line.split()[-1]) for line in folded.splitlines()) == 2080
    pprof = run([COMMAND, "export", plain, "--format", "pprof", "-o", "-"], text=False).stdout
    assert b"lost_space" in gzip.decompress(pprof)
    libtrace("html", plain, "-o", work.path / "page.html")
    assert '"holder":"server.shards[].buckets' in (work.path / "page.html").read_text()


@pytest.mark.parametrize("command", [["ls", "-l", "/"], ["git", "--version"], ["sqlite3", ":memory:", "select 1"]])
def test_real_programs_lose_nothing(work, command):
    recording = work.record([tool(command[0]), *command[1:]], record="leaks")
    libtrace("leaks", recording, "--fail-if", "lost_bytes>0")
