"""The commands that the manual shows, and its links."""
import os
import re
import shlex

import pytest
from support import COMMAND, ROOT, libtrace, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def shell_blocks(page):
    return re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.M | re.S)


def test_every_command_of_the_guide_runs(work):
    work.build("demo/shop.c", name="app")
    script = "".join(shell_blocks(ROOT / "docs/guide.md"))
    # However slow this machine is, the service has started by the time that it is asked.
    script = script.replace("sleep 0.3", "until libtrace info service >/dev/null 2>&1; do sleep 0.05; done")
    done = run(["bash", "-ex", "-c", script], cwd=work.path, env={"PATH": f"{COMMAND.parent}:{os.environ['PATH']}"})
    assert "redeem_coupon" in done.stdout and "app.lua:3" in done.stdout and "app.py:4" in done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_page_shows_real_flags_and_has_no_dead_link(page):
    text = page.read_text().replace("\\\n", " ")
    blocks = "".join(re.findall(r"^```\w*\n(.*?)^```", text, re.M | re.S))
    for line in re.findall(r"^(?:\$ )?(?:sudo )?(?:build/)?libtrace ([a-z]+ .*)", blocks, re.M):
        words = shlex.split(re.split(r" (?:--|[|&>]+) ", line + " ")[0], comments=True)
        # Flags and their values are checked before help is given.
        libtrace(words[0], "--help", *words[1:])
    assert text.startswith("# ")
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / target).exists(), target
