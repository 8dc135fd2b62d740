"""`record --project`: the heap is that of the project's processes, and not of the tools that run them."""
import sys

import pytest
from support import libtrace, report
from test_project import cc, record, write

LOSES = """\
#include <stdlib.h>
void *volatile block;
void lose(int size)
{
    for (int i = 0; i < 50; i++)
        block = malloc(size);
}
int main(int count, char **words)
{
    if (count > 1)
        lose(atoi(words[1]));
    return 0;
}
"""
GATE = "--fail-if", "lost_bytes>0"


@pytest.fixture
def tree(work):
    tree = write(work.path / "checkout", {"loses.c": LOSES})
    cc(tree, "loses.c", "-o", "test")
    return tree


def sizes(recording, *flags):
    """Of the blocks that lose() made."""
    rows = report("heap", recording, "--by", "stack", *flags)["rows"]
    return sorted(row["bytes"] // 50 for row in rows if row["frames"][0]["function"] == "lose")


@pytest.mark.parametrize("kind", ["leaks", "leaks,coverage", "leaks,hits"])
def test_compiler_does_not_fail_the_gate_and_the_project_does(tree, kind):
    script = "gcc -g loses.c -o again && ./again"
    clean = record(tree, "sh", "-c", script, kind=kind, name="clean")
    text = libtrace("leaks", clean, *GATE).stdout
    assert text.startswith("No block is lost.") and "the project's processes, without sh and " in text
    assert report("heap", clean)["totals"]["allocations"] == 0
    leaky = record(tree, "sh", "-c", script + " 24", kind=kind, name="leaky")
    libtrace("leaks", leaky, *GATE, status=1)
    assert report("leaks", leaky)["totals"]["lost_bytes"] == 49 * 24


def test_tool_is_shown_when_asked_for_or_alone(work, tree):
    other = write(work.path / "other", {"loses.c": LOSES})
    cc(other, "loses.c", "-o", "tool")
    recording = record(tree, "sh", "-c", "../other/tool 40 && ./test 24", kind="heap,coverage")
    assert sizes(recording) == [24]
    (pid,) = {row["pid"] for row in report("info", recording)["processes"] if row["command"] == "../other/tool 40"}
    assert sizes(recording, "--pid", pid) == [40]
    assert sizes(record(tree, "../other/tool", "40", kind="heap,coverage", name="alone")) == [40]


def test_program_whose_sources_were_not_read_counts(work, tree):
    cc(tree, "loses.c", "-o", work.path / "elsewhere")
    cc(tree, "loses.c", "-s", "-rdynamic", "-o", "stripped")
    assert sizes(record(tree, "sh", "-c", "../elsewhere 40 && ./test 24", kind="heap")) == [24, 40]
    recording = record(tree, "sh", "-c", "./stripped 40 && ./test 24", kind="heap,coverage", name="lines")
    assert sizes(recording) == [24, 40]


def test_interpreter_counts_if_it_has_the_projects_library_or_script(work, tree):
    cc(tree, "-shared", "-fPIC", "loses.c", "-o", work.path / "installed.so")
    write(tree, {"loads.py": f"import ctypes; ctypes.CDLL('{work.path}/installed.so').lose(40)",
                 "keeps.py": "kept = bytes(3_000_000)"})
    recording = record(tree, "sh", "-c", f"{sys.executable} loads.py && ./test 24", kind="heap,coverage")
    assert sizes(recording) == [24, 40]
    recording = record(tree, "sh", "-c", f"{sys.executable} keeps.py && ./test", kind="scripts", name="script")
    assert report("heap", recording)["totals"]["peak_bytes"] > 3_000_000
