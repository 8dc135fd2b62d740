/* A source's lines with their figures. Only those in view exist, as an amalgamation has a hundred thousand. */

const SOURCE_LINE_HEIGHT = 20;
const SHOWN_OUTCOMES = 4;

/** @type {(outcomes: number[], isCounted: boolean) => HTMLElement} */
function branchCell(outcomes, isCounted) {
    const taken = `${outcomes.filter(Boolean).length} of ${outcomes.length}`;
    /** @type {(count: number) => string} */
    const text = count => (isCounted ? formatShortCount(count) : count ? "yes" : "no");
    const chips =
        outcomes.length > SHOWN_OUTCOMES
            ? [span(outcomes.includes(0) ? "outcome untaken" : "outcome", taken)]
            : outcomes.map(count => span(count ? "outcome" : "outcome untaken", text(count)));
    const title = outcomes.length ? `${taken} taken: ${outcomes.map(isCounted ? formatCount : text).join("; ")}` : "";
    return element("div", { class: "gutter branches", title }, ...chips);
}

/** @type {(text: string, sought: string) => Content[]} */
function withMarks(text, sought) {
    const at = sought ? text.toLowerCase().indexOf(sought) : -1,
        end = at + sought.length;
    return at < 0 ? [text] : [text.slice(0, at), element("mark", {}, text.slice(at, end)), text.slice(end)];
}

class SourceListing {
    /**
     * @param {number} file
     * @param {Scope} scope
     */
    constructor(file, scope) {
        const { coverage } = scopeWithCoverage(scope);
        this.text = DATA.files[file].lines;
        this.covered = coverage ? coverage.files.find(each => each.file === file) : undefined;
        this.isCounted = !coverage || coverage.counted;
        this.counted = new Map(countedLines(this.covered).map(line => [line.line, line]));
        this.hasBranches = Boolean(this.covered && this.covered.detail && this.covered.detail.outcomes.length);
        this.gutters = [...this.runGutter(), ...costGutters(file, scope)];
        this.widths = this.gutters.map(({ title, format, values }) =>
            [...new Set(values.values())].reduce((most, value) => Math.max(most, format(value).length), title.length),
        );
        this.numbers = this.lineNumbers();
        this.current = 0;
        this.sought = "";
        this.shown = element("div", {
            class: "source-lines",
            style: `height: ${this.numbers.length * SOURCE_LINE_HEIGHT}px`,
        });
        const headings = this.gutters.map(({ title, meaning }, index) => this.cell(index, title, meaning));
        this.element = element(
            "div",
            { class: "source-view code", tabindex: "0", "aria-label": "Source text" },
            box(
                "source-line source-heading",
                ...headings,
                this.showsBranches() ? box("gutter branches", "Branches") : null,
                box("line-number", "Line"),
            ),
            this.shown,
        );
        this.element.addEventListener("scroll", () => this.draw());
    }

    /** @returns {Gutter[]} */
    runGutter() {
        const values = new Map([...this.counted].map(([line, { count }]) => [line, count]));
        /** @type {Format} */
        const format = this.isCounted ? formatCount : count => (count ? "yes" : "no");
        return values.size ? [{ title: this.isCounted ? "Runs" : "Ran", meaning: "From coverage", format, values }] : [];
    }

    /**
     * @param {number} gutter
     * @param {string} text
     * @param {string} title
     * @returns {HTMLElement}
     */
    cell(gutter, text, title = "") {
        return element("div", { class: "gutter", style: `width: ${this.widths[gutter] + 2}ch`, title }, text);
    }

    /** @returns {boolean} */
    showsBranches() {
        return this.hasBranches && address.tab === "coverage";
    }

    /** @returns {number[]} every line of the text, and any others that have figures */
    lineNumbers() {
        const length = this.text ? this.text.length : 0;
        const others = new Set(this.gutters.flatMap(({ values }) => [...values.keys()].filter(line => line > length)));
        return [...Array.from({ length }, (_, index) => index + 1), ...[...others].sort((a, b) => a - b)];
    }

    /**
     * @param {number} line
     * @returns {string} its text, or where there is none, its function
     */
    textOf(line) {
        if (this.text && line <= this.text.length) return this.text[line - 1];
        const counted = this.counted.get(line),
            detail = this.covered && this.covered.detail;
        return counted && detail && counted.function >= 0 ? `in ${detail.functions[counted.function][0]}` : "";
    }

    /**
     * @param {string} sought in lower case
     * @returns {number[]}
     */
    linesWith(sought) {
        return sought ? this.numbers.filter(line => this.textOf(line).toLowerCase().includes(sought)) : [];
    }

    /**
     * @param {number} line
     * @returns {HTMLElement}
     */
    row(line) {
        const counted = this.counted.get(line);
        const figures = this.gutters.map(({ format, values }, index) =>
            this.cell(index, values.has(line) ? format(values.get(line) || 0) : ""),
        );
        const made = box(
            "source-line",
            ...figures,
            this.showsBranches() ? branchCell(counted ? counted.outcomes : [], this.isCounted) : null,
            box("line-number", String(line)),
            box(this.text ? "line-text" : "line-text quiet", ...withMarks(this.textOf(line), this.sought)),
        );
        if (counted) made.classList.add(!counted.count ? "missed" : counted.outcomes.includes(0) ? "partly" : "ran");
        if (line === this.current) made.setAttribute("aria-current", "true");
        return made;
    }

    draw() {
        const first = Math.max(0, Math.floor(this.element.scrollTop / SOURCE_LINE_HEIGHT) - 20);
        const count = Math.ceil(window.innerHeight / SOURCE_LINE_HEIGHT) + 40;
        this.shown.style.paddingTop = `${first * SOURCE_LINE_HEIGHT}px`;
        this.shown.replaceChildren(...this.numbers.slice(first, first + count).map(line => this.row(line)));
    }

    /** @param {number} line */
    reveal(line) {
        const found = this.numbers.findIndex(number => number >= line);
        this.current = line;
        this.element.scrollTop =
            (found < 0 ? this.numbers.length : found) * SOURCE_LINE_HEIGHT - this.element.clientHeight / 3;
        this.draw();
    }
}
