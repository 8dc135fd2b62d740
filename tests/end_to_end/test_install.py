"""make install, make uninstall and make deb, and the main job from what they leave."""
import json
import os
import re

import pytest
from support import BUILD, LIBRARY, ROOT, run, tool


def make(*arguments):
    build = BUILD.relative_to(ROOT) if BUILD.is_relative_to(ROOT) else BUILD
    # -o: never rebuild what other tests are running.
    run(["make", "-s", "-C", ROOT, f"BUILD={build}", "-o", build / "libtrace", "-o", build / "libtrace.so", *arguments])


def files_under(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def assert_main_job_runs(work, command):
    """As a user who is not root, outside the checkout."""
    program = work.build("demo/shop.c")
    home = work.path / "home"
    home.mkdir(mode=0o777)
    home.chmod(0o777)
    user = {"user": 65534, "group": 65534} if os.geteuid() == 0 else {}
    run([command, "record", "--record", "all", "--", program], cwd=home, **user)
    heap, calls, coverage = (json.loads(run([command, kind, "--json"], cwd=home, **user).stdout)
                             for kind in ("heap", "calls", "coverage"))
    assert heap["complete"] and 4000 * 48 in [row["live_bytes"] for row in heap["rows"]]
    assert {row["function"]: row["calls"] for row in calls["rows"]}["redeem_coupon"] == 40000
    assert max(line["count"] for file in coverage["files"] for line in file["lines"]) == 244000


@pytest.fixture(scope="module")
def prefix(module_work):
    make("install", "PREFIX=/opt/first", f"DESTDIR={module_work.path}")
    return (module_work.path / "opt/first").rename(module_work.path / "opt/moved")


def test_moved_prefix_records_and_reports(work, prefix):
    assert_main_job_runs(work, prefix / "bin/libtrace")


def test_pkg_config_finds_the_header(work, prefix):
    flags = run(["pkg-config", "--cflags", "--libs", "libtrace"], env={"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"})
    source = "#include <libtrace/api.h>\nint main(void) { return 0; }\n"
    run(["gcc", "-xc", "-", "-o", work.path / "program", *flags.stdout.split()], input=source)
    assert str(prefix) in flags.stdout


def test_man_page_has_flags_and_variables(prefix):
    done = run([tool("man"), "--warnings", "-l", prefix / "share/man/man1/libtrace.1"], env={"LC_ALL": "C"})
    assert done.stderr == ""
    assert "--fail-under" in done.stdout and "LIBTRACE_MAX_SIZE" in done.stdout


@pytest.mark.parametrize("typed, offered", [("cov", "coverage"), ("heap --so", "--sort"), ("heap --by fu", "function")])
def test_bash_completes(prefix, typed, offered):
    script = (f". {prefix}/share/bash-completion/completions/libtrace; COMP_WORDS=(libtrace {typed}); "
              f'COMP_CWORD={len(typed.split())}; _libtrace; echo "${{COMPREPLY[@]}}"')
    assert run(["bash", "-c", script]).stdout == f"{offered}\n"


def test_zsh_offers_a_commands_flags(prefix):
    script = (f"fpath=({prefix}/share/zsh/site-functions); autoload _libtrace; _arguments() {{ print -rl -- $@ }}; "
              "words=(libtrace heap --); CURRENT=3; _libtrace")
    specifications = run([tool("zsh"), "-fc", script]).stdout.splitlines()
    assert any(line.startswith("--by=[") and "(line function " in line for line in specifications)


def test_uninstall_removes_all_that_was_installed(work):
    make("install", f"PREFIX={work.path}")
    assert len(files_under(work.path)) == 7
    make("uninstall", f"PREFIX={work.path}")
    assert files_under(work.path) == []


def test_debian_package_names_its_dependencies_and_works(work):
    make("deb", f"DEB_DIR={work.path}")
    (package,) = work.path.glob("libtrace_*.deb")
    depends = run(["dpkg-deb", "--field", package, "Depends"]).stdout
    assert all(name in depends for name in ("libc6", "libdw", "libglib", "libzstd"))
    assert "libzydis" not in depends and "libunwind" not in depends
    run(["dpkg-deb", "--extract", package, work.path / "root"])
    assert_main_job_runs(work, work.path / "root/usr/bin/libtrace")
    notices = (work.path / "root/usr/share/doc/libtrace/copyright").read_text()
    assert notices.startswith((ROOT / "LICENSE").read_text())
    assert all(name in notices for name in ("libiberty", "zstd", "zyantific", "dygraphs", "Bostock", "Mike Pall"))


def test_every_object_linked_from_libiberty_has_its_licence_recorded():
    def defined(path):
        return [line.split() for line in run(["nm", "-APg", "--defined-only", path]).stdout.splitlines()]

    ours = {row[1] for row in defined(BUILD / "libtrace")}
    archive = run(["gcc", "-print-file-name=libiberty.a"]).stdout.strip()
    linked = {re.search(r"\[(.*)\]", row[0])[1] for row in defined(archive) if row[1] in ours}
    for record in "docs/dependencies.md", "packaging/copyright":
        assert set(re.findall(r"[\w-]+\.o\b", (ROOT / record).read_text())) == linked


def test_library_brings_no_dependency_into_the_target():
    needed = [line.split()[-1] for line in run(["objdump", "-p", LIBRARY]).stdout.splitlines() if "NEEDED" in line]
    assert set(needed) <= {"libc.so.6", "ld-linux-x86-64.so.2"}


def test_library_exports_every_hook_and_nothing_else():
    others = {folder.name for folder in ROOT.glob("recorder/arch/*/")} - {os.uname().machine}
    objects = [BUILD / "objects" / source.relative_to(ROOT).with_suffix(".o")
               for source in ROOT.glob("preload/**/*.[cS]") if others.isdisjoint(source.relative_to(ROOT).parts)]
    rows = [line.split() for line in run(["readelf", "-Ws", *objects]).stdout.splitlines()]
    hooks = {row[7] for row in rows if len(row) == 8 and row[4] != "LOCAL" and row[5] == "DEFAULT" and row[6] != "UND"}
    assert {line.split()[-1] for line in run(["nm", "-D", "--defined-only", LIBRARY]).stdout.splitlines()} == hooks
