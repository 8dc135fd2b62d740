"""What the first screen says of a Python program, and what it must not."""
import pytest
from running import started, tell
from support import libtrace, report
from test_attach import attach, serving
from test_python import PYTHON, SOURCES, at
from test_scripts import place

PARTS = 400
PART = """
import sys
sys.__dict__.setdefault("tables", []).append(bytes(100_000))
[str(number) for number in range(300)]
"""


@pytest.fixture
def package(work):
    folder = work.path / "site-packages"
    folder.mkdir()
    for number in range(PARTS):
        (folder / f"part_{number}.py").write_text(PART)
    (folder / "whole.py").write_text("".join(f"import part_{number}\n" for number in range(PARTS)))
    (folder / "loses.py").write_text("import ctypes\nfor _ in range(100): ctypes.CDLL(None).malloc(1000)")
    return {"PYTHONPATH": str(folder)}


@pytest.mark.parametrize("action, leaks", [("import", False), ("reload", True)])
def test_sampled_import_is_no_leak_but_a_reload_can_be(work, package, action, leaks):
    recording = work.record([*PYTHON, SOURCES / "imports.py", action], record="scripts", sample="16K", env=package,
                            status=-9)
    findings = report("report", recording)["heap"]["findings"]
    alarms = [place(found["frames"][0]) for found in findings if found["kind"] == "growth" and found["warning"]]
    assert alarms == [at("imports.py", action)] * leaks


def test_what_an_import_loses_is_said_to_be_lost_once(work, package):
    text = libtrace("leaks", work.record([*PYTHON, "-c", "import loses"], record="scripts,leaks", env=package)).stdout
    assert "lost them as they loaded" in text and "were freed at" not in text


def test_malloc_is_not_named_as_a_holder_after_an_attach(work):
    with serving(*PYTHON, SOURCES / "hoards.py") as process:
        recording = attach(work, process.pid, "--record", "scripts")
        tell(process, "work")
        row = report("leaks", recording, "--sort", "held", complete=False)["rows"][0]
    assert place(row["frames"][0]) == at("hoards.py", "kept")
    assert "libc.so" not in (row["held_by"][0]["module"] or "")


def test_path_takes_references_and_not_the_collectors_list(work):
    with serving(*PYTHON, SOURCES / "two_caches.py") as process:
        recording = attach(work, process.pid, "--record", "scripts")
        tell(process, "work")
        rows = report("leaks", recording, "--sort", "held", complete=False)["rows"]
    paths = {place(row["frames"][0]): [place(frame) for step in row["held_by"] for frame in step["frames"]]
             for row in rows[:2]}
    assert paths == {at("two_caches.py", f"{which} payload"): [at("two_caches.py", f"{which} {step}")
                                                               for step in ("list", "item")]
                     for which in ("first", "second")}


def test_memory_from_before_an_attach_is_no_riddle(work):
    with serving(*PYTHON, SOURCES / "hoards.py") as process:
        recording = attach(work, process.pid, "--record", "scripts", "--sample", "64K")
        tell(process, "work")
        libtrace("control", recording, "detach")
    text = libtrace("report", recording).stdout
    assert "Resident size" in text and "far above" not in text


def test_ended_threads_are_not_said_to_run_and_a_cut_command_is_marked(work):
    script = ("import os, sys, threading\n"
              "if not os.fork(): os.kill(os.getpid(), 9)\n"
              "os.wait()\n"
              "for _ in range(5): thread = threading.Thread(target=bytes, args=[999]); thread.start(); thread.join()\n"
              "print(0, flush=True); sys.stdin.read()")
    recording = work.new_recording()
    with started([*PYTHON, "-c", script], recording, record="scripts") as process:
        process.stdout.readline()
        lines = libtrace("report", recording).stdout.splitlines()
    assert lines[1].startswith("Still running") and lines[1].endswith(" threads so far).")
    assert "SIGKILL" in lines[2] and lines[2].endswith("…")
