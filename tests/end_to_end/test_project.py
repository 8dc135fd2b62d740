"""`record --project`: which modules are measured, and what a report of a project counts."""
import os
import re
import shutil
import xml.etree.ElementTree as ElementTree

import pytest
from support import libtrace, report, run, tool

SOURCES = {
    "src/used.c": """\
int twice(int n)
{
    return 2 * n;
}
int spare(int n)
{
    n += 3;
    return n;
}
""",
    "src/net/unlinked.c": """\
int unlinked(int n)
{
    return n - 1;
}
""",
    "tests/main.c": """\
int twice(int n);
int main(int count, char **words)
{
    if (count > 1)
        return twice(0);
    return twice(1) - 2;
}
""",
    "tools/idle.c": """\
int main(void)
{
    return 7;
}
""",
}
OUTSIDER = "int main(void) { return 0; }\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.fixture
def tree(work):
    """Under a folder called "tests", which no glob may mistake for the project's own."""
    return write(work.path / "tests" / "checkout", SOURCES)


def cc(folder, *words, compiler="gcc"):
    run([compiler, "-g", *words], cwd=folder, env={"PWD": folder})


def record(tree, *command, flags=(), kind="coverage", name="run"):
    recording = tree.parent / name
    libtrace("record", "--record", kind, "--project", ".", *flags, "-o", recording, "--", *command, cwd=tree)
    return recording


def counts(result):
    return {file["file"]: {row["line"]: row["count"] for row in file["lines"]} for file in result["files"]}


def functions(result):
    return {row["function"]: row["count"] for file in result["files"] for row in file["functions"]}


def measured(recording):
    """How many times a module was rewritten."""
    return len(re.findall(r"layout \d+ of module", libtrace("dump", recording).stdout))


def build_all(tree, *flags, compiler="gcc"):
    cc(tree, "-c", *flags, *SOURCES, compiler=compiler)
    run(["ar", "rc", "libp.a", "used.o", "unlinked.o"], cwd=tree)
    cc(tree, "main.o", "libp.a", "-o", "test", *flags, compiler=compiler)
    cc(tree, "idle.o", "-o", "idle", *flags, compiler=compiler)
    for path in tree.glob("*.o"):
        path.unlink()


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", []), ("gcc", ["-gdwarf-4"]), ("gcc", ["-gdwarf-2"]), ("gcc", ["-gdwarf64"]), ("gcc", ["-gsplit-dwarf"]),
    ("gcc", ["-flto"]), ("clang", []), ("clang", ["-gdwarf-4"]), ("clang", ["-gsplit-dwarf"])])
def test_build_out_of_the_tree_is_measured_and_a_tool_in_the_tree_is_not(work, tree, compiler, flags):
    build = write(work.path / "build", {"tool.c": OUTSIDER})
    cc(build, *flags, "../tests/checkout/tests/main.c", "../tests/checkout/src/used.c", "-o", "test",
       compiler=compiler)
    cc(build, *flags, "tool.c", "-o", tree / "tool", compiler=compiler)
    recording = record(tree, "sh", "-c", f"./tool && cd / && {build}/test")
    result = counts(report("coverage", recording))
    assert sorted(result) == ["src/used.c", "tests/main.c"]
    assert (result["src/used.c"][3], result["src/used.c"][7]) == (1, 0)
    assert measured(recording) == 1


@pytest.mark.parametrize("kind", ["coverage", "hits"])
def test_library_that_a_system_interpreter_loads_is_measured(work, tree, kind):
    cc(tree, "-shared", "-fPIC", "-Wl,--build-id=none", "src/used.c", "-o", work.path / "installed.so")
    script = f"import ctypes; ctypes.CDLL('{work.path}/installed.so').twice(2)"
    result = report("coverage", record(tree, "/usr/bin/python3", "-c", script, kind=kind))
    assert functions(result) == {"twice": 1, "spare": 0} and result["problems"] == []


def test_variable_may_be_relative_and_a_wrapper_may_change_folder(work, tree):
    (tree / ".libs").mkdir()
    cc(tree, "tests/main.c", "src/used.c", "-o", ".libs/lt-test")
    recording = work.record(["sh", "-c", f"cd / && exec {tree}/.libs/lt-test"], record="coverage",
                            project="tests/checkout/")
    assert functions(report("coverage", recording)) == {"main": 1, "twice": 1, "spare": 0}


