/* Numbers as the command prints them. */

/** @typedef {(value: number) => string} Format */

/** @type {(value: number, unit: string) => string} */
function threeDigits(value, unit) {
    const size = Math.abs(value),
        decimals = size < 9.995 ? 2 : Number(size < 99.95),
        scale = 10 ** decimals;
    // An exact half goes to the even digit, as in printf: 1,152 bytes are 1.12 KiB.
    const isHalf = (size * 2 ** (decimals + 1)) % 2 === 1;
    return `${(isHalf ? (2 * Math.round((value * scale) / 2)) / scale : value).toFixed(decimals)} ${unit}`;
}

/** @type {Format} */
function formatSize(bytes) {
    const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
    let unit = 0;
    for (; Math.abs(bytes) >= 1023.5 && unit + 1 < units.length; unit++) bytes /= 1024;
    return unit ? threeDigits(bytes, units[unit]) : `${Math.round(bytes)} B`;
}

const GROUPED = new Intl.NumberFormat("en-US");

/** @type {Format} */
const formatCount = count => GROUPED.format(Math.round(count));

const COMPACT = new Intl.NumberFormat("en-US", /** @type {Intl.NumberFormatOptions} */ ({ notation: "compact" }));

/** @type {Format} */
const formatShortCount = count => COMPACT.format(count);

/** @type {Format} */
function formatDuration(nanoseconds) {
    const size = Math.abs(nanoseconds);
    if (size < 999.5) return `${Math.round(nanoseconds)} ns`;
    if (size < 999.5e3) return threeDigits(nanoseconds / 1e3, "us");
    if (size < 999.5e6) return threeDigits(nanoseconds / 1e6, "ms");
    if (size < 99.95e9) return threeDigits(nanoseconds / 1e9, "s");
    return size < 6000e9 ? threeDigits(nanoseconds / 60e9, "min") : threeDigits(nanoseconds / 3600e9, "h");
}

/**
 * With more than three digits where those would not tell it from a time `apart` away. A file without times counts
 * events instead.
 * @type {(time: number, apart?: number) => string}
 */
function formatMoment(time, apart = Infinity) {
    if (!DATA.run.hasTimes) return `event ${formatCount(time)}`;
    if (time < 100 * apart) return formatDuration(time);
    const [unit, name] = time < 1e9 ? [1e6, "ms"] : [1e9, "s"];
    return `${(time / unit).toFixed(Math.max(0, Math.ceil(Math.log10(unit / Math.max(apart, 1)))))} ${name}`;
}

/** @type {(part: number, whole: number) => string} */
function formatPercent(part, whole) {
    if (!whole) return "-";
    if (part === 0 || part === whole) return part ? "100%" : "0%";
    const percent = (100 * part) / whole;
    return percent < 0.05 ? "<0.1%" : `${(percent < 100 ? Math.min(percent, 99.9) : percent).toFixed(1)}%`;
}

/** @type {(format: Format) => Format} */
const signed = format => change => (change > 0 ? "+" : "") + format(change);

/** @type {(count: number, one: string, many?: string) => string} */
const counted = (count, one, many = `${one}s`) => `${formatCount(count)} ${count === 1 ? one : many}`;
