"""What runs now, and what a resident size is made of."""
import contextlib
import fcntl
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from running import started
from support import COMMAND, LIBRARY, environment, libtrace, line_of, recording_environment, report, run, words

SOURCE = "resident/shapes.c"
MIB = 1 << 20
ALLOCATORS = {"glibc": "", "jemalloc": "libjemalloc.so", "mimalloc": "libmimalloc.so",
              "tcmalloc": "libtcmalloc_minimal.so"}
BLOATED = "worker: <b>bloated"


@pytest.fixture(scope="module")
def shapes(module_work):
    return module_work.build(SOURCE, name="shapes-with-room-for-a-title")


@contextlib.contextmanager
def waiting(work, command, **settings):
    """The recording and the pid of a program that has reached its step `wait`. Then it runs to its end."""
    recording = work.new_recording()
    with started(["env", "-C", work.path, *command], recording, **settings) as process:
        yield recording, int(process.stdout.readline())
        process.stdin.close()
        process.wait()


def breakdown(recording, *flags):
    result = report("heap", recording, "--resident", *flags)["breakdown"]
    assert sum(part["bytes"] for part in result["parts"]) == pytest.approx(result["resident_bytes"], abs=100)
    return result | {part["kind"]: part["bytes"] / MIB for part in result["parts"]}


def findings(recording):
    return {finding["kind"]: finding for finding in report("report", recording)["heap"]["findings"]}


def pss_of(pid):
    return 1024 * int(re.search(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)[1])


def needs_namespaces():
    if run(["unshare", "-rpf", "--mount-proc", "true"], status=None).returncode != 0:
        pytest.skip("needs a user namespace")


@pytest.fixture(scope="module")
def server(module_work, shapes):
    with waiting(module_work, [shapes, "serve", "wait"]) as (recording, _):
        yield recording


@pytest.mark.parametrize("command", ["report", "heap", "top", "info"])
def test_running_processes_lead_under_their_titles(server, command):
    running = report(command, server)["running"]
    first, *others = running["processes"]
    assert first["title"].startswith(BLOATED) and first["live_bytes"] == 30 * MIB
    assert [each["live_bytes"] for each in others if each["title"].startswith("worker: idle")] == [MIB] * 3
    assert running["live_bytes"] == 33 * MIB
    assert (running["ended_processes"], running["ended_live_bytes"]) == (20, 60 * MIB)
    # The shared 32 MiB count once, and not four times.
    assert 65 * MIB < running["pss_bytes"] < 75 * MIB
    assert running["pss_bytes"] == pytest.approx(sum(pss_of(each["pid"]) for each in running["processes"]), rel=0.1)
    text = libtrace(command, server).stdout
    assert BLOATED in "".join(text.splitlines()[:6]) and "33.0 MiB of live heap" in text and "93.0 MiB live" not in text


def test_finding_names_the_worker_and_not_what_ended_ones_held(server):
    found = findings(server)
    assert BLOATED in found["live"]["text"] and "holds 30.0 MiB" in found["live"]["text"]
    assert found["live"]["frames"][0]["line"] == line_of(SOURCE, "/* held */")
    assert "unfreed" not in found
    assert breakdown(server)["shared"] == pytest.approx(32, abs=0.1)


def test_released_totals_keep_ended_processes_and_running_leaves_them_out(work, shapes, server):
    totals = report("heap", server)["totals"]
    assert (totals["live_bytes"] - totals["handed_over_bytes"], totals["running_bytes"]) == (93 * MIB, 33 * MIB)
    assert report("heap", server, "--running")["totals"]["live_bytes"] == 33 * MIB
    assert libtrace("heap", server, "--by", "process", "--top", "0").stdout.count("[ended] " + str(shapes)) == 20
    ended = work.record([shapes])
    assert report("report", ended)["running"] is None
    assert "no process that is running" in libtrace("heap", ended, "--running", status=2).stderr


def test_server_is_the_subject_once_its_starter_has_ended(work, shapes):
    with waiting(work, [shapes, "detach", "wait"], record="calls") as (recording, pid):
        result = report("report", recording)
        assert (result["pid"], result["ended"]) == (pid, "running")
        assert result["running"]["live_bytes"] is None and result["running"]["pss_bytes"] > 0


def test_process_is_read_after_its_main_thread_has_left(work, shapes):
    with waiting(work, [shapes, "fill", "leave_main"]) as (recording, _):
        assert breakdown(recording)["pid"] is None
        assert breakdown(recording)["live"] == pytest.approx(58, abs=0.1)


