// events.js - a lane's slices and cells, decoded when first needed
import {Reader, remembered, trace} from 'viewer/data.js';

/**
 * @typedef {{starts: number[], ends: number[], slices: number[]}} Row
 *     Stretches of time in order, each with the index of its slice.
 * @typedef {{start: Float64Array, end: Float64Array, region: Uint32Array, depth: Uint32Array,
 *            calls: Float64Array, inside: Float64Array, fields: Uint32Array,
 *            rows: Row[], flat: Row}} Slices
 *     `inside` is the length, or for folded polls the time in the calls. `rows` has a row for each
 *     depth, and `flat` the innermost slice of each moment.
 * @typedef {{shares: Map<number, Uint8Array>, regions: Int32Array}} Cells
 *     For each bin, the share of each group, and the region with the most time or -1.
 */

/** @returns {Row} */
function emptyRow() {
    return {starts: [], ends: [], slices: []};
}

/** @param {Row} row @param {number} start @param {number} end @param {number} slice */
function append(row, start, end, slice) {
    row.starts.push(start);
    row.ends.push(end);
    row.slices.push(slice);
}

/**
 * Slices come in the order of their ends, so backwards each comes before those inside it.
 * @param {Slices} all
 */
function flatten({start, end, depth, flat}) {
    /** @type {number[]} */
    const open = [];
    let now = Infinity;
    /** @param {number} time @param {boolean} evenEmpty */
    const reach = (time, evenEmpty) => {
        if (open.length && (time < now || evenEmpty))
            append(flat, time, now, open[open.length - 1]);
        now = time;
    };
    for (let i = start.length - 1; i >= -1; i--) {
        for (let last; (last = open.at(-1)) !== undefined && (i < 0 || depth[last] >= depth[i]);) {
            reach(start[last], start[last] === end[last]);
            open.pop();
        }
        if (i < 0) break;
        reach(end[i], false);
        open.push(i);
    }
    for (const column of Object.values(flat)) column.reverse();
}

/** @type {(lane: number) => Slices} */
export const slicesOf = remembered(lane => {
    const at = trace.lanes[lane].slices, reader = new Reader(at ?? 0);
    const count = at === undefined ? 0 : reader.number();
    /** @type {Slices} */
    const all = {
        start: new Float64Array(count),
        end: new Float64Array(count),
        region: new Uint32Array(count),
        depth: new Uint32Array(count),
        calls: new Float64Array(count),
        inside: new Float64Array(count),
        fields: new Uint32Array(count),
        rows: [],
        flat: emptyRow(),
    };
    for (let i = 0, end = 0; i < count; i++) {
        const depth = all.depth[i] = reader.number();
        all.region[i] = reader.number();
        all.end[i] = end += reader.number();
        const length = reader.number(), calls = reader.number();
        all.start[i] = end - length;
        all.calls[i] = Math.floor(calls / 2);
        all.inside[i] = calls % 2 ? reader.number() : length;
        all.fields[i] = reader.at;
        const size = reader.number();
        reader.at += size;
        while (all.rows.length <= depth) all.rows.push(emptyRow());
        append(all.rows[depth], end - length, end, i);
    }
    flatten(all);
    return all;
});

/** In the order of enum gw_field_type. @type {((reader: Reader) => string)[]} */
const valueReaders = [
    reader => String(reader.exact()),
    reader => String(BigInt.asIntN(64, reader.exact())),
    reader => `0x${reader.exact().toString(16)}`,
    reader => String(reader.real()),
    reader => trace.strings[reader.number()],
];

/** @param {Slices} all @param {number} slice @returns {[string, string][]} */
export function fieldsOf(all, slice) {
    /** @type {[string, string][]} */
    const fields = [];
    const reader = new Reader(all.fields[slice]);
    for (const size = reader.number(), end = reader.at + size; reader.at < end;)
        fields.push([trace.strings[reader.number()], valueReaders[reader.number()](reader)]);
    return fields;
}

/** @type {(lane: number) => Cells} */
export const cellsOf = remembered(lane => {
    const reader = new Reader(trace.lanes[lane].cells ?? 0), groups = reader.number();
    const shares = new Map();
    trace.groups.forEach((_, group) => {
        if (groups >> group & 1) shares.set(group, reader.bytes(trace.bins));
    });
    return {
        shares,
        regions: new Int32Array(trace.bins).map(() => groups ? reader.number() - 1 : -1)
    };
});
