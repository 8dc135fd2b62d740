"""The page as a whole: its overview, its address, keys and layout. Each view has a test file of its own."""
import os

import pytest
from foreign_files import ALLOCATION, LUA, block, call, memprof_event, write_log, write_memprof
from html_support import IN_BROWSER, PHASES, SHOP
from selenium.webdriver import Keys
from support import PROGRAMS, libtrace, line_of, run

pytestmark = IN_BROWSER

HOSTILE = "</script><img src=x onerror=document.title='ran'><!--\"'"


def test_overview_leads_with_the_line_and_opens_it(page, site):
    page.open(site.html(site.phases))
    assert page.texts("nav a") == ["Overview", "Heap", "Calls", "Coverage"]
    assert page.all(".banner") == []
    assert page.tiles()["Allocations"] == ("800", "0% temporary")
    link = page.one(".finding .link")
    assert link.text == f"phases.c:{line_of(PHASES, '/* late */')}"
    link.click()
    line = page.source_line()
    assert [line[name] for name in ("Runs", "Allocations", "Live")] == ["500", "500", "1000 KiB"]
    assert "/* late */" in line["text"] and "/* never */" in page.text(".missed")
    page.press(Keys.ESCAPE)
    assert not page.one(".source").is_displayed() and page.focused() == link


def test_sizes_are_rounded_as_the_commands_round_them(page, site):
    page.open(site.html(site.phases))
    assert [page.size(size) for size in (1023, 1152, 1408, 10496, 200 << 20)] == [
        "1023 B", "1.12 KiB", "1.38 KiB", "10.2 KiB", "200 MiB"]


def test_theme_changes(page, site):
    body = page.open(site.html(site.phases)).one("body")
    before = body.value_of_css_property("background-color")
    page.one(".theme").click()
    assert body.value_of_css_property("background-color") != before


def test_theme_follows_the_system(page, site):
    page.open(site.html(site.phases))
    for scheme, offer in (("dark", "Light theme"), ("light", "Dark theme")):
        page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia",
                                    {"features": [{"name": "prefers-color-scheme", "value": scheme}]})
        page.named(offer)


def test_sampled_and_incomplete_recordings_say_so(page, site):
    recording = site.work.record([site.phases_program, 500], sample="4K")
    assert "Sampled" in page.open(site.new_html(recording)).text(".banner")
    assert "temporary" not in page.text("main").lower() and "Temporary" not in page.tab("Heap").table("By line")[0]
    (file,) = recording.glob("*.trace")
    os.truncate(file, file.stat().st_size - 100)
    assert "Incomplete" in page.open(site.new_html(recording)).text(".banner.bad")


def test_address_has_the_view_for_reload_and_back(page, site):
    def picture():
        return (page.text("nav [aria-current=page]"), page.texts("[aria-pressed=true]"), page.text(".range"),
                page.texts(".bar"), page.text(".matched"), page.one(".source").is_displayed() and page.source_line())

    page.open(site.html(site.shop)).tab("Heap")
    first = picture()
    page.one("input[name=From]").send_keys(Keys.PAGE_UP * 2)
    page.click("Allocations", "Inverted").one("[aria-label='Search frames']").send_keys("coupon")
    searched = picture()
    page.click("redeem_coupon")
    last = picture()
    assert set(page.settings()) == {"from", "measure", "direction", "search", "zoom", "file", "line"}
    assert last[-1]["Line"] == str(line_of(SHOP, "/* the leak */")) and last[3] != searched[3]

    page.driver.refresh()
    assert picture() == last
    page.driver.back()
    page.until(lambda: picture() == searched)
    for _ in "search", "direction", "measure", "range":
        page.driver.back()
    page.until(lambda: picture() == first)


def test_address_that_names_nothing_shows_the_whole(page, site):
    page.open(site.html(site.phases), "heap?process=1&from=x&to=-4&zoom=99999&measure=odd&file=none&line=z&callers=999")
    assert page.text(".flame-details").startswith("1.27 MiB (100%)") and not page.one(".source").is_displayed()
    page.open(site.html(site.phases), f"coverage?in=none&function=99&file={PROGRAMS / PHASES}&line=99999")
    assert len(page.table("Functions")) == 3


