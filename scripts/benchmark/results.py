"""One measured figure beside its target, and the table of them all."""
from dataclasses import dataclass
from typing import Callable, Iterable, Optional

from benchmark.measure import Bench


@dataclass
class Row:
    what: str
    ours: str
    beside: str = ""
    figure: str = ""
    target: str = ""
    met: Optional[bool] = None


Section = Callable[[Bench], Iterable[Row]]


def seconds(value: float) -> str:
    return f"{value:.2f} s" if abs(value) >= 1 else f"{value * 1000:.0f} ms"


def megabytes(value: float) -> str:
    return f"{value / 1e6:.1f} MB"


def fraction_of_peer(what: str, ours: float, peer_name: str, peer: float, divisor: float) -> Row:
    figure = f"1/{peer / ours:.1f}" if ours > 0 else "0"
    return Row(what, seconds(ours), f"{peer_name} {seconds(peer)}", figure, f"1/{divisor}", ours * divisor <= peer)


def multiple(what: str, ours: float, base_name: str, base: float, limit: Optional[float],
             unit: Callable[[float], str] = seconds) -> Row:
    row = Row(what, unit(ours), f"{base_name} {unit(base)}", f"{ours / base:.2f}x")
    if limit:
        row.target, row.met = f"{limit:g}x", ours <= limit * base
    return row


def bytes_per_event(name: str, size: int, events: int, peer_name: str, peer_size: int, limit: Optional[int]) -> Row:
    row = Row(f"Bytes per event: {name}", f"{size / events:.2f}", f"{peer_name} {peer_size / events:.2f}")
    if limit:
        row.target, row.met = str(limit), size <= limit * events
    return row


def print_results(rows: list[Row]) -> None:
    """As a Markdown table, with the rows of one kind together."""
    kinds = [row.what.split(":")[0] for row in rows]
    verdicts = {None: "", True: "met", False: "**missed**"}
    lines = [["What", "libtrace", "Beside", "Ratio", "Target", ""]]
    lines += [[row.what, row.ours, row.beside, row.figure, row.target, verdicts[row.met]]
              for row in sorted(rows, key=lambda row: kinds.index(row.what.split(":")[0]))]
    widths = [max(3, *map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(line, widths)), "|")
