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

/** @type {(title: string, ...children: Content[]) => HTMLElement} */
const card = (title, ...children) => element("section", { class: "card" }, element("h2", {}, title), ...children);

/** @type {(label: Content, action: () => void, attributes?: Record<string, string>) => HTMLButtonElement} */
function button(label, action, attributes = {}) {
    const made = element("button", { type: "button", ...attributes }, label);
    made.addEventListener("click", action);
    return made;
}

/**
 * Buttons of which one is pressed.
 * @type {(name: string, labels: string[], chosen: number, choose: (index: number) => void) => HTMLElement}
 */
function choices(name, labels, chosen, choose) {
    const buttons = labels.map((label, index) => button(label, () => {
        press(index);
        choose(index);
    }));
    /** @type {(index: number) => void} */
    const press = index => buttons.forEach((each, at) => each.setAttribute("aria-pressed", String(at === index)));
    press(chosen);
    return element("div", { class: "choices", role: "group", "aria-label": name }, ...buttons);
}

/** @type {(label: string, search: (lowerCase: string) => void) => HTMLInputElement} */
function searchBox(label, search) {
    const input = element("input", { type: "search", placeholder: label, "aria-label": label });
    input.addEventListener("input", () => search(input.value.trim().toLowerCase()));
    return input;
}

/** @type {(path: string) => string} */
const baseName = path => path.slice(path.lastIndexOf("/") + 1);

/** @type {(frame: number) => string} */
const frameName = frame => (frame ? DATA.frames[frame][0] : "(left out)");

/** @type {(frame: number) => string} */
const frameFullName = frame => (frame && DATA.frames[frame][1]) || frameName(frame);

/** @type {(frame: number) => Place} */
function framePlace(frame) {
    return frame ? { file: DATA.frames[frame][2], line: DATA.frames[frame][3] } : { file: -1, line: 0 };
}

/** @type {(place: Place) => string} */
function placeText({ file, line }) {
    return file < 0 ? "" : baseName(DATA.files[file].path) + (line ? `:${line}` : "");
}

/** @type {(frame: number) => string} */
function frameWhere(frame) {
    const module = frame ? DATA.frames[frame][4] : "";
    // A frame with no name is already called by its module and offset.
    return placeText(framePlace(frame)) || (frameName(frame).startsWith(`${module}+`) ? "" : module);
}

/** @type {(place: Place, label?: string) => HTMLElement} */
function placeLink(place, label = placeText(place)) {
    if (place.file < 0) return element("span", { class: "code quiet" }, label);
    return button(label, () => openSource(place, true), { class: "link code", title: DATA.files[place.file].path });
}

/** @type {(frame: number) => HTMLElement} */
function frameLabel(frame) {
    return element("span", { class: "frame-label" },
        element("span", { class: "code", title: frameFullName(frame) }, frameName(frame)), " ",
        placeLink(framePlace(frame), frameWhere(frame)));
}
