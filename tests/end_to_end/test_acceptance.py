"""Runs each case of tests/acceptance as one test."""
import sys

import pytest
from support import BUILD, ROOT, TIMEOUT, run

CHECK = [sys.executable, ROOT / "tests/acceptance/check", "--build", BUILD]


@pytest.mark.parametrize("case", run([*CHECK, "--list"]).stdout.split())
def test_case_has_its_known_answer(case):
    done = run([*CHECK, f"{case}$"], env={"TEST_TIMEOUT": TIMEOUT}, status=None)
    assert done.stdout.endswith("1 passed, 0 failed\n"), done.stdout + done.stderr
