"""Python's lines in heap reports. tests/acceptance/python has more. TEST_PYTHON names another interpreter."""
import gzip
import json
import os
import socket
import subprocess
from pathlib import Path

import pytest
from running import started, tell, wait_until
from support import PROGRAMS, libtrace, line_of, report, run, tool
from test_attach import attach, footprint, record_orders, serving
from test_scripts import frames_of_size, place, places_in, stacks

PYTHON = [os.environ.get("TEST_PYTHON", "/usr/bin/python3"), "-B", "-W", "ignore"]
SOURCES = PROGRAMS / "python"


def at(source, marker):
    return source, line_of(f"python/{source}", f"/* {marker}" if source.endswith(".c") else f"# {marker}")


def record(work, source, *arguments, record="scripts", **options):
    return work.record_unharmed([*PYTHON, SOURCES / source, *arguments], record=record, **options)


def total(rows, where, figure):
    return sum(row[figure] for row in rows if row["frames"] and place(row["frames"][0]) == where)


def large_stacks(recording, *flags):
    return report("heap", recording, "--by", "stack", "--min-size", "70000", *flags, complete=None)["rows"]


def setting(name):
    return run([*PYTHON, "-c", f"import sysconfig; print(sysconfig.get_config_var('{name}'))"]).stdout.strip()


def test_lines_and_names_are_pythons_own(work):
    rows = large_stacks(record(work, "lines.py"))
    places = json.loads(work.last.stdout)
    assert len(places) == 12
    for size, expected in places.items():
        frame = frames_of_size(rows, int(size), 0)[0]
        assert [frame["file"], frame["line"], frame["function"]] == expected


@pytest.mark.parametrize("variables", [{}, {"PYTHONMALLOC": "malloc"}, {"PYTHONMALLOC": "pymalloc_debug"},
                                       {"PYTHONDEVMODE": "1"}], ids=str)
def test_block_counts_once_under_each_allocator(work, variables):
    rows = report("heap", record(work, "counted.py", env=variables))["rows"]
    empty = int(run([*PYTHON, "-c", "print(b''.__sizeof__())"]).stdout)
    for marker, size in ("small", 167), ("large", 4967):
        figures = [total(rows, at("counted.py", marker), figure) for figure in ("allocations", "bytes", "live_bytes")]
        assert figures == [1000, 1000 * (empty + size), 0]


@pytest.mark.parametrize("allocator", ["pymalloc", "malloc"])
def test_sampled_estimate_counts_each_block_once(work, allocator):
    """About 2,000 samples on each line, so a quarter is over ten standard deviations."""
    script = "for i in range(40000):\n a = bytes(167 + i % 2)\n b = bytes(967) if i % 5 == 0 else a"
    recording = work.record([*PYTHON, "-c", script], env={"PYTHONMALLOC": allocator}, record="scripts", sample="4K")
    rows = report("heap", recording, "--min-size", "100")["rows"]
    assert [total(rows, ("<string>", line), "bytes") for line in (2, 3)] == pytest.approx([8e6, 8e6], rel=0.25)


def test_rare_samples_of_small_objects_keep_their_size_and_are_seen_freed(work):
    """Such blocks are taken out of pymalloc's pools. With 1,800 samples a line, 15% is six standard deviations."""
    script = ("import os, sys; count = 150000; before = sys.getallocatedblocks()\n"
              "made = [b'x' * (367 + i % 2) for i in range(count)]\n"
              "zeroed = [bytes(367 + i % 2) for i in range(count)]\n"
              "resized = [b'%0400d' % i for i in range(count)]\n"
              "kept = [b'x' * (367 + i % 2) for i in range(count)]\n"
              "assert not any(map(any, zeroed[::7])) and all(int(text) == i for i, text in enumerate(resized))\n"
              "del made, zeroed, resized\n"
              "assert abs(sys.getallocatedblocks() - before - count) < 500; os._exit(0)")
    recording = work.record([*PYTHON, "-c", script], record="scripts", sample="32K")
    rows = report("heap", recording, "--min-size", "390", "--top", "0")["rows"]
    made, zeroed, resized, kept = (("<string>", line) for line in (2, 3, 4, 5))
    with_list = pytest.approx(7e7, rel=0.15)
    assert total(rows, made, "bytes") == with_list and total(rows, zeroed, "bytes") == with_list
    assert total(rows, resized, "bytes") > 5e7
    # pymalloc's own tables grow during these lines, and stay. They are larger than an object, smaller than a list.
    large = report("heap", recording, "--min-size", "1000", "--top", "0")["rows"]
    for line in (made, zeroed, resized):
        assert total(rows, line, "live_bytes") == total(large, line, "live_bytes") < 150000 * 8
    assert total(rows, kept, "live_bytes") == pytest.approx(6.1e7, rel=0.15)


