/* The panel that shows the file and line of the address. It can be resized and searched, and steps through the
 * code that never ran. */

const SOURCE_LEAST_HEIGHT = 120;
const SOURCE_CLOSED = { file: null, line: null, find: null };

/** @type {Element | null} */
let sourceOpener = null;

/** @type {(place: Place) => Changes} */
const placeSettings = ({ file, line }) => (file < 0 ? SOURCE_CLOSED : { file: DATA.files[file].path, line: line || null });

/** @type {() => number} */
const openFile = () => (setting("file") ? DATA.files.findIndex(({ path }) => path === setting("file")) : -1);

/**
 * The focus goes to the source, and comes back when that is closed.
 * @type {(place: Place, also?: Changes) => void}
 */
function openSource(place, also = {}) {
    sourceOpener = document.activeElement;
    navigate({ ...also, ...placeSettings(place) });
    if (place.file < 0) return;
    // The panel may now cover what opened it.
    if (refocus(sourceOpener) && document.activeElement) document.activeElement.scrollIntoView({ block: "nearest" });
    refocus(document.querySelector(".source-view"));
}

/** @type {() => void} */
function closeSource() {
    const hadFocus = document.activeElement === document.body || document.querySelector(".source:focus-within");
    if (openFile() < 0) return;
    navigate(SOURCE_CLOSED);
    if (hadFocus) refocus(sourceOpener);
}

/** @type {() => HTMLElement} */
function sourceResizer() {
    const handle = element("div", {
        class: "resizer",
        role: "separator",
        tabindex: "0",
        "aria-label": "Resize the source",
        title: "Drag to resize",
    });
    /** @type {(height: number) => void} */
    function resize(height) {
        const bounded = Math.max(SOURCE_LEAST_HEIGHT, Math.min(height, window.innerHeight - 50));
        document.documentElement.style.setProperty("--source-height", `${bounded}px`);
    }
    handle.addEventListener("pointerdown", event => handle.setPointerCapture(event.pointerId));
    handle.addEventListener("pointermove", event => {
        if (handle.hasPointerCapture(event.pointerId)) resize(window.innerHeight - event.clientY);
    });
    handle.addEventListener("keydown", event => {
        const change = new Map([
            ["ArrowUp", 60],
            ["ArrowDown", -60],
            ["Home", Infinity],
            ["End", -Infinity],
        ]).get(event.key);
        if (!change || !handle.parentElement) return;
        event.preventDefault();
        resize(handle.parentElement.offsetHeight + change);
    });
    return handle;
}

/**
 * The one of some ordered things that comes next, or before with -1, going round at the ends.
 * @type {<Item>(items: Item[], direction: number, order: (item: Item) => number) => Item | undefined}
 */
function neighbour(items, direction, order) {
    const ahead = direction > 0 ? items : items.slice().reverse();
    return ahead.find(item => order(item) * direction > 0) ?? ahead[0];
}

/** @type {(name: string, keys: string[], step: (direction: number) => void) => HTMLElement} */
function stepButtons(name, [back, on], step) {
    return box(
        "choices",
        button("↑", () => step(-1), { "aria-label": `Previous ${name}`, title: `Previous ${name} (${back})` }),
        button("↓", () => step(1), { "aria-label": `Next ${name}`, title: `Next ${name} (${on})` }),
    );
}

class SourcePanel {
    constructor() {
        /** @type {SourceListing | null} */
        this.listing = null;
        /** @type {Tour | null} */
        this.tour = null;
        /** @type {number[]} */
        this.matches = [];
        this.path = span("code source-path");
        this.notes = box("source-notes");
        this.body = box("source-body");
        this.matchCount = element("span", { class: "quiet found", role: "status" });
        this.missedCount = element("span", { class: "quiet tour", role: "status" });
        this.search = searchBox("Find in file", "find", text => this.firstMatch(text));
        this.stepper = box(
            "toolbar",
            this.missedCount,
            stepButtons("missed code", ["p", "n"], way => this.stepMissed(way)),
        );
        const finder = box(
            "toolbar",
            this.matchCount,
            this.search.element,
            stepButtons("match", ["Shift-Enter", "Enter"], way => this.stepMatches(way)),
        );
        this.element = element(
            "aside",
            { class: "source", "aria-label": "Source" },
            sourceResizer(),
            box("source-title", this.path, this.stepper, finder, button("Close", closeSource, { title: "Escape" })),
            this.notes,
            this.body,
        );
        this.element.addEventListener("keydown", event => this.steer(event));
        const listed = () => ["file", "process", "thread", "from", "to", "measure"].map(setting).concat(address.tab);
        this.refreshes = [
            whenChanged(listed, () => this.list()),
            whenChanged(
                () => [listed(), setting("in"), setting("function")],
                () => (this.tour = this.findTour()),
            ),
            whenChanged(
                () => [listed(), setting("find")],
                () => this.find(),
            ),
            whenChanged(
                () => [listed(), setting("line")],
                () => this.listing && this.listing.reveal(numberSetting("line")),
            ),
        ];
    }

