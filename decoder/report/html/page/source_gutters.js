/* The figures beside a source's lines: those of the view that is open, for the chosen process and range. */

/** @typedef {{title: string, meaning: string, format: Format, values: Map<number, number>}} Gutter */

/** @type {(file: number, title: string, meaning: string, format: Format, figures: [number, number][]) => Gutter} */
function gutterOfFrames(file, title, meaning, format, figures) {
    const values = new Map();
    for (const [frame, value] of figures) {
        const place = framePlace(frame);
        if (place.file === file && place.line && value) values.set(place.line, (values.get(place.line) || 0) + value);
    }
    return { title, meaning, format, values };
}

/**
 * The weight of each of a file's frames with all that it calls. Recursion counts once.
 * @type {(file: number, tree: Tree, own: number[]) => [number, number][]}
 */
function weightsThrough(file, { parents, frames }, own) {
    return inclusive(parents, own).flatMap((sum, node) => {
        if (!sum || framePlace(frames[node]).file !== file) return [];
        let outer = parents[node];
        while (outer && frames[outer] !== frames[node]) outer = parents[outer];
        return outer ? [] : [/** @type {[number, number]} */ ([frames[node], sum])];
    });
}

/** @type {(file: number, heap: Heap) => Gutter[]} */
function heapGutters(file, heap) {
    const isOpen = address.tab === "heap",
        measure = heapMeasure(),
        rows = heapRows(heap, isOpen ? chosenSteps(heap) : null);
    const measures =
        isOpen && measure !== ALLOCATIONS && measure !== LIVE ? [ALLOCATIONS, LIVE, measure] : [ALLOCATIONS, LIVE];
    const gutters = measures.map(each =>
        gutterOfFrames(
            file,
            HEAP_MEASURES[each],
            "Of the blocks that this line allocates",
            heapFormat(each),
            rows.map(({ frame, cost }) => [frame, cost[each]]),
        ),
    );
    if (!isOpen) return gutters;
    return [
        ...gutters,
        gutterOfFrames(
            file,
            "With callees",
            `${HEAP_MEASURES[measure]} of the flame graph's stacks through this line`,
            heapFormat(measure),
            weightsThrough(file, heap.topDown, heapWeights(heap, heap.topDown)),
        ),
    ];
}

/** @type {(file: number, leaks: Leaks) => Gutter[]} */
function leakGutters(file, { lost, indirect, held }) {
    return [
        gutterOfFrames(
            file,
            "Lost",
            "No pointer leads to them",
            formatSize,
            lost.map(row => [row.frame, row.lost_bytes]),
        ),
        gutterOfFrames(
            file,
            "Indirect",
            "Only lost blocks lead to them",
            formatSize,
            indirect.map(row => [row.frame, row.indirect_bytes]),
        ),
        gutterOfFrames(
            file,
            "Held",
            "Pointers lead to them",
            formatSize,
            held.map(row => [row.frame, row.held_bytes]),
        ),
    ];
}

/** @type {(file: number, calls: Calls) => Gutter[]} */
function callGutters(file, { functions }) {
    return [
        gutterOfFrames(
            file,
            "Calls",
            "Of the function",
            formatCount,
            functions.map(each => [each.frame, each.calls]),
        ),
        gutterOfFrames(
            file,
            "Time",
            "The function's total",
            formatDuration,
            functions.map(each => [each.frame, each.total]),
        ),
    ];
}

/** @type {(file: number, scope: Scope) => Gutter[]} */
function costGutters(file, { heap, leaks, calls }) {
    const { tab } = address,
        isGeneral = !["heap", "leaks", "resident", "calls", "slow", "coverage"].includes(tab);
    return [
        ...(heap && (isGeneral || tab === "heap" || tab === "resident") ? heapGutters(file, heap) : []),
        ...(leaks && tab === "leaks" ? leakGutters(file, leaks) : []),
        ...(calls && (tab === "calls" || tab === "slow") ? callGutters(file, calls) : []),
        ...(calls && isGeneral ? callGutters(file, calls).slice(1) : []),
    ].filter(gutter => gutter.values.size);
}

/**
 * What the figures cover, where that is not simply everything.
 * @type {(scope: Scope, hasRuns: boolean) => string}
 */
function gutterNote(scope, hasRuns) {
    const { heap } = scope,
        steps = heap && address.tab === "heap" && chosenSteps(heap),
        counting = scopeWithCoverage(scope);
    const notes = [
        scope === WHOLE ? "" : `Only ${scopeText(scope)}.`,
        steps ? `The heap's figures are for ${stepsText(heap, steps)}.` : "",
        hasRuns && (steps || counting !== scope)
            ? `Runs are for ${counting === WHOLE ? "" : "all of "}${scopeText(counting)}.`
            : "",
    ];
    return notes.filter(Boolean).join(" ");
}
