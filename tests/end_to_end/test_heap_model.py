"""Seeded random event streams through the writer and the reader, against a simple model of the heap."""
import collections
import random
import struct

import pytest

from running import HeapByLine
from support import recording_environment, report, run

SOURCE = "ring/player.c"
ALLOCATE, REALLOCATE, FREE, POOL_ALLOCATE, POOL_FREE, STOP, START, RESET = range(8)
REALLOC_SITE, POOL_SITE, SLOTS = 3, 4, 1 << 12
FIELDS = ("allocations", "reallocations", "bytes", "live_bytes")


class Model:
    def __init__(self):
        self.is_recording = True
        self.reset()

    def reset(self):
        self.blocks = {}
        self.sites = collections.defaultdict(collections.Counter)

    def allocate(self, key, site, size):
        if self.is_recording:
            self.blocks[key] = site, size
            self.sites[site].update(allocations=1, reallocations=site == REALLOC_SITE, bytes=size, live_bytes=size)

    def free(self, key):
        if key in self.blocks:
            site, size = self.blocks.pop(key)
            self.sites[site]["live_bytes"] -= size


def make_script(generator, length, threads, with_control):
    """The steps as the player reads them, and the model that has been through them."""
    model, steps, thread, held, pool = Model(), [], 0, set(), {}

    def step(operation, site=0, slot=0, size=0, address=0):
        steps.append(struct.pack("<4BIQQ", thread, operation, site, 0, slot, size, address))

    for index in range(length):
        if generator.random() < 0.02:
            thread = generator.randrange(threads)
        slot, chance = int(SLOTS * generator.random() ** 3), generator.random()
        size = 1 + generator.getrandbits(generator.choice([3, 6, 9, 12]))
        if with_control and chance < 8 / length:
            choices = [STOP, RESET] if index < length / 4 else [STOP]
            operation = generator.choice(choices) if model.is_recording else START
            model.is_recording = operation != STOP
            if operation == RESET:
                model.reset()
            step(operation)
        elif chance > 0.8 and slot in pool:
            model.free(("pool", slot))
            step(POOL_FREE, address=pool.pop(slot))
        elif chance > 0.8:
            pool[slot] = generator.getrandbits(generator.choice([8, 30, 48])) << 13 | 1 << 12 | slot
            size = generator.getrandbits(generator.choice([0, 10, 34]))
            model.allocate(("pool", slot), POOL_SITE, size)
            step(POOL_ALLOCATE, size=size, address=pool[slot])
        elif slot not in held:
            site = generator.randrange(3)
            held.add(slot)
            model.allocate(slot, site, size)
            step(ALLOCATE, site, slot, size)
        elif chance < 0.3:
            model.free(slot)
            model.allocate(slot, REALLOC_SITE, size)
            step(REALLOCATE, slot=slot, size=size)
        else:
            held.remove(slot)
            model.free(slot)
            step(FREE, slot=slot)
    return b"".join(steps), model


@pytest.fixture(scope="module")
def player(module_work):
    return module_work.build(SOURCE)


@pytest.mark.parametrize("seed", range(4))
def test_reports_agree_with_the_model_with_and_without_a_ring(work, player, seed):
    with_control = seed >= 2
    script, model = make_script(random.Random(seed), 200_000, threads=1 + 3 * (seed % 2), with_control=with_control)
    peaks = set()
    for max_size in (None, "1M"):
        recording = work.new_recording()
        run(player, input=script, text=False, env=recording_environment(recording, max_size=max_size))
        heap = HeapByLine(SOURCE, recording)
        for site in range(5):
            assert [heap[f"site {site}"][field] for field in FIELDS] == [model.sites[site][field] for field in FIELDS]
        peaks.add(heap.report["totals"]["peak_bytes"])
    assert len(peaks) == 1
    assert with_control or report("info", recording)["processes"][0]["events_from_ns"]
