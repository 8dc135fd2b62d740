"""The `coverage` command, and its exports."""
import os
import re
import shutil
import xml.etree.ElementTree as ElementTree

import pytest

from support import PROGRAMS, libtrace, line_of, report, run, tool

SOURCE, HEADER, CXX = "coverage/tally.c", "coverage/tally.h", "coverage/instances.cc"


def counts(result, source=SOURCE):
    (file,) = (file for file in result["files"] if file["file"] == str(PROGRAMS / source))
    return {row["line"]: row["count"] for row in file["lines"]}


def count_at(marker, *arguments, source=SOURCE):
    return counts(report("coverage", *arguments), source).get(line_of(source, marker))


def names(result):
    return sorted(os.path.basename(file["file"]) for file in result["files"])


@pytest.fixture(scope="module")
def program(module_work):
    return module_work.build(SOURCE)


@pytest.fixture(scope="module")
def recording(module_work, program):
    return module_work.record(program, record="coverage")


@pytest.fixture(scope="module")
def cxx_recording(module_work):
    return module_work.record(module_work.build(CXX), record="coverage")


def record_copy(work, name="copy.c", change=lambda text: text, flags=(), compiler=None):
    source = work.path / name
    source.write_bytes(change((PROGRAMS / SOURCE).read_bytes()))
    return source, work.record(work.build(source, *flags, name="copy", compiler=compiler), record="coverage")


def test_summary_has_totals_and_the_lines_that_never_ran(recording):
    totals = report("coverage", recording)["totals"]
    text = libtrace("coverage", recording, cwd=PROGRAMS).stdout
    assert f"({totals['lines_run']} of {totals['lines']})" in text and "(3 of 4)" in text
    missed = line_of(SOURCE, "only with an argument")
    assert re.search(rf" {SOURCE} +{missed - 1}-{missed + 1}, ", text)


def test_by_function(recording):
    rows = report("coverage", recording, "--by", "function")["rows"]
    assert {row["function"]: row["count"] for row in rows} == {"optional": 0, "step": 10, "twice": 10, "main": 1}
    assert (rows[0]["function"], rows[0]["lines_run"]) == ("optional", 0)
    assert rows[0]["line"] == line_of(SOURCE, "void optional")
    assert re.search(r"^ +10 +100% +3 +0 +twice +\S*tally.h:1$",
                     libtrace("coverage", recording, "--by", "function").stdout, re.M)


def test_inlined_function_has_its_entries(work):
    recording = work.record(work.build(SOURCE, "-O2"), record="coverage")
    rows = report("coverage", recording, "--by", "function")["rows"]
    assert {row["function"]: row["count"] for row in rows if row["function"] in ("main", "optional")} == {
        "main": 1, "optional": 0}


def test_listing_format(recording):
    lines = libtrace("coverage", recording, "--listing").stdout.splitlines()
    source = (PROGRAMS / SOURCE).read_text().splitlines()
    number = line_of(SOURCE, "ten times")
    assert lines[:3] == ["STATEMENT coverage:", str(PROGRAMS / SOURCE), f"{'':14}   1: {source[0]}"]
    assert lines[1 + number] == f"({10:12}) {number:3}: {source[number - 1]}"
    assert lines[1 + len(source)].endswith(": }")


def test_line_rules(recording):
    assert count_at("two statements", recording) == 41
    assert count_at("two statements", recording, "--line-rule", "first") == 10


def test_tags(recording):
    assert counts(report("coverage", recording, "--tag", "call")) == {
        line_of(SOURCE, "a call"): 10, line_of(SOURCE, "ten times"): 10, line_of(SOURCE, " optional();"): 0}
    assert counts(report("coverage", recording, "--tag", "function")) == {
        line_of(SOURCE, "void optional"): 0, line_of(SOURCE, "void step"): 10, line_of(SOURCE, "int main"): 1}
    assert libtrace("coverage", recording, "--tag", "call", "--listing").stdout.startswith("CALL coverage:\n")


@pytest.mark.parametrize("flags, expected", [
    (["--include", "*.h"], ["tally.h"]), (["--exclude", "tally.h"], ["tally.c"]),
    (["--include", "programs/coverage/", "--exclude", "*.c"], ["tally.h"]), (["--include", "ally.c"], [])])
