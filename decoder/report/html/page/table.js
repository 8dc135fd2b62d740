/* A table that sorts by any column and filters by text. One of its rows can be opened to show more. */

const TABLE_PAGE = 25;

/**
 * `value` sorts: numbers from the largest, text from A. Text is also what the filter looks in. The kind is the
 * cells' class: a "number" is as wide as it needs, "names" take the rest and are cut, and "text" wraps.
 * @template Row
 * @typedef {{title: string, kind: string, value: (row: Row) => number | string, show: (row: Row) => Content}} Column
 */

/**
 * @template Row
 * @typedef {object} TableOptions
 * @property {number} [sorted] the column to sort by at first; else the rows keep their order
 * @property {boolean} [isFixed] the order means something, as in a tree, and all rows are shown
 * @property {Row[]} [searched] what the filter looks through, if not the rows that are shown
 * @property {(row: Row) => boolean} [isCurrent]
 * @property {(row: Row) => HTMLElement} [detail] shown under the current row
 */

/** @type {<Row>(title: string, format: Format, value: (row: Row) => number | undefined) => Column<Row>} */
function numberColumn(title, format, value) {
    return {
        title,
        kind: "number",
        value: row => value(row) || 0,
        show(row) {
            const figure = value(row);
            return figure === undefined ? "" : span(figure ? "" : "quiet", format(figure));
        },
    };
}

/** @type {<Row>(title: string, value: (row: Row) => string, kind?: string) => Column<Row>} */
const textColumn = (title, value, kind = "text") => ({ title, kind, value, show: value });

/** @type {<Row>(title: string, frame: (row: Row) => number | null) => Column<Row>} */
function frameColumn(title, frame) {
    return {
        title,
        kind: "names",
        value: row => (frame(row) === null ? "" : `${frameName(frame(row) || 0)} ${frameWhere(frame(row) || 0)}`),
        show: row => (frame(row) === null ? "" : frameLabel(frame(row) || 0)),
    };
}

/** @template Row */
class Table {
    /**
     * @param {Column<Row>[]} columns
     * @param {Row[]} rows
     * @param {TableOptions<Row>} options
     */
    constructor(columns, rows, options = {}) {
        this.columns = columns;
        this.rows = rows;
        this.options = options;
        this.sorted = options.sorted ?? -1;
        this.reversed = false;
        this.filter = "";
        this.limit = options.isFixed ? 20 * TABLE_PAGE : TABLE_PAGE;
        this.headings = columns.map(({ title, kind }, index) =>
            element(
                "th",
                { scope: "col", class: kind },
                options.isFixed || !title ? title : button(title, () => this.sortBy(index)),
            ),
        );
        this.body = element("tbody");
        this.more = button("", () => this.change({ limit: this.limit * 4 }), { class: "more" });
        this.empty = element("p", { class: "empty quiet", role: "status" });
        const search = searchInput("Filter rows");
        search.addEventListener("input", () => this.change({ filter: search.value.trim().toLowerCase() }));
        this.element = box(
            "table",
            (options.searched || rows).length > TABLE_PAGE / 3 ? search : null,
            box("scrolls", element("table", {}, element("thead", {}, element("tr", {}, ...this.headings)), this.body)),
            this.empty,
            this.more,
        );
        this.change({});
    }

    /**
     * @param {string[]} names the settings that say which row is current
     * @returns {Required<View>}
     */
    following(...names) {
        return {
            element: this.element,
            update: whenChanged(
                () => names.map(setting),
                () => this.change({}),
            ),
        };
    }

    /** @param {number} column */
    sortBy(column) {
        this.change({ reversed: column === this.sorted && !this.reversed, sorted: column });
    }

    /** @returns {Row[]} */
    ordered() {
        const rows = !this.filter
            ? this.rows.slice()
            : (this.options.searched || this.rows).filter(row =>
                  this.columns.some(
                      ({ kind, value }) =>
                          !kind.startsWith("number") && String(value(row)).toLowerCase().includes(this.filter),
                  ),
              );
        if (this.sorted < 0) return rows;
        const { value } = this.columns[this.sorted];
        return rows.sort((left, right) => {
            const a = value(left),
                b = value(right);
            const order = typeof a === "number" ? Number(b) - a : a.localeCompare(String(b));
            return this.reversed ? -order : order;
        });
    }

    /**
     * @param {Row} row
     * @param {boolean} isCurrent
     * @returns {HTMLElement[]}
     */
    draw(row, isCurrent) {
        const { detail } = this.options;
        const line = element(
            "tr",
            isCurrent ? { "aria-current": "true" } : {},
            ...this.columns.map(({ kind, show }) => element("td", { class: kind }, show(row))),
        );
        if (!isCurrent || !detail) return [line];
        return [
            line,
            element("tr", { class: "detail" }, element("td", { colspan: String(this.columns.length) }, detail(row))),
        ];
    }

    /** @param {Partial<Pick<Table<Row>, "rows" | "sorted" | "reversed" | "filter" | "limit">>} changes */
    change(changes) {
        Object.assign(this, changes);
        const rows = this.ordered(),
            { isCurrent } = this.options;
        const current = isCurrent ? rows.find(isCurrent) : undefined,
            shown = rows.slice(0, this.limit);
        if (current !== undefined && !shown.includes(current)) shown.push(current);
        this.headings.forEach((heading, index) => {
            const descending = this.columns[index].kind.startsWith("number") !== this.reversed;
            heading.setAttribute("aria-sort", index !== this.sorted ? "none" : descending ? "descending" : "ascending");
        });
        this.body.replaceChildren(...shown.flatMap(row => this.draw(row, row === current)));
        this.empty.hidden = rows.length > 0;
        this.empty.textContent = this.filter ? `No row matches “${this.filter}”.` : "There is nothing here.";
        this.more.hidden = rows.length <= this.limit;
        this.more.textContent = `Show more of ${counted(rows.length, "row")}`;
    }
}
