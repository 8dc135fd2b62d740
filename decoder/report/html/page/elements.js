/* The page's data, and small pieces of the page. Strings only ever become text nodes, never markup. */

/** @type {PageData} */
const DATA = JSON.parse(document.querySelectorAll("#data")[0].textContent || "");

/** @typedef {Node | string | null} Content */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {Content[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function element(tag, attributes = {}, ...children) {
    const made = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    for (const child of children) if (child !== null) made.append(child);
    return made;
}

/** @type {(className: string, ...children: Content[]) => HTMLDivElement} */
const box = (className, ...children) => element("div", { class: className }, ...children);

/** @type {(className: string, ...children: Content[]) => HTMLSpanElement} */
const span = (className, ...children) => element("span", { class: className }, ...children);

/** @type {(...children: Content[]) => HTMLElement} */
const hint = (...children) => element("p", { class: "hint" }, ...children);

/** @type {(title: Content, ...children: Content[]) => HTMLElement} */
const card = (title, ...children) => element("section", { class: "card" }, element("h2", {}, title), ...children);

/** @type {(title: string, figure: string, note: string) => HTMLElement} */
const tile = (title, figure, note) => box("tile", box("quiet", title), box("figure", figure), box("quiet", note));

/** @type {(title: string, text: Content, isLoss?: boolean) => HTMLElement} */
const banner = (title, text, isLoss = false) => box(isLoss ? "banner bad" : "banner", element("b", {}, `${title} `), text);

/** @type {(texts: string[]) => HTMLElement} */
const textList = texts => element("ul", {}, ...texts.map(text => element("li", {}, text)));

/** @type {(text: string) => string} */
const capitalised = text => text.charAt(0).toUpperCase() + text.slice(1);

/**
 * A `data-key` names a control that is drawn again at times, so that the focus can find it.
 * @type {(label: Content, action: () => void, attributes?: Record<string, string>) => HTMLButtonElement}
 */
function button(label, action, attributes = {}) {
    const made = element("button", { type: "button", ...attributes }, label);
    made.addEventListener("click", action);
    return made;
}

/**
 * Gives the focus back to a control, or to the one that has replaced it.
 * @type {(control: Element | null) => boolean}
 */
function refocus(control) {
    if (!(control instanceof HTMLElement)) return false;
    const { key } = control.dataset;
    const found = control.isConnected ? control : key && document.querySelector(`[data-key="${CSS.escape(key)}"]`);
    if (found instanceof HTMLElement) found.focus({ preventScroll: true });
    return Boolean(found);
}

/**
 * A finding's card. The tone is "", "warning", "bad" or "good".
 * @type {(title: string, tone: string, place: Content, ...children: Content[]) => HTMLElement}
 */
function findingCard(title, tone, place, ...children) {
    return box(
        `finding ${tone}`,
        box("finding-text", element("h3", {}, title), place && box("finding-place", place), ...children),
    );
}

/** @type {(part: number, whole: number, className?: string) => HTMLElement} */
function meter(part, whole, className = "") {
    return span(
        `meter ${className}`,
        element("i", { style: `width: ${whole > 0 ? Math.min((100 * part) / whole, 100) : 0}%` }),
    );
}

/**
 * Makes a function that does the work only when what it depends on has changed.
 * @type {(inputs: () => unknown[], work: () => void) => () => void}
 */
function whenChanged(inputs, work) {
    let last = "";
    return () => {
        const now = JSON.stringify(inputs());
        if (now === last) return;
        last = now;
        work();
    };
}

/**
 * `update` makes it show what the address says.
 * @typedef {{element: HTMLElement, update?: () => void}} View
 */

/** @type {(...parts: (View | HTMLElement | null)[]) => View} */
function viewOf(...parts) {
    const views = parts.flatMap(part => (part instanceof HTMLElement ? [{ element: part }] : part ? [part] : []));
    return {
        element: box("view", ...views.map(view => view.element)),
        update: () => views.forEach((/** @type {View} */ view) => view.update && view.update()),
    };
}

/** @type {(title: Content, ...parts: (View | HTMLElement | null)[]) => View} */
function cardView(title, ...parts) {
    const view = viewOf(...parts);
    return { element: card(title, ...view.element.children), update: view.update };
}
