"""Whatever was asked for and not measured is named, with the reason and the cure; and nothing else is."""
from support import FIXTURES, libtrace, line_of, report


def test_a_cold_part_beyond_a_refused_function_is_counted(work):
    source = "unmeasured/far_cold_part.S"
    recording = work.record_unharmed(work.build(source, compiler="gcc"), record="coverage")
    result = report("coverage", recording)
    counts = {row["line"]: row["count"] for row in result["files"][0]["lines"]}
    assert [counts[line_of(source, f"{word} times")] for word in ("ten", "seven", "three")] == [10, 7, 3]
    assert [row["function"] for row in result["not_measured"]] == ["reads_flags"]
    libtrace("verify", recording)


def test_verify_fails_on_counts_that_cannot_be_read():
    result = report("verify", FIXTURES / "unreadable-counts", status=1, complete=False)
    assert any("its counts cannot be read" in text for text in result["problems"])
