// search.js - the search box: it counts matching names, and steps through their instances
import {binStart, firstAfter, rankIndex, reduced, trace} from 'viewer/data.js';
import {cellsOf, slicesOf} from 'viewer/events.js';
import {byId, count} from 'viewer/format.js';
import {goToRank} from 'viewer/lanes.js';
import {DIMMED, paintOf, searchedRank} from 'viewer/palette.js';
import {change, show, state, watch} from 'viewer/state.js';

/** @typedef {{lane: number, start: number, end: number}} Match */

const box = /** @type {HTMLInputElement} */ (byId('search'));

/** The end of the match last shown. */
let last = -1;

/**
 * The lane's first match that ends after `time`; in a reduced lane, a bin that a match leads.
 * @param {number} lane @param {number} time @returns {Match | null}
 */
function nextIn(lane, time) {
    const {start, end, region} = slicesOf(lane);
    for (let i = firstAfter(end, time); i < end.length; i++)
        if (paintOf[region[i]] !== DIMMED) return {lane, start: start[i], end: end[i]};
    if (!reduced || end.length) return null;
    const bin = cellsOf(lane).regions.findIndex(
        (region, bin) => region >= 0 && paintOf[region] !== DIMMED && binStart(bin + 1) > time);
    return bin < 0 ? null : {lane, start: binStart(bin), end: binStart(bin + 1)};
}

/** @param {number} time @returns {Match | undefined} */
function next(time) {
    return trace.lanes.flatMap((_, lane) => nextIn(lane, time) ?? [])
        .sort((a, b) => a.end - b.end)[0];
}

export function showNextMatch() {
    if (searchedRank() >= 0) return goToRank(searchedRank());
    const match = state.search ? next(last) ?? next(-1) : undefined;
    if (!match) return;
    const margin = Math.max(match.end - match.start, 100);
    last = match.end;
    show(match.start - margin, match.end + margin);
    goToRank(trace.ranks[trace.lanes[match.lane].rank].rank);
}

watch(['search'], () => {
    const rank = searchedRank(), names = paintOf.filter(paint => paint !== DIMMED).length;
    const found = rank < 0 ? count(names, 'name') : rankIndex.has(rank) ? '' : 'no such rank';
    byId('matches').textContent = state.search && found;
    if (box.value !== state.search) box.value = state.search;
    last = -1;
});
box.addEventListener('input', () => change({search: box.value}));
// After the frame that applies what was typed.
box.addEventListener(
    'keydown', event => event.key === 'Enter' && requestAnimationFrame(showNextMatch));
