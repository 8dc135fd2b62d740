/* The view of coverage: a tree of folders and files, and the functions of the part that is chosen. Choosing
 * opens the source at the first code that never ran. */

const TREE_OPEN_ROWS = 30;

/** @typedef {Tally & {name: string, file: CoveredFile, index: number, line: number, count: number}} FunctionRow */

/** @type {(coverage: Coverage) => (HTMLElement | null)[]} */
function coverageTiles({ lines, linesRun, functions, functionsRun, branches, branchesTaken, optimised }) {
    /** @type {(title: string, part: number, whole: number, remark?: string) => HTMLElement | null} */
    const share = (title, part, whole, remark = "") =>
        whole ? tile(title, formatPercent(part, whole), `${formatCount(part)} of ${formatCount(whole)}${remark}`) : null;
    return [
        share("Lines run", linesRun, lines, optimised ? "; reads high" : ""),
        share("Branches taken", branchesTaken, branches),
        share("Functions run", functionsRun, functions),
    ];
}

/** @type {<Row>(title: string, kind: string, share: (row: Row) => number[]) => Column<Row>} */
function shareColumn(title, kind, share) {
    return {
        title,
        kind,
        value: row => share(row)[0] / (share(row)[1] || 1),
        show(row) {
            const [part, whole] = share(row),
                count = `${formatCount(part)} of ${formatCount(whole)}`;
            return whole
                ? element("span", { title: count }, formatPercent(part, whole), meter(part, whole, "covered"))
                : "";
        },
    };
}

/** @type {<Row extends Tally>(coverage: Coverage) => Column<Row>[]} */
function tallyColumns({ branches }) {
    return [
        numberColumn("Not run", formatCount, linesMissed),
        numberColumn("Lines", formatCount, row => row.lines),
        shareColumn("Lines run", "number", row => [row.linesRun, row.lines]),
        ...(branches
            ? [shareColumn("Branches taken", "number", (/** @type {Tally} */ row) => [row.branchesTaken, row.branches])]
            : []),
    ];
}

/**
 * `only` is the index of one of a file's functions, or -1.
 * @type {(node: CoverageNode, only: number, line?: number) => void}
 */
function chooseCovered(node, only, line = 0) {
    const [first] = tourOf(node, only).places;
    openSource(first || { file: node.file ? node.file.file : -1, line }, {
        in: node.path,
        function: only < 0 ? null : only,
    });
}

/** @type {(coverage: Coverage) => View} */
function coverageTree(coverage) {
    const [root, ...nodes] = coverageNodes(coverage);
    const open = new Set(nodes.length <= TREE_OPEN_ROWS ? nodes : root.children.length === 1 ? root.children : []);
    /** @type {(node: CoverageNode) => CoverageNode[]} */
    const visibleIn = node => node.children.flatMap(child => (open.has(child) ? [child, ...visibleIn(child)] : [child]));
    /** @type {(node: CoverageNode, opener: HTMLElement) => void} */
    function toggle(node, opener) {
        if (!open.delete(node)) open.add(node);
        table.change({ rows: visibleIn(root) });
        refocus(opener);
    }
    /** @type {(node: CoverageNode, isFiltered: boolean) => HTMLElement} */
    function label(node, isFiltered) {
        const opener = button("", () => toggle(node, opener), {
            class: "link opens",
            "aria-label": `Open ${node.label}`,
            "aria-expanded": String(open.has(node)),
            "data-key": `open-${node.path}`,
        });
        const name = button(
            element("bdi", {}, (isFiltered ? node.path : node.label) + (node.file || node.path === "/" ? "" : "/")),
            () => chooseCovered(node, -1),
            { class: "link code name tail", title: node.path, "data-key": `in-${node.path}` },
        );
        return element(
            "span",
            { class: "frame-label tree", style: `padding-left: ${isFiltered ? 0 : 1.2 * node.depth}em` },
            node.file || isFiltered ? span("opens") : opener,
            name,
        );
    }
    let isFiltered = () => false;
    /** @type {Column<CoverageNode>[]} */
    const columns = [
        { ...textColumn("Folder or file", row => row.path, "names"), show: row => label(row, isFiltered()) },
        ...tallyColumns(coverage),
        shareColumn("Functions run", "number minor", row => [row.functionsRun, row.functions]),
    ];
    /** @type {Table<CoverageNode>} */
    const table = new Table(columns, visibleIn(root), {
        isFixed: true,
        searched: nodes,
        isCurrent: row => row.path === setting("in"),
    });
    isFiltered = () => Boolean(table.filter);
    const update = whenChanged(
        () => [setting("in")],
        () => {
            /** @type {CoverageNode | null} */
            let node = coverageNode(coverage, setting("in"));
            for (; node; node = node.parent) open.add(node);
            table.change({ rows: visibleIn(root) });
        },
    );
    return { element: table.element, update };
}

