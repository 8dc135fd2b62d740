/* The heap's figures within the range of time that the address names. */

const [PEAK, LIVE, BYTES, ALLOCATIONS, TEMPORARY, GROWTH] = [0, 1, 2, 3, 4, 5];
const HEAP_MEASURES = ["Peak", "Live", "Bytes", "Allocations"];

/**
 * Steps of the timeline, from the first up to but without `end`.
 * @typedef {{first: number, end: number}} Steps
 */

/** @type {() => number} */
const heapMeasure = () => chosenOf("measure", HEAP_MEASURES);

/** @type {(measure: number) => Format} */
const heapFormat = measure => (measure === ALLOCATIONS ? formatCount : formatSize);

/** @type {(heap: Heap) => number} */
const stepCount = heap => Math.ceil(heap.highest.length / heap.slicesPerStep);

/** @type {(heap: Heap, step: number) => number} */
const timeOfStep = (heap, step) => heap.start + Math.min(step * heap.slicesPerStep, heap.highest.length) * heap.sliceNs;

/**
 * The fewest steps that cover these times.
 * @type {(heap: Heap, from: number, to: number) => Steps}
 */
function stepsCovering(heap, from, to) {
    const length = heap.sliceNs * heap.slicesPerStep,
        count = stepCount(heap);
    const first = Math.max(0, Math.min(Math.floor((from - heap.start) / length), count - 1));
    return { first, end: Math.max(first + 1, Math.min(Math.ceil((to - heap.start) / length), count)) };
}

/**
 * Null for the whole run. Two runs have no common clock, so a comparison covers the whole of each.
 * @type {(heap: Heap) => Steps | null}
 */
function chosenSteps(heap) {
    const steps = stepsCovering(heap, numberSetting("from"), numberSetting("to", Infinity));
    return DATA.baseline || steps.end - steps.first === stepCount(heap) ? null : steps;
}

/** @type {(heap: Heap, steps: Steps) => string} */
const stepsText = (heap, { first, end }) =>
    [first, end]
        .map(step => formatMoment(timeOfStep(heap, step), ((end - first) * heap.slicesPerStep * heap.sliceNs) / 2))
        .join(" to ");

/** @type {(heap: Heap, steps: Steps) => number} */
function highestSlice({ highest, slicesPerStep }, { first, end }) {
    const within = highest.slice(first * slicesPerStep, end * slicesPerStep);
    return first * slicesPerStep + within.indexOf(Math.max(...within));
}

/**
 * For each measure, the weight of each node or row within a range.
 * @type {(heap: Heap, part: Changing & {frames: number[]}, steps: Steps) => number[][]}
 */
function weightsWithin(heap, { frames, changes }, steps) {
    const weights = HEAP_MEASURES.map(() => frames.map(() => 0));
    const highest = Math.floor(highestSlice(heap, steps) / heap.slicesPerStep);
    for (let index = 0, group = 0; index < changes.length; index += 6) {
        const step = changes[index + 1];
        group += changes[index];
        if (step >= steps.end) continue;
        weights[LIVE][group] += changes[index + 4];
        if (step <= highest) weights[PEAK][group] += changes[index + (step < highest ? 4 : 5)];
        if (step < steps.first) continue;
        weights[ALLOCATIONS][group] += changes[index + 2];
        weights[BYTES][group] += changes[index + 3];
    }
    return weights;
}

/**
 * Each node's own weight, in the address's measure and range.
 * @type {(heap: Heap, tree: Tree & Changing) => number[]}
 */
function heapWeights(heap, tree) {
    const steps = chosenSteps(heap);
    return (steps ? weightsWithin(heap, tree, steps) : tree.weights)[heapMeasure()];
}

/** @typedef {{frame: number, cost: number[]}} HeapRow */

/** @type {(heap: Heap, steps: Steps | null) => HeapRow[]} */
function heapRows(heap, steps) {
    const { frames, costs } = heap.rows;
    const weights = steps && weightsWithin(heap, heap.rows, steps);
    return frames
        .map((frame, row) => ({ frame, cost: weights ? weights.map(each => each[row]) : costs[row] }))
        .filter(({ cost }) => cost.some(Boolean));
}
