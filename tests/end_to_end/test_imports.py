"""The library runs none of the target's code, and loads beside an older C library than it was built with."""
import re

from support import LIBRARY, report, run

# All that the loader may bind to another module.
VARIABLES = {"environ", "__environ", "_r_debug", "__libc_single_threaded", "__libc_stack_end", "__rseq_size"}
FOR_THE_TARGET = {"malloc", "aligned_alloc"}  # what operator new would have called
NEVER_CALLED = {"_ITM_registerTMCloneTable", "_ITM_deregisterTMCloneTable", "__gmon_start__"}  # the start files'


def test_nothing_else_is_bound_by_name():
    """A new string function belongs in recorder/base, and any other of libc's in preload/base/libc_calls.S."""
    lines = (line.split() for line in run(["readelf", "--relocs", "--wide", LIBRARY]).stdout.splitlines())
    names = {fields[4].partition("@")[0] for fields in lines if len(fields) > 4 and fields[2].startswith("R_")}
    assert names - VARIABLES - NEVER_CALLED == FOR_THE_TARGET


def test_needs_glibc_2_35_and_nothing_newer():
    headers = run(["objdump", "--private-headers", LIBRARY]).stdout
    assert set(re.findall(r"NEEDED +(\S+)", headers)) <= {"libc.so.6", "ld-linux-x86-64.so.2"}
    versions = re.findall(r"GLIBC_(\S+)", headers)
    assert max(tuple(map(int, version.split("."))) for version in versions) == (2, 35)


def test_targets_own_c_functions_are_never_called(work):
    program = work.build("process/replaces_libc.c", "-fno-builtin", "-rdynamic")
    recording = work.record_unharmed(program, record="all", modules="replaces_*")
    assert work.last.stdout == "ran\n"
    assert report("heap", recording)["totals"]["allocations"] >= 100000
