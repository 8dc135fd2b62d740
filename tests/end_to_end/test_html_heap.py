"""The page's view of the heap: the chart and its ranges, the flame graph, and a line's callers."""
import pytest
from html_support import IN_BROWSER, PHASES, SHOP, label
from selenium.webdriver import ActionChains, Keys
from support import line_of, report

pytestmark = IN_BROWSER

BRIEF = "html/brief_peak.c"


def width(page, name):
    return page.named(name).size["width"]


def test_table_has_the_commands_rows(page, site):
    rows = page.open(site.html(site.shop), "heap").table("By line")
    expected = report("heap", site.shop, "--sort", "peak")["rows"]
    assert [[row[name] for name in ("Peak", "Live", "Bytes", "Allocations", "Temporary")] for row in rows] == [
        [page.size(row["peak_bytes"]), page.size(row["live_bytes"]), page.size(row["bytes"]), f"{row['allocations']:,}",
         f"{row['temporary']:,}"] for row in expected]
    assert rows[0]["Location"] == label(expected[0]["frames"][0])


def test_flame_graph_zooms_searches_and_inverts(page, site):
    whole = width(page.open(site.html(site.phases), "heap"), "all")
    assert width(page, "load_early") == pytest.approx(whole * 300 / 1300, abs=2)
    assert width(page.click("Allocations"), "load_early") == pytest.approx(whole * 300 / 800, abs=2)

    assert width(page.click("load_early"), "load_early") == width(page, "all")
    assert "leak_late" not in page.texts(".bar") and "/* early */" in page.source_line()["text"]
    page.click("Close", "Reset zoom").one("[aria-label='Search frames']").send_keys("LEAK")
    assert page.texts(".match") == ["leak_late"] and page.text(".matched") == "Matched 500, 62.5%"
    page.press("y")
    assert page.text(".matched") == "No frame matches “leaky”."

    assert page.named("main").location["y"] < page.named("leak_late").location["y"]
    assert page.click("Inverted").named("main").location["y"] > page.named("leak_late").location["y"]


@pytest.mark.parametrize("measure, marker", [("live", "-= redeem_coupon"), ("peak", "describe(order"),
                                             ("allocations", "*receipt =")])
def test_frame_opens_the_line_that_weighs_most_in_the_measure(page, site, measure, marker):
    page.open(site.html(site.shop), f"heap?measure={measure}").click("take_order")
    assert page.source_line()["Line"] == str(line_of(SHOP, marker)) and page.source_line()["With callees"]


def test_frame_opens_the_line_that_weighs_most_in_the_range(page, site):
    page.open(site.html(site.phases), "heap?measure=bytes").click("main")
    assert "leak_late(" in page.source_line()["text"]
    timeline = report("heap", site.phases, "--chart")["timeline"]
    late = next(point for point in timeline if point["live_bytes"] > 300 << 10)
    page.open(site.html(site.phases), f"heap?measure=bytes&to={late['time_ns'] - 250_000_000}").click("main")
    assert "load_early(" in page.source_line()["text"]


def test_range_narrows_the_graph_the_table_and_the_gutter(page, site):
    page.open(site.html(site.phases), "heap?measure=allocations")
    timeline = report("heap", site.phases, "--chart")["timeline"]
    early = next(index for index, point in enumerate(timeline) if point["live_bytes"] >= 300 << 10)
    late = next(index for index, point in enumerate(timeline) if point["live_bytes"] > 300 << 10)
    page.one("input[name=From]").send_keys(Keys.ARROW_RIGHT * (early + 1))
    assert early < late and "load_early" not in page.texts(".bar")
    assert [row["Allocations"] for row in page.table("By line")] == ["500", "0"]

    line = page.click(f"phases.c:{line_of(PHASES, '/* early */')}").source_line()
    assert (line["Runs"], line["Allocations"], line["Live"]) == ("300", "", "300 KiB")
    assert "The heap's figures are for " in page.text(".source-notes")
    assert "Runs are for the whole run" in page.text(".source-notes")
    assert page.click("Whole run").source_line()["Allocations"] == "300" and page.text(".source-notes") == ""


