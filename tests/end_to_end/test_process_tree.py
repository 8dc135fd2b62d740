"""Every image of a process tree lands in the one recording."""
import stat
import subprocess

import pytest

from scenarios import allocations, disk_use, problems, processes
from support import LIBRARY, environment, libtrace, recording_environment, run


@pytest.fixture(scope="module")
def tree(module_work):
    return module_work.build("process/tree.c")


@pytest.mark.parametrize("scenario, expected", [
    ("every_fork", 12000), ("every_spawn", 6000), ("raw_exec", 2000), ("daemon_call", 2000), ("fork_chain", 5000),
    ("vfork_closing_everything", 63000), ("system_as_specified", 0), ("spawn_by_pidfd", 3000)])
def test_children_are_counted_once_and_unharmed(work, tree, scenario, expected):
    recording = work.record_unharmed([tree, scenario])
    assert allocations(recording, complete=None if scenario == "system_as_specified" else True) == expected


@pytest.mark.parametrize("scenario", ["daemon_call", "quick_exit_call"])
def test_exits_inside_libc_are_seen(work, tree, scenario):
    assert processes(work.record([tree, scenario]))[0]["ended"] == "exit"


def test_child_killed_at_any_moment_leaves_a_complete_recording(work, tree):
    recording = work.record([tree, "killed_children"])
    assert allocations(recording) == 1000
    first, *children = processes(recording)
    assert {(child["parent"], child["ended"]) for child in children} == {(first["pid"], "signal")}


def test_fork_in_a_signal_handler_leaves_the_parents_buffer_alone(work, tree):
    recording = work.record([tree, "fork_in_handler"])
    pid, count = work.last.stdout.split()
    assert allocations(recording, "--pid", pid) == int(count)


@pytest.mark.parametrize("settings", [{}, {"max_size": "64M"}, {"max_size": "64M", "follow": 0}])
def test_child_that_returns_from_a_handler_into_a_stack_walk_lives(work, tree, settings):
    recording = work.record([tree, "fork_in_walk"], **settings)
    pid, count = work.last.stdout.split()
    assert allocations(recording, "--pid", pid, complete=None) == int(count)


def test_relative_library_and_directory_survive_chdir(work, tree):
    (work.path / "libtrace.so").symlink_to(LIBRARY)
    done = run([tree, "every_spawn"], env={"LD_PRELOAD": "./libtrace.so", "LIBTRACE_DIR": "a/b"}, cwd=work.path)
    assert done.stderr == ""
    assert allocations(work.path / "a/b") == 6000


def test_first_process_sees_its_environment_as_given(work):
    recording = work.record("env")
    assert work.last.stdout == run("env", env=recording_environment(recording)).stdout
    assert "LIBTRACE_RUN" not in work.last.stdout


def test_other_preloads_are_kept_for_children(work):
    work.record(["env", "-i", "LD_PRELOAD=libm.so.6", "printenv", "LD_PRELOAD"])
    assert work.last.stdout == f"{LIBRARY}:libm.so.6\n"


@pytest.mark.parametrize("scenario, expected", [("every_fork", 6000), ("every_spawn", 1000), ("raw_exec", 1000)])
def test_follow_0_records_the_first_process_alone(work, tree, scenario, expected):
    recording = work.record_unharmed([tree, scenario], follow=0)
    assert allocations(recording) == expected
    assert len({process["pid"] for process in processes(recording)}) == 1


def test_child_given_another_directory_records_there(work, tree):
    recording = work.record(["sh", "-c", f"LIBTRACE_DIR=other {tree} work; {tree} work"])
    assert (allocations(recording), allocations(work.path / "other")) == (1000, 1000)


def test_static_child_makes_the_report_incomplete(work):
    static = work.build("process/tree.c", "-static")
    assert str(static) in problems(work.record(["sh", "-c", f"{static} work; true"]))


def test_used_directory_gets_a_new_run_each_time(work, tree):
    variables = environment(recording_environment(work.path / "used"))
    for started in [subprocess.Popen([tree, "work"], env=variables) for _ in range(5)]:
        assert started.wait() == 0
    run([tree, "every_fork"], env=variables)
    assert sorted(path.name for path in work.path.glob("used/run-*")) == [f"run-{n}" for n in range(2, 7)]
    assert allocations(work.path / "used") == 12000


def test_default_directory_is_named_for_the_program_and_private(work, tree):
    run(["sh", "-c", f"umask 0; LD_PRELOAD={LIBRARY} exec {tree} every_fork"], cwd=work.path)
    (recording,) = work.path.glob("libtrace.tree.*")
    assert stat.S_IMODE(recording.stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in recording.iterdir()} == {0o600}


def test_short_children_take_little_disk(work):
    recording = work.record(["sh", "-c", "for i in $(seq 200); do /bin/true; done"])
    assert disk_use(recording) < 200 * 6000
    libtrace("verify", recording)


@pytest.mark.parametrize("variables, words", [
    ({"LIBTRACE_RECORD": "haep"}, "did you mean 'heap'"), ({"LIBTRACE_SAMPLE": "lots"}, "not a size"),
    ({"LIBTRACE_MAX_SIZE": "4K"}, "too small"), ({"LIBTRACE_FOLLOW": "maybe"}, "LIBTRACE_FOLLOW"),
    ({"LIBTRACE_DIR": "/dev/null/below"}, "cannot write to /dev/null/below"),
    ({"LIBTRACE_RECROD": "all"}, "did you mean LIBTRACE_RECORD")])
def test_bad_setting_gets_one_line_and_the_tree_runs_on(work, tree, variables, words):
    work.record([tree, "every_spawn"], env=variables)
    (line,) = work.last.stderr.splitlines()
    assert line.startswith("libtrace: ") and words in line


def test_complaint_to_a_broken_pipe_raises_no_signal(work, tree):
    reader = subprocess.Popen(["true"], stdin=subprocess.PIPE)
    reader.wait()
    variables = environment(recording_environment("/dev/null/below"))
    assert subprocess.run([tree, "work"], env=variables, stderr=reader.stdin).returncode == 0
    reader.stdin.close()


def test_child_with_another_c_library_is_not_offered_this_one(work):
    loader = work.path / "ld-musl-x86_64.so.1"
    loader.symlink_to("/lib64/ld-linux-x86-64.so.2")
    foreign = work.build("process/tree.c", f"-Wl,--dynamic-linker={loader}")
    recording = work.record(["sh", "-c", f"{foreign} work; env PATH=/absent:{work.path} {foreign.name} work"])
    assert allocations(recording, complete=False) == 0
    assert "glibc" in libtrace("record", foreign, "work", cwd=work.path).stderr


def test_program_built_with_address_sanitizer_runs(work):
    assert allocations(work.record_unharmed([work.build("process/tree.c", "-fsanitize=address"), "work"])) == 1000
