import os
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


@pytest.fixture(scope="session", autouse=True)
def own_cache_folder():
    """So that `libtrace record` neither reads nor fills the user's."""
    with tempfile.TemporaryDirectory(prefix="libtrace-test-cache-") as path:
        os.environ["XDG_CACHE_HOME"] = path
        yield


@pytest.fixture
def work():
    yield from workspace()


@pytest.fixture(scope="module")
def module_work():
    """For what several tests of one file share."""
    yield from workspace()


@pytest.fixture(scope="session")
def site():
    """The recordings and pages that the tests of the page share."""
    from html_support import Site
    for space in workspace():
        yield Site(space)


@pytest.fixture(scope="session")
def browser():
    from html_support import start_chromium
    driver = start_chromium()
    yield driver
    driver.quit()


@pytest.fixture
def page(browser):
    """A test fails if the page has logged an error."""
    from html_support import Page
    yield Page(browser)
    assert browser.get_log("browser") == []
