"""`libtrace attach`, and `control detach` after it. tests/acceptance/attach has more kinds of target."""
import contextlib
import os
import random
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from running import HeapByLine, started, tell, wait_until
from support import COMMAND, LIBRARY, environment, libtrace, line_of, report, run, tool, words

SOURCE = "attach/server.c"
BLOCKS = 1000
NOBODY = 65534
HIDDEN_ALLOCATOR = """static char pool[1 << 20], *next = pool;
void *je_malloc(unsigned long size) { return (next += size) - size; }
void je_free(void *block) { *pool = block != 0; }
"""
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="changes its user, its root or its namespaces")


@pytest.fixture(scope="module")
def server(module_work):
    return module_work.build(SOURCE)


@contextlib.contextmanager
def serving(*command, env=None, **options):
    """The process once it is ready. It must end well when its input does."""
    with subprocess.Popen(words(command), env=environment(env), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True, start_new_session=True, **options) as process:
        try:
            assert process.stdout.readline() == "0\n"
            yield process
            process.stdin.close()
            assert process.wait(60) == 0
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def attach(work, pid, *flags):
    recording = work.new_recording()
    libtrace("attach", "-o", recording, *flags, pid)
    return recording


def record_orders(work, process, *orders, flags=(), pid=None):
    recording = attach(work, pid or process.pid, *flags)
    tell(process, *orders)
    libtrace("control", recording, "detach")
    return recording


def cached(recording):
    return HeapByLine(SOURCE, recording)["cached"]["allocations"]


def status_field(pid, name):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.startswith(f"{name}:"))


def footprint(pid):
    """Its threads, its descriptors, and the files of recordings that it has mapped."""
    maps = Path(f"/proc/{pid}/maps").read_text()
    return sorted(os.listdir(f"/proc/{pid}/task")), sorted(os.listdir(f"/proc/{pid}/fd")), maps.count(".trace")


def refusal(work, pid, *flags, command=COMMAND, **options):
    """The one line with which attach is refused. Nothing may be left behind."""
    done = run([command, "attach", "-o", work.path / "refused", *flags, pid], status=2, **options)
    assert done.stdout == "" and done.stderr.count("\n") == 1 and not (work.path / "refused").exists()
    return done.stderr


def children_of(process):
    return [int(pid) for pid in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()]


def has_library(process):
    return "libtrace.so" in Path(f"/proc/{process.pid}/maps").read_text()


def test_reports_say_that_recording_began_late_and_what_was_there(work, server):
    with serving(server, "old") as process:
        recording = record_orders(work, process, "work")
    (info,) = report("info", recording)["processes"]
    assert info["began_late"] and 32 << 20 <= info["earlier_bytes"] < 40 << 20 and info["earlier_ns"] > 0
    for command in ("report", "heap"):
        assert any("recording began" in problem for problem in report(command, recording)["problems"])
    assert info["ended"] == "detached" and "and detached" in libtrace("report", recording).stdout
    libtrace("verify", recording)


def test_detach_leaves_the_process_as_it_was_each_time(work, server):
    with serving(server, "busy", "sleeper") as process:
        before = footprint(process.pid), tell(process, "fingerprint")
        for flags in [(), ("--sample", "1G"), (), ("--max-size", "1M"), ("--clock", "kernel")]:
            recording = attach(work, process.pid, *flags)
            assert tell(process, "work", "fingerprint") != before[1]
            libtrace("control", recording, "detach")
            assert (footprint(process.pid), tell(process, "fingerprint")) == before
            assert "--sample" in flags or cached(recording) == BLOCKS


@pytest.mark.parametrize("kinds", ["heap", "heap,hits"])
def test_crowd_of_sleepers_sees_no_interruption(work, server, kinds):
    with serving(server, "crowd", "busy") as process:
        before = tell(process, "fingerprint")
        for _ in range(2):
            assert cached(record_orders(work, process, "work", flags=("--record", kinds))) == BLOCKS
        assert tell(process, "fingerprint") == before
        assert {status_field(tid, "TracerPid") for tid in footprint(process.pid)[0]} == {"0"}


def test_attach_that_did_not_finish_makes_reports_incomplete(work, server):
    with serving(server) as process:
        recording = record_orders(work, process, "work")
    assert not (recording / "attaching").exists()
    (recording / "attaching").touch()
    assert "has not finished" in report("heap", recording, complete=False)["problems"][0]