def test_globs(recording, flags, expected):
    assert names(report("coverage", recording, *flags)) == expected


def test_system_headers_only_when_asked_for(cxx_recording):
    assert names(report("coverage", cxx_recording)) == ["instances.cc"]
    assert "stl_vector.h" in names(report("coverage", cxx_recording, "--system-headers"))
    assert names(report("coverage", cxx_recording, "--include", "stl_vector.h")) == ["stl_vector.h"]


def test_instances_are_one_function_and_a_lambda_is_its_own(cxx_recording):
    rows = {row["line"]: row for row in report("coverage", cxx_recording, "--by", "function")["rows"]}
    assert rows[line_of(CXX, "static void keep")]["count"] == 4
    assert count_at("in the template", cxx_recording, source=CXX) == 4
    assert rows[line_of(CXX, "auto visit")]["count"] == 3
    assert rows[line_of(CXX, "auto visit")]["lines"] <= 3


def test_link_time_optimisation_with_mapped_paths_gives_a_file_one_name(work):
    shutil.copy(PROGRAMS / SOURCE, work.path)
    run(["gcc", "-c", "-g", "-O1", "-flto", f"-I{PROGRAMS}", f"-ffile-prefix-map={work.path}=.", "tally.c"],
        cwd=work.path)
    run(["gcc", "-g", "-O1", "-flto", "tally.o", "-o", "tally"], cwd=work.path)
    assert names(report("coverage", work.record(work.path / "tally", record="coverage"))).count("tally.c") == 1


@pytest.mark.parametrize("flags", [["-fuse-ld=bfd"], ["-fuse-ld=bfd", "-gdwarf-4"], ["-fuse-ld=gold"]])
def test_inline_function_that_two_units_compiled_counts_once(work, flags):
    (work.path / "shared.h").write_text("inline int shared(int x)\n{\n    return x - 1;\n}\n")
    (work.path / "a.cc").write_text('#include "shared.h"\nint other() { return shared(1); }\n')
    (work.path / "b.cc").write_text('#include "shared.h"\nint other();\nint main() { return other() + shared(1); }\n')
    recording = work.record(work.build(work.path / "a.cc", work.path / "b.cc", *flags), record="coverage")
    (file,) = report("coverage", recording, "--include", "shared.h")["files"]
    assert {"line": 3, "count": 2, "branches": []} in file["lines"] and file["functions"][0]["count"] == 2


def test_rust(work):
    source = "symbols/names.rs"
    result = report("coverage", work.record(work.build(source), record="coverage"))
    assert names(result) == ["names.rs"]
    assert counts(result, source)[line_of(source, "three times")] == 3
    assert counts(result, source)[line_of(source, "unreached")] == 0


def test_recordings_add_up(module_work, program, recording):
    second = module_work.record([program, "more"], record="coverage")
    assert count_at("ten times", recording, second) == 20
    assert count_at("only with an argument", recording, second) == 1


def test_fail_under(recording):
    percent = report("coverage", recording)["totals"]["percent"]
    libtrace("coverage", recording, "--fail-under", f"{percent - 0.1}%")
    assert "under" in libtrace("coverage", recording, "--fail-under", percent + 0.1, status=1).stderr
    libtrace("coverage", recording, "--fail-under", 1, "--include", "nothing", status=1)
    assert "percentage" in libtrace("coverage", recording, "--fail-under", "most", status=2).stderr


def test_recording_without_coverage_names_the_setting(work, program):
    assert "LIBTRACE_RECORD" in libtrace("coverage", work.record(program), status=2).stderr


def test_module_without_lines_gets_function_coverage(work):
    result = report("coverage", work.record(work.build(SOURCE, "-g0"), record="coverage"))
    (file,) = result["files"]
    assert (file["file"], file["lines"]) == (None, [])
    assert {row["function"]: row["count"] for row in file["functions"]} == {
        "optional": 0, "step": 10, "twice": 10, "main": 1}
    assert any("-g" in problem for problem in result["problems"])


