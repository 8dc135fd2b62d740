"""--fail-if and --fail-under do not pass on lost data, and do pass where the figure is right."""
import shutil

import pytest

from support import libtrace, report, run

GOOD = "#include <stdlib.h>\nvoid *kept;\nint main(void) { kept = malloc(10); return 0; }\n"
POOR = "int main(int count, char **words) {\nif (count > 5) {\n" + "count++;\n" * 8 + "}\nreturn 0; }\n"


def build(work, name, text, *flags):
    (work.path / f"{name}.c").write_text(text)
    return work.build(work.path / f"{name}.c", *flags)


def gates(recording):
    return [("coverage", recording, "--fail-under", "90"), ("heap", recording, "--fail-if", "live_bytes>1M"),
            ("diff", recording, recording, "--fail-if", "calls>0")]


def assert_fails_unless_allowed(gate, reason):
    complaint = libtrace(*gate, status=1).stderr
    assert reason in complaint and "--allow-incomplete" in complaint
    libtrace(*gate, "--allow-incomplete")


@pytest.mark.parametrize("fate", ["missing", "rebuilt"])
def test_a_lost_binary_fails_the_gates_that_need_it(work, fate):
    build(work, "good", GOOD)
    poor = build(work, "poor", POOR)
    recording = work.record(["sh", "-c", "./good; ./poor"], record="all")
    coverage, heap, calls = gates(recording)
    assert "under 90%" in libtrace(*coverage, "--allow-incomplete", status=1).stderr
    old = poor.rename(work.path / "old")
    if fate == "rebuilt":
        build(work, "poor", GOOD)
    difference = "diff", recording, recording, "--fail-if", "lines_missed>0"
    for gate in coverage, (*coverage, "--include", "*.c"), difference:
        assert_fails_unless_allowed(gate, fate)
    assert sum(fate in text for text in report("coverage", recording, complete=False)["problems"]) == 1
    assert "under 90%" in libtrace(*coverage, "--symbols", old, status=1).stderr
    libtrace(*heap)
    libtrace(*calls)


@pytest.mark.parametrize("change, reason", [(["strip"], "stripped"), (["strip", "--strip-debug"], "stripped"),
                                            (["truncate", "--size=5000"], "unreadable")])
def test_a_binary_that_lost_its_lines_fails_the_gate(work, change, reason):
    build(work, "good", GOOD)
    poor = build(work, "poor", POOR)
    gate = "coverage", work.record(["sh", "-c", "./good; ./poor"], record="coverage"), "--fail-under", "90"
    old = shutil.copy(poor, work.path / "old")
    run([*change, poor])
    assert_fails_unless_allowed(gate, reason)
    assert "under 90%" in libtrace(*gate, "--symbols", old, status=1).stderr


@pytest.mark.parametrize("flag", ["-g0", "-s"])
def test_a_binary_that_never_had_lines_has_lost_none(work, flag):
    build(work, "good", GOOD)
    bare = build(work, "bare", POOR, flag)
    recording = work.record(["sh", "-c", "./good; ./bare"], record="coverage")
    run(["strip", bare])
    libtrace("coverage", recording, "--fail-under", "90")


def test_a_filter_that_lost_its_names_fails_the_gate(work):
    program = build(work, "good", GOOD)
    gate = "heap", work.record(program), "--filter", "main", "--fail-if", "live_bytes>0"
    assert "live_bytes is 10" in libtrace(*gate, status=1).stderr
    program.unlink()
    assert_fails_unless_allowed(gate, "missing")


@pytest.mark.parametrize("damage", ["cut short", "missing"])
def test_a_damaged_file_fails_every_gate(work, damage):
    build(work, "good", GOOD)
    whole, recording = (work.record(["sh", "-c", "./good; ./good; true"], record="all") for _ in range(2))
    child = next(recording.glob(f"{report('info', recording)['processes'][-1]['pid']}-*"))
    if damage == "missing":
        child.unlink()
    else:
        run(["truncate", "--size=-100", child])
    for gate in *gates(recording), ("diff", whole, recording, "--fail-if", "bytes>1M"):
        assert_fails_unless_allowed(gate, "lost data")
    libtrace("coverage", recording)


def test_a_recording_that_stopped_fails_the_gate(work):
    program = build(work, "busy", "#include <stdlib.h>\n"
                    "int main(void) { for (int i = 0; i < 1000000; i++) free(malloc(rand() % 9999)); }\n")
    recording = work.record(["prlimit", "--fsize=500000", program])
    assert_fails_unless_allowed(("heap", recording, "--fail-if", "live_bytes>1M"), "size limit")


@pytest.mark.parametrize("is_kept", [True, False])
def test_a_static_child_only_warns(work, is_kept):
    build(work, "good", GOOD)
    static = build(work, "static", POOR, "-static")
    recording = work.record(["sh", "-c", f"./good; {static}; ./static; true"], record="all")
    if not is_kept:
        static.unlink()
    for gate in gates(recording):
        assert "left no trace" in libtrace(*gate).stdout
    report("coverage", recording, complete=False)
    libtrace("verify", recording)
