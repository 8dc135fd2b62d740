"""Allocations that reach no exported hook, or come from code that is hard to find again."""
import pytest

from scenarios import allocations, problems
from support import report


def costs(recording, function):
    rows = [row for row in report("heap", recording, "--by", "stack")["rows"]
            if row["frames"][0]["function"] == function]
    return sum(row["allocations"] for row in rows), sum(row["live_bytes"] for row in rows)


@pytest.mark.parametrize("kinds", ["heap", "all"])
def test_own_malloc_keeps_its_callers_registers_and_sees_no_call_of_ours(work, kinds):
    program = work.build("allocators/same_file.c", "-O2", "-fno-builtin")
    recording = work.record_unharmed([program], record=kinds)
    assert costs(recording, "main") == (1000, 0)
    assert costs(recording, "early") == (1, 7)


@pytest.mark.parametrize("door", ["inner_names", "handle"])
def test_c_librarys_own_functions_are_recorded(work, door):
    program = work.build("allocators/side_doors.c")
    assert costs(work.record_unharmed([program, door]), "take") == (10, 100)


def test_library_in_another_namespace_is_a_stated_loss(work):
    assert "dlmopen" in problems(work.record_unharmed([work.build("allocators/side_doors.c"), "namespace"]))


def test_destroying_a_mimalloc_heap_frees_its_blocks(work):
    program = work.build("allocators/side_doors.c", "-DMIMALLOC", "-lmimalloc")
    assert costs(work.record_unharmed([program, "none"]), "destroy_heap") == (10, 0)


def test_plugin_is_named_after_its_link_has_gone(work):
    plugin = work.build("stacks/swapped_link.c", "-DPLUGIN", "-shared", "-fPIC", name="plugin.so")
    assert allocations(work.record([work.build("stacks/swapped_link.c"), plugin])) == 1


def test_module_that_the_c_library_loads_under_a_lock_does_not_hang(work):
    work.record_unharmed([work.build("stacks/converter.c")], record="all")
