"""What the tests of the page share: headless Chromium with real clicks and keys, and recordings with their pages."""
import functools
import os
import urllib.parse

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait
from support import libtrace, tool

# Keeps all of them in one worker, with one browser.
IN_BROWSER = pytest.mark.xdist_group("browser")

PHASES = "html/phases.c"
SHOP = "demo/shop.c"
WIDE = 1300

# The rows of the first table under a heading, each with its cells' text by column. A row's detail is left out.
READ_TABLE = """
const [title, selector] = arguments;
const table = selector ? document.querySelector(selector) : [...document.querySelectorAll("main h2")]
    .find(heading => heading.textContent.startsWith(title)).parentElement.querySelector("table");
const columns = [...table.tHead.rows[0].cells].map(cell => cell.textContent);
return [...table.tBodies[0].rows].filter(row => !row.classList.contains("detail"))
    .map(row => Object.fromEntries([...row.cells].map((cell, index) => [columns[index], cell.textContent.trim()])));
"""


def start_chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = tool("chromium")
    for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
                 "disable-component-update", "disable-sync", "disable-dev-shm-usage", "disable-smooth-scrolling",
                 *["no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service(tool("chromedriver")), options=options)


class Page:
    def __init__(self, driver):
        self.driver = driver
        self.run = driver.execute_script

    def open(self, path, view="", width=WIDE):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                    {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False})
        # A new query makes it a new page, where a new fragment alone would not.
        self.driver.get(f"{path.as_uri()}?{os.urandom(4).hex()}#{view}")
        return self

    def until(self, condition):
        return WebDriverWait(self.driver, 60, poll_frequency=0.05).until(lambda _: condition())

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return self.until(lambda: self.all(selector))[0]

    def named(self, text, tag="button", within=""):
        """`within` is the text that its table row starts with."""
        row = f"//tr[starts-with(., '{within}')]" if within else ""
        return self.until(lambda: self.driver.find_elements(By.XPATH, f"{row}//{tag}[.='{text}']"))[0]

    def click(self, *names):
        for name in names:
            self.named(name).click()
        return self

    def tab(self, name):
        self.named(name, "a").click()
        self.until(lambda: self.text("nav [aria-current=page]") == name)
        return self

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])].map(each => each.textContent)", selector)

    def text(self, selector):
        return self.until(lambda: self.texts(selector))[0]

    def table(self, title="", selector=None):
        return self.run(READ_TABLE, title, selector)

    def tiles(self):
        cells = self.texts(".tile > div")
        return {title: (figure, note) for title, figure, note in zip(cells[::3], cells[1::3], cells[2::3])}

    def source_line(self, selector="[aria-current]"):
        """A line of the open source: its cells by heading, and its `text`."""
        cells = self.until(lambda: self.texts(f".source-lines {selector} > div"))
        return dict(zip([*self.texts(".source-heading > div"), "text"], cells))

    def settings(self):
        return dict(urllib.parse.parse_qsl(self.driver.current_url.partition("#")[2].partition("?")[2]))

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def focused(self):
        return self.driver.switch_to.active_element

    # A command's exact figure, as the page would write it.

    def size(self, value):
        return self.run("return formatSize(arguments[0])", value)

    def duration(self, value):
        return self.run("return formatDuration(arguments[0])", value)


def label(frame):
    """A frame of a command's JSON, as a table names it."""
    return f"{frame['function']} {os.path.basename(frame['file'])}:{frame['line']}"


class Site:
    """Each recording and page is made once, by the first test that wants it."""

    def __init__(self, work):
        self.work = work
        self.html = functools.cache(self.new_html)

    def new_html(self, *arguments):
        path = self.work.path / f"page-{len(list(self.work.path.glob('*.html')))}.html"
        libtrace("html", *arguments, "-o", path)
        return path

    @functools.cached_property
    def phases_program(self):
        return self.work.build(PHASES)

    @functools.cached_property
    def phases(self):
        return self.work.record([self.phases_program, 500], record="heap,calls,coverage")

    @functools.cached_property
    def shop(self):
        return self.work.record(self.work.build(SHOP), record="heap,coverage")

    @functools.cached_property
    def family(self):
        return self.work.record(self.work.build("html/family.c"), record="leaks,calls,coverage")

    @functools.cached_property
    def sessions(self):
        return self.work.record([self.work.build("reports/sessions.cc"), 30], record="heap,calls,coverage")
