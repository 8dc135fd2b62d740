"""The page of two recordings, against `diff`."""
import pytest
from html_support import IN_BROWSER, SHOP, label
from support import PROGRAMS, line_of, report

pytestmark = IN_BROWSER


@pytest.fixture(scope="module")
def renamed(site):
    """The shop in another file, with its lines moved, a larger leak, and a refund."""
    text = (PROGRAMS / SHOP).read_text().replace("checked_malloc(48)", "checked_malloc(72)")
    source = site.work.path / "shop2.c"
    source.write_text("\n" * 7 + text.replace("price < 0", "order == 1"))
    return site.work.record(site.work.build(source), record="heap,coverage")


def test_overview_says_where_the_runs_differ(page, site, renamed):
    page.open(site.html(site.shop, renamed))
    lead = page.text(".finding")
    assert f"redeem_coupon shop2.c:{line_of(SHOP, '/* the leak */') + 7}" in lead and "Live +93.8 KiB" in lead
    assert "describe" not in page.text("main") and "Peak heap" not in page.tiles()
    assert page.tiles()["Live"][0] == "+93.8 KiB" and page.tiles()["Allocations"][0] == "Same"


def test_rows_are_those_of_diff(page, site, renamed):
    expected = report("diff", site.shop, renamed)
    (changed,) = (row for row in expected["heap"]["rows"] if any(row["change"].values()))
    (row,) = page.open(site.html(site.shop, renamed), "changes").table("Heap, by place")
    assert (row["Place"], row["Live"], row["Allocated"]) == (
        label(changed), "+" + page.size(changed["change"]["live_bytes"]), "+" + page.size(changed["change"]["bytes"]))

    gained = [row for row in expected["coverage"]["rows"] if row["gained_lines"]]
    assert gained and [(row["Place"], row[""]) for row in page.table("Coverage, by place")] == [
        (label(row), "now ran " + " ".join(map(str, row["gained_lines"]))) for row in gained]


def test_flame_graph_pairs_functions_across_the_rename(page, site, renamed):
    page.open(site.html(site.shop, renamed), "heap?measure=bytes")
    assert [page.texts(".bar").count(name) for name in ("main", "take_order", "describe", "redeem_coupon")] == [1] * 4
    page.named("describe").send_keys("")
    assert page.text(".flame-details").startswith("7.81 MiB (was 7.81 MiB, 0 B) shop2.c")
    colours = {page.named(name).value_of_css_property("background-color") for name in ("describe", "redeem_coupon")}
    assert len(colours) == 2


def test_calls_are_compared(page, site):
    other = site.work.record([site.phases_program], record="calls", status=2)
    rows = page.open(site.html(site.phases, other), "changes").table("Calls, by place")
    expected = report("diff", site.phases, other)["calls"]["rows"]
    assert [row["Place"].split()[0] for row in rows] == [row["function"] for row in expected]
    assert {row["Place"].split()[0] for row in rows if row[""] == "gone"} == {"load_early", "leak_late"}
    assert "leak_late" in page.open(site.html(site.phases, other), "calls?calls-measure=calls").texts(".bar")
