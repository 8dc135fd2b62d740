"""Limits and confinement that last into a child or a new image, and launches that go wrong."""
import pytest

from scenarios import allocations
from support import run

NOT_SUPPORTED = 77


@pytest.fixture(scope="module")
def limits(module_work):
    return module_work.build("process/limits.c")


@pytest.mark.parametrize("scenario, expected", [
    ("raised_descriptor_limit", 1000), ("exec_with_few_descriptors", 1000),
    ("few_descriptors_after_raw_close", 101000), ("tight_address_space", 1000000),
    ("full_address_space", 251000), ("threads_without_tgkill_or_writes", 3000), ("killed_at_launch", 1000),
    ("bad_addresses", 1000)])
def test_recording_stays_exact(work, limits, scenario, expected):
    assert allocations(work.record_unharmed([limits, scenario])) == expected
    assert work.last.returncode == 0


@pytest.mark.parametrize("kinds", ["heap", "all"])
@pytest.mark.parametrize("scenario", ["no_new_files", "no_new_code"])
def test_confined_fork_and_exec_are_recorded(work, limits, scenario, kinds):
    if run([limits, scenario], status=None).returncode == NOT_SUPPORTED:
        pytest.skip("the kernel has no such confinement")
    assert allocations(work.record([limits, scenario], record=kinds)) == 2000
