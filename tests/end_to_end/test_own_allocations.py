"""Fails each of the recorder's own allocations in turn, through a copy of the library that `make unit` builds."""
import json
import re
import shutil

import pytest
from support import BUILD, PROGRAMS, libtrace, recording_environment, run

FAILING_LIBRARY = BUILD / "libtrace-failing.so"
PARTS = 4
NEVER, FOREVER = 0, 1 << 60
# Rounds of the program's last loop, and settings.
PLAIN = (10, {"record": "all"})
RING = (60000, {"record": "heap,calls", "max_size": "256K"})
LESS = (10, {"record": "calls,libcalls", "min_time": "1h", "functions": "!main"})
HITS = (10, {"record": "hits"})


@pytest.fixture(scope="module")
def command(module_work):
    lua = run(["pkg-config", "--cflags", "--libs", "lua5.4"]).stdout.split()
    return [module_work.build("own_allocations/everything.c", *lua),
            module_work.build("own_allocations/plugin.c", "-shared", "-fPIC"),
            PROGRAMS / "own_allocations" / "script.lua"]


def heap_figures(result):
    return sorted(json.dumps([row["frames"], row["allocations"], row["bytes"], row["live_bytes"]])
                  for row in result["rows"])


def call_figures(result):
    return sorted((row["function"], row["calls"], row["aborted"]) for row in result["rows"])


def coverage_figures(result):
    return result["files"]


VIEWS = [("heap", (heap_figures, "heap", "--by", "stack", "--top", "0", "--no-fold")),
         ("mappings", (heap_figures, "heap", "--mappings", "--top", "0", "--no-fold")),
         ("calls", (call_figures, "calls", "--top", "0")),
         ("coverage", (coverage_figures, "coverage")),
         ("hits", (coverage_figures, "coverage"))]


class Trial:
    """One run in which the allocations numbered from `first` to `last` fail."""

    def __init__(self, work, command, mode, first, last):
        rounds, settings = mode
        counter = work.path / "counter"
        counter.write_bytes(bytes(8))
        self.recording = work.new_recording()
        variables = recording_environment(self.recording, **settings)
        variables |= {"LD_PRELOAD": FAILING_LIBRARY, "FAIL_COUNTER": counter, "FAIL_FIRST": first, "FAIL_LAST": last}
        self.done = run([*command, rounds], env=variables, status=None, cwd=work.path)
        self.allocations = int.from_bytes(counter.read_bytes(), "little")

        self.views = [view for kind, view in VIEWS if kind in settings["record"]
                      or (settings["record"] == "all" and kind != "hits")]

    def report(self, *arguments):
        return json.loads(libtrace(*arguments, self.recording, "--json").stdout)

    def figures(self):
        """For each report: its counts, and what it says about what they lack."""
        for pick, *arguments in self.views:
            result = self.report(*arguments)
            notes = {re.sub(r"[\d.]+", "", text) for text in result["problems"]}
            yield pick(result), notes | {str(entry) for entry in result.get("not_measured", [])}


def faults_of(trial, native, whole):
    own_errors = [line for line in trial.done.stderr.splitlines() if not line.startswith("libtrace: ")]
    if (trial.done.returncode, trial.done.stdout, own_errors) != (native.returncode, native.stdout, []):
        return [f"the target changed: {trial.done}"]
    if "libtrace: not recording" in trial.done.stderr:
        return []
    info = trial.report("info")
    if not info["complete"] or any("no memory" in text for text in info["problems"]):
        return []
    return [f"{view[1:]} is wrong, and says only {notes - usual_notes}"
            for view, (found, notes), (wanted, usual_notes) in zip(trial.views, trial.figures(), whole)
            if found != wanted and not any("no memory" in note for note in notes)]


@pytest.mark.parametrize("part", range(PARTS))
@pytest.mark.parametrize("mode, recovers", [(PLAIN, True), (PLAIN, False), (RING, True), (HITS, True),
                                            (LESS, True)],
                         ids=["once", "for_good", "in_a_ring", "hits", "fewer_calls"])
def test_failed_allocation_spares_the_target_and_is_never_hidden(work, command, mode, recovers, part):
    native = run([*command, mode[0]], status=7)
    reference = Trial(work, command, mode, NEVER, NEVER)
    whole, info = list(reference.figures()), reference.report("info")
    assert info["complete"] and all(found for found, _ in whole) and reference.allocations > 100
    assert (info["processes"][0]["events_from_ns"] is not None) == (mode is RING)
    faults = []
    for number in range(1 + part, reference.allocations + 1, PARTS):
        trial = Trial(work, command, mode, number, number if recovers else FOREVER)
        faults += [f"allocation {number}: {fault}" for fault in faults_of(trial, native, whole)]
        shutil.rmtree(trial.recording, ignore_errors=True)
    assert not faults, "\n".join(faults)
