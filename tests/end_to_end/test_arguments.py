"""A call's arguments and result are the values that were passed, or are not shown."""
import json
import re

import pytest
from support import libtrace, report, run


class Address:
    """Equal to any pointer."""

    def __eq__(self, other):
        return isinstance(other, str) and re.fullmatch("0x[0-9a-f]{9,}", other) is not None


ADDRESS = Address()

# Function: (arguments, result).
C_CALLS = {
    "integers": ([-5, 65535, -7, 2**64 - 1, True, ord("x"), -9, 2**40], 2**40 - 1),
    "reals": ([0.1, 2, -1e100, 2.5, 3], 0.2),
    "modes": (["BACK", 7, "0x1234"], "WRITE"),
    "small": ([{"x": 1, "y": -2}, {"weight": 0.5, "id": 3}, {"a": [1, 2, 3.5]}, 4], {"weight": 1, "id": 4}),
    "big": ([5, {"a": 6, "b": 7, "c": 8}, 9], None),
    "odd": ([{"low": 5, "high": -3}, {"tag": 1, "number": 70000}, None, 11], None),
    "crowded": ([1, 2, 3, 4, 5, {"a": 6, "b": 7}, 8], None),
    "variadic": ([2], 32),
    "assigned": ([10, 20, 30], 11),
    "ignoring": ([41, 42], 42),
    "foreign": ([51, 52, 53], 51),
    "dead": ([61, 62, 63], 63),
    "promoted": ([ADDRESS, {"a": 71, "b": 72, "c": 73}, 74], 74),
    "constant": ([3, 81], 77),
    "tail": ([90], 273),
    "callee": ([91], 273),
}
CXX_CALLS = {
    "scale": ([ADDRESS, 3, ADDRESS, "blue"], 10),
    "classes": ([None, {"id": 5, "extra": 6}, None, None, 8], 8),
    "make": ([9], None),
    "library": ([None, {"_M_len": 2, "_M_str": ADDRESS}, 10], None),
    "pack": ([11, 12], 23),
}
RUST_CALLS = {
    "scalars": ([7, 0.25, True], 8),
    "shifted": ([-1, {"data_ptr": ADDRESS, "length": 4}, {"a": 1, "b": 2, "c": 3}, 9], 9),
    "returned": ([5, 6], {"a": 5, "b": 6, "c": 3}),
}
ORDINARY = ["integers", "reals", "modes", "big", "odd", "crowded", "variadic", "callee"]


def replay(recording, *flags):
    return report("calls", recording, "--replay", "--top", "100000", *flags)["replay"]


def values_of(call):
    return [argument["value"] for argument in call["arguments"]], call["result"]


def record_values(work, source, names, *flags, compiler=None):
    program = work.build(f"calls/{source}", *flags, compiler=compiler)
    recording = work.record_unharmed(program, arguments=",".join(f"*{name}*" for name in names))
    return {name: values_of(call) for call in replay(recording) for name in names
            if re.search(rf"(^|:| ){name}\b", call["function"]) and "std::" not in call["function"].split("(")[0]}


def agrees(shown, passed):
    if isinstance(shown, dict) and isinstance(passed, dict):
        return shown.keys() == passed.keys() and agrees(list(shown.values()), list(passed.values()))
    if isinstance(shown, (list, tuple)) and isinstance(passed, (list, tuple)):
        return len(shown) == len(passed) and all(map(agrees, shown, passed))
    return shown is None or shown == passed


def wrong_among(shown, passed):
    return {name: shown[name] for name in passed if not agrees(shown[name], passed[name])}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_unoptimised_c_shows_every_value(work, compiler):
    shown = record_values(work, "arguments.c", C_CALLS, compiler=compiler)
    assert shown == C_CALLS | {"foreign": ([None] * 3, None)}


@pytest.mark.parametrize("build", ["gcc", "gcc -flto", "gcc -gdwarf-4 -gz", "gcc -gsplit-dwarf", "clang",
                                   "clang -flto", "clang -gsplit-dwarf"])
