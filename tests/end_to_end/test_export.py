"""Each export is accepted by the tool that it is for, and has the totals of the report."""
import json
import os
import re
import resource
import signal
from xml.etree import ElementTree

import foreign_files as files
import pytest
from support import libtrace, report, run, tool

FILTERS = [[], ["--thread", "worker"], ["--from", "second"]]
every_filter = pytest.mark.parametrize("filters", FILTERS, ids=" ".join)


@pytest.fixture(scope="module")
def recording(module_work):
    return module_work.record(module_work.build("calls/mixed.c"), record="heap,calls,coverage")


def export(work, source, form, *flags):
    path = work.path / f"export.{form}"
    libtrace("export", source, "--format", form, "-o", path, *flags)
    return path


def pprof_totals(path):
    """The sum of each sample type, and the whole listing."""
    text = run([tool("go"), "tool", "pprof", "-raw", path], env={"HOME": path.parent}).stdout
    heading, *lines = text.split("Samples:\n")[1].split("Locations\n")[0].splitlines()
    columns = zip(*(map(int, line.split(":")[0].split()) for line in lines))
    return dict(zip(re.findall(r"(\w+)/", heading), map(sum, columns))), text


def folded_lines(path):
    return [(line.rpartition(" ")[0].split(";"), int(line.rpartition(" ")[2]))
            for line in path.read_text().splitlines()]


@every_filter
def test_pprof_has_heap_and_calls(work, recording, filters):
    totals, text = pprof_totals(export(work, recording, "pprof", *filters))
    heap, calls = (report(kind, recording, *filters)["totals"] for kind in ("heap", "calls"))
    assert list(totals) == ["alloc_objects", "alloc_space", "inuse_objects", "inuse_space", "calls", "time"]
    assert [totals[name] for name in ("alloc_objects", "alloc_space", "inuse_space", "calls", "time")] == [
        heap["allocations"], heap["bytes"], heap["live_bytes"], calls["calls"], calls["self_ns"]]
    assert re.search(r"leaks .*mixed.c:\d+", text)


def test_pprof_of_one_kind(work, recording):
    assert list(pprof_totals(export(work, recording, "pprof", "--kind", "calls"))[0]) == ["calls", "time"]
    totals = pprof_totals(export(work, recording, "pprof", "--filter", "leaks"))[0]
    assert totals == {"alloc_objects": 37, "alloc_space": 37000, "inuse_objects": 37, "inuse_space": 37000}


@every_filter
@pytest.mark.parametrize("weight, kind, field", [
    ("peak", "heap", "peak_bytes"), ("live", "heap", "live_bytes"), ("bytes", "heap", "bytes"),
    ("allocations", "heap", "allocations"), ("self", "calls", "self_ns"), ("calls", "calls", "calls")])
def test_folded_weights_add_up(work, recording, filters, weight, kind, field):
    lines = folded_lines(export(work, recording, "folded", "--sort", weight, *filters))
    assert sum(count for _, count in lines) == report(kind, recording, *filters)["totals"][field]


def test_folded_goes_to_stdout_from_the_outermost(recording):
    done = libtrace("export", recording, "--format", "folded", "--sort", "calls", "-o", "-")
    assert "main;churns 30\n" in done.stdout


def test_folded_estimates_add_up(work):
    sampled = work.record(work.build("calls/mixed.c"), sample="4K")
    lines = folded_lines(export(work, sampled, "folded", "--sort", "bytes"))
    assert sum(count for _, count in lines) == pytest.approx(report("heap", sampled)["totals"]["bytes"], abs=1)


@every_filter
def test_perfetto_is_balanced_and_in_order(work, recording, filters):
    events = json.loads(export(work, recording, "perfetto", *filters).read_text())["traceEvents"]
    assert all({"ph", "pid", "tid", "ts"} <= set(event) for event in events)
    for tid in {event["tid"] for event in events}:
        open_calls, time = [], 0
        for event in (event for event in events if event["tid"] == tid and event["ph"] in "BE"):
            if event["ph"] == "B":
                open_calls.append(event["name"])
            else:
                assert event["name"] == open_calls.pop()
            assert event["ts"] >= time
            time = event["ts"]
        assert not open_calls
    calls = sum(event.get("cat") == "call" for event in events)
    assert calls == report("calls", recording, *filters)["totals"]["calls"]
    live = [event["args"]["bytes"] for event in events if event["ph"] == "C" and event["name"] == "live heap"]
    assert max(live) == report("heap", recording, *filters)["totals"]["peak_bytes"]


def test_perfetto_has_names_marks_and_events(work, recording):
    events = json.loads(export(work, recording, "perfetto").read_text())["traceEvents"]
    assert [event["name"] for event in events if event["ph"] == "i"] == ["second", "event", "typed event"]
    assert "worker" in [event["args"]["name"] for event in events if event["ph"] == "M"]


@every_filter
def test_massif_peaks_where_the_report_does(work, recording, filters):
    path = export(work, recording, "massif", *filters)
    peak = report("heap", recording, *filters)["totals"]["peak_bytes"]
    assert max(map(int, re.findall(r"mem_heap_B=(\d+)", path.read_text()))) == peak
    text = run([tool("ms_print"), path]).stdout
    assert "(peak)" in text and f"100.00% ({peak:,}B)" in text and "leaks (mixed.c:" in text


