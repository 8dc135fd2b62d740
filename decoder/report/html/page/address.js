/* What is shown is kept in the address, as in #heap?measure=live&file=shop.c&line=49, and nowhere else. Controls
 * change the address and the views follow it, so that reload, Back and a link all give the same picture. */

/** @typedef {Record<string, string | number | null>} Changes null or "" removes a setting; `tab` is the tab */

const ADDRESS_DELAY_MS = 150;

const address = {
    tab: "",
    settings: new URLSearchParams(),
    gesture: "",
    /** The timer that will write a gesture's latest change, or 0. */
    unwritten: 0,
    /** @type {() => void} */
    onChange: () => undefined,
};

/** @type {(fragment: string) => void} */
function showAddress(fragment) {
    const [tab, ...query] = fragment.slice(1).split("?");
    Object.assign(address, { tab, settings: new URLSearchParams(query.join("?")) });
    address.onChange();
}

/** @type {() => void} */
function readAddress() {
    window.clearTimeout(address.unwritten);
    Object.assign(address, { gesture: "", unwritten: 0 });
    showAddress(window.location.hash);
}

/** @type {() => void} */
function rewriteAddress() {
    window.clearTimeout(address.unwritten);
    address.unwritten = 0;
    window.history.replaceState(null, "", addressWith({}));
}

/** @type {(name: string) => string} */
const setting = name => address.settings.get(name) || "";

/** @type {(name: string, fallback?: number) => number} */
function numberSetting(name, fallback = 0) {
    return /^\d+$/.test(setting(name)) ? Number(setting(name)) : fallback;
}

/** @type {(changes: Changes) => string} */
function addressWith({ tab = address.tab, ...changes }) {
    const settings = new URLSearchParams(address.settings);
    for (const [name, value] of Object.entries(changes)) {
        if (value === null || value === "") settings.delete(name);
        else settings.set(name, String(value));
    }
    const query = settings.toString().replace(/%2F/g, "/");
    return `#${tab || "overview"}${query && "?"}${query}`;
}

/**
 * The changes of one gesture, such as typing a word, are one step for Back. Browsers refuse to change an address
 * as often as a slider moves, so those are written a little later.
 * @type {(changes: Changes, gesture?: string) => void}
 */
function navigate(changes, gesture = "") {
    const next = addressWith(changes);
    if (next === addressWith({})) return;
    if (gesture && gesture === address.gesture) {
        address.unwritten = address.unwritten || window.setTimeout(rewriteAddress, ADDRESS_DELAY_MS);
    } else {
        if (address.unwritten) rewriteAddress();
        window.history.pushState(null, "", next);
    }
    address.gesture = gesture;
    showAddress(next);
}

/** @type {(label: Content, changes: Changes) => HTMLElement} */
const addressLink = (label, changes) => button(label, () => navigate(changes), { class: "link" });

/**
 * The position of a setting's word among the labels. The first is the default.
 * @type {(name: string, labels: string[]) => number}
 */
const chosenOf = (name, labels) =>
    Math.max(
        0,
        labels.findIndex(label => label.toLowerCase() === setting(name)),
    );

/**
 * Buttons of which one is pressed.
 * @type {(title: string, name: string, labels: string[], also?: Changes) => Required<View>}
 */
function choices(title, name, labels, also = {}) {
    const buttons = labels.map((label, index) =>
        button(label, () => navigate({ ...also, [name]: index ? label.toLowerCase() : null })),
    );
    return {
        element: element("div", { class: "choices", role: "group", "aria-label": title }, ...buttons),
        update: () =>
            buttons.forEach((each, at) => each.setAttribute("aria-pressed", String(at === chosenOf(name, labels)))),
    };
}

/** @type {(label: string) => HTMLInputElement} */
const searchInput = label => element("input", { type: "search", placeholder: label, "aria-label": label });

/** @type {(label: string, name: string, also?: (text: string) => Changes) => Required<View>} */
function searchBox(label, name, also = () => ({})) {
    const input = searchInput(label);
    input.addEventListener("input", () => navigate({ [name]: input.value, ...also(input.value) }, name));
    return {
        element: input,
        update() {
            if (input.value !== setting(name)) input.value = setting(name);
        },
    };
}
