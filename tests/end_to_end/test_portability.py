"""libtrace.so needs no other file of the machine that built it."""
import re
import shutil

import pytest
from support import LIBRARY, recording_environment, report, run, tool

WHOLE_CALLS = ("-O2", "-fno-builtin", "-fno-optimize-sibling-calls")


def files_opened(work, program, variables):
    log = work.path / "opened"
    settings = [f"-E{name}={value}" for name, value in variables.items()]
    run([tool("strace"), "-f", "-o", log, "-e", "trace=open,openat,openat2", *settings, program, "rare_rules"])
    return set(re.findall(r'"(/[^"]*)"', log.read_text()))


@pytest.mark.parametrize("kinds", ["heap", "calls", "coverage", "all"])
def test_opens_only_the_recording_and_the_kernels_files(work, kinds):
    """The scenario has frames with rare unwind rules, and code to decode."""
    program = work.build("stacks/odd_frames.c", *WHOLE_CALLS)
    library = shutil.copy(LIBRARY, work.path)
    recording = work.new_recording()
    variables = recording_environment(recording, record=kinds) | {"LD_PRELOAD": library}
    added = files_opened(work, program, variables) - files_opened(work, program, {})
    assert library in added
    # The loader is one of the target's own modules, and a JIT compiler would name code in perf's map or a jitdump.
    expected = (str(work.path), "/proc/", "/sys/", "/dev/", "/lib64/ld-linux", "/tmp/perf-", "/tmp/jit-")
    assert {path for path in added if not path.startswith(expected)} == set()
    result = report("heap" if kinds == "all" else kinds, recording)
    assert result["files" if kinds == "coverage" else "rows"]


def test_names_no_library_by_its_path():
    loaded = run(["strings", "--data", LIBRARY]).stdout
    assert "LIBTRACE_DIR" in loaded
    assert re.findall(r"^/\S*\.so\b.*", loaded, re.MULTILINE) == []
