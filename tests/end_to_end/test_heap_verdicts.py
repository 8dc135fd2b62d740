"""What the heap's reports call a leak without a scan: growth, allowances, daemons and suppressions."""
import re
import subprocess

import pytest
from running import started
from support import ROOT, environment, libtrace, line_of, recording_environment, report, run, words

TRENDS = "reports/trends.c"
ALLOCATORS = "reports/allocators.cc"


@pytest.fixture(scope="module")
def trends(module_work):
    return module_work.build(TRENDS)


@pytest.fixture(scope="module")
def unfreed(module_work):
    return module_work.build("reports/unfreed.c")


def growing(recording, *flags):
    return [row for row in report("heap", recording, "--sort", "growth", *flags)["rows"] if row["growth_bytes"]]


def findings(recording):
    return report("report", recording)["heap"]["findings"]


def warnings(recording):
    return [finding["text"] for finding in findings(recording) if finding["warning"]]


@pytest.mark.parametrize("shape, gain", [("late", 4_000_000), ("steps", 100_000), ("realloc", 100_000),
                                         ("sawtooth", 400_000)])
def test_a_leak_of_each_shape_grows_by_what_it_lost(work, trends, shape, gain):
    recording = work.record([trends, shape])
    (row,) = growing(recording)
    assert row["frames"][0]["line"] == line_of(TRENDS, f"/* {shape} */")
    assert 0.7 * gain <= row["growth_bytes"] <= 1.1 * gain
    (warning,) = warnings(recording)
    assert re.match(r"Keeps growing.*: .* gained since [\d.]+ .?s, at", warning)
    libtrace("heap", recording, "--fail-if", "growth_bytes>0", status=1)


def test_growth_begins_when_the_leak_did(work, trends):
    recording = work.record([trends, "late"])
    (row,) = growing(recording)
    before = report("heap", recording, "--to", f"{row['growth_since_ns']}ns")["totals"]
    assert before["allocations"] > 100_000 and before["live_bytes"] < row["live_bytes"] / 2


def test_a_filter_hides_no_growth(work, trends):
    assert len(growing(work.record([trends, "late"]), "--min-size", 100)) == 1


@pytest.mark.parametrize("shape, max_size", [("batches", None), ("batches", "256K"), ("batches", "1M"),
                                             ("build", None)])
def test_batches_and_results_get_no_warning(work, trends, shape, max_size):
    assert not warnings(work.record([trends, shape], max_size=max_size))


def test_what_short_children_leave_at_their_exit_does_not_grow(work):
    recording = work.new_recording()
    with started([work.build("reports/short_children.c")], recording) as process:
        assert process.stdout.readline() == "ready\n"
        assert not growing(recording)


def test_a_rise_keeps_its_shape_after_a_ring_began_to_sample(work):
    recording = work.record([work.build("reports/outgrows_ring.c")], max_size="1M")
    text = libtrace("heap", recording, "--sort", "growth", "--min-size", 1000).stdout
    assert "was sampled from" in text and len(set(re.search("[▁-█]+", text)[0])) >= 4


def test_what_a_running_program_has_freed_does_not_grow(work, trends):
    recording = work.new_recording()
    with subprocess.Popen(words([trends, "freed", "wait"]), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          env=environment(recording_environment(recording))) as process:
        assert process.stdout.readline() == b"done\n"
        assert not growing(recording)


@pytest.fixture(scope="module")
def repository(module_work):
    path = module_work.path / "repository"
    commits = "".join(f"commit refs/heads/main\ncommitter A <a@example.com> {number} +0000\ndata 1\nm\n"
                      f"M 644 inline {number % 7}/{number % 40}\ndata 4\n{number:04}\n" for number in range(1500))
    run(["git", "init", "-q", "--bare", "-b", "main", path])
    run(["git", "-C", path, "fast-import", "--quiet"], input=commits)
    return path


@pytest.mark.parametrize("arguments", ["log", "log -p", "log --stat", "shortlog -s main", "rev-list --objects main"])
def test_git_gets_no_warning(work, repository, arguments):
    assert not warnings(work.record(["git", "-C", repository, *arguments.split()]))


@pytest.mark.parametrize("command", [
    ["ls", "-lR", ROOT / "decoder"], ["/usr/bin/python3", "-c", "import json, unittest"],
    ["vim", "-es", "-u", "NONE", "-i", "NONE", "-n", "-c", "%s/e/E/g", "-c", "q!", ROOT / "README.md"]],
    ids=["ls", "python", "vim"])
def test_what_is_live_at_exit_is_not_called_a_leak_and_the_scan_is_named(work, command):
    recording = work.record(command)
    assert not warnings(recording)
    for name in ("report", "heap"):
        text = libtrace(name, recording.name, cwd=work.path, env={"COLUMNS": 200}).stdout
        assert re.findall(r"\S+ \S*leak\w*", text) == ["--record leaks"]


