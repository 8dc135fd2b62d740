"""Every way to have an allocator, and the order of events between threads and processes."""
import collections
import os
import re

import pytest
from support import LIBRARY, libtrace, report

# By the names that the linker uses, as sonames change from release to release.
LIBRARIES = {"jemalloc": "libjemalloc.so", "mimalloc": "libmimalloc.so", "tcmalloc": "libtcmalloc_minimal.so"}
STANDARD_SIZES = [0, *range(3001, 3008)]
OWN_SIZES = [3011, 3012, 3013]
CXX_FLAGS = ("-std=c++17", "-fsized-deallocation", "-fno-builtin")


def costs_by_size(recording, source):
    """{size: (allocations, live bytes)} of the stacks that start in `source`."""
    found = collections.defaultdict(lambda: (0, 0))
    for row in report("heap", recording, "--by", "stack")["rows"]:
        if row["frames"] and os.path.basename(row["frames"][0]["file"] or "") == source:
            size = row["bytes"] / row["allocations"]
            found[size] = (found[size][0] + row["allocations"], found[size][1] + row["live_bytes"])
    return found


def check_mixed(work, program, sizes, preload=LIBRARY, **settings):
    recording = work.record(program, env={"LD_PRELOAD": preload}, **settings)
    assert work.last.stdout == "refused\n"
    found = costs_by_size(recording, "mixed.cc")
    assert found.pop(7)[1] == found.pop(2900, (0, 0))[1] == 0
    assert found == {size: (2, size) for size in sizes}
    # A request that is counted again inside the allocator would show as a second stack of its size.
    large = [row for row in report("heap", recording, "--by", "stack")["rows"]
             if 3001 <= row["bytes"] / row["allocations"] <= 3013]
    assert len(large) == len(sizes) - 1


@pytest.fixture(scope="module")
def mixed(module_work):
    return module_work.build("allocators/mixed.cc", *CXX_FLAGS)


def test_each_form_counts_once_at_its_caller(work, mixed):
    check_mixed(work, mixed, STANDARD_SIZES)


def test_eagerly_bound_program_at_a_fixed_address(work):
    program = work.build("allocators/mixed.cc", *CXX_FLAGS, "-fno-pie", "-no-pie", "-Wl,-z,now,-z,relro")
    check_mixed(work, program, STANDARD_SIZES)


@pytest.mark.parametrize("order", ["{library} {allocator}", "{allocator} {library}"])
@pytest.mark.parametrize("allocator", LIBRARIES)
def test_allocator_preloaded_beside_the_library(work, mixed, allocator, order):
    check_mixed(work, mixed, STANDARD_SIZES + OWN_SIZES, order.format(library=LIBRARY, allocator=LIBRARIES[allocator]))


@pytest.mark.parametrize("allocator", LIBRARIES)
def test_linked_allocator(work, allocator):
    program = work.build("allocators/mixed.cc", *CXX_FLAGS, "-Wl,-z,now,--no-as-needed", f"-l:{LIBRARIES[allocator]}")
    check_mixed(work, program, STANDARD_SIZES + OWN_SIZES)


@pytest.mark.parametrize("archive", ["libjemalloc_pic.a", "libtcmalloc_minimal.a"])
def test_allocator_inside_the_executable(work, archive):
    check_mixed(work, work.build("allocators/mixed.cc", *CXX_FLAGS, f"-l:{archive}"), STANDARD_SIZES + OWN_SIZES)


