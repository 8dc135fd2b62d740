"""Each kind of recording meets each way to run it and each way to read it. A pair gives the known answer, or is
refused in one line. The unit of work is a batch: five requests of fixtures/requests.c, or of requests.py."""
import collections
import contextlib
import functools
import itertools
import json
import os
import re
import select
import shutil
import signal
import subprocess
from xml.etree import ElementTree

import pytest
from support import PROGRAMS, TIMEOUT, environment, libtrace, line_of, recording_environment, words
from test_export import export, folded_lines, pprof_totals

SOURCE, SCRIPT = "fixtures/requests.c", "fixtures/requests.py"
LOST, KEPT, BRANCH, OTHER = (line_of(SOURCE, f"/* {marker} */") for marker in ("lost", "kept", "branch", "other"))
SLEEP_NS = 15_000_000  # well under what a request sleeps, and over --min-time
RING_SIZE, CHURN = 256 << 10, 250000
EXPORTS = ["pprof", "folded", "perfetto", "massif", "xray", "lcov", "cobertura"]
HANDLER = "handle_request"
VALUES = [(number, "/index", 10 * number + 11) for number in range(1, 6)]


class Refused(Exception):
    """Status 2, with one line and no other output."""


def ask(*arguments):
    done = libtrace(*arguments, status=None)
    if (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1):
        raise Refused(done.stderr)
    assert done.returncode == 0, done.stderr
    return done.stdout


def read(*arguments):
    return json.loads(ask(*arguments, "--json"))


def total(rows, function, field):
    return sum(row[field] for row in rows if (row.get("frames") or [row])[0].get("function") == function)


def lines(recording):
    (file,) = (file for file in read("coverage", recording)["files"] if (file["file"] or "").endswith(SOURCE))
    return {line["line"]: line for line in file["lines"]}


def leaks(recording):
    rows = read("leaks", recording)["rows"]
    return total(rows, "lose", "lost_bytes"), total(rows, "keep", "held_bytes")


def hits(recording):
    found = lines(recording)
    return found[LOST]["count"], found[OTHER]["count"]


def library_calls(recording):
    result = read("calls", recording, "--waits")
    return total(result["rows"], "getppid", "calls"), total(result["waits"] + result["idle_waits"], "usleep", "waits")


def values_of(call):
    return *(argument["value"] for argument in call["arguments"]), call["result"]


def arguments(recording):
    replay = read("calls", recording, "--replay", "--function", HANDLER)["replay"]
    return sorted(values_of(call) for call in replay if call.get("function") == HANDLER)


def chosen_calls(recording):
    return {row["function"]: row["calls"] for row in read("calls", recording)["rows"]}


def short_calls(recording):
    rows = read("calls", recording)["rows"]
    return total(rows, "quick", "calls"), total(rows, HANDLER, "calls"), total(rows, HANDLER, "max_ns") >= SLEEP_NS


def kept_calls(recording):
    calls = read("calls", recording, "--slowest", HANDLER, "--top", "0")["slowest"]
    return sum(values_of(call) == VALUES[1] and call["duration_ns"] >= SLEEP_NS for call in calls)


def script_bytes(recording):
    return total(read("heap", recording)["rows"], HANDLER, "live_bytes")


# `answer` takes the number of batches that count.
Kind = collections.namedtuple("Kind", "settings figure answer")
KINDS = {
    "leaks": Kind({"record": "leaks"}, leaks, lambda batches: (500 * batches, 320 * batches)),
    "hits": Kind({"record": "hits"}, hits, lambda batches: (1, 0)),
    "branches": Kind({"record": "coverage"}, lambda recording: lines(recording)[BRANCH]["branches"],
                     lambda batches: [batches, 4 * batches]),
    "libcalls": Kind({"record": "libcalls"}, library_calls, lambda batches: (5 * batches, batches)),
    "arguments": Kind({"record": "calls", "strings": HANDLER}, arguments, lambda batches: sorted(VALUES * batches)),
    "functions": Kind({"record": "calls", "functions": f"{HANDLER},l*,!l?se"}, chosen_calls,
                      lambda batches: {HANDLER: 5 * batches}),
    "min-time": Kind({"record": "calls", "min_time": "10ms"}, short_calls,
                     lambda batches: (5 * batches, 5 * batches, True)),
    "keep-slowest": Kind({"record": "calls,heap", "keep_slowest": HANDLER, "strings": HANDLER, "max_size": RING_SIZE},
                         kept_calls, lambda batches: batches),
    "python": Kind({"record": "scripts"}, script_bytes, lambda batches: 500000 * batches),
}

