/* The first view: the findings, the totals, what ran, and what the page lacks. */

/** @type {Record<string, string>} */
const FINDING_TITLES = {
    lost: "Lost",
    growth: "Growth",
    unfreed: "Left at exit",
    resident: "Resident memory",
    peak: "Peak",
    live: "Live now",
    churn: "Churn",
};

/** @type {(series: number[]) => SVGElement} */
function sparkline(series) {
    const namespace = "http://www.w3.org/2000/svg";
    const highest = Math.max(1, ...series);
    const picture = document.createElementNS(namespace, "svg"), shape = document.createElementNS(namespace, "polygon");
    const points = series.map((bytes, index) => `${index + 1},${1 - bytes / highest}`);
    shape.setAttribute("points", `0,1 ${points.join(" ")} ${series.length},1`);
    picture.setAttribute("viewBox", `0 0 ${series.length} 1`);
    picture.setAttribute("preserveAspectRatio", "none");
    picture.setAttribute("aria-hidden", "true");
    picture.append(shape);
    return picture;
}

/** @type {(title: string, text: string, places: HTMLElement[], finding: Finding | null) => HTMLElement} */
function findingCard(title, text, [place, ...callers], finding) {
    return box(finding && finding.warning ? "finding warning" : "finding",
        box("finding-text", element("h3", {}, title), place ? box("finding-place", place) : null, element("p", {}, text),
            box("callers", ...callers.map(caller => box("", "from ", caller)))),
        finding && finding.series.length ? sparkline(finding.series) : null);
}

/** @type {() => HTMLElement[]} */
function allFindings() {
    const { heap, calls, coverage, jit } = DATA;
    const cards = (heap ? heap.findings : []).map(finding =>
        findingCard(FINDING_TITLES[finding.kind] || finding.kind, finding.text, finding.frames.map(frameLabel), finding));
    if (calls && calls.functions.length) {
        const slowest = calls.functions.reduce((a, b) => (b.self > a.self ? b : a));
        cards.push(findingCard("Most time", `${formatDuration(slowest.self)} of its own, ` +
            `${formatPercent(slowest.self, calls.self)} of all, in ${counted(slowest.calls, "call")}.`,
        [frameLabel(slowest.frame)], null));
    }
    if (coverage && coverage.linesRun < coverage.lines) {
        const most = coverage.files.reduce((a, b) => (b.lines - b.linesRun > a.lines - a.linesRun ? b : a));
        cards.push(findingCard("Most code not run",
            `${formatCount(most.lines - most.linesRun)} of its ${counted(most.lines, "line")} never ran.`,
            [placeLink({ file: most.file, line: 0 })], null));
    }
    if (jit && jit.sites.length) {
        const { aborts, reason, place } = jit.sites[0];
        cards.push(findingCard("Most aborted traces", `${counted(aborts, "abort")}: ${reason}.`, [placeLink(place)], null));
    }
    return cards;
}

/** @type {(title: string, figure: string, note: string) => HTMLElement} */
const tile = (title, figure, note) => box("tile", box("quiet", title), box("figure", figure), box("quiet", note));

/** @type {(heap: Heap) => HTMLElement[]} */
function heapTiles({ totals, baselineTotals, sampleInterval, liveMargin, bytesMargin }) {
    /** @type {(title: string, figure: number, format: Format, note: string, margin: number) => HTMLElement} */
    function heapTile(title, figure, format, note, margin) {
        if (baselineTotals) note = `${signed(format)(totals[figure] - baselineTotals[figure])} from before`;
        return tile(title, (sampleInterval ? "~" : "") + format(totals[figure]),
            margin ? `±${format(margin)}; ${note}` : note);
    }
    return [
        heapTile("Peak heap", PEAK, formatSize, "all processes together", 0),
        DATA.running && !baselineTotals
            ? tile("Live now", (sampleInterval ? "~" : "") + formatSize(DATA.running.live_bytes || 0), "in running processes")
            : heapTile("Live at the end", LIVE, formatSize, "not freed", liveMargin),
        heapTile("Allocated", BYTES, formatSize, "over the run", bytesMargin),
        heapTile("Allocations", ALLOCATIONS, formatCount,
            `${formatPercent(totals[TEMPORARY], totals[ALLOCATIONS])} temporary`, 0),
    ];
}

