"""The page of a process tree: who holds the memory, and narrowing every view to a process or a thread."""
import pytest
from html_support import IN_BROWSER, label
from selenium.webdriver.support.select import Select
from support import FIXTURES, line_of, report

pytestmark = IN_BROWSER

FAMILY = "html/family.c"


@pytest.fixture(scope="module")
def pids(site):
    """The parent, the child that swells, and the child that shelves."""
    return [process["pid"] for process in report("info", site.family)["processes"]]


def test_table_has_each_process_with_its_own_memory(page, site, pids):
    rows = page.open(site.html(site.family)).table("Processes")
    assert [(int(row["Process"]), row["Peak"]) for row in rows[:2]] == [(pids[1], "40.0 MiB"), (pids[2], "3.00 MiB")]
    for row in rows:
        own = report("heap", site.family, "--pid", row["Process"])
        assert (row["Peak"], row["Live"], row["Resident"]) == (
            page.size(own["totals"]["peak_bytes"]), page.size(own["totals"]["live_bytes"]),
            page.size(own["resident"]["highest"]["resident_bytes"]) if "resident" in own else "")
    assert page.tiles()["Peak heap"][1] == "all processes together"


def test_process_narrows_every_view(page, site, pids):
    own = [site.family, "--pid", pids[2]]
    page.open(site.html(site.family)).all("td.names button")[1].click()
    assert page.settings() == {"process": str(pids[2])}
    assert page.tiles()["Peak heap"] == ("3.00 MiB", f"in process {pids[2]}")
    page.driver.refresh()

    assert [(row["Location"], row["Live"]) for row in page.tab("Heap").table("By line")] == [
        (label(row["frames"][0]), page.size(row["live_bytes"]))
        for row in report("heap", *own, "--sort", "peak")["rows"]]
    assert {row["Function"].split()[0]: row["Calls"] for row in page.tab("Calls").table("By function")} == {
        row["function"]: str(row["calls"]) for row in report("calls", *own)["rows"]}
    totals = report("coverage", *own)["totals"]
    assert page.tab("Coverage").tiles()["Lines run"][1] == f"{totals['lines_run']} of {totals['lines']}"
    assert totals["lines_run"] < report("coverage", site.family)["totals"]["lines_run"]


def test_childs_blocks_are_held_through_its_parents(page, site, pids):
    totals = report("leaks", site.family, "--pid", pids[2])["totals"]
    tiles = page.open(site.html(site.family), f"leaks?process={pids[2]}").tiles()
    assert totals["lost_bytes"] == 77 and (tiles["Lost"][0], tiles["Held"][0]) == ("77 B", "3.00 MiB")
    (row,) = page.table("Held")
    assert row["Held by"] == f"global shelffamily.c:{line_of(FAMILY, '/* the shelf */')}"
    assert page.open(site.html(site.family), f"leaks?process={pids[1]}").tiles()["Lost"][0] == "0 B"


def test_thread_narrows_the_heap_and_calls_and_says_what_it_cannot(page, site, pids):
    picker = Select(page.open(site.html(site.family), "heap").one("select.scope"))
    (name,) = (option.text for option in picker.options if "helper" in option.text)
    picker.select_by_index([option.text for option in picker.options].index(name))
    tid = page.settings()["thread"]
    (row,), (expected,) = page.table("By line"), report("heap", site.family, "--thread", tid)["rows"]
    assert (row["Location"], row["Bytes"]) == (label(expected["frames"][0]), "4.88 KiB")
    assert [row["Function"].split()[0] for row in page.tab("Calls").table("By function")] == ["help"]
    assert page.tab("Coverage").text(".banner").startswith(f"This is process {pids[0]}.")


def test_page_of_one_pid_does_not_speak_of_all_processes(page, site, pids):
    page.open(site.html(site.family, "--pid", pids[1]))
    assert page.tiles()["Peak heap"][0] == "40.0 MiB" and "processes" not in page.text(".panel")
    assert page.text(".banner") == f"Narrowed by --pid {pids[1]}"


def test_ring_that_cannot_tell_threads_apart_is_incomplete_only_for_a_thread(page, site):
    recording = FIXTURES / "version-1/ring"
    assert report("calls", recording)["complete"]
    picker = Select(page.open(site.html(recording), "calls").one("select.scope"))
    assert page.all(".banner.bad") == []
    picker.select_by_index(next(index for index, option in enumerate(picker.options) if "Thread" in option.text))
    assert page.text(".banner.bad").startswith("Incomplete for thread")


def test_held_growth_leads_the_leaks_and_names_its_process(page, site):
    source = "html/workers.c"
    recording = site.work.record(site.work.build(source), record="leaks")
    pid, place = str(report("info", recording)["processes"][2]["pid"]), f"workers.c:{line_of(source, 'remembered')}"
    assert page.open(site.html(recording)).texts(".seen-in") == [f"Seen in process {pid}"]
    assert page.tab("Leaks").texts(".finding-place") == [f"serve {place}", "No block is lost"]
    assert "9.77 MiB in 20,000 blocks" in page.text(".finding.warning") and not page.all(".finding.good")
    assert page.click(pid).settings() == {"process": pid} and not page.all(".seen-in")

    # Under Live all of the frame's weight is on one line, and under Bytes it is not.
    for measure, shown in (("live", place), ("bytes", "workers.c")):
        page.open(site.html(recording), f"heap?measure={measure}")
        assert page.named("serve").get_attribute("data-place") == shown
