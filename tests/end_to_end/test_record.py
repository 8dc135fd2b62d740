"""`libtrace record`."""
import os
import pty
import shutil
import signal
import subprocess

import pytest

from scenarios import allocations, processes
from support import COMMAND, LIBRARY, environment, libtrace, run


@pytest.fixture(scope="module")
def tree(module_work):
    return module_work.build("process/tree.c")


def test_output_and_exit_status_are_the_programs(work):
    done = libtrace("record", "sh", "-c", "cat; echo err >&2; exit 7", input="in", status=7, cwd=work.path)
    assert (done.stdout, done.stderr) == ("in", "err\n")
    (recording,) = work.path.glob("libtrace.sh.*")
    assert processes(recording)[0]["ended"] == "exit"


def test_flags_set_the_variables(work):
    done = libtrace("record", "-o", "out", "--record", "Heap, Calls", "--modules", "none", "--sample", "64kb",
                    "--max-size=16M", "--follow", "0", "--start", "stopped", "--", "env", cwd=work.path)
    assert {line for line in done.stdout.splitlines() if line.startswith("LIBTRACE_")} == {
        f"LIBTRACE_DIR={work.path}/out", "LIBTRACE_RECORD=Heap, Calls", "LIBTRACE_MODULES=none",
        "LIBTRACE_SAMPLE=64kb", "LIBTRACE_MAX_SIZE=16M", "LIBTRACE_FOLLOW=0", "LIBTRACE_START=stopped"}


@pytest.mark.parametrize("arguments, words", [
    ([], "name a program"), (["--record", "cals", "true"], "did you mean 'calls'"),
    (["./absent"], "cannot run ./absent")])
def test_wrong_usage_gets_one_line_and_runs_nothing(work, arguments, words):
    (line,) = libtrace("record", *arguments, status=2, cwd=work.path).stderr.splitlines()
    assert words in line and not list(work.path.iterdir())


def test_signal_is_passed_on_noted_and_died_of(work):
    for _ in ("a new directory", "a used one"):
        with subprocess.Popen([COMMAND, "record", "-o", work.path / "out", "sh", "-c", "echo; read line"],
                              env=environment(), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
            recorder.stdout.readline()
            recorder.terminate()
            assert recorder.wait() == -signal.SIGTERM
        assert [process["ended"] for process in processes(work.path / "out")] == ["signal"]


def test_terminal_gets_the_directory_and_the_next_command(work, tree):
    ours, theirs = pty.openpty()
    subprocess.run([COMMAND, "record", "-o", "out", tree, "every_spawn"], env=environment(), stderr=theirs,
                   cwd=work.path, check=True)
    text = b""
    while not text.endswith(b"report out\r\n"):
        text += os.read(ours, 4096)
    os.close(ours), os.close(theirs)
    assert text.decode().splitlines()[:-1] == [f"libtrace: recording to {work.path}/out"]


def test_static_program_is_explained_and_run(work):
    static = work.build("process/tree.c", "-static")
    script = work.path / "script"
    script.write_text(f"#!{static} work\n")
    script.chmod(0o755)
    for command in ([static, "work"], [script]):
        assert f"{static} is linked statically" in libtrace("record", *command, cwd=work.path).stderr


def test_setuid_program_is_explained(work):
    if os.getuid() != 0 or os.statvfs(work.path).f_flag & os.ST_NOSUID:
        pytest.skip("only root can make a program that is setuid to another user")
    program = shutil.copy("/bin/true", work.path)
    os.chown(program, 65534, 65534)
    os.chmod(program, 0o4755)
    assert "setuid" in libtrace("record", program, cwd=work.path).stderr


@pytest.mark.parametrize("prefix", ["moved", "with a blank"])
def test_library_is_found_in_any_prefix(work, tree, prefix):
    for folder, file in (("bin", COMMAND), ("lib", LIBRARY)):
        (work.path / prefix / folder).mkdir(parents=True)
        shutil.copy(file, work.path / prefix / folder)
    done = run([work.path / prefix / "bin" / COMMAND.name, "record", "-o", "out", tree, "every_spawn"], cwd=work.path)
    assert done.stderr == "" and allocations(work.path / "out") == 6000