@pytest.mark.parametrize("kinds", ["heap", "all"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_executable_with_its_own_malloc(work, level, kinds):
    allocator = work.build("allocators/own_malloc.c", level, "-fno-builtin", "-c", name="own_malloc.o")
    check_mixed(work, work.build("allocators/mixed.cc", *CXX_FLAGS, allocator), STANDARD_SIZES, record=kinds)


def test_allocator_that_calls_its_own_exports_counts_once(work, mixed):
    allocator = work.build("allocators/own_malloc.c", "-fno-builtin", "-shared", "-fPIC")
    check_mixed(work, mixed, STANDARD_SIZES, f"{LIBRARY} {allocator}")


def test_own_malloc_that_cannot_be_patched_is_a_stated_loss(work):
    result = report("heap", work.record(work.build("allocators/unpatchable.c")), complete=False)
    assert any("its own malloc" in problem for problem in result["problems"])


@pytest.mark.parametrize("preload", [f"{LIBRARY}", f"{LIBRARY} {LIBRARIES['jemalloc']}"], ids=["glibc", "jemalloc"])
def test_what_a_new_handler_allocates_counts(work, preload):
    recording = work.record(work.build("allocators/new_handler.cc", *CXX_FLAGS), env={"LD_PRELOAD": preload})
    assert costs_by_size(recording, "new_handler.cc") == {3021: (1, 3021)}


def test_plugin_of_a_c_program_keeps_its_own_operator_new(work):
    plugin = work.build("allocators/own_new.cc", "-shared", "-fPIC")
    script = f"import ctypes; assert ctypes.CDLL('{plugin}').count_calls() == 1"
    assert costs_by_size(work.record(["/usr/bin/python3", "-S", "-c", script]), "own_new.cc") == {3031: (1, 0)}


@pytest.mark.parametrize("binding", ["RTLD_LAZY", "RTLD_NOW"])
def test_plugin_opened_with_deep_binding_is_recorded(work, binding):
    plugin = work.build("stacks/plugin.c", "-shared", "-fPIC")
    script = ("import ctypes, os; libc = ctypes.CDLL(None); libc.dlopen.restype = ctypes.c_void_p;"
              f"handle = libc.dlopen(b'{plugin}', os.RTLD_DEEPBIND | os.{binding});"
              f"ctypes.CDLL('{plugin}', handle=handle).allocate(3041)")
    assert costs_by_size(work.record(["/usr/bin/python3", "-S", "-c", script]), "plugin.c") == {3041: (1, 3041)}


def test_prefixed_allocator_in_the_executable_is_found_and_namesakes_are_left_alone(work):
    recording = work.record_unharmed(work.build("allocators/prefixed.c"))
    assert costs_by_size(recording, "prefixed.c") == {3051: (2, 3051)}


def test_addresses_that_change_threads_keep_their_order(work):
    recording = work.record(work.build("allocators/handover.c", "-fno-builtin"))
    assert costs_by_size(recording, "handover.c") == {1100: (450000, 0), 1200: (450000, 0), 1091: (3, 3273)}
    libtrace("verify", recording)


@pytest.mark.parametrize("arguments, held", [([], 1), (["together"], 2)])
@pytest.mark.parametrize("vdso", ["-UHIDE_VDSO", "-DHIDE_VDSO"])
def test_first_events_after_a_sleep_have_their_true_time(work, vdso, arguments, held):
    recording = work.record([work.build("allocators/turns.c", "-fno-builtin", "-rdynamic", vdso), *arguments])
    assert report("heap", recording)["totals"]["peak_bytes"] == held * 4_000_000


@pytest.mark.parametrize("allocator", ["", LIBRARIES["jemalloc"]])
def test_sampling_at_one_byte_picks_every_block_and_its_free(work, mixed, allocator):
    recording = work.record(mixed, env={"LD_PRELOAD": f"{LIBRARY} {allocator}"}, sample=1)
    found = costs_by_size(recording, "mixed.cc")
    assert all(found[size] == (2, size) for size in STANDARD_SIZES[1:])


@pytest.mark.parametrize("allocator", ["", LIBRARIES["jemalloc"]])
def test_mappings_are_recorded_in_pages_without_failures_or_the_allocators_own(work, allocator):
    program = work.build("allocators/mapper.c", "-fno-builtin")
    recording = work.record(program, env={"LD_PRELOAD": f"{LIBRARY} {allocator}"}, record="heap,mappings")
    found = re.findall(r" (map|unmap) 0x\w+ size (\d+)", libtrace("dump", recording).stdout)
    pages = [(kind, int(size) / 4096) for kind, size in found]
    assert [count for kind, count in pages if kind == "map"] == [10, 20]
    assert pages[-4:] == [("map", 10), ("unmap", 2), ("unmap", 5), ("map", 20)]
    assert report("heap", recording)["resident"]["last"]["resident_bytes"] > 32 << 20


def test_c_librarys_free_sized_is_one_free(work):
    library = work.build("allocators/sized_free_library.c", "-shared", "-fPIC")
    recording = work.record(work.build("allocators/sized_free.c", library))
    assert len(re.findall(r"\bfree 0x", libtrace("dump", recording).stdout)) == 1000