@pytest.mark.parametrize("scenario, leaked, handed_over", [
    ("program_outlives", 200_000, 0), ("fork_outlives", 200_000, 0), ("becomes_daemon", 1000, 200_000)])
def test_only_a_daemon_takes_over_its_parents_blocks(work, unfreed, scenario, leaked, handed_over):
    recording = work.record([unfreed, scenario])
    first = report("info", recording)["processes"][0]["pid"]
    rows = report("heap", recording, "--by", "process")["rows"]
    (row,) = (row for row in rows if row["pid"] == first)
    assert (row["leaked_bytes"], row["handed_over_bytes"]) == (leaked, handed_over)
    assert (report("report", recording)["pid"] == first) == (handed_over == 0)


@pytest.mark.parametrize("scenario, least", [("converter_open", 32_000), ("streams", 200 * 4096),
                                             ("variables", 200_000)])
def test_a_leak_through_the_runtime_is_a_leak(work, unfreed, scenario, least):
    assert report("heap", work.record([unfreed, scenario]))["totals"]["leaked_bytes"] >= least


@pytest.mark.parametrize("scenario", ["converter_closed", "set_up_in_children"])
def test_a_runtimes_set_up_is_no_leak(work, unfreed, scenario):
    totals = report("heap", work.record([unfreed, scenario]))["totals"]
    assert totals["leaked_bytes"] == 0 < totals["runtime_bytes"]


@pytest.fixture(scope="module", params=[[], ["-O2", "-fno-plt"]], ids=["plt", "no-plt"])
def allocated(module_work, request):
    library = module_work.build(ALLOCATORS, "-shared", "-fPIC", "-DVENDOR", "-Wl,-soname,libvendor.so.1",
                                name=f"libvendor-2.{len(request.param)}.so")
    link = module_work.path / "libvendor.so.1"
    link.unlink(missing_ok=True)
    link.symlink_to(library)
    return module_work.record(module_work.build(ALLOCATORS, link, f"-Wl,-rpath,{module_work.path}", *request.param))


def suppressed(recording, text):
    result = report("heap", recording, "--filter", "main", "--suppress", "/dev/stdin", input=text.encode())
    return result["totals"]["suppressed_bytes"], " ".join(result["problems"])


@pytest.mark.parametrize("pattern, size", [
    ("libvendor.so", 1), ("/libvendor.so.1$", 1), ("libvendor-2", 1), ("calloc", 2), ("__interceptor_calloc", 2),
    ("operator new(", 4), ("^strdup$", 8), ("__strdup", 8), ("realloc", 16), ("operator new[]", 32),
    ("shop::Shelf<char>::stock(int)", 32), ("operator new", 4 + 32), ("aligned_alloc", 64), ("^malloc$", 1 + 8),
    ("intercept", 0), ("<unknown module>", 0)])
def test_a_suppression_matches_by_soname_and_allocator(allocated, pattern, size):
    assert suppressed(allocated, f"leak:{pattern}\n")[0] == size


def test_an_allocator_that_cannot_be_told_is_reported(allocated):
    assert "for 128 B the code does not show" in suppressed(allocated, "leak:valloc")[1]
    assert "does not show" not in suppressed(allocated, "leak:stock")[1]


def test_a_finding_in_a_stripped_program_shows_its_callers(work):
    recording = work.record([work.build("reports/unfreed.c", "-s", name="bare"), "fork_outlives"])
    frames = findings(recording)[0]["frames"]
    assert len(frames) == 3 and len({frame["function"] for frame in frames}) == 3
    assert libtrace("report", recording).stdout.count("from bare+0x") >= 2


@pytest.mark.parametrize("command, language", [(["lua5.4", "-e", "x = {}"], "Lua"), (["luajit", "-e", "x = {}"], "Lua"),
                                               (["node", "-e", "0"], "JavaScript")])
def test_a_script_runtime_is_pointed_out_unless_scripts_were_recorded(work, command, language):
    assert f"has a {language} runtime" in " ".join(report("report", work.record(command))["problems"])
    problems = report("report", work.record(command, record="scripts"), complete=None)["problems"]
    assert "--record scripts" not in " ".join(problems)


def test_a_lua_that_is_linked_in_privately_is_pointed_out(work):
    source = work.path / "host.c"
    source.write_text("void *luaL_newstate(void);\nint main(void) { return !luaL_newstate(); }\n")
    recording = work.record(work.build(source, "-l:liblua5.4.a", "-lm"))
    assert "host has a Lua runtime" in " ".join(report("heap", recording)["problems"])
