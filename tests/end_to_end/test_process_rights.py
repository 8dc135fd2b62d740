"""The process is not ours: descriptors, limits, users, namespaces, seccomp, and faults of every kind."""
import collections
import re
import shutil

import pytest

from scenarios import allocations, disk_use, problems
from support import LIBRARY, libtrace, recording_environment, run, tool

IN_THREAD_AND_CHILD = 102000


@pytest.fixture(scope="module")
def rights(module_work):
    return module_work.build("process/rights.c")


@pytest.mark.parametrize("scenario, expected", [
    ("descriptor_numbers", 102000), ("namespaces", IN_THREAD_AND_CHILD), ("no_file_size", IN_THREAD_AND_CHILD),
    ("no_address_space", 101000), ("narrow_filter", 103000), ("filter_across_exec", IN_THREAD_AND_CHILD + 1000),
    ("filter_against_writing", IN_THREAD_AND_CHILD), ("signals_untouched", 100000)])
def test_recording_stays_exact(work, rights, scenario, expected):
    assert allocations(work.record_unharmed([rights, scenario])) == expected


@pytest.mark.parametrize("scenario", ["overwrite", "overwrite_unseen"])
def test_target_may_overwrite_every_descriptor(work, rights, scenario):
    assert allocations(work.record_unharmed([rights, scenario])) > 200000


def record_as_other_user(work, rights, scenario):
    """With a copy of the library that any user can read."""
    recording = work.record([rights, scenario], env={"LD_PRELOAD": shutil.copy(LIBRARY, work.path)})
    recording.chmod(0o700)
    return recording


def test_children_that_can_create_no_file_use_their_parents(work, rights):
    recording = record_as_other_user(work, rights, "other_user")
    assert work.last.stderr == ""
    assert allocations(recording) == IN_THREAD_AND_CHILD + 1000
    assert len(list(recording.iterdir())) == 1


def test_descriptor_lost_for_good_is_reported(work, rights):
    assert "descriptor" in problems(record_as_other_user(work, rights, "other_user_with_descriptor_lost"))


def test_child_that_cannot_read_the_library_runs_without_complaint(work, rights):
    library = shutil.copy(LIBRARY, work.path)
    recording = work.record(["sh", "-c", f"rm {library}; {rights} work"], env={"LD_PRELOAD": library})
    assert work.last.stderr == ""
    assert str(rights) in problems(recording)


@pytest.mark.parametrize("scenario, reason", [
    ("no_file_size_for_long", "size"), ("narrow_filter_for_long", "seccomp"), ("strict_mode", "seccomp")])
def test_recording_stops_says_why_and_the_target_goes_on(work, rights, scenario, reason):
    recording = work.record([rights, scenario])
    assert reason in problems(recording)
    assert allocations(recording, complete=False) >= 1000


def test_deleted_recording_stops_with_one_line(work, rights):
    work.record([rights, "deleted"])
    assert work.last.stderr == "libtrace: recording stopped: its file was deleted\n"


def test_limit_on_file_size_from_the_start_raises_no_signal(work, rights):
    for blocks in (0, 8, 64):
        variables = " ".join(f"{name}={value}" for name, value in recording_environment(work.new_recording()).items())
        done = run(["sh", "-c", f"ulimit -f {blocks}; {variables} exec {rights} work_in_thread_and_child"])
        assert "File too large" in done.stderr


def test_full_disk_stops_the_recording(work, rights):
    if run(["unshare", "-rm", "true"], status=None).returncode != 0:
        pytest.skip("a small tmpfs needs a user namespace")
    (work.path / "small").mkdir()
    variables = " ".join(f"{name}={value}" for name, value in recording_environment("small/recording").items())
    script = (f"mount -t tmpfs -o size=64k none small && {variables} {rights} work_in_thread_and_child && "
              "cp -r small/recording .")
    done = run(["unshare", "-rm", "sh", "-c", script], cwd=work.path)
    assert "No space left" in done.stderr
    assert re.search("full|space", problems(work.path / "recording"))


def traced_calls(work, command, *options, env):
    settings = [f"-E{name}={value}" for name, value in env.items()]
    done = run([tool("strace"), "-i", "-o", work.path / "calls", *options, *settings, *command], cwd=work.path)
    return done, re.findall(r"^\[(\w+)\] (\w+)\(", (work.path / "calls").read_text(), re.M)


def test_each_system_call_may_fail(work, rights):
    """All of the recorder's calls come from one address, which tells them from the loader's and the target's."""
    command = [rights, "work"]
    _, calls = traced_calls(work, command, env=recording_environment(work.new_recording()))
    (ours,) = {address for address, name in calls if name == "renameat"}
    seen = collections.Counter()
    for address, name in calls:
        seen[name] += 1
        if address != ours or name in ("rt_sigprocmask", "getpid", "getppid", "gettid"):
            continue
        recording = work.new_recording()
        fault = f"--inject={name}:error={'ENOMEM' if name == 'mmap' else 'EIO'}:when={seen[name]}"
        done, _ = traced_calls(work, command, fault, env=recording_environment(recording))
        assert re.fullmatch("(libtrace: .*\n)?", done.stderr), fault
        if done.stderr.startswith("libtrace: not recording"):
            assert not list(recording.glob("*")), fault
        elif '"complete": true' in re.sub(r":\s*", ": ", libtrace("heap", recording, "--json").stdout):
            assert allocations(recording) == 1000, fault


def test_sealed_blocks_are_compressed(work, rights):
    recording = work.record([rights, "repetitive"])
    assert disk_use(recording) < allocations(recording) / 2


def test_ring_goes_round_under_a_narrow_filter(work, rights):
    recording = work.record([rights, "narrow_filter_for_long"], max_size="2M")
    assert allocations(recording) == 6001000
    assert disk_use(recording) < 2.2 * 2**20
