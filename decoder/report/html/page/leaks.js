/* What scans for leaks found: the lines that lose blocks, and who holds the rest. */

/** @type {(leaks: Leaks) => HTMLElement[]} */
function leakTiles(leaks) {
    const bound = leaks.scans.lower_bound || leaks.scans.missing ? "≥ " : "";
    return [
        tile("Lost", bound + formatSize(leaks.lost_bytes),
            `${counted(leaks.lost_blocks, "block")}; indirectly ${formatSize(leaks.indirect_bytes)}`),
        tile("Held", formatSize(leaks.held_bytes), `${counted(leaks.held_blocks, "block")} that pointers lead to`),
    ];
}

/** @type {(leaks: Leaks) => HTMLElement} */
function leaksView(leaks) {
    const location = frameColumn("Allocated at", /** @type {(row: LeakRow) => number} */ (row => row.frame));
    /** @type {Column<LeakRow>[]} */
    const lost = [
        location,
        numberColumn("Lost", formatSize, row => row.lost_bytes),
        numberColumn("Blocks", formatCount, row => row.lost_blocks),
        numberColumn("In cycles", formatCount, row => row.cycle_blocks),
        numberColumn("Indirect", formatSize, row => row.indirect_bytes),
        textColumn("The rest", row => row.freed || ""),
    ];
    /** @type {Column<LeakRow>[]} */
    const held = [
        location,
        numberColumn("Held", formatSize, row => row.held_bytes),
        numberColumn("Blocks", formatCount, row => row.held_blocks),
        textColumn("By", row => row.holder || ""),
    ];
    return box("view", box("tiles", ...leakTiles(leaks)),
        leaks.lost.length ? card("Lost", new Table(lost, leaks.lost, 1).element) : null,
        leaks.held.length ? card("Held", new Table(held, leaks.held, 1).element) : null);
}