def test_heap_that_workers_share_with_their_parent_is_live_once(work, shapes):
    with waiting(work, [shapes, "fill", "serve", "wait"]) as (recording, _):
        parts = breakdown(recording)
        assert parts["live"] == pytest.approx(58 + 33, abs=1) and parts["inherited"] < 1
        worker = report("info", recording)["running"]["processes"][1]["pid"]
        alone = breakdown(recording, "--pid", worker)
        assert alone["inherited"] == pytest.approx(60 / 5, abs=1) and alone["free_pages"] < 1


def test_pid_of_another_process_is_not_read(work, shapes):
    """A locked copy is what another machine's recording looks like, and its pid here is a stranger's."""
    with waiting(work, [shapes, "wait"]) as (recording, pid):
        (file,) = (each for each in recording.glob("*.trace") if str(each) in Path(f"/proc/{pid}/maps").read_text())
        copy = shutil.copytree(recording, work.path / "copy")
        with open((copy / file.name).rename(copy / "elsewhere.trace")) as locked:
            fcntl.flock(locked, fcntl.LOCK_EX)
            (process,) = report("info", copy)["running"]["processes"]
            assert (process["pid"], process["pss_bytes"]) == (pid, None)
            assert "another machine" in process["why_unreadable"]
            assert "another machine" in libtrace("heap", copy, "--resident").stdout


def test_snapshot_is_not_given_the_present_size(work, shapes):
    with waiting(work, [shapes, "wait"]) as (recording, _):
        libtrace("control", recording, "snapshot", work.path / "copy")
        (process,) = report("info", work.path / "copy")["running"]["processes"]
        assert process["pss_bytes"] is None and "snapshot" in process["why_unreadable"]