# A step is an order to the program, a `control` action, or one of those in Server.take. What must not count is
# a batch and `other`. Steps after `exit` or `kill` act on the recording.
Way = collections.namedtuple("Way", "steps batches settings", defaults=[{}])
RING = {"max_size": RING_SIZE}
WAYS = {
    "plain": Way("serve exit", 1),
    "ring": Way("churn serve exit", 1, RING),
    "ring gone round": Way("serve churn exit", 1, RING),
    "sampling": Way("serve exit", 1, {"sample": "2"}),
    "fork": Way("serve fork exit", 2),
    "fork, child alone": Way("fork exit", 1),
    "kill": Way("serve kill", 1),
    "running": Way("serve", 1),
    "attach": Way("serve other attach serve exit", 1),
    "attach, running": Way("serve other attach serve", 1),
    "attach, fork": Way("serve other attach fork exit", 1),
    "attach, reset": Way("attach serve other reset serve exit", 1),
    "attach, detach": Way("attach serve detach serve other exit", 1),
    "stop": Way("serve stop serve other exit", 1),
    "start": Way("serve other start serve exit", 1, {"start": "stopped"}),
    "stop, start": Way("serve stop serve other start serve exit", 2),
    "reset": Way("serve other reset serve exit", 1),
    "reset, child": Way("fork other reset fork exit", 1),
    "detach": Way("serve detach serve other exit", 1),
    "snapshot": Way("serve snapshot serve other exit", 1),
    "snapshot, ended": Way("serve exit snapshot", 1),
    "pack": Way("serve exit pack", 1),
}


class Server:
    """The program under a kind's settings."""

    def __init__(self, work, program, kind, way):
        self.work, self.settings = work, KINDS[kind].settings | way.settings
        self.keeps_slowest = "keep_slowest" in self.settings
        # Python's own blocks would outgrow a smaller ring, which would then sample them.
        self.ring_scale = 4 if kind == "python" else 1
        if "max_size" in self.settings:
            self.settings["max_size"] *= self.ring_scale
        if way.settings.keys() & {"max_size", "sample"}:
            self.settings["record"] += ",heap"
        self.recording = self.result = work.new_recording()
        self.file = PROGRAMS / SCRIPT if kind == "python" else program
        if "pack" in way.steps:
            self.file = shutil.copy(self.file, work.path)
        command = ["/usr/bin/python3", "-I", "-S", self.file] if kind == "python" else self.file
        variables = {} if "attach" in way.steps else recording_environment(self.recording, **self.settings)
        self.process = subprocess.Popen(words(command), env=environment(variables), stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, bufsize=0, start_new_session=True)

    def wait_for_answer(self):
        answer = b""
        while answer != b"0\n":
            assert select.select([self.process.stdout], [], [], TIMEOUT)[0]
            answer += (letter := self.process.stdout.read(1))
            assert letter

    def tell(self, order):
        self.process.stdin.write(f"{order}\n".encode())
        self.wait_for_answer()

    def attach(self):
        settings = self.settings
        if "calls" in settings["record"]:
            settings = {"functions": f"{HANDLER},quick,churn_once"} | settings
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
        ask("attach", "-o", self.recording, *flags, self.process.pid)

    def take(self, step):
        if step in ("serve", "fork"):
            self.tell(f"{step} 5")
            if self.keeps_slowest:
                self.take("churn")
        elif step == "churn":
            self.tell(f"churn {CHURN * self.ring_scale}")
        elif step == "other":
            self.tell(step)
        elif step == "attach":
            self.attach()
        elif step == "exit":
            self.process.stdin.close()
            assert self.process.wait(TIMEOUT) == 0
        elif step == "kill":
            self.process.kill()
            self.process.wait(TIMEOUT)
        elif step == "snapshot":
            self.result = self.work.new_recording()
            libtrace("control", self.recording, step, self.result)
        elif step == "pack":
            libtrace(step, self.recording)
            os.remove(self.file)
        else:
            libtrace("control", self.recording, step)