def test_sampled_recording_estimates_what_was_allocated(work, server):
    with serving(server) as process:
        recording = record_orders(work, process, *["work"] * 100, flags=("--sample", "4K"))
    assert cached(recording) == pytest.approx(100 * BLOCKS, rel=0.15)


@pytest.mark.parametrize("flags", [(), ("--max-size", "1M")])
def test_attaching_again_and_again_does_not_make_it_grow(work, server, flags):
    with serving(server) as process:
        sizes = []
        for _ in range(25):
            record_orders(work, process, "work", flags=flags)
            sizes.append(int(status_field(process.pid, "RssAnon")))
    assert sizes[-1] - sizes[4] < 20 * 32


def test_mappings_control_top_and_leaks_work_on_it(work, server):
    with serving(server, "old") as process:
        recording = attach(work, process.pid, "--record", "heap,mappings")
        tell(process, "work")
        libtrace("control", recording, "reset")
        tell(process, "work", "lose", "map")
        assert "server.c" in libtrace("top", recording, "--count", "1").stdout
        leaks = report("leaks", recording, complete=False)
        libtrace("control", recording, "detach")
    assert cached(recording) == BLOCKS
    assert HeapByLine(SOURCE, recording, "--mappings")["mapped"]["bytes"] == 1 << 20
    assert "lower bound" in leaks["problems"][0] and 45 <= leaks["totals"]["lost_blocks"] <= 50
    (row,) = (row for row in leaks["rows"] if row["frames"][0]["line"] == line_of(SOURCE, "/* cached */"))
    assert row["held_blocks"] == BLOCKS and row["held_by"][0]["name"].startswith("cache")


def test_later_children_are_followed_and_detached_too(work, server):
    with serving(server) as process:
        recording = attach(work, process.pid)
        worker = tell(process, "fork", "exec", "start-worker", "worker")
        assert libtrace("control", recording, "detach").stdout == "detached 2 processes\n"
        assert footprint(worker)[2] == 0 and tell(process, "fork", "worker") == worker
    assert cached(recording) == 3 * BLOCKS


def test_tree_takes_the_children_that_exist(work, server):
    with serving(server, "worker") as process:
        assert cached(record_orders(work, process, "worker")) == 0
        recording = record_orders(work, process, "work", "worker", flags=["--tree"])
    assert cached(recording) == 2 * BLOCKS
    assert [child["parent"] for child in report("info", recording)["processes"]][1:] == [process.pid]


def test_duration_detaches_and_prints_the_report(work, server):
    with serving(server, "busy") as process:
        before = footprint(process.pid)
        done = libtrace("attach", "--duration", "200ms", process.pid, cwd=work.path)
        assert footprint(process.pid) == before
    assert "recording began" in done.stdout + done.stderr
    assert (work.path / f"libtrace.server.{process.pid}").is_dir()


def test_duration_with_leaks_scans_before_it_detaches(work, server):
    with serving(server, "old") as process:
        before = footprint(process.pid)
        command = words([COMMAND, "attach", "-o", work.path / "run", "--duration", "1h", "--record", "leaks",
                         process.pid])
        with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE, text=True) as waiting:
            try:
                wait_until(lambda: list(work.path.glob("run/*.trace")) and not (work.path / "run/attaching").exists())
                tell(process, "work", "lose")
            finally:
                waiting.send_signal(signal.SIGINT)
            text = waiting.communicate(timeout=60)[0]
        assert waiting.returncode == 0 and footprint(process.pid) == before
    assert re.search(rf"Lost: .* in (4[5-9]|50) blocks.*\n.*server.c:{line_of(SOURCE, '/* lost */')} in lose", text)
    assert text.count("and detached") == 1 and "not scanned" not in text and "libtrace leaks" not in text


def test_mistakes_are_answered_with_the_attach_that_was_meant(work, server):
    with serving(server) as process:
        for command, flags in [("leaks", " --record leaks"), ("coverage", " --record hits"), ("report", "")]:
            advice = f"libtrace attach --duration 30s{flags} {process.pid}\n"
            assert libtrace(command, process.pid, status=2, cwd=work.path).stderr.endswith(advice)
        recording = record_orders(work, process, "work")
    assert libtrace("leaks", recording, status=2).stderr.endswith(f"--duration 30s --record leaks {process.pid}\n")


@pytest.mark.parametrize("setup, flags, is_told",
                         [(["worker"], [], True), (["worker"], ["--tree"], False), ([], [], False)])
