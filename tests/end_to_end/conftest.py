import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")


def workspace():
    """Not pytest's own folders: a target that drops privileges could not reach those."""
    from support import Workspace
    path = Path(tempfile.mkdtemp(prefix="libtrace-test-")).resolve()
    path.chmod(0o755)
    yield Workspace(path)
    shutil.rmtree(path, ignore_errors=True)


@pytest.fixture
def work():
    yield from workspace()


@pytest.fixture(scope="module")
def module_work():
    """For what several tests of one file share."""
    yield from workspace()
