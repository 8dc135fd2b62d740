"""Runtimes whose lines are not seen: the report says so, and its advice works."""
import re
import shlex

import pytest

from support import report, run, tool

each_recording = pytest.mark.parametrize("kinds", ["heap", "scripts"])


def note_about(recording, words):
    (note,) = (problem for problem in report("heap", recording)["problems"] if words in problem)
    return note


def advised_command(note):
    program, *options = shlex.split(re.search("`(.*?)`", note)[1])
    return [tool(program), *options]


@each_recording
def test_ruby_is_told_how_to_get_lines(work, kinds):
    (work.path / "app.rb").write_text("require 'objspace'\n"
                                      "$kept = 'x' * 70001\n"
                                      "ObjectSpace.dump_all(output: :stdout) if ARGV[0]\n")
    recording = work.record_unharmed([tool("ruby"), "app.rb"], record=kinds)
    note = note_about(recording, "lines of Ruby scripts are not seen")
    assert "ObjectSpace.dump_all" in note
    dump = run([*advised_command(note), "app.rb", "dump"], cwd=work.path).stdout
    assert re.search(r'"bytesize":70001,.*"file":"app.rb", "line":2,', dump)


@each_recording
def test_php_is_told_how_to_get_its_blocks_and_lines(work, kinds):
    (work.path / "app.php").write_text("<?php\nfor ($i = 0; $i < 50; $i++)\n  $kept[] = str_repeat('x', 70001 + $i);\n")
    command = [tool("php"), "-n", "app.php"]

    def large_blocks(recording):
        rows = report("heap", recording, "--by", "stack")["rows"]
        return sum(row["allocations"] for row in rows if 70001 <= row["bytes"] / row["allocations"] < 70100)

    hidden = work.record_unharmed(command, record=kinds)
    assert large_blocks(hidden) == 0
    assert note_about(hidden, "allocator of its own").endswith("USE_ZEND_ALLOC=0")
    shown = work.record_unharmed(command, env={"USE_ZEND_ALLOC": 0}, record=kinds)
    assert large_blocks(shown) == 50
    assert not any("USE_ZEND_ALLOC" in problem for problem in report("heap", shown)["problems"])

    advised = advised_command(note_about(hidden, "lines of PHP scripts are not seen"))
    run([*advised, "-d", f"xdebug.output_dir={work.path}", "-d", "xdebug.use_compression=0", "app.php"], cwd=work.path)
    (trace,) = work.path.glob("*.xt")
    in_use = [int(size) for size in re.findall(r"(\d+) +-> str_repeat\(.*app.php:3$", trace.read_text(), re.M)]
    assert len(in_use) == 50 and in_use[-1] - in_use[0] >= 49 * 70001
