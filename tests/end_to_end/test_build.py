"""What make and scripts/setup do on a system that is not ready for them."""
import os
import re

import pytest
from support import ROOT, run


def plan(work, *arguments, **options):
    return run(["make", "-n", "--no-print-directory", "-C", ROOT, f"BUILD={work.path}/build", *arguments], **options)


def test_warnings_are_errors_only_on_request(work, monkeypatch):
    monkeypatch.delenv("WERROR", raising=False)
    assert "-Werror" not in plan(work).stdout
    assert "-Werror" in plan(work, env={"WERROR": "-Werror"}).stdout


def test_old_zydis_is_named_in_one_line(work):
    (work.path / "Zydis").mkdir()
    (work.path / "Zydis/Zydis.h").write_text("#define ZYDIS_VERSION (ZyanU64)0x0003000200010000\n")
    done = plan(work, f"CPPFLAGS=-I{work.path}", status=2)
    (line,) = (done.stdout + done.stderr).splitlines()
    assert "Zydis 3.2 is too old (the least is 4.0)" in line
    plan(work, f"CPPFLAGS=-I{work.path}", "clean")


@pytest.mark.parametrize("version, status", [("2.8", 2), ("2.71.9", 2), ("2.72", 0), ("2.100.1", 0)])
def test_versions_are_compared_as_numbers(work, version, status):
    (work.path / "glib-2.0.pc").write_text(f"Name: GLib\nDescription: none\nVersion: {version}\n")
    done = plan(work, env={"PKG_CONFIG_PATH": work.path}, status=status)
    assert (f"GLib {version} is too old" in done.stderr) == (status != 0)


def test_missing_library_is_named(work):
    done = plan(work, env={"PKG_CONFIG_LIBDIR": work.path, "PKG_CONFIG_PATH": ""}, status=2)
    (line,) = done.stderr.splitlines()
    assert "libdw 0.186 or later is not installed" in line


@pytest.mark.parametrize("simulation, status", [("Inst gcc (12)", 0), ("Remv libc++-dev [14]", 1)])
def test_setup_never_removes_a_package(work, simulation, status):
    log = work.path / "log"
    mocks = {"dpkg-query": "exit 1", "sudo": 'exec "$@"',
             "apt-get": f'case "$*" in *--simulate*) echo "{simulation}" ;; *) echo "$*" >>{log} ;; esac'}
    for name, text in mocks.items():
        (work.path / name).write_text(f"#!/bin/sh\n{text}\n")
        (work.path / name).chmod(0o755)
    done = run(ROOT / "scripts/setup", env={"PATH": f"{work.path}:{os.defpath}"}, status=status)
    installs = re.findall(r"^install .*", log.read_text(), re.M)
    assert ["--no-remove" in line for line in installs] == ([] if status else [True])
    assert ("would remove libc++-dev" in done.stderr) == (status != 0)