def test_page_down_works_at_once_and_each_tab_keeps_its_place(page, site):
    def scrolled():
        return page.run("return window.scrollY")

    page.open(site.html(site.sessions), "calls").press(Keys.PAGE_DOWN)
    place = page.until(scrolled)
    assert page.tab("Coverage") and scrolled() == 0
    assert page.tab("Calls") and scrolled() == place


def test_source_takes_the_focus_from_a_frame_and_gives_it_back(page, site):
    page.open(site.html(site.phases), "heap").named("all").send_keys(Keys.ARROW_DOWN * 20, Keys.ARROW_RIGHT, Keys.ENTER)
    assert page.text(".flame-details").startswith("300 KiB (23.1%)") and "/* early */" in page.source_line()["text"]
    assert page.focused() == page.one(".source-view")
    page.press(Keys.ESCAPE)
    assert page.focused() == page.named("load_early")


def test_table_sorts_and_says_when_its_filter_leaves_nothing(page, site):
    page.open(site.html(site.sessions), "calls").named("Function").send_keys(Keys.ENTER)
    first = page.table("By function")[0]
    page.press(Keys.ENTER)
    assert page.table("By function")[0] != first
    page.one("[aria-label='Filter rows']").send_keys("log_in")
    assert len(page.table("By function")) == 1 and not page.one(".empty").is_displayed()
    page.press("zz")
    assert page.table("By function") == [] and page.one(".empty").text == "No row matches “log_inzz”."


@pytest.mark.parametrize("view", ["heap", "calls", "coverage"])
def test_narrow_window_keeps_names_on_one_line(page, site, view):
    page.open(site.html(site.sessions), view, width=800)
    sizes = page.run("return [...document.querySelectorAll('td.names')].map(td => [td.offsetWidth, td.offsetHeight])")
    assert sizes and all(width >= 200 and height < 40 for width, height in sizes)
    assert page.run("return document.documentElement.scrollWidth") <= 800


def test_hostile_text_stays_text(work, page, site):
    source = work.path / "<img src=x>&line=1#.c"
    source.write_bytes(f"/* {HOSTILE} \x1b[2J".encode() + b"\xff */\n" + (PROGRAMS / PHASES).read_bytes())
    program = work.build(source, name="program")
    run(["objcopy", "--strip-debug", "--redefine-sym", f"leak_late={HOSTILE}", program, work.path / "renamed"])
    for binary, selector in ((program, ".source"), (work.path / "renamed", ".panel")):
        page.open(site.html(work.record([binary, 500, HOSTILE], record="heap,calls,coverage")))
        for tab in "Calls", "Coverage", "Heap":
            assert page.tab(tab).all("img") == []
        page.click("load_early")
        assert HOSTILE in page.text(selector) and HOSTILE in page.text("h1")
        assert page.all("img") == [] and page.driver.title != "ran"


def test_other_tools_files_have_their_views(work, page, site):
    log = write_log(work, block(call(1, 5, call(2, 1), call(2, 1))), block(call(1, 5), tid=2))
    rows = page.open(site.html(log), "calls").table("By function")
    assert {row["Function"]: row["Calls"] for row in rows} == {"#1": "2", "#2": "2"}
    profile = write_memprof(work, *(memprof_event(LUA, ALLOCATION, 1, 7, address, 100) for address in (16, 256)))
    assert [row["Bytes"] for row in page.open(site.html(profile), "heap").table("By line")] == ["200 B"]
    assert page.text(".moment").startswith("200 B at event")


def test_three_recordings_are_refused_without_sum(site):
    done = libtrace("html", site.phases, site.phases, site.phases, "-o", "-", status=2)
    assert "--sum" in done.stderr and done.stdout == ""


def test_a_long_name_in_a_legend_does_not_widen_a_phones_page(page, site, work):
    source = work.path / "a_program_with_a_long_name.c"
    source.write_text("#include <stdlib.h>\nvoid *allocate_the_table_of_specialisations(void) { return malloc(99); }\n"
                      "int main(void) { return !allocate_the_table_of_specialisations(); }\n")
    page.open(site.html(work.record(work.build(source, "-g0", "-O0"))), "heap", width=400)
    assert "allocate_the_table" in page.one(".legend").text
    assert page.run("return document.documentElement.scrollWidth") <= 400
