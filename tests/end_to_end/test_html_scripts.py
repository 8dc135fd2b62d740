"""Python, Lua and JavaScript in the page."""
import pytest
from html_support import IN_BROWSER
from support import PROGRAMS, ROOT, line_of, report, tool

pytestmark = IN_BROWSER

SCRIPTS = ROOT / "tests/acceptance/scripts"


def test_python_line_has_its_figures_callers_and_source(page, site):
    script, line = "python/counted.py", line_of("python/counted.py", "# large")
    recording = site.work.record(["/usr/bin/python3", "-B", PROGRAMS / script], record="scripts")
    (expected,) = (row for row in report("heap", recording)["rows"]
                   if row["frames"][0]["function"] == "fill_large" and row["frames"][0]["line"] == line)
    page.open(site.html(recording), "heap?measure=bytes").click("fill_large")
    assert "# large" in page.source_line()["text"] and page.source_line()["Bytes"] == page.size(expected["bytes"])
    page.click("Close").named("Callers", within=f"fill_large counted.py:{line}").click()
    assert "counted.py:" in page.text(".caller")


def test_lua_coverage_steps_to_a_line_that_never_ran(page, site):
    recording = site.work.record([tool("luajit"), SCRIPTS / "covered.lua"], record="scripts,coverage")
    (file,) = (file for file in report("coverage", recording)["files"] if (file["file"] or "").endswith("covered.lua"))
    missed = next(line["line"] for line in file["lines"] if line["count"] == 0)
    line = page.open(site.html(recording, "--include", "covered.lua"), "coverage").click("covered.lua").source_line()
    assert (line["Line"], line["text"]) == (str(missed), (SCRIPTS / "covered.lua").read_text().splitlines()[missed - 1])


def test_aborted_traces_are_listed(page, site):
    recording = site.work.record([tool("luajit"), SCRIPTS / "trace_too_long.lua"], record="scripts")
    rows = page.open(site.html(recording)).tab("JIT").table("Aborted traces")
    assert ("trace_too_long.lua:6", "trace too long") in [(row["Aborted at"], row["Reason"]) for row in rows]


def test_javascript_function_with_no_line_opens_its_file(page, site):
    recording = site.work.record([tool("node"), PROGRAMS / "scripts/buffers.js"], record="scripts")
    result = report("heap", recording, "--filter", "allocateCold")
    if any("V8" in problem and "left alone" in problem for problem in result["problems"]):
        pytest.skip("this version of Node is not a known one")
    page.open(site.html(recording, "--filter", "allocateCold"), "heap?measure=bytes&direction=inverted")
    assert page.text(".flame-details").startswith(page.size(result["totals"]["bytes"]))
    assert page.click("allocateCold").text(".source-path").endswith("buffers.js")
    assert "function allocateCold(size) {" in page.texts(".line-text")
