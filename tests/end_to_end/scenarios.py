"""For the programs in tests/programs/process, whose function `work` makes a known number of allocations."""
from support import libtrace, report


def allocations(recording, *flags, function="work", complete=True):
    rows = report("heap", recording, "--by", "stack", *flags, complete=complete)["rows"]
    if complete:
        libtrace("verify", recording)
    return sum(row["allocations"] for row in rows if row["frames"] and row["frames"][0]["function"] == function)


def processes(recording):
    return report("info", recording)["processes"]


def problems(recording):
    return " ".join(report("heap", recording, complete=False)["problems"])


def disk_use(recording):
    return sum(path.stat().st_size for path in recording.rglob("*") if path.is_file())
