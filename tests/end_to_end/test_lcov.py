"""The lcov export under the checks that lcov 2 makes: by genhtml, and by their rules where it is lcov 1."""
import re

import pytest
from support import libtrace, line_of, report, run, tool

SOURCE = "coverage/nested.cc"


def export(recording, *flags):
    path = recording.with_suffix(".info")
    libtrace("export", recording, "--format", "lcov", "-o", path, *flags)
    return path


def parse(record):
    """{line: count}, and {name: (line, count)}."""
    lines = {int(line): int(count) for line, count in re.findall(r"^DA:(\d+),(\d+)", record, re.M)}
    counts = {name: int(count) for count, name in re.findall(r"^FNDA:(\d+),(.*)", record, re.M)}
    return lines, {name: (int(line), counts[name]) for line, name in re.findall(r"^FN:(\d+),(.*)", record, re.M)}


def assert_accepted(work, path):
    for record in path.read_text().split("end_of_record\n")[:-1]:
        lines, functions = parse(record)
        starts = sorted({line for line, _ in functions.values()})
        for start, end in zip(starts, [*starts[1:], max(lines) + 1]):
            assert start in lines
            assert (any(count for line, count in functions.values() if line == start) ==
                    any(lines.get(line) for line in range(start, end)))
    for flags in [], ["--demangle-cpp"]:
        run([tool("genhtml"), "-q", *flags, "-o", work.path / "html", path])


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_genhtml_accepts_functions_inside_others(work, compiler, level):
    recording = work.record(work.build(SOURCE, level, compiler=compiler), record="coverage")
    path = export(recording)
    assert_accepted(work, path)
    (file,) = report("coverage", recording)["files"]
    lines, functions = parse(path.read_text())
    assert sorted(count for _, count in functions.values()) == sorted(row["count"] for row in file["functions"])
    assert {row["line"]: row["count"] for row in file["lines"]}.items() <= lines.items()


@pytest.mark.parametrize("flags", [["--system-headers"], ["--tag", "call"], ["--tag", "function"]])
def test_genhtml_accepts_every_selection(work, flags):
    assert_accepted(work, export(work.record(work.build(SOURCE), record="coverage"), *flags))


def test_nested_functions_keep_their_line_from_run_to_run(work):
    program = work.build(SOURCE)
    paths = [export(work.record([program, *arguments], record="coverage")) for arguments in ([], ["all"])]
    few, every = (parse(path.read_text())[1] for path in paths)
    assert {name: line for name, (line, _) in few.items()} == {name: line for name, (line, _) in every.items()}
    assert every["_ZL21brace_on_its_own_linev"] == (line_of(SOURCE, "int brace_on") + 1, 1)
    run([tool("lcov"), "-a", paths[0], "-a", paths[1], "-o", work.path / "sum.info"])
