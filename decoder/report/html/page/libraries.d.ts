// The parts of dygraphs and d3-hierarchy that the page uses.

declare class Dygraph {
    constructor(container: HTMLElement, rows: (number | null)[][], options: object);
    updateOptions(options: object): void;
    resize(): void;
    destroy(): void;
    toDomXCoord(x: number): number;
}

interface Cell<T> {
    data: T;
    depth: number;
    value: number;
    x0: number;
    x1: number;
    parent: Cell<T> | null;
    children?: Cell<T>[];
    sum(own: (data: T) => number): Cell<T>;
    sort(compare: (a: Cell<T>, b: Cell<T>) => number): Cell<T>;
    ancestors(): Cell<T>[];
    descendants(): Cell<T>[];
}

declare namespace d3 {
    function hierarchy<T>(root: T, children: (data: T) => T[]): Cell<T>;
    function partition(): <T>(root: Cell<T>) => Cell<T>;
}
