"""The cache of rewritten code: a process that maps its copy gives the answers of one that makes it."""
import fcntl
import os
import signal

import pytest
from support import libtrace, line_of, report
from test_rewriter import EVERYTHING, FOLDER, assert_calls, assert_lines, call_counts, line_counts, problems

LONG_AGO = 1_000_000
VARIANTS = 8


def build_large(work, source, *flags, **options):
    return work.build(f"rewriter/{source}", FOLDER / "bulk.S", *flags, **options)


def files(work):
    """Each file of the cache, with its inode."""
    return {path: path.stat().st_ino for path in (work.path / "cache").glob("*.libtrace-copy")}


def record_once(work, command, **settings):
    """The recording, and whether it used files of the cache and stored none."""
    before = files(work)
    for path in before:
        os.utime(path, (LONG_AGO, LONG_AGO))
    record = work.record if "status" in settings else work.record_unharmed
    recording = record(command, cache="cache", **({"record": "coverage"} | settings))
    return recording, files(work) == before and any(path.stat().st_mtime > LONG_AGO for path in before)


def record_from_cache(work, command, **settings):
    """The heap starts at random, and now and then lies where a stored copy would go."""
    for _ in range(VARIANTS):
        recording, was_used = record_once(work, command, **settings)
        if was_used:
            return recording
    pytest.fail("the cache was never used")


@pytest.mark.parametrize("build", ["gcc -O0", "gcc -O2 -no-pie -fno-pie", "gcc -O0 -no-pie -fno-pie", "clang -O3"])
def test_a_stored_copy_counts_exactly(work, build):
    compiler, *flags = build.split()
    program = build_large(work, "control_flow.c", *flags, compiler=compiler)
    recording = record_from_cache(work, program, record=EVERYTHING)
    assert_lines(recording, "control_flow.c")
    assert_calls(recording, "control_flow.c")
    assert report("coverage", recording) == report("coverage", work.record(program, record=EVERYTHING))
    libtrace("verify", recording)


def test_trampolines_and_pushed_return_addresses_follow_the_module(work):
    program = build_large(work, "shapes_main.c", FOLDER / "shapes.S")
    recording = record_from_cache(work, program, record="calls,coverage")
    assert call_counts(recording) == call_counts(work.record(program, record="calls,coverage"))
    assert (call_counts(recording)["one_byte"], call_counts(recording)["crowded_calls"]) == (10, 10)
    assert "4 functions were not measured" in problems(recording)


def test_signal_handlers_unwind_from_a_stored_copy(work):
    record_from_cache(work, build_large(work, "backtraces.c", "-O2"), record=EVERYTHING)
    assert "300 of 300 reach main" in work.last.stdout


def test_threads_and_children_lose_no_counts(work):
    assert_lines(record_from_cache(work, build_large(work, "threads.c")), "threads.c")


def test_a_death_loses_no_counts(work):
    recording = record_from_cache(work, build_large(work, "deaths.c"), status=-signal.SIGSEGV)
    assert line_counts(recording, "deaths.c")[line_of("rewriter/deaths.c", "before the fault")] == 1


def test_a_stored_copy_can_be_given_back_and_the_file_stays_as_it_was(work):
    command = [build_large(work, "self_patch.c"), "threads"]
    record_from_cache(work, command)
    recording = record_from_cache(work, command)
    assert work.last.stdout.startswith("1 42 42 1 1 4\n")
    assert_lines(recording, "self_patch.c")


def test_a_programs_own_malloc_is_diverted_in_a_stored_copy(work):
    recording = record_from_cache(work, build_large(work, "own_allocator.c", "-fno-builtin"), record=EVERYTHING)
    assert_lines(recording, "own_allocator.c")
    assert report("heap", recording)["totals"]["allocations"] >= 25


def test_a_plugin_keeps_one_set_of_counters_over_many_loads(work):
    command = [work.build("rewriter/plugin_host.c"), build_large(work, "plugin.c", "-shared", "-fPIC")]
    recording, _ = record_once(work, command, record="calls,coverage")
    assert_lines(recording, "plugin.c")
    assert len(files(work)) == 1
    assert_lines(record_from_cache(work, command, record="calls,coverage"), "plugin.c")


@pytest.fixture
def libraries(work):
    callee = work.build("rewriter/plugin.c", "-shared", "-fPIC")
    return [build_large(work, "tail_caller.c", "-O2", "-shared", "-fPIC", "-DAS_LIBRARY", callee), callee]


def test_programs_of_different_sizes_share_a_librarys_file(work, libraries):
    small = work.build("rewriter/tail_caller.c", *libraries, name="small")
    (work.path / "more.c").write_text("".join(f"int f{number}(void) {{ return 0; }}\n" for number in range(1000)))
    larger = work.build("rewriter/tail_caller.c", "more.c", *libraries, name="larger")
    record_once(work, small)
    recording, was_used = record_once(work, larger)
    assert was_used
    assert line_counts(recording, "tail_caller.c")[line_of("rewriter/tail_caller.c", "value + 1")] == 7


