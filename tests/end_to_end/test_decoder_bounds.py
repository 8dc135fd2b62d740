"""Small recordings that would make huge reports, and reports with too little memory."""
import pytest

from support import BUILD, libtrace, report, run

LEVELS = 8000
TOTAL = 8 * LEVELS + 1000000


@pytest.fixture(scope="module")
def program(module_work):
    return module_work.build("stacks/recursion.c")


@pytest.fixture(scope="module")
def deep(module_work, program):
    return module_work.record([program, LEVELS])


def test_a_deep_tree_is_cut_and_still_ends_at_the_allocating_line(deep):
    result = report("heap", deep, "--tree", "--no-fold")
    first, *_, last = result["tree"]
    assert (first["function"], first["weight"]) == ("main", TOTAL)
    assert ("bottom", 512, 1000000) in [(row["function"], row["depth"], row["weight"]) for row in result["tree"]]
    assert last["depth"] == 512 and any("512 deep" in text for text in result["problems"])
    assert max(row["depth"] for row in report("heap", deep, "--bottom-up")["tree"]) == 511


@pytest.mark.parametrize("view", ["--tree", "--bottom-up"])
def test_a_recursion_is_one_line_of_a_tree(deep, view):
    text = libtrace("heap", deep, view, "--no-fold").stdout
    assert "descend (511 levels)" in text and len(text.splitlines()) < 30


def test_exports_keep_the_ends_and_totals_of_many_deep_stacks(deep):
    done = libtrace("export", deep, "--format", "folded", "-o", "-")
    lines = [line.split(" ") for line in done.stdout.splitlines()]
    assert sum(int(weight) for _, weight in lines) == TOTAL and "lack their middle" in done.stderr
    (stack,) = (stack.split(";") for stack, weight in lines if weight == "1000000")
    assert len(stack) == 512 and "main" in stack[:5] and stack[-2:] == ["descend", "bottom"]


def test_the_page_walks_only_the_ends_of_deep_stacks_and_says_so(deep, work):
    page = work.path / "deep.html"
    libtrace("html", deep, "-o", page)
    assert "stacks deeper than 401 frames lack their middle" in page.read_text()
    assert page.stat().st_size < 2 << 20


def test_exports_keep_a_few_deep_stacks_whole(work, program):
    done = libtrace("export", work.record([program, 700]), "--format", "folded", "-o", "-")
    assert ";main" + ";descend" * 700 + ";bottom 1000000\n" in done.stdout and "middle" not in done.stderr


def test_a_name_that_doubles_with_each_level_stays_short(work):
    source = work.path / "doubling.cc"
    source.write_text("template <class A, class B> struct P {};\nusing T0 = int;\n"
                      + "".join(f"using T{level + 1} = P<T{level}, T{level}>;\n" for level in range(16))
                      + "template <class T> struct Box { static int *open() { return new int; } };\n"
                      "int main() { return !Box<T16>::open(); }\n")
    recording = work.record(work.build(source, "-g0"), record="all")
    assert any(row["function"].startswith("Box<...>::open(... #") for row in report("calls", recording)["rows"])
    assert len(libtrace("report", recording).stdout) < 10000


def limited(megabytes, *arguments):
    """Always the plain command: a sanitizer cannot start under such a limit."""
    return run(["prlimit", f"--as={megabytes << 20}", BUILD / "libtrace", *arguments], status=None)


def test_too_little_memory_gives_the_whole_report_or_advice(work):
    source = work.path / "many.c"
    source.write_text("#include <stdlib.h>\nint main(void) { for (int i = 0; i < 500000; i++) malloc(8); }\n")
    recording, out = work.record(work.build(source)), work.path / "out"
    arguments = "export", recording, "--format", "folded", "-o", out
    libtrace(*arguments)
    whole = out.read_text()
    least = next(size for size in range(4, 999) if limited(size, "--version").returncode == 0)
    statuses = set()
    for megabytes in *range(least + 1, least + 60, 6), 16000:
        out.unlink(missing_ok=True)
        done = limited(megabytes, *arguments)
        statuses.add(done.returncode)
        if done.returncode == 0:
            assert out.read_text() == whole
        else:
            assert "out of memory" in done.stderr and "--pid" in done.stderr and not list(work.path.glob("out*"))
    assert statuses == {0, 2}
