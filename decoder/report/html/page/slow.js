/* The slowest single calls with their causes, as `calls --slowest` has them, and the table of `calls --waits`. */

const HOLDERS_SHOWN = 3;

/** @type {Format} exact enough to find the call in a log */
const formatSecond = time => `${(time / 1e9).toFixed(6)} s`;

/** @type {(cause: Cause, group: SlowGroup) => HTMLElement} */
function causeCard(cause, { calls }) {
    const slowest = calls[cause.slowest];
    return findingCard(
        `${counted(cause.calls, "call")}, ${formatDuration(cause.lost)} lost`,
        "",
        capitalised(cause.text),
        element(
            "p",
            {},
            button(slowest.text, () => navigate({ call: cause.slowest + 1 }), { class: "link code" }),
            ` took ${formatDuration(slowest.duration)}`,
        ),
        cause.evidence ? element("p", { class: "quiet" }, `${capitalised(cause.evidence)}.`) : null,
    );
}

/** @type {(call: SlowCall) => HTMLElement} */
function partsTable({ parts, duration }) {
    /** @type {(part: CallPart) => HTMLElement} */
    function label({ depth, text, frame, wait }) {
        const made = namedPlace(
            wait ? `[${text}]` : text,
            text,
            frame ? placeLink(framePlace(frame), frameWhere(frame)) : null,
        );
        made.style.paddingLeft = `${Math.min(depth, 16)}em`;
        made.classList.toggle("waiting", Boolean(wait));
        return made;
    }
    /** @type {Column<CallPart>[]} */
    const columns = [
        { ...textColumn("Where its time went", row => row.text, "names"), show: label },
        {
            ...numberColumn("", String, () => 0),
            kind: "number minor",
            show: row => meter(row.duration, duration, row.wait ? "waiting" : ""),
        },
        numberColumn("Time", formatDuration, row => row.duration),
        numberColumn(TIMED_CALLS, formatCount, row => row.calls),
    ];
    if (parts[0].allocations) columns.push(numberColumn("Allocations", formatCount, row => row.allocations));
    if (parts[0].median !== undefined) columns.push(numberColumn("In the median call", formatDuration, row => row.median));
    return new Table(columns, parts, { isFixed: true, searched: [] }).element;
}

/** @type {(calls: SlowCall[], call: SlowCall) => Content[]} */
function callDetail(calls, call) {
    const holders = waitsOf(call).flatMap(({ text, holder }) =>
        holder ? [hint(`${capitalised(text)}: ${holder.text}.`)] : [],
    );
    return [
        element(
            "p",
            { class: "chosen-call" },
            element("b", { class: "code" }, call.text),
            ` took ${formatDuration(call.duration)}, ` +
                `at ${formatSecond(call.start)} in ${threadText(call.tid, call.threadName)}` +
                (call.ended ? ` [${call.ended}].` : "."),
        ),
        callTimeline(calls, call),
        partsTable(call),
        shortCallsHint("they have no row here, and their time is their callers' own"),
        ...holders,
    ];
}

