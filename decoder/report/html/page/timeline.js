/* The live heap and the resident size over time, and the choice of a range in it. Each slice of time is drawn at
 * its highest moment, so that no peak is too short to show. */

const LAYER_COLOURS = ["#e8833a", "#3f8fd2", "#3aa981", "#d8b52f", "#9a72d6", "#de6489", "#3db3bd"];
const REST_COLOUR = "#98a2b0";
const RESIDENT_COLOUR = "#7b8494";

/** @typedef {{label: Content, colour: string, values: number[], reading: HTMLElement}} Series */

class Timeline {
    /**
     * @param {Heap} heap
     * @param {boolean} isOfSeveral processes, whose resident sizes are added up
     */
    constructor(heap, isOfSeveral) {
        this.heap = heap;
        this.stacked = this.stackedSeries();
        this.toggle = element("input", { type: "checkbox", name: "resident" });
        this.toggle.addEventListener("change", () => navigate({ resident: this.toggle.checked ? "shown" : "hidden" }));
        const label = element("label", {}, this.toggle, isOfSeveral ? "resident, summed over processes" : "resident");
        /** @type {Series} */
        this.resident = { label, colour: RESIDENT_COLOUR, values: heap.resident, reading: element("b") };
        this.series = heap.resident.some(Boolean) ? [...this.stacked, this.resident] : this.stacked;
        this.moment = span("quiet moment");
        this.rangeText = element("span", { class: "range", role: "status" });
        this.sliders = ["From", "To"].map(name => this.slider(name));
        this.plot = element("div", { class: "plot", role: "img", "aria-label": "Live heap over time" });
        /** @type {Dygraph | null} */
        this.chart = null;
        const legend = this.series.map(series =>
            box(
                "legend-item",
                element("i", { class: series === this.resident ? "dashed" : "", style: `color: ${series.colour}` }),
                series.label,
                series.reading,
            ),
        );
        const controls = box(
            "toolbar",
            ...this.sliders.map(slider => element("label", {}, slider.name, slider)),
            button("Whole run", () => navigate({ from: null, to: null })),
            this.rangeText,
        );
        this.element = box("timeline", this.plot, this.moment, box("legend", ...legend), DATA.baseline ? null : controls);
        this.refreshes = [
            whenChanged(
                () => [this.showsResident()],
                () => this.draw(),
            ),
            whenChanged(
                () => [chosenSteps(heap)],
                () => this.showSteps(),
            ),
        ];
        new ResizeObserver(() => this.plot.clientWidth && this.chart && this.chart.resize()).observe(this.plot);
    }

    update() {
        this.refreshes.forEach(refresh => refresh());
    }

    /** @returns {Series[]} */
    stackedSeries() {
        const { layers, rows, highest } = this.heap;
        const rest = highest.map((bytes, slice) =>
            Math.max(
                layers.reduce((left, layer) => left - layer.highest[slice], bytes),
                0,
            ),
        );
        const named = layers.map((layer, index) => ({
            label: frameLabel(rows.frames[layer.row]),
            colour: LAYER_COLOURS[index],
            values: layer.highest,
        }));
        return [
            ...named,
            ...(rest.some(Boolean) || !named.length ? [{ label: "other lines", colour: REST_COLOUR, values: rest }] : []),
        ].map(series => ({ ...series, reading: element("b") }));
    }

    /** @returns {boolean} at first, only if it leaves the heap half of the chart */
    showsResident() {
        const highest = Math.max(...this.heap.resident);
        return (
            highest > 0 &&
            (setting("resident") ? setting("resident") === "shown" : highest <= 2 * Math.max(...this.heap.highest))
        );
    }

    /**
     * @param {string} name
     * @returns {HTMLInputElement}
     */
    slider(name) {
        const slider = element("input", { type: "range", name, min: "0", max: String(stepCount(this.heap)) });
        slider.addEventListener("input", () => {
            const [from, to] = this.sliders.map(each => timeOfStep(this.heap, each.valueAsNumber));
            this.choose(from, to, name);
            this.showSteps();
        });
        return slider;
    }