    update() {
        this.element.hidden = openFile() < 0;
        document.documentElement.classList.toggle("with-source", !this.element.hidden);
        this.search.update();
        this.refreshes.forEach(refresh => refresh());
        if (!this.element.hidden) this.showPosition();
    }

    list() {
        const file = openFile(),
            hadFocus = this.body.contains(document.activeElement);
        this.listing = file < 0 ? null : new SourceListing(file, currentScope());
        if (!this.listing) return;
        const { missing, compiled, changed } = DATA.files[file],
            { covered, counted, numbers } = this.listing;
        const notes = [
            missing
                ? `${capitalised(missing).replace(/\.?$/, ".")}${numbers.length ? " These are its lines with figures." : ""}`
                : "",
            compiled ? `This file is not here. Its text is from ${compiled}, which was compiled.` : "",
            changed ? "This file has changed since it was built or run, so its lines may not match." : "",
            covered && !covered.detail ? "Its runs were left out to keep the page small." : "",
            gutterNote(currentScope(), counted.size > 0),
        ];
        this.notes.textContent = notes.filter(Boolean).join(" ");
        this.body.replaceChildren(this.listing.element);
        if (hadFocus) refocus(this.listing.element);
    }

    /** @returns {Tour | null} of what is chosen in the coverage view, or else of the open file */
    findTour() {
        const { coverage } = scopeWithCoverage(currentScope()),
            covered = this.listing && this.listing.covered;
        if (!coverage || !covered || !covered.detail || address.tab !== "coverage") return null;
        const chosen = tourOf(coverageNode(coverage, setting("in")), numberSetting("function", -1));
        return chosen.files.includes(covered.file) ? chosen : tourOf(coverageNode(coverage, covered.path), -1);
    }

    find() {
        if (!this.listing) return;
        this.listing.sought = setting("find").toLowerCase();
        this.matches = this.listing.linesWith(this.listing.sought);
        this.listing.draw();
    }

    showPosition() {
        const file = openFile(),
            line = numberSetting("line"),
            { tour, matches } = this;
        this.path.replaceChildren(element("bdi", {}, DATA.files[file].path + (line ? `:${line}` : "")));
        /** @type {(index: number, count: number) => string} */
        const position = (index, count) => `${index < 0 ? "" : `${formatCount(index + 1)} of `}${formatCount(count)}`;
        this.matchCount.textContent = !setting("find")
            ? ""
            : matches.length
              ? position(matches.indexOf(line), matches.length)
              : "No match";
        this.stepper.hidden = !tour;
        if (!tour) return;
        const index = tour.places.findIndex(place => place.file === file && place.line === line);
        this.missedCount.textContent = tour.places.length
            ? `${position(index, tour.places.length)} missed in ${tour.name}`
            : `Nothing missed in ${tour.name}`;
    }

    /**
     * @param {string} text
     * @returns {Changes}
     */
    firstMatch(text) {
        const lines = this.listing ? this.listing.linesWith(text.toLowerCase()) : [];
        return lines.length ? { line: lines.find(line => line >= numberSetting("line")) ?? lines[0] } : {};
    }

    /** @param {number} direction */
    stepMatches(direction) {
        const line = neighbour(this.matches, direction, match => match - numberSetting("line"));
        if (line) navigate({ line }, "find");
    }

    /** @param {number} direction */
    stepMissed(direction) {
        if (!this.tour) return;
        const ranks = new Map(this.tour.files.map((file, rank) => [file, rank])),
            here = ranks.get(openFile()) || 0;
        const line = numberSetting("line");
        const place = neighbour(
            this.tour.places,
            direction,
            each => (ranks.get(each.file) || 0) - here || each.line - line,
        );
        if (place) navigate(placeSettings(place), "missed");
    }

    /** @param {KeyboardEvent} event */
    steer(event) {
        const isTyping = event.target === this.search.element;
        if (event.ctrlKey || event.metaKey || event.altKey) return;
        if (isTyping && event.key === "Enter") this.stepMatches(event.shiftKey ? -1 : 1);
        else if (!isTyping && (event.key === "n" || event.key === "p")) this.stepMissed(event.key === "n" ? 1 : -1);
        else if (!isTyping && event.key === "/") this.search.element.focus();
        else return;
        event.preventDefault();
    }
}
