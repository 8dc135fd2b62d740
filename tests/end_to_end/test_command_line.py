"""What every command shares: help, mistakes, and finding the recording."""
import os
import re

import pytest
from support import COMMAND, ROOT, libtrace, report, run

COMMANDS = re.findall(r"^  ([a-z]+)  ", libtrace("--help").stdout.partition("Commands")[2], re.M)
READERS = ["report", "heap", "calls", "coverage", "jit", "info", "verify", "dump"]


def refusal(*arguments, **options):
    done = libtrace(*arguments, status=2, **options)
    assert done.stdout == "" and re.fullmatch(r"libtrace: [^\n]+\n", done.stderr), done.stderr
    return done.stderr


def test_version_is_the_makefiles():
    version = re.search(r"^VERSION := (.*)", (ROOT / "Makefile").read_text(), re.M)[1]
    assert libtrace("--version").stdout == f"libtrace {version}\n"


def test_help_lists_the_promised_commands():
    assert {*READERS, "record", "annotate", "diff", "export", "html", "control", "pack", "top"} <= set(COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_command_has_help_that_names_each_flag_once(command):
    text = libtrace(command, "--help").stdout
    flags = re.findall(r"^  (?:-\w, )?(--[\w-]+)", text.partition("\nFlags\n")[2], re.M)
    assert text.startswith(f"Usage: libtrace {command} ") and "--help" in flags
    assert len(flags) == len(set(flags))
    assert libtrace("help", command).stdout == text


@pytest.mark.parametrize("arguments, advice", [
    (["haep"], "did you mean 'heap'?"),
    (["heap", "--jsno"], "did you mean --json?"),
    (["heap", "-top", "3"], "did you mean --top?"),
    (["heap", "--by", "fuction"], "did you mean 'function'?"),
    (["heap", "--top"], "--top needs a value"),
    (["heap", "--top", "-1"], "whole number"),
    (["heap", "--json=yes"], "takes no value"),
    (["heap", "--min-size", "4 furlongs"], "a size such as"),
    (["heap", "--symbols", "/no/such/folder", "."], "--symbols /no/such/folder"),
    ([], "name a command"),
])
def test_mistake_gets_one_line_with_advice(arguments, advice):
    assert advice in refusal(*arguments)


@pytest.mark.parametrize("command", READERS)
def test_missing_empty_and_foreign_paths_are_named(work, command):
    (work.path / "empty-folder").mkdir()
    (work.path / "empty-file").touch()
    (work.path / "letter.txt").write_text("Dear reader,\n" * 20)
    for name in ("missing", "empty-folder", "empty-file", "letter.txt"):
        assert name in refusal(command, name, cwd=work.path)
    assert "no recording in the current directory" in refusal(command, cwd=work.path)


def test_newest_recording_is_read_when_none_is_named(work):
    newer, older = work.record(["/bin/echo", "newer"]), work.record(["/bin/echo", "older"])
    for file in older.iterdir():
        os.utime(file, (1, 1))
    assert report("info", cwd=work.path)["processes"] == report("info", newer)["processes"]


def test_output_that_cannot_be_written_is_an_error(work):
    done = run(["sh", "-c", '"$0" heap "$1" > /dev/full', COMMAND, work.record("/bin/true")], status=2)
    assert "cannot write" in done.stderr


def test_include_check_finds_an_include_against_the_way(work):
    (work.path / "decoder/read").mkdir(parents=True)
    source = work.path / "decoder/read/file.c"
    source.write_text('#include "decoder/base/error.h"\n')
    run([ROOT / "scripts/check-includes", work.path])
    source.write_text('#include "decoder/report/caveats.h"\n')
    assert "decoder/read/file.c:1" in run([ROOT / "scripts/check-includes", work.path], status=1).stdout


@pytest.mark.parametrize("files, finding", [
    ({"recorder/extra/a.c": ""}, "recorder/extra/ has no place"),
    ({"recorder/store/a.c": '#include "recorder/heap/b.h"'}, "recorder/store may not include recorder/heap/b.h"),
    ({"decoder/read/a.c": '#include "recorder/os/os.h"'}, "decoder/read may not include recorder/os/os.h"),
    ({"recorder/os/a.c": '#include "recorder/os/b.h"', "recorder/os/b.c": '#include "recorder/os/a.h"'}, "a circle"),
    ({"decoder/read/a.c": '#include "decoder/read/sub/b.h"', "decoder/read/sub/c.c": '#include "decoder/read/d.h"'},
     "a circle"),
    ({"recorder/os/a.c": '#include "up.h"', "recorder/heap/x86_64/up.h": ""}, "may not include recorder/heap/x86_64"),
    ({"recorder/os/a.c": '#include "recorder/arch/x86_64/cpu.h"'}, "one processor's"),
    ({"recorder/os/a.c": '/* a\n b */\n__asm__ volatile("pause");'}, "a.c:3: __asm__ volatile belongs"),
    ({"decoder/read/a.c": "#include <nmmintrin.h>"}, "belongs in a processor's folder"),
    ({"recorder/os/a.S": ""}, "assembly belongs"),
])
def test_include_check_names_what_is_out_of_place(work, files, finding):
    for name, text in {"recorder/os/x86_64/fine.c": '__asm__ volatile("pause");', **files}.items():
        (work.path / name).parent.mkdir(parents=True, exist_ok=True)
        (work.path / name).write_text(text)
    (found,) = run([ROOT / "scripts/check-includes", work.path], status=1).stdout.splitlines()
    assert finding in found
