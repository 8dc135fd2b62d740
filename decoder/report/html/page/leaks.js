/* What scans for leaks found: the lines that lose blocks, and the paths that hold the rest. */

const LEAK_CARDS = 4;

/** @type {Record<string, string>} */
const ROOT_KINDS = {
    global: "global",
    thread_local: "thread-local",
    stack: "stack",
    register: "register",
    mapping: "mapping",
};

/** @type {(leaks: Leaks, heap: Heap | null) => HTMLElement[]} */
function leakTiles(leaks, heap) {
    const about = heap && heap.sampleInterval ? "~" : "",
        bound = leaks.scans.lower_bound || leaks.scans.missing ? "≥ " : "";
    return [
        tile(
            "Lost",
            bound + about + formatSize(leaks.lost_bytes),
            `${counted(leaks.lost_blocks, "block")} with no pointer`,
        ),
        tile(
            "Lost with them",
            bound + about + formatSize(leaks.indirect_bytes),
            `${counted(leaks.indirect_blocks, "block")}, indirectly`,
        ),
        tile("Held", about + formatSize(leaks.held_bytes), `${counted(leaks.held_blocks, "block")} with a pointer`),
    ];
}

/**
 * A sentence in which each of these places that it names is a link.
 * @type {(sentence: string, places: Place[]) => Content[]}
 */
function withLinks(sentence, places) {
    return sentence.split(/( )/).map(word => {
        const named = places.find(place => place.line && placeText(place) === word);
        return named ? placeLink(named) : word;
    });
}

/** @type {(row: LostRow) => HTMLElement} */
function lostCard(row) {
    return findingCard(
        "Lost",
        "bad",
        frameLabel(row.frame),
        element("p", {}, `${capitalised(row.text)}.`),
        callerLines(row.callers),
        row.freed ? element("p", {}, ...withLinks(row.freed, row.freedAt.map(framePlace))) : null,
    );
}

/**
 * The root, and the line that allocated each block on the way. A chain of one line's blocks is one step.
 * @type {(row: HeldRow) => Content}
 */
function holdingPath({ path, held_blocks: blocks }) {
    if (!path) return "";
    const steps = path.steps
        .filter((step, index) => index === 0 || step !== path.steps[index - 1])
        .map(step => {
            if (!step) return span("quiet", step === null ? "an unrecorded block" : "…");
            return placeLink(framePlace(step), placeText(framePlace(step)) || frameName(step));
        });
    return box(
        "path",
        span("root", span("quiet", ROOT_KINDS[path.kind]), " ", span("code", path.holder)),
        ...steps.map(step => span("step", step)),
        path.blocks < blocks ? span("quiet", `(leads to ${formatCount(path.blocks)} of them)`) : null,
    );
}

/** @type {(row: HeldRow, scope: Scope) => HTMLElement} */
function growingCard({ frame, held_bytes: bytes, held_blocks: blocks }, scope) {
    const about = scope.heap && scope.heap.sampleInterval ? "About " : "";
    return findingCard(
        "Held, and growing",
        "warning",
        frameLabel(frame),
        element("p", {}, `${about}${formatSize(bytes)} in ${counted(blocks, "block")}. This may be a leak.`),
        seenIn(scope, ({ leaks }) => leaks?.held.some(row => row.frame === frame && row.growing)),
    );
}

/** @type {(leaks: Leaks) => View} */
function lostTable({ lost }) {
    /** @type {Column<LostRow>[]} */
    const columns = [
        frameColumn("Allocated at", row => row.frame),
        numberColumn("Lost", formatSize, row => row.lost_bytes),
        numberColumn("Blocks", formatCount, row => row.lost_blocks),
        numberColumn("In cycles", formatCount, row => row.cycle_blocks),
        callersColumn("lost"),
    ];
    const table = new Table(columns, lost, { isCurrent: row => row.frame === numberSetting("lost"), detail: lostCard });
    return cardView("Every line that loses blocks", table.following("lost"));
}

/** @type {(leaks: Leaks) => HTMLElement} */
function indirectTable({ indirect }) {
    /** @type {Column<IndirectRow>[]} */
    const columns = [
        frameColumn("Allocated at", row => row.frame),
        numberColumn("Indirect", formatSize, row => row.indirect_bytes),
        numberColumn("Blocks", formatCount, row => row.indirect_blocks),
        frameColumn("Lost with the blocks of", row => row.lostWith),
    ];
    return card(
        "Lost with them",
        new Table(columns, indirect, { sorted: 1 }).element,
        hint("Only lost blocks lead to these, so mend the lines that lose those first."),
    );
}

/** @type {(leaks: Leaks) => HTMLElement} */
function heldTable({ held }) {
    /** @type {Column<HeldRow>[]} */
    const columns = [
        frameColumn("Allocated at", row => row.frame),
        numberColumn("Held", formatSize, row => row.held_bytes),
        numberColumn("Blocks", formatCount, row => row.held_blocks),
        {
            ...textColumn("Held by", row => (row.path ? row.path.holder : ""), "text half"),
            show: row => box("path", holdingPath(row), row.growing ? span("badge", "growing") : null),
        },
    ];
    return card(
        "Held",
        new Table(columns, held, { sorted: 1 }).element,
        hint("A path starts at a variable or stack, and names the line that allocated each block on the way."),
    );
}

/** @type {(leaks: Leaks, scope: Scope) => View} */
function leaksView(leaks, scope) {
    const { lost, indirect, held, scans } = leaks;
    // A cache that is never emptied loses no block, so growth must not stand under an all-clear.
    const growing = held.filter(row => row.growing).slice(0, LEAK_CARDS);
    const none =
        scans.lower_bound || scans.missing
            ? findingCard("Scanned in part", "warning", "No block is known to be lost")
            : findingCard("Scanned", growing.length ? "" : "good", "No block is lost");
    return viewOf(
        box("tiles", ...leakTiles(leaks, scope.heap)),
        box(
            "findings",
            ...(leaks.lost_blocks
                ? lost.slice(0, LEAK_CARDS).map(lostCard)
                : [...growing.map(row => growingCard(row, scope)), none]),
        ),
        lost.length > LEAK_CARDS ? lostTable(leaks) : null,
        indirect.length ? indirectTable(leaks) : null,
        held.length ? heldTable(leaks) : null,
    );
}
