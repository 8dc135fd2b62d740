/* Slow calls on a line of time for each thread, with their waits, and the threads that held their locks. */

/** @typedef {{start: number, end: number}} Stretch */

/** @type {(call: SlowCall) => Wait[]} the longest wait of each part */
const waitsOf = call => call.parts.flatMap(({ wait }) => (wait ? [wait] : []));

/**
 * Ticks at round times, counted from `origin`.
 * @type {(shown: Stretch, origin: number) => HTMLElement}
 */
function timeAxis({ start, end }, origin) {
    const rough = (end - start) / 6,
        power = 10 ** Math.floor(Math.log10(rough));
    const step = Math.max(1, power * ([1, 2, 5].find(factor => factor * power >= rough) || 10)),
        ticks = [];
    for (let time = Math.ceil((start - origin) / step) * step; time <= end - origin; time += step) {
        ticks.push(
            element(
                "span",
                { style: `left: ${(100 * (origin + time - start)) / (end - start)}%` },
                time ? formatMoment(time, step) : "0",
            ),
        );
    }
    return box("lane", box("lane-name"), box("axis", ...ticks));
}

/**
 * With one call, the axis counts from its start.
 * @type {(all: SlowCall[], calls: SlowCall[], shown: Stretch, origin: number) => HTMLElement}
 */
function threadLanes(all, calls, shown, origin) {
    /** @type {Map<number, {name: string, track: HTMLElement}>} */
    const lanes = new Map();
    /** @type {(tid: number, name: string | null, stretch: Stretch, mark: HTMLElement) => void} */
    function place(tid, name, { start, end }, mark) {
        const lane = lanes.get(tid) || { name: capitalised(threadText(tid, name)), track: box("track") };
        const [left, right] = [start, end].map(time =>
            Math.max(0, Math.min(100, (100 * (time - shown.start)) / (shown.end - shown.start))),
        );
        mark.style.left = `${left}%`;
        mark.style.width = `${right - left}%`;
        lane.track.append(mark);
        lanes.set(tid, lane);
    }
    for (const call of calls) {
        const number = all.indexOf(call),
            title = `${call.text}: ${formatDuration(call.duration)}`;
        place(
            call.tid,
            call.threadName,
            { start: call.start, end: call.start + call.duration },
            button(call.text, () => navigate({ call: number + 1 }), {
                class: "mark call code",
                title,
                "aria-label": title,
                tabindex: "-1",
                "data-call": String(number),
            }),
        );
        for (const wait of waitsOf(call)) {
            const { holder } = wait;
            place(call.tid, call.threadName, wait, span("mark wait", `${wait.text}: ${formatDuration(wait.duration)}`));
            if (holder && holder.tid) {
                const text = holder.frame ? `holds it in ${frameName(holder.frame)}` : "holds it";
                place(
                    holder.tid,
                    holder.threadName,
                    holder,
                    element("span", { class: "mark hold", title: holder.text }, text),
                );
            }
        }
    }
    return box(
        "lanes",
        ...[...lanes]
            .sort((a, b) => a[0] - b[0])
            .map(([, { name, track }]) => box("lane", element("div", { class: "lane-name", title: name }, name), track)),
        timeAxis(shown, origin),
    );
}

/** @type {(calls: SlowCall[], scope: Scope) => HTMLElement} */
function runTimeline(calls, scope) {
    const process = processAt(scope.process),
        start = process ? process.start : 0;
    const end = Math.max(
        process ? process.end : DATA.run.duration,
        start + 1,
        ...calls.map(call => call.start + call.duration),
    );
    const lanes = threadLanes(calls, calls, { start, end }, 0);
    lanes.classList.add("whole");
    return lanes;
}

/** @type {(calls: SlowCall[], call: SlowCall) => HTMLElement} */
function callTimeline(calls, call) {
    return threadLanes(calls, [call], { start: call.start, end: call.start + Math.max(call.duration, 1) }, call.start);
}

/** @type {(lanes: HTMLElement) => HTMLElement} */
function laneLegend(lanes) {
    return box(
        "legend",
        ...[
            ["call", "a call"],
            ["wait", "its longest waits"],
            ["hold", "the thread that held the lock"],
        ]
            .filter(([kind]) => lanes.querySelector(`.mark.${kind}`))
            .map(([kind, text]) => span("legend-item", element("i", { class: kind }), text)),
    );
}