def test_line_that_ran_only_in_an_unmeasured_copy_is_not_called_zero(work):
    source = "coverage/unmeasured.c"
    recording = work.record_unharmed(work.build(source), record="coverage")
    result = report("coverage", recording)
    (row,) = result["not_measured"]
    assert (row["function"], row["line"]) == ("reads_itself", line_of(source, "void reads_itself")) and row["reason"]
    assert line_of(source, "only in the unmeasured copy") not in counts(result, source)
    assert counts(result, source)[line_of(source, "in the measured copy")] == 1
    assert re.search(r"Not measured.*\n.*\nreads_itself ", libtrace("coverage", recording).stdout)


def test_script_lines_lead_and_its_bare_interpreter_stays_out_of_the_totals(work):
    (work.path / "script.lua").write_text("local function unused()\n  return 1\nend\nprint(2)\n")
    recording = work.record([tool("lua5.4"), "script.lua"], record="scripts,coverage")
    result = report("coverage", recording, "--include", "*.lua", "--include", "lua5.4")
    assert result["files"][0]["file"] == "script.lua"
    assert {"line": 2, "count": 0, "branches": None} in result["files"][0]["lines"]
    assert result["totals"]["functions"] == 2
    assert "(           0)   2:   return 1" in libtrace("coverage", recording, "--listing").stdout


def test_different_builds_are_added_with_a_warning(work):
    first = work.record(work.build(SOURCE), record="coverage")
    libtrace("pack", first)
    result = report("coverage", first, work.record(work.build(SOURCE, "-g3"), record="coverage"))
    assert counts(result)[line_of(SOURCE, "ten times")] == 20
    assert "Several builds" in result["problems"][0]


@pytest.mark.parametrize("jumps", ["-mrelax-all", "-mno-relax-all"], ids=["long jumps", "short jumps"])
def test_clang_counts_else_if_by_its_condition(work, jumps):
    source = "coverage/else_if.c"
    recording = work.record(work.build(source, jumps, compiler="clang"), record="coverage")
    assert count_at("else if", recording, source=source) == 2


def test_stripped_binary_with_its_debug_file(work, program):
    run(["strip", program, "-o", work.path / "stripped"])
    assert count_at("ten times", work.record(work.path / "stripped", record="coverage"), "--symbols", program) == 10


def test_source_map(work):
    source, recording = record_copy(work)
    (work.path / "moved").mkdir()
    source.rename(work.path / "moved/copy.c")
    missing = libtrace("coverage", recording, "--listing").stdout
    assert "was not found" in missing and f"({10:12}) {line_of(SOURCE, 'ten times'):3}: \n" in missing
    found = libtrace("coverage", recording, "--listing", "--source-map", f"{work.path}/=moved", cwd=work.path).stdout
    assert f"{work.path}/moved/copy.c\n" in found and "ten times" in found and "Note" not in found
    assert "OLD=NEW" in libtrace("coverage", recording, "--source-map", "moved", status=2).stderr


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_changed_source_gets_a_warning(work, compiler):
    source, recording = record_copy(work, compiler=compiler)
    later = (source.stat().st_mtime + 3600,) * 2
    assert report("coverage", recording)["problems"] == []
    os.utime(source, later)
    if compiler == "clang":
        assert report("coverage", recording)["problems"] == [], "its checksum shows that it was only touched"
    source.write_text("\n" + source.read_text())
    os.utime(source, later)
    assert "copy.c has changed" in report("coverage", recording)["problems"][0]


def test_pack_with_sources(work):
    source, recording = record_copy(work)
    libtrace("pack", recording, "--sources")
    source.unlink()
    (work.path / "copy").unlink()
    copy = shutil.copytree(recording, work.path / "elsewhere", copy_function=shutil.copy)
    text = libtrace("coverage", copy, "--listing").stdout
    assert "ten times" in text and "Note" not in text


