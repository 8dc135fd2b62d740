/* The whole run, and the processes and threads that were analysed by themselves. The address picks one. */

const WHOLE = DATA.scopes[0];

/** @type {(index: number | undefined) => Process | undefined} */
const processAt = index => DATA.run.processes.find(process => process.index === index);

/** @type {(process: Process) => Scope | undefined} */
const scopeOfProcess = ({ index }) => DATA.scopes.find(scope => scope.process === index && !scope.tid);

/** @type {(tid: number, name: string | null | undefined) => string} */
const threadText = (tid, name) => `thread ${tid}${name ? ` (${name})` : ""}`;

/** @type {(scope: Scope) => string} */
function scopeText(scope) {
    const process = processAt(scope.process);
    if (scope.tid) return threadText(scope.tid, scope.threadName);
    return process ? `process ${process.pid}` : "the whole run";
}

/**
 * A process keeps its pid through exec, so its later programs are "12.2" and so on.
 * @type {(scope: Scope) => {process: string, thread: string}}
 */
function scopeSettings(scope) {
    const own = processAt(scope.process);
    const earlier = own ? DATA.run.processes.filter(({ pid, index }) => pid === own.pid && index < own.index).length : 0;
    return { process: own ? own.pid + (earlier ? `.${earlier + 1}` : "") : "", thread: String(scope.tid || "") };
}

const SCOPE_SETTINGS = DATA.scopes.map(scopeSettings);

/** @type {() => Scope} */
function currentScope() {
    const index = SCOPE_SETTINGS.findIndex(
        ({ process, thread }) => process === setting("process") && thread === setting("thread"),
    );
    return DATA.scopes[Math.max(index, 0)];
}

/** @type {(scope: Scope) => Scope} */
function widerScope(scope) {
    const process = processAt(scope.process);
    return (scope.tid && process && scopeOfProcess(process)) || WHOLE;
}

/** @type {(scope: Scope) => void} */
function chooseScope(scope) {
    // These count in one scope's own graphs and times.
    const stale = { from: null, to: null, zoom: null, "calls-zoom": null, slowest: null, call: null, function: null };
    navigate({ ...scopeSettings(scope), ...stale });
}

/** @type {(command: string) => string} */
const withoutFolder = command => command.replace(/^\S*\/(?=\S)/, "");

/** @type {(scope: Scope | undefined, label: string) => HTMLElement} */
function scopeLink(scope, label) {
    if (!scope) return element("span", { class: "code name", title: label }, withoutFolder(label));
    return button(withoutFolder(label), () => chooseScope(scope), {
        class: "link code name",
        title: `Show only ${scopeText(scope)}: ${label}`,
    });
}

/**
 * Under the whole run of several processes, links to those that show the same thing by themselves.
 * @type {(scope: Scope, showsIt: (process: Scope) => unknown) => HTMLElement | null}
 */
function seenIn(scope, showsIt) {
    const found = scope === WHOLE ? DATA.scopes.filter(each => each !== WHOLE && !each.tid && showsIt(each)) : [];
    const links = found.flatMap((each, index) => [
        index ? ", " : "",
        button(scopeSettings(each).process, () => chooseScope(each), { class: "link" }),
    ]);
    return found.length
        ? element("p", { class: "seen-in" }, `Seen in ${found.length > 1 ? "processes" : "process"} `, ...links)
        : null;
}

/** @type {() => Required<View>} */
function scopePicker() {
    /** @type {(scope: Scope) => HTMLElement} */
    function option(scope) {
        const process = processAt(scope.process);
        const what = scope.tid || !process ? "" : `: ${withoutFolder(process.command).slice(0, 50)}`;
        const label = scope === WHOLE ? "Whole run" : capitalised(scopeText(scope)) + what;
        const indent = scope.tid && widerScope(scope) !== WHOLE ? "\u2003" : "";
        return element("option", { value: String(DATA.scopes.indexOf(scope)) }, indent + label);
    }
    const ordered = DATA.scopes
        .filter(scope => !scope.tid)
        .flatMap(owner => [owner, ...DATA.scopes.filter(scope => scope.tid && widerScope(scope) === owner)]);
    const select = element("select", { class: "scope", "aria-label": "Process or thread" }, ...ordered.map(option));
    select.hidden = DATA.scopes.length < 2;
    select.addEventListener("change", () => chooseScope(DATA.scopes[Number(select.value)]));
    return {
        element: select,
        update() {
            select.value = String(DATA.scopes.indexOf(currentScope()));
            select.classList.toggle("narrowed", currentScope() !== WHOLE);
        },
    };
}