    /**
     * @param {number} from
     * @param {number} to
     * @param {string} gesture
     */
    choose(from, to, gesture) {
        const { heap } = this,
            { first, end } = stepsCovering(heap, from, to);
        navigate(
            { from: first ? timeOfStep(heap, first) : null, to: end < stepCount(heap) ? timeOfStep(heap, end) : null },
            gesture,
        );
    }

    /** @param {number} slice */
    read(slice) {
        const { start, sliceNs, highest } = this.heap;
        this.moment.textContent = `${formatSize(highest[slice] || 0)} at ${formatMoment(start + slice * sliceNs, 4 * sliceNs)}`;
        this.series.forEach(({ values, reading }) => (reading.textContent = formatSize(values[slice] || 0)));
    }

    showSteps() {
        const { heap } = this,
            chosen = chosenSteps(heap),
            steps = chosen || { first: 0, end: stepCount(heap) };
        [steps.first, steps.end].forEach((step, index) => {
            this.sliders[index].value = String(step);
            this.sliders[index].setAttribute("aria-valuetext", formatMoment(timeOfStep(heap, step), heap.sliceNs));
        });
        const highest = highestSlice(heap, steps);
        this.rangeText.textContent = chosen
            ? `${stepsText(heap, steps)}, with a peak of ${formatSize(heap.highest[highest])}`
            : "Drag across the chart to narrow the views below.";
        this.read(highest);
        if (this.chart) this.chart.updateOptions({ dateWindow: null });
    }

    /**
     * @param {CanvasRenderingContext2D} canvas
     * @param {{y: number, h: number}} area
     * @param {Dygraph} chart
     */
    shadeRange(canvas, area, chart) {
        const steps = chosenSteps(this.heap);
        if (!steps) return;
        const [left, right] = [steps.first, steps.end].map(step => chart.toDomXCoord(timeOfStep(this.heap, step)));
        canvas.fillStyle = "rgba(110, 140, 220, 0.3)";
        canvas.fillRect(left, area.y, right - left, area.h);
    }

    /**
     * @param {Series[]} drawn the topmost first, as dygraphs stacks its last series lowest
     * @returns {object}
     */
    chartOptions(drawn) {
        const { highest, resident, sliceNs } = this.heap,
            withResident = drawn.includes(this.resident);
        /** @type {Format} */
        const formatTick = time => (time ? formatMoment(time, (highest.length * sliceNs) / 12) : "");
        const valueRange = [0, 1.05 * Math.max(1, ...highest, ...(withResident ? resident : []))];
        return {
            // Dygraphs reads labels as markup, so they are only numbers.
            labels: ["time", ...drawn.map((_, index) => String(index))],
            colors: drawn.map(({ colour }) => colour),
            // A second axis with the same range keeps the resident size out of the stack.
            series: withResident ? { 0: { axis: "y2", fillGraph: false, strokePattern: [5, 3], strokeWidth: 1.5 } } : {},
            axes: {
                x: { axisLabelFormatter: formatTick, axisLabelWidth: 90, pixelsPerLabel: 110, drawGrid: false },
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
            highlightCallback: (_event, _x, _points, row) => this.read(Math.floor(row / 2)),
            /** @type {(from: number, to: number) => void} */
            zoomCallback: (from, to) => {
                if (DATA.baseline) return;
                this.choose(from, to, "");
                this.showSteps();
            },
        };
    }

    draw() {
        const { highest, start, sliceNs } = this.heap;
        this.toggle.checked = this.showsResident();
        const drawn = (this.toggle.checked ? this.series : this.stacked).slice().reverse();
        // Two points make a slice flat, so that a brief peak has a width.
        const rows = highest.flatMap((_, slice) =>
            [0, 0.99].map(part => [start + (slice + part) * sliceNs, ...drawn.map(({ values }) => values[slice])]),
        );
        if (this.chart) this.chart.destroy();
        this.chart = new Dygraph(this.plot, rows, this.chartOptions(drawn));
    }
}
