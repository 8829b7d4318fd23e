// describe.js - all that the page knows of a slice or a cell
import {binOf, binStart, firstAfter, placeOf, trace} from 'viewer/data.js';
import {cellsOf, fieldsOf, slicesOf} from 'viewer/events.js';
import {duration, interval, moment, shortName} from 'viewer/format.js';
import {colourOf} from 'viewer/palette.js';
import {nsPerPixel} from 'viewer/pane.js';

/** @typedef {import('viewer/tooltip.js').Tip} Tip */

/**
 * The row's slice at a time, or one within two pixels of it, or -1.
 * @param {import('viewer/events.js').Row} row @param {number} time @returns {number}
 */
export function sliceNear({starts, ends, slices}, time) {
    const next = firstAfter(ends, time), reach = 2 * nsPerPixel();
    const ahead = (starts[next] ?? Infinity) - time, behind = time - (ends[next - 1] ?? -Infinity);
    return Math.min(ahead, behind) > reach ? -1 : slices[ahead <= behind ? next : next - 1];
}

/** @param {number} lane @returns {[string, string][]} */
function whereFields(lane) {
    const {node} = trace.ranks[trace.lanes[lane].rank];
    return [['where', placeOf(lane) + (node ? `, on ${node}` : '')]];
}

/** @param {number} lane @param {number} slice @returns {Tip} */
export function describeSlice(lane, slice) {
    const all = slicesOf(lane), region = all.region[slice], {name, group} = trace.regions[region];
    /** @type {[string, string][]} */
    const fields = [
        ['group', trace.groups[group]],
        ...whereFields(lane),
        ['start', moment(all.start[slice], 1)],
        ['end', moment(all.end[slice], 1)],
        ['duration', duration(all.end[slice] - all.start[slice])],
    ];
    const outer = all.rows[all.depth[slice] - 1];
    const parent = outer?.slices[firstAfter(outer.slices, slice)];
    if (parent !== undefined) fields.push(['inside', shortName(all.region[parent])]);
    return {title: name, colour: colourOf(region), fields: fields.concat(fieldsOf(all, slice))};
}

/** @param {number} lane @param {number} time @returns {Tip} */
export function describeCell(lane, time) {
    const {shares, regions} = cellsOf(lane), bin = binOf(time), fields = whereFields(lane);
    fields.push(['bin', interval(binStart(bin), binStart(bin + 1))]);
    if (regions[bin] >= 0) fields.push(['most time in', shortName(regions[bin])]);
    for (const [group, share] of shares)
        if (share[bin])
            fields.push(
                [trace.groups[group], `about ${Math.round(100 * share[bin] / trace.fullShare)}%`]);
    return {title: `${duration(trace.width)}, aggregated`, fields};
}
