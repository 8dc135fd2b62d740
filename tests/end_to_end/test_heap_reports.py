"""The heap's rankings, narrowing and checks, `report` and `top`, on programs with known answers."""
import json
import os
import pty
import re
import subprocess

import pytest
from support import COMMAND, TIMEOUT, environment, libtrace, line_of, recording_environment, report, words

SERVER = "reports/server.c"
RANKINGS = "reports/rankings.c"
CLAIMS = re.compile("(?<!--record )leak|grow|grew", re.IGNORECASE)


@pytest.fixture(scope="module")
def server(module_work):
    return module_work.build(SERVER, "-O2")


@pytest.fixture(scope="module")
def leaky(module_work, server):
    return module_work.record([server, 40000, "leak"])


@pytest.fixture(scope="module")
def rankings(module_work):
    return module_work.build(RANKINGS)


@pytest.fixture(scope="module")
def ranked(module_work, rankings):
    return module_work.record(rankings)


def lines(result):
    return [row["frames"][0]["line"] for row in result["rows"]]


def row_at(result, source, marker):
    (row,) = (row for row in result["rows"] if row["frames"][0]["line"] == line_of(source, marker))
    return row


def growing_lines(recording, *flags):
    rows = report("heap", recording, "--sort", "growth", *flags)["rows"]
    return [row["frames"][0]["line"] for row in rows if row["growth"]]


def findings(recording):
    return {finding["kind"]: finding for finding in reversed(report("report", recording)["heap"]["findings"])}


def test_a_small_leak_through_two_wrappers_ranks_first_by_growth(leaky):
    result = report("heap", leaky, "--sort", "growth")
    first = result["rows"][0]
    assert first["frames"][0]["line"] == line_of(SERVER, "the leak */")
    assert first["live_bytes"] == 40000 // 25 * 48 < result["totals"]["live_bytes"] / 100
    assert [row["growth"] for row in result["rows"][1:]] == [0] * (len(result["rows"]) - 1)
    assert {(entry["function"], entry["reason"]) for entry in result["folded"]} == {
        ("obtain", "evidence"), ("fresh", "evidence")}


def test_ranking_by_growth_spares_the_rows_that_hold_nothing(leaky):
    rows = report("heap", leaky, "--sort", "growth")["rows"]
    empty = sum(row["live_bytes"] == 0 for row in rows)
    assert empty > 0 and f"{empty} more row" in libtrace("heap", leaky, "--sort", "growth").stdout
    assert "more row" not in libtrace("heap", leaky, "--sort", "growth", "--top", "0").stdout


def test_report_leads_with_the_growing_line_and_fits_one_screen(leaky):
    screen = libtrace("report", leaky.name, cwd=leaky.parent, env={"COLUMNS": 100}).stdout.splitlines()
    start = next(index for index, line in enumerate(screen) if line.startswith("Keeps growing"))
    assert "exit 0" in screen[1] and start == 3
    assert f"server.c:{line_of(SERVER, 'the leak */')} in take_note" in screen[start + 1]
    assert len(screen) <= 24 and max(map(len, screen)) <= 100
    for line in screen[screen.index("Next:") + 1:]:
        libtrace(*line.split("#")[0].split()[1:], cwd=leaky.parent)


@pytest.mark.parametrize("arguments", ["40000", "40000 tidy", "40000 random", "12000 paced", "2000", "60000 idle"])
def test_growth_is_claimed_with_the_leak_and_not_without(work, server, arguments):
    assert growing_lines(work.record([server, *arguments.split(), "leak"])) == [line_of(SERVER, "the leak */")]
    sound = work.record([server, *arguments.split()])
    assert not CLAIMS.search(libtrace("report", sound.name, cwd=work.path).stdout.partition("\n")[2])


@pytest.mark.parametrize("source, flags", [("reports/sessions.cc", []), ("reports/sessions.cc", ["-O2"]),
                                           ("reports/history.rs", ["-O"])])
def test_a_leak_in_standard_containers_is_found_at_the_users_line(work, source, flags):
    program = work.build(source, *flags)
    assert growing_lines(work.record([program, 12000, "leak"])) == [line_of(source, "the leak")]
    sound = work.record([program, 12000])
    assert not growing_lines(sound) and report("heap", sound)["totals"]["leaked_bytes"] == 0
    if source.endswith(".rs"):
        assert growing_lines(work.record([program, 12000, "index"])) == [line_of(source, "the index")]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_wrappers_with_no_telling_signature_are_folded(work, level):
    source = "reports/outlets.c"
    result = report("heap", work.record(work.build(source, level)))
    kept = {row["frames"][0]["line"] for row in result["rows"] if row["live_bytes"]}
    assert kept == {line_of(source, marker) for marker in ("the record", "the log", "the session", "its own block")}


