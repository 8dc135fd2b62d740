"""Whatever was asked for and not measured is named, with the reason and the cure; and nothing else is."""
import re

import pytest
from support import FIXTURES, LIBRARY, PROGRAMS, libtrace, line_of, report, run, tool


def test_a_cold_part_beyond_a_refused_function_is_counted(work):
    source = "unmeasured/far_cold_part.S"
    recording = work.record_unharmed(work.build(source, compiler="gcc"), record="coverage")
    result = report("coverage", recording)
    counts = {row["line"]: row["count"] for row in result["files"][0]["lines"]}
    assert [counts[line_of(source, f"{word} times")] for word in ("ten", "seven", "three")] == [10, 7, 3]
    assert [row["function"] for row in result["not_measured"]] == ["reads_flags"]
    libtrace("verify", recording)


def test_verify_fails_on_counts_that_cannot_be_read():
    result = report("verify", FIXTURES / "unreadable-counts", status=1, complete=False)
    assert any("its counts cannot be read" in text for text in result["problems"])


def only_note(result, *parts):
    (note,) = (text for text in result["problems"] if all(part in text for part in parts))
    return note


def without_unwind_entries(work, *flags):
    helper = work.build("unmeasured/two_units.c", "-c", "-DHELPER", "-fno-asynchronous-unwind-tables", name="helper.o")
    return work.build("unmeasured/two_units.c", helper, *flags)


@pytest.mark.parametrize("kind", ["calls", "coverage"])
def test_a_function_with_no_unwind_entry_is_named_also_from_a_pack(work, kind):
    program = without_unwind_entries(work)
    recording = work.record_unharmed(program, record=kind)
    result = report(kind, recording)
    (row,) = result["not_measured"]
    assert (row["function"], row["reason"]) == ("helper", "it has no unwind entry")
    assert "-fasynchronous-unwind-tables" in row["cure"]
    note = only_note(result, "1 function was not measured", "(helper)", row["cure"])
    assert note in " ".join(libtrace(kind, recording).stdout.split())
    libtrace("pack", recording)
    program.unlink()
    assert report(kind, recording)["not_measured"] == [row]


@pytest.mark.parametrize("kind", ["calls", "coverage"])
def test_stripped_code_with_no_unwind_entry_is_given_as_a_share(work, kind):
    result = report(kind, work.record(without_unwind_entries(work, "-s"), record=kind))
    note = only_note(result, "of its code was not measured", "-fasynchronous-unwind-tables")
    assert 60 <= int(re.search(r"about (\d+)%", note)[1]) <= 95


@pytest.mark.parametrize("build", ["gcc", "gcc -s", "gcc -O2 -s -no-pie -fcf-protection", "gcc -O2 -fuse-ld=gold",
                                   "clang -O2", "clang -O2 -s"])
def test_an_ordinary_build_has_no_gap(work, build):
    compiler, *flags = build.split()
    recording = work.record(work.build("rewriter/control_flow.c", *flags, compiler=compiler), record="calls,coverage")
    assert not any("not measured" in text for text in report("calls", recording)["problems"])
    assert report("coverage", recording)["not_measured"] == []


def test_go_functions_are_named_with_gos_own_cure(work):
    program = work.path / "mixed"
    run([tool("go"), "build", "-o", program, PROGRAMS / "unmeasured/mixed.go"], cwd=work.path,
        env={"GOCACHE": work.path / "cache", "GOPATH": work.path / "go", "CGO_ENABLED": 1})
    recording = work.record_unharmed(program, record="all")
    only_note(report("heap", recording), "written in Go", "pprof")
    for kind in ("calls", "coverage"):
        result = report(kind, recording)
        assert "Go code" in {row["function"]: row["reason"] for row in result["not_measured"]}["main.twice"]
        only_note(result, "Go code", "main.", "pprof")


@pytest.mark.parametrize("command, flag, matching", [
    ("coverage", "--include", "two_units.c"), ("coverage", "--exclude", "two_units.c"),
    ("heap", "--filter", "main"), ("heap", "--wrapper", "main"),
])
def test_each_glob_that_matches_nothing_is_named(work, command, flag, matching):
    program = without_unwind_entries(work) if command == "coverage" else work.build("rewriter/own_allocator.c")
    result = report(command, work.record(program, record=command), flag, matching, flag, "mistyped*")
    assert f"{flag} 'mistyped*'" in only_note(result, "matched no")


@pytest.mark.parametrize("kind", ["calls", "coverage"])
def test_a_module_glob_is_named_only_if_it_matches_in_no_process(work, kind):
    plugin = private_malloc(work)
    script = f"{work.build('unmeasured/opener.c')} {plugin}; true"
    result = report(kind, work.record(["sh", "-c", script], record=kind, modules="opener, mistyped*,,open*,private_*"))
    assert "'mistyped*'" in only_note(result, "matched no module")