/** @type {(file: CoveredFile) => FunctionRow[]} */
function functionRows(file) {
    return (file.detail ? file.detail.functions : []).map(
        ([name, line, count, lines, linesRun, branches, branchesTaken], index) => ({
            name,
            file,
            index,
            line,
            count,
            lines,
            linesRun,
            branches,
            branchesTaken,
            functions: 1,
            functionsRun: Number(count > 0),
        }),
    );
}

/** @type {(coverage: Coverage) => View} */
function coveredFunctions(coverage) {
    /** @type {(row: FunctionRow) => HTMLElement} */
    function label({ name, file, index, line }) {
        const link = button(name, () => chooseCovered(coverageNode(coverage, file.path), index, line), {
            class: "link code name",
            title: name,
            "data-key": `function-${file.path}-${index}`,
        });
        return span(
            "frame-label",
            link,
            " ",
            span("code quiet place", placeText({ file: file.file, line }) || baseName(file.path)),
        );
    }
    /** @type {Column<FunctionRow>[]} */
    const columns = [
        { ...textColumn("Function", row => `${row.name} ${baseName(row.file.path)}`, "names"), show: label },
        ...tallyColumns(coverage),
        numberColumn(
            coverage.counted ? "Calls" : "Ran",
            coverage.counted ? formatCount : ran => (ran ? "yes" : "no"),
            row => row.count,
        ),
    ];
    const rowsIn = () => filesUnder(coverageNode(coverage, setting("in"))).flatMap(functionRows);
    const table = new Table(columns, coverage.files.flatMap(functionRows), {
        sorted: 1,
        isCurrent: row => row.file.path === setting("in") && row.index === numberSetting("function", -1),
    });
    const title = span(""),
        all = addressLink("show all", { in: null, function: null });
    const update = whenChanged(
        () => [setting("in"), setting("function")],
        () => {
            const { path } = coverageNode(coverage, setting("in"));
            title.replaceChildren(...(path ? [`Functions in ${baseName(path) || path} `, all] : ["Functions"]));
            table.change({ rows: rowsIn() });
        },
    );
    return cardView(title, { element: table.element, update });
}

/** @type {(coverage: Coverage) => View} */
function coverageView(coverage) {
    /** @type {Column<Coverage["unmeasured"][0]>[]} */
    const reasons = [
        textColumn("Function or file", row => row.name, "text code half"),
        textColumn("Reason", row => row.reason),
    ];
    return viewOf(
        box("tiles", ...coverageTiles(coverage)),
        cardView(
            "Folders and files",
            coverageTree(coverage),
            hint("Choose a folder, a file or a function to step through its missed lines and branches, with n and p."),
            ...[coverage.optimised, coverage.branchCaveat].map(text => (text ? hint(text) : null)),
        ),
        coveredFunctions(coverage),
        coverage.unmeasured.length ? card("Not measured", new Table(reasons, coverage.unmeasured).element) : null,
    );
}
