// overview.js - all ranks at once: their threads, and below those their streams. A band that stands
// for several ranks shows the most unusual of them, where a mean would hide it.
import {blamed, lanesOf, reduced, trace} from 'viewer/data.js';
import {describeCell, describeSlice, sliceNear} from 'viewer/describe.js';
import {slicesOf} from 'viewer/events.js';
import {count} from 'viewer/format.js';
import {goToRank, ranksInView} from 'viewer/lanes.js';
import {theme} from 'viewer/palette.js';
import {GUTTER, Pane, timeAt} from 'viewer/pane.js';
import {Raster} from 'viewer/raster.js';
import {state, watch} from 'viewer/state.js';
import {hideTip, offerTips} from 'viewer/tooltip.js';

const FROM_RANKS = 9, MOST_ROWS = 64, ROW = 2, GAP = 6;
/** A rank stands out if a finding blames it, or if it is so many times odder than the median. */
const ODD_FACTOR = 3, MOST_TALL = 3, TALL_ROW = 13;

/** @template T @param {T[]} items @param {(item: T) => number} worth @returns {T[]} */
function bestFirst(items, worth) {
    return [...items].sort((a, b) => worth(b) - worth(a));
}

/** @param {import('viewer/data.js').Rank} rank @returns {number} */
function interest({rank, oddness}) {
    return oddness + (blamed.has(rank) ? 1e9 : 0);
}

const kinds = [false, true].filter(gpu => trace.lanes.some(lane => lane.gpu === gpu));
const perBand = Math.ceil(trace.ranks.length * kinds.length / MOST_ROWS);

const bands = Array.from({length: Math.ceil(trace.ranks.length / perBand)}, (_, band) => {
    const members = trace.ranks.slice(band * perBand, (band + 1) * perBand);
    const [rank] = bestFirst(members, interest);
    return {members, rank, lanes: lanesOf[band * perBand + members.indexOf(rank)]};
});
const ordered = bestFirst(bands, band => interest(band.rank));
const usual = ordered[ordered.length >> 1].rank.oddness;
const tall = ordered.slice(0, MOST_TALL).filter(band => interest(band.rank) > ODD_FACTOR * usual);

let height = 0;
/** Each band's busiest thread, then each band's busiest stream. */
const rows = kinds.flatMap(gpu => bands.map((band, index) => {
    const own = band.lanes.filter(lane => trace.lanes[lane].gpu === gpu),
          isTall = tall.includes(band);
    const top = height + (index ? 0 : GAP) + Number(isTall);
    const size = isTall ? TALL_ROW : Math.max(ROW, Math.floor(48 / bands.length));
    height = top + size + Number(isTall);
    return {
        band,
        index,
        gpu,
        isTall,
        top,
        size,
        lane: bestFirst(own, lane => trace.lanes[lane].busy)[0] ?? -1
    };
}));

const pane = new Pane('overview'), raster = new Raster();

function paintRows() {
    raster.begin(pane.height);
    for (const {lane, top, size} of rows) {
        if (lane >= 0 && reduced) raster.addCells(lane, 0, 0);
        else if (lane >= 0)
            raster.addRow(slicesOf(lane).flat, slicesOf(lane).region, state.from, state.to);
        raster.paint(top, size);
    }
}

function draw() {
    const context = pane.begin(),
          [first, last] = ranksInView().map(rank => Math.floor(rank / perBand));
    raster.end(context);
    for (const {band: {rank: {rank}}, index, gpu, isTall, top, size} of rows) {
        context.fillStyle = theme.accent;
        if (index >= first && index <= last) context.fillRect(0, top, 3, size);
        if (isTall)
            pane.write(
                `Rank ${rank}`, GUTTER - 6, top + size / 2,
                blamed.has(rank) ? theme.alarm : theme.text, {align: 'right', bold: true});
        if (index) continue;
        pane.write(gpu ? 'All GPUs' : 'All hosts', 12, top + 7, theme.text, {bold: true});
        if (perBand > 1) pane.write(`oddest in ${count(perBand)}`, 12, top + 22, theme.faint);
    }
}

/** @param {number} y */
function rowAt(y) {
    return rows.find(({top, size}) => y >= top && y < top + size);
}

/** @param {number} x @param {number} y @returns {import('viewer/tooltip.js').Tip | null} */
function describe(x, y) {
    const row = rowAt(y), time = timeAt(x);
    if (!row) return null;
    const {lane, band: {rank, members}} = row;
    /** @type {import('viewer/tooltip.js').Tip} */
    let tip = {title: `Rank ${rank.rank}`, fields: []};
    if (lane >= 0 && x >= GUTTER) {
        const slice = reduced ? -1 : sliceNear(slicesOf(lane).flat, time);
        tip = reduced ? describeCell(lane, time) : slice < 0 ? tip : describeSlice(lane, slice);
    }
    if (members.length > 1)
        tip.fields.unshift(
            ['the oddest of', `ranks ${members[0].rank} to ${members.at(-1)?.rank}`]);
    return tip;
}

pane.element.hidden = trace.ranks.length < FROM_RANKS;
pane.element.style.height = `${height + GAP + 1}px`;
if (!pane.element.hidden) {
    watch(['from', 'to', 'search', 'theme'], paintRows);
    watch(['from', 'to', 'search', 'theme', 'scroll', 'stacks'], draw);
}
offerTips(pane, describe);
pane.canvas.addEventListener('click', event => {
    hideTip(true);
    goToRank(rowAt(pane.place(event).y)?.band.rank.rank ?? -1);
});
