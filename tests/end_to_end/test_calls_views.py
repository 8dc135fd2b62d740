"""The views of `calls`, on logs whose times are exact."""
import pytest
from foreign_files import ENTER, EXIT, block, call, function, write_log
from support import libtrace, report


@pytest.fixture
def log(work):
    """Thread 1: #1 from 0 to 1000, around #2 (100-400, around #3 and #2) and #3 (500-900). Thread 2: #3."""
    return write_log(work, block(call(1, 100, call(2, 100, call(3, 50, delay=50), call(2, 100), delay=100),
                                      call(3, 400, delay=100))),
                     block(call(3, 7), tid=2, tsc=600))


def figures(result, *fields):
    return {row["function"]: tuple(row[field] for field in fields) for row in result["rows"]}


def test_total_counts_recursion_once_and_self_leaves_out_callees(log):
    result = report("calls", log)
    assert figures(result, "calls", "total_ns", "self_ns") == {
        "#1": (1, 1000, 300), "#2": (2, 300, 250), "#3": (3, 457, 457)}
    assert (result["totals"]["calls"], result["totals"]["self_ns"]) == (6, 1007)


def test_percentiles_are_within_one_percent(work):
    log = write_log(work, block(*(call(1, 1000 * (rank * 37 % 1000 + 1)) for rank in range(1000))))
    (low, median, high, most), = figures(report("calls", log), "min_ns", "median_ns", "p99_ns", "max_ns").values()
    assert (low, most) == (1000, 1000000)
    assert (median, high) == (pytest.approx(500000, rel=0.01), pytest.approx(990000, rel=0.01))


@pytest.mark.parametrize("order, ranked", [("self", "312"), ("total", "132"), ("calls", "321"), ("min", "123"),
                                           ("max", "132"), ("name", "123")])
def test_sort_ranks_rows(log, order, ranked):
    assert "".join(row["function"][1] for row in report("calls", log, "--sort", order)["rows"]) == ranked


def test_window_counts_entries_in_it_and_clips_times(log):
    assert figures(report("calls", log, "--from", "450ns", "--to", "700ns", "--thread", "1"),
                   "calls", "total_ns", "self_ns") == {"#1": (0, 250, 50), "#3": (1, 200, 200)}


def test_tree_folds_direct_recursion_and_can_be_pruned(log):
    def tree(*flags):
        return [(node["depth"], node["function"], node["calls"], node["total_ns"])
                for node in report("calls", log, "--tree", *flags)["tree"]]
    assert tree() == [(0, "#1", 1, 1000), (1, "#3", 1, 400), (1, "#2", 2, 300), (2, "#3", 1, 50), (0, "#3", 1, 7)]
    assert tree("--depth", "1") == [(0, "#1", 1, 1000), (0, "#3", 1, 7)]
    assert tree("--min-time", "301ns") == tree("--top", "2") == tree()[:2]
    assert "3 more paths" in libtrace("calls", log, "--tree", "--top", "2").stdout


def test_callers_share_the_functions_calls_and_time(log):
    edges = report("calls", log, "--callers", "#3")["callers"]
    assert [(edge["function"], edge["calls"], edge["total_ns"]) for edge in edges] == [
        ("#1", 1, 400), ("#2", 1, 50), (None, 1, 7)]
    assert "#3: 3 calls in 457 ns" in libtrace("calls", log, "--callers", "#3").stdout


def test_replay_nests_and_filters(log):
    def replay(*flags):
        lines = libtrace("calls", log, "--replay", "--thread", "1", *flags).stdout.split("\n\n")[0].splitlines()
        return [line[22:].replace(" ", "") for line in lines[2:]]
    assert replay() == ["#1{", "#2{", "50ns#3", "100ns#2", "300ns}#2", "400ns#3", "1.00us}#1"]
    assert replay("--depth", "2") == ["#1{", "300ns#2", "400ns#3", "1.00us}#1"]
    assert replay("--min-time", "350ns") == ["#1{", "400ns#3", "1.00us}#1"]
    assert replay("--function", "#2") == ["#2{", "50ns#3", "100ns#2", "300ns}#2"]
    assert replay("--function", "#[23]", "--depth", "1") == ["300ns#2", "400ns#3"]
    assert replay("--top", "3")[:-1] == ["#1{", "#2{", "50ns#3", "300ns}#2", "1.00us}#1"]
    assert "2 more rows" in libtrace("calls", log, "--replay", "--top", "4").stdout
    assert len(report("calls", log, "--replay")["replay"]) == 6
    assert [(row["function"], row["depth"]) for row in report("calls", log, "--replay", "--top", "2")["replay"]] == [
        ("#2", 1), ("#1", 0)]


def test_replay_shows_one_thread_after_another(log):
    first, second = libtrace("calls", log, "--replay").stdout.split("\n\n")[:2]
    assert [line.split()[1] for line in first.splitlines()[1:]] == ["1:"] + ["1"] * 7
    assert [line.split()[1] for line in second.splitlines()] == ["2:", "2"]


def test_exit_of_an_outer_call_aborts_those_inside(work):
    log = write_log(work, block(function(EXIT, 9, 1), call(1, 5, function(ENTER, 2, 1)), function(ENTER, 3, 1)))
    assert figures(report("calls", log), "calls", "aborted") == {"#1": (1, 0), "#2": (1, 1), "#3": (1, 0)}


def test_text_fits_a_narrow_terminal(log):
    for view in ([], ["--tree"], ["--callers", "#3"], ["--aborted"], ["--sort", "max"]):
        assert max(map(len, libtrace("calls", log, *view, env={"COLUMNS": 80}).stdout.splitlines())) <= 80


@pytest.mark.parametrize("flags, message", [
    (["--tree", "--replay"], "different views"), (["--depth", "2"], "go with"), (["--thread", "99"], "no thread"),
    (["--callers", "nothing"], "no call of 'nothing'"), (["--sort", "bytes"], "heap")])
def test_wrong_usage_is_explained(log, flags, message):
    assert message in libtrace("calls", log, *flags, status=2).stderr
