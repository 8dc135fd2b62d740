/* The live heap and the resident size over time, and the choice of a range in it. */

const LAYER_COLOURS = ["#e8833a", "#3f8fd2", "#3aa981", "#d8b52f", "#9a72d6", "#de6489", "#3db3bd"];
const REST_COLOUR = "#98a2b0";
const RESIDENT_COLOUR = "#7b8494";

/**
 * Steps of the timeline, from the first up to but without `end`.
 * @typedef {{first: number, end: number}} Steps
 */

class Timeline {
    /**
     * @param {Heap} heap
     * @param {((steps: Steps | null) => void) | null} narrow is told of the range; null if there is no choice
     */
    constructor(heap, narrow) {
        this.heap = heap;
        this.narrow = narrow;
        this.stepCount = Math.ceil(heap.live.length / heap.slicesPerStep);
        this.steps = { first: 0, end: this.stepCount };
        this.hasResident = heap.resident.some(Boolean);
        this.series = this.allSeries();
        this.readings = this.series.map(() => element("b"));
        this.moment = element("span", { class: "quiet" });
        this.rangeText = element("span", { class: "range", "aria-live": "polite" });
        this.sliders = ["From", "To"].map(name => this.slider(name));
        this.plot = element("div", { class: "plot", role: "img", "aria-label": "Live heap over time" });
        /** @type {Dygraph | null} */
        this.chart = null;
        const legend = this.series.map(({ label, colour }, index) => box("legend-item",
            element("i", { style: `background: ${colour}` }), label, this.readings[index]));
        const controls = box("toolbar", ...this.sliders.map(slider => element("label", {}, slider.name, slider)),
            button("Whole run", () => this.choose(0, this.stepCount)), this.rangeText);
        this.element = box("timeline", this.plot, box("legend", this.moment, ...legend), narrow && controls);
        this.read(heap.live.indexOf(Math.max(...heap.live)));
        this.showSteps();
        // The chart can only be drawn once its view is shown and has a size.
        new ResizeObserver(() => this.plot.clientWidth && this.draw()).observe(this.plot);
    }

    /** @returns {{label: Content, colour: string, values: number[]}[]} */
    allSeries() {
        const { layers, rows, live, resident } = this.heap;
        const rest = live.map((bytes, slice) => layers.reduce((left, layer) => left - layer.live[slice], bytes));
        return [
            ...layers.map((layer, index) =>
                ({ label: frameLabel(rows.frames[layer.row]), colour: LAYER_COLOURS[index], values: layer.live })),
            { label: "other locations", colour: REST_COLOUR, values: rest.map(bytes => Math.max(bytes, 0)) },
            ...(this.hasResident ? [{ label: residentLabel(), colour: RESIDENT_COLOUR, values: resident }] : []),
        ];
    }

    /**
     * @param {string} name
     * @returns {HTMLInputElement}
     */
    slider(name) {
        const slider = element("input", { type: "range", name, min: "0", max: String(this.stepCount) });
        slider.addEventListener("input", () => this.choose(this.sliders[0].valueAsNumber, this.sliders[1].valueAsNumber));
        return slider;
    }

    /**
     * @param {number} step
     * @returns {number} when it starts
     */
    timeOf(step) {
        return this.heap.start + Math.min(step * this.heap.slicesPerStep, this.heap.live.length) * this.heap.sliceNs;
    }

    /** @param {number} slice */
    read(slice) {
        this.moment.textContent = `At ${formatMoment(this.heap.start + (slice + 1) * this.heap.sliceNs)}`;
        this.series.forEach(({ values }, index) => (this.readings[index].textContent = formatSize(values[slice] || 0)));
    }

    /** @returns {boolean} */
    isWhole() {
        return this.steps.end - this.steps.first === this.stepCount;
    }

    showSteps() {
        const { first, end } = this.steps;
        [first, end].forEach((step, index) => {
            this.sliders[index].value = String(step);
            this.sliders[index].setAttribute("aria-valuetext", formatMoment(this.timeOf(step)));
        });
        this.rangeText.textContent = this.isWhole() ? "Drag across the chart to narrow the views below."
            : `${formatMoment(this.timeOf(first))} to ${formatMoment(this.timeOf(end))}`;
    }

    /**
     * @param {number} first
     * @param {number} end
     */
    choose(first, end) {
        first = Math.max(0, Math.min(first, this.stepCount - 1));
        this.steps = { first, end: Math.max(first + 1, Math.min(end, this.stepCount)) };
        this.showSteps();
        if (this.chart) this.chart.updateOptions({ dateWindow: null });
        if (this.narrow) this.narrow(this.isWhole() ? null : this.steps);
    }

    /**
     * @param {CanvasRenderingContext2D} canvas
     * @param {{y: number, h: number}} area
     * @param {Dygraph} chart
     */
    shadeRange(canvas, area, chart) {
        if (this.isWhole()) return;
        const [left, right] = [this.steps.first, this.steps.end].map(step => chart.toDomXCoord(this.timeOf(step)));
        canvas.fillStyle = "rgba(110, 140, 220, 0.3)";
        canvas.fillRect(left, area.y, right - left, area.h);
    }

    /** @returns {object} */
    chartOptions() {
        const { live, resident, start, sliceNs, slicesPerStep } = this.heap;
        const valueRange = [0, 1.05 * Math.max(1, ...live, ...resident)];
        // Dygraphs stacks its last series lowest, and reads labels as markup, so they are only numbers.
        const stacked = this.series.map((_, index) => String(index)).reverse();
        /** @type {(time: number) => number} */
        const stepAt = time => (time - start) / (sliceNs * slicesPerStep);
        return {
            labels: ["time", ...stacked],
            colors: this.series.map(({ colour }) => colour).reverse(),
            // A second axis with the same range keeps the resident size out of the stack.
            series: this.hasResident
                ? { [stacked[0]]: { axis: "y2", fillGraph: false, strokePattern: [5, 3], strokeWidth: 1.5 } } : {},
            axes: {
                x: { axisLabelFormatter: formatMoment, axisLabelWidth: 90, pixelsPerLabel: 110, drawGrid: false },
                y: { axisLabelFormatter: formatSize, axisLabelWidth: 70, labelsKMG2: true, valueRange },
                y2: { drawAxis: false, axisLabelWidth: 0, valueRange },
            },
            stackedGraph: true,
            fillAlpha: 0.75,
            strokeWidth: 1,
            legend: "never",
            axisLabelFontSize: 12,
            rightGap: 24,
            gridLineColor: "rgba(128, 136, 150, 0.35)",
            axisLineColor: REST_COLOUR,
            underlayCallback: this.shadeRange.bind(this),
            /** @type {(event: Event, x: number, points: object[], row: number) => void} */
            highlightCallback: (_event, _x, _points, row) => this.read(row - 1),
            /** @type {(from: number, to: number) => void} */
            zoomCallback: (from, to) => {
                if (this.narrow) this.choose(Math.floor(stepAt(from)), Math.ceil(stepAt(to)));
            },
        };
    }

    draw() {
        if (this.chart) {
            this.chart.resize();
            return;
        }
        const { live, start, sliceNs } = this.heap;
        const rows = [-1, ...live.keys()].map(slice =>
            [start + (slice + 1) * sliceNs, ...this.series.map(({ values }) => values[slice] || 0).reverse()]);
        this.chart = new Dygraph(this.plot, rows, this.chartOptions());
    }
}
