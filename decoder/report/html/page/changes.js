/* Where two runs differ: the totals and rows of `libtrace diff`. */

const CHANGE_CARDS = 3;
const CHANGED_LINES_SHOWN = 5;

/** @type {Record<string, Format>} */
const UNIT_FORMATS = {
    count: formatCount,
    bytes: formatSize,
    time: formatDuration,
    percent: value => `${value.toFixed(1)}%`,
};

/** @type {(row: Sides, field: number) => number} */
const changeOf = (row, field) => (row.new ? row.new[field] : 0) - (row.old ? row.old[field] : 0);

/** @type {(field: Field, change: number) => string} */
const changeTone = ({ worse }, change) => (change * worse > 0 ? "bad" : change * worse < 0 ? "good" : "");

/** @type {(field: Field, change: number) => string} */
const changeText = ({ unit }, change) => (change ? signed(UNIT_FORMATS[unit])(change) : "0");

/**
 * The positions of the fields that can be compared. A sampled heap does not know its temporaries.
 * @type {(comparison: Comparison) => number[]}
 */
function knownFields({ fields }) {
    const isSampled = WHOLE.heap && (WHOLE.heap.sampleInterval || WHOLE.heap.baselineSampleInterval);
    return [...fields.keys()].filter(index => !isSampled || fields[index].name !== "temporary");
}

/** @type {(row: ChangedRow) => HTMLElement} */
function changedPlace({ name, path, file, line }) {
    return namedPlace(name, name, placeLink({ file, line }, baseName(path || "") + (line ? `:${line}` : "")));
}

/** @type {(row: ChangedRow) => Content[]} */
function changeRemark(row) {
    /** @type {[string, number[]][]} */
    const lists = [
        ["no longer ran", row.lost],
        ["now ran", row.gained],
        ["lost a branch on", row.lostBranches],
    ];
    const lines = lists
        .filter(([, numbers]) => numbers.length)
        .map(([words, numbers]) =>
            box(
                "",
                words,
                ...numbers
                    .slice(0, CHANGED_LINES_SHOWN)
                    .flatMap(line => [" ", placeLink({ file: row.file, line }, String(line))]),
                numbers.length > CHANGED_LINES_SHOWN ? " …" : "",
            ),
        );
    if (lines.length) return lines;
    return [
        !row.old ? "new" : !row.new ? "gone" : row.oldLine && row.oldLine !== row.line ? `was line ${row.oldLine}` : "",
    ];
}

/** @type {(comparison: Comparison, row: ChangedRow) => HTMLElement} */
function changeCard({ fields }, row) {
    const changed = [...fields.keys()].filter(index => fields[index].inRows && changeOf(row, index));
    const tone = changed.length ? changeTone(fields[changed[0]], changeOf(row, changed[0])) : "";
    const figures = changed.map(index => `${fields[index].heading} ${changeText(fields[index], changeOf(row, index))}`);
    return findingCard(
        tone === "bad" ? "Worse" : tone === "good" ? "Better" : "Changed",
        `change ${tone}`,
        changedPlace(row),
        element("p", {}, capitalised(figures.join(", "))),
        box("quiet", ...changeRemark(row)),
    );
}

/** @type {(comparison: Comparison) => HTMLElement} */
function changeTiles(comparison) {
    const { fields, old, new: now } = comparison;
    return box(
        "tiles",
        ...knownFields(comparison)
            .filter(index => fields[index].inRows)
            .map(index => {
                const field = fields[index],
                    format = UNIT_FORMATS[field.unit],
                    change = changeOf(comparison, index);
                const made = tile(
                    capitalised(field.heading),
                    change ? changeText(field, change) : "Same",
                    change ? `${format(old[index])} → ${format(now[index])}` : format(now[index]),
                );
                made.className += ` ${changeTone(field, change)}`;
                return made;
            }),
    );
}

/**
 * What the overview of a comparison leads with.
 * @type {(comparison: Comparison) => HTMLElement}
 */
function changeSummary(comparison) {
    const { kind, rows } = comparison;
    const cards = rows.slice(0, kind === "heap" ? CHANGE_CARDS : CHANGE_CARDS - 1).map(row => changeCard(comparison, row));
    return element(
        "section",
        { class: "changed" },
        element(
            "h2",
            {},
            `Changes in ${kind === "heap" ? "the heap" : kind} `,
            rows.length ? addressLink("see all", { tab: "changes", ...SOURCE_CLOSED }) : null,
        ),
        box("findings", ...(rows.length ? cards : [box("quiet", "No place has changed.")])),
        changeTiles(comparison),
    );
}

/** @type {(comparison: Comparison) => HTMLElement} */
function changeTable(comparison) {
    const { kind, fields, rows } = comparison;
    /** @type {(index: number) => Column<ChangedRow>} */
    const column = index => ({
        title: capitalised(fields[index].heading),
        kind: "number",
        value: row => Math.abs(changeOf(row, index)),
        show(row) {
            const field = fields[index],
                change = changeOf(row, index);
            const title = [row.old, row.new].map(side => UNIT_FORMATS[field.unit](side ? side[index] : 0)).join(" → ");
            return element(
                "span",
                { class: change ? changeTone(field, change) : "quiet", title },
                changeText(field, change),
            );
        },
    });
    const shown = [...fields.keys()].filter(
        index => !index || (fields[index].inRows && rows.some(row => changeOf(row, index))),
    );
    /** @type {Column<ChangedRow>[]} */
    const columns = [
        { ...textColumn("Place", row => `${row.name} ${baseName(row.path || "")}`, "names"), show: changedPlace },
        ...shown.map(column),
        { ...textColumn("", () => "", "action quiet"), show: row => box("", ...changeRemark(row)) },
    ];
    return card(
        `${capitalised(kind)}, by place`,
        rows.length ? new Table(columns, rows).element : hint("No place has changed."),
    );
}

/** @type {(comparison: Comparison) => HTMLElement} */
function changeTotals(comparison) {
    const { kind, fields, old, new: now } = comparison;
    /** @type {(title: string, text: (index: number) => Content) => Column<number>} */
    const column = (title, show) => ({ title, kind: "number", value: () => 0, show });
    /** @type {Column<number>[]} */
    const columns = [
        textColumn("", index => capitalised(fields[index].heading)),
        column("Before", index => UNIT_FORMATS[fields[index].unit](old[index])),
        column("Now", index => UNIT_FORMATS[fields[index].unit](now[index])),
        column("Change", index =>
            span(
                changeTone(fields[index], changeOf(comparison, index)),
                changeText(fields[index], changeOf(comparison, index)),
            ),
        ),
    ];
    return card(
        `${capitalised(kind)}, in all`,
        new Table(columns, knownFields(comparison), { isFixed: true, searched: [] }).element,
    );
}

/** @type {() => View} */
const changesView = () => viewOf(...DATA.comparisons.map(changeTable), box("sides", ...DATA.comparisons.map(changeTotals)));