def test_scripts_own_hooks_and_tracemalloc_keep_working(work):
    rows = report("heap", record(work, "counted.py", "hooks"))["rows"]
    assert "counted.py:{1}".format(*at("counted.py", "small")) in work.last.stdout
    assert total(rows, at("counted.py", "small"), "bytes") >= 200000
    assert total(rows, at("counted.py", "large"), "allocations") == 1000


def test_pymalloc_prints_its_figures_and_is_recorded_afterwards(work):
    script = "import sys; sys._debugmallocstats()\nkept = [str(i) * 50 for i in range(10000)]"
    rows = report("heap", work.record([*PYTHON, "-c", script], record="scripts"))["rows"]
    assert "Small block threshold" in work.last.stderr
    assert total(rows, ("<string>", 2), "allocations") >= 10000


@pytest.fixture
def packages(work):
    folder = work.path / "env/lib/python3.11/site-packages"
    folder.mkdir(parents=True)
    (folder / "package.py").write_text("import json\ndef load(text): return json.loads(text)\n"
                                       "def Payload(): return bytearray(3000000)\n")
    return {"PYTHONPATH": folder}


def largest(recording):
    return {place(row["frames"][0]) for row in report("heap", recording, "--min-size", "1M")["rows"]}


def test_libraries_are_folded_into_the_programs_line(work, packages):
    recording = record(work, "folded.py", env=packages)
    assert largest(recording) >= {at("folded.py", marker) for marker in ("standard", "package", "made up")}
    assert {file for file, _ in largest(recording)} == {"folded.py"}
    unfolded = {place(frame)[0] for row in large_stacks(recording, "--no-fold") for frame in row["frames"]}
    assert {"decoder.py", "package.py", "<string>"} <= unfolded


def test_installed_program_has_its_own_lines_and_not_its_launchers(work, packages):
    text = "import package; package.Payload()"
    (work.path / "env/bin").mkdir()
    (work.path / "env/bin/tool").write_text(text)
    assert largest(work.record([*PYTHON, "env/bin/tool"], env=packages, record="scripts")) == {("package.py", 3)}
    assert largest(work.record([*PYTHON, "-c", text], env=packages, record="scripts")) == {("<string>", 1)}


def test_workers_have_their_lines_however_they_start(work):
    rows = large_stacks(record(work, "forks.py"))
    for size in 800000, 810000, 820000, 830000:
        assert place(frames_of_size(rows, size)[0]) == at("forks.py", "in a worker")
    assert place(frames_of_size(rows, 830000)[1]) == at("forks.py", "after a plain fork")


def test_shutdown_has_its_lines_while_daemon_threads_allocate(work):
    rows = large_stacks(record(work, "shuts_down.py", work.build("python/for_ever.c", "-shared", "-fPIC")))
    assert place(frames_of_size(rows, 900000)[0]) == at("shuts_down.py", "at exit")
    assert place(frames_of_size(rows, 910000)[0]) == at("shuts_down.py", "in a destructor")


def test_deep_recursion_keeps_its_innermost_frames(work):
    frames = frames_of_size(large_stacks(record(work, "recursion.py")), 950000)
    assert place(frames[0]) == at("recursion.py", "deepest")
    assert frames[-1]["function"] == "frames left out"


