/* The lines where a JIT's traces were aborted. */

/** @type {(jit: Jit) => View} */
function jitView(jit) {
    /** @type {Column<Jit["sites"][0]>[]} */
    const columns = [
        { ...textColumn("Aborted at", row => placeText(row.place)), show: row => placeLink(row.place) },
        textColumn("Reason", row => row.reason),
        { ...textColumn("Started at", row => placeText(row.start)), show: row => placeLink(row.start) },
        textColumn("Compiled later", row => (row.compiledLater ? "yes" : "no")),
        numberColumn("Aborts", formatCount, row => row.aborts),
    ];
    const summary =
        `${counted(jit.compiled, "trace")} compiled, ${formatCount(jit.aborted)} aborted, ` +
        `${counted(jit.flushes, "flush", "flushes")}.`;
    return viewOf(card("Aborted traces", new Table(columns, jit.sites, { sorted: 4 }).element, hint(summary)));
}
