"""`info`, `verify` and `dump`, runs in a used directory, and several recordings as one."""
import resource

import pytest

from running import HeapByLine, started, tell
from support import libtrace, recording_environment, report, run

SOURCE = "ring/obedient.c"


@pytest.fixture(scope="module")
def program(module_work):
    return module_work.build(SOURCE)


def play(program, recording, *orders):
    run(program, input="".join(f"{order}\n" for order in orders), env=recording_environment(recording))
    return recording


def test_info_draws_the_tree_with_each_ending(work):
    script = "sh -c 'exit 3'; sh -c 'kill -9 $$'; exec true"
    recording = work.record(["sh", "-c", script])
    processes = report("info", recording)["processes"]
    endings = [tuple(process[name] for name in ("command", "ended", "exit_status", "signal")) for process in processes]
    assert endings == [(f"sh -c {script}", "exec", None, None), ("sh -c exit 3", "exit", 3, None),
                       ("sh -c kill -9 $$", "signal", None, 9), ("true", "exit", 0, None)]
    assert [process["parent"] for process in processes[1:3]] == [processes[0]["pid"]] * 2
    text = libtrace("info", recording).stdout
    assert "├ sh -c exit 3" in text and "└ true" in text and "SIGKILL" in text


def test_a_process_is_running_until_it_is_killed(work, program):
    recording = work.new_recording()
    with started(program, recording) as target:
        tell(target, "keep 2")
        (process,) = report("info", recording)["processes"]
        assert (process["ended"], process["threads"]) == ("running", [target.pid])
    assert report("info", recording)["processes"][0]["ended"] == "unknown"


def test_a_static_child_is_named_as_having_left_no_trace(work):
    static = work.build(SOURCE, "-static", "-DLIBTRACE_DISABLE")
    recording = work.record(["sh", "-c", f"{static}; true"])
    (problem,) = report("info", recording, complete=False)["problems"]
    assert str(static) in problem and "left no trace" in problem and "statically" in problem
    libtrace("verify", recording)


def test_the_newest_run_of_a_used_directory_is_taken_and_named(work, program):
    recording = work.new_recording()
    for count in range(1, 12):
        play(program, recording, f"keep {count}")
    heap = HeapByLine(SOURCE, recording)
    assert heap["kept"]["allocations"] == 11
    assert any("run-11" in text for text in heap.report["problems"])
    assert HeapByLine(SOURCE, recording / "run-3")["kept"]["allocations"] == 3


def test_recordings_add_up_and_overlap_only_if_they_did(work, program):
    first, second, third = (work.new_recording() for _ in range(3))
    with started(program, first) as target:
        tell(target, "keep 100")
        play(program, second, "keep 200")
        tell(target, "free 1")
    play(program, third, "keep 250")
    heap = HeapByLine(SOURCE, third, first, second)
    assert heap["kept"]["allocations"] == 550
    assert heap.report["totals"]["peak_bytes"] // 10000 == 30


def test_an_unknown_pid_and_other_paths_get_one_line(work, program):
    recording = play(program, work.new_recording())
    (work.path / "empty").touch()
    for arguments, expected in [([recording, "--pid", 1], "no process 1"), ([work.path / "absent"], "No such file"),
                                ([work.path / "empty"], "is empty"), ([program], "not a recording"),
                                ([work.path], "no .trace file"), (["/dev/null"], "not a recording")]:
        (line,) = libtrace("info", *arguments, status=2).stderr.splitlines()
        assert expected in line


def test_many_processes_need_few_descriptors(work, program):
    recording = play(program, work.new_recording(), *["fork", "keep 1"] * 100)
    heap = HeapByLine(SOURCE, recording, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))
    assert heap["kept"]["allocations"] == 100


def test_dump_shows_every_event_that_info_counts(work, program):
    recording = play(program, work.new_recording(), "keep 3", "churn 2000")
    info, blocks = report("info", recording), report("dump", recording)["blocks"]
    texts = [record["text"] for block in blocks for record in block["records"]]
    assert sum(text.startswith(("allocation ", "free ")) for text in texts) == info["events"]["heap"] >= 4003
    assert len(blocks) == info["blocks"] == report("verify", recording)["blocks"]
    assert any(text.startswith("command ") for text in texts)
    assert "size 1000" in libtrace("dump", recording).stdout


def test_verify_calls_the_counters_of_a_killed_process_unchecked(work, program):
    recording = work.new_recording()
    with started(program, recording, record="coverage") as target:
        tell(target, "keep 1")
    assert "unchecked" in libtrace("verify", recording).stdout


def test_top_limits_the_rows_of_json_too(work):
    recording = work.record(["sh", "-c", "/bin/echo one; /bin/echo two; /bin/echo three"])
    whole, first = report("info", recording), report("info", recording, "--top", "2")
    assert len(whole["processes"]) > 2 and len(whole["threads"]) > 2
    assert (first["processes"], first["threads"]) == (whole["processes"][:2], whole["threads"][:2])