@pytest.mark.parametrize("change, shown", [
    (lambda text: text.replace(b"\n", b"\r\n"), "ten times */"),
    (lambda text: b"\xef\xbb\xbf" + text.rstrip(), "ten times */"),
    (lambda text: text.replace(b"        step(i)", b"\tstep(i)"), ":         step(i); /* ten times */"),
    (lambda text: text.replace(b"ten times", b"dix fois, d\xe9j\xe0"), "déjà */"),
    (lambda text: text.replace(b"ten times", b"\x1b[2J"), r"\x1b[2J */")])
def test_sources_as_people_save_them(work, change, shown):
    _, recording = record_copy(work, change=change)
    lines = libtrace("coverage", recording, "--listing", "--include", "copy.c", text=False).stdout.decode().split("\n")
    assert lines[2].startswith(f"{'':14}   1: /* Lines")
    line = lines[1 + line_of(SOURCE, "ten times")]
    assert line.startswith(f"({10:12})") and line.endswith(shown)


def export(recording, kind, path, *flags, **options):
    libtrace("export", recording, "--format", kind, "-o", path, *flags, **options)
    return path


def assert_lcov_agrees(path, totals):
    done = run([tool("lcov"), "--summary", path])
    assert f"({totals['lines_run']} of {totals['lines']} lines)" in done.stdout + done.stderr
    assert f"({totals['functions_run']} of {totals['functions']} functions)" in done.stdout + done.stderr


def test_lcov_agrees_with_the_report(work, recording, cxx_recording):
    for one, flags in (recording, []), (cxx_recording, []), (cxx_recording, ["--system-headers"]):
        path = export(one, "lcov", work.path / "coverage.info", *flags)
        assert_lcov_agrees(path, report("coverage", one, *flags)["totals"])
    run([tool("genhtml"), "-o", work.path / "html", export(cxx_recording, "lcov", work.path / "coverage.info")])
    assert "in the template" in next((work.path / "html").rglob("instances.cc.gcov.html")).read_text()


def read_cobertura(path):
    run([tool("xmllint"), "--noout", "--nonet", path])
    root = ElementTree.parse(path).getroot()
    rates = {"line-rate", "branch-rate", "complexity"}
    rules = {"coverage": (rates | {"lines-covered", "lines-valid", "branches-covered", "branches-valid", "version",
                                   "timestamp"}, "sources packages"),
             "package": (rates | {"name"}, "classes"), "class": (rates | {"name", "filename"}, "methods lines"),
             "method": (rates | {"name", "signature"}, "lines"), "line": ({"number", "hits", "branch"}, "")}
    for tag, (attributes, children) in rules.items():
        for element in root.iter(tag):
            optional = {"condition-coverage"} if element.get("branch") == "true" else set()
            assert set(element.attrib) == attributes | optional
            assert [child.tag for child in element] == children.split()
    return root


def test_cobertura_agrees_with_the_report(work, recording):
    result = report("coverage", recording)
    root = read_cobertura(export(recording, "cobertura", work.path / "coverage.xml", cwd=PROGRAMS))
    assert root.findtext("sources/source") == str(PROGRAMS)
    assert (int(root.get("lines-covered")), int(root.get("lines-valid"))) == (
        result["totals"]["lines_run"], result["totals"]["lines"])
    for source in SOURCE, HEADER:
        lines = root.findall(f".//class[@filename='{source}']/lines/line")
        assert {int(line.get("number")): int(line.get("hits")) for line in lines} == counts(result, source)
    assert len(root.findall(".//method")) == result["totals"]["functions"]


def test_hostile_names_stay_text(work):
    hostile = rb'</script>\"&\',;\033[2J\nend_of_record\nDA:1,1\377\357\277\277.c'
    _, recording = record_copy(work, change=lambda text: b'#line 1 "' + hostile + b'"\n' + text)
    totals = report("coverage", recording)["totals"]
    assert_lcov_agrees(export(recording, "lcov", work.path / "coverage.info"), totals)
    root = read_cobertura(export(recording, "cobertura", work.path / "coverage.xml", cwd=work.path))
    assert any(file.get("filename").startswith("</script>\"&',;") for file in root.iter("class"))
    for flags in [], ["--listing"], ["--by", "function"]:
        text = libtrace("coverage", recording, *flags, text=False).stdout.decode()
        assert "\x1b" not in text and "\nend_of_record" not in text
