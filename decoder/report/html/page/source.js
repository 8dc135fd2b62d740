/* The panel that shows a source file, with runs, allocations and time beside its lines. */

const SOURCE_LINE_HEIGHT = 20;

/** @typedef {{title: string, format: Format, values: Map<number, number>}} Gutter */

const sourcePanel = element("aside", { class: "source", "aria-label": "Source", hidden: "" });

/** @type {(file: number, title: string, format: Format, frames: number[], values: number[]) => Gutter} */
function gutterOfFrames(file, title, format, frames, values) {
    /** @type {Gutter} */
    const gutter = { title, format, values: new Map() };
    frames.map(framePlace).forEach(({ file: at, line }, index) => {
        if (at === file && values[index]) gutter.values.set(line, (gutter.values.get(line) || 0) + values[index]);
    });
    return gutter;
}

/** @type {(file: number) => Gutter} */
function gutterOfRuns(file) {
    const counts = DATA.files[file].counts || [];
    const values = new Map();
    for (let index = 0, line = 0; index < counts.length; index += 2) {
        line += counts[index];
        values.set(line, counts[index + 1]);
    }
    return { title: "Runs", format: formatCount, values };
}

/** @type {(outcomes: number[]) => HTMLElement} */
function branchCell(outcomes) {
    if (!outcomes.length) return box("gutter");
    return element("div", { class: "gutter", title: `Each outcome's count: ${outcomes.join(", ")}` },
        `${outcomes.filter(count => count).length} of ${outcomes.length}`);
}

/** @type {(file: number) => Gutter[]} */
function guttersOfCosts(file) {
    const gutters = [];
    if (DATA.heap) {
        const { frames, costs } = DATA.heap.rows;
        gutters.push(gutterOfFrames(file, "Allocations", formatCount, frames, costs.map(cost => cost[ALLOCATIONS])),
            gutterOfFrames(file, "Live", formatSize, frames, costs.map(cost => cost[LIVE])));
    }
    if (DATA.calls) {
        const { functions } = DATA.calls;
        gutters.push(gutterOfFrames(file, "Time", formatDuration, functions.map(each => each.frame),
            functions.map(each => each.total)));
    }
    return gutters;
}

/**
 * Only the lines in view exist, as an amalgamated source can have a hundred thousand.
 * @type {(place: Place, lines: string[]) => {view: HTMLElement, reveal: () => void}}
 */
function sourceListing(place, lines) {
    const runs = gutterOfRuns(place.file);
    const gutters = [runs, ...guttersOfCosts(place.file)].filter(gutter => gutter.values.size);
    const branches = new Map((DATA.files[place.file].branches || []).map(([line, ...outcomes]) => [line, outcomes]));
    const shown = box("source-lines");
    const view = element("div", { class: "source-view code", tabindex: "0", "aria-label": "Source text" },
        box("source-line source-heading", ...gutters.map(gutter => box("gutter", gutter.title)),
            branches.size ? box("gutter", "Branches") : null), shown);

    /** @type {(line: number) => HTMLElement} */
    function row(line) {
        const count = runs.values.get(line);
        const outcomes = branches.get(line) || [];
        const made = box("source-line", ...gutters.map(({ format, values }) => {
            const value = values.get(line);
            return box("gutter", value === undefined ? "" : format(value));
        }), branches.size ? branchCell(outcomes) : null, box("line-number", String(line)), box("line-text", lines[line - 1]));
        if (count !== undefined) made.classList.add(count ? "ran" : "missed");
        if (count && outcomes.includes(0)) made.classList.add("partly");
        if (line === place.line) made.setAttribute("aria-current", "true");
        return made;
    }

    function draw() {
        const first = Math.max(0, Math.floor(view.scrollTop / SOURCE_LINE_HEIGHT) - 20);
        const count = Math.min(lines.length - first, Math.ceil(window.innerHeight / SOURCE_LINE_HEIGHT) + 40);
        shown.style.paddingTop = `${first * SOURCE_LINE_HEIGHT}px`;
        shown.replaceChildren(...Array.from({ length: count }, (_, index) => row(first + index + 1)));
    }

    shown.style.height = `${lines.length * SOURCE_LINE_HEIGHT}px`;
    view.addEventListener("scroll", draw);
    return {
        view,
        reveal() {
            view.scrollTop = place.line * SOURCE_LINE_HEIGHT - view.clientHeight / 2;
            draw();
        },
    };
}

/** @type {Element | null} */
let sourceOpener = null;

/** @type {() => void} */
function closeSource() {
    if (sourcePanel.contains(document.activeElement) && sourceOpener instanceof HTMLElement) sourceOpener.focus();
    sourcePanel.hidden = true;
}

/** @type {(place: Place, takeFocus: boolean) => void} */
function openSource(place, takeFocus) {
    const { path, lines, missing } = DATA.files[place.file];
    const close = button("Close", closeSource, { title: "Escape" });
    const listing = lines && sourceListing(place, lines);
    sourceOpener = document.activeElement;
    sourcePanel.replaceChildren(
        box("source-title", element("span", { class: "code" }, path + (place.line ? `:${place.line}` : "")), close),
        listing ? listing.view : element("p", { class: "quiet" }, missing || ""));
    sourcePanel.hidden = false;
    if (listing) listing.reveal();
    if (takeFocus) (listing ? listing.view : close).focus({ preventScroll: true });
}
