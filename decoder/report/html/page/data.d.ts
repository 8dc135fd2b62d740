// The JSON that page_data.h writes. Sizes are bytes and times nanoseconds. A frame or a file is its number in
// `frames` or `files`; file -1 is unknown, and frame 0 stands for frames that were left out.

type FrameData = [name: string, fullName: string, file: number, line: number, module: string];

interface Place {
    file: number;
    line: number;
}

interface SourceFile {
    path: string;
    lines?: string[];
    /** Pairs: lines since the previous line with code, and its count. */
    counts?: number[];
    /** For each line with conditions: its number, and then the count of each outcome. */
    branches?: number[][];
    missing?: string;
}

/** Node 0 is the root. Each of `weights` gives every node's own part; a baseline's are the second half. */
interface Tree {
    parents: number[];
    frames: number[];
    weights: number[][];
}

/** Fives: nodes or rows since the previous one, step, allocations, bytes, change of live bytes. */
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

interface RunningProcess {
    pid: number;
    title: string;
    live_bytes: number | null;
    pss_bytes: number | null;
    unreadable: string | null;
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
    baselineTotals?: HeapCost;
    findings: Finding[];
    breakdown: Breakdown | null;
    start: number;
    sliceNs: number;
    slicesPerStep: number;
    live: number[];
    resident: number[];
    layers: { row: number; live: number[] }[];
    rows: Changing & { frames: number[]; costs: HeapCost[] };
    topDown: Tree & Changing;
    inverted: Tree & Changing;
}

/** These and `scans` are as `--json` has them. */
interface Reach {
    lost_bytes: number;
    lost_blocks: number;
    indirect_bytes: number;
    held_bytes: number;
    held_blocks: number;
    cycle_blocks: number;
}

interface LeakRow extends Reach {
    frame: number;
    holder: string | null;
    freed: string | null;
}

interface Leaks extends Reach {
    scans: { missing: number; lower_bound: boolean };
    lost: LeakRow[];
    held: LeakRow[];
}

interface CallFigures {
    calls: number;
    aborted: number;
    total: number;
    self: number;
    bytes: number;
}

interface CallFunction extends CallFigures {
    frame: number;
    median?: number;
    p99?: number;
    max?: number;
}

interface Calls extends CallFigures {
    hasAllocations: boolean;
    functions: CallFunction[];
    topDown: Tree;
    inverted: Tree;
}

interface Tally {
    lines: number;
    linesRun: number;
    functions: number;
    functionsRun: number;
    branches: number;
    branchesTaken: number;
}

interface Coverage extends Tally {
    branchCaveat: string | null;
    optimised: boolean;
    files: (Tally & { file: number; name: string })[];
    unmeasured: { name: string; reason: string }[];
}

interface Jit {
    compiled: number;
    aborted: number;
    flushes: number;
    sites: { place: Place; start: Place; reason: string; aborts: number; compiledLater: boolean }[];
}

interface Process {
    pid: number;
    command: string;
    ended: string;
    status: number;
    start: number;
    end: number;
}

interface Run {
    name: string;
    startedMs: number;
    duration: number;
    hasTimes: boolean;
    threadCount: number;
    processCount: number;
    processes: Process[];
    complete: boolean;
    problems: string[];
}

interface PageData {
    run: Run;
    baseline?: Run;
    heap: Heap | null;
    leaks: Leaks | null;
    running: Running | null;
    calls: Calls | null;
    coverage: Coverage | null;
    jit: Jit | null;
    frames: FrameData[];
    files: SourceFile[];
    pruned: string[];
    narrowing: string | null;
    version: string;
    notices: string;
}
