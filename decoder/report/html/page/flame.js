/* A flame graph with zoom, search and inversion. With a baseline, colour shows the change. */

const FLAME_ROW_HEIGHT = 20;
const FLAME_VIEW_SHARE = 0.7;
const FLAME_MIN_WIDTH = 0.0025;
const FLAME_MIN_LABEL_WIDTH = 0.02;
const FLAME_DIRECTIONS = ["Top down", "Inverted"];

/** @type {() => string} */
function commonestModule() {
    const counts = new Map();
    DATA.frames.forEach((_, frame) => counts.set(frameModule(frame), (counts.get(frameModule(frame)) || 0) + 1));
    return [...counts].sort((a, b) => b[1] - a[1])[0][0];
}

const MAIN_MODULE = commonestModule();

/**
 * Frames of one module have one hue, and differ in shade by name.
 * @type {(frame: number) => string}
 */
function frameColour(frame) {
    /** @type {(text: string) => number} */
    const hash = text => [...text].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 9973, 7);
    if (!frame) return "var(--line)";
    const hues = [28, 145, 48, 265, 340, 95, 210];
    const module = frameModule(frame),
        shade = hash(frameName(frame)) % 11;
    const hue = hues[module === MAIN_MODULE ? 0 : 1 + (hash(module) % (hues.length - 1))];
    return `hsl(${hue + shade - 5} var(--flame-saturation) calc(var(--flame-lightness) + ${shade - 5}%))`;
}

/** @type {(now: number, before: number) => string} */
function changeColour(now, before) {
    const strength = Math.round((100 * Math.abs(now - before)) / Math.max(now, before, 1));
    return `color-mix(in srgb, var(${now > before ? "--more" : "--less"}) ${strength}%, var(--line))`;
}

class FlameGraph {
    /**
     * @param {string} prefix of its settings in the address
     * @param {string[]} measures
     * @param {(inverted: boolean, measure: number) => FlameInput} source
     */
    constructor(prefix, measures, source) {
        const [measure, direction, search, zoom] = ["measure", "direction", "search", "zoom"].map(name => prefix + name);
        this.settings = { search, zoom };
        this.weigh = () => new FlameWeights(source(chosenOf(direction, FLAME_DIRECTIONS) > 0, chosenOf(measure, measures)));
        this.weights = this.weigh();
        /** @type {Map<number, Cell<number>>} */
        this.cells = new Map();
        /** @type {Map<number, HTMLElement>} */
        this.bars = new Map();
        /** @type {Cell<number>[]} deepest first */
        this.undrawn = [];
        /** @type {Set<number>} */
        this.matches = new Set();
        this.canvas = box("flame-bars");
        this.view = box("flame-view", this.canvas);
        this.view.addEventListener("scroll", () => this.drawVisibleRows());
        this.details = element("p", { class: "flame-details", "aria-live": "polite" });
        this.matched = element("p", { class: "matched", role: "status" });
        this.reset = button("Reset zoom", () => navigate({ [zoom]: null }));
        const controls = [
            choices("Measure", measure, measures),
            choices("Direction", direction, FLAME_DIRECTIONS, { [zoom]: null }),
            searchBox("Search frames", search),
        ];
        this.element = box(
            "flame",
            box("toolbar", controls[0].element, controls[1].element, this.reset, controls[2].element),
            this.matched,
            this.details,
            this.view,
        );
        const weighed = () => [measure, direction, "from", "to"].map(setting);
        this.refreshes = [
            ...controls.map(control => control.update),
            whenChanged(weighed, () => this.layOut()),
            whenChanged(
                () => [weighed(), setting(search), setting(zoom)],
                () => this.draw(),
            ),
            whenChanged(
                () => [setting(direction), setting(zoom)],
                () => this.scrollToZoom(),
            ),
        ];
    }

    update() {
        this.refreshes.forEach(refresh => refresh());
    }

    layOut() {
        const {
            bars: { parents },
            widths,
        } = (this.weights = this.weigh());
        /** @type {number[][]} */
        const children = widths.map(() => []);
        inclusive(parents, widths).forEach((width, bar) => bar && width && children[parents[bar]].push(bar));
        const root = d3
            .hierarchy(0, bar => children[bar])
            .sum(bar => widths[bar])
            .sort((a, b) => b.value - a.value);
        this.cells = new Map(
            d3
                .partition()(root)
                .descendants()
                .map(cell => [cell.data, cell]),
        );
    }

    /** @returns {Cell<number>} */
    zoomed() {
        return /** @type {Cell<number>} */ (this.cells.get(numberSetting(this.settings.zoom)) || this.cells.get(0));
    }

    findMatches() {
        const sought = setting(this.settings.search).trim().toLowerCase(),
            {
                input: { format },
                sums: [all],
            } = this.weights;
        const { bars, weight, unknown } = this.weights.search(sought);
        const share = `${format(weight)}, ${formatPercent(weight, all)}`;
        this.matches = bars;
        this.canvas.classList.toggle("searching", Boolean(sought));
        this.matched.hidden = !sought;
        this.matched.classList.toggle("warns", unknown > 0);
        this.matched.textContent =
            unknown > 0
                ? `Matched at least ${share}. Another ${format(unknown)} is in stacks that this page has cut short, ` +
                  "which may match too."
                : bars.size
                  ? `Matched ${share}`
                  : `No frame matches “${sought}”.`;
    }

