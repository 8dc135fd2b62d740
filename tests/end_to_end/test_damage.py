"""No input breaks the reader of native recordings, and no wrong number is called complete."""
import json
import random
import resource
import shutil
import struct

import pytest

from support import libtrace, recording_environment, report, run

VERSION_OFFSET = 8


def play(work, orders, **settings):
    recording = work.new_recording()
    run(work.path / "obedient", input="".join(f"{order}\n" for order in orders),
        env=recording_environment(recording, **settings))
    return recording


@pytest.fixture(scope="module")
def recordings(module_work):
    module_work.build("ring/obedient.c")
    return {
        "small": play(module_work, ["keep 5", "free 2"]),
        "blocks": play(module_work, ["keep 50", "churn 4000", "free 20"], record="heap,calls,coverage"),
        "ring": play(module_work, ["keep 50", "churn 300000", "free 20"], max_size="1M"),
        "tree": play(module_work, ["keep 1", "fork", "keep 2", "exec", "keep 4", "quit", "fork", "quit"]),
    }


@pytest.fixture
def copy_of(work, recordings):
    return lambda name: shutil.copytree(recordings[name], work.new_recording())


def only_file(recording):
    (path,) = recording.glob("*.trace")
    return path


def figures(recording):
    """Whether the report is complete, and its totals."""
    result = report("heap", recording, "--by", "process", complete=None)
    assert result["complete"] or result["problems"]
    return result["complete"], [result["totals"][name] for name in ("allocations", "bytes", "live_bytes", "peak_bytes")]


@pytest.mark.parametrize("name, cuts", [("small", 60), ("blocks", 30), ("ring", 10)])
def test_a_file_cut_anywhere_is_damaged_and_keeps_what_came_before(copy_of, name, cuts):
    recording = copy_of(name)
    path, (_, (allocations, *_)) = only_file(recording), figures(recording)
    data = path.read_bytes()
    sizes = {0, 1, 8, 39, 40, 100, len(data) - 1, *random.Random(1).sample(range(len(data)), cuts)}
    for size in sorted(sizes):
        path.write_bytes(data[:size])
        complete, (found, *_) = figures(recording)
        assert not complete and found <= allocations, size
        assert path.name in libtrace("verify", recording, status=1).stdout
    assert found > allocations / 2


@pytest.mark.parametrize("name, flips", [("small", 150), ("blocks", 60), ("ring", 20)])
def test_a_flipped_bit_is_found_or_changes_nothing(copy_of, name, flips):
    recording = copy_of(name)
    path, intact, generator = only_file(recording), figures(recording), random.Random(2)
    data = path.read_bytes()
    used = [offset for offset in range(len(data)) if offset < 400 or data[offset]]
    for offset in generator.sample(used, flips):
        flipped = bytearray(data)
        flipped[offset] ^= 1 << generator.randrange(8)
        path.write_bytes(flipped)
        found = figures(recording)
        if found != intact:
            assert not found[0], offset
            libtrace("verify", recording, status=1)


def event_blocks(recording):
    blocks = report("dump", recording, "--headers")["blocks"]
    return [block for block in blocks if block["kind"] == "events" and "sealed" in block["details"]]


@pytest.mark.parametrize("part", ["header", "frame"])
def test_a_lost_block_costs_that_block_and_warns_of_false_leaks(copy_of, part):
    recording = copy_of("blocks")
    path, block, events = only_file(recording), event_blocks(recording)[2], report("info", recording)["events"]
    data = bytearray(path.read_bytes())
    data[block["offset"] + (5 if part == "header" else block["stored_bytes"])] ^= 1
    path.write_bytes(data)
    (problem,) = report("heap", recording, complete=False)["problems"][:1]
    assert path.name in problem and "leaks" in problem and f"offset {block['offset']}" in problem
    assert 0 < events["heap"] - report("info", recording, complete=False)["events"]["heap"] <= block["record_bytes"]


