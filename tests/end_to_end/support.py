"""What the end-to-end tests share: building a program, recording it, and reading reports."""
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests" / "programs"
WORKLOADS = ROOT / "tests" / "workloads"
ASSEMBLY = ROOT / "tests" / "acceptance" / os.uname().machine
FIXTURES = ROOT / "tests" / "fixtures"
BUILD = Path(os.environ.get("TEST_BUILD", ROOT / "build")).resolve()
LIBRARY = BUILD / "libtrace.so"
COMMAND = Path(os.environ.get("TEST_COMMAND", BUILD / "libtrace")).resolve()
TIMEOUT = 180


def environment(extra=None):
    """This process's environment without what would change a recording or a report."""
    unwanted = re.compile(r"LIBTRACE_.*|LD_PRELOAD|COLUMNS|NO_COLOR|DEBUGINFOD_URLS|MAKEFLAGS|MAKELEVEL")
    kept = {name: value for name, value in os.environ.items() if not unwanted.fullmatch(name)}
    return kept | {name: str(value) for name, value in (extra or {}).items()}


def recording_environment(directory, **settings):
    """Variables that record into `directory`; record="calls" sets LIBTRACE_RECORD, and so on."""
    variables = {f"LIBTRACE_{name.upper()}": value for name, value in settings.items() if value is not None}
    return {"LD_PRELOAD": LIBRARY, "LIBTRACE_DIR": directory} | variables


def words(command):
    return [str(word) for word in (command if isinstance(command, (list, tuple)) else [command])]


def run(command, *, env=None, status=0, text=True, **options):
    """Runs a command and requires its status, unless that is None. A signal is a negative status."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("timeout", TIMEOUT)
    done = subprocess.run(words(command), env=environment(env), capture_output=True,
                          errors="backslashreplace" if text else None, **options)
    assert status is None or done.returncode == status, f"{words(command)}: {done.returncode}\n{done.stderr}"
    return done


def libtrace(*arguments, **options):
    return run([COMMAND, *arguments], **options)


def report(*arguments, complete=True, **options):
    """A command's JSON. Requires `complete` to be as given, unless that is None."""
    result = json.loads(libtrace(*arguments, "--json", text=False, **options).stdout)
    assert complete is None or result["complete"] == complete, result["problems"]
    return result


def line_of(source, marker):
    """The number of the one line of a file in tests/programs that holds `marker`."""
    lines = (PROGRAMS / source).read_text(errors="replace").splitlines()
    (number,) = (number for number, text in enumerate(lines, 1) if marker in text)
    return number


def tool(name):
    """A program's path. A missing one fails the test: scripts/setup installs them all."""
    search = os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"])
    path = shutil.which(name, path=search)
    assert path, f"{name} is not installed; run scripts/setup test"
    return path


class Workspace:
    """One test's folder, as the `work` fixture."""

    def __init__(self, path):
        self.path = path
        self.recordings = 0

    def build(self, source, *flags, compiler=None, name=None):
        """Compiles a file of tests/programs, or any path, with -O0 -g unless flags say otherwise."""
        source = PROGRAMS / source
        output = self.path / (name or source.stem + (".so" if "-shared" in flags else ""))
        compiler = compiler or {".c": "gcc", ".cc": "g++", ".rs": "rustc"}[source.suffix]
        common = [] if source.suffix == ".rs" else ["-O0", "-D_GNU_SOURCE", "-pthread", f"-I{PROGRAMS}",
                                                    f"-I{ROOT}/preload/include", "-iquote", ASSEMBLY]
        run([compiler, "-g", *common, source, "-o", output, *flags], cwd=self.path)
        return output

    def new_recording(self):
        self.recordings += 1
        return self.path / f"recording-{self.recordings}"

    def record(self, command, *, env=None, status=0, **settings):
        """Runs a command under the library and returns the recording; the run is in `self.last`."""
        directory = self.new_recording()
        variables = recording_environment(directory, **settings) | (env or {})
        self.last = run(command, env=variables, status=status, cwd=self.path)
        return directory

    def record_unharmed(self, command, *, env=None, **settings):
        """Like `record`, and requires the status and output of a native run."""
        native = run(command, env=env, status=None, cwd=self.path)
        directory = self.record(command, env=env, status=native.returncode, **settings)
        assert (self.last.stdout, self.last.stderr) == (native.stdout, native.stderr)
        return directory
