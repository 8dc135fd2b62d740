"""A server with three planted causes of slow requests, as a user records and reads it.

On a loaded machine any request may be slower than the planted ones, so these tests ask which causes are
named, and never for their order or their number."""
import json
import re

import pytest
from support import libtrace, report

LOCKED = range(5000, 200000, 10000)
MISSED = (70001, 140002)
REBUILT = 123456
RING_REQUESTS = 400000
FIRST_SCREEN = 25


@pytest.fixture(scope="module")
def server(module_work):
    return module_work.build("calls/slow_requests.c", "-O2")


@pytest.fixture(scope="module")
def whole(module_work, server):
    return module_work.record(server, record="calls,libcalls,heap", arguments="handle_request")


@pytest.fixture(scope="module")
def ring(module_work, server):
    """It keeps only so many calls, and preempted ones compete for the places."""
    return module_work.record([server, RING_REQUESTS, 400], record="calls,libcalls", arguments="handle_request",
                              keep_slowest="handle_request", max_size="1M")


def request_id(call):
    (argument,) = call["arguments"]
    assert argument["name"] == "id" and call["result"] == argument["value"] % 7
    return argument["value"]


def through(calls, function):
    return [call for call in calls if function in [step["function"] for step in call["subtree"]]]


@pytest.mark.parametrize("name", ["whole", "ring"])
def test_one_command_names_each_cause_with_its_request(request, name):
    recording = request.getfixturevalue(name)
    calls = report("calls", recording, "--slowest", "handle_request", complete=None)["slowest"]
    locked = [call for call in calls if call["waited_for"]]
    assert locked and all(request_id(call) in LOCKED for call in locked)
    assert {(call["wait"]["lock"]["name"], call["waited_for"]["function"], call["waited_for"]["thread_name"])
            for call in locked} == {("table_lock", "compact_table", "janitor")}
    assert all(call["waited_for"]["tid"] != call["tid"] for call in locked)
    assert {request_id(call) for call in through(calls, "read") if call["cause"]["kind"] == "io"} & set(MISSED)
    assert [request_id(call) for call in through(calls, "rebuild_cache")] == [REBUILT]

    text = libtrace("calls", recording, "--slowest", "handle_request", env={"COLUMNS": 120}).stdout
    screen = "\n".join(text.splitlines()[:FIRST_SCREEN])
    assert re.search(r"table_lock in look_up.*\n.*\(id=\d*5000\).*\n.*\(janitor\) in compact_table", screen)
    assert re.search(r"I/O in load_record > read.*\n.*\(id=(70001|140002)\)", screen)
    assert re.search(rf"rebuild_cache.*\n.*\(id={REBUILT}\)", screen)


def test_ring_has_gone_round_past_the_planted_requests(ring):
    replay = report("calls", ring, "--replay", "--function", "handle_request", "--depth", "1", complete=None)["replay"]
    assert len(replay) < RING_REQUESTS / 5
    assert sum(file.stat().st_size for file in ring.rglob("*.trace")) <= 1 << 20


def test_rebuilt_cache_shows_its_allocations(whole):
    (call,) = through(report("calls", whole, "--slowest", "handle_request")["slowest"], "rebuild_cache")
    (part,) = (row for row in call["subtree"] if row["function"] == "rebuild_cache")
    assert (part["allocations"], part["bytes"], part["median"]) == (2000, 128000, None)


@pytest.mark.parametrize("name", ["whole", "ring"])
def test_report_leads_with_the_requests(request, name):
    assert report("report", request.getfixturevalue(name), complete=None)["outlier"]["function"] == "handle_request"


def test_report_says_why_the_time_lost_may_be_less_than_the_slowest_call(whole):
    assert ", not counting preemption." in libtrace("report", whole).stdout


def test_report_ranks_work_and_only_names_the_idle_waits(whole):
    table, idle = libtrace("report", whole).stdout.split("Left out, as loops wait there for work: ")
    assert ("poll" in idle or "sem_wait" in idle) and not {"poll", "sem_wait"} & set(table.split())
    assert "sem_wait" in libtrace("calls", whole, "--top", "0").stdout


def test_waits_that_delayed_requests_are_apart_from_the_idle_loops(whole):
    result = report("calls", whole, "--waits")
    delaying = {(row["lock_name"] or row["function"], row["caller"]): row for row in result["waits"]}
    lock = delaying["table_lock", "look_up"]
    assert (lock["waits"], lock["waited_for"]["function"]) == (20, "compact_table") and lock["total_ns"] >= 20 * 39e6
    assert delaying["read", "load_record"]["waits"] == 2
    assert {("poll", "wait_for_request"), ("sem_wait", "janitor")} <= {
        (row["function"], row["caller"]) for row in result["idle_waits"]}


def test_replay_and_timeline_show_arguments_results_and_waits(whole):
    text = libtrace("calls", whole, "--replay", "--function", "handle_request", "--min-time", "20ms").stdout
    assert "handle_request(id=5000) {" in text and "} handle_request = 2" in text
    assert len(re.findall(r"lock \[.* waiting for table_lock, held .*\(janitor\) in compact_table", text)) == 20
    events = json.loads(libtrace("export", whole, "--format", "perfetto", "--min-time", "20ms", "-o", "-").stdout)
    facts = [event["args"] for event in events["traceEvents"] if event["ph"] == "E" and "args" in event]
    assert any(fact.get("arguments") == [{"name": "id", "value": 70001}] and fact["result"] == 1 for fact in facts)
    assert sum((fact.get("waited_for") or {}).get("function") == "compact_table" for fact in facts) == 20
    assert sum(event["ph"] == "f" for event in events["traceEvents"]) == 20


def test_without_library_calls_the_causes_are_guessed_and_the_flag_is_named(work, server):
    recording = work.record(server, record="calls")
    causes = report("calls", recording, "--slowest", "handle_request")["causes"]
    guesses = {cause["function"]: cause["may_wait_in"] for cause in causes if cause["kind"] == "own_time"}
    assert (guesses["look_up"], guesses["load_record"]) == ("pthread_mutex_lock", "read")
    assert "--record calls,libcalls" in libtrace("calls", recording, "--slowest", "handle_request").stdout
    assert report("report", recording)["outlier"]["function"] == "handle_request"
