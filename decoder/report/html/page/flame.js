/* A flame graph with zoom, search and inversion. With a baseline, colour shows the change. */

const FLAME_ROW_HEIGHT = 20;
const FLAME_MIN_WIDTH = 0.002;
const FLAME_MIN_LABEL_WIDTH = 0.02;

/**
 * Each node's own weight.
 * @typedef {{tree: Tree, own: number[], baseline: number[] | null, format: Format}} FlameInput
 */

/**
 * Each node's weight with that of all below it.
 * @type {(tree: Tree, own: number[]) => number[]}
 */
function inclusive(tree, own) {
    const sums = own.slice();
    for (let node = sums.length - 1; node > 0; node--) sums[tree.parents[node]] += sums[node];
    return sums;
}

/**
 * Frames of one module have one hue, and differ in shade by name.
 * @type {(frame: number) => string}
 */
function frameColour(frame) {
    /** @type {(text: string) => number} */
    const hash = text => [...text].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 9973, 7);
    if (!frame) return "var(--line)";
    const hues = [28, 145, 48, 265, 340, 95, 210];
    const module = DATA.frames[frame][4], shade = hash(frameName(frame)) % 11;
    const hue = hues[module === DATA.frames[1][4] ? 0 : 1 + hash(module) % (hues.length - 1)];
    return `hsl(${hue + shade - 5} var(--flame-saturation) calc(var(--flame-lightness) + ${shade - 5}%))`;
}

/** @type {(now: number, before: number) => string} */
function changeColour(now, before) {
    const strength = Math.round(100 * Math.abs(now - before) / Math.max(now, before, 1));
    return `color-mix(in srgb, var(${now > before ? "--more" : "--less"}) ${strength}%, var(--line))`;
}

class FlameGraph {
    /**
     * @param {(inverted: boolean) => FlameInput} source
     * @param {HTMLElement} weightChoices
     */
    constructor(source, weightChoices) {
        this.source = source;
        this.inverted = false;
        this.search = "";
        this.zoomed = 0;
        this.input = source(false);
        /** @type {number[]} */
        this.sums = [];
        /** @type {number[] | null} */
        this.baselineSums = null;
        /** @type {Map<number, Cell<number>>} */
        this.cells = new Map();
        /** @type {Map<number, HTMLElement>} */
        this.bars = new Map();
        /** @type {Cell<number>[]} deepest first */
        this.undrawn = [];
        /** @type {boolean[]} */
        this.matches = [];
        this.canvas = box("flame-bars");
        this.view = box("flame-view", this.canvas);
        this.view.addEventListener("scroll", () => this.drawVisibleRows());
        this.details = element("p", { class: "flame-details", "aria-live": "polite" });
        this.matched = element("span", { class: "quiet matched", "aria-live": "polite" });
        this.element = box("flame", this.toolbar(weightChoices), this.details, this.view);
        this.layOut();
        requestAnimationFrame(() => this.scrollPastTrunk());
    }

    /**
     * @param {HTMLElement} weightChoices
     * @returns {HTMLElement}
     */
    toolbar(weightChoices) {
        const direction = choices("Direction", ["Top down", "Inverted"], 0, index => {
            this.inverted = index === 1;
            this.zoomed = 0;
            this.layOut();
            this.scrollPastTrunk();
        });
        const search = searchBox("Search frames", text => {
            this.search = text;
            this.draw();
        });
        return box("toolbar", weightChoices, direction, button("Reset zoom", () => this.zoom(0)), this.matched, search);
    }

    /** Call when the source would give other weights. */
    layOut() {
        this.input = this.source(this.inverted);
        const { tree, own, baseline } = this.input;
        this.sums = inclusive(tree, own);
        this.baselineSums = baseline && inclusive(tree, baseline);
        // With a baseline, a frame is as wide as it ever was, so that what has gone still shows.
        const widths = own.map((weight, node) => Math.max(weight, baseline ? baseline[node] : 0, 0));
        /** @type {number[][]} */
        const children = own.map(() => []);
        inclusive(tree, widths).forEach((width, node) => node && width && children[tree.parents[node]].push(node));
        const root = d3.hierarchy(0, node => children[node]).sum(node => widths[node]).sort((a, b) => b.value - a.value);
        this.cells = new Map(d3.partition()(root).descendants().map(cell => [cell.data, cell]));
        this.zoom(this.cells.has(this.zoomed) ? this.zoomed : 0);
    }

    /** @param {number} node */
    zoom(node) {
        this.zoomed = node;
        this.draw();
        this.describe(node);
    }

    /** @returns {boolean[]} for each node, whether it matches the search */
    findMatches() {
        const { tree, format } = this.input;
        const found = DATA.frames.map((_, frame) => Boolean(frame && this.search) &&
            `${frameFullName(frame)} ${frameWhere(frame)}`.toLowerCase().includes(this.search));
        const matches = tree.frames.map(frame => found[frame]);
        // A match below another is already counted.
        const covered = [false];
        let weight = 0;
        for (let node = 1; node < matches.length; node++) {
            if (matches[node] && !covered[tree.parents[node]]) weight += this.sums[node];
            covered[node] = matches[node] || covered[tree.parents[node]];
        }
        this.matched.textContent = this.search && `Matched ${format(weight)}, ${formatPercent(weight, this.sums[0])}`;
        return matches;
    }