def test_dragging_over_the_chart_chooses_a_range(page, site):
    plot = page.open(site.html(site.phases), "heap").one(".plot canvas")
    drag = ActionChains(page.driver, duration=0).move_to_element(plot).click_and_hold()
    drag.move_by_offset(20, 0).move_by_offset(plot.size["width"] // 4, 0).release().perform()
    first, *_, last = (point["time_ns"] for point in report("heap", site.phases, "--chart")["timeline"])
    start, end = ((int(page.settings()[name]) - first) / (last - first) for name in ("from", "to"))
    assert 0.4 < start < 0.55 and 0.7 < end < 0.85 and " to " in page.text(".range")


@pytest.fixture(scope="module")
def brief(site):
    return site.work.record(site.work.build(BRIEF))


def test_brief_peaks_are_in_the_chart_and_in_a_range(page, site, brief):
    timeline = report("heap", brief, "--chart")["timeline"]
    index = next(index for index, point in enumerate(timeline) if point["peak_bytes"] > 100 << 20)
    page.open(site.html(brief), "heap")
    assert page.text(".moment").startswith("301 MiB at") and "256 MiB" in page.texts(".dygraph-axis-label-y")

    page.open(site.html(brief), f"heap?from={timeline[index - 1]['time_ns']}&to={timeline[index]['time_ns']}")
    assert timeline[index]["peak_bytes"] == (200 << 20) + (800 << 10)
    assert page.text(".range").endswith("a peak of 201 MiB") and page.text(".flame-details").startswith("201 MiB")
    assert [(row["Location"], row["Peak"]) for row in page.table("By line")] == [
        (f"main brief_peak.c:{line_of(BRIEF, '/* first */')}", "200 MiB"),
        (f"main brief_peak.c:{line_of(BRIEF, '/* kept */')}", "800 KiB")]
    assert f"main brief_peak.c:{line_of(BRIEF, '/* first */')}200 MiB" in page.texts(".legend-item")


def test_resident_line_is_hidden_where_it_would_flatten_the_heap(page, site):
    def axis():
        return page.texts(".dygraph-axis-label-y")

    recording = site.work.record([site.phases_program, 1])
    toggle = page.open(site.html(recording), "heap").one("input[name=resident]")
    heap_alone = axis()
    assert not toggle.is_selected() and heap_alone[-1].endswith("KiB")
    toggle.click()
    assert axis()[-1].endswith("MiB") and page.settings() == {"resident": "shown"}
    toggle.click()
    assert axis() == heap_alone


def test_row_opens_its_callers(page, site):
    page.open(site.html(site.shop), "heap?measure=live").named("Callers", within="redeem_coupon").click()
    assert page.texts(".caller")[:2] == [f"188 KiBtake_order shop.c:{line_of(SHOP, '-= redeem_coupon')}",
                                         f"188 KiBmain shop.c:{line_of(SHOP, '+= take_order')}"]
    assert page.focused().get_attribute("aria-expanded") == "true"
    assert page.click("Allocations").texts(".caller")[0].startswith("40,000take_order")


def test_pruned_page_keeps_its_totals_and_bounds_a_search(page, site):
    recording = site.work.record(site.work.build("html/many_stacks.c"))
    path = site.html(recording)
    assert path.stat().st_size < 10_000_000
    assert "heaviest frames" in "".join(page.open(path).texts("li"))
    page.open(path, "heap?measure=allocations&direction=inverted&search=left")
    assert page.text(".flame-details").startswith("65,536 (100%)")
    words = page.text(".matched").replace(",", "").split()
    assert words[:3] == ["Matched", "at", "least"] and "cut short" in page.text(".matched")
    least, unknown = int(words[3]), int(words[6])
    assert least < report("heap", recording, "--filter", "left")["totals"]["allocations"] <= least + unknown