@contextlib.contextmanager
def recorded(work, program, kind, way):
    server = Server(work, program, kind, way)
    with server.process as process:
        try:
            server.wait_for_answer()
            for step in way.steps.split():
                server.take(step)
            yield server.result
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture(scope="module")
def program(module_work):
    return module_work.build(SOURCE)


def page(views, *flags):
    """The page's data for the whole run, with each frame's function."""
    data = json.loads(re.search(r'id="data">(.*?)</script>', ask("html", views.recording, "-o", "-", *flags), re.S)[1])
    return data["scopes"][0] | {"functions": [frame and data["names"][frame[0]] for frame in data["frames"]]}


def page_calls(function):
    def figure(views):
        data = page(views)
        return [row["calls"] for row in data["calls"]["functions"] if data["functions"][row["frame"]] == function]
    return figure


def page_lines(views):
    return page(views)["coverage"]["files"][0]["detail"]


def page_hits(views):
    numbers = page_lines(views)["counts"]
    counts = dict(zip(itertools.accumulate(numbers[::3]), numbers[1::3]))
    return counts[LOST], counts[OTHER]


def page_values(views):
    """Which calls are the slowest depends on the load, so any of the five will do."""
    (group,) = page(views, "--slowest", HANDLER)["slow"]["groups"]
    known = {f'{HANDLER}(id={number}, path="{path}") = {result}' for number, path, result in VALUES}
    return {call["text"] in known for call in group["calls"]}


def page_script_bytes(views):
    data = page(views)
    rows = data["heap"]["rows"]
    return [costs[1] for frame, costs in zip(rows["frames"], rows["costs"]) if data["functions"][frame] == HANDLER]


def long_calls(views):
    rows = read("calls", views.recording)["rows"]
    return total(rows, HANDLER, "calls") - total(rows, HANDLER, "short_calls")


def says(form, words):
    return lambda views: words in libtrace("export", views.recording, "--format", form, "-o", "-").stderr


def change(kind, function, field):
    """Against a recording of no requests."""
    def figure(views):
        rows = read("diff", views.idle, views.recording, "--kind", kind, "--sort", field)[kind]["rows"]
        return sum(row["change"][field] for row in rows if row["function"] == function)
    return figure


def pprof(sample_type, function):
    def figure(views):
        text = pprof_totals(views.export("pprof"))[1]
        heading, *samples = text.split("Samples:\n")[1].split("Locations\n")[0].splitlines()
        column = re.findall(r"(\w+)/", heading).index(sample_type)
        own = re.findall(rf"^ *(\d+): \S+ (?:M=\d+ )?{function} ", text, re.M)
        return sum(int(line.split(":")[0].split()[column]) for line in samples if line.split(":")[1].split()[0] in own)
    return figure


def folded(weight, function):
    return lambda views: sum(count for stack, count in folded_lines(views.export("folded", "--sort", weight))
                             if stack[-1].split()[0] == function)


def timeline(views, phase, name):
    events = json.loads(views.export("perfetto").read_text())["traceEvents"]
    return [event for event in events if (event["ph"], event.get("name")) == (phase, name)]


def timeline_values(views):
    return sorted(values_of(event["args"]) for event in timeline(views, "E", HANDLER))


