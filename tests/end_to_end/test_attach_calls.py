"""`libtrace attach --functions`."""
import random

import pytest
from running import tell, wait_until
from support import COMMAND, libtrace, report
from test_attach import attach, footprint, kill_at_random, record_orders, refusal, serving, status_field

SOURCE = "attach/callers.cc"
SLOW_NS = 50_000_000


@pytest.fixture(scope="module")
def callers(module_work):
    return module_work.build(SOURCE, "-O2")


def calls(recording, **options):
    return {row["function"]: row for row in report("calls", recording, **options)["rows"]}


def counts(recording):
    return {name: row["calls"] for name, row in calls(recording).items() if row["calls"]}


def test_chosen_functions_are_counted_and_the_code_is_put_back_each_time(work, callers):
    with serving(callers) as process:
        before = footprint(process.pid), tell(process, "fingerprint")
        for globs, expected in [("handle", {"handle": 100}), ("twist,hand*", {"handle": 100, "twist": 100}),
                                ("handle", {"handle": 100}), ("twist", {"twist": 100})]:
            recording = attach(work, process.pid, "--functions", globs)
            assert tell(process, "serve", "fingerprint") != before[1]
            libtrace("control", recording, "detach")
            assert (footprint(process.pid), tell(process, "serve", "fingerprint")) == before
            assert counts(recording) == expected
            assert "handle" not in expected or calls(recording)["handle"]["max_ns"] >= SLOW_NS


def test_notes_say_that_it_began_late_and_nothing_of_a_heap_that_was_not_recorded(work, callers):
    with serving(callers) as process:
        recording = record_orders(work, process, "serve", flags=("--functions", "handle"))
    text = libtrace("calls", recording).stdout
    assert text.count("Note: process") == 1 and "after its start; detached" in text
    assert "heap" not in text.replace(str(work.path), "") and "shows as live" not in text


def test_own_time_is_said_to_hold_the_callees_that_were_not_chosen(work, callers):
    with serving(callers) as process:
        chosen, every = (record_orders(work, process, "serve", flags=("--functions", globs))
                         for globs in ("handle", "*"))
    text = libtrace("calls", chosen, "--slowest", "handle").stdout
    assert "callees outside --functions included" in text and "To see inside handle" in text
    assert "--functions" not in libtrace("calls", every, "--slowest", "handle").stdout


@pytest.mark.parametrize("flags", [["-O2"], ["-O0"], ["-Os", "-fno-pie", "-no-pie"]], ids=lambda flags: flags[0])
@pytest.mark.parametrize("threads", [["busy"] * 3 + ["handlers"], ["coroutines"]], ids=["threads", "coroutines"])
def test_threads_that_are_inside_compute_the_same(work, flags, threads):
    with serving(work.build(SOURCE, *flags), *threads) as process:
        before = tell(process, "crunch", "fingerprint")
        for globs in ["crunch", "*,!twist"] * 2:
            recording = record_orders(work, process, "crunch", flags=("--functions", globs))
            assert counts(recording)["crunch"] >= 190
        assert tell(process, "crunch", "fingerprint") == before


@pytest.mark.parametrize("function", ["held", "held_inline", "held_and_throws"])
def test_call_that_was_open_before_is_not_counted(work, callers, function):
    """Each pass ends a call and begins the next, so one is open at every attach and every detach."""
    with serving(callers, *["sleeper"] * 40, function) as process:
        for _ in range(2):
            recording = record_orders(work, process, "pass", "pass", "pass", flags=("--functions", function))
            row = calls(recording)[function]
            assert row["calls"] == 3 and row["total_ns"] <= report("info", recording)["duration_ns"]
            tell(process, "pass")


def test_attaching_again_and_again_does_not_make_it_grow(work, callers):
    with serving(callers, "held") as process:
        sizes = []
        for globs in ["held", "*"] * 10:
            record_orders(work, process, "pass", flags=("--functions", globs, "--min-time", "1ms"))
            sizes.append(int(status_field(process.pid, "VmData")))
    assert sizes[-1] - sizes[5] < 32


