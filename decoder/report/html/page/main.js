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
    apply(window.matchMedia("(prefers-color-scheme: dark)").matches);
    return toggle;
}

/** @type {() => HTMLElement} */
function heading() {
    const { run, baseline } = DATA;
    const command = (run.processes.length && run.processes[0].command) || run.name;
    const facts = [
        run.startedMs ? new Date(run.startedMs).toISOString().replace(/T(.....).*/, " $1 UTC") : "",
        run.hasTimes ? formatDuration(run.duration) : "",
        counted(run.processCount, "process", "processes"),
        counted(run.threadCount, "thread"),
        DATA.running ? "still running" : run.processes.length ? `ended: ${endingText(run.processes[0])}` : "",
        baseline ? `compared with ${baseline.name}` : "",
    ];
    document.title = `${command} · libtrace`;
    return box("heading", element("h1", { class: "code", title: command }, command),
        box("quiet", facts.filter(Boolean).join(" · ")));
}

/**
 * Each view's name and what makes it.
 * @type {() => [string, () => HTMLElement][]}
 */
function recordedViews() {
    const { heap, leaks, calls, coverage, jit } = DATA;
    /** @type {[string, () => HTMLElement][]} */
    const views = [["Overview", overview]];
    if (heap) views.push(["Heap", () => heapView(heap)]);
    if (leaks) views.push(["Leaks", () => leaksView(leaks)]);
    if (calls) views.push(["Calls", () => callsView(calls)]);
    if (coverage) views.push(["Coverage", () => coverageView(coverage)]);
    if (jit) views.push(["JIT", () => jitView(jit)]);
    return views;
}

/** @type {() => void} */
function start() {
    const views = recordedViews();
    const links = views.map(([name]) => element("a", { href: `#${name.toLowerCase()}` }, name));
    const panels = views.map(() => box("panel"));

    // A view is made when it is first shown, so that a large page opens at once.
    function show() {
        const current = Math.max(0, links.findIndex(link => link.hash === window.location.hash));
        links.forEach((link, index) => link.setAttribute("aria-current", index === current ? "page" : "false"));
        panels.forEach((panel, index) => (panel.hidden = index !== current));
        if (!panels[current].firstChild) panels[current].append(views[current][1]());
    }

    const notices = element("details", {}, element("summary", {}, `libtrace ${DATA.version}, with dygraphs and d3-hierarchy`),
        element("pre", {}, DATA.notices));
    document.body.append(
        element("header", {}, box("brand", "libtrace"), heading(), themeButton(), element("nav", {}, ...links)),
        element("main", {}, ...banners(), ...panels, element("footer", { class: "quiet" }, notices)), sourcePanel);
    window.addEventListener("hashchange", show);
    document.addEventListener("keydown", event => event.key === "Escape" && closeSource());
    show();
}

start();
