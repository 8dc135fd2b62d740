"""XRay logs and memprof files: what they hold is read, and what is wrong with them is named."""
import foreign_files as files
import pytest
from foreign_files import ALLOCATION, C_FUNCTION, ENTER, EXIT, FREE, INTERNAL, LUA, REALLOCATION, SYMBOL, TRACE
from foreign_files import block, call, function, memprof_event, metadata, write_log, write_memprof
from support import libtrace, report, run


def call_counts(*arguments, **options):
    return {row["function"]: row["calls"] for row in report("calls", *arguments, **options)["rows"]}


@pytest.mark.parametrize("mode", ["xray-fdr", "xray-basic"])
def test_log_of_clangs_runtime_is_named_from_its_binary(work, mode):
    program = work.build("calls/xray_traced.cc", "-O1", "-fxray-instrument", compiler="clang++")
    files_before = set(work.path.iterdir())
    run([program, mode], cwd=work.path)
    (log,) = set(work.path.iterdir()) - files_before
    libtrace("verify", log)
    assert call_counts(log) == {"#1": 2000, "#2": 2}
    assert call_counts(log, "--symbols", program) == {"leaf()": 2000, "branch()": 2}
    assert report("calls", log, "--symbols", program)["rows"][0]["file"].endswith("xray_traced.cc")


@pytest.mark.parametrize("flags", [["-no-pie"], ["-pie", "-fPIE"], ["-shared", "-fPIC"]])
def test_old_map_is_read_with_its_relocations(work, flags):
    binary = work.build("calls/old_xray_map.c", *flags)
    if flags != ["-no-pie"]:  # lld leaves zeros where the loader will write
        (work.path / "zeros").write_bytes(bytes(64))
        run(["objcopy", "--update-section", f"xray_instr_map={work.path}/zeros", binary])
    rows = report("calls", write_log(work, block(call(1, 5, call(2, 1), call(2, 1)))), "--symbols", binary)["rows"]
    assert {row["function"]: row["calls"] for row in rows} == {"outer": 1, "inner": 2}


def test_blocks_are_put_in_order_and_large_timestamps_stay_exact(work):
    base = 2**62 + 1
    log = write_log(work, block(files.tsc_wrap(base + 2**33 + 6), function(EXIT, 1, 0), tsc=base + 9, second=2),
                    b"\x0e" * 5, block(tsc=base), block(function(ENTER, 1, 0), tsc=base), bytes(40),
                    frequency=2 * 10**9)
    libtrace("verify", log)
    assert report("calls", log)["rows"][0]["total_ns"] == 2**32 + 3


def test_arguments_and_events_are_replayed_and_dumped(work):
    log = write_log(work, block(function(files.ENTER_WITH_ARGUMENTS, 1, 0), files.argument(7), files.argument(8),
                                files.custom_event(b"odd"), files.typed_event(3, b"typed"),
                                function(files.TAIL_EXIT, 1, 5)))
    custom, typed, called = report("calls", log, "--replay")["replay"]
    assert (custom["payload"], typed["type"], called["arguments"], called["ended"]) == ("odd", 3, [7, 8], "returned")
    dump = libtrace("dump", log).stdout
    assert "CallArgument 8" in dump and 'TypedEvent type 3 size 5 "typed"' in dump


def test_basic_log_has_arguments_and_interleaved_threads(work):
    log = write_log(work, files.basic_function(files.ENTER_WITH_ARGUMENTS, 1, 100), files.basic_argument(1, 42),
                    files.basic_function(ENTER, 2, 105, tid=2), files.basic_function(EXIT, 1, 130),
                    files.basic_function(EXIT, 2, 145, tid=2), version=3, mode=0)
    assert [(step["tid"], step["duration_ns"], step.get("arguments"))
            for step in report("calls", log, "--replay")["replay"]] == [(1, 30, [42]), (2, 40, None)]


def test_log_whose_start_was_overwritten_says_so(work):
    whole, wrapped = (write_log(work, block(call(1, 1), *rest)) for rest in ([], [function(EXIT, 2, 1)]))
    assert [any("buffer_max" in problem for problem in report("calls", log)["problems"])
            for log in (whole, wrapped)] == [False, True]
    assert call_counts(wrapped) == {"#1": 1}


def test_pid_picks_one_process_of_a_log(work):
    log = write_log(work, block(call(1, 1), pid=10), block(call(2, 1), pid=11))
    assert call_counts(log, "--pid", 11) == {"#2": 1}