    draw() {
        const focus = this.zoomed(),
            narrowest = (focus.x1 - focus.x0) * FLAME_MIN_WIDTH;
        this.findMatches();
        this.undrawn = [
            ...focus.ancestors().slice(1).reverse(),
            ...focus.descendants().filter(cell => cell.x1 - cell.x0 >= narrowest),
        ].reverse();
        this.bars.clear();
        this.canvas.style.height = `${((this.undrawn[0] || focus).depth + 1) * FLAME_ROW_HEIGHT}px`;
        this.canvas.replaceChildren();
        this.reset.classList.toggle("quiet", !focus.data);
        this.drawVisibleRows();
        this.describe(focus.data);
    }

    /** Deep stacks make thousands of frames, so rows are added only as they scroll into view. */
    drawVisibleRows() {
        const focus = this.zoomed(),
            whole = focus.x1 - focus.x0;
        const deepest = Math.max(
            (this.view.scrollTop + FLAME_VIEW_SHARE * window.innerHeight) / FLAME_ROW_HEIGHT,
            focus.depth + 1,
        );
        while (this.undrawn.length && this.undrawn[this.undrawn.length - 1].depth <= deepest) {
            const [cell] = this.undrawn.splice(-1);
            const bar = this.bar(cell),
                left = Math.max(cell.x0, focus.x0);
            const width = whole ? (Math.min(cell.x1, focus.x1) - left) / whole : 1;
            bar.style.left = `${whole && (100 * (left - focus.x0)) / whole}%`;
            bar.style.width = `${100 * width}%`;
            bar.tabIndex = cell === focus ? 0 : -1;
            bar.classList.toggle("match", this.matches.has(cell.data));
            bar.classList.toggle("above", cell.depth < focus.depth);
            bar.classList.toggle("narrow", width < FLAME_MIN_LABEL_WIDTH);
            this.bars.set(cell.data, bar);
            this.canvas.append(bar);
        }
    }

    /** Without a zoom, the frames that nearly every stack starts with say little, and can fill the view. */
    scrollToZoom() {
        let cell = this.zoomed();
        const top = cell.depth * FLAME_ROW_HEIGHT - this.view.scrollTop;
        if (cell.data && top >= 0 && top < this.view.clientHeight / 2) return;
        while (!this.zoomed().data && cell.children && cell.children[0].value > 0.9 * cell.value) cell = cell.children[0];
        this.view.scrollTop = cell.children || this.zoomed().data ? (cell.depth - 2) * FLAME_ROW_HEIGHT : 0;
        this.drawVisibleRows();
    }

    /**
     * @param {Cell<number>} cell
     * @returns {HTMLElement}
     */
    bar(cell) {
        const number = cell.data,
            { sums, baselineSums } = this.weights,
            [[frame], ...others] = this.weights.linesOf(number);
        // The file tells one <module> or init from another. A line is named only if it has all the weight.
        const { file, line } = framePlace(frame),
            place = placeText({ file, line: others.some(([, weight]) => weight > 0) ? 0 : line });
        const bar = button(
            number ? frameName(frame) : "all",
            () => openSource(framePlace(frame), { [this.settings.zoom]: number || null }),
            { class: "bar code", "data-key": `bar-${number}`, "data-place": place },
        );
        bar.style.top = `${cell.depth * FLAME_ROW_HEIGHT}px`;
        bar.style.backgroundColor = baselineSums ? changeColour(sums[number], baselineSums[number]) : frameColour(frame);
        bar.addEventListener("mouseenter", () => this.describe(number));
        bar.addEventListener("focus", () => this.describe(number));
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

    /** @param {number} bar */
    describe(bar) {
        const {
                input: { format },
                sums,
                baselineSums,
            } = this.weights,
            [[frame], ...others] = this.weights.linesOf(bar);
        const beside = baselineSums
            ? `was ${format(baselineSums[bar])}, ${signed(format)(sums[bar] - baselineSums[bar])}`
            : formatPercent(sums[bar], sums[0]);
        const more = others.filter(([other, weight]) => weight > 0 && framePlace(other).line).length;
        const where = frameWhere(frame) + (more ? ` and ${counted(more, "more line")}` : "");
        this.details.replaceChildren(
            element("b", {}, format(sums[bar])),
            ` (${beside}) `,
            span("code", bar ? `${where}  ${frameFullName(frame)}` : "all"),
        );
    }
}

/** @type {(graph: FlameGraph) => View} */
function flameCard(graph) {
    return cardView(
        "Flame graph",
        graph,
        hint(
            graph.weights.baselineSums ? "Red is more than before and blue is less. " : "",
            "A click or Enter zooms in and opens the function's heaviest line; the arrow keys move between frames.",
        ),
    );
}
