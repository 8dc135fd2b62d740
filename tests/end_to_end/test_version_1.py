"""What version 1's command took and printed still holds: its flags, variables, exit statuses and JSON fields."""
import json
import re
import shlex
import shutil

import pytest
from support import FIXTURES, PROGRAMS, libtrace

TYPES = {bool: "bool", int: "number", float: "number", str: "string"}
VARIABLES = {"RECORD": "heap,calls", "MODULES": "true", "SAMPLE": "512K", "MAX_SIZE": "1M", "FOLLOW": "0",
             "START": "stopped"}


def prepare(folder):
    shutil.copytree(FIXTURES / "version-1", folder, dirs_exist_ok=True)
    shutil.copy(PROGRAMS / "fixtures/every_kind.c", folder)
    (folder / "known.supp").write_text("leak:leak\n")


def fields_of(value, path=""):
    """Such as "rows[].bytes:number", and "rows[].bytes" for a null or an empty list."""
    if isinstance(value, dict):
        return {path}.union(*(fields_of(each, f"{path}.{key}".lstrip(".")) for key, each in value.items())) - {""}
    if isinstance(value, list):
        return {path}.union(*(fields_of(each, f"{path}[]") for each in value))
    return {path} if value is None else {path, f"{path}:{TYPES[type(value)]}"}


def runs_by_command():
    runs = {}
    text = (FIXTURES / "version-1-commands.txt").read_text()
    for status, command, rest, fields in re.findall(r"^(\d) (\w+)(.*)\n((?: .*\n)*)", text, re.M):
        runs.setdefault(command, []).append((shlex.split(rest), int(status), set(fields.split())))
    return runs


@pytest.mark.parametrize("command", runs_by_command())
def test_command_lines_have_their_statuses_and_fields(work, command):
    prepare(work.path)
    for arguments, status, fields in runs_by_command()[command]:
        done = libtrace(command, *arguments, status=status, cwd=work.path, text=False)
        if fields:
            assert fields - fields_of(json.loads(done.stdout)) == set(), arguments


@pytest.mark.parametrize("name", VARIABLES)
def test_variable_reaches_the_library_by_itself_and_through_its_flag(work, name):
    variable, flag = f"LIBTRACE_{name}", "--" + name.lower().replace("_", "-")
    done = libtrace("record", flag, VARIABLES[name], "-o", work.path / "run", "printenv", variable, "LIBTRACE_DIR")
    assert done.stdout.split() == [VARIABLES[name], str(work.path / "run")]
    libtrace("verify", work.record("true", env={variable: VARIABLES[name]}))
    if name != "MODULES":
        work.record("true", env={variable: "?"})
        assert variable in work.last.stderr