def test_children_that_are_left_out_are_told_of(work, server, setup, flags, is_told):
    with serving(server, *setup) as process:
        done = libtrace("attach", "--duration", "1ms", *flags, process.pid, cwd=work.path)
    assert ("has 1 child, which is not recorded" in done.stderr) == is_told


def test_recording_is_named_as_the_program_was_run(work, server):
    (work.path / "alias").symlink_to(server)
    with serving(work.path / "alias") as process:
        libtrace("attach", "--duration", "1ms", process.pid, cwd=work.path)
    assert (work.path / f"libtrace.alias.{process.pid}").is_dir()


def test_free_lists_are_not_named_as_holders(work):
    source = "attach/stale_pointers.c"
    with serving(work.build(source)) as process:
        tell(process, "start")
        recording = attach(work, process.pid)
        tell(process, "lose")
        rows = report("leaks", recording, complete=False)["rows"]
    (row,) = (row for row in rows if row["frames"][0]["line"] == line_of(source, "/* lost */"))
    assert row["lost_blocks"] > 190 or row["held_by"][0]["name"] == "the C library, perhaps as freed memory"


def test_report_of_hits_names_dead_functions_and_warns_of_start_up(work, server):
    with serving(server) as process:
        text = libtrace("report", record_orders(work, process, "work", flags=("--record", "hits"))).stdout
    (dead,) = re.findall(r"Functions that never ran, longest first: (.*) and \d+ more", text)
    assert "set_up" in dead.split(", ") and "obey" not in dead
    assert "since the attach" in text and "--by function" in text


