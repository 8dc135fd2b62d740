"""For tests of a recording whose process is still running."""
import collections
import contextlib
import os
import signal
import subprocess
import time

from support import TIMEOUT, environment, line_of, recording_environment, report, words


@contextlib.contextmanager
def started(command, directory, **settings):
    """The running process. Its group is killed at the end."""
    variables = environment(recording_environment(directory, **settings))
    with subprocess.Popen(words(command), env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                          start_new_session=True) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def tell(process, *orders):
    """Has ring/obedient.c carry out each order, and returns its last answer."""
    for order in orders:
        print(order, file=process.stdin, flush=True)
        answer = int(process.stdout.readline())
    return answer


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


class HeapByLine:
    """`heap[marker]` has the figures of the line of `source` with this comment."""

    def __init__(self, source, *arguments, **options):
        self.source = source
        self.report = report("heap", *arguments, "--by", "stack", **options)

    def __getitem__(self, marker):
        line = line_of(self.source, f"/* {marker} */")
        total = collections.Counter()
        for row in self.report["rows"]:
            own = (frame["line"] for frame in row["frames"] if (frame["file"] or "").endswith(self.source))
            if next(own, None) == line:
                total.update({name: row[name] for name in ("allocations", "reallocations", "bytes", "live_bytes")})
        return total
