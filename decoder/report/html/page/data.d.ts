// The JSON that page_data.h writes. Sizes are bytes and times nanoseconds. A frame or a file is its number in
// `frames` or `files`; file -1 is unknown, and frame 0 stands for frames that were left out.

/** The first three are positions in `names`. Frames of one function, in either run, have the same last number. */
type FrameData = [name: number, fullName: number, module: number, file: number, line: number, function_: number];

interface Place {
    file: number;
    line: number;
}

interface SourceFile {
    path: string;
    lines?: string[];
    /** Why there are no lines. */
    missing?: string;
    /** The file that the lines were taken from, by its #line directives. */
    compiled?: string;
    changed?: boolean;
}

/** Node 0 is the root. Each of `weights` gives every node's own part; a baseline's are the second half. */
interface Tree {
    parents: number[];
    frames: number[];
    weights: number[][];
}

/**
 * Sixes: nodes or rows since the previous one, step, allocations, bytes, change of live bytes, and the part of that
 * change up to the step's highest moment.
 */
interface Changing {
    changes: number[];
}

type HeapCost = [peak: number, live: number, bytes: number, allocations: number, temporary: number, growth: number];

interface Finding {
    kind: string;
    warning: boolean;
    text: string;
    frames: number[];
    series: number[];
}

/** This and `Running` are as `--json` has them. */
interface Breakdown {
    pid: number | null;
    time_ns: number;
    resident_bytes: number;
    swapped_bytes: number;
    absent_live_bytes: number;
    pinned_bytes: number;
    fragmented: boolean;
    why_unknown: string | null;
    parts: ResidentPart[];
    pins: Pin[];
}

interface ResidentPart {
    kind: string;
    text: string;
    bytes: number;
}

interface Pin {
    frames: number[];
    pinned_bytes: number;
    blocks: number;
    bytes: number;
}

interface Resident {
    breakdown: Breakdown | null;
    /** One for each part. */
    meanings?: string[];
    whyUnmeasured?: string;
}

interface RunningProcess {
    pid: number;
    title: string;
    live_bytes: number | null;
    pss_bytes: number | null;
    why_unreadable: string | null;
}

interface Running {
    live_bytes: number | null;
    pss_bytes: number | null;
    unreadable_processes: number;
    ended_processes: number;
    ended_live_bytes: number | null;
    processes: RunningProcess[];
}

interface Heap {
    sampleInterval: number;
    baselineSampleInterval: number;
    bytesMargin: number;
    liveMargin: number;
    eventsFrom: number;
    totals: HeapCost;
    hasTemporaries: boolean;
    findings: Finding[];
    start: number;
    sliceNs: number;
    slicesPerStep: number;
    /** The most that was live in each slice. A layer has its part of that. */
    highest: number[];
    resident: number[];
    layers: { row: number; highest: number[] }[];
    rows: Changing & { frames: number[]; costs: HeapCost[] };
    topDown: Tree & Changing;
    inverted: Tree & Changing;
}

/** These and `scans` are as `--json` has them. */
interface Reach {
    lost_bytes: number;
    lost_blocks: number;
    indirect_bytes: number;
    indirect_blocks: number;
    held_bytes: number;
    held_blocks: number;
    cycle_blocks: number;
}

interface LostRow extends Reach {
    frame: number;
    text: string;
    freed: string | null;
    callers: number[];
    freedAt: number[];
}

interface IndirectRow extends Reach {
    frame: number;
    lostWith: number | null;
}

interface HeldRow extends Reach {
    frame: number;
    growing: boolean;
    /** A step is null for a block that was not recorded. */
    path: { kind: string; holder: string; blocks: number; steps: (number | null)[] } | null;
}

interface Leaks extends Reach {
    scans: { missing: number; lower_bound: boolean };
    lost: LostRow[];
    indirect: IndirectRow[];
    held: HeldRow[];
}

interface CallFigures {
    calls: number;
    short: number;
    aborted: number;
    total: number;
    self: number;
    bytes: number;
}

interface CallFunction extends CallFigures {
    frame: number;
    /** These three are null if under `minTime`, which is not proved for an untimed function. */
    median?: number | null;
    p99?: number | null;
    max?: number | null;
    untimed?: boolean;
}

type Edge = [caller: number | null, callee: number, calls: number, total: number];

interface Calls extends CallFigures {
    hasAllocations: boolean;
    functions: CallFunction[];
    edges: Edge[];
    topDown: Tree;
    inverted: Tree;
}

/** Losses come first. */
interface Problems {
    complete: boolean;
    problems: string[];
}

