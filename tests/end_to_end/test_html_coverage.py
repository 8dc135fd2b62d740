"""The page's view of coverage: its tree, its functions, and stepping through what never ran."""
import shutil

import pytest
from html_support import IN_BROWSER, PHASES
from support import PROGRAMS, line_of, report, run

pytestmark = IN_BROWSER

CHOICES = "coverage/choices.c"
ONE_ARMED, UNUSED = line_of(CHOICES, "/* one-armed */"), line_of(CHOICES, "void unused") + 1


@pytest.fixture(scope="module")
def program(site):
    """app/choices.c runs. lib/early.c and lib/deep/late.c never do."""
    root = site.work.path / "project"
    for path, source in ("app/choices.c", CHOICES), ("lib/early.c", PHASES), ("lib/deep/late.c", PHASES):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(PROGRAMS / source, root / path)
    for name, path in ("early", "lib/early.c"), ("late", "lib/deep/late.c"):
        run(["gcc", "-g", "-c", f"-Dmain={name}", path], cwd=root)
    return site.work.build(root / "app/choices.c", root / "early.o", root / "late.o")


@pytest.fixture(scope="module")
def recording(site, program):
    return site.work.record([program, 1], record="coverage", project=site.work.path / "project")


def position(page):
    return page.text(".source-path"), page.text(".tour")


def test_tree_has_the_commands_totals(page, site, recording):
    rows = page.open(site.html(recording), "coverage").table("Folders and files")
    assert [row["Folder or file"] for row in rows] == ["./", "lib/", "deep/", "late.c", "early.c", "app/", "choices.c"]
    folders = {each["folder"].split("/")[-1] + "/": each for each in report("coverage", recording)["folders"]}
    shown = {row["Folder or file"]: (row["Lines"], row["Not run"]) for row in rows if row["Folder or file"] in folders}
    assert shown == {name: (str(each["lines"]), str(each["lines"] - each["lines_run"]))
                     for name, each in folders.items()}
    assert rows[-1]["Branches taken"] == "50.0%"

    page.one("[aria-label='Open lib']").click()
    assert [row["Folder or file"] for row in page.table("Folders and files")] == ["./", "lib/", "app/", "choices.c"]


def test_functions_are_the_commands_and_follow_the_choice(page, site, recording):
    rows = page.open(site.html(recording), "coverage").table("Functions")
    assert sorted((row["Function"].split()[0], row["Not run"], row["Calls"]) for row in rows) == sorted(
        (row["function"], str(row["lines"] - row["lines_run"]), str(row["count"]))
        for row in report("coverage", recording, "--by", "function")["rows"])
    assert {row["Function"].split()[0] for row in page.click("app/").table("Functions in app")} == {
        "main", "choose", "unused"}


def test_file_steps_through_its_missed_branches_and_lines(page, site, recording):
    page.open(site.html(recording), "coverage").click("choices.c")
    assert position(page) == (f"app/choices.c:{ONE_ARMED}", "1 of 2 missed in choices.c")
    (file,) = (file for file in report("coverage", recording)["files"] if file["file"] == "app/choices.c")
    (outcomes,) = (line["branches"] for line in file["lines"] if line["line"] == ONE_ARMED)
    assert page.texts(".partly[aria-current] .outcome") == [str(count) for count in outcomes]
    assert page.texts("[aria-current] .untaken") == ["0"]

    page.press("n")
    assert position(page) == (f"app/choices.c:{UNUSED}", "2 of 2 missed in choices.c")
    assert page.source_line()["Runs"] == "0"
    page.one("[aria-label='Next missed code']").click()
    assert position(page)[0] == f"app/choices.c:{ONE_ARMED}"


def test_folder_steps_across_its_files_and_a_function_stays_in_itself(page, site, recording):
    page.open(site.html(recording), "coverage").click("lib/")
    files = []
    for _ in range(6):
        files.append(position(page)[0].split(":")[0])
        page.press("n")
    assert files == ["lib/deep/late.c"] * 3 + ["lib/early.c"] * 3 and position(page)[1] == "1 of 6 missed in lib"
    page.press("p")
    assert position(page)[1] == "6 of 6 missed in lib"

    page.click("Close", "show all", "unused").press("n")
    assert position(page) == (f"app/choices.c:{UNUSED}", "1 of 1 missed in unused")


def test_sum_adds_recordings_up(page, site, program, recording):
    other = site.work.record([program, 0, 0], record="coverage", project=site.work.path / "project")
    totals = report("coverage", recording, other)["totals"]
    page.open(site.html("--sum", recording, other), f"coverage?file=app/choices.c&line={ONE_ARMED}")
    assert "2 runs added up" in page.text(".heading") and "Changes" not in page.texts("nav a")
    assert page.tiles()["Branches taken"][1] == f"{totals['branches_taken']} of {totals['branches']}"
    assert page.source_line()["Runs"] == "3" and sorted(page.texts("[aria-current] .outcome")) == ["1", "2"]


def test_hits_are_not_shown_as_counts(page, site, program):
    page.open(site.html(site.work.record([program, 1, 1], record="hits")), "coverage").click("choose")
    assert page.source_line(".ran")["Ran"] == "yes" and page.source_line(".missed")["Ran"] == "no"
    assert {row["Ran"] for row in page.table("Functions")} == {"yes", "no"}
