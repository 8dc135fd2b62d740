"""Names and lines are right or absent, wherever the binaries and their debug information are."""
import contextlib
import functools
import http.server
import os
import re
import shutil
import subprocess
import threading

import pytest

from support import PROGRAMS, environment, libtrace, line_of, recording_environment, report, run, tool

SOURCE = "symbols/inlined.c"
RIGHT = [("make_block", str(PROGRAMS / SOURCE), line_of(SOURCE, "the allocation")),
         ("keep_block", str(PROGRAMS / SOURCE), line_of(SOURCE, "the inlined call"))]
NO_BUILD_ID = "-Wl,--build-id=none"


def stack(recording, *flags, **options):
    """The frames of the program's 4321-byte blocks, and the report's problems as one text."""
    result = report("heap", recording, "--by", "stack", *flags, **options)
    row = next(row for row in result["rows"] if row["bytes"] == 4321 * row["allocations"])
    return row["frames"], "\n".join(result["problems"])


def assert_right(recording, *flags, **options):
    frames, problems = stack(recording, *flags, **options)
    assert [(frame["function"], frame["file"], frame["line"]) for frame in frames[:2]] == RIGHT
    assert frames[0]["column"] and "inlined" not in problems


def assert_addresses(recording, reason, *flags):
    frames, problems = stack(recording, *flags)
    assert re.fullmatch(r"inlined\+0x[0-9a-f]+", frames[0]["function"])
    assert (frames[0]["file"], frames[0]["line"]) == (None, None)
    assert re.search(reason, problems)


def build_id(binary):
    return re.search(r"Build ID: (\w+)", run(["readelf", "-n", binary]).stdout)[1]


def split_debug_file(binary, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    run(["objcopy", "--only-keep-debug", binary, path])
    run(["strip", binary])
    return path


def move(path, folder):
    folder.mkdir(parents=True, exist_ok=True)
    return path.rename(folder / path.name)


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-O0"), ("gcc", "-O2 -gdwarf-4"), ("gcc", "-O2 -no-pie -fno-pie"), ("gcc", "-O2 -flto"),
    ("gcc", "-O2 -gz"), ("clang", "-O2"), ("clang", "-O2 -gdwarf-4"), ("clang", "-O2 -gline-tables-only")])
def test_inlined_frames_have_file_line_and_column(work, compiler, flags):
    assert_right(work.record(work.build(SOURCE, *flags.split(), compiler=compiler)))


@pytest.mark.parametrize("method", ["zlib-gnu", "zstd"])
def test_other_kinds_of_compressed_sections(work, method):
    program = work.build(SOURCE)
    if run(["objcopy", f"--compress-debug-sections={method}", program], status=None).returncode:
        pytest.skip("this objcopy cannot write them")
    assert_right(work.record(program))


def test_relative_source_path_is_made_whole(work):
    run(["gcc", "-g", "../symbols/./inlined.c", "-o", work.path / "inlined"], cwd=PROGRAMS / "coverage")
    assert_right(work.record(work.path / "inlined"))


def test_dropped_function_does_not_lend_its_lines(work):
    dropped = "volatile int v;\nvoid dropped(void) {\n" + "v = 1;\n" * 3000 + "}\n"
    (work.path / "dropped.h").write_text(dropped)
    program = work.build(SOURCE, "-include", work.path / "dropped.h", "-ffunction-sections", "-Wl,--gc-sections")
    recording = work.record(program, record="heap,coverage")
    assert_right(recording)
    files = {file["file"]: file for file in report("coverage", recording)["files"]}
    assert set(files) == {str(PROGRAMS / SOURCE), str(work.path / "dropped.h")}
    assert [line["count"] for line in files[str(work.path / "dropped.h")]["lines"]] == [0] * 3002


@pytest.mark.parametrize("compiler, flags", [("g++", []), ("g++", ["-flto"]), ("clang++", [])])
def test_cxx_names(work, compiler, flags):
    frames, _ = stack(work.record(work.build("symbols/names.cc", "-O2", *flags, compiler=compiler)))
    assert [frame["function"].removesuffix("(int)") for frame in frames[:3]] == [
        "shop::Basket<int>::add", "shop::fill", "main"]