def massif(function):
    return lambda views: int(re.findall(rf"n\d+: (\d+) \S+ {function} ", views.export("massif").read_text())[-1])


def xray(function):
    def figure(views):
        names = views.work.path / "names"
        log = views.export("xray", "--names", names)
        (number,) = re.findall(rf"^(\d+)\t{function}$", names.read_text(), re.M)
        return total(read("calls", log)["rows"], f"#{number}", "calls")
    return figure


def lcov(pattern):
    def figure(views):
        record = views.export("lcov").read_text().split(SOURCE)[1].split("end_of_record")[0]
        return [int(count) for count in re.findall(pattern, record, re.M)]
    return figure


def cobertura(line, attribute):
    return lambda views: ElementTree.parse(views.export("cobertura")).find(f".//line[@number='{line}']").get(attribute)


class Views:
    def __init__(self, work, recording, idle):
        self.work, self.recording, self.idle = work, recording, idle

    def export(self, form, *flags):
        return export(self.work, self.recording, form, *flags)


def of_calls(function):
    return {"diff": (change("calls", function, "calls"), 5), "page": (page_calls(function), [5]),
            "pprof": (pprof("calls", function), 5), "folded": (folded("calls", function), 5),
            "perfetto": (lambda views: len(timeline(views, "B", function)), 5), "xray": (xray(function), 5)}


def live_at_end(views):
    return timeline(views, "C", "live heap")[-1]["args"]["bytes"]


# Each view's figure for one batch, and its value. A view that a kind does not list is refused.
VIEWS = {
    "leaks": {"massif": (massif("lose"), 500), "page": (lambda views: page(views)["leaks"]["lost_bytes"], 500),
              "perfetto": (lambda views: live_at_end(views) - live_at_end(Views(views.work, views.idle, None)), 820)},
    "hits": {"diff": (change("coverage", "lose", "lines_run"), 4), "page": (page_hits, (1, 0)),
             "lcov": (lcov(rf"^DA:(?:{LOST}|{OTHER}),(\d+)"), [1, 0]), "cobertura": (cobertura(LOST, "hits"), "1")},
    "branches": {"page": (lambda views: page_lines(views)["outcomes"][0], [BRANCH, 1, 4]),
                 "cobertura": (cobertura(BRANCH, "condition-coverage"), "100% (2/2)")},
    "libcalls": of_calls("getppid"),
    "arguments": of_calls(HANDLER) | {"perfetto": (timeline_values, VALUES), "page": (page_values, {True})},
    "functions": of_calls(HANDLER),
    # An export has only the long calls. Under load, more than the one that sleeps may be long.
    "min-time": of_calls(HANDLER) | {
        form: (lambda views, figure=figure: figure(views) == long_calls(views) >= 1, True)
        for form, (figure, _) in of_calls(HANDLER).items() if form in EXPORTS},
    # XRay's format cannot show the gaps around a kept call, so it has only the ring's own events.
    "keep-slowest": of_calls(HANDLER) | {
        "perfetto": (lambda views: timeline_values(views).count(VALUES[1]), 1), "page": (page_values, {True}),
        "massif": (massif("lose"), 500), "xray": (says("xray", "the ring has dropped older events"), True)},
    "python": {"diff": (change("heap", HANDLER, "live_bytes"), 500000), "page": (page_script_bytes, [500000]),
               "pprof": (pprof("inuse_space", HANDLER), 500000), "folded": (folded("live", HANDLER), 500000),
               "perfetto": (lambda views: live_at_end(views) >= 500000, True), "massif": (massif(HANDLER), 500000)},
}

# The pairs that test_leaks.py, test_hits.py, test_branches.py, test_libcalls.py, test_min_time.py,
# test_keep_slowest.py and test_python.py hold
HELD_ELSEWHERE = {
    "leaks": {"diff", "pprof", "folded", "fork"}, "hits": {"kill", "reset, child"}, "branches": {"diff", "lcov"},
    "libcalls": {"kill"}, "min-time": {"kill", "fork", "reset", "stop"},
    "keep-slowest": {"kill", "running", "snapshot", "reset", "ring", "ring gone round"}, "python": {"sampling"},
}

