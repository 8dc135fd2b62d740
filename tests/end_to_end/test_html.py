"""The page, in headless Chromium, with real clicks and keys."""
import os

import pytest
from running import started
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait
from support import PROGRAMS, ROOT, libtrace, line_of, report, run, tool

# One browser for all of them.
pytestmark = pytest.mark.xdist_group("browser")

SOURCE = "html/phases.c"
HOSTILE = "</script><img src=x onerror=document.title='ran'><!--\"'"


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, path):
        self.driver.get("about:blank")
        self.driver.get(path.as_uri())
        return self

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        """The first match that is shown."""
        return WebDriverWait(self.driver, 30).until(
            lambda _: next((found for found in self.all(selector) if found.is_displayed()), None))

    def named(self, text, tag="button"):
        return WebDriverWait(self.driver, 30).until(lambda _: next(
            (found for found in self.driver.find_elements(By.XPATH, f"//{tag}[.='{text}']") if found.is_displayed()),
            None))

    def tab(self, name):
        self.named(name, "a").click()
        WebDriverWait(self.driver, 30).until(lambda _: self.one("nav [aria-current=page]").text == name)
        return self

    def texts(self, selector):
        return [found.get_attribute("textContent") for found in self.all(f".panel:not([hidden]) {selector}")]

    def rows(self):
        return [[cell.text for cell in row.find_elements(By.TAG_NAME, "td")]
                for row in self.all(".panel:not([hidden]) tbody tr")]

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = tool("chromium")
    for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
                 "disable-component-update", "disable-sync", "disable-dev-shm-usage", "window-size=1300,1000",
                 *["no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    driver = webdriver.Chrome(service=Service(tool("chromedriver")), options=options)
    yield driver
    driver.quit()


@pytest.fixture
def page(browser):
    yield Page(browser)
    assert browser.get_log("browser") == []


def html(work, *arguments):
    path = work.path / f"page-{len(list(work.path.glob('*.html')))}.html"
    libtrace("html", *arguments, "-o", path)
    return path


@pytest.fixture(scope="module")
def recording(module_work):
    return module_work.record([module_work.build(SOURCE), 500], record="heap,calls,coverage")


@pytest.fixture(scope="module")
def phases(module_work, recording):
    return html(module_work, recording)


def test_overview_leads_with_the_line_and_opens_it(page, phases):
    page.open(phases)
    assert [link.text for link in page.all("nav a")] == ["Overview", "Heap", "Calls", "Coverage"]
    assert page.all(".banner") == []
    assert "800" in page.texts(".figure")
    link = page.one(".finding .link")
    assert link.text == f"phases.c:{line_of(SOURCE, '/* late */')}"
    link.click()
    cells = page.one(".source-line[aria-current]").text.split("\n")
    assert cells[:3] == ["500", "500", "1000 KiB"] and "/* late */" in cells[-1]
    assert "/* never */" in page.one(".missed").text
    page.press(Keys.ESCAPE)
    assert not page.all(".source")[0].is_displayed() and page.driver.switch_to.active_element == link


def test_flame_graph_zooms_searches_and_inverts(page, phases):
    page.open(phases).tab("Heap")
    whole = page.named("all").size["width"]
    assert page.named("load_early").size["width"] == pytest.approx(whole * 300 / 1300, abs=2)
    page.named("Allocations").click()
    assert page.named("load_early").size["width"] == pytest.approx(whole * 300 / 800, abs=2)

    page.named("load_early").click()
    assert page.named("load_early").size["width"] == page.named("all").size["width"]
    assert "leak_late" not in page.texts(".bar")
    assert "/* early */" in page.one(".source-line[aria-current]").text
    page.named("Reset zoom").click()

    page.one("[aria-label='Search frames']").send_keys("LEAK")
    assert page.texts(".match") == ["leak_late"] and page.one(".matched").text == "Matched 500, 62.5%"

    assert page.named("main").location["y"] < page.named("leak_late").location["y"]
    page.named("Inverted").click()
    assert page.named("main").location["y"] > page.named("leak_late").location["y"]


def test_dragging_over_time_narrows_the_heap(page, phases):
    page.open(phases).tab("Heap").named("Allocations").click()
    plot = page.one(".plot canvas")
    drag = ActionChains(page.driver).move_to_element_with_offset(plot, int(plot.size["width"] * 0.3), 0)
    drag.click_and_hold().move_by_offset(20, 0).move_by_offset(int(plot.size["width"] * 0.2) - 25, 0).release()
    drag.perform()
    assert " to " in page.one(".range").text and "Drag" not in page.one(".range").text
    assert "leak_late" in page.texts(".bar") and "load_early" not in page.texts(".bar")
    assert [row[4] for row in page.rows()] == ["500", "0"]
    page.named("Whole run").click()
    assert [row[4] for row in page.rows()] == ["500", "300"]


def test_keyboard_alone_narrows_zooms_and_sorts(page, phases):
    page.open(phases).press(Keys.TAB * 3, Keys.ENTER)
    page.one("input[name=To]").send_keys(Keys.PAGE_DOWN * 2)
    assert "load_early" in page.texts(".bar") and "leak_late" not in page.texts(".bar")
    page.named("Whole run").send_keys(Keys.ENTER)

    page.named("all").send_keys(Keys.ARROW_DOWN * 20, Keys.ARROW_RIGHT, Keys.ENTER)
    assert page.one(".flame-details").text.startswith("300 KiB (23.1%)")
    assert "/* early */" in page.one(".source-line[aria-current]").text

    for first in ("leak_late", "load_early"):
        page.named("Location").send_keys(Keys.ENTER)
        assert page.rows()[0][0].startswith(first)


def test_calls_and_coverage_have_the_reports_figures(page, phases):
    assert ("leak_late", "1") in [(row[0].split()[0], row[3]) for row in page.open(phases).tab("Calls").rows()]
    assert "main" in page.texts(".bar")
    (row,) = page.tab("Coverage").rows()
    assert row[0] == str(PROGRAMS / SOURCE) and row[2] == "1"


def test_source_shows_the_branches_that_were_not_taken(work, page):
    recording = work.record([work.build("coverage/choices.c"), 1], record="coverage")
    (row,) = page.open(html(work, recording)).tab("Coverage").rows()
    assert row[-2].startswith("50") and row[-1] == "6"
    page.one("td button, td a").click()
    partly = page.one(".partly").get_attribute("textContent")
    assert "1 of 2" in partly and "one-armed" in partly


def test_theme_changes(page, phases):
    body = page.open(phases).one("body")
    before = body.value_of_css_property("background-color")
    page.one(".theme").click()
    assert body.value_of_css_property("background-color") != before


def test_comparison_matches_functions_across_a_rebuild(work, page, recording):
    moved = work.path / "phases.c"
    moved.write_text("\n" * 7 + (PROGRAMS / SOURCE).read_text())
    new = work.record([work.build(moved), 600])
    page.open(html(work, recording, new)).tab("Heap")
    assert page.rows()[0][1:] == ["1000 KiB", "1.17 MiB", "+200 KiB"] and len(page.rows()) == 1 + 2
    colours = [page.named(name).value_of_css_property("background-color") for name in ("leak_late", "load_early")]
    assert colours[0] != colours[1]


def test_aborted_traces_are_listed(work, page):
    script = ROOT / "tests/acceptance/scripts/trace_too_long.lua"
    page.open(html(work, work.record([tool("luajit"), script], record="scripts"))).tab("JIT")
    assert ["trace_too_long.lua:6", "trace too long"] in [row[:2] for row in page.rows()]


def test_sampled_and_incomplete_recordings_say_so(work, page):
    recording = work.record([work.build(SOURCE), 500], sample="4K")
    assert "Sampled" in page.open(html(work, recording)).one(".banner").text
    (file,) = recording.glob("*.trace")
    os.truncate(file, file.stat().st_size - 100)
    assert "Incomplete" in page.open(html(work, recording)).one(".banner.bad").text


def test_pruned_page_keeps_its_totals_and_says_what_it_lacks(work, page):
    path = html(work, work.record(work.build("html/many_stacks.c")))
    assert path.stat().st_size < 10_000_000
    assert "heaviest frames" in "".join(page.open(path).texts("li"))
    page.tab("Heap").named("Allocations").click()
    assert page.one(".flame-details").text.startswith("65,536 (100%)")


def test_hostile_text_stays_text(work, page):
    source = work.path / "<img src=x>.c"
    source.write_bytes(f"/* {HOSTILE} \x1b[2J".encode() + b"\xff */\n" + (PROGRAMS / SOURCE).read_bytes())
    program = work.build(source, name="program")
    run(["objcopy", "--strip-debug", "--redefine-sym", f"leak_late={HOSTILE}", program, work.path / "renamed"])
    for binary, selector in ((program, ".source"), (work.path / "renamed", ".panel:not([hidden])")):
        page.open(html(work, work.record([binary, 500, HOSTILE]))).tab("Heap")
        page.named("load_early").click()
        assert HOSTILE in page.one(selector).get_attribute("textContent")
        assert HOSTILE in page.one("h1").get_attribute("textContent")
        assert page.all("img") == [] and page.driver.title != "ran"


def test_page_leads_with_running_processes_and_breaks_their_size_down(work, page):
    recording = work.new_recording()
    with started([work.build("resident/shapes.c"), "fragment", "serve", "wait"], recording) as process:
        process.stdout.readline()
        rows = page.open(html(work, recording)).rows()
        pin = report("heap", recording, "--resident")["breakdown"]["pins"][0]
    assert "still running" in page.one(".heading").text
    assert rows[0][0].startswith("worker: <b>bloated") and rows[0][2] == "30.0 MiB"
    assert ["shared memory", "32.0 MiB"] in [row[:2] for row in rows]
    assert any(f"shapes.c:{pin['frames'][0]['line']}" in row[0] and row[2] == f"{pin['blocks']:,}" for row in rows)


def test_sources_can_be_left_out(module_work, recording, phases):
    assert b"/* never */" in phases.read_bytes()
    assert b"/* never */" not in html(module_work, recording, "--no-sources").read_bytes()
