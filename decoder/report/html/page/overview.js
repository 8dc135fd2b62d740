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
    const picture = document.createElementNS(namespace, "svg"),
        shape = document.createElementNS(namespace, "polygon");
    const points = series.map((bytes, index) => `${index + 1},${1 - bytes / highest}`);
    shape.setAttribute("points", `0,1 ${points.join(" ")} ${series.length},1`);
    picture.setAttribute("viewBox", `0 0 ${series.length} 1`);
    picture.setAttribute("preserveAspectRatio", "none");
    picture.setAttribute("aria-hidden", "true");
    picture.append(shape);
    return picture;
}

/** @type {(finding: Finding, scope: Scope) => HTMLElement} */
function heapFinding({ kind, warning, text, frames: [frame, ...callers], series }, scope) {
    /** @type {(other: Finding) => boolean} */
    const isSame = other => warning && other.kind === kind && other.frames[0] === frame;
    const made = findingCard(
        FINDING_TITLES[kind] || kind,
        warning ? "warning" : "",
        frame ? frameLabel(frame) : null,
        element("p", {}, text),
        frame ? seenIn(scope, ({ heap }) => heap?.findings.some(isSame)) : null,
        callerLines(callers),
    );
    if (series.length) made.append(sparkline(series));
    return made;
}

/** @type {(slow: Slow) => HTMLElement | null} */
function slowFinding({ outlier, waits }) {
    if (!outlier) return null;
    const { frame, slowest, median, isMedianBelow, calls, slowCalls, lost, group } = outlier;
    const text =
        `It took up to ${formatDuration(slowest)}, where its median is ${isMedianBelow ? "under " : ""}` +
        `${formatDuration(median)}. ${formatCount(slowCalls)} of its ${counted(calls, "call")} lost ${formatDuration(lost)}` +
        (waits ? ", not counting preemption. " : ". ");
    const causes = { tab: "slow", slowest: group ? group + 1 : null, call: null, ...SOURCE_CLOSED };
    return findingCard(
        "Slow calls",
        "warning",
        frameLabel(frame),
        element("p", {}, text, group === undefined ? null : addressLink("See the causes", causes)),
    );
}

/** @type {(calls: Calls, slow: Slow | null) => HTMLElement | null} */
function timeFinding({ functions, self }, slow) {
    if (!functions.length) return null;
    const most = functions.reduce((a, b) => (b.self > a.self ? b : a));
    const idle = (slow?.waits?.idle || [])
        .filter(row => row.what === frameName(most.frame))
        .reduce((sum, row) => sum + row.total, 0);
    return findingCard(
        "Most time",
        "",
        frameLabel(most.frame),
        element(
            "p",
            {},
            `${formatDuration(most.self)} of its own, ${formatPercent(most.self, self)} of all, ` +
                `in ${counted(most.calls, "call")}.`,
            idle ? ` Of that, ${formatDuration(idle)} looks like idle waiting.` : "",
        ),
    );
}

/** @type {(coverage: Coverage) => HTMLElement | null} */
function coverageFinding({ files: [most] }) {
    if (!most || !linesMissed(most)) return null;
    const [first] = missedPlaces(most, -1);
    const link = button(
        baseName(most.path),
        () => openSource(first || { file: most.file, line: 0 }, { tab: "coverage", in: most.path, function: null }),
        { class: "link code", title: most.path },
    );
    return findingCard(
        "Most code not run",
        "",
        link,
        element("p", {}, `${formatCount(linesMissed(most))} of its ${counted(most.lines, "line")} never ran.`),
    );
}

/** @type {(jit: Jit) => HTMLElement | null} */
function jitFinding({ sites: [most] }) {
    return most
        ? findingCard(
              "Most aborted traces",
              "",
              placeLink(most.place),
              element("p", {}, `${counted(most.aborts, "abort")}: ${most.reason}.`),
          )
        : null;
}