@pytest.mark.parametrize("number, status", [(signal.SIGINT, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_duration_ends_with_the_command(work, server, number, status):
    with serving(server) as process:
        before = footprint(process.pid)
        command = words([COMMAND, "attach", "-o", work.path / "run", "--duration", "1h", process.pid])
        with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE) as waiting:
            wait_until(lambda: list(work.path.glob("run/*.trace")))
            waiting.send_signal(number)
            waiting.communicate()
        assert waiting.returncode == status and footprint(process.pid) == before


@pytest.mark.parametrize("flags", [[], ["-l:libjemalloc_pic.a", "-lm"]], ids=["plain", "with an allocator"])
def test_hits_tell_which_lines_run_now_each_time(work, flags):
    def rare_line_ran(*orders):
        recording = record_orders(work, process, *orders, flags=("--record", "hits"))
        (file,) = (file for file in report("coverage", recording)["files"] if file["file"].endswith(SOURCE))
        counts = {row["line"]: row["count"] for row in file["lines"]}
        return counts[line_of(SOURCE, "/* rare */")], counts[line_of(SOURCE, "/* cached */")]

    with serving(work.build(SOURCE, *flags), "busy", "sleeper") as process:
        before = footprint(process.pid), tell(process, "rare", "work", "fingerprint")
        assert [rare_line_ran("work"), rare_line_ran("rare"), rare_line_ran("rare", "work")] == [(0, 1), (1, 0), (1, 1)]
        assert (footprint(process.pid), tell(process, "fingerprint")) == before
        assert cached(record_orders(work, process, "work")) == BLOCKS


@pytest.mark.parametrize("flags", [["-ltcmalloc_minimal"], ["-lmimalloc"], ["-l:libjemalloc_pic.a", "-lm"],
                                   ["-O2", "-fno-builtin", "-fno-pie", "-no-pie"]], ids=lambda flags: flags[0])
def test_other_allocators_and_builds(work, flags):
    with serving(work.build(SOURCE, *flags), "busy") as process:
        assert [cached(record_orders(work, process, "work")) for _ in range(2)] == [BLOCKS, BLOCKS]


def test_allocator_that_the_executable_does_not_export(work):
    hidden = work.path / "hidden.c"
    hidden.write_text(HIDDEN_ALLOCATOR)
    with serving(work.build(SOURCE, "-Dmalloc=je_malloc", "-Dfree=je_free", hidden)) as process:
        assert [cached(record_orders(work, process, "work")) for _ in range(2)] == [BLOCKS, BLOCKS]


def test_stripped_program_that_has_been_deleted(work):
    program = work.build(SOURCE, "-s")
    with serving(program, "sleeper") as process:
        program.unlink()
        recording = record_orders(work, process, "work")
    assert report("heap", recording, complete=None)["totals"]["allocations"] == BLOCKS


def test_lines_of_a_program_that_an_upgrade_has_replaced_outlast_the_detach(work):
    program = work.build(SOURCE)
    with serving(program) as process:
        program.unlink()
        work.build(SOURCE, "-O1")
        recording = record_orders(work, process, "work")
    assert cached(recording) == BLOCKS


def test_leaks_are_scanned_for_when_it_exits(work, server):
    with serving(server, "old", "sleeper") as process:
        recording = attach(work, process.pid, "--record", "leaks")
        tell(process, "lose", "work")
    assert 45 <= report("leaks", recording, complete=False)["totals"]["lost_blocks"] <= 50


def test_stopped_process_stays_stopped(work, server):
    with serving(server, "sleeper") as process:
        wait_until(lambda: all(status_field(tid, "State") == "S" for tid in footprint(process.pid)[0]))
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        recording = attach(work, process.pid)
        wait_until(lambda: status_field(process.pid, "State") == "T")
        process.send_signal(signal.SIGCONT)
        tell(process, "work")
        libtrace("control", recording, "detach")
    assert cached(recording) == BLOCKS


def test_process_that_never_leaves_a_signal_handler(work, server):
    with serving(server, "in-handler") as process:
        assert cached(record_orders(work, process, "work")) == BLOCKS


def test_waits_for_a_write_that_a_stop_would_cut_short(work, server):
    with serving(server, "writer") as process:
        wait_until(lambda: all(status_field(tid, "State") == "S" for tid in footprint(process.pid)[0]))
        with subprocess.Popen(words([COMMAND, "attach", "-o", work.path / "run", process.pid]), env=environment(),
                              stdout=subprocess.DEVNULL) as waiting:
            time.sleep(0.5)
            assert not has_library(process)
            tell(process, "drain")
        assert waiting.returncode == 0 and tell(process, "rare") == 7


def test_writes_that_are_under_way_are_never_cut_short(work, server):
    with serving(server, "stream", "reader") as process:
        for _ in range(8):
            assert cached(record_orders(work, process, "work")) == BLOCKS


def test_scan_for_leaks_cuts_no_write_short(work, server):
    with serving(server, "stream", "reader") as process:
        recording = attach(work, process.pid)
        for _ in range(15):
            assert report("leaks", recording, complete=False)["scans"]["running"] == 1
        assert tell(process, "rare") == 7
    with started([server, "writer"], work.path / "stalled") as process:
        assert process.stdout.readline() == "0\n"
        wait_until(lambda: all(status_field(tid, "State") == "S" for tid in footprint(process.pid)[0]))
        done = libtrace("leaks", work.path / "stalled", status=None)
        assert "would cut short" in done.stdout + done.stderr
        assert tell(process, "drain", "rare") == 7


def test_child_that_tree_leaves_out_makes_reports_incomplete(work):
    static = work.build(SOURCE, "-static")
    with serving("sh", "-c", f"{static}; exit $?") as process:
        recording = attach(work, process.pid, "--tree")
        libtrace("control", recording, "detach")
    assert "linked statically" in report("heap", recording, complete=False)["problems"][0]


def test_message_of_a_failed_dlopen_is_kept(work, server):
    with serving(server, "failed-dlopen") as process:
        record_orders(work, process, "work")
        assert tell(process, "dlerror") == 1


def test_preloaded_process_is_refused_until_it_is_detached(work, server):
    with started(server, work.path / "first") as process:
        assert process.stdout.readline() == "0\n"
        assert "recorded already" in refusal(work, process.pid)
        libtrace("control", work.path / "first", "detach")
        assert cached(record_orders(work, process, "work")) == BLOCKS


@needs_root
@pytest.mark.parametrize("setup", ["nobody", "chroot", "namespaces", "no-prctl"])
def test_other_user_container_or_filter(work, server, setup):
    (work.path / "empty").mkdir()
    command = {"chroot": [server, f"chroot={work.path}/empty", "nobody"],
               "namespaces": [tool("unshare"), "--pid", "--net", "--fork", server]}.get(setup, [server, setup])
    with serving(*command) as process:
        pid = children_of(process)[0] if setup == "namespaces" else process.pid
        before = footprint(pid)
        for _ in range(2):
            assert cached(record_orders(work, process, "work", "fork", pid=pid)) == 2 * BLOCKS
            assert footprint(pid) == before


def test_filter_that_would_kill_it_is_refused(work, server):
    with serving(server, "no-socketpair") as process:
        assert "seccomp filter" in refusal(work, process.pid) and not has_library(process)


def test_filter_that_came_during_the_recording_does_not_kill_it_at_the_detach(work, server):
    with serving(server) as process:
        recording = attach(work, process.pid)
        tell(process, "forbid-getpid", "work")
        assert "seccomp filter" in libtrace("control", recording, "detach", status=2).stderr
        tell(process, "work")
    assert cached(recording) == BLOCKS


def test_filter_that_comes_after_the_detach_meets_no_call_of_ours(work, server):
    with serving(server) as process:
        record_orders(work, process, "work")
        assert tell(process, "forbid-getpid", "work", "fork") == 0


def test_static_program_is_refused(work):
    with serving(work.build(SOURCE, "-static")) as process:
        assert "linked statically" in refusal(work, process.pid)


@needs_root
def test_no_permission_is_refused_with_the_cure(work, server):
    shutil.copy(LIBRARY, work.path)
    with serving(server) as process:
        assert "sudo" in refusal(work, process.pid, command=shutil.copy(COMMAND, work.path), user=NOBODY)


def test_traced_process_is_refused(work, server):
    with serving(tool("strace"), "-o", os.devnull, server) as tracer:
        assert str(tracer.pid) in refusal(work, children_of(tracer)[0])


@pytest.mark.parametrize("flags, cause", [
    (["-o", "/proc/none/run"], "cannot write to /proc/none/run"), (["--record", "calls"], "name them with --functions"),
    (["--record", "coverage"], "--record hits"), (["--record", "calls,hits", "--functions", "work"], "once for each"),
    (["--sample", "lots"], "not a size")])
def test_what_cannot_work_is_refused_before_the_process_is_touched(work, server, flags, cause):
    with serving(server) as process:
        assert cause in refusal(work, process.pid, *flags) and not has_library(process)


@pytest.mark.parametrize("operand, cause", [("nginx", "pgrep"), (2**31 - 1, "there is no process")])
def test_wrong_operand_is_named(work, operand, cause):
    assert cause in refusal(work, operand)


def test_gives_up_when_the_loader_stays_busy(work, server):
    with serving(server, f"load={work.build('attach/stuck.c', '-shared', '-fPIC')}") as process:
        assert process.stdout.readline() == "0\n"
        assert "loading a library" in refusal(work, process.pid)
        assert tell(process, "rare") == 7 and not has_library(process)
        process.kill()
        process.wait()
        process.returncode = 0


def test_the_worker_is_not_found_by_the_commands_name(work, server):
    with serving(server, f"load={work.build('attach/stuck.c', '-shared', '-fPIC')}") as process:
        assert process.stdout.readline() == "0\n"
        with subprocess.Popen(words([COMMAND, "attach", "-o", work.new_recording(), process.pid]), env=environment(),
                              stderr=subprocess.DEVNULL) as command:
            names = []
            while names != ["attach-worker\n"]:
                assert command.poll() is None
                names = [Path(f"/proc/{child}/comm").read_text() for child in children_of(command)]
            command.kill()
        process.kill()
        process.wait()
        process.returncode = 0


def kill_at_random(command, chance, longest, kills_worker):
    with subprocess.Popen(words(command), env=environment(), stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT) as victim:
        time.sleep(chance.uniform(0, longest))
        # Stopped, it cannot collect its worker, whose id therefore stays that one's.
        os.kill(victim.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, victim.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        for worker in children_of(victim) if kills_worker else []:
            os.kill(worker, signal.SIGKILL)
        victim.kill()
        victim.communicate()


@pytest.mark.parametrize("kills_worker", [False, True], ids=["the command", "its worker too"])
def test_killing_the_command_at_any_moment_leaves_the_target_running(work, server, kills_worker):
    chance = random.Random(17)
    for _ in range(4):
        with serving(server, "busy", "sleeper") as process:
            before = footprint(process.pid), tell(process, "fingerprint")
            for _ in range(8):
                recording = work.new_recording()
                kill_at_random([COMMAND, "attach", "-o", recording, process.pid], chance, 0.06, kills_worker)
                assert tell(process, "work", "rare") == 7
                kill_at_random([COMMAND, "control", recording, "detach"], chance, 0.04, kills_worker)
                assert tell(process, "work", "rare") == 7
                libtrace("control", recording, "detach", status=None)
            assert cached(record_orders(work, process, "work")) == BLOCKS
            assert (footprint(process.pid), tell(process, "fingerprint")) == before