@pytest.mark.parametrize("how", ["link", "prefix map", "compressed", "debug link", "header"])
def test_module_is_known_however_its_paths_were_stored(work, tree, how):
    sources, program = ["tests/main.c", "src/used.c"], work.path / "test"
    if how == "link":
        (work.path / "link").symlink_to(tree)
        cc(work.path / "link", *sources, "-o", program)
    elif how == "header":
        write(work.path, {"all.c": "".join(f'#include "{tree}/{name}"\n' for name in sources)})
        cc(work.path, "all.c", "-o", program)
    else:
        flag = {"prefix map": f"-ffile-prefix-map={tree}=.", "compressed": "-gz"}.get(how, "-g")
        cc(tree, flag, *sources, "-o", program)
    if how == "debug link":
        run(["objcopy", "--only-keep-debug", "test", "test.debug"], cwd=work.path)
        run(["objcopy", "--strip-all", "--add-gnu-debuglink=test.debug", "test"], cwd=work.path)
    result = report("coverage", record(tree, program))
    assert counts(result)["src/used.c"][3] == 1 and len(result["files"]) == 2 and result["problems"] == []


@pytest.mark.parametrize("section", [".debug_info", ".debug_abbrev", ".debug_line"])
def test_damaged_debug_information_does_not_harm_the_program(work, tree, section):
    write(work.path, {"tool.c": OUTSIDER})
    cc(work.path, "tool.c", "-o", "tool")
    run(["objcopy", "--dump-section", f"{section}=part", "tool"], cwd=work.path)
    whole = (work.path / "part").read_bytes()
    for damaged in whole[:len(whole) // 3], whole[:12] + b"\xff" * 80, whole[:4] + b"\x05" + b"\0" * 40:
        (work.path / "part").write_bytes(damaged)
        run(["objcopy", "--update-section", f"{section}=part", "tool", "damaged"], cwd=work.path)
        work.record_unharmed([work.path / "damaged"], record="coverage", project=tree)


def test_project_that_is_no_folder_is_refused(work, tree):
    assert "nowhere: No such file" in libtrace("record", "--project", "nowhere", "true", status=2).stderr
    assert "not a folder" in libtrace("record", "--project", tree / "src/used.c", "true", status=2).stderr
    work.record(["true"], project="nowhere")
    assert "LIBTRACE_PROJECT: nowhere" in work.last.stderr


@pytest.mark.parametrize("compiler, linker", [("gcc", "bfd"), ("gcc", "gold"), ("clang", "lld")])
def test_dropped_unlinked_and_idle_code_has_the_lines_that_it_has_when_loaded(tree, compiler, linker):
    cc(tree, *list(SOURCES)[:3], "-o", "whole", compiler=compiler)
    expected = counts(report("coverage", record(tree, "./whole", name="whole")))
    (tree / "whole").unlink()
    build_all(tree, "-ffunction-sections", "-Wl,--gc-sections", f"-fuse-ld={linker}", "-w", compiler=compiler)
    result = counts(report("coverage", record(tree, "./test")))
    assert set(result.pop("tools/idle.c").values()) == {0}
    assert result == expected and result["src/net/unlinked.c"][3] == 0 and result["src/used.c"][7] == 0


def test_dropped_function_counts_without_a_project_and_a_folded_one_does_not(work, tree):
    write(tree, {"same.c": "int a(void) { return 4; }\nint b(void) { return 4; }\nint c(void) { return 5; }\n"
                           "int main(void) { return a() - b(); }\n"})
    cc(tree, "same.c", "-ffunction-sections", "-fuse-ld=lld", "-Wl,--gc-sections,--icf=all", "-o", "same")
    found = functions(report("coverage", work.record(tree / "same", record="coverage")))
    assert [name for name, count in found.items() if count == 0] == ["c"]


def test_folders_add_up_and_exports_are_relative(tree):
    build_all(tree)
    recording = record(tree, "./test")
    result = report("coverage", recording)
    assert [(row["folder"], row["lines_run"], row["lines"]) for row in result["folders"]] == [
        (".", 7, 18), ("src", 3, 10), ("src/net", 0, 3), ("tests", 4, 5), ("tools", 0, 3)]
    assert "src/net\n" in libtrace("coverage", recording, "--by", "folder").stdout
    assert sorted(counts(report("coverage", recording, "--exclude", "tests"))) == [
        "src/net/unlinked.c", "src/used.c", "tools/idle.c"]
    assert "SF:src/used.c\n" in libtrace("export", recording, "--format", "lcov", "-o", "-").stdout
    xml = ElementTree.fromstring(libtrace("export", recording, "--format", "cobertura", "-o", "-").stdout)
    assert xml.findtext("sources/source") == str(tree)
    assert {node.get("filename") for node in xml.iter("class")} == set(SOURCES)
    assert {row["line"]: row["count"] for row in report("annotate", "used.c", recording)["lines"]}[3] == 1


def test_other_builds_of_a_source_add_nothing(tree):
    write(tree, {"old.c": OUTSIDER, "CMakeFiles/3.25/CompilerIdC/id.c": OUTSIDER})
    cc(tree, "-c", "old.c", "src/used.c")
    cc(tree / "CMakeFiles/3.25/CompilerIdC", "id.c")
    (tree / "old.c").unlink()
    (tree / "src/used.c").write_text("\n" * 20 + SOURCES["src/used.c"])
    os.utime(tree / "used.o", (1, 1))
    cc(tree, "-O2", "tests/main.c", "src/used.c", "-o", "optimised")
    cc(tree, "tests/main.c", "src/used.c", "-o", "test")
    result = report("coverage", record(tree, "./test"))
    assert sorted(counts(result)["src/used.c"]) == [22, 23, 24, 26, 27, 28, 29]
    assert len(result["files"]) == 2 and result["problems"] == []


def test_code_without_lines_is_named_with_its_size(tree):
    cc(tree, "tests/main.c", "src/used.c", "-o", "test")
    cc(tree, "-g0", "-c", "src/net/unlinked.c")
    size = int(run(["size", "-A", "unlinked.o"], cwd=tree).stdout.split(".text")[1].split()[0])
    recording = record(tree, "./test")
    result = report("coverage", recording)
    assert [(row["path"], row["code_bytes"]) for row in result["not_counted"]] == [("unlinked.o", size)]
    assert f"Missing from the totals: {size} B of code in unlinked.o" in result["problems"][0]
    assert report("coverage", recording, "--exclude", "*.o")["problems"] == []


def test_code_that_may_have_run_unmeasured_is_never_called_not_run(tree):
    build_all(tree)
    write(tree, {"fine.c": OUTSIDER})
    cc(tree, "-static", "fine.c", "-o", "static")
    result = report("coverage", record(tree, "sh", "-c", "./static && ./test"), complete=False)
    assert "fine.c" not in counts(result) and [row["path"] for row in result["not_counted"]] == ["static"]
    narrowed = record(tree, "sh", "-c", "./idle; ./test", flags=["--modules", "test"], name="narrowed")
    assert sorted(counts(report("coverage", narrowed))) == ["src/used.c", "tests/main.c"]


def test_build_folder_outside_the_project_is_searched_too(work, tree):
    build = write(work.path / "build", {"CMakeCache.txt": ""})
    cc(build, "-c", *(tree / name for name in SOURCES))
    cc(build, "main.o", "used.o", "-o", "test")
    assert sorted(counts(report("coverage", record(tree, build / "test")))) == sorted(SOURCES)


def test_two_checkouts_add_up(work, tree):
    other = write(work.path / "elsewhere" / "copy", SOURCES)
    build_all(tree)
    build_all(other)
    recordings = record(tree, "./test"), record(other, "./test", "word")
    result = counts(report("coverage", *recordings))
    assert sorted(result) == sorted(SOURCES)
    assert [result["tests/main.c"][line] for line in (4, 5, 6)] == [2, 1, 1]
    (other / "src/used.c").write_text("\n" + SOURCES["src/used.c"])
    assert "src/used.c differs between the checkouts" in str(report("coverage", *recordings)["problems"])


def test_pack_keeps_the_denominator_and_without_it_a_gate_fails(work, tree):
    build_all(tree)
    shutil.move(tree / "test", work.path)
    recording = record(tree, work.path / "test")
    expected = counts(report("coverage", recording))
    shutil.copytree(recording, work.path / "packed")
    libtrace("pack", "--sources", work.path / "packed")
    tree.rename(work.path / "moved")
    assert counts(report("coverage", work.path / "packed")) == expected
    assert "is not here" in libtrace("coverage", recording, "--fail-under", "1", status=1).stderr
    assert counts(report("coverage", recording, "--source-map", f"{tree}={work.path}/moved")) == expected


def test_rust_library_counts_the_function_that_no_test_links(work):
    tree = write(work.path / "crate", {
        "src/lib.rs": "pub fn used() -> u32 {\n    1\n}\npub fn spare() -> u32 {\n    2\n}\n"
                      "/* fn no() { /* } */ */ pub trait Bare { fn none(a: [u8; 2]); }\n"
                      "pub fn generic<'a, T>(_: &'a [T; 1]) -> (char, &'a str) {\n    ('}', r#\"\"}\"#)\n}\n",
        "tests/it.rs": "fn main() {\n    assert!(thing::used() == 1);\n}\n"})
    rustc = tool("rustc")
    recording = record(tree, "sh", "-c", f"{rustc} -g --crate-type lib --crate-name thing src/lib.rs && "
                                         f"{rustc} -g --extern thing=libthing.rlib tests/it.rs && ./it")
    result = report("coverage", recording, complete=None)
    assert functions(result) == {"thing::used": 1, "thing::spare": 0, "it::main": 1}
    assert [(row["path"], row["functions"], row["lines"]) for row in result["not_counted"]] == [("src/lib.rs", 1, 3)]
    assert measured(recording) == 1


def test_folder_has_no_count_of_branches_where_the_totals_have_none(tree):
    build_all(tree)
    result = report("coverage", record(tree, "./test", kind="hits"))
    rows = [result["totals"], *result["folders"]]
    assert len(rows) > 1 and {(row["branches"], row["branches_taken"]) for row in rows} == {(None, None)}
