"""The page's views of lost and held memory and of the resident size, against `leaks` and `heap --resident`."""
import os

from html_support import IN_BROWSER, label
from running import started
from support import libtrace, report

pytestmark = IN_BROWSER


def place(frame):
    return f"{os.path.basename(frame['file'])}:{frame['line']}"


def test_lost_and_held_blocks_are_the_commands(page, site):
    recording = site.work.record([site.work.build("leaks/cases.c"), "plain"], record="leaks")
    expected = report("leaks", recording)
    tiles, rows = page.open(site.html(recording), "leaks").tiles(), expected["rows"]
    assert [tiles[name][0] for name in ("Lost", "Lost with them", "Held")] == [
        page.size(expected["totals"][f"{kind}_bytes"]) for kind in ("lost", "indirect", "held")]
    assert set(page.texts(".finding-place")) == {label(row["frames"][0]) for row in rows if row["lost_blocks"]}
    indirect = page.table("Lost with")
    assert indirect
    assert {(row["Allocated at"], row["Indirect"], row["Lost with the blocks of"]) for row in indirect} == {
        (label(row["frames"][0]), page.size(row["indirect_bytes"]), label(row["lost_with"]))
        for row in rows if row["indirect_blocks"]}

    deepest = max(rows, key=lambda row: len(row["held_by"]))
    root, *steps = deepest["held_by"]
    (shown,) = (row for row in page.table("Held") if row["Allocated at"] == label(deepest["frames"][0]))
    assert steps and shown["Held"] == page.size(deepest["held_bytes"])
    assert shown["Held by"].startswith(f"global {root['name']}{place(steps[0]['frames'][0])}")
    page.one(".step button").click()
    assert page.source_line()["Held"]


def test_lost_line_names_where_its_other_blocks_were_freed(page, site):
    recording = site.work.record(site.work.build("demo/shop.c", name="scanned-shop"), record="leaks")
    (lost,) = (row for row in report("leaks", recording)["rows"] if row["lost_blocks"])
    assert "188 KiB in 4,000 blocks" in page.open(site.html(recording), "leaks").text(".finding")
    page.click(place(lost["freed_at"][0]))
    assert "free(coupon)" in page.source_line()["text"]


def shown_parts(page):
    return {row["Part"]: row["Size"] for row in page.tab("Resident").table("What is resident")}


def live_bytes(result):
    return next(part["bytes"] for part in result["breakdown"]["parts"] if part["text"] == "live blocks")


def test_page_leads_with_running_processes_and_breaks_their_size_down(work, page, site):
    recording = work.new_recording()
    with started([work.build("resident/shapes.c"), "fragment", "serve", "wait"], recording) as process:
        process.stdout.readline()
        path = site.html(recording)
        whole = report("heap", recording, "--resident")
        worker = report("heap", recording, "--resident", "--pid", whole["running"]["processes"][0]["pid"])
    first = page.open(path).table("Running")[0]
    assert "still running" in page.text(".heading")
    assert first["Title"].startswith("worker: <b>bloated") and first["Live heap"] == "30.0 MiB"

    parts = shown_parts(page)
    assert parts["shared memory"] == "32.0 MiB" and parts["live blocks"] == page.size(live_bytes(whole))
    assert len(page.all(".parts i")) == len(parts)
    pin, shown = whole["breakdown"]["pins"][0], page.table("Fragmentation")[0]
    assert (shown["Blocks from"], shown["Survivors"]) == (label(pin["frames"][0]), f"{pin['blocks']:,}")

    page.tab("Overview").one("td.names button").click()
    assert shown_parts(page)["live blocks"] == page.size(live_bytes(worker)) != parts["live blocks"]


def test_page_says_why_a_running_process_has_no_resident_size(work, page, site):
    recording, snapshot = work.new_recording(), work.path / "snapshot"
    with started([work.build("resident/shapes.c"), "wait"], recording) as process:
        process.stdout.readline()
        libtrace("control", recording, "snapshot", snapshot)
    (running,) = report("info", snapshot)["running"]["processes"]
    hints = page.open(site.html(snapshot)).texts(".hint")
    assert f"Where a resident size is missing: {running['why_unreadable']}." in hints
