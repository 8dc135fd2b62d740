/* The view of all calls: a flame graph, and a table of functions with their callers. */

const CALL_MEASURES = ["Time", "Calls"];

/** The heading of a count that is made from events, which the calls under --min-time do not have. */
const TIMED_CALLS = DATA.run.minTime ? "Long calls" : "Calls";

/** @type {(scope: Scope) => string} short calls are not counted by thread */
const callsTitle = scope => (scope.tid ? TIMED_CALLS : "Calls");

/** @type {(consequence: string) => HTMLElement | null} */
const shortCallsHint = consequence =>
    DATA.run.minTime ? hint(`Calls under ${formatDuration(DATA.run.minTime)} were only counted: ${consequence}.`) : null;

/** @type {(title: string, key: "median" | "p99" | "max") => Column<CallFunction>} */
function singleCallColumn(title, key) {
    /** @type {Column<CallFunction>} */
    const column = numberColumn(title, formatDuration, row => row[key] ?? undefined);
    const below = `<${formatDuration(DATA.run.minTime)}`;
    return { ...column, show: row => (row[key] === null ? span("quiet", row.untimed ? "untimed" : below) : column.show(row)) };
}

/** @type {(title: string, key: "self" | "total") => Column<CallFunction>} */
function timeColumn(title, key) {
    /** @type {Column<CallFunction>} */
    const column = numberColumn(title, formatDuration, row => row[key]);
    return { ...column, show: row => (row.short === row.calls && !row.total ? span("quiet", "-") : column.show(row)) };
}

/** @type {(calls: Calls, scope: Scope) => View} */
function callsTable(calls, scope) {
    /** @type {(column: Column<CallFunction>) => Column<CallFunction>} */
    const minor = column => ({ ...column, kind: "number minor" });
    /** @type {Column<CallFunction>} */
    const longCalls = numberColumn(TIMED_CALLS, formatCount, row => row.calls - row.short);
    /** @type {Column<CallFunction>[]} */
    const columns = [
        frameColumn("Function", row => row.frame),
        timeColumn("Self", "self"),
        timeColumn("Total", "total"),
        numberColumn(callsTitle(scope), formatCount, row => row.calls),
        ...(calls.short ? [longCalls] : []),
        minor(singleCallColumn("Median", "median")),
        minor(singleCallColumn("99th", "p99")),
        singleCallColumn("Longest", "max"),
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

/** @type {(calls: Calls, scope: Scope) => View} */
function callsView(calls, scope) {
    /** @type {(inverted: boolean, measure: number) => FlameInput} */
    function flameInput(inverted, measure) {
        const tree = inverted ? calls.inverted : calls.topDown;
        const baseline = tree.weights[CALL_MEASURES.length + measure] || null;
        return { tree, own: tree.weights[measure], baseline, format: measure ? formatCount : formatDuration };
    }
    return viewOf(
        shortCallsHint("the flame graph and the callers leave them out, and their time is their callers' own"),
        flameCard(new FlameGraph("calls-", CALL_MEASURES, flameInput)),
        cardView("By function", callsTable(calls, scope)),
    );
}