/** @type {(group: SlowGroup, scope: Scope) => View} */
function slowGroupView(group, scope) {
    const { calls, causes, lesserCauses, summary, functions } = group;
    const heading = element(
        "p",
        { class: "summary" },
        summary,
        functions > 1 ? ` And ${counted(functions - 1, "more function")}.` : "",
    );
    if (!calls.length) return viewOf(heading, hint("No such call has events here."));
    const chosen = () => calls[numberSetting("call", 1) - 1] || calls[0];
    /** @type {Column<SlowCall>[]} */
    const columns = [
        {
            ...textColumn("Call", row => row.text, "names"),
            show: row =>
                button(row.text, () => navigate({ call: calls.indexOf(row) + 1 }), {
                    class: "link code name",
                    title: row.text,
                    "data-key": `call-${calls.indexOf(row)}`,
                }),
        },
        numberColumn("Took", formatDuration, row => row.duration),
        numberColumn("At", formatSecond, row => row.start),
        { ...numberColumn("Thread", String, row => row.tid), kind: "number minor" },
        textColumn("Cause", row => row.cause, "text half"),
    ];
    const table = new Table(columns, calls, { sorted: 1, isCurrent: row => row === chosen() });
    const lanes = runTimeline(calls, scope),
        detail = box("call-detail");
    const update = whenChanged(
        () => [setting("call")],
        () => {
            const isFirst = !detail.firstChild;
            detail.replaceChildren(box("", ...callDetail(calls, chosen())));
            lanes
                .querySelectorAll("button")
                .forEach(mark => mark.classList.toggle("chosen", calls[Number(mark.dataset.call)] === chosen()));
            if (!isFirst) detail.scrollIntoView({ block: "nearest" });
        },
    );
    return viewOf(
        heading,
        causes.length ? box("findings", ...causes.map(cause => causeCard(cause, group))) : null,
        lesserCauses ? hint(`${counted(lesserCauses, "lesser cause")}; calls --slowest --json has all.`) : null,
        card("Timeline by thread", lanes, laneLegend(lanes)),
        cardView("The chosen call", { element: detail, update }),
        cardView("The slowest calls", table.following("call")),
    );
}

/** @type {(title: string, rows: WaitRow[]) => HTMLElement | null} */
function waitsCard(title, rows) {
    /** @type {Column<WaitRow>[]} */
    const columns = [
        textColumn("Kind", row => row.kind + (row.guessed ? "?" : ""), "action"),
        { ...textColumn("Lock or call", row => row.what), show: row => span("code", row.what) },
        frameColumn("In", row => row.frame),
        numberColumn("Total", formatDuration, row => row.total),
        numberColumn("Waits", formatCount, row => row.waits),
        numberColumn("Longest", formatDuration, row => row.longest.duration),
    ];
    const holders = rows.flatMap(({ longest: { text, duration, holder } }) =>
        holder ? [hint(`At most ${formatDuration(duration)} ${text}: ${holder.text}.`)] : [],
    );
    return rows.length
        ? card(title, new Table(columns, rows, { sorted: 3 }).element, ...holders.slice(0, HOLDERS_SHOWN))
        : null;
}

/** @type {(slow: Slow, scope: Scope) => View} */
function slowView({ groups, waits, problems, complete, canRecordMore }, scope) {
    const select = element(
        "select",
        { class: "code", name: "slowest" },
        ...groups.map(({ name }) => element("option", {}, name)),
    );
    select.addEventListener("change", () =>
        navigate({ slowest: select.selectedIndex ? select.selectedIndex + 1 : null, call: null }),
    );
    const holder = box("");
    /** @type {View | null} */
    let shown = null;
    const choose = whenChanged(
        () => [setting("slowest")],
        () => {
            const group = groups[numberSetting("slowest", 1) - 1] || groups[0];
            select.selectedIndex = groups.indexOf(group);
            shown = group ? slowGroupView(group, scope) : null;
            if (shown) holder.replaceChildren(shown.element);
        },
    );
    function update() {
        choose();
        if (shown && shown.update) shown.update();
    }
    return viewOf(
        complete ? null : banner("Incomplete.", `${capitalised(problems[0])}.`, true),
        groups.length > 1 ? box("toolbar functions", element("label", {}, "Function", select)) : null,
        { element: holder, update },
        waits ? waitsCard("Waits that delayed work", waits.delaying) : null,
        waits ? waitsCard("Idle, to judge by where they are", waits.idle) : null,
        ...problems.slice(complete ? 0 : 1).map(text => hint(`${capitalised(text)}.`)),
        waits
            ? null
            : hint(
                  "Own time includes library calls, waits and preemption" +
                      (canRecordMore ? ": record with --record calls,libcalls to tell them apart." : "."),
              ),
        hint(
            "For another function, make the page with --slowest GLOB." +
                (canRecordMore ? " For arguments, record with --arguments GLOB." : ""),
        ),
    );
}