def test_a_damaged_checkpoint_gives_way_to_the_next(copy_of):
    recording = copy_of("ring")
    path, (_, totals) = only_file(recording), figures(recording)
    first = next(block for block in report("dump", recording, "--headers")["blocks"] if block["kind"] == "checkpoint")
    data = bytearray(path.read_bytes())
    data[first["offset"] + 4] ^= 1
    path.write_bytes(data)
    assert figures(recording) == (False, totals)


@pytest.mark.parametrize("fault", ["missing", "empty", "garbage", "foreign", "exchanged"])
def test_each_file_of_a_tree_is_missed(copy_of, recordings, fault):
    names = sorted(path.name for path in recordings["tree"].iterdir())
    assert len(names) == 4
    for index, name in enumerate(names):
        recording = copy_of("tree")
        path, other = recording / name, recording / names[index - 1]
        original = path.read_bytes()
        path.unlink()
        if fault == "exchanged":
            other.rename(path)
            other.write_bytes(original)
        elif fault != "missing":
            foreign = only_file(recordings["small"]).read_bytes()
            path.write_bytes({"empty": b"", "garbage": random.Random(3).randbytes(5000), "foreign": foreign}[fault])
        assert len(report("info", recording, complete=False)["processes"]) == (4 if fault == "exchanged" else 3)
        libtrace("verify", recording, status=1)


def test_an_earlier_run_does_not_pass_for_one_whose_file_is_missing(work, copy_of):
    recording = copy_of("small")
    run("true", env=recording_environment(recording))
    only_file(recording / "run-2").unlink()
    assert "run-2" in report("heap", recording, complete=False)["problems"][0]
    libtrace("verify", recording, status=1)


@pytest.mark.parametrize("fault", ["missing", "empty", "flipped"])
def test_each_file_of_a_pack_is_checked(copy_of, fault):
    recording = copy_of("small")
    libtrace("pack", recording, "--sources")
    paths = [path for path in (recording / "pack").rglob("*") if path.is_file()]
    assert {".debug", ".c"} <= {path.suffix for path in paths}
    for path in paths:
        data = path.read_bytes()
        path.unlink()
        if fault != "missing":
            path.write_bytes(b"" if fault == "empty" else data[:-20] + bytes([data[-20] ^ 1]) + data[-19:])
        assert not figures(recording)[0]
        assert path.name in libtrace("verify", recording, status=1).stdout
        path.write_bytes(data)
    libtrace("verify", recording)


def test_copies_read_the_same_and_reading_changes_nothing(work, recordings):
    expected = figures(recordings["tree"])
    copy = work.path / "a café ☕" / "renamed"
    copy.mkdir(parents=True)
    archive = shutil.make_archive(work.path / "archive", "zip", recordings["tree"])
    shutil.unpack_archive(archive, copy)
    (copy / "._twin.trace").write_bytes(b"\0\5\26\7")
    for path in [*copy.iterdir(), copy]:
        path.chmod(0o500)
    before = {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in [copy, *copy.iterdir()]}
    assert figures(copy) == expected
    for command in ("info", "verify", "dump", "report"):
        libtrace(command, copy)
    assert before == {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
                      for path in [copy, *copy.iterdir()]}
    copy.chmod(0o700)


def test_a_newer_version_is_refused_with_both_versions(copy_of):
    path = only_file(copy_of("small"))
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, VERSION_OFFSET, 4)
    path.write_bytes(data)
    (line,) = libtrace("heap", path.parent, status=2).stderr.splitlines()
    assert "version 4" in line and "version 2" in line


def test_a_block_that_claims_too_much_is_refused(copy_of):
    recording = copy_of("blocks")
    path, block = only_file(recording), event_blocks(recording)[0]
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, block["offset"] + 36, 0xffffffff)
    path.write_bytes(data)
    assert "16 MiB" in json.dumps(report("heap", recording, complete=False)["problems"])


def test_calls_that_were_open_when_recording_stopped_are_not_aborted(work):
    recording = work.new_recording()
    run(work.build("ring/obedient.c", "-finstrument-functions"), input="churn 200000\n",
        env=recording_environment(recording),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)))
    assert {row["aborted"] for row in report("calls", recording, complete=False)["rows"]} == {0}
    libtrace("verify", recording)