def test_optimised_c_shows_no_wrong_value(work, build):
    compiler, *flags = build.split()
    shown = record_values(work, "arguments.c", C_CALLS, "-O2", *flags, compiler=compiler)
    assert not wrong_among(shown, C_CALLS)
    assert [shown["dead"][0][1], shown["promoted"][0][2], shown["constant"][0][1]] == [62, 74, 81]
    assert shown["tail"] == ([90], None), "a tail call leaves before there is a result"
    if "-flto" not in flags:
        assert [shown[name] for name in ORDINARY] == [C_CALLS[name] for name in ORDINARY]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_classes_move_the_other_arguments(work, compiler, level):
    shown = record_values(work, "arguments.cc", CXX_CALLS, level, "-std=c++17", compiler=compiler)
    assert not wrong_among(shown, CXX_CALLS)
    assert [shown[name][0][-1] for name in CXX_CALLS] == ["blue", 8, 9, 10, 12]
    assert level == "-O2" or shown == CXX_CALLS


@pytest.mark.parametrize("level", ["0", "2"])
def test_rust_shows_no_wrong_value(work, level):
    shown = record_values(work, "arguments.rs", RUST_CALLS, f"-Copt-level={level}")
    assert not wrong_among(shown, RUST_CALLS)
    assert shown["scalars"][0][:2] == [7, 0.25]


def test_text_names_the_values_of_the_chosen_functions_alone(work):
    recording = work.record(work.build("calls/arguments.c"), arguments="small,modes,variadic")
    text = libtrace("calls", recording, "--replay", "--top", "1000").stdout
    assert "small(p={x=1, y=-2}, m={weight=0.5, id=3}, f={a={1, 2, 3.5}}, last=4) = {weight=1, id=4}" in text
    assert "modes(a=BACK, b=7, p=0x1234) = WRITE" in text and "variadic(count=2, ...) = 32" in text
    assert "integers(" not in text


@pytest.mark.parametrize("flag", ["-g0", "-g1"])
def test_without_types_the_registers_are_shown_as_such(work, flag):
    recording = work.record(work.build("calls/arguments.c", flag), arguments="callee")
    (call,) = (call for call in replay(recording) if call["function"] == "callee")
    assert (call["arguments"][0], call["result"]) == ({"name": "rdi", "value": 91}, {"rax": 273})


def test_pack_keeps_the_locations_of_a_clone(work):
    program = work.build("calls/arguments.c", "-O2")
    recording = work.record(program, arguments="*")
    before = [values_of(call) for call in replay(recording) if call["function"] in C_CALLS]
    libtrace("pack", recording)
    program.unlink()
    assert [values_of(call) for call in replay(recording) if call["function"] in C_CALLS] == before
    assert ([None, 62, 63], None) in before


def taken(recording, **options):
    calls = report("calls", recording, "--replay", **options)["replay"]
    return [values_of(call) for call in calls if call["function"] == "take"]


def test_strings_are_bounded_and_bad_pointers_stay_addresses(work):
    recording = work.record_unharmed(work.build("calls/strings.c"), strings="take")
    texts = ["plain", "", '\033[2J"</script>\n\ufffd', "x" * 128 + "...", "xxx...", ADDRESS, "0x0"]
    assert taken(recording) == [([number, text], text) for number, text in enumerate(texts, 1)]
    text = libtrace("calls", recording, "--replay").stdout
    assert r'take(number=3, text="\x1b[2J\"</script>\x0a\xff")' in text and 'text="xxx"...)' in text
    libtrace("export", recording, "--format", "perfetto", "-o", work.path / "trace.json")
    assert "plain" in json.dumps(json.loads((work.path / "trace.json").read_text()))


def test_no_string_is_read_unless_asked_for(work):
    program = work.build("calls/strings.c")
    recording = work.record(program, arguments="take")
    assert taken(recording)[0] == ([1, ADDRESS], ADDRESS)
    run(["grep", "-r", "plain", recording], status=1)
    run(["grep", "-r", "plain", work.record(program, strings="take")], status=0)


def test_a_filter_that_forbids_reading_leaves_addresses_and_a_note(work):
    recording = work.record_unharmed([work.build("calls/strings.c"), "sandbox"], strings="take")
    assert [arguments for arguments, _ in taken(recording)][:6] == [[number, ADDRESS] for number in range(1, 7)]
    assert any("process_vm_readv" in problem for problem in report("calls", recording)["problems"])
