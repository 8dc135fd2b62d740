/* A table that sorts by any column and filters by text. */

const TABLE_PAGE = 25;

/**
 * `value` sorts: numbers from the largest, text from A. Text is also what the filter looks in.
 * @template Row
 * @typedef {{title: string, value: (row: Row) => number | string, show: (row: Row) => Content}} Column
 */

/** @type {<Row>(title: string, format: Format, value: (row: Row) => number | undefined) => Column<Row>} */
function numberColumn(title, format, value) {
    return {
        title,
        value: row => value(row) || 0,
        show(row) {
            const figure = value(row);
            return figure === undefined ? "" : element("span", figure ? {} : { class: "quiet" }, format(figure));
        },
    };
}

/** @type {<Row>(title: string, value: (row: Row) => string) => Column<Row>} */
const textColumn = (title, value) => ({ title, value, show: value });

/** @type {<Row>(title: string, frame: (row: Row) => number) => Column<Row>} */
function frameColumn(title, frame) {
    return {
        title,
        value: row => `${frameName(frame(row))} ${frameWhere(frame(row))}`,
        show: row => frameLabel(frame(row)),
    };
}

/** @template Row */
class Table {
    /**
     * @param {Column<Row>[]} columns
     * @param {Row[]} rows
     * @param {number} sorted the column to sort by at first, or -1 for the rows' own order
     */
    constructor(columns, rows, sorted) {
        this.columns = columns;
        this.rows = rows;
        this.sorted = sorted;
        this.reversed = false;
        this.filter = "";
        this.limit = TABLE_PAGE;
        this.headings = columns.map((column, index) =>
            element("th", { scope: "col" }, button(column.title, () => this.sortBy(index))));
        this.body = element("tbody");
        this.more = button("", () => this.update({ limit: this.limit * 4 }), { class: "more" });
        const search = searchBox("Filter rows", filter => this.update({ filter }));
        this.element = box("table", rows.length > TABLE_PAGE / 2 ? search : null,
            box("scrolls", element("table", {}, element("thead", {}, element("tr", {}, ...this.headings)), this.body)),
            this.more);
        this.update({});
    }

    /** @param {number} column */
    sortBy(column) {
        this.update({ reversed: column === this.sorted && !this.reversed, sorted: column });
    }

    /** @returns {Row[]} */
    ordered() {
        const rows = this.rows.filter(row => this.columns.some(column => {
            const value = column.value(row);
            return !this.filter || (typeof value === "string" && value.toLowerCase().includes(this.filter));
        }));
        if (this.sorted < 0) return rows;
        const { value } = this.columns[this.sorted];
        return rows.sort((left, right) => {
            const a = value(left), b = value(right);
            const order = typeof a === "number" ? Number(b) - a : a.localeCompare(String(b));
            return this.reversed ? -order : order;
        });
    }

    /** @param {Partial<Pick<Table<Row>, "rows" | "sorted" | "reversed" | "filter" | "limit">>} changes */
    update(changes) {
        Object.assign(this, changes);
        const rows = this.ordered();
        const kinds = this.columns.map(column => (this.rows.length ? typeof column.value(this.rows[0]) : "string"));
        this.headings.forEach((heading, index) => {
            const descending = (kinds[index] === "number") !== this.reversed;
            heading.className = kinds[index];
            heading.setAttribute("aria-sort", index !== this.sorted ? "none" : descending ? "descending" : "ascending");
        });
        this.body.replaceChildren(...rows.slice(0, this.limit).map(row => element("tr", {},
            ...this.columns.map((column, index) => element("td", { class: kinds[index] }, column.show(row))))));
        this.more.hidden = rows.length <= this.limit;
        this.more.textContent = `Show more of ${counted(rows.length, "row")}`;
    }
}
