"""Runs commands under limits, in turns, and keeps each one's median cost."""
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Optional, Sequence, Union

Word = Union[str, Path]

# A peer that runs away must not take the machine with it.
ADDRESS_SPACE_LIMIT = 12 << 30
TIME_LIMIT_SECONDS = 600


@dataclass
class Job:
    command: Sequence[Word]
    environment: dict[str, str] = field(default_factory=dict)
    output: Optional[Path] = None  # removed before each run

    def under(self, *tool: Word, output: Optional[Path] = None) -> "Job":
        return Job([*tool, *self.command], self.environment, output)


@dataclass
class Cost:
    cpu: float  # seconds, user plus system, of the whole process tree
    wall: float
    memory: int  # the largest resident size of any of its processes


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def size_on_disk(path: Path) -> int:
    return sum(file.stat().st_size for file in (path.rglob("*") if path.is_dir() else [path]) if file.is_file())


def limit_address_space() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE_LIMIT, ADDRESS_SPACE_LIMIT))


class Bench:
    def __init__(self, root: Path, runs: int, workloads: Optional[list[str]]) -> None:
        self.sources = root / "tests/workloads"
        self.build = root / "build"
        self.libtrace = self.build / "libtrace"
        self.runs = runs
        self.workloads = workloads
        self.scratch = Path(tempfile.mkdtemp(prefix="libtrace-bench-"))

    def __enter__(self) -> "Bench":
        return self

    def __exit__(self, *exception: object) -> None:
        shutil.rmtree(self.scratch)

    def compile(self, name: str, *arguments: Word, compiler: str = "gcc") -> Path:
        """Kept in build/bench, as duktape takes a while."""
        program = self.build / "bench" / name
        newest = max(word.stat().st_mtime for word in arguments if isinstance(word, Path))
        if not program.exists() or program.stat().st_mtime < newest:
            program.parent.mkdir(exist_ok=True)
            subprocess.run([compiler, "-O2", "-g", "-o", program, *arguments], check=True)
        return program

    def recorded(self, job: Job, name: str = "recording", **settings: str) -> Job:
        variables = {f"LIBTRACE_{key.upper()}": value for key, value in settings.items()}
        variables |= {"LD_PRELOAD": str(self.build / "libtrace.so"), "LIBTRACE_DIR": str(self.scratch / name)}
        return Job(job.command, job.environment | variables, self.scratch / name)

    def report(self, command: str, recording: Path, *flags: str) -> Any:
        """The JSON of a report. A figure for an incomplete recording would mean nothing."""
        result = json.loads(subprocess.check_output([self.libtrace, command, "--json", recording, *flags]))
        if not result["complete"]:
            sys.exit(f"the recording is incomplete: {result['problems']}")
        return result

    def run(self, job: Job) -> Cost:
        """The job's output is left in scratch/output."""
        if job.output:
            remove(job.output)
        # time(1) reports the memory: a child of this process would inherit Python's size as its peak.
        memory = self.scratch / "memory"
        wrappers: list[Word] = ["timeout", str(TIME_LIMIT_SECONDS), "/usr/bin/time", "-f", "%M", "-o", memory]
        variables = [f"{name}={value}" for name, value in job.environment.items()]
        start = time.perf_counter()
        with open(self.scratch / "output", "wb") as output:
            process = subprocess.Popen([*wrappers, "env", *variables, *job.command], cwd=self.scratch,
                                       stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                                       preexec_fn=limit_address_space)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        if process.returncode != 0:
            sys.exit(f"{job.command} failed:\n{self.last_output()[-2000:]}")
        return Cost(usage.ru_utime + usage.ru_stime, wall, int(memory.read_text().split()[-1]) * 1024)

    def last_output(self) -> str:
        return (self.scratch / "output").read_text(errors="replace")

    def cost(self, title: str, *jobs: Job, runs: Optional[int] = None) -> list[Cost]:
        """Each job's median over runs in turns. The best of a few runs moves far more."""
        print(f"measuring {title}", file=sys.stderr)
        rounds = [[self.run(job) for job in jobs] for _ in range(runs or self.runs)]
        return [Cost(statistics.median(cost.cpu for cost in costs), statistics.median(cost.wall for cost in costs),
                     statistics.median_low(cost.memory for cost in costs)) for costs in zip(*rounds)]