def test_a_start_up_followed_by_a_rest_is_no_growth(work):
    script = "import time; start = time.time(); import asyncio, unittest; time.sleep(2 * (time.time() - start))"
    assert not growing_lines(work.record(["/usr/bin/python3", "-c", script]))


def test_setting_up_a_locale_is_no_growth(work):
    assert not growing_lines(work.record(["sort", "/dev/null"], env={"LC_ALL": "C.UTF-8"}))


def test_wrappers_are_found_without_debug_information(work):
    recording = work.record([work.build(SERVER, "-O1", "-g0"), 20000, "leak"])
    assert report("heap", recording, "--sort", "growth")["rows"][0]["frames"][0]["function"] == "take_note"


def test_any_ranking_points_to_the_growing_line(leaky):
    assert f"server.c:{line_of(SERVER, 'the leak */')} in take_note keeps growing" in libtrace("heap", leaky).stdout


def test_folding_can_be_turned_off_and_extended(leaky):
    assert growing_lines(leaky, "--no-fold") == [line_of(SERVER, "the inner wrapper")]
    assert growing_lines(leaky, "--wrapper", "take_*") == [line_of(SERVER, "the leak's caller")]
    assert "Folded into their callers: obtain, fresh." in libtrace("heap", leaky).stdout


def test_only_the_wrappers_of_the_rows_shown_are_named(work):
    (work.path / "two.c").write_text("""#include <stdlib.h>
        void *large(size_t size) { return malloc(size); }
        void *small(size_t size) { return malloc(size); }
        int main(void) {
            large(9000);
            small(10);
        }""")
    recording = work.record(work.build(work.path / "two.c"))
    flags = "--wrapper", "large", "--wrapper", "small"
    assert "Folded into their callers: large. " in libtrace("heap", recording, *flags, "--top", 1).stdout
    assert re.search("callers: (large, small|small, large). ", libtrace("heap", recording, *flags).stdout)


