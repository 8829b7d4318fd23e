// data.js - what the page was given. src/export/page writes it.

/**
 * @typedef {{name: string, label: string, group: number}} Region
 * @typedef {{rank: number, node: string, oddness: number}} Rank
 * @typedef {{rank: number, name: string, gpu: boolean, busy: number, depth: number,
 *            cells?: number, slices?: number, from: number, to: number}} Lane
 *     `rank` indexes `ranks`. It has every event between `from` and `to`, if it has `slices`.
 * @typedef {{width: number, shift: number, at: number}} Traffic
 * @typedef {{order: number, name: string, unit: string, series: {origin: number, at: number}[],
 *            envelope?: number}} Counter
 * @typedef {{kind: string, rank: number | null, ranks: number[], seconds: number, headline: string,
 *            evidence: string, advice: string,
 *            worst?: {rank: number | null, from: number, to: number}}} Finding
 *     As in the report, whose times are seconds.
 * @typedef {{label: string, seconds: number, share: number | null}} Share
 * @typedef {[rank: number, place: string]} Origin
 * @typedef {{command: string, complete: boolean, from: number, to: number, length: number,
 *            events: number, width: number, bins: number, fullShare: number, groups: string[],
 *            strings: string[], regions: Region[], ranks: Rank[], lanes: Lane[],
 *            counters: Counter[], findings: Finding[], breakdown: Share[], notes: string[],
 *            origins: Origin[], profile?: number, arrows: number, traffic: Traffic,
 *            timedTraffic: Traffic, overview: {headline: string, text: string}}} Facts
 *     Times are nanoseconds from the start of the archive. `at` and the like are byte offsets.
 */

/** @param {string} id @returns {Response} */
function unpack(id) {
    const holder = /** @type {HTMLElement} */ (document.getElementById(id));
    const text = atob(holder.textContent ?? ''), packed = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
    holder.remove();
    return new Response(new Response(packed).body?.pipeThrough(new DecompressionStream('deflate')));
}

/** @type {[Facts, ArrayBuffer]} */
const [given, buffer] = await Promise.all([
    unpack('packed-facts').json(),
    unpack('packed-events').arrayBuffer(),
]);
const bytes = new Uint8Array(buffer), view = new DataView(buffer);

export const trace = given;

/** Whether some events are only in totals per bin. */
export const reduced = trace.profile !== undefined;

/** The indices of each rank's lanes. @type {number[][]} */
export const lanesOf = trace.ranks.map(() => []);
trace.lanes.forEach((lane, index) => lanesOf[lane.rank].push(index));

/** From a rank's number to its index in `trace.ranks`. */
export const rankIndex = new Map(trace.ranks.map((rank, index) => [rank.rank, index]));

/** The ranks that findings blame, by number, unless they blame most. */
export const blamed = new Set(
    trace.findings.flatMap(({ranks}) => 2 * ranks.length > trace.ranks.length + 1 ? [] : ranks));

export class Reader {
    /** @param {number} at */
    constructor(at) {
        this.at = at;
    }

    /** @returns {number} */
    number() {
        for (let value = 0, scale = 1;; scale *= 128) {
            const byte = bytes[this.at++];
            value += (byte & 127) * scale;
            if (!(byte & 128)) return value;
        }
    }

    /** All 64 bits of a number. @returns {bigint} */
    exact() {
        for (let value = 0n, shift = 0n;; shift += 7n) {
            const byte = bytes[this.at++];
            value |= BigInt(byte & 127) << shift;
            if (!(byte & 128)) return value;
        }
    }

    /** @returns {number} */
    signed() {
        const value = this.number();
        return value % 2 ? -(value + 1) / 2 : value / 2;
    }

    /** @returns {number} */
    real() {
        return view.getFloat64((this.at += 8) - 8, true);
    }

    /** @param {number} count @returns {Uint8Array} */
    bytes(count) {
        return bytes.subarray(this.at, this.at += count);
    }

    /** A count, and as many rows of numbers. @param {number} columns @returns {Float64Array} */
    table(columns) {
        return new Float64Array(this.number() * columns).map(() => this.number());
    }
}

/**
 * Makes `compute` run once for each key.
 * @template K, V @param {(key: K) => V} compute @returns {(key: K) => V}
 */
export function remembered(compute) {
    const known = new Map();
    return key => known.get(key) ?? known.set(key, compute(key)).get(key);
}

/**
 * The first index of a sorted list whose value is above `time`.
 * @param {ArrayLike<number>} times @param {number} time @returns {number}
 */
export function firstAfter(times, time) {
    let low = 0, high = times.length;
    while (low < high) {
        const middle = (low + high) >> 1;
        if (times[middle] > time) high = middle;
        else low = middle + 1;
    }
    return low;
}

/** @param {number} time @returns {number} */
export function binOf(time) {
    return Math.max(0, Math.min(trace.bins - 1, Math.floor((time - trace.from) / trace.width)));
}

/** @param {number} bin @returns {number} */
export function binStart(bin) {
    return Math.min(trace.to, trace.from + bin * trace.width);
}

/** @param {number} lane @returns {string} */
export function placeOf(lane) {
    const {rank, name} = trace.lanes[lane];
    return `rank ${trace.ranks[rank].rank}, ${name}`;
}
