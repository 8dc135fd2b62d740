"""`calls --slowest`, and what `report` leads with, on logs whose times are exact."""
import pytest
from foreign_files import ENTER, ENTER_WITH_ARGUMENTS, EXIT, argument, block, call, function, write_log
from support import libtrace, report

MS = 10**6
REQUEST, PARSE, LOOK_UP, LOAD, REBUILD, HASH, MAIN = range(1, 8)


def request(number, *extra, look_up=200, parse=100):
    return (function(ENTER_WITH_ARGUMENTS, REQUEST, 10) + argument(number) + call(PARSE, parse) +
            call(LOOK_UP, look_up) + b"".join(extra) + function(EXIT, REQUEST, 50))


def requests(slow, count=300):
    return [slow.get(number) or request(number) for number in range(count)]


@pytest.fixture
def log(work):
    """One cause has the 100 slowest calls."""
    slow = {number: request(number, look_up=40 * MS + number) for number in range(1, 300, 3)}
    slow[50] = request(50, call(LOAD, 9 * MS))
    slow[60] = request(60, call(REBUILD, 1000, *[call(HASH, 5000)] * 1000))
    return write_log(work, block(call(MAIN, 10, *requests(slow))))


def causes(result):
    return [(cause["kind"], cause["function"], cause["calls"], cause["slowest"]["arguments"][0]["value"])
            for cause in result["causes"]]


def test_each_cause_is_named_though_one_has_the_slowest_calls(log):
    result = report("calls", log, "--slowest", "#1")
    assert causes(result) == [("own_time", "#3", 100, 298), ("own_time", "#4", 1, 50), ("callees", "#5", 1, 60)]
    assert result["causes"][1]["lost_ns"] == pytest.approx(9 * MS, abs=5)
    assert [row["arguments"][0]["value"] for row in result["slowest"]] == [*range(298, 238, -3), 50, 60]
    screen = "\n".join(libtrace("calls", log, "--slowest", "#1", env={"COLUMNS": 80}).stdout.splitlines()[:15])
    assert all(words in screen for words in ("#1(298)", "#1(50)", "#1(60)", "1,000 calls of #6", "calls,libcalls"))


def test_call_stands_beside_the_median_call(log):
    rebuilt = report("calls", log, "--slowest", "#1")["slowest"][-1]
    assert [rebuilt[field] for field in ("tid", "duration_ns", "result", "waited_for")] == [1, 5001350, None, None]
    assert [(step["function"], step["duration_ns"]) for step in rebuilt["path"]] == [
        ("#1", 5001350), ("#5", 5001000), ("#6", 5000000)]
    assert [(row["depth"], row["function"], row["calls"], row["median"] and row["median"]["duration_ns"])
            for row in rebuilt["subtree"]] == [(0, "#1", 1, 350), (1, "#5", 1, None), (2, "#6", 1000, None),
                                               (1, "#3", 1, 200)]


def test_top_and_the_window_choose_the_calls(log):
    def numbers(*flags):
        return [row["arguments"][0]["value"] for row in report("calls", log, "--slowest", "#1", *flags)["slowest"]]
    assert numbers("--top", "2") == [298, 295]
    assert len(numbers("--top", "0")) == 300
    assert numbers("--top", "2", "--to", "50ms") == [4, 1]


def test_cause_is_what_differs_from_the_median_and_not_what_is_largest(work):
    log = write_log(work, block(*(request(number, look_up=10 * MS, parse=5 * MS if number == 7 else 100)
                                  for number in range(20))))
    result = report("calls", log, "--slowest", "#1")
    assert result["causes"] == []
    assert (result["slowest"][0]["cause"]["function"], result["slowest"][0]["path"][1]["function"]) == ("#2", "#3")


def test_one_slow_call_among_many_of_a_callee_is_followed(work):
    batch = call(REBUILD, 10, *[call(HASH, 100)] * 50, call(HASH, 10, call(LOAD, 9 * MS)))
    log = write_log(work, block(*requests({9: request(9, batch)})))
    assert causes(report("calls", log, "--slowest", "#1")) == [("own_time", "#4", 1, 9)]


def test_a_delay_counts_once_where_the_chosen_functions_nest(work):
    log = write_log(work, block(*requests({9: request(9, call(REBUILD, 10, call(LOAD, 9 * MS)))})))
    assert [cause["calls"] for cause in report("calls", log, "--slowest", "#[15]")["causes"]] == [1]


def test_recursion_is_part_of_the_outermost_call(work):
    def walk(leaf):
        return call(1, 1000, *[call(1, leaf)] * 9)
    result = report("calls", write_log(work, block(*[walk(10)] * 9, walk(10000))), "--slowest", "#1")
    assert [row["duration_ns"] for row in result["slowest"]] == [91000] + [1090] * 9
    assert result["medians"] == [{"function": "#1", "median_ns": pytest.approx(1090, rel=0.01), "slow_calls": 1}]


def test_call_that_is_still_open_is_at_least_that_slow(work):
    log = write_log(work, block(*requests({}), function(ENTER, REQUEST, 10), call(LOAD, 9 * MS)))
    assert report("calls", log, "--slowest", "#1")["slowest"][0]["ended"] == "open"
    assert "took at least 9.00 ms" in libtrace("calls", log, "--slowest", "#1").stdout


def test_function_with_one_call_has_no_median(log):
    result = report("calls", log, "--slowest", "#7")
    assert result["medians"][0]["median_ns"] is None and result["slowest"][0]["subtree"][0]["median"] is None


def test_report_leads_with_the_function_and_the_command_that_explains_it(log):
    result = report("report", log)
    assert (result["outlier"]["function"], result["outlier"]["slow_calls"]) == ("#1", 102)
    assert result["next"][0] == f"libtrace calls {log} --slowest '#1'"
    assert libtrace("report", log).stdout.split("\n\n")[1].startswith("Slow calls: #1 took up to 40.0 ms")


@pytest.mark.parametrize("body", [
    requests({0: request(0, call(LOAD, 90 * MS))}),
    [call(LOAD, 100), call(LOAD, 90 * MS), *[call(LOAD, 100)] * 20, *requests({})],
    [call(REBUILD, 10, request(0), request(1)), *requests({0: request(0, look_up=90 * MS)})],
    [request(number, look_up=(5 + number % 9) * MS) for number in range(300)],
], ids=["first call", "only at the start", "first by its path", "always slow"])
def test_report_is_not_fooled(work, body):
    assert report("report", write_log(work, block(call(MAIN, 10, *body))))["outlier"] is None


@pytest.mark.parametrize("flags, message", [
    (["--slowest", "nothing"], "no call of 'nothing'"), (["--waits"], "--record calls,libcalls"),
    (["--function", "#1"], "goes with --replay"), (["--slowest", "#1", "--tree"], "different views")])
def test_wrong_usage_is_explained(log, flags, message):
    assert message in libtrace("calls", log, *flags, status=2).stderr
