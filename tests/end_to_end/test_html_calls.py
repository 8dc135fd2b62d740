"""The page's views of calls: functions and their callers, the slowest calls, and waits."""
import pytest
from html_support import IN_BROWSER, label
from support import libtrace, report

pytestmark = IN_BROWSER


@pytest.fixture(scope="module")
def server(site):
    """Requests 5000 and 15000 wait for a lock."""
    program = site.work.build("calls/slow_requests.c", "-O2", name="server")
    return site.work.record([program, 15001], record="calls,libcalls", arguments="handle_request")


def test_table_has_the_commands_figures(page, site):
    rows = page.open(site.html(site.phases), "calls").table("By function")
    assert [(row["Function"], row["Self"], row["Total"], row["Calls"]) for row in rows] == [
        (label(row), page.duration(row["self_ns"]), page.duration(row["total_ns"]), str(row["calls"]))
        for row in report("calls", site.phases)["rows"]]
    assert "main" in page.texts(".bar")


def test_row_opens_its_callers_and_leads_on_to_theirs(page, site, server):
    page.open(site.html(server), "calls").named("Callers", within="usleep").click()
    rows = page.table(selector=".detail table")
    assert len(rows) > 1 and {(row["Callers"].split()[0], row["Calls"], row["Time"]) for row in rows} == {
        (each["function"], f"{each['calls']:,}", page.duration(each["total_ns"]))
        for each in report("calls", server, "--callers", "usleep")["callers"]}
    page.named("write_table", within="CallersCallsTime").click()
    assert [row["Callers"].split()[0] for row in page.table(selector=".detail table")] == ["compact_table"]


def test_slowest_calls_are_the_commands(page, site, server):
    expected = report("calls", server, "--slowest", "handle_request")["slowest"][:20]
    rows = page.open(site.html(server, "--slowest", "handle_request"), "slow").table("The slowest calls")[:20]
    assert [(row["Call"], row["Took"]) for row in rows] == [
        (f"handle_request(id={call['arguments'][0]['value']}) = {call['result']}", page.duration(call["duration_ns"]))
        for call in expected]
    assert [float(row["At"].split()[0]) for row in rows] == pytest.approx(
        [call["start_ns"] / 1e9 for call in expected], abs=1e-6)
    assert any(text.startswith("Waiting for table_lock in look_up") for text in page.texts(".finding-place"))


def test_timeline_has_the_call_its_wait_and_the_thread_that_held_the_lock(page, site, server):
    (call,) = (call for call in report("calls", server, "--slowest", "handle_request")["slowest"]
               if call["arguments"][0]["value"] == 5000)
    mark = page.open(site.html(server, "--slowest", "handle_request"), "slow").one(".whole [title*='(id=5000)']")
    track, duration = page.one(".whole .track").rect, report("info", server)["duration_ns"]
    assert mark.rect["x"] == pytest.approx(track["x"] + track["width"] * call["start_ns"] / duration, abs=2)
    page.run("arguments[0].click()", mark)

    assert page.texts(".call-detail .lane-name")[:2] == sorted(
        [f"Thread {call['tid']} (server)", f"Thread {call['waited_for']['tid']} (janitor)"],
        key=lambda name: int(name.split()[1]))
    marks = page.texts(".call-detail .mark")
    assert {"handle_request(id=5000) = 2", "holds it in compact_table",
            f"waiting for table_lock: {page.duration(call['wait']['duration_ns'])}"} <= set(marks)
    assert [row["Time"] for row in page.table("The chosen call")] == [
        page.duration(part["duration_ns"]) for part in call["subtree"]]


def test_function_with_recorded_arguments_is_shown_unasked_and_waits_are_the_commands(page, site, server):
    assert "handle_request" in page.open(site.html(server), "slow").texts("select[name=slowest] option")
    (expected,) = (row for row in report("calls", server, "--waits")["waits"] if row["lock_name"] == "table_lock")
    (row,) = (row for row in page.table("Waits that delayed") if row["Lock or call"].startswith("table_lock"))
    assert (row["Total"], row["Waits"]) == (page.duration(expected["total_ns"]), str(expected["waits"]))
    assert any("(janitor) in compact_table" in text for text in page.texts(".table ~ .hint"))


def test_overview_leads_with_the_slow_function_that_report_does(page, site, server):
    outlier = report("report", server)["outlier"]
    lead = page.open(site.html(server)).text(".finding")
    assert label(outlier) in lead and f"It took up to {page.duration(outlier['max_ns'])}" in lead
    assert f"lost {page.duration(outlier['lost_ns'])}, not counting preemption" in lead
    assert page.click("See the causes").text(".summary").startswith(outlier["function"])


def test_slowest_of_an_unknown_function_is_refused(server):
    assert "did you mean 'look_up'" in libtrace("html", server, "--slowest", "lookup", "-o", "-", status=2).stderr


@pytest.fixture(scope="module")
def only_long(site):
    program = site.work.build("calls/slow_requests.c", "-O2", name="long-server")
    return site.work.record([program, 5001], record="calls,libcalls", min_time="20ms", keep_slowest="handle_request")


def test_table_tells_long_calls_from_those_that_were_only_counted(page, site, only_long):
    expected = {row["function"]: row for row in report("calls", only_long, "--top", 0)["rows"]}
    page.open(site.html(only_long), "calls").one(".table input").send_keys("slow_requests.c")
    rows = {row["Function"].split()[0]: row for row in page.table("By function")}
    assert (rows["handle_request"]["Calls"], rows["handle_request"]["Median"]) == ("5,001", "<20.0 ms")
    for name, row in rows.items():
        own = expected[name]
        assert row["Long calls"] == f"{own['calls'] - own['short_calls']:,}"
        assert row["Total"] == (page.duration(own["total_ns"]) if own["total_ns"] else "-")
    assert "Calls under 20.0 ms were only counted" in page.text("main")


def test_counts_that_lack_the_short_calls_are_not_headed_calls(page, site, only_long):
    tables = [page.open(site.html(only_long)).table("Busiest threads"),
              page.tab("Slow calls").table("The chosen call")]
    page.tab("Calls").named("Callers", within="handle_request").click()
    for first, *_ in [*tables, page.table(selector=".detail table")]:
        assert "Long calls" in first and "Calls" not in first
