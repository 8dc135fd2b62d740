/* The heap's view: the timeline, and below it a flame graph and a table that follow its range. */

const [PEAK, LIVE, BYTES, ALLOCATIONS, TEMPORARY, GROWTH] = [0, 1, 2, 3, 4, 5];
const HEAP_WEIGHTS = ["Peak", "Live", "Bytes", "Allocations"];

/**
 * The step of a range at whose end most was live.
 * @type {(heap: Heap, steps: Steps) => number}
 */
function highestStep(heap, { first, end }) {
    /** @type {(step: number) => number} */
    const level = step => heap.live[Math.min((step + 1) * heap.slicesPerStep, heap.live.length) - 1];
    let highest = first;
    for (let step = first; step < end; step++) if (level(step) > level(highest)) highest = step;
    return highest;
}

/**
 * The four weights of each node or row within a range.
 * @type {(heap: Heap, part: Changing & {frames: number[]}, steps: Steps) => number[][]}
 */
function weightsWithin(heap, { frames, changes }, steps) {
    const weights = HEAP_WEIGHTS.map(() => frames.map(() => 0));
    const highest = highestStep(heap, steps);
    for (let index = 0, group = 0; index < changes.length; index += 5) {
        const step = changes[index + 1];
        group += changes[index];
        if (step >= steps.end) continue;
        weights[LIVE][group] += changes[index + 4];
        if (step <= highest) weights[PEAK][group] += changes[index + 4];
        if (step < steps.first) continue;
        weights[ALLOCATIONS][group] += changes[index + 2];
        weights[BYTES][group] += changes[index + 3];
    }
    return weights;
}

/** @typedef {{frame: number, cost: number[]}} HeapRow */

/** @type {(heap: Heap, steps: Steps | null) => HeapRow[]} */
function heapRows(heap, steps) {
    const { frames, costs } = heap.rows;
    const weights = steps && weightsWithin(heap, heap.rows, steps);
    return frames.map((frame, row) => ({ frame, cost: weights ? weights.map(each => each[row]) : costs[row] }))
        .filter(({ cost }) => cost.some(Boolean));
}

/** @type {(heap: Heap) => Table<HeapRow>} */
function heapTable(heap) {
    /** @type {(title: string, format: Format, figure: number) => Column<HeapRow>} */
    const column = (title, format, figure) => numberColumn(title, format, row => row.cost[figure]);
    const columns = [
        frameColumn("Location", /** @type {(row: HeapRow) => number} */ (row => row.frame)),
        ...HEAP_WEIGHTS.map((title, figure) => column(title, figure === ALLOCATIONS ? formatCount : formatSize, figure)),
        column("Temporary", formatCount, TEMPORARY),
    ];
    if (DATA.run.hasTimes) columns.push(column("Growth", rate => (rate ? `+${formatSize(rate)}/s` : "-"), GROWTH));
    return new Table(columns, heapRows(heap, null), 1 + PEAK);
}

/** @type {(heap: Heap) => HTMLElement} */
function heapView(heap) {
    const compared = Boolean(heap.baselineTotals);
    /** @type {Steps | null} */
    let steps = null;
    let weight = PEAK;

    /** @type {(inverted: boolean) => FlameInput} */
    function flameInput(inverted) {
        const tree = inverted ? heap.inverted : heap.topDown;
        return {
            tree,
            own: (steps ? weightsWithin(heap, tree, steps) : tree.weights)[weight],
            baseline: compared && !steps ? tree.weights[HEAP_WEIGHTS.length + weight] : null,
            format: weight === ALLOCATIONS ? formatCount : formatSize,
        };
    }

    const changes = compared ? changeTable(() => flameInput(true)) : null;
    const table = heapTable(heap);
    const flame = new FlameGraph(flameInput, choices("Weight", HEAP_WEIGHTS, weight, index => {
        weight = index;
        flame.layOut();
        table.update({ sorted: 1 + weight, reversed: false });
        if (changes) changes.refresh();
    }));
    const rangeNote = element("p", { class: "hint", hidden: "" }, "In a range, bytes and allocations were made " +
        "within it. Live was held at its end, and peak at the highest point that the chart shows in it.");
    // Two runs have no common clock, so a comparison covers the whole of each.
    const timeline = new Timeline(heap, compared ? null : chosen => {
        steps = chosen;
        rangeNote.hidden = !steps;
        flame.layOut();
        table.update({ rows: heapRows(heap, steps) });
    });
    return box("view", card("Live heap over time", timeline.element, rangeNote),
        card("Flame graph", flame.element, flameHint(compared)), changes && changes.element,
        card("By line", table.element));
}