@pytest.mark.parametrize("flags", [[], ["-O", "-Csymbol-mangling-version=v0"]])
def test_rust_names(work, flags):
    frames, _ = stack(work.record(work.build("symbols/names.rs", *flags)))
    own = next(frame for frame in frames if frame["file"] == str(PROGRAMS / "symbols/names.rs"))
    assert re.fullmatch(r"<?names::Basket>?::fill", own["function"])
    assert own["line"] == line_of("symbols/names.rs", "the allocation")


def test_symbol_table_names_the_function_without_debug_information(work):
    frames, problems = stack(work.record(work.build(SOURCE, "-g0", "-O2")))
    assert (frames[0]["function"], frames[0]["file"]) == ("keep_block", None)
    assert frames[0]["module"] == str(work.path / "inlined")
    assert re.search("No debug information.* inlined", problems)


def test_exported_neighbour_does_not_lend_its_name(work):
    assert_addresses(work.record(work.build(SOURCE, "-rdynamic", "-s")), "No debug information")


@pytest.mark.parametrize("identity", ["-Wl,--build-id", NO_BUILD_ID])
@pytest.mark.parametrize("fate", ["rebuilt", "stripped", "deleted"])
def test_lost_binary_with_and_without_pack_and_symbols(work, fate, identity):
    program = work.build(SOURCE, identity)
    plain, packed = work.record(program), work.record(program)
    libtrace("pack", packed)
    (work.path / "kept/deep").mkdir(parents=True)
    copy = shutil.copy2(program, work.path / "kept/deep/renamed")

    if fate == "rebuilt":
        work.build(SOURCE, identity, "-DSIZE=1", "-Dkeep_block=wrong_name")
    elif fate == "stripped":
        run(["strip", program])
    else:
        program.unlink()

    assert_addresses(plain, {"rebuilt": "was rebuilt", "stripped": "No debug|was rebuilt", "deleted": "missing"}[fate])
    assert_right(plain, "--symbols", work.path / "kept")
    assert_right(plain, "--symbols", copy)
    assert_right(packed)
    assert_right(packed, "--symbols", work.path / "kept")


def test_symbols_of_another_build_are_refused(work):
    program = work.build(SOURCE)
    recording = work.record(program)
    other = move(work.build(SOURCE, "-DSIZE=1"), work.path / "other")
    assert_addresses(recording, "missing", "--symbols", other, "--symbols", other.parent)


def test_rebuild_that_only_moves_lines_is_noted_without_a_build_id(work):
    program = work.build(SOURCE, NO_BUILD_ID)
    recording = work.record(program)
    os.utime(program, (program.stat().st_mtime + 3600,) * 2)
    assert "lines may have moved" in stack(recording)[1]


@pytest.mark.parametrize("identity", ["-Wl,--build-id", NO_BUILD_ID])
def test_debug_link(work, identity):
    program = work.build(SOURCE, identity)
    debug = split_debug_file(program, work.path / "app.dbg")
    run(["objcopy", f"--add-gnu-debuglink={debug}", program])
    recording = work.record(program)
    assert_right(recording)
    debug = move(debug, work.path / ".debug")
    assert_right(recording)
    move(debug, work.path / "elsewhere")
    assert_right(recording, "--symbols", work.path / "elsewhere")
    split_debug_file(work.build(SOURCE, identity, "-Dkeep_block=wrong_name", name="other"), work.path / "app.dbg")
    assert_addresses(recording, "No debug information")


def test_unstripped_twin_without_a_build_id(work):
    twin = work.build(SOURCE, NO_BUILD_ID, name="twin")
    run(["strip", twin, "-o", work.path / "inlined"])
    assert_right(work.record(work.path / "inlined"), "--symbols", twin)


def test_sysroot_has_the_binary_behind_an_absolute_link_and_its_debug_file(work):
    program = work.build(SOURCE)
    root, name = work.path / "root", build_id(program)
    split_debug_file(program, root / f"usr/lib/debug/.build-id/{name[:2]}/{name[2:]}.debug")
    recording = work.record(program)
    move(program, root / "opt")
    (root / work.path.parent.relative_to("/")).mkdir(parents=True)
    (root / work.path.relative_to("/")).symlink_to("/opt")
    assert_addresses(recording, "missing")
    assert_right(recording, "--sysroot", root)
    assert_right(recording, "--symbols", root / "usr")
    shutil.rmtree(root / "usr")
    assert_addresses(recording, "No debug information", "--sysroot", root)


