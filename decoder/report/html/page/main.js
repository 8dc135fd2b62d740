/* The frame of the page: its heading, tabs and theme. */

/** @type {() => HTMLElement} */
function themeButton() {
    const root = document.documentElement;
    /** @type {(dark: boolean) => void} */
    function apply(dark) {
        root.dataset.theme = dark ? "dark" : "light";
        toggle.textContent = dark ? "Light theme" : "Dark theme";
    }
    const toggle = button("", () => apply(root.dataset.theme !== "dark"), { class: "theme" });
    const system = window.matchMedia("(prefers-color-scheme: dark)");
    system.addEventListener("change", () => apply(system.matches));
    apply(system.matches);
    return toggle;
}

/** @type {() => HTMLElement} */
function heading() {
    const { run, baseline } = DATA,
        first = processAt(0),
        command = (first && first.command) || run.name;
    const facts = [
        baseline ? `from ${baseline.name} to ${run.name}` : "",
        run.recordings > 1 ? `${counted(run.recordings, "run")} added up` : "",
        run.startedMs ? new Date(run.startedMs).toISOString().replace(/T(.....).*/, " $1 UTC") : "",
        run.hasTimes ? formatDuration(run.duration) : "",
        counted(run.processCount, "process", "processes"),
        counted(run.threadCount, "thread"),
        WHOLE.running ? "still running" : first && run.recordings < 2 ? `ended: ${endingText(first)}` : "",
    ];
    document.title = `${command} · libtrace`;
    return box(
        "heading",
        element("h1", { class: "code", title: command }, command),
        box("quiet", facts.filter(Boolean).join(" · ")),
    );
}

/**
 * `make` gives null for a scope that has nothing of the kind. With `whyWider`, the view of a wider one is shown.
 * @typedef {{name: string, title: string, isShown: unknown, make: (scope: Scope) => View | null, whyWider?: string}} Tab
 */

/** @type {Tab[]} */
const ALL_TABS = [
    { name: "overview", title: "Overview", isShown: true, make: overview },
    { name: "changes", title: "Changes", isShown: DATA.baseline, make: changesView },
    { name: "heap", title: "Heap", isShown: WHOLE.heap, make: scope => scope.heap && heapView(scope.heap, scope) },
    { name: "leaks", title: "Leaks", isShown: WHOLE.leaks, make: scope => scope.leaks && leaksView(scope.leaks, scope) },
    {
        name: "resident",
        title: "Resident",
        isShown: WHOLE.resident && WHOLE.resident.breakdown,
        make: ({ resident }) => resident && residentView(resident),
        whyWider: "Threads share their process's pages.",
    },
    { name: "calls", title: "Calls", isShown: WHOLE.calls, make: scope => scope.calls && callsView(scope.calls, scope) },
    { name: "slow", title: "Slow calls", isShown: WHOLE.slow, make: scope => scope.slow && slowView(scope.slow, scope) },
    {
        name: "coverage",
        title: "Coverage",
        isShown: WHOLE.coverage,
        make: ({ coverage }) => coverage && coverageView(coverage),
        whyWider: "Coverage is counted by process, and a large page has it for only some: make it with --pid for another.",
    },
    {
        name: "jit",
        title: "JIT",
        isShown: WHOLE.jit,
        make: scope => (scope.jit ? jitView(scope.jit) : scope.tid ? null : viewOf(nothingIn(scope))),
        whyWider: "Traces are counted by process.",
    },
];
const TABS = ALL_TABS.filter(tab => tab.isShown);

/** @type {(scope: Scope) => HTMLElement} */
const nothingIn = scope =>
    element("p", { class: "card quiet" }, `Nothing of this kind was recorded in ${scopeText(scope)}.`);

/** @type {(tab: Tab, scope: Scope) => View} */
function makeView(tab, scope) {
    let shown = scope,
        view = tab.make(scope);
    while (!view && tab.whyWider && shown !== WHOLE) view = tab.make((shown = widerScope(shown)));
    return viewOf(
        ...banners(scope),
        shown === scope ? null : banner(`This is ${scopeText(shown)}.`, tab.whyWider || ""),
        view || nothingIn(scope),
    );
}

/** @type {() => void} */
function start() {
    const links = TABS.map(({ title }) => element("a", {}, title));
    const picker = scopePicker(),
        source = new SourcePanel(),
        panel = box("panel");
    /** @type {Map<string, {view: View, scroll: number}>} a view is made when first shown, so that a large page opens at once */
    const made = new Map();
    /** @type {{view: View, scroll: number} | undefined} */
    let shown;

    function show() {
        const tab = TABS.find(({ name }) => name === address.tab) || TABS[0],
            scope = currentScope();
        const key = `${tab.name} ${DATA.scopes.indexOf(scope)}`,
            focused = document.activeElement;
        const entry = made.get(key) || { view: makeView(tab, scope), scroll: 0 },
            isOther = entry !== shown;
        made.set(key, entry);
        links.forEach((link, index) => {
            link.href = addressWith(TABS[index] === tab ? {} : { tab: TABS[index].name, ...SOURCE_CLOSED });
            link.setAttribute("aria-current", TABS[index] === tab ? "page" : "false");
        });
        if (isOther && shown) shown.scroll = window.scrollY;
        if (isOther) panel.replaceChildren(entry.view.element);
        shown = entry;
        [picker, entry.view, source].forEach(view => view.update && view.update());
        if (isOther) window.scrollTo(0, entry.scroll);
        if (focused && !focused.isConnected) refocus(focused);
    }

    const notices = element(
        "details",
        {},
        element("summary", {}, `libtrace ${DATA.version}, with dygraphs and d3-hierarchy`),
        element("pre", {}, DATA.notices),
    );
    document.body.append(
        element("header", {}, box("brand", "libtrace"), heading(), themeButton()),
        box("tabs", element("nav", {}, ...links), picker.element),
        element("main", {}, panel, element("footer", { class: "quiet" }, notices)),
        source.element,
    );
    window.history.scrollRestoration = "manual";
    window.addEventListener("hashchange", readAddress);
    document.addEventListener("keydown", event => event.key === "Escape" && closeSource());
    address.onChange = show;
    readAddress();
}

start();
