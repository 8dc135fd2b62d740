/* The processes that were running when the page was made, and what a resident size is made of. */

/** @type {() => string} */
const residentLabel = () =>
    (DATA.run.processCount > 1 ? "resident, shared pages once a process (dashed)" : "resident (dashed)");

/** @type {(text: string) => HTMLElement} */
const residentNote = text => element("p", { class: "hint" }, text);

/** @type {(running: Running) => string} */
function runningTotals({ live_bytes: live, pss_bytes: resident, unreadable_processes: unreadable }) {
    const about = DATA.heap && DATA.heap.sampleInterval ? "about " : "";
    return [
        live === null ? "" : `Live heap: ${about}${formatSize(live)}.`,
        resident === null ? ""
            : `Resident: ${unreadable ? "at least " : ""}${formatSize(resident)} (PSS: shared pages count once).`,
    ].join(" ").trim();
}

/** @type {(running: Running) => HTMLElement} */
function runningCard(running) {
    /** @type {Column<RunningProcess>[]} */
    const columns = [
        { title: "Title", value: row => row.title, show: row => element("span", { class: "code" }, row.title) },
        numberColumn("Process", String, row => row.pid),
        numberColumn("Live heap", formatSize, row => row.live_bytes ?? undefined),
        numberColumn("Resident", formatSize, row => row.pss_bytes ?? undefined),
    ];
    const reasons = [...new Set(running.processes.map(process => process.unreadable).filter(Boolean))];
    const held = running.ended_live_bytes
        ? `; the ${formatSize(running.ended_live_bytes)} live at their end went back to the system` : "";
    return card("Running when this page was made", element("p", {}, runningTotals(running)),
        new Table(columns, running.processes, -1).element,
        ...reasons.map(reason => residentNote(`Where a resident size is missing: ${reason}.`)),
        running.ended_processes ? residentNote(`Ended processes: ${formatCount(running.ended_processes)}${held}.`) : null);
}

/** @type {(pins: Pin[]) => HTMLElement} */
function pinTable(pins) {
    /** @type {Column<Pin>[]} */
    const columns = [
        frameColumn("Blocks from", /** @type {(row: Pin) => number} */ (row => row.frames[0])),
        numberColumn("Pinned free space", formatSize, row => row.pinned_bytes),
        numberColumn("Survivors", formatCount, row => row.blocks),
        numberColumn("Their size", formatSize, row => row.bytes),
    ];
    return new Table(columns, pins, 1).element;
}

/** @type {(breakdown: Breakdown) => HTMLElement} */
function breakdownCard(breakdown) {
    const { pid, resident_bytes: resident, absent_live_bytes: absent, swapped_bytes: swapped, pins } = breakdown;
    /** @type {Column<ResidentPart>[]} */
    const columns = [
        textColumn("Part", row => row.text),
        numberColumn("Size", formatSize, row => row.bytes),
        numberColumn("Share", bytes => formatPercent(bytes, resident), row => row.bytes),
    ];
    const whose = pid === null ? "in the running processes, with shared pages counted once"
        : `in process ${pid} at ${formatDuration(breakdown.time_ns)}`;
    return card("What is resident", element("p", {}, `${formatSize(resident)} ${whose}.`),
        new Table(columns, breakdown.parts.filter(part => part.bytes > 0), 1).element,
        absent ? residentNote(`Another ${formatSize(absent)} of live blocks is not resident: never touched, or swapped out.`)
            : null,
        swapped ? residentNote(`Swapped out: ${formatSize(swapped)} more.`) : null,
        breakdown.why_unknown ? residentNote(breakdown.why_unknown) : null,
        pins.length ? pinTable(pins) : null);
}
