"""Allocation stacks: against libunwind, under odd frames, and while the loader is at work."""
import collections
import itertools
import os

import pytest
from plain_walk import REAL_PROGRAMS, ROUNDS, dumped_stacks, plain_stacks
from support import LIBRARY, libtrace, report, tool

WHOLE_CALLS = ("-O2", "-fno-builtin", "-fno-optimize-sibling-calls")


@pytest.mark.parametrize("name", REAL_PROGRAMS)
def test_stacks_equal_those_of_libunwind(work, name):
    walker = work.build("stacks/plain_walk.c", "-O2", "-shared", "-fPIC", "-lunwind")
    program, *arguments = REAL_PROGRAMS[name]
    log = work.path / "walks"
    recording = work.record([tool(program), *arguments],
                            env={"LD_PRELOAD": f"{LIBRARY} {walker}", "PLAIN_WALK": log, "PYTHONMALLOC": "malloc"})
    recorded = dumped_stacks(libtrace("dump", recording).stdout)
    assert recorded.total() >= ROUNDS
    assert recorded == plain_stacks(log)


def stacks_by_size(recording):
    """{size: {functions, innermost first: allocations}} of the stacks that allocate a single size."""
    found = collections.defaultdict(collections.Counter)
    for row in report("heap", recording, "--by", "stack")["rows"]:
        names = tuple(frame["function"] for frame in row["frames"])
        found[row["bytes"] / row["allocations"]][names] += row["allocations"]
    return found


def inside_main(stacks):
    cut = collections.Counter()
    for names, count in stacks.items():
        assert names[-1] == "_start"
        cut[names[:names.index("main")]] += count
    return cut


@pytest.fixture(scope="module", params=["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def odd_frames(module_work, request):
    program = module_work.build("stacks/odd_frames.c", *WHOLE_CALLS, request.param)
    return lambda scenario, **settings: stacks_by_size(module_work.record_unharmed([program, scenario], **settings))


def test_frames_with_rare_rules_are_crossed_and_no_descriptor_is_taken(odd_frames):
    found = odd_frames("rare_rules")
    assert inside_main(found[1001]) == {("leaf", "realigned", "rare_rules"): 6000}
    for size, function in {1002: "based_on_rbx", 1003: "by_expression", 1004: "huge"}.items():
        assert inside_main(found[size]) == {("leaf", function, "rare_rules"): 60}


def test_deep_stack_is_whole(odd_frames):
    assert inside_main(odd_frames("deep")[1005]) == {("leaf", *["recurse"] * 30000, "deep"): 2}


def test_stack_runs_through_nested_handlers_and_an_alternate_stack(odd_frames):
    ((names, count),) = inside_main(odd_frames("handlers")[1006]).items()
    own = ("leaf", "inner_handler", "outer_handler", "handlers")
    assert (tuple(name for name in names if name in own), count) == (own, 6000)


@pytest.mark.parametrize("kinds", ["heap", "heap,coverage", "heap,calls"])
def test_stack_is_whole_at_whichever_instruction_a_signal_comes(odd_frames, kinds):
    stacks = inside_main(odd_frames("every_instruction", record=kinds)[1012])
    assert {(names[:2], names[-1]) for names in stacks} == {(("leaf", "on_step"), "every_instruction")}


def test_coroutine_has_its_own_stack(odd_frames):
    found = odd_frames("coroutines")
    ((names, count),) = found[1007].items()
    assert (names[:2], len(names), count) == (("leaf", "coroutine_body"), 3, 6000)
    ((names, count),) = found[1008].items()
    assert (names[:2], len(names), count) == (("leaf", "alternate_with_coroutine"), 4, 6000)


def test_bad_frames_end_the_stack_without_a_fault(odd_frames):
    stacks = odd_frames("bad_frames")[1009]
    assert stacks.total() == 202 * 16 + 2
    assert {names[:2] for names in stacks} == {("leaf", "without_rules"), ("leaf", "with_wrong_rule")}


def test_generated_code_is_crossed_by_its_frame_pointer(odd_frames):
    ((names, count),) = inside_main(odd_frames("generated_code")[1010]).items()
    assert (names[0], names[2:], count) == ("leaf", ("generated_code",), 6000)


def test_stacks_that_differ_in_one_distant_word_are_kept_apart(odd_frames):
    inner = ("leaf", *["recurse"] * 20)
    assert inside_main(odd_frames("twins")[1011]) == {(*inner, side, "twins"): 12000 for side in ("left", "right")}


def test_stacks_that_a_seccomp_filter_cuts_short_are_named_as_a_problem(work):
    recording = work.record_unharmed([work.build("stacks/odd_frames.c", *WHOLE_CALLS), "probes_forbidden"])
    assert any("seccomp" in problem for problem in report("heap", recording, complete=None)["problems"])


@pytest.fixture(scope="module")
def loader(module_work):
    (module_work.path / "plugins").mkdir()
    for name, size in {"first": 200, "second": 400}.items():
        module_work.build("stacks/plugin.c", *WHOLE_CALLS, "-shared", "-fPIC", f"-DFRAME_SIZE={size}",
                          name=f"plugins/{name}.so")
    program = module_work.build("stacks/loader.c", "-fno-builtin", "-Wl,--enable-new-dtags,-rpath,$ORIGIN/plugins")
    return lambda scenario: module_work.record([program, scenario])


def test_plugins_that_take_turns_at_one_address_are_told_apart_and_defined_once(loader):
    recording = loader("reload")
    found = collections.Counter()
    for row in report("heap", recording, "--by", "stack")["rows"]:
        first, *callers = row["frames"]
        if first["function"] == "allocate":
            assert [frame["function"] for frame in callers[:2]] == ["reload", "main"]
            found[os.path.basename(first["module"]), row["bytes"] / row["allocations"]] += row["allocations"]
    assert found == {("first.so", 2002): 3000, ("second.so", 2003): 3000}
    assert libtrace("dump", recording).stdout.count("first.so") == 1


def test_allocation_before_constructors_is_recorded(loader):
    assert [names[0] for names in stacks_by_size(loader("none"))[2001]] == ["before_constructors"]


def test_pending_loader_error_is_kept(loader):
    assert stacks_by_size(loader("pending_error"))[2004].total() == 1


def test_hook_does_not_wait_for_the_loader_lock(loader):
    found = stacks_by_size(loader("lock_held"))
    assert [names[0] for names in itertools.chain(found[2005], found[2006])] == ["allocate_meanwhile",
                                                                                 "wait_for_other_thread"]


def test_names_of_other_allocators_and_of_libunwind_stay_undefined(loader):
    loader("foreign_names")


def test_library_without_a_build_id_under_a_relative_path_is_named(work):
    work.build("stacks/plugin.c", "-shared", "-fPIC", "-Wl,--build-id=none")
    script = "import ctypes, os; plugin = ctypes.CDLL('./plugin.so'); os.chdir('/'); plugin.allocate(987654)"
    stacks = stacks_by_size(work.record(["/usr/bin/python3", "-S", "-c", script]))[987654]
    assert [names[0] for names in stacks] == ["allocate"]