/** @type {(heap: Heap, scope: Scope) => HTMLElement[]} */
function heapTiles({ totals, sampleInterval, liveMargin, bytesMargin, hasTemporaries }, scope) {
    const about = sampleInterval ? "~" : "";
    /** @type {(title: string, measure: number, note: string, margin?: number) => HTMLElement} */
    const heapTile = (title, measure, note, margin = 0) =>
        tile(title, about + heapFormat(measure)(totals[measure]), margin ? `±${formatSize(margin)}; ${note}` : note);
    const pids = new Set(DATA.run.processes.map(({ pid }) => pid));
    const whose =
        scope !== WHOLE ? `in ${scopeText(scope)}` : pids.size > 1 ? "all processes together" : "live at one time";
    return [
        heapTile("Peak heap", PEAK, whose),
        scope.running
            ? tile("Live now", about + formatSize(scope.running.live_bytes || 0), "in what is still running")
            : heapTile(
                  "Live at the end",
                  LIVE,
                  scope === WHOLE && pids.size > 1 ? "each process at its own end" : "not freed",
                  liveMargin,
              ),
        heapTile("Allocated", BYTES, "over the run", bytesMargin),
        heapTile(
            "Allocations",
            ALLOCATIONS,
            hasTemporaries
                ? `${formatPercent(totals[TEMPORARY], totals[ALLOCATIONS])} temporary`
                : "estimated from samples",
        ),
    ];
}

/** @type {(scope: Scope) => (HTMLElement | null)[]} */
function runSummary(scope) {
    const { heap, leaks, calls, slow, coverage, jit, running } = scope;
    const findings = [
        ...(heap ? heap.findings.map(finding => heapFinding(finding, scope)) : []),
        slow && slowFinding(slow),
        calls && timeFinding(calls, slow),
        coverage && coverageFinding(coverage),
        jit && jitFinding(jit),
    ].flatMap(found => found || []);
    findings.sort((a, b) => Number(b.classList.contains("warning")) - Number(a.classList.contains("warning")));
    return [
        running && runningCard(running),
        findings.length ? box("findings", ...findings) : null,
        box(
            "tiles",
            ...(heap ? heapTiles(heap, scope) : []),
            leaks && leakTiles(leaks, heap)[0],
            calls && tile(callsTitle(scope), formatCount(calls.calls), `${formatCount(calls.aborted)} never returned`),
            ...(coverage ? coverageTiles(coverage).filter(Boolean).slice(0, 2) : []),
        ),
        processCard(scope),
        threadCard(scope),
    ];
}

/**
 * What qualifies every figure, so it stands above every view.
 * @type {(scope: Scope) => HTMLElement[]}
 */
function banners(scope) {
    const { run, baseline, narrowing } = DATA,
        { heap } = scope;
    const found = (baseline ? [run, baseline] : [run])
        .filter(each => !each.complete)
        .map(each => banner(`Incomplete${baseline ? ` (${each.name})` : ""}.`, each.problems[0], true));
    if (!scope.complete) found.push(banner(`Incomplete for ${scopeText(scope)}.`, scope.problems[0], true));
    const interval = heap && (heap.sampleInterval || heap.baselineSampleInterval);
    if (interval) {
        found.push(
            banner(
                "Sampled.",
                `One allocation was recorded for every ${formatSize(interval)} on average, so the heap's figures are estimates.`,
            ),
        );
    }
    if (heap && heap.eventsFrom) {
        found.push(
            banner(
                "Bounded.",
                `Single events are kept from ${formatMoment(heap.eventsFrom)}. ` +
                    "Totals cover the whole run; temporaries, shares of the peak and percentiles cover the kept events.",
            ),
        );
    }
    if (narrowing) found.push(banner("Narrowed", `by ${narrowing}`));
    return found;
}

/** @type {(scope: Scope) => View} */
function overview(scope) {
    const { run, baseline, comparisons } = DATA,
        pruned = [...scope.pruned, ...DATA.pruned];
    const problems = [
        ...scope.problems,
        ...run.problems,
        ...(baseline ? baseline.problems.map(text => `${baseline.name}: ${text}`) : []),
    ];
    return viewOf(
        ...(baseline ? comparisons.map(changeSummary) : runSummary(scope)),
        problems.length ? card("Notes on the recording", textList(problems)) : null,
        pruned.length ? card("Left out of this page", textList(pruned)) : null,
    );
}
