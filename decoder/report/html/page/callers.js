/* A row's callers, shown under it: as a tree of lines for the heap, and with the callees for a function. */

const CALLERS_SHOWN = 8;
const CALLERS_OPEN_DEPTH = 6;

/** @type {<Row extends {frame: number}>(name: string) => Column<Row>} */
function callersColumn(name) {
    return {
        title: "",
        kind: "action",
        value: () => "",
        show({ frame }) {
            const isOpen = numberSetting(name) === frame;
            return button("Callers", () => navigate({ [name]: isOpen ? null : frame }), {
                class: "link opens",
                "aria-expanded": String(isOpen),
                "data-key": `${name}-${frame}`,
            });
        },
    };
}

/**
 * A line with only one caller is followed by it at once, as in a stack. Where there are several, each opens.
 * @type {(heap: Heap, frame: number) => HTMLElement}
 */
function heapCallers(heap, frame) {
    const { parents, frames } = heap.inverted,
        sums = inclusive(parents, heapWeights(heap, heap.inverted));
    const root = frames.findIndex((each, node) => node > 0 && parents[node] === 0 && each === frame);
    const measure = heapMeasure(),
        name = HEAP_MEASURES[measure];
    if (root < 0) return hint("Its callers were left out to keep the page small.");
    if (sums[root] <= 0) return hint(`It has nothing under ${name}. Choose another measure above the flame graph.`);

    /** @type {(node: number) => number[]} */
    const callersOf = node =>
        [...parents.keys()].filter(each => parents[each] === node && sums[each] > 0).sort((a, b) => sums[b] - sums[a]);
    /** @type {(node: number) => HTMLElement} */
    const line = node =>
        box(
            "caller",
            span("amount", heapFormat(measure)(sums[node])),
            meter(sums[node], sums[root]),
            frameLabel(frames[node]),
        );
    /** @type {(label: string, make: () => HTMLElement[]) => HTMLElement} */
    function later(label, make) {
        const opener = button(
            label,
            () => {
                const made = make();
                opener.replaceWith(...made);
                refocus(made[0].querySelector("button"));
            },
            { class: "link later" },
        );
        return opener;
    }
    /** @type {(nodes: number[], depth: number) => HTMLElement[]} */
    function branches(nodes, depth) {
        const rest = nodes.slice(CALLERS_SHOWN);
        const shown = nodes
            .slice(0, CALLERS_SHOWN)
            .map((node, rank) => box("branch", line(node), ...above(node, rank ? 0 : depth - 1)));
        return rest.length ? [...shown, later(counted(rest.length, "more caller"), () => branches(rest, 0))] : shown;
    }
    /** @type {(node: number, depth: number) => HTMLElement[]} */
    function above(node, depth) {
        const callers = callersOf(node);
        if (!callers.length) return [];
        if (depth <= 0) return [later("further up", () => above(node, CALLERS_OPEN_DEPTH))];
        return callers.length === 1 ? [line(callers[0]), ...above(callers[0], depth - 1)] : branches(callers, depth);
    }
    const lines = above(root, CALLERS_OPEN_DEPTH);
    return box(
        "caller-tree",
        element("h3", {}, `${name} by caller`),
        ...(lines.length ? lines : [hint("It has no recorded caller.")]),
    );
}

/** @type {(calls: Calls, own: CallFunction) => HTMLElement} */
function functionCallers(calls, own) {
    const listed = new Set(calls.functions.map(({ frame }) => frame));
    /** @type {(title: string, edges: Edge[], end: 0 | 1) => HTMLElement} */
    function side(title, edges, end) {
        /** @type {(frame: number | null) => Content} */
        function label(frame) {
            if (frame === null) return span("quiet", "no recorded function");
            if (!listed.has(frame)) return frameLabel(frame);
            const link = button(frameName(frame), () => navigate({ "calls-callers": frame }), {
                class: "link code name",
                title: frameFullName(frame),
                "data-key": `calls-callers-${frame}`,
            });
            return span("frame-label", link, " ", span("code quiet place", frameWhere(frame)));
        }
        /** @type {Column<Edge>[]} */
        const columns = [
            { ...frameColumn(title, edge => edge[end]), show: edge => label(edge[end]) },
            numberColumn(TIMED_CALLS, formatCount, edge => edge[2]),
            numberColumn("Time", formatDuration, edge => edge[3]),
        ];
        return new Table(columns, edges, { sorted: 2 }).element;
    }
    return box(
        "",
        box(
            "sides",
            side(
                "Callers",
                calls.edges.filter(edge => edge[1] === own.frame),
                0,
            ),
            side(
                "Callees",
                calls.edges.filter(edge => edge[0] === own.frame),
                1,
            ),
        ),
        own.short ? hint(`${counted(own.short, "short call")} were only counted, and have no caller.`) : null,
    );
}
