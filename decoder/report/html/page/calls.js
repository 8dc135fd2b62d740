/* The view of all calls: a flame graph, and a table of functions with their callers. */

const CALL_MEASURES = ["Time", "Calls"];

/** @type {(calls: Calls) => View} */
function callsTable(calls) {
    /** @type {(column: Column<CallFunction>) => Column<CallFunction>} */
    const minor = column => ({ ...column, kind: "number minor" });
    /** @type {Column<CallFunction>[]} */
    const columns = [
        frameColumn("Function", row => row.frame),
        numberColumn("Self", formatDuration, row => row.self),
        numberColumn("Total", formatDuration, row => row.total),
        numberColumn("Calls", formatCount, row => row.calls),
        minor(numberColumn("Median", formatDuration, row => row.median)),
        minor(numberColumn("99th", formatDuration, row => row.p99)),
        numberColumn("Longest", formatDuration, row => row.max),
    ];
    if (calls.aborted) columns.push(minor(numberColumn("Aborted", formatCount, row => row.aborted)));
    if (calls.hasAllocations) columns.push(minor(numberColumn("Allocated", formatSize, row => row.bytes)));
    const table = new Table([...columns, callersColumn("calls-callers")], calls.functions, {
        sorted: 1,
        isCurrent: row => row.frame === numberSetting("calls-callers"),
        detail: row => functionCallers(calls, row),
    });
    const update = whenChanged(
        () => [setting("calls-callers")],
        () => {
            table.change({});
            const detail = table.body.querySelector(".detail");
            if (detail) detail.scrollIntoView({ block: "nearest" });
        },
    );
    return { element: table.element, update };
}

/** @type {(calls: Calls) => View} */
function callsView(calls) {
    /** @type {(inverted: boolean, measure: number) => FlameInput} */
    function flameInput(inverted, measure) {
        const tree = inverted ? calls.inverted : calls.topDown;
        const baseline = tree.weights[CALL_MEASURES.length + measure] || null;
        return { tree, own: tree.weights[measure], baseline, format: measure ? formatCount : formatDuration };
    }
    return viewOf(
        flameCard(new FlameGraph("calls-", CALL_MEASURES, flameInput)),
        cardView("By function", callsTable(calls)),
    );
}
