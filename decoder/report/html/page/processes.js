/* The processes and threads, with their memory. Choosing one narrows every view to it. */

/** @type {(process: Process) => string} */
function endingText({ ended, status }) {
    return ended === "exit" || ended === "signal" ? `${ended} ${status}` : ended;
}

/** @type {(running: Running) => string} */
function runningTotals({ live_bytes: live, pss_bytes: resident, unreadable_processes: unreadable }) {
    const about = WHOLE.heap && WHOLE.heap.sampleInterval ? "about " : "";
    return [
        live === null ? "" : `Live heap: ${about}${formatSize(live)}.`,
        resident === null
            ? ""
            : `Resident: ${unreadable ? "at least " : ""}${formatSize(resident)} (PSS: shared pages count once).`,
    ]
        .join(" ")
        .trim();
}

/** @type {(running: Running) => HTMLElement} */
function runningCard(running) {
    /** @type {(row: RunningProcess) => HTMLElement} */
    function label({ pid, title }) {
        const process = DATA.run.processes.find(each => each.pid === pid && each.ended === "running");
        return scopeLink(process && scopeOfProcess(process), title);
    }
    /** @type {Column<RunningProcess>[]} */
    const columns = [
        { ...textColumn("Title", row => row.title, "names"), show: label },
        numberColumn("Process", String, row => row.pid),
        numberColumn("Live heap", formatSize, row => row.live_bytes ?? undefined),
        numberColumn("Resident", formatSize, row => row.pss_bytes ?? undefined),
    ];
    const reasons = [...new Set(running.processes.map(process => process.why_unreadable).filter(Boolean))];
    const held = running.ended_live_bytes
        ? `; the ${formatSize(running.ended_live_bytes)} live at their end went back to the system`
        : "";
    return card(
        "Running when this page was made",
        new Table(columns, running.processes).element,
        element("p", {}, runningTotals(running)),
        ...reasons.map(reason => hint(`Where a resident size is missing: ${reason}.`)),
        running.ended_processes ? hint(`Ended processes: ${formatCount(running.ended_processes)}${held}.`) : null,
    );
}

/** @type {(scope: Scope) => HTMLElement} */
function processCard(scope) {
    const { processes, processCount, hasTimes } = DATA.run,
        highest = Math.max(...processes.map(({ peak }) => peak || 0));
    /** @type {Column<Process>[]} */
    const memory = [
        {
            ...numberColumn("Peak", formatSize, row => row.peak),
            show: ({ peak = 0 }) => span("", formatSize(peak), processCount > 1 ? meter(peak, highest) : null),
        },
        numberColumn("Live", formatSize, row => row.live),
        numberColumn("Resident", formatSize, row => row.resident),
    ];
    /** @type {Column<Process>[]} */
    const times = [
        { ...numberColumn("Started", formatDuration, row => row.start), kind: "number minor" },
        { ...numberColumn("Ran for", formatDuration, row => row.end - row.start), kind: "number minor" },
    ];
    /** @type {Column<Process>[]} */
    const columns = [
        { ...textColumn("Command", row => row.command, "names"), show: row => scopeLink(scopeOfProcess(row), row.command) },
        numberColumn("Process", String, row => row.pid),
        ...(WHOLE.heap ? memory : []),
        ...(hasTimes ? times : []),
        textColumn("Ended", endingText, "action"),
    ];
    const choosable = processes.filter(scopeOfProcess).length;
    const notes = [
        WHOLE.heap
            ? "Peak is a process's own highest heap, live what it had not freed at its end, and resident its highest reading."
            : "",
        choosable ? "Choose one to narrow every view to it." : "",
        choosable && choosable < processCount
            ? `The ${choosable} largest can be chosen; for another, make the page with --pid.`
            : "",
    ];
    return card(
        processCount > 1 ? "Processes" : "Process",
        new Table(columns, processes, { isCurrent: row => row.index === scope.process }).element,
        hint(notes.join(" ").trim()),
    );
}

/** @type {(scope: Scope) => HTMLElement | null} */
function threadCard(scope) {
    const threads = DATA.scopes.filter(each => each.tid && (scope === WHOLE || each.process === scope.process));
    /** @type {(title: string, measure: number) => Column<Scope>} */
    const heapColumn = (title, measure) =>
        numberColumn(title, heapFormat(measure), ({ heap }) => (heap ? heap.totals[measure] : 0));
    /** @type {Column<Scope>[]} */
    const columns = [
        { ...textColumn("Thread", scopeText, "names"), show: row => scopeLink(row, scopeText(row)) },
        numberColumn("Process", String, row => processAt(row.process)?.pid),
        ...(WHOLE.heap ? [heapColumn("Peak", PEAK), heapColumn("Live", LIVE), heapColumn("Allocations", ALLOCATIONS)] : []),
    ];
    if (WHOLE.calls) columns.push(numberColumn(TIMED_CALLS, formatCount, ({ calls }) => (calls ? calls.calls : 0)));
    if (!threads.length) {
        const isCut = scope === WHOLE && (WHOLE.heap || WHOLE.calls) && DATA.run.threadCount > DATA.run.processCount;
        return isCut && !DATA.narrowing ? hint("This page has no thread by itself: make one with --thread.") : null;
    }
    return card(
        "Busiest threads",
        new Table(columns, threads, { isCurrent: row => row === scope }).element,
        hint(
            "A thread's heap is the blocks that it allocated, whoever freed them. " +
                "For one that is not here, make the page with --thread.",
        ),
    );
}