@pytest.mark.parametrize("linking", ["shared", "static", "static and stripped", "in a plugin"])
def test_host_and_script_frames_come_in_their_order(work, linking):
    flags = [f"-I{setting('INCLUDEPY')}"]
    if linking.startswith("static"):
        # Debian 13's archive lacks the code of some hashes, which the host does not use.
        flags += ["-no-pie", "-rdynamic", f"{setting('LIBPL')}/{setting('LIBRARY')}", "-lm",
                  "-Wl,--unresolved-symbols=ignore-in-object-files",
                  *(word for word in setting("MODLIBS").split() if word.startswith("-l"))]
    else:
        flags += [f"-L{setting('LIBDIR')}", f"-Wl,-rpath,{setting('LIBDIR')}", f"-lpython{setting('LDVERSION')}"]
    if linking == "in a plugin":
        (work.path / "opener.c").write_text('#include <dlfcn.h>\nint main(void) { return ((int (*)(void))'
                                            'dlsym(dlopen("./host.so", RTLD_NOW | RTLD_GLOBAL), "main"))(); }')
        work.build("python/host.c", "-shared", "-fPIC", *flags)
        host = work.build(work.path / "opener.c")
    else:
        host = work.build("python/host.c", *flags, *["-s"] * ("stripped" in linking))
    recording = work.record_unharmed([host], env={"PYTHONHOME": setting("prefix")}, record="scripts")
    rows = large_stacks(recording, "--no-fold")

    def check(size, *expected):
        shown = [each for each in expected if "stripped" not in linking or each[0] == "script.py"]
        assert places_in(frames_of_size(rows, size), "host.c", "script.py")[:len(expected)] == shown

    for size in 600000, 620000:
        start = at("host.c", "runs the script")
        check(size, ("script.py", 3), at("host.c", "calls back"), ("script.py", 5), start)
        check(size + 5000, at("host.c", "in the host"), ("script.py", 5), start)
        assert len(frames_of_size(rows, size)) < 16
    assert not places_in(frames_of_size(rows, 640000), "<string>")


@pytest.mark.parametrize("version, reason", [("3.8.18", "3.9 to 3.14"), ("3.15.0", "3.9 to 3.14"),
                                             ("3.11.2", "not the usual"), ("3.14.0", "not the usual")])
def test_build_that_is_not_recognised_has_native_stacks_and_a_note(work, version, reason):
    program = work.build("python/other_python.c", f'-DVERSION="{version}"')
    heap = report("heap", work.record_unharmed([program], record="scripts"), "--by", "stack")
    assert any(reason in problem for problem in heap["problems"]), heap["problems"]
    assert place(frames_of_size(heap["rows"], 123456, 0)[0]) == at("other_python.c", "native")


def test_python_without_scripts_is_told_of_them_once(work):
    text = libtrace("heap", work.record([*PYTHON, "-c", "pass"])).stdout
    assert text.count("--record scripts") == 1


@pytest.mark.parametrize("ending", ["now", "after the shutdown"])
def test_only_what_is_lost_is_called_lost(work, ending):
    rows = report("leaks", record(work, "loses.py", ending, record="scripts,leaks"))["rows"]
    lost = {place(row["frames"][0]): row["lost_blocks"] for row in rows if row["lost_blocks"] + row["indirect_blocks"]}
    assert lost.keys() == {at("loses.py", "native"), at("loses.py", "one reference too many")}
    # Leftover copies of pointers hide some.
    assert all(100 <= blocks <= 200 for blocks in lost.values())
    if ending == "now":
        assert total(rows, at("loses.py", "cached"), "held_blocks") >= 200


def test_late_leak_has_the_programs_line_when_a_ring_has_no_room_for_stacks(work):
    heap = report("heap", record(work, "many_stacks.py", max_size="4M"), "--sort", "live", complete=None)
    assert any("stacks" in problem for problem in heap["problems"]), heap["problems"]
    assert place(heap["rows"][0]["frames"][0]) == at("many_stacks.py", "late")
    assert heap["rows"][0]["live_bytes"] >= 20 << 20


