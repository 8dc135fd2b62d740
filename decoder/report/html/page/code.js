/* The views of what ran: calls, coverage and a JIT's aborted traces. */

const CALL_WEIGHTS = ["Time", "Calls"];

/** @type {(calls: Calls) => Table<CallFunction>} */
function callsTable(calls) {
    /** @type {Column<CallFunction>[]} */
    const columns = [
        frameColumn("Function", row => row.frame),
        numberColumn("Self", formatDuration, row => row.self),
        numberColumn("Total", formatDuration, row => row.total),
        numberColumn("Calls", formatCount, row => row.calls),
        numberColumn("Median", formatDuration, row => row.median),
        numberColumn("99th", formatDuration, row => row.p99),
        numberColumn("Longest", formatDuration, row => row.max),
    ];
    if (calls.aborted) columns.push(numberColumn("Aborted", formatCount, row => row.aborted));
    if (calls.hasAllocations) columns.push(numberColumn("Allocated", formatSize, row => row.bytes));
    return new Table(columns, calls.functions, 1);
}

/** @type {(calls: Calls) => HTMLElement} */
function callsView(calls) {
    const compared = calls.topDown.weights.length > CALL_WEIGHTS.length;
    let weight = 0;

    /** @type {(inverted: boolean) => FlameInput} */
    function flameInput(inverted) {
        const tree = inverted ? calls.inverted : calls.topDown;
        return {
            tree,
            own: tree.weights[weight],
            baseline: compared ? tree.weights[CALL_WEIGHTS.length + weight] : null,
            format: weight ? formatCount : formatDuration,
        };
    }

    const changes = compared ? changeTable(() => flameInput(true)) : null;
    const flame = new FlameGraph(flameInput, choices("Weight", CALL_WEIGHTS, weight, index => {
        weight = index;
        flame.layOut();
        if (changes) changes.refresh();
    }));
    return box("view", card("Flame graph", flame.element, flameHint(compared)), changes && changes.element,
        card("By function", callsTable(calls).element));
}

/** @type {(part: number, whole: number) => HTMLElement} */
function shareBar(part, whole) {
    const filled = element("i", { style: `width: ${whole ? 100 * part / whole : 0}%` });
    return element("span", { class: "share" }, formatPercent(part, whole), whole ? element("span", {}, filled) : null);
}

/** @type {(coverage: Coverage) => HTMLElement} */
function coverageView(coverage) {
    /** @type {Column<Coverage["files"][0]>[]} */
    const columns = [
        { title: "File", value: row => row.name, show: row => placeLink({ file: row.file, line: 0 }, row.name) },
        { title: "Lines run", value: row => row.linesRun / (row.lines || 1), show: row => shareBar(row.linesRun, row.lines) },
        numberColumn("Not run", formatCount, row => row.lines - row.linesRun),
        numberColumn("Lines", formatCount, row => row.lines),
        numberColumn("Functions run", formatCount, row => row.functionsRun),
        numberColumn("Functions", formatCount, row => row.functions),
    ];
    if (coverage.branches) {
        columns.push({
            title: "Branches taken",
            value: row => row.branchesTaken / (row.branches || 1),
            show: row => (row.branches ? shareBar(row.branchesTaken, row.branches) : ""),
        }, numberColumn("Branches", formatCount, row => row.branches));
    }
    const caveat = coverage.branchCaveat ? element("p", { class: "quiet" }, coverage.branchCaveat) : null;
    /** @type {Column<Coverage["unmeasured"][0]>[]} */
    const reasons = [textColumn("Function", row => row.name), textColumn("Reason", row => row.reason)];
    return box("view", card("By file", new Table(columns, coverage.files, 2).element, caveat),
        coverage.unmeasured.length ? card("Not measured", new Table(reasons, coverage.unmeasured, 0).element) : null);
}

/** @type {(jit: Jit) => HTMLElement} */
function jitView(jit) {
    /** @type {Column<Jit["sites"][0]>[]} */
    const columns = [
        { title: "Aborted at", value: row => placeText(row.place), show: row => placeLink(row.place) },
        textColumn("Reason", row => row.reason),
        { title: "Started at", value: row => placeText(row.start), show: row => placeLink(row.start) },
        textColumn("Compiled later", row => (row.compiledLater ? "yes" : "no")),
        numberColumn("Aborts", formatCount, row => row.aborts),
    ];
    const summary = `${counted(jit.compiled, "trace")} compiled, ${formatCount(jit.aborted)} aborted, ` +
        `${counted(jit.flushes, "flush", "flushes")}.`;
    return box("view", card("Aborted traces", element("p", {}, summary), new Table(columns, jit.sites, 4).element));
}
