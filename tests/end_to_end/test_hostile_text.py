"""Names and text from the target stay text in every view, in its JSON, and in error messages."""
import json
import os
import re

import pytest
from support import PROGRAMS, libtrace, run, tool

HOSTILE = os.fsdecode(b"<script>\"';\x1b[31m\r\x07\xc2\x9b\xe2\x80\xae\xff\ninjected")
DRIVES_A_TERMINAL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e]|^injected", re.M)
VIEWS = """report; top; info; verify; dump; jit; pack; heap --sort growth; heap --by function; heap --by module;
    heap --by stack; heap --by thread; heap --by process; heap --tree; heap --bottom-up; calls; calls --tree;
    calls --replay; calls --aborted; calls --callers *; calls --slowest *; coverage;
    coverage --by function; coverage --listing"""


@pytest.fixture(scope="module")
def source(module_work):
    path = module_work.path / f"{HOSTILE}.c"
    path.write_bytes((PROGRAMS / "calls/hostile.c").read_bytes() + os.fsencode(f"/* {HOSTILE[:-9]} */\n"))
    return path


@pytest.fixture(scope="module", params=["lines", "names"])
def recording(request, module_work, source):
    """With debug information the file's name is hostile, and without it the function's."""
    program = module_work.build(source, name=f"{HOSTILE}-{request.param}")
    if request.param == "names":
        run([tool("objcopy"), "--strip-debug", "--redefine-sym", f"renamed={HOSTILE}", program])
    return module_work.record([program, HOSTILE], record="all").rename(f"{program}.recording")


def assert_is_text(*arguments, status=0):
    done = libtrace(*arguments, text=False, status=status)
    text = (done.stdout + done.stderr).decode()
    assert not DRIVES_A_TERMINAL.search(text), arguments
    return text


def test_every_view_and_its_json(recording):
    for view in [words.split() for words in VIEWS.split(";")] + [["diff", recording]]:
        assert_is_text(*view, recording)
        assert_is_text(*view, recording, "--json")
        json.loads(libtrace(*view, recording, "--json", text=False).stdout.decode())
    assert "script" in assert_is_text("heap", recording, "--format", "memprof")


@pytest.mark.parametrize("form", ["folded", "massif", "perfetto", "lcov", "cobertura"])
def test_text_exports(recording, form):
    assert_is_text("export", recording, "--format", form, "-o", "-")


def test_annotated_source(work, source):
    recording = work.record(work.build(source, name="program"), record="all")
    assert "<script>" in assert_is_text("annotate", source, recording)
    assert_is_text("annotate", source, recording, "--json")


def test_messages(recording):
    for mistake in (["heap", HOSTILE], ["heap", recording, "--from", HOSTILE[1:]], [HOSTILE],
                    ["calls", recording, "--callers", HOSTILE[1:]], ["record", "--record", HOSTILE, "true"]):
        assert assert_is_text(*mistake, status=2).count("\n") == 1