def test_every_view_has_the_line(work):
    recording, (_, line) = record(work, "counted.py"), at("counted.py", "large")
    empty = work.record([*PYTHON, "-c", "pass"], record="scripts")
    assert f"counted.py:{line}" in libtrace("diff", empty, recording).stdout
    annotated = libtrace("annotate", recording, SOURCES / "counted.py").stdout
    assert any(text.split()[0] == "1,000" for text in annotated.splitlines() if "# large" in text), annotated
    libtrace("html", recording, "-o", work.path / "page.html")
    for form in "folded", "pprof":
        libtrace("export", recording, "--format", form, "-o", work.path / form)
    assert f";fill_large (counted.py:{line}) " in (work.path / "folded").read_text()
    assert b"counted.py" in gzip.decompress((work.path / "pprof").read_bytes())


def request(address):
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(address))
        client.sendall(b"GET /cart HTTP/1.0\r\n\r\n")
        assert client.makefile("rb").read().startswith(b"HTTP/1.0 200")


def test_both_leaks_of_a_forking_server_lead_in_production(work):
    address, recording = work.path / "socket", work.new_recording()
    command = [tool("gunicorn"), "--workers", "2", "--bind", f"unix:{address}", "--chdir", SOURCES, "shop:app"]
    with started(["env", "PYTHONDONTWRITEBYTECODE=1", *command], recording, record="scripts", sample="512K",
                 max_size="64M"):
        wait_until(lambda: subprocess.run(["grep", "-q", f" 00010000 .* {address}$", "/proc/net/unix"]).returncode == 0)
        for _ in range(1500):
            request(address)
        rows = report("heap", recording, "--sort", "live", complete=None)["rows"]
    assert {place(row["frames"][0]) for row in rows[:2]} == {at("shop.py", "in a dictionary"),
                                                             at("shop.py", "through numpy")}


def kept_in(recording):
    rows = [row for row in stacks(recording) if total([row], at("serves.py", "kept"), "bytes") >= 167000]
    return [(places_in(row["frames"], "serves.py")[1:], row["allocations"], row["live_blocks"]) for row in rows]


def test_running_threaded_python_is_joined_and_left_again_and_again(work):
    with serving(*PYTHON, SOURCES / "serves.py") as process:
        before = tell(process, "allocator"), footprint(process.pid)
        for _ in range(4):
            recording = record_orders(work, process, "work", "work", flags=["--record", "scripts"])
            assert kept_in(recording) == [([at("serves.py", "served")], 2000, 1000)]
            assert (tell(process, "allocator"), footprint(process.pid)) == before
        assert not any(places_in(row["frames"], "serves.py") for row in stacks(record_orders(work, process, "work")))


@pytest.mark.parametrize("before, first, second", [("trace", "untrace", "work"), ("work", "trace", "untrace"),
                                                   ("trace", "allocator", "untrace")])
def test_tracemalloc_may_start_and_stop_around_attaches(work, before, first, second):
    with serving(*PYTHON, SOURCES / "serves.py") as process:
        tell(process, before)
        for order in first, second:
            recording = attach(work, process.pid, "--record", "scripts")
            tell(process, order, "work")
            libtrace("control", recording, "detach")
            assert total(stacks(recording), at("serves.py", "kept"), "bytes") >= 167000
        assert tell(process, "allocator") == 1


def test_jitdump_file_in_tmp_is_kept(work):
    """Python unmaps its own as it shuts down."""
    script = ("import os, struct; path = f'/tmp/jit-{os.getpid()}.dump'; print(path); "
              "open(path, 'wb').write(struct.pack('6I2Q', 0x4A695444, 1, 40, 62, 0, os.getpid(), 0, 0))")
    recording = work.record([*PYTHON, "-c", script], record="scripts")
    Path(work.last.stdout.strip()).unlink()
    assert "piece of a JIT's file kind=0" in libtrace("dump", recording).stdout