def test_growth_spans_a_rings_summaries(work, server):
    recording = work.record([server, 400000, "leak", "small"], max_size="4M")
    result = report("heap", recording, "--sort", "growth")
    first = result["rows"][0]
    assert result["events_from_ns"] > 0 and not result["estimated"]
    assert (first["frames"][0]["line"], first["live_bytes"]) == (line_of(SERVER, "the leak */"), 400000 // 25 * 48)
    assert first["growth_bytes"] > first["live_bytes"] * 0.8
    assert "single events from" in libtrace("heap", recording).stdout


@pytest.mark.parametrize("how, peak", [("overlap", 100_000_000), ("turns", 50_000_000)])
def test_the_peak_of_a_tree_is_its_true_combined_peak(work, how, peak):
    result = report("heap", work.record([work.build("reports/children.c"), how]), "--by", "process")
    assert (result["totals"]["peak_bytes"], result["totals"]["live_bytes"]) == (peak, 100_000_000)
    assert sum(row["peak"] for row in result["rows"]) == peak
    assert len({row["pid"] for row in result["rows"]}) == 2


@pytest.mark.parametrize("sort, marker, value", [
    ("peak", "the peak", 1_000_000), ("live", "the leak", 5000), ("bytes", "the temporaries", 2_800_000),
    ("allocations", "the pairs", 1000), ("temporary", "the temporaries", 700)])
def test_each_ranking_has_its_own_first_line(ranked, sort, marker, value):
    (row,) = report("heap", ranked, "--sort", sort, "--top", 1)["rows"]
    assert (row["frames"][0]["line"], row[sort]) == (line_of(RANKINGS, marker), value)


def test_a_block_that_outlives_the_next_allocation_is_no_temporary(ranked):
    assert row_at(report("heap", ranked), RANKINGS, "the pairs")["temporary"] == 500


@pytest.mark.parametrize("grouping", ["line", "function", "module", "stack", "thread", "process"])
def test_every_grouping_adds_up_to_the_totals(ranked, grouping):
    result = report("heap", ranked, "--by", grouping)
    for field in ("allocations", "bytes", "live_bytes", "peak_bytes"):
        assert sum(row[field] for row in result["rows"]) == result["totals"][field]
    assert "live at the end" in libtrace("heap", ranked, "--by", grouping).stdout


@pytest.mark.parametrize("flags, markers", [
    (["--from", "pairs", "--to", "leaks"], ["the pairs"]),
    (["--thread", "work*"], ["the temporaries"]),
    (["--filter", "make_p*", "--min-size", "2"], ["the peak", "the pairs"]),
    (["--filter", f"rankings.c:{line_of(RANKINGS, 'the copy')}"], ["the copy"]),
    (["--min-size", "100K"], ["the peak"])])
def test_narrowing_leaves_only_what_was_asked_for(ranked, flags, markers):
    assert lines(report("heap", ranked, *flags)) == [line_of(RANKINGS, marker) for marker in markers]


@pytest.mark.parametrize("flags, message", [
    (["--from", "pair"], "Did you mean 'pairs'"), (["--from", "2h"], "after the recording's end"),
    (["--from", "leaks", "--to", "pairs"], "after --from"), (["--thread", "nobody"], "no thread"),
    (["--fail-if", "live>1"], "live_bytes"), (["--suppress", "/nonexistent"], "/nonexistent"),
    (["--mappings"], "LIBTRACE_RECORD=mappings"), (["--format", "memprof", "--json"], "--json")])
def test_a_wrong_request_gets_one_line(ranked, flags, message):
    done = libtrace("heap", ranked, *flags, status=2)
    assert message in done.stderr and done.stderr.count("\n") == 1 and not done.stdout


def test_a_filter_that_leaves_nothing_says_so(ranked):
    assert "'*part*'" in libtrace("heap", ranked, "--filter", "make_p").stdout


def test_a_function_is_named_with_or_without_its_scopes(work):
    recording = work.record([work.build("reports/sessions.cc"), 100])
    counts = [report("heap", recording, "--filter", glob)["totals"]["allocations"]
              for glob in ("std::vector<>::vector", "vector<>::vector", "vector", "ector")]
    assert counts[0] == counts[1] == counts[2] > counts[3] == 0


def test_findings_fit_a_narrow_terminal(leaky):
    screen = libtrace("report", leaky, env={"COLUMNS": 40}).stdout.partition("\n\n")[2].partition("Next:")[0]
    assert max(map(len, screen.splitlines())) <= 40


def test_a_narrow_terminal_keeps_a_rows_mark(ranked):
    assert "[runtime]" in libtrace("heap", ranked, env={"COLUMNS": 80}).stdout


def test_trees_run_from_main_and_from_the_allocating_line(ranked):
    def path(flag):
        return [(node["depth"], node["function"]) for node in report("heap", ranked, flag)["tree"]]
    assert path("--tree") == [(0, "main"), (1, "make_peak")]
    assert path("--bottom-up") == [(0, "make_peak"), (1, "main")]
    assert re.search(r"977 KiB .* make_peak", libtrace("heap", ranked, "--tree").stdout)


def test_histograms_and_the_chart_agree_with_the_totals(ranked):
    result = report("heap", ranked, "--histogram", "--chart")
    totals = result["totals"]
    assert {"up_to_bytes": 1 << 20, "allocations": 1, "bytes": 1_000_000} in result["sizes"]
    assert sum(bucket["allocations"] for bucket in result["lifetimes"]) == totals["allocations"] - totals["live_blocks"]
    assert max(part["peak_bytes"] for part in result["timeline"]) == totals["peak_bytes"]
    text = libtrace("heap", ranked, "--histogram", "--chart", env={"COLUMNS": 70}).stdout
    assert "█" in text and "freed within" in text and max(map(len, text.splitlines())) <= 70


def test_what_the_runtime_keeps_is_marked_and_no_leak(ranked):
    totals = report("heap", ranked)["totals"]
    assert totals["runtime_bytes"] > 0 and totals["leaked_bytes"] == 5000 + len("copied") + 1 + 300
    assert "[kept by the runtime]" in libtrace("heap", ranked).stdout
    assert findings(ranked)["unfreed"]["frames"][0]["line"] == line_of(RANKINGS, "the leak")


def test_what_was_held_at_exec_is_marked_and_no_leak(work, rankings):
    recording = work.record([rankings, "/bin/true"])
    totals = report("heap", recording)["totals"]
    assert totals["handed_over_bytes"] > 5000 and totals["leaked_bytes"] == 0
    assert "unfreed" not in findings(recording)


def test_a_pools_blocks_are_marked(ranked):
    row = row_at(report("heap", ranked), RANKINGS, "the pool")
    assert row["pool"] and row["live_bytes"] == 300


def test_a_limit_fails_until_the_leak_is_suppressed(work, ranked):
    assert "leaked_bytes is 5,307" in libtrace("heap", ranked, "--fail-if", "leaked_bytes>1K", status=1).stderr
    known = work.path / "known.supp"
    known.write_bytes(b"\xef\xbb\xbf# accepted\r\nleak:^make_l*k$")
    flags = ["--suppress", known, "--fail-if", "leaked_bytes>1K"]
    assert report("heap", ranked, *flags)["totals"]["suppressed_bytes"] == 5000
    assert "Suppressed: 4.88 KiB" in libtrace("heap", ranked, *flags).stdout


def test_suppressions_may_come_through_a_pipe(ranked):
    totals = report("heap", ranked, "--suppress", "/dev/stdin", input=b"leak:make_leak\n")["totals"]
    assert totals["suppressed_bytes"] == 5000


def test_a_suppressed_leak_does_not_grow(work, leaky):
    known = work.path / "known.supp"
    known.write_text("leak:take_note\n")
    libtrace("heap", leaky, "--fail-if", "growth>0", status=1)
    libtrace("heap", leaky, "--fail-if", "growth>0", "--suppress", known)


def test_memprof_format_names_native_lines(ranked):
    text = libtrace("heap", ranked, "--format", "memprof").stdout
    place = rf"make_leak at @\S*rankings.c:{line_of(RANKINGS, 'the leak')}"
    assert re.search(rf"^{place}: 1 events\t\+5000B\t-0B$", text, re.MULTILINE)
    assert re.search(rf"HEAP SUMMARY:\n{place} holds 5000B: 1 allocs, 0 frees\n", text)
    assert re.search(r"^work at .*: 700 events\t\+0B\t-2800000B\n\tOverrides:\n\t\twork at ", text, re.MULTILINE)


def test_sampled_figures_are_called_estimates_and_lie_near_the_truth(work, server, leaky):
    truth = report("heap", leaky)["totals"]
    recording = work.record([server, 40000, "leak"], sample="64K")
    result = report("heap", recording)
    assert result["estimated"] and result["totals"]["temporary"] is None
    for field in ("allocations", "bytes", "live_bytes"):
        assert abs(result["totals"][field] - truth[field]) < 3 * result["totals"]["margins"][field] < truth[field]
    assert "estimates" in libtrace("report", recording).stdout
    assert "LIBTRACE_SAMPLE" in libtrace("heap", recording, "--sort", "temporary", status=2).stderr


def test_most_sampled_runs_lie_within_their_margins(work, server):
    """About 6 runs in 100 lie outside, and chance makes that 23 once in tens of millions."""
    truth = report("heap", work.record([server, 2000]), "--by", "process")["totals"]
    runs = [report("heap", work.record([server, 2000], sample="16K"), "--by", "process")["totals"] for _ in range(100)]
    for field in ("allocations", "bytes", "live_bytes"):
        assert sum(abs(run[field] - truth[field]) <= run["margins"][field] for run in runs) >= 78
        assert sum(run[field] for run in runs) / len(runs) == pytest.approx(truth[field], rel=0.15)


def test_report_tells_fragmentation_from_mapped_memory(work, leaky):
    program = work.build("reports/memory.c")
    assert "fragmentation" in findings(work.record([program, "fragment"]))["resident"]["text"]
    mapped = work.record([program, "map"], record="heap,mappings")
    assert "MiB of anonymous mappings" in findings(mapped)["resident"]["text"]
    row = row_at(report("heap", mapped, "--mappings"), "reports/memory.c", "mapped */")
    assert (row["bytes"], row["live_bytes"], row["live_blocks"]) == (80 << 20, 60 << 20, 2)
    assert "resident" not in findings(leaky)


@pytest.fixture
def serving(work, server):
    recording = work.new_recording()
    with subprocess.Popen(words([server, 20000, "leak", "wait"]), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          env=environment(recording_environment(recording))) as process:
        assert process.stdout.readline() == b"serving\n"
        yield recording


def test_top_follows_a_running_program(serving):
    output = libtrace("top", serving, "--json", "--count", 2, "--interval", "300ms").stdout
    first, second = map(json.loads, output.splitlines())
    assert second["time_ns"] > first["time_ns"] and second["totals"]["allocations"] >= first["totals"]["allocations"]
    assert second["rows"][0]["frames"][0]["line"] == line_of(SERVER, "the leak */")
    assert "Still running" in libtrace("report", serving).stdout


def test_top_on_a_terminal_ends_at_q(serving):
    pid, terminal = pty.fork()
    if pid == 0:
        os.execve(COMMAND, words([COMMAND, "top", serving, "--interval", f"{TIMEOUT}s"]), environment())
    screen = b""
    while b"take_note" not in screen:
        screen += os.read(terminal, 65536)
    os.write(terminal, b"q\n")
    assert os.waitpid(pid, 0)[1] == 0 and b"allocations/s" in screen
    os.close(terminal)


def test_top_ends_with_the_program(leaky):
    assert libtrace("top", leaky, "--count", 0).stdout.count("allocations/s") == 1