interface Wait {
    text: string;
    start: number;
    end: number;
    duration: number;
    /** Of a lock. `tid` is 0 if the holder was not recorded. */
    holder?: { text: string; tid: number; threadName: string | null; start: number; end: number; frame: number | null };
}

interface CallPart {
    depth: number;
    text: string;
    frame: number | null;
    duration: number;
    calls: number;
    allocations: number;
    median?: number;
    wait?: Wait;
}

interface SlowCall {
    tid: number;
    threadName: string | null;
    start: number;
    duration: number;
    ended: string | null;
    text: string;
    cause: string;
    parts: CallPart[];
}

interface Cause {
    text: string;
    evidence: string | null;
    calls: number;
    lost: number;
    /** A position in the group's calls. */
    slowest: number;
}

interface SlowGroup {
    name: string;
    summary: string;
    functions: number;
    causes: Cause[];
    lesserCauses: number;
    calls: SlowCall[];
}

interface WaitRow {
    kind: string;
    guessed: boolean;
    what: string;
    frame: number | null;
    waits: number;
    total: number;
    longest: Wait;
}

/** The function that `report` leads with. */
interface Outlier {
    frame: number;
    slowest: number;
    median: number;
    isMedianBelow: boolean;
    calls: number;
    slowCalls: number;
    lost: number;
    group?: number;
}

interface Slow extends Problems {
    outlier?: Outlier;
    /** Whether its processor can record library calls and arguments. */
    canRecordMore: boolean;
    groups: SlowGroup[];
    waits?: { delaying: WaitRow[]; idle: WaitRow[] };
}

interface Tally {
    lines: number;
    linesRun: number;
    functions: number;
    functionsRun: number;
    branches: number;
    branchesTaken: number;
}

type CoveredFunction = [name: string, line: number, count: number, lines: number, run: number, branches: number, taken: number];

interface CoveredFile extends Tally {
    file: number;
    path: string;
    detail?: {
        /** Threes: lines since the previous line with code, its count, and its position in `functions` or -1. */
        counts: number[];
        /** For each line with conditions: its number, and then the count of each outcome. */
        outcomes: number[][];
        functions: CoveredFunction[];
    };
}

interface Coverage extends Tally {
    /** False for hits, where a count is 0 or 1. */
    counted: boolean;
    branchCaveat: string | null;
    optimised: string | null;
    folders: (Tally & { path: string })[];
    /** Those with most lines not run first. */
    files: CoveredFile[];
    unmeasured: { name: string; reason: string }[];
}

interface Jit {
    compiled: number;
    aborted: number;
    flushes: number;
    sites: { place: Place; start: Place; reason: string; aborts: number; compiledLater: boolean }[];
}

/** The whole run, a process, or a thread of one. Its problems are those that the whole run does not have. */
interface Scope extends Problems {
    process?: number;
    tid?: number;
    threadName?: string | null;
    heap: Heap | null;
    leaks: Leaks | null;
    resident: Resident | null;
    running: Running | null;
    calls: Calls | null;
    slow: Slow | null;
    coverage: Coverage | null;
    jit: Jit | null;
    pruned: string[];
}

interface Field {
    name: string;
    heading: string;
    unit: string;
    /** 1 if a rise is bad news, -1 if a fall is, else 0. */
    worse: number;
    inRows: boolean;
}

/** A value for each field. */
interface Sides {
    old: number[] | null;
    new: number[] | null;
}

interface ChangedRow extends Sides, Place {
    name: string;
    path: string | null;
    oldLine: number;
    lost: number[];
    gained: number[];
    lostBranches: number[];
}

interface Comparison extends Sides {
    kind: string;
    fields: Field[];
    old: number[];
    new: number[];
    rows: ChangedRow[];
}

interface Process {
    index: number;
    pid: number;
    command: string;
    ended: string;
    status: number;
    start: number;
    end: number;
    peak?: number;
    live?: number;
    resident?: number;
}

interface Run extends Problems {
    name: string;
    recordings: number;
    startedMs: number;
    duration: number;
    hasTimes: boolean;
    threadCount: number;
    processCount: number;
}

interface PageData {
    /** Its processes come largest first. Calls shorter than `minTime` were only counted. */
    run: Run & { minTime: number; processes: Process[] };
    baseline?: Run;
    /** The whole run is first. */
    scopes: Scope[];
    comparisons: Comparison[];
    frames: FrameData[];
    names: string[];
    files: SourceFile[];
    pruned: string[];
    narrowing: string | null;
    version: string;
    notices: string;
}