def test_flags_that_choose_among_calls(work, callers):
    with serving(callers) as process:
        before = tell(process, "fingerprint")
        recording = record_orders(work, process, "serve", flags=(
            "--record", "libcalls", "--functions", "handle", "--arguments", "handle", "--min-time", "40ms",
            "--keep-slowest", "handle", "--max-size", "4M"))
        assert tell(process, "fingerprint") == before
    assert counts(recording) == {"handle": 100, "usleep": 1, "pthread_mutex_lock": 100, "pthread_mutex_unlock": 100}
    slow = [call for call in report("calls", recording, "--slowest", "handle")["slowest"]
            if call["arguments"] == [{"name": "id", "value": 7}]]
    assert [step["function"] for call in slow for step in call["path"]][-1:] == ["usleep"]


def test_thread_that_still_waits_for_a_lock_does_not_hold_up_the_detach(work, callers):
    with serving(callers) as process:
        for _ in range(2):
            recording = attach(work, process.pid, "--record", "libcalls", "--functions", "handle")
            tell(process, "block")
            wait_until(lambda: "pthread_mutex_lock" in calls(recording, complete=None))
            libtrace("control", recording, "detach")
            assert tell(process, "unblock", "serve") == 0


def test_child_that_is_forked_meanwhile_is_recorded(work, callers):
    with serving(callers) as process:
        assert counts(record_orders(work, process, "fork", flags=("--functions", "handle"))) == {"handle": 100}


def test_plugin_that_comes_and_goes(work, callers):
    def crunches(*orders):
        return counts(record_orders(work, process, *orders, flags=("--functions", "crunch"))).get("crunch")

    with serving(callers, work.build(SOURCE, "-O2", "-shared", "-fPIC")) as process:
        first_bytes = tell(process, "plugin-load", "plugin-call")
        tell(process, "plugin-unload")
        for orders in [("plugin-load", "plugin-call"), ("plugin-call",),
                       ("plugin-call", "plugin-unload", "plugin-load")]:
            assert crunches(*orders) == 1
            assert tell(process, "plugin-call") == first_bytes != -1
        assert tell(process, "plugin-unload", "plugin-load") == 0 and crunches("plugin-call") == 1


@pytest.mark.parametrize("flags", [("--functions", "*,!twist"), ("--record", "hits")], ids=["calls", "hits"])
def test_killing_the_command_between_slices_leaves_the_target_running(work, callers, flags):
    chance = random.Random(17)
    with serving(callers, "busy", "held") as process:
        for _ in range(8):
            recording = work.new_recording()
            kill_at_random([COMMAND, "attach", "-o", recording, *flags, process.pid], chance, 0.15, False)
            assert tell(process, "pass") == 0
            kill_at_random([COMMAND, "control", recording, "detach"], chance, 0.08, False)
            libtrace("control", recording, "detach", status=None)
        assert counts(record_orders(work, process, "serve", flags=("--functions", "handle"))) == {"handle": 100}


def test_kinds_take_turns(work, callers):
    """The islands of hits stay, in padding that the earlier copy's patches had."""
    with serving(callers, "busy") as process:
        for _ in range(2):
            assert counts(record_orders(work, process, "serve", flags=("--functions", "*")))["handle"] == 100
            hits = record_orders(work, process, "serve", flags=("--record", "hits"))
            assert report("coverage", hits)["totals"]["lines_run"] > 10


def test_allocator_can_be_chosen_while_the_heap_is_recorded(work):
    with serving(work.build("attach/server.c", "-l:libjemalloc_pic.a", "-lm")) as process:
        for flags in [("--record", "heap,calls", "--functions", "malloc,work"), ()] * 2:
            recording = record_orders(work, process, "work", flags=flags)
            assert report("heap", recording)["totals"]["allocations"] == 1000
            assert not flags or counts(recording) == {"work": 1, "malloc": 1000}


def test_glob_that_matches_nothing_is_refused(work, callers):
    with serving(callers) as process:
        assert "matches none of its functions" in refusal(work, process.pid, "--functions", "handel")
        assert counts(record_orders(work, process, "serve", flags=("--functions", "handle"))) == {"handle": 100}