def test_a_tail_call_into_another_library_depends_on_whether_that_is_measured(work, libraries):
    program = work.build("rewriter/tail_caller.c", *libraries)
    for modules, callees in ("*/tail_caller*", 0), ("*/tail_caller*,plugin.so", 7):
        recording = record_from_cache(work, program, record="calls", modules=modules)
        rows = {row["function"]: (row["calls"], row["aborted"]) for row in report("calls", recording)["rows"]}
        assert (rows["pass_on"], rows.get("plugin_add", (0, 0))) == ((7, 0), (callees, 0))
    assert len(files(work)) == 2


def test_a_patched_file_with_the_same_build_id_is_rewritten_afresh(work):
    (work.path / "status.c").write_text("int main(void) { return 0x12345607; }\n")
    program = work.build(work.path / "status.c", FOLDER / "bulk.S", "-Wl,--build-id")
    record_from_cache(work, program, status=7)
    program.write_bytes(program.read_bytes().replace(b"\x07\x56\x34\x12", b"\x09\x56\x34\x12"))
    assert not record_once(work, program, status=9)[1]


@pytest.mark.parametrize("damage", [
    lambda data: b"",
    lambda data: data[:len(data) // 2],
    lambda data: data[:24] + bytes([data[24] ^ 1]) + data[25:],
    lambda data: data[:4400] + bytes([data[4400] ^ 1]) + data[4401:],
    lambda data: data[:-1] + bytes([data[-1] ^ 1]),
], ids=["empty", "cut", "header", "code", "last byte"])
def test_a_damaged_file_is_replaced(work, damage):
    program = build_large(work, "control_flow.c")
    record_once(work, program)
    (path,) = files(work)
    path.write_bytes(damaged := damage(path.read_bytes()))
    recording, was_used = record_once(work, program)
    assert_lines(recording, "control_flow.c")
    assert not was_used
    assert path.read_bytes() != damaged


def test_what_others_may_write_is_not_trusted(work):
    program = build_large(work, "control_flow.c")
    record_once(work, program)
    (path,) = files(work)
    path.chmod(0o666)
    assert not record_once(work, program)[1]
    path.parent.chmod(0o777)
    recording, was_used = record_once(work, program)
    assert not was_used
    assert "another user may write to it" in problems(recording)
    assert_lines(recording, "control_flow.c")


@pytest.mark.parametrize("obstacle, cause", [("cache", "cannot be made"),
                                             ("cache/draft.libtrace-copy/file", "cannot be written")])
def test_a_cache_that_takes_nothing_is_named(work, obstacle, cause):
    (work.path / obstacle).parent.mkdir(parents=True, exist_ok=True)
    (work.path / obstacle).touch()
    recording = work.record_unharmed(build_large(work, "control_flow.c"), record="coverage", cache="cache")
    assert cause in problems(recording)
    assert_lines(recording, "control_flow.c")


def test_a_filter_that_hides_the_owner_is_not_taken_for_another_user(work):
    command = [work.build("rewriter/sandboxed_host.c"), build_large(work, "plugin.c", "-shared", "-fPIC")]
    recording, _ = record_once(work, command)
    assert not files(work)
    assert "not allowed to ask whose it is" in problems(recording)
    assert "another user" not in problems(recording)


def test_the_files_used_longest_ago_make_room_and_others_stay(work):
    cache = work.path / "cache"
    cache.mkdir(0o700)
    for age, name in enumerate(["foreign", "old.libtrace-copy", "new.libtrace-copy"]):
        with open(cache / name, "wb") as file:
            file.truncate(1 << 30)
        os.utime(cache / name, (LONG_AGO + age, LONG_AGO + age))
    work.record(build_large(work, "only_main.c"), record="coverage", cache=cache)
    assert len(files(work)) == 2
    assert [(cache / name).exists() for name in ("foreign", "old.libtrace-copy", "new.libtrace-copy")] \
        == [True, False, True]


def test_a_process_does_not_wait_for_another_that_is_storing(work):
    (work.path / "cache").mkdir(0o700)
    directory = os.open(work.path / "cache", os.O_RDONLY)
    fcntl.flock(directory, fcntl.LOCK_EX)
    recording, _ = record_once(work, build_large(work, "control_flow.c"))
    os.close(directory)
    assert_lines(recording, "control_flow.c")
    assert not files(work)


def test_a_child_in_another_folder_has_the_same_cache(work):
    (work.path / "elsewhere").mkdir()
    work.record(["env", "-C", "elsewhere", build_large(work, "only_main.c")], record="coverage", cache="cache")
    assert files(work)
    assert not list((work.path / "elsewhere").iterdir())


@pytest.mark.parametrize("flags, count", [
    ("--record coverage", 1), ("--record calls", 1), ("--record coverage --cache off", 0),
    ("--record coverage --max-size 8M", 0), ("--functions main", 0), ("--record heap", 0),
])
def test_record_uses_the_users_cache_folder(work, flags, count):
    libtrace("record", *flags.split(), "-o", work.new_recording(), build_large(work, "only_main.c"),
             env={"XDG_CACHE_HOME": work.path / "home"}, cwd=work.path)
    assert len(list(work.path.rglob("*.libtrace-copy"))) == len(list(work.path.glob("home/libtrace/*"))) == count


def test_small_modules_and_the_library_alone_store_nothing(work):
    work.record(work.build("rewriter/only_main.c"), record="coverage", cache="cache")
    work.record(build_large(work, "only_main.c"), record="coverage", env={"HOME": work.path, "XDG_CACHE_HOME": ""})
    assert not list(work.path.rglob("*.libtrace-copy"))