@pytest.mark.parametrize("faulty, message", [
    (files.extents(metadata(4, "qi", 1, 0)), "block 2, record 2, offset 144: WallTime may not follow BufferExtents"),
    (files.extents(metadata(0, "i", 1)), "ends after NewBuffer"),
    (block(files.argument(1)), "block 2, record 6, offset 208: CallArgument may not follow NewCPUId"),
    (block(metadata(1, "")), "EndOfBuffer"),
    (block(metadata(11, "")), "unknown kind of metadata record 11"),
    (block(function(5, 1, 0)), "unknown kind of function record 5"),
    (block(metadata(5, "ii", 0, 0)), "has size 0"),
    (block(metadata(5, "ii", 2**31 - 1, 0)), "past the end"),
    (b"\x00" + block()[1:], "no BufferExtents"),
    (metadata(7, "Q", 2**63) + block()[16:], "BufferExtents may not follow"),
])
def test_fault_is_named_and_costs_one_block(work, faulty, message):
    log = write_log(work, block(call(1, 1)), faulty, block(call(2, 1), second=2, tsc=9))
    assert message in libtrace("verify", log, status=1).stdout
    assert call_counts(log, complete=False) == {"#1": 1, "#2": 1}


def test_cut_log_keeps_what_is_whole(work):
    log = write_log(work, block(call(1, 1), call(1, 1))[:-11])
    assert "file ends 11 bytes before" in libtrace("verify", log, status=1).stdout
    assert call_counts(log, complete=False) == {"#1": 1}


def test_newer_versions_are_refused_by_number(work):
    assert "version 6" in libtrace("calls", write_log(work, version=6), status=2).stderr
    assert "version 4" in libtrace("heap", write_memprof(work, version=4), status=2).stderr


def test_memprof_event_takes_the_name_in_force(work):
    path = write_memprof(
        work, memprof_event(LUA, ALLOCATION, 0x100, 5, 0x10, 1),
        memprof_event(TRACE, SYMBOL, 3, 0x100, 8), memprof_event(LUA, SYMBOL, 0x100, b"@new.lua", 1),
        memprof_event(LUA, ALLOCATION, 0x100, 5, 0x20, 20), memprof_event(TRACE, ALLOCATION, 3, 0x30, 300),
        memprof_event(C_FUNCTION, SYMBOL, 0x4000, b"rep"),
        memprof_event(C_FUNCTION, REALLOCATION, 0x4000, 0x20, 20, 0x40, 4000), memprof_event(INTERNAL, FREE, 0x10, 1),
        symbols=b"\0" + files.fields(0x100, b"@old.lua", 1))
    text = libtrace("heap", path, "--format", "memprof").stdout
    for row in ("@old.lua:5: 1 events\t+1B", "@new.lua:5: 1 events\t+20B", "INTERNAL: 1 events\t+0B\t-1B",
                "TRACE [3] started at @old.lua:8: 1 events\t+300B", "rep:0x4000: 1 events\t+4000B\t-20B"):
        assert row in text
    assert report("heap", path)["totals"]["live_bytes"] == 4300
    assert "symbol: C function 0x4000 rep" in libtrace("dump", path).stdout


def test_memprof_trace_may_come_before_its_function(work):
    path = write_memprof(
        work, memprof_event(TRACE, ALLOCATION, 3, 16, 30), memprof_event(TRACE, SYMBOL, 4, 0x200, 9),
        memprof_event(LUA, SYMBOL, 0x200, b"@late.lua", 2), memprof_event(TRACE, ALLOCATION, 4, 64, 40),
        symbols=b"\2" + files.fields(3, 0x100, 8) + b"\0" + files.fields(0x100, b"@app.lua", 1))
    text = libtrace("heap", path, "--format", "memprof").stdout
    assert "TRACE [3] started at @app.lua:8: 1 events" in text and "TRACE [4] started at @late.lua:9: 1 events" in text


@pytest.mark.parametrize("end, message", [(bytes([7 << 2 | ALLOCATION]), "offset 18: unknown source 7"),
                                          (b"", "offset 18: the file is cut short"), (b"\x80x", "follow the end")])
def test_memprof_fault_names_its_offset_and_keeps_earlier_events(work, end, message):
    path = write_memprof(work, memprof_event(INTERNAL, ALLOCATION, 16, 99), end=end)
    assert message in libtrace("verify", path, status=1).stdout
    result = report("heap", path, complete=False)
    assert result["totals"]["bytes"] == 99 and any(message in problem for problem in result["problems"])