REFUSED = {
    ("leaks", "kill"): "ended by a signal", ("leaks", "snapshot"): "a snapshot has none of its memory",
    ("leaks", "detach"): "has been detached", ("leaks", "attach, detach"): "has been detached",
    ("branches", "attach"): "coverage needs code that is rewritten before it runs",
}

# What a ring's summary does not keep: the command, and how it says so
DROPPED = {
    ("libcalls", "ring gone round"): (["--waits"], "are left out: the ring has dropped them"),
    ("arguments", "ring gone round"): (["--replay", "--function", HANDLER], "No such call has events here"),
}


def pairs(others):
    return [(kind, other) for kind in KINDS for other in others if other not in HELD_ELSEWHERE.get(kind, ())]


@pytest.mark.parametrize("kind, way", [(kind, way) for kind, way in pairs(WAYS)
                                       if not (kind == "branches" and way.startswith("attach,"))])
def test_kind_in_each_way(work, program, kind, way):
    refusal = None
    try:
        with recorded(work, program, kind, WAYS[way]) as recording:
            libtrace("verify", recording)
            assert "churn" not in WAYS[way].steps or read("info", recording)["processes"][0]["events_from_ns"] > 0
            if (kind, way) in DROPPED:
                flags, sentence = DROPPED[kind, way]
                assert sentence in libtrace("calls", recording, *flags).stdout
            else:
                assert KINDS[kind].figure(recording) == KINDS[kind].answer(WAYS[way].batches)
    except Refused as error:
        refusal = str(error)
    assert REFUSED[kind, way] in refusal if (kind, way) in REFUSED else refusal is None


@pytest.fixture(scope="module")
def recordings(module_work, program):
    """Of a kind: one of a batch, and one of no requests."""
    def made(kind, steps):
        with recorded(module_work, program, kind, Way(steps, None)) as recording:
            return recording
    return functools.cache(lambda kind: (made(kind, "serve exit"), made(kind, "exit")))


@pytest.mark.parametrize("kind, view", pairs(["diff", "page", *EXPORTS]))
def test_kind_in_each_view(work, recordings, kind, view):
    views = Views(work, *recordings(kind))
    if view in VIEWS[kind]:
        figure, answer = VIEWS[kind][view]
        assert figure(views) == answer
    else:
        with pytest.raises(Refused, match="has no .* data; record it with LIBTRACE_RECORD="):
            ask("export", views.recording, "--format", view, "-o", "-")


@pytest.mark.parametrize("old, new, flags, note", [
    ("libcalls", "functions", [], "recorded libcalls"),
    ("leaks", "python", [], "recorded scripts"),
    ("hits", "branches", ["--sort", "branches_missed"], "--sort branches_missed has no effect"),
    ("leaks", "keep-slowest", ["--sort", "lost"], "--sort lost has no effect")])
def test_diff_says_what_only_one_side_has(recordings, old, new, flags, note):
    assert note in libtrace("diff", recordings(old)[0], recordings(new)[0], *flags).stdout
    assert note not in libtrace("diff", *recordings(new if old == "hits" else old), *flags).stdout


def test_blocks_that_were_live_at_a_detach_are_not_called_unfreed_at_exit(work, program):
    with recorded(work, program, "leaks", WAYS["detach"]) as recording:
        heap = read("report", recording)["heap"]
    assert heap["totals"]["live_bytes"] >= 820 and "unfreed" not in [finding["kind"] for finding in heap["findings"]]


def test_a_snapshot_is_not_offered_for_watching(work, program):
    for way, is_offered in ("running", True), ("snapshot", False):
        with recorded(work, program, "leaks", WAYS[way]) as recording:
            assert ("libtrace top" in libtrace("report", recording).stdout) == is_offered
