"""Every command, flag, variable and JSON field is wherever a user looks for it."""
import re

import pytest
from support import ROOT, libtrace, run, tool
from test_command_line import COMMANDS, refusal

REFERENCE = "".join(page.read_text() for page in (ROOT / "docs/reference").glob("*.md"))
KINDS = "heap calls coverage scripts mappings hits leaks libcalls all".split()
ACTIONS = "stop start reset detach snapshot".split()


def flags_of(command):
    """Each flag with its value as help shows it, or ""."""
    text = libtrace(command, "--help").stdout.partition("\nFlags\n")[2]
    return dict(re.findall(r"^  (?:-\w, )?(--[\w-]+)(?: (\S+))?", text, re.M))


def choices_of(command):
    flags = flags_of(command)
    choices = {flag: value.split("|") for flag, value in flags.items() if "|" in value and value != "DIR|off"}
    return choices | ({"--record": KINDS} if "--record" in flags else {})


def bash_offers(*typed):
    script = libtrace("help", "--format", "bash").stdout
    script += 'COMP_WORDS=(libtrace "$@"); COMP_CWORD=$#; _libtrace; echo "${COMPREPLY[@]}"'
    return run(["bash", "-c", script, "bash", *typed]).stdout.split()


def zsh_specifications(command):
    script = (f"_arguments() {{ print -rl -- $@ }}; words=(libtrace {command} -); CURRENT=3\n"
              + libtrace("help", "--format", "zsh").stdout)
    return run([tool("zsh"), "-fc", script]).stdout


@pytest.fixture(scope="module")
def man_page():
    return libtrace("help", "--format", "man").stdout.replace("\\-", "-").replace("\\&", "")


def test_every_command_is_completed_and_in_the_table_of_the_reference():
    assert len(COMMANDS) >= 19 and set(COMMANDS) <= set(bash_offers(""))
    table = "".join(re.findall(r"^\| `[a-z].*?\|", (ROOT / "docs/reference/commands.md").read_text(), re.M))
    assert [command for command in COMMANDS if f"`{command}`" not in table] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_completed_and_in_the_man_page_and_the_reference(command, man_page):
    flags = list(flags_of(command))
    specifications = zsh_specifications(command)
    assert bash_offers(command, "-") == flags == re.findall(r"^\*?(--[\w-]+)", specifications, re.M)
    for flag, choices in choices_of(command).items():
        assert bash_offers(command, flag, "") == choices and f":({' '.join(choices)})" in specifications
    section = re.search(rf"^\.SS libtrace {command} (.*?)^\.S[SH] ", man_page, re.M | re.S)[1]
    assert [*re.findall(r"^\.B\n(?:-\w, )?(--[\w-]+)", section, re.M), "--help"] == flags
    assert [flag for flag in flags if not re.search(rf"{flag}(?![\w-])", REFERENCE)] == []


def test_actions_of_control_are_completed():
    assert bash_offers("control", "run", "") == ACTIONS and bash_offers("control", "") == []
    assert f"2:action:({' '.join(ACTIONS)})" in zsh_specifications("control")


@pytest.mark.parametrize("command, words, reason", [
    ("attach", ["--project", ".", "1"], "takes a whole run"), ("leaks", ["--mappings"], "mappings are roots")])
def test_flag_that_is_always_refused_is_not_offered_and_says_why(command, words, reason):
    assert words[0] not in flags_of(command) and reason in refusal(command, *words)


def test_every_variable_is_in_the_man_page_and_beside_its_flag_in_the_reference(man_page):
    text = " ".join(libtrace("record", "--help").stdout.partition("\nFlags\n")[2].split())
    variables = re.findall(r"\((LIBTRACE_\w+)\)", text)
    flags = list(flags_of("record"))[:-1]
    assert len(variables) == len(flags) >= 15
    for variable, flag in zip(variables, flags):
        assert f"\n{variable}=" in man_page and re.search(rf"^\| `{variable}` \| (`-\w`, )?`{flag}` ", REFERENCE, re.M)


def test_every_json_field_is_in_the_reference_and_in_lower_case():
    """The page and the exports write formats of their own."""
    sources = (path for path in (ROOT / "decoder").rglob("*.c") if not {"html", "export"} & {path.parent.name})
    fields = {field for path in sources for field in re.findall(r'\w+\(&?json, "(\w+)"', path.read_text())}
    assert len(fields) > 200 and all(field.islower() for field in fields)
    assert sorted(field for field in fields if not re.search(rf'[`"]{field}[`"]', REFERENCE)) == []
