/* The heap's view: the timeline, and below it a flame graph and a table that follow its range. */

/** @type {(heap: Heap) => View} */
function heapTable(heap) {
    /** @type {(title: string, format: Format, figure: number) => Column<HeapRow>} */
    const column = (title, format, figure) => numberColumn(title, format, row => row.cost[figure]);
    /** @type {Column<HeapRow>[]} */
    const columns = [
        frameColumn("Location", row => row.frame),
        ...HEAP_MEASURES.map((title, measure) => column(title, heapFormat(measure), measure)),
    ];
    if (heap.hasTemporaries) columns.push({ ...column("Temporary", formatCount, TEMPORARY), kind: "number minor" });
    if (DATA.run.hasTimes && heap.rows.costs.some(cost => cost[GROWTH])) {
        columns.push(column("Growth", rate => (rate ? `+${formatSize(rate)}/s` : "-"), GROWTH));
    }
    const table = new Table([...columns, callersColumn("callers")], heapRows(heap, null), {
        isCurrent: row => row.frame === numberSetting("callers"),
        detail: row => heapCallers(heap, row.frame),
    });
    const follow = whenChanged(
        () => [chosenSteps(heap), heapMeasure()],
        () => table.change({ rows: heapRows(heap, chosenSteps(heap)), sorted: 1 + heapMeasure(), reversed: false }),
    );
    const open = table.following("callers").update;
    return { element: table.element, update: () => [follow, open].forEach(refresh => refresh()) };
}

/** @type {(heap: Heap, scope: Scope) => View} */
function heapView(heap, scope) {
    /** @type {(inverted: boolean, measure: number) => FlameInput} */
    function flameInput(inverted, measure) {
        const tree = inverted ? heap.inverted : heap.topDown;
        const baseline = tree.weights[HEAP_MEASURES.length + measure] || null;
        return { tree, own: heapWeights(heap, tree), baseline, format: heapFormat(measure) };
    }
    const note = hint(
        "In a range, bytes and allocations were made within it. Live was held at its end, and peak at its " +
            "highest moment.",
    );
    const rangeNote = { element: note, update: () => void (note.hidden = !chosenSteps(heap)) };
    const timeline = new Timeline(heap, scope === WHOLE && DATA.run.processCount > 1);
    return viewOf(
        cardView(DATA.baseline ? `Live heap over time, in ${DATA.run.name}` : "Live heap over time", timeline, rangeNote),
        flameCard(new FlameGraph("", HEAP_MEASURES, flameInput)),
        cardView("By line", heapTable(heap)),
    );
}