    draw() {
        const focus = this.cells.get(this.zoomed);
        if (!focus) return;
        const narrowest = (focus.x1 - focus.x0) * FLAME_MIN_WIDTH;
        this.matches = this.findMatches();
        this.undrawn = [...focus.ancestors().slice(1).reverse(),
            ...focus.descendants().filter(cell => cell.x1 - cell.x0 >= narrowest)].reverse();
        this.bars.clear();
        this.canvas.classList.toggle("searching", Boolean(this.search));
        this.canvas.style.height = `${((this.undrawn[0] || focus).depth + 1) * FLAME_ROW_HEIGHT}px`;
        this.canvas.replaceChildren();
        this.drawVisibleRows();
    }

    /** Deep stacks make thousands of frames, so rows are added only as they scroll into view. */
    drawVisibleRows() {
        const focus = this.cells.get(this.zoomed);
        const deepest = (this.view.scrollTop + window.innerHeight) / FLAME_ROW_HEIGHT;
        while (focus && this.undrawn.length && this.undrawn[this.undrawn.length - 1].depth <= deepest) {
            const [cell] = this.undrawn.splice(-1);
            const bar = this.bar(cell), left = Math.max(cell.x0, focus.x0), span = focus.x1 - focus.x0;
            const width = (Math.min(cell.x1, focus.x1) - left) / span;
            bar.style.left = `${100 * (left - focus.x0) / span}%`;
            bar.style.width = `${100 * width}%`;
            bar.classList.toggle("match", this.matches[cell.data]);
            bar.classList.toggle("above", cell.depth < focus.depth);
            bar.classList.toggle("narrow", width < FLAME_MIN_LABEL_WIDTH);
            this.bars.set(cell.data, bar);
            this.canvas.append(bar);
        }
    }

    /** The frames that nearly every stack starts with say little, and can fill the view. */
    scrollPastTrunk() {
        let cell = this.cells.get(this.zoomed);
        while (cell && cell.children && cell.children[0].value > 0.9 * cell.value) cell = cell.children[0];
        this.view.scrollTop = cell && cell.children ? (cell.depth - 2) * FLAME_ROW_HEIGHT : 0;
    }

    /**
     * @param {Cell<number>} cell
     * @returns {HTMLElement}
     */
    bar(cell) {
        const node = cell.data, frame = this.input.tree.frames[node];
        const bar = button(node ? frameName(frame) : "all", () => {
            this.zoom(node);
            if (framePlace(frame).file >= 0) openSource(framePlace(frame), false);
            this.moveTo(cell);
        }, { class: "bar code", tabindex: node === this.zoomed ? "0" : "-1" });
        bar.style.top = `${cell.depth * FLAME_ROW_HEIGHT}px`;
        bar.style.backgroundColor = this.baselineSums ? changeColour(this.sums[node], this.baselineSums[node])
            : frameColour(frame);
        bar.addEventListener("mouseenter", () => this.describe(node));
        bar.addEventListener("focus", () => this.describe(node));
        bar.addEventListener("keydown", event => this.steer(event, cell));
        return bar;
    }

    /** @param {Cell<number> | null | undefined} cell */
    moveTo(cell) {
        const bar = cell && this.bars.get(cell.data);
        if (bar) bar.focus();
    }

    /**
     * @param {KeyboardEvent} event
     * @param {Cell<number>} cell
     */
    steer(event, cell) {
        const siblings = (cell.parent && cell.parent.children) || [];
        const targets = new Map([
            ["ArrowUp", cell.parent],
            ["ArrowDown", cell.children && cell.children[0]],
            ["ArrowLeft", siblings[siblings.indexOf(cell) - 1]],
            ["ArrowRight", siblings[siblings.indexOf(cell) + 1]],
        ]);
        if (!targets.has(event.key)) return;
        event.preventDefault();
        this.moveTo(targets.get(event.key));
    }

    /** @param {number} node */
    describe(node) {
        const { tree, format } = this.input, frame = tree.frames[node], weight = this.sums[node];
        const beside = this.baselineSums
            ? `was ${format(this.baselineSums[node])}, ${signed(format)(weight - this.baselineSums[node])}`
            : formatPercent(weight, this.sums[0]);
        this.details.replaceChildren(element("b", {}, format(weight)), ` (${beside}) `,
            element("span", { class: "code" }, node ? `${frameWhere(frame)}  ${frameFullName(frame)}` : "all"));
    }
}

/**
 * What changed most, by the function at the inner end of each stack.
 * @type {(input: () => FlameInput) => {element: HTMLElement, refresh: () => void}}
 */
function changeTable(input) {
    /** @typedef {{frame: number, before: number, now: number}} Change */
    let format = formatCount;
    /** @type {Table<Change>} */
    const table = new Table([
        frameColumn("Function", row => row.frame),
        numberColumn("Before", value => format(value), row => row.before),
        numberColumn("Now", value => format(value), row => row.now),
        numberColumn("Change", value => signed(format)(value), row => row.now - row.before),
    ], /** @type {Change[]} */ ([]), -1);

    function refresh() {
        const { tree, own, baseline, format: unit } = input();
        const now = inclusive(tree, own), before = inclusive(tree, baseline || own);
        format = unit;
        const rows = tree.frames.map((frame, node) => ({ frame, before: before[node], now: now[node] }))
            .filter((row, node) => node > 0 && tree.parents[node] === 0 && row.now !== row.before);
        table.update({ rows: rows.sort((a, b) => Math.abs(b.now - b.before) - Math.abs(a.now - a.before)) });
    }

    refresh();
    return { element: card("Changes by function", table.element), refresh };
}

/** @type {(compared: boolean) => HTMLElement} */
function flameHint(compared) {
    return element("p", { class: "hint" }, compared ? "Red is more than before and blue is less. " : "",
        "A click or Enter zooms in and opens the line; the arrow keys move between frames.");
}
