/* Coverage as a tree of folders and files, and the places in a part of it that never ran. */

/**
 * @typedef {Tally & {path: string, label: string, depth: number, children: CoverageNode[], parent: CoverageNode | null,
 *     file: CoveredFile | null}} CoverageNode
 * @typedef {{line: number, count: number, function: number, outcomes: number[]}} CountedLine
 */

/**
 * Threads have no coverage of their own, and on a large page neither have all processes.
 * @type {(scope: Scope) => Scope}
 */
const scopeWithCoverage = scope => (scope.coverage || scope === WHOLE ? scope : scopeWithCoverage(widerScope(scope)));

/** @type {(file: CoveredFile | undefined) => CountedLine[]} */
function countedLines(file) {
    if (!file || !file.detail) return [];
    const { counts } = file.detail,
        lines = [];
    const outcomes = new Map(file.detail.outcomes.map(([line, ...own]) => [line, own]));
    for (let index = 0, line = 0; index < counts.length; index += 3) {
        line += counts[index];
        lines.push({ line, count: counts[index + 1], function: counts[index + 2], outcomes: outcomes.get(line) || [] });
    }
    return lines;
}

/** @type {(tally: Tally) => number} */
const linesMissed = tally => tally.lines - tally.linesRun;

/** @type {(path: string) => string} */
const folderOf = path => (path.includes("/") ? path.slice(0, path.lastIndexOf("/")) || "/" : ".");

/**
 * Puts what has most lines not run first, and makes one row of a folder that holds only another.
 * @type {(node: CoverageNode, parent: CoverageNode) => CoverageNode}
 */
function arranged(node, parent) {
    while (node.children.length === 1 && !node.children[0].file) node = node.children[0];
    const prefix = parent.path === "/" ? "/" : `${parent.path}/`;
    const label = parent.path && node.path.startsWith(prefix) ? node.path.slice(prefix.length) : node.path;
    const made = { ...node, label, parent, depth: parent.depth + 1 };
    made.children = arrangedChildren(made);
    return made;
}

/** @type {(node: CoverageNode) => CoverageNode[]} */
const arrangedChildren = node =>
    node.children.map(child => arranged(child, node)).sort((a, b) => linesMissed(b) - linesMissed(a));

/** @type {(node: CoverageNode) => CoverageNode[]} */
const withDescendants = node => [node, ...node.children.flatMap(withDescendants)];

/** @type {Map<Coverage, CoverageNode[]>} */
const coverageTrees = new Map();

/**
 * Every node, each before those in it. The first stands for all code, and has no path.
 * @type {(coverage: Coverage) => CoverageNode[]}
 */
function coverageNodes(coverage) {
    const known = coverageTrees.get(coverage);
    if (known) return known;
    /** @type {(tally: Tally, path: string, file: CoveredFile | null) => CoverageNode} */
    const nodeOf = (tally, path, file) => ({ ...tally, path, label: path, depth: -1, children: [], parent: null, file });
    const root = nodeOf(coverage, "", null);
    const folders = new Map(coverage.folders.map(folder => [folder.path, nodeOf(folder, folder.path, null)]));
    for (const node of [...folders.values(), ...coverage.files.map(file => nodeOf(file, file.path, file))]) {
        const parent = node.file && node.file.file < 0 ? root : folders.get(folderOf(node.path));
        (parent && parent !== node ? parent : root).children.push(node);
    }
    root.children = arrangedChildren(root);
    coverageTrees.set(coverage, withDescendants(root));
    return coverageNodes(coverage);
}

/** @type {(coverage: Coverage, path: string) => CoverageNode} */
function coverageNode(coverage, path) {
    const nodes = coverageNodes(coverage);
    return nodes.find(node => node.path === path) || nodes[0];
}

/** @type {(node: CoverageNode) => CoveredFile[]} */
const filesUnder = node => withDescendants(node).flatMap(({ file }) => (file ? [file] : []));

/**
 * Where to stop: at each line with a branch not taken, and at the first of each stretch of lines that never ran.
 * `only` is the index of one function, or -1.
 * @type {(file: CoveredFile, only: number) => Place[]}
 */
function missedPlaces(file, only) {
    const lines = countedLines(file).filter(line => only < 0 || line.function === only);
    return lines
        .filter(({ count, outcomes, function: owner }, index) => {
            const previous = lines[index - 1];
            return count ? outcomes.includes(0) : !previous || previous.count > 0 || previous.function !== owner;
        })
        .map(({ line }) => ({ file: file.file, line }));
}

/** @typedef {{name: string, files: number[], places: Place[]}} Tour the missed places of a folder, file or function */

/** @type {(node: CoverageNode, only: number) => Tour} */
function tourOf(node, only) {
    const files = filesUnder(node),
        chosen = node.file && node.file.detail && node.file.detail.functions[only];
    return {
        name: chosen ? chosen[0] : baseName(node.path) || "all files",
        files: files.map(({ file }) => file),
        places: files.flatMap(file => missedPlaces(file, chosen ? only : -1)),
    };
}