/** @type {() => HTMLElement} */
function allTiles() {
    const { heap, calls, coverage } = DATA;
    return box("tiles", ...(DATA.leaks ? leakTiles(DATA.leaks) : []), ...(heap ? heapTiles(heap) : []),
        calls && tile("Calls", formatCount(calls.calls), `${formatCount(calls.aborted)} never returned`),
        coverage && (coverage.lines
            ? tile("Lines run", formatPercent(coverage.linesRun, coverage.lines),
                `of ${formatCount(coverage.lines)}${coverage.optimised ? "; an optimised build reads high" : ""}`)
            : tile("Functions run", formatPercent(coverage.functionsRun, coverage.functions),
                `of ${formatCount(coverage.functions)}`)),
        coverage && coverage.branches
            ? tile("Branches taken", formatPercent(coverage.branchesTaken, coverage.branches),
                `of ${formatCount(coverage.branches)}`)
            : null);
}

/** @type {(process: Process) => string} */
function endingText({ ended, status }) {
    return ended === "exit" || ended === "signal" ? `${ended} ${status}` : ended;
}

/** @type {(run: Run) => HTMLElement} */
function processTable(run) {
    /** @type {Column<Process>[]} */
    const columns = [
        { title: "Command", value: row => row.command, show: row => element("span", { class: "code" }, row.command) },
        textColumn("Ended", endingText),
        numberColumn("Process", String, row => row.pid),
    ];
    if (run.hasTimes) {
        columns.push(numberColumn("Started", formatDuration, row => row.start),
            numberColumn("Ran for", formatDuration, row => row.end - row.start));
    }
    return new Table(columns, run.processes, -1).element;
}

/** @type {(texts: string[]) => HTMLElement} */
const textList = texts => element("ul", {}, ...texts.map(text => element("li", {}, text)));

/**
 * What qualifies every figure, so it stands above every view.
 * @type {() => HTMLElement[]}
 */
function banners() {
    const { run, baseline, heap, narrowing } = DATA;
    const found = [];
    for (const each of baseline ? [run, baseline] : [run]) {
        if (!each.complete) {
            found.push(box("banner bad", element("b", {}, `Incomplete${baseline ? ` (${each.name})` : ""}. `),
                each.problems[0]));
        }
    }
    const interval = heap && (heap.sampleInterval || heap.baselineSampleInterval);
    if (interval) {
        found.push(box("banner", element("b", {}, "Sampled. "),
            `One allocation was recorded for every ${formatSize(interval)} on average, so the heap's figures are estimates.`));
    }
    if (heap && heap.eventsFrom) {
        found.push(box("banner", element("b", {}, "Bounded. "), `Single events are kept from ${formatMoment(heap.eventsFrom)}. ` +
            "Totals cover the whole run; temporaries, shares of the peak and percentiles cover the kept events."));
    }
    if (narrowing) found.push(box("banner", element("b", {}, "Narrowed "), `by ${narrowing}`));
    return found;
}

/** @type {() => HTMLElement} */
function overview() {
    const { run, baseline, pruned } = DATA;
    const findings = allFindings();
    const problems = [...run.problems, ...(baseline ? baseline.problems.map(text => `${baseline.name}: ${text}`) : [])];
    return box("view", DATA.running && runningCard(DATA.running),
        findings.length ? box("findings", ...findings) : null, allTiles(),
        DATA.heap && DATA.heap.breakdown && breakdownCard(DATA.heap.breakdown),
        card("What ran", processTable(run)),
        problems.length ? card("Notes on the recording", textList(problems)) : null,
        pruned.length ? card("Left out of this page", textList(pruned)) : null);
}
