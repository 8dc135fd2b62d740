"""How well the lines of plain and optimised builds agree with those of a gcov build at -O0."""
import json
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any, Iterator

from benchmark.code import DUKTAPE
from benchmark.measure import Bench, Job, remove
from benchmark.results import Row

Counts = dict[tuple[str, int], int]

MOST_WRONG = 0.003
LEAST_SEEN = {("gcc", "-O2"): 0.7}


def repeatable_duktape(bench: Bench, compiler: str, *flags: str) -> Job:
    seeds = bench.sources.parent / "acceptance/gcov/fixed_seeds.c"
    program = bench.compile(f"duk_lines_{compiler}{''.join(flags)}", *flags, f"-I{DUKTAPE}", DUKTAPE / "duktape.c",
                            bench.sources / "duk_host.c", seeds, "-Wl,--wrap=malloc,--wrap=free,--wrap=gettimeofday",
                            "-lm", compiler=compiler)
    return Job([program, bench.sources / "duk_work.js"])


def by_place(files: list[Any], line_field: str) -> Counts:
    """Duktape's #line directives have bare names, so the folders say nothing."""
    counts: Counter[tuple[str, int]] = Counter()
    for file in files:
        for row in file["lines"]:
            counts[Path(file["file"]).name, row[line_field]] += row["count"]
    return dict(counts)


def gcov_counts(bench: Bench) -> Counts:
    job = repeatable_duktape(bench, "gcc", "-O0", "--coverage")
    program = Path(job.command[0])
    data = program.with_name(f"{program.name}-duktape.gcda")
    remove(data)
    bench.run(job)
    output = subprocess.check_output(["gcov", "--json-format", "--stdout", data], cwd=bench.scratch,
                                     stderr=subprocess.DEVNULL)
    return by_place(json.loads(output)["files"], "line_number")


def share_run(counts: Counts) -> float:
    return sum(count > 0 for count in counts.values()) / len(counts)


def compare(compiler: str, level: str, ours: Counts, truth: Counts) -> Iterator[Row]:
    build = f"duktape, {compiler} {level}"
    shared = ours.keys() & truth.keys()
    seen, least = len(shared) / len(truth), LEAST_SEEN.get((compiler, level))
    yield Row(f"gcov's lines with a count: {build}", f"{len(shared):,}", f"gcov {len(truth):,}", f"{seen:.1%}",
              f"{least:.0%}" if least else "", seen >= least if least else None)
    wrong = sum(bool(ours[place]) != bool(truth[place]) for place in shared)
    yield Row(f"Lines that disagree on run or not: {build}", f"{wrong:,}", f"of {len(shared):,}",
              f"{wrong / len(shared):.2%}", f"{MOST_WRONG:.1%}", wrong <= MOST_WRONG * len(shared))
    ran = [place for place in shared if truth[place]]
    exact = sum(ours[place] == truth[place] for place in ran)
    yield Row(f"Run lines with gcov's count: {build}", f"{exact:,}", f"of {len(ran):,}", f"{exact / len(ran):.1%}")
    yield Row(f"Percentage reported: {build}", f"{share_run(ours):.1%}", f"gcov {share_run(truth):.1%}")


def beside_gcov(bench: Bench) -> Iterator[Row]:
    truth = gcov_counts(bench)
    for level in "-O0", "-O2":
        for compiler in "gcc", "clang":
            bench.run(bench.recorded(repeatable_duktape(bench, compiler, level), record="coverage"))
            ours = by_place(bench.report("coverage", bench.scratch / "recording")["files"], "line")
            yield from compare(compiler, level, ours, truth)
