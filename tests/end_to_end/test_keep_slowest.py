"""--keep-slowest: a ring keeps its slowest calls whole, and counts nothing twice."""
import contextlib
import re

import pytest
from running import started, tell
from support import libtrace, report

LIMIT = 256 << 10
KEEPING = {"record": "calls,heap", "max_size": LIMIT, "keep_slowest": "request", "arguments": "request"}


@pytest.fixture(scope="module")
def program(module_work):
    return module_work.build("ring/rare_calls.c")


@pytest.fixture
def serving(work, program):
    @contextlib.contextmanager
    def serve(**settings):
        recording = work.new_recording()
        with started(program, recording, **KEEPING | settings) as process:
            yield process, recording
    return serve


def slowest(recording, function="request", **options):
    """By id, without the quick ones that the machine happened to hold up."""
    calls = report("calls", recording, "--slowest", function, "--top", "1000", **options)["slowest"]
    by_id = {call["arguments"][0]["value"]: call for call in calls if call["arguments"]}
    return {number: call for number, call in by_id.items() if number}


def path_of(call):
    return [step["function"] for step in call["path"]]


def events_from(recording):
    (process,) = report("info", recording)["processes"]
    return process["events_from_ns"]


def test_slow_calls_outlast_the_ring_while_running_in_a_snapshot_and_after_a_kill(serving, work):
    with serving() as (process, recording):
        tell(process, "quick", "slow 1 30", "quick", "churn", "slow 2 60", "quick", "churn")
        running = slowest(recording)
        libtrace("control", recording, "snapshot", work.path / "copy")
    assert slowest(recording).keys() == slowest(work.path / "copy").keys() == running.keys() == {1, 2}
    for number, call in slowest(recording).items():
        assert (call["result"], path_of(call)[:2]) == (-number, ["request", "nap"])
        assert call["duration_ns"] >= number * 29e6 and call["start_ns"] < events_from(recording)
    assert sum(file.stat().st_size for file in recording.glob("*.trace")) <= LIMIT
    libtrace("verify", recording)
    libtrace("verify", work.path / "copy")


def test_without_the_flag_they_are_dropped(serving):
    with serving(keep_slowest=None) as (process, recording):
        tell(process, "slow 1 30", "churn")
    assert slowest(recording, complete=False) == {}


def test_totals_count_nothing_twice(serving):
    with serving() as (process, recording):
        tell(process, "quick", "slow 1 30", "churn", "slow 2 30", "churn")
    calls = {row["function"]: row["calls"] for row in report("calls", recording, "--top", "0")["rows"]}
    assert (calls["request"], calls["nap"]) == (2002, 2)
    assert sum(calls[name] for name in ("north", "east", "south", "west")) == 4 * (2002 + 2 * 400000)
    rows = report("heap", recording, "--by", "stack", "--top", "0")["rows"]
    assert sum(row["bytes"] for row in rows if any(frame["function"] == "nap" for frame in row["frames"])) == 2 * 1234
    assert "1.21 KiB" in libtrace("calls", recording, "--slowest", "request", "--top", "1000").stdout


def test_a_worse_call_takes_the_place_of_lesser_ones(serving):
    with serving() as (process, recording):
        tell(process, *["quick"] * 40, "churn", "slow 1 200", "churn")
    assert 1 in slowest(recording)


def test_a_reset_begins_the_ranking_again(serving):
    with serving() as (process, recording):
        tell(process, *["slow 1 4"] * 260, "churn")
        libtrace("control", recording, "reset")
        tell(process, "slow 2 1", "churn")
    assert slowest(recording).keys() == {2}


def test_a_call_that_is_larger_than_the_share_keeps_its_ends(serving):
    with serving() as (process, recording):
        tell(process, "quick", "long 1", "churn")
    call = slowest(recording)[1]
    (row,) = (row for row in report("calls", recording, "--top", "0")["rows"] if row["function"] == "request")
    assert (call["result"], path_of(call)) == (-1, ["request", "churn", "(not kept)"])
    assert call["duration_ns"] <= row["max_ns"] * 1.001 and call["path"][2]["duration_ns"] > 0


def test_no_block_ends_between_a_result_and_its_exit(serving):
    with serving() as (process, recording):
        tell(process, "uneven")
    dump = libtrace("dump", recording).stdout
    assert len(re.findall(r"values .* type 1\n +\d+ +exit", dump)) > 100
    assert not re.search(r"values .* type 1\nblock", dump)


def test_a_call_is_kept_before_it_has_ended(serving):
    with serving() as (process, recording):
        tell(process, "stuck 1", "churn", "release", "churn")
    assert slowest(recording)[1]["result"] == -1


def test_calls_are_kept_under_a_filter_that_forbids_reading_the_file(serving):
    with serving() as (process, recording):
        tell(process, "slow 1 30", "sandbox", "slow 2 30", "churn")
    assert slowest(recording).keys() == {1, 2}


def test_min_time_drops_the_arguments_of_short_calls_alone(serving):
    with serving(min_time="20ms", max_size=None, record="calls") as (process, recording):
        tell(process, "quick", "slow 1 30", "quick")
    assert slowest(recording)[1]["result"] == -1
    assert len(report("calls", recording, "--replay", "--top", "10000")["replay"]) < 1000


def test_a_lost_kept_block_is_damage(serving):
    with serving() as (process, recording):
        tell(process, "slow 1 30", "churn")
    (kept, *_) = (block for block in report("dump", recording, "--headers", complete=None)["blocks"]
                  if "kept" in (block["details"] or ""))
    (file,) = recording.glob("*.trace")
    with file.open("r+b") as stream:
        stream.seek(kept["offset"])
        stream.write(b"\0")
    assert "kept blocks" in str(report("calls", recording, "--slowest", "request", complete=False)["problems"])


def test_every_planted_request_and_lock_holder_outlasts_a_ring_with_min_time(work):
    recording = work.record([work.build("calls/slow_requests.c", "-O2"), 400000], record="calls,libcalls",
                            max_size="1M", keep_slowest="handle_request", arguments="handle_request",
                            min_time="50ns")
    calls = slowest(recording, "handle_request")
    locked = [calls[number] for number in range(5000, 200000, 10000)]
    assert {(path_of(call)[1], call["waited_for"]["function"]) for call in locked} == {("look_up", "compact_table")}
    assert [path_of(calls[number])[1] for number in (70001, 140002, 123456)] == ["load_record"] * 2 + ["rebuild_cache"]
    assert calls[195000]["start_ns"] < events_from(recording)