def test_process_is_found_in_another_pid_namespace(work, shapes):
    needs_namespaces()
    recording = work.new_recording()
    variables = [f"{name}={value}" for name, value in recording_environment(recording).items()]
    command = ["unshare", "-rpf", "--mount-proc", "env", *variables, shapes, "fill", "wait"]
    with subprocess.Popen(words(command), env=environment(), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as inside:
        assert inside.stdout.readline() == b"1\n"
        (process,) = report("info", recording)["running"]["processes"]
        assert process["pid"] == 1 and process["pss_bytes"] == pytest.approx(pss_of(process["local_pid"]), rel=0.1)
        assert 60 * MIB < process["pss_bytes"] < 70 * MIB


def test_forbidden_process_keeps_its_live_heap_and_says_why(work, shapes):
    with waiting(work, [shapes, "fill", "hide", "wait"]) as (recording, _):
        powerless = ["setpriv", "--bounding-set=-sys_ptrace,-sys_admin,-perfmon"] * (os.geteuid() == 0)
        text = run([*powerless, COMMAND, "report", recording]).stdout
        assert "58.0 MiB of live heap." in text and "permission denied" in text


def test_each_kind_of_memory_is_measured_while_running_and_afterwards(work, shapes):
    def check(parts):
        expected = {"live": 10, "static": 40, "mappings": 30, "stacks": 6, "free_pages": 0, "unknown": 0}
        assert {kind: parts[kind] for kind in expected} == pytest.approx(expected, abs=1)
        assert parts["shared"] == 20 and 12 <= parts["files"] < 16
        assert parts["absent_live_bytes"] == pytest.approx(200 * MIB, rel=0.02)

    with waiting(work, [shapes, "untouched", "kinds", "wait", "rest"], record="heap,mappings") as (recording, pid):
        check(breakdown(recording))
        assert breakdown(recording)["resident_bytes"] == pytest.approx(pss_of(pid), rel=0.05)
    assert breakdown(recording)["pid"] == pid
    check(breakdown(recording))
    finding = findings(recording)["resident"]
    assert re.search(r"was resident.*: 10\.\d MiB of live blocks, 40\.\d MiB of static data", finding["text"])
    assert not finding["warning"] and "GiB" not in finding["text"]


def check_fragmentation(recording):
    parts = breakdown(recording)
    many, few = parts["pins"][:2]
    assert parts["fragmented"] and parts["live"] == pytest.approx(3.6, abs=0.2) and 55 < parts["free_between"] < 62
    assert [pin["frames"][0]["line"] for pin in (many, few)] == [line_of(SOURCE, f"/* {marker} survivors */")
                                                                 for marker in ("many", "few")]
    assert many["blocks"] == pytest.approx(12288, abs=50) and many["bytes"] == 232 * many["blocks"]
    assert many["pinned_bytes"] == pytest.approx(3 * few["pinned_bytes"], rel=0.02)
    finding = findings(recording)["resident"]
    assert finding["warning"] and "fragmentation" in finding["text"] and finding["frames"][0] == many["frames"][0]


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_lines_whose_survivors_pin_pages_are_ranked(work, shapes, allocator):
    command = [f"LD_PRELOAD={LIBRARY} {ALLOCATORS[allocator]}", shapes, "fragment", "wait", "rest"]
    with waiting(work, command) as (recording, _):
        check_fragmentation(recording)
    check_fragmentation(recording)


@pytest.mark.parametrize("allocator, rounded",
                         [("glibc", 240), ("jemalloc", 256), ("mimalloc", 256), ("tcmalloc", 240)])
def test_overhead_is_the_allocators_own(work, shapes, allocator, rounded):
    with waiting(work, [f"LD_PRELOAD={LIBRARY} {ALLOCATORS[allocator]}", shapes, "fill", "wait"]) as (recording, _):
        parts = breakdown(recording)
        assert parts["overhead"] == pytest.approx((rounded - 232) / 4, abs=0.3) and not parts["fragmented"]
        assert "resident" not in findings(recording)


def test_one_block_on_top_pins_a_glibc_heap(work, shapes):
    with waiting(work, [shapes, "fill", "top", "empty", "wait"]) as (recording, _):
        (pin,) = breakdown(recording)["pins"]
        assert (pin["frames"][0]["line"], pin["blocks"]) == (line_of(SOURCE, "/* on top */"), 1)
        assert pin["pinned_bytes"] == pytest.approx(60 * MIB, rel=0.02)


def test_killed_process_has_a_breakdown(work, shapes):
    parts = breakdown(work.record([shapes, "kinds", "rest", "rest", "rest", "rest", "die"], status=-signal.SIGKILL))
    assert parts["static"] == pytest.approx(40, abs=1)


@pytest.mark.parametrize("step", ["release", "shrink"])
def test_block_is_live_in_the_map_that_its_own_free_takes(work, shapes, step):
    parts = breakdown(work.record([shapes, "swell", step]))
    assert parts["live"] == pytest.approx(40, abs=0.1) and parts["mappings"] < 4


def test_ended_childs_peak_is_no_fragmentation(work, shapes):
    with waiting(work, [shapes, "child", "kinds", "wait", "rest"]) as (recording, _):
        assert "static data" in findings(recording)["resident"]["text"]
        assert not findings(recording)["resident"]["warning"]
    assert not findings(recording)["resident"]["warning"]


def test_sum_over_ended_processes_says_that_it_repeats_shared_pages(work, shapes):
    recording = work.record([shapes, "kinds", "rest", "child", "rest"])
    assert "counts shared pages once for each process" in libtrace("report", recording).stdout


@pytest.mark.parametrize("settings, flag", [({"sample": "64K"}, "--sample"), ({"max_size": "256K"}, "--max-size")])
def test_what_sampling_or_a_ring_hides_is_called_unknown(work, shapes, settings, flag):
    with waiting(work, [shapes, "kinds", "scatter", "fragment", "wait"], **settings) as (recording, _):
        parts = breakdown(recording)
        assert flag in parts["why_unknown"] and flag in findings(recording)["resident"]["text"]
        assert (parts["pins"], parts["free_between"], parts["fragmented"]) == ([], 0, False)
        assert parts["unknown"] == pytest.approx(30 + 56, abs=8) and parts["static"] == pytest.approx(42, abs=1)


def test_the_error_of_sampling_is_not_called_untouched_memory(work, shapes):
    for _ in range(8):
        with waiting(work, [shapes, "fill", "wait"], sample="8M") as (recording, _):
            assert breakdown(recording)["absent_live_bytes"] == 0
    with waiting(work, [shapes, "untouched", "wait"], sample="64K") as (recording, _):
        assert breakdown(recording)["absent_live_bytes"] == pytest.approx(200 * MIB, rel=0.02)
        assert " live now" in libtrace("heap", recording, "--running").stdout


def test_filter_that_kills_for_mincore_does_no_harm(work, shapes):
    recording = work.new_recording()
    variables = [f"{name}={value}" for name, value in recording_environment(recording).items()]
    run([work.build("resident/kill_for_mincore.c"), *variables, shapes, "fragment", "rest"])
    check_fragmentation(recording)


def test_breakdown_that_cannot_be_made_says_why(work, shapes):
    recording = work.record([shapes, "rest"])
    assert report("heap", recording, "--resident")["breakdown"] is None
    assert "no process reached 24 MiB" in libtrace("heap", recording, "--resident").stdout
    assert "leave out --filter" in libtrace("heap", recording, "--resident", "--filter", "main", status=2).stderr
