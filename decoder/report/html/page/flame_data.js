/* What a flame graph draws. The data has a node for each line, and a bar is all those of one function. */

/**
 * Each node's own weight, now and in the baseline.
 * @typedef {{tree: Tree, own: number[], baseline: number[] | null, format: Format}} FlameInput
 * @typedef {{barOf: number[], parents: number[], members: number[][]}} Bars bar 0 is the root
 */

/**
 * Each node's weight with that of all below it.
 * @type {(parents: number[], own: number[]) => number[]}
 */
function inclusive(parents, own) {
    const sums = own.slice();
    for (let node = sums.length - 1; node > 0; node--) sums[parents[node]] += sums[node];
    return sums;
}

/** @type {Map<Tree, Bars>} */
const joinedTrees = new Map();

/** @type {(tree: Tree) => Bars} */
function barsOf(tree) {
    const known = joinedTrees.get(tree);
    if (known) return known;
    const bars = { barOf: [0], parents: [0], members: [[0]] },
        numbers = new Map();
    for (let node = 1; node < tree.parents.length; node++) {
        const parent = bars.barOf[tree.parents[node]],
            key = parent * 2 ** 32 + frameFunction(tree.frames[node]);
        if (!numbers.has(key)) {
            numbers.set(key, bars.parents.push(parent) - 1);
            bars.members.push([]);
        }
        bars.barOf.push(numbers.get(key));
        bars.members[numbers.get(key)].push(node);
    }
    joinedTrees.set(tree, bars);
    return bars;
}

class FlameWeights {
    /** @param {FlameInput} input */
    constructor(input) {
        this.input = input;
        this.bars = barsOf(input.tree);
        this.nodeSums = inclusive(input.tree.parents, input.own);
        const own = this.byBar(input.own),
            before = input.baseline && this.byBar(input.baseline);
        this.sums = inclusive(this.bars.parents, own);
        this.baselineSums = before && inclusive(this.bars.parents, before);
        // With a baseline, a bar is as wide as it ever was, so that what has gone still shows.
        this.widths = own.map((weight, bar) => Math.max(weight, before ? before[bar] : 0, 0));
    }

    /**
     * @param {number[]} weights of nodes
     * @returns {number[]}
     */
    byBar(weights) {
        return this.bars.members.map(nodes => nodes.reduce((sum, node) => sum + weights[node], 0));
    }

    /**
     * @param {number} bar
     * @returns {[frame: number, weight: number][]} its lines, the heaviest first
     */
    linesOf(bar) {
        const weights = new Map(),
            { frames } = this.input.tree;
        for (const node of this.bars.members[bar])
            weights.set(frames[node], (weights.get(frames[node]) || 0) + this.nodeSums[node]);
        return [...weights].sort((a, b) => b[1] - a[1]);
    }

    /**
     * A stack that was cut short may match in the part that is missing, and so is `unknown`.
     * @param {string} sought in lower case
     * @returns {{bars: Set<number>, weight: number, unknown: number}}
     */
    search(sought) {
        const {
                tree: { parents, frames },
                own,
            } = this.input,
            result = { bars: new Set(), weight: 0, unknown: 0 };
        if (!sought) return result;
        const found = DATA.frames.map(
            (_, frame) =>
                frame > 0 &&
                `${frameName(frame)} ${frameFullName(frame)} ${frameWhere(frame)}`.toLowerCase().includes(sought),
        );
        const isMatched = [false],
            isCut = [false];
        for (let node = 1; node < frames.length; node++) {
            if (found[frames[node]]) result.bars.add(this.bars.barOf[node]);
            isMatched[node] = found[frames[node]] || isMatched[parents[node]];
            isCut[node] = !frames[node] || isCut[parents[node]];
            if (isMatched[node]) result.weight += own[node];
            else if (isCut[node]) result.unknown += own[node];
        }
        return result;
    }
}
