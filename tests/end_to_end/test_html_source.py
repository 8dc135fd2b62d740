"""The page's source panel: finding a file's text, doing without it, searching and resizing."""
import pytest
from html_support import IN_BROWSER, PHASES, SHOP
from selenium.webdriver import ActionChains, Keys
from support import PROGRAMS, line_of

pytestmark = IN_BROWSER

TEXT = (PROGRAMS / PHASES).read_text().replace("usleep(500000)", "usleep(1)")
LATE = line_of(PHASES, "/* late */")


def record_text(work, text, **settings):
    (work.path / "old").mkdir()
    source = work.path / "old/whole.c"
    source.write_text(text)
    return work.record([work.build(source), 500], **settings)


@pytest.mark.parametrize("kinds", ["heap", "heap,coverage"])
def test_source_map_finds_the_text_for_the_heap(work, page, site, kinds):
    recording = record_text(work, TEXT, record=kinds)
    (work.path / "old").rename(work.path / "new")
    page.open(site.html(recording, "--source-map", f"{work.path}/old={work.path}/new"), "heap").click("leak_late")
    line = page.source_line()
    assert "/* late */" in line["text"] and line.get("Runs") == ("500" if "coverage" in kinds else None)
    assert page.text(".source-path") == f"{work.path}/new/whole.c:{LATE}" and page.all(".banner") == []


def test_missing_text_leaves_the_figures(work, page, site):
    recording = record_text(work, TEXT, record="heap,coverage")
    (work.path / "old/whole.c").unlink()
    line = page.open(site.html(recording), "heap").click("leak_late").source_line()
    assert [line[name] for name in ("Runs", "Live", "Line", "text")] == ["500", "1000 KiB", str(LATE), "in leak_late"]
    assert "These are its lines with figures" in page.text(".source-notes")
    assert page.source_line(".missed")["Line"] == str(line_of(PHASES, "/* never */"))


def test_text_comes_from_the_file_that_was_compiled(work, page, site):
    head, tail = TEXT.split("static void leak_late")
    text = f'#line 1 "gone/first.c"\n{head}#line 100 "gone/second.c"\n\n#line 200\nstatic void leak_late{tail}'
    page.open(site.html(record_text(work, text, record="heap,coverage")), "heap")
    line = page.click("leak_late").source_line()
    assert page.text(".source-path").endswith("gone/second.c:203")
    assert "/* late */" in line["text"] and line["Runs"] == "500"
    assert f"Its text is from {work.path}/old/whole.c" in page.text(".source-notes")
    assert "/* early */" in page.click("Close", "Reset zoom", "load_early").source_line()["text"]


def test_sources_can_be_left_out_and_the_counts_stay(page, site):
    assert b"/* never */" in site.html(site.phases).read_bytes()
    path = site.html(site.phases, "--no-sources")
    assert b"/* never */" not in path.read_bytes()
    assert page.open(path, "heap").click("leak_late").source_line()["Runs"] == "500"


def test_source_is_searched(page, site):
    lines = [number for number, text in enumerate((PROGRAMS / SHOP).read_text().splitlines(), 1) if "refund" in text]
    page.open(site.html(site.shop), f"coverage?file={PROGRAMS / SHOP}").one(".source-view").send_keys("/")
    page.press("REFUND")
    assert (page.source_line()["Line"], page.text(".found"), page.text("[aria-current] mark")) == (
        str(lines[0]), f"1 of {len(lines)}", "refund")
    page.press(Keys.ENTER)
    assert page.source_line()["Line"] == str(lines[1])
    page.one("[aria-label='Previous match']").click()
    assert page.source_line()["Line"] == str(lines[0])
    page.one("[aria-label='Find in file']").send_keys("zz")
    assert page.text(".found") == "No match"


def test_source_is_resized_by_mouse_and_keys(page, site):
    panel = page.open(site.html(site.shop), f"coverage?file={PROGRAMS / SHOP}").one(".source")
    height = panel.size["height"]
    ActionChains(page.driver, duration=0).drag_and_drop_by_offset(page.one(".resizer"), 0, -200).perform()
    assert panel.size["height"] == pytest.approx(height + 200, abs=8)
    page.one(".resizer").send_keys(Keys.HOME)
    assert panel.size["height"] == 850