def llvm_functions(path):
    assert "rror" not in run([tool("llvm-xray"), "fdr-dump", "--verify", path]).stderr
    converted = run([tool("llvm-xray"), "convert", "--output-format=yaml", "--sort=false", path]).stdout
    return re.findall(r"func-id: (\d+).*?kind: ([\w-]+),\s+tsc: (\d+)", converted, re.S)


@every_filter
def test_xray_is_accepted_by_llvm_and_reads_back(work, recording, filters):
    path = export(work, recording, "xray", "--names", work.path / "names", *filters)
    expected = report("calls", recording, *filters)
    kinds = [kind for _, kind, _ in llvm_functions(path)]
    assert kinds.count("function-enter") == kinds.count("function-exit") == expected["totals"]["calls"]
    names = dict(line.split("\t") for line in (work.path / "names").read_text().splitlines())
    assert {names[row["function"][1:]]: (row["calls"], row["total_ns"]) for row in report("calls", path)["rows"]} == {
        row["function"]: (row["calls"], row["total_ns"]) for row in expected["rows"] if row["calls"]}


def test_xray_keeps_ids_arguments_events_and_long_pauses(work):
    log = files.write_log(work, files.block(
        files.function(files.ENTER_WITH_ARGUMENTS, 77, 0), files.argument(5), files.custom_event(b"abc"),
        files.tsc_wrap(2**40), files.typed_event(2, b"d"), files.function(files.EXIT, 77, 1)))
    path = export(work, log, "xray")
    llvm_functions(path)
    assert report("calls", path, "--replay")["replay"] == report("calls", log, "--replay")["replay"]


def test_xray_of_many_blocks_stays_in_order_for_llvm(work):
    path = export(work, files.write_log(work, files.block(files.call(1, 1, delay=1) * 300000)), "xray")
    run([tool("llvm-xray"), "account", path])


@pytest.mark.parametrize("first", range(1, 5))
def test_llvm_accounts_for_threads_whichever_starts_first(work, first):
    log = files.write_log(work, *(files.block(files.call(1, 10), tid=tid, tsc=0 if tid == first else 100 * tid)
                                  for tid in range(1, 5)))
    path = export(work, log, "xray")
    table = run([tool("llvm-xray"), "account", "--format=csv", path]).stdout
    assert table.splitlines()[1].split(",")[:2] == ["1", "4"]
    run([tool("llvm-xray"), "graph", path])
    assert report("calls", path, "--replay")["replay"] == report("calls", log, "--replay")["replay"]


def test_coverage_formats_have_the_reports_lines(work, recording):
    lines = [line for file in report("coverage", recording)["files"] for line in file["lines"]]
    covered = sum(line["count"] > 0 for line in lines)
    done = run([tool("lcov"), "--summary", export(work, recording, "lcov")])
    assert f"({covered} of {len(lines)} lines)" in done.stdout + done.stderr
    root = ElementTree.parse(export(work, recording, "cobertura")).getroot()
    assert (root.get("lines-covered"), root.get("lines-valid")) == (str(covered), str(len(lines)))


def test_hostile_names_stay_text(work):
    name = os.fsdecode(b"a;b #\"</script>\n\x1b[31m\xff")
    program = work.build("calls/hostile.c", "-g0")
    run([tool("objcopy"), "--redefine-sym", f"renamed={name.replace(' ', '')}", program, work.path / "a\x1b\n#"])
    recording = work.record([work.path / "a\x1b\n#", name], record="heap,calls")
    texts = [libtrace("calls", recording, *view, text=False).stdout
             for view in ([], ["--tree"], ["--replay"], ["--callers", "*script*"])]
    texts += [export(work, recording, form).read_bytes() for form in ("folded", "massif", "perfetto")]
    texts += [pprof_totals(export(work, recording, "pprof"))[1].encode()]
    llvm_functions(export(work, recording, "xray", "--names", work.path / "names"))
    for text in [*texts, (work.path / "names").read_bytes()]:
        assert "script" in text.decode() and b"\x1b" not in text and b"\n[31m" not in text
    report("calls", recording, "--replay")
    json.loads((work.path / "export.perfetto").read_text())
    run([tool("ms_print"), work.path / "export.massif"])
    lines = folded_lines(export(work, recording, "folded", "--sort", "calls"))
    assert [len(stack) for stack, _ in lines if "script" in stack[-1]] == [2]


def test_failed_export_leaves_the_old_file_and_nothing_else(work, recording):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    path = work.path / "out"
    path.write_text("old")
    libtrace("export", recording, "--format", "perfetto", "-o", path, status=2, preexec_fn=limit_file_size)
    libtrace("export", recording, "--format", "xray", "-o", path, "--names", work.path / "names", "--thread", "none",
             status=2)
    assert list(work.path.iterdir()) == [path] and path.read_text() == "old"


@pytest.mark.parametrize("flags, message", [
    (["-o", "-"], "needs --format"), (["--format", "pprof"], "needs -o"),
    (["--format", "lcov", "-o", "-", "--from", "1s"], "--from does not go with --format lcov"),
    (["--format", "folded", "-o", "-", "--sort", "self", "--min-size", "1"], "for the heap")])
def test_wrong_usage_is_explained(recording, flags, message):
    assert message in libtrace("export", recording, *flags, status=2).stderr
