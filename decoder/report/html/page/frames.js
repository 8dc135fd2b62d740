/* Names and places of frames, and the links that open their source. */

/** @type {(path: string) => string} */
const baseName = path => path.slice(path.lastIndexOf("/") + 1);

/** @type {(frame: number) => string} */
const frameName = frame => (frame ? DATA.names[DATA.frames[frame][0]] : "(left out)");

/** @type {(frame: number) => string} */
const frameFullName = frame => (frame ? DATA.names[DATA.frames[frame][1]] : frameName(frame));

/** @type {(frame: number) => string} */
const frameModule = frame => (frame ? DATA.names[DATA.frames[frame][2]] : "");

/** @type {(frame: number) => Place} */
function framePlace(frame) {
    return frame ? { file: DATA.frames[frame][3], line: DATA.frames[frame][4] } : { file: -1, line: 0 };
}

/** @type {(frame: number) => number} */
const frameFunction = frame => (frame ? DATA.frames[frame][5] : 0);

/** @type {(place: Place) => string} */
function placeText({ file, line }) {
    return file < 0 ? "" : baseName(DATA.files[file].path) + (line ? `:${line}` : "");
}

/** @type {(frame: number) => string} */
function frameWhere(frame) {
    const module = frameModule(frame);
    // A frame with no name is already called by its module and offset.
    return placeText(framePlace(frame)) || (frameName(frame).startsWith(`${module}+`) ? "" : module);
}

/** @type {(place: Place, label?: string) => HTMLElement} */
function placeLink(place, label = placeText(place)) {
    if (place.file < 0) return span("code quiet place", label);
    return button(label, () => openSource(place), {
        class: "link code place",
        title: DATA.files[place.file].path,
        "data-key": `place-${place.file}-${place.line}`,
    });
}

/**
 * A name too long for its cell is cut, never broken.
 * @type {(name: string, fullName: string, place: Content) => HTMLElement}
 */
function namedPlace(name, fullName, place) {
    return span("frame-label", element("span", { class: "code name", title: fullName }, name), " ", place);
}

/** @type {(frame: number) => HTMLElement} */
const frameLabel = frame =>
    namedPlace(frameName(frame), frameFullName(frame), placeLink(framePlace(frame), frameWhere(frame)));

/** @type {(frames: number[]) => HTMLElement} */
const callerLines = frames => box("callers", ...frames.map(frame => box("", "from ", frameLabel(frame))));