@pytest.mark.parametrize("flags", [[], ["--dwarf-5"]])
def test_dwz(work, flags):
    program = work.build(SOURCE, "-O2")
    shutil.copy(program, work.path / "sibling")
    run([tool("dwz"), *flags, "-m", "common", "inlined", "sibling"], cwd=work.path)
    recording = work.record(program)
    assert_right(recording)
    move(work.path / "common", work.path / "elsewhere")
    frames, problems = stack(recording)
    assert "dwz" in problems and frames[1]["function"] == "keep_block"
    libtrace("pack", recording, "--symbols", work.path / "elsewhere")
    shutil.rmtree(work.path / "elsewhere")
    assert_right(recording)


@pytest.mark.parametrize("compiler, version, packager", [
    ("gcc", 5, None), ("gcc", 4, None), ("clang", 5, None), ("gcc", 4, "dwp"), ("clang", 5, "llvm-dwp")])
def test_split_dwarf(work, compiler, version, packager):
    (work.path / "first.c").write_text("int first(int x) { return x + 1; }\n")
    run([compiler, "-c", "-O2", f"-gdwarf-{version}", "-gsplit-dwarf", "first.c", PROGRAMS / SOURCE], cwd=work.path)
    run([compiler, "first.o", "inlined.o", "-o", "inlined"], cwd=work.path)
    part = work.path / "inlined.dwo"
    if packager:
        run([tool(packager), "first.dwo", part, "-o", "inlined.dwp"], cwd=work.path)
        part.unlink()
        part = work.path / "inlined.dwp"
    recording = work.record(work.path / "inlined")
    assert_right(recording)
    move(part, work.path / "elsewhere")
    assert "Split debug information" in stack(recording)[1]
    libtrace("pack", recording, "--symbols", work.path / "elsewhere")
    shutil.rmtree(work.path / "elsewhere")
    (work.path / "inlined").unlink()
    assert_right(recording)


@contextlib.contextmanager
def local_server(folder):
    """Serves a folder on the loopback interface. Yields its URL and the list of paths asked for."""
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder))
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}", asked
    server.shutdown()
    server.server_close()


def test_debuginfod_is_asked_only_when_its_variable_is_set(work):
    program = work.build(SOURCE)
    split_debug_file(program, work.path / f"served/buildid/{build_id(program)}/debuginfo")
    recording = work.record(program)
    with local_server(work.path / "served") as (url, asked):
        assert_addresses(recording, "No debug information")
        assert not asked
        assert_right(recording, env={"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": work.path / "cache",
                                     "no_proxy": "*"})


def test_pack_takes_a_replaced_binary_from_the_running_process(work):
    program, recording = work.build(SOURCE), work.new_recording()
    with subprocess.Popen([program, "wait"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          env=environment(recording_environment(recording))) as process:
        assert process.stdout.readline() == b"ready\n"
        work.build(SOURCE, "-DSIZE=1", name="upgrade").rename(program)
        stored = {row["module"]: row["stored"] for row in report("pack", recording)["modules"]}
    assert stored[str(program)] == "lines"
    assert_right(recording)


def test_packed_recording_can_be_moved_and_packed_again(work):
    program = work.build(SOURCE)
    recording = work.record(program)
    libtrace("pack", recording)
    program.unlink()
    moved = shutil.copytree(recording, work.path / "far é away")
    libtrace("pack", moved)
    libtrace("verify", moved)
    assert_right(moved)


def test_pack_says_what_it_could_not_find(work):
    program = work.build(SOURCE)
    recording = work.record(program)
    program.unlink()
    assert re.search(r"nothing +\S*/inlined\n", libtrace("pack", recording).stdout)


def test_damaged_pack_is_named(work):
    program = work.build(SOURCE)
    recording = work.record(program)
    libtrace("pack", recording)
    packed = recording / "pack" / f"{build_id(program)}.debug"
    packed.write_bytes(packed.read_bytes()[:-600])
    assert f"{packed} is damaged" in stack(recording, complete=False)[1]
    assert "remove it" in libtrace("pack", recording, status=2).stderr
