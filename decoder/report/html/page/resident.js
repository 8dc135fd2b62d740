/* What a resident size is made of, and the lines whose blocks keep free space from going back. */

/** In the order of the parts: the heap's are warm, and the rest cool. */
const PART_COLOURS = [
    "#e8833a",
    "#d8b52f",
    "#de6489",
    "#b5485d",
    "#b08968",
    "#3f8fd2",
    "#98a2b0",
    "#3aa981",
    "#7fb24a",
    "#3db3bd",
    "#9a72d6",
    "#667080",
];

/** @type {(breakdown: Breakdown) => HTMLElement} */
function pinCard({ pins, pinned_bytes: pinned, fragmented }) {
    /** @type {Column<Pin>[]} */
    const columns = [
        frameColumn("Blocks from", row => row.frames[0]),
        numberColumn("Pinned free space", formatSize, row => row.pinned_bytes),
        numberColumn("Survivors", formatCount, row => row.blocks),
        numberColumn("Their size", formatSize, row => row.bytes),
    ];
    return card(
        fragmented ? "Fragmentation" : "What pins the free space",
        element(
            "p",
            {},
            `The allocator cannot give back ${formatSize(pinned)} of the free space, because of these blocks.`,
        ),
        new Table(columns, pins, { sorted: 1 }).element,
    );
}

/** @type {(breakdown: Breakdown, meanings: string[]) => HTMLElement} */
function breakdownCard(breakdown, meanings) {
    const { pid, resident_bytes: resident, absent_live_bytes: absent, swapped_bytes: swapped } = breakdown;
    const parts = breakdown.parts
        .map((part, index) => ({ ...part, colour: PART_COLOURS[index], meaning: meanings[index] }))
        .filter(part => part.bytes > 0)
        .sort((a, b) => b.bytes - a.bytes);
    /** @type {Column<typeof parts[0]>[]} */
    const columns = [
        {
            ...textColumn("Part", row => row.text),
            show: row => span("legend-item", element("i", { style: `color: ${row.colour}` }), row.text),
        },
        numberColumn("Size", formatSize, row => row.bytes),
        numberColumn(
            "Share",
            bytes => formatPercent(bytes, resident),
            row => row.bytes,
        ),
        textColumn("", row => row.meaning, "text half quiet"),
    ];
    const whose =
        pid === null ? "now, with shared pages counted once" : `in process ${pid} at ${formatDuration(breakdown.time_ns)}`;
    const pieces = parts.map(({ bytes, colour, text }) =>
        element("i", { style: `flex-grow: ${bytes}; background: ${colour}`, title: `${text}: ${formatSize(bytes)}` }),
    );
    return card(
        "What is resident",
        element("p", {}, span("figure", formatSize(resident)), ` ${whose}`),
        box("parts", ...pieces),
        new Table(columns, parts, { isFixed: true, searched: [] }).element,
        absent
            ? hint(`Another ${formatSize(absent)} of live blocks is not resident: never touched, or swapped out.`)
            : null,
        swapped ? hint(`Swapped out: ${formatSize(swapped)} more.`) : null,
        breakdown.why_unknown ? hint(breakdown.why_unknown) : null,
    );
}

/** @type {(resident: Resident) => View} */
function residentView({ breakdown, meanings, whyUnmeasured }) {
    if (!breakdown)
        return viewOf(card("What is resident", element("p", {}, `It cannot be broken down: ${whyUnmeasured}.`)));
    return viewOf(breakdownCard(breakdown, meanings || []), breakdown.pins.length ? pinCard(breakdown) : null);
}