def test_a_module_glob_explains_an_empty_report(work):
    result = report("coverage", work.record("true", record="coverage", modules="mistyped"))
    only_note(result, "'mistyped' matched no module")


@pytest.mark.parametrize("kind, kinds", [("calls", "calls"), ("coverage", "coverage"), ("calls", "all"),
                                         ("coverage", "all")])
def test_a_skipped_library_is_named_if_it_did_the_work(work, kind, kinds):
    program = work.build("unmeasured/compresses.c", "-lz")
    note = only_note(report(kind, work.record([program, "in zlib"], record=kinds)), "--modules", "libz.so")
    cure = re.search(r"--modules '(.*)'", note)[1]
    cured = report(kind, work.record([program, "in zlib"], record=kinds, modules=cure))
    assert "adler32" in str(cured["rows" if kind == "calls" else "files"])
    for result in cured, report(kind, work.record(program, record=kinds)):
        assert not any("System libraries" in text for text in result["problems"])


@pytest.mark.parametrize("kind", ["calls", "coverage"])
def test_a_module_that_is_too_large_is_named(work, kind):
    """Its last section is constant and lies 512 MiB from its code."""
    plugin = private_malloc(work, "-Wl,--section-start=.eh_frame_hdr=0x20000000")
    recording = work.record_unharmed([work.build("unmeasured/opener.c"), plugin], record=kind)
    only_note(report(kind, recording), f"{plugin} was not measured: it is too large", "split it")


def test_the_overview_gives_the_hint_about_modules_once(work):
    recording = work.record([work.build("unmeasured/compresses.c", "-lz"), "in zlib"], record="all")
    only_note(report("report", recording), "--modules", "libz.so")


@pytest.mark.parametrize("ending", ["-DSTAYS", "-DCLOSES"])
@pytest.mark.parametrize("flag", ["-nostartfiles", "-Wl,-init=work"])
def test_a_plugin_whose_loading_is_not_seen_is_named(work, flag, ending):
    plugin = private_malloc(work, flag)
    command = [work.build("unmeasured/opener.c", ending), plugin, plugin]
    recording = work.record_unharmed(command, record="calls,coverage")
    for kind in "calls", "coverage":
        only_note(report(kind, recording), f"{plugin} was not measured", "-nostartfiles")
    recording = work.record(command, record="coverage", modules="opener")
    assert report("coverage", recording)["problems"] == []


def test_a_plugin_that_is_seen_only_with_the_next_is_named(work):
    plugins = private_malloc(work, "-nostartfiles", name="first.so"), private_malloc(work, name="second.so")
    result = report("coverage", work.record([work.build("unmeasured/opener.c"), *plugins], record="coverage"))
    assert f"{plugins[0]} may have run before it was measured" in only_note(result, "no _init")


def private_malloc(work, *flags, name=None):
    return work.build("unmeasured/private_malloc.c", "-shared", "-fPIC", "-fno-builtin", *flags, name=name)


def plugin_costs(result):
    return [(row["allocations"], row["live_bytes"]) for row in result["rows"]
            if row["frames"][0]["function"] == "work"]


@pytest.mark.parametrize("kinds", ["heap", "all"])
@pytest.mark.parametrize("binding, flag", [
    ("RTLD_NOW|RTLD_DEEPBIND", "-O0"), ("RTLD_LAZY|RTLD_DEEPBIND", "-O0"), ("RTLD_NOW", "-Wl,-Bsymbolic"),
    ("RTLD_NOW", "-fvisibility=hidden"), ("RTLD_NOW", "-O0"),
])
def test_a_plugins_own_malloc_is_recorded_once(work, binding, flag, kinds):
    command = [work.build("unmeasured/opener.c", f"-DBINDING={binding}"), private_malloc(work, flag)]
    result = report("heap", work.record_unharmed(command, record=kinds), "--by", "function", "--no-fold")
    assert plugin_costs(result) == [(2, 3061)]


def test_a_second_plugins_own_malloc_is_a_stated_loss_unless_the_first_has_gone(work):
    plugins = [private_malloc(work, "-Wl,-Bsymbolic", name=name) for name in ("first.so", "second.so")]
    result = report("heap", work.record_unharmed([work.build("unmeasured/opener.c"), *plugins]), complete=False)
    only_note(result, "second.so takes from its own malloc", "first.so", "Build it without")
    recording = work.record_unharmed([work.build("unmeasured/opener.c", "-DCLOSES"), *plugins])
    result = report("heap", recording, "--by", "function", "--no-fold")
    assert sum(allocations for allocations, _ in plugin_costs(result)) == 4


@pytest.mark.parametrize("kinds", ["heap", "all"])
def test_the_library_says_when_it_was_loaded_too_late(work, kinds):
    recording = work.record([work.build("unmeasured/opener.c"), LIBRARY], env={"LD_PRELOAD": ""}, record=kinds)
    only_note(report("heap", recording, complete=False), "loaded too late", "LD_PRELOAD")
