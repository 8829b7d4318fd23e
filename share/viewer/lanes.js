// lanes.js - the master timeline: every rank's threads and streams
import {describeArrow, drawArrows} from 'viewer/arrows.js';
import {blamed, firstAfter, lanesOf, rankIndex, reduced, trace} from 'viewer/data.js';
import {describeCell, describeSlice, sliceNear} from 'viewer/describe.js';
import {slicesOf} from 'viewer/events.js';
import {shortName} from 'viewer/format.js';
import {DIMMED, inkOn, paintOf, theme} from 'viewer/palette.js';
import {GUTTER, nsPerPixel, Pane, timeAt, xOf} from 'viewer/pane.js';
import {exactPart, Raster} from 'viewer/raster.js';
import {change, state, watch} from 'viewer/state.js';
import {offerTips} from 'viewer/tooltip.js';

const LANE_GAP = 3, RANK_GAP = 9, LEAST_ROW = 16, LIKED_ROW = 26, MOST_ROW = 40, NAME_X = 80;

const pane = new Pane('lanes'), raster = new Raster();

/** Where each lane starts, and after those the height of all. */
const tops = new Float64Array(trace.lanes.length + 1);
let rowHeight = LEAST_ROW, scrolled = 0;

/** @param {number} lane @returns {number} */
function rowCount(lane) {
    return state.stacks ? Math.max(1, trace.lanes[lane].depth) : 1;
}

/** @param {number} lane @returns {import('viewer/events.js').Row[]} */
function rowsOf(lane) {
    return state.stacks ? slicesOf(lane).rows : [slicesOf(lane).flat];
}

function layOut() {
    const rows = trace.lanes.reduce((sum, _, lane) => sum + rowCount(lane), 0);
    const gaps = trace.lanes.length * LANE_GAP + (trace.ranks.length + 1) * RANK_GAP;
    pane.element.style.flexBasis = `${gaps + rows * LIKED_ROW + 1}px`;
    rowHeight = Math.max(LEAST_ROW, Math.min(MOST_ROW, Math.floor((pane.height - gaps) / rows)));
    let y = 0;
    trace.lanes.forEach(({rank}, lane) => {
        tops[lane] = y += lanesOf[rank][0] === lane ? RANK_GAP - (lane ? 0 : LANE_GAP) : 0;
        y += rowCount(lane) * rowHeight + LANE_GAP;
    });
    pane.extendTo(tops[trace.lanes.length] = y + LANE_GAP);
}

/** @param {number} lane @returns {number} */
function yOf(lane) {
    return tops[lane] - scrolled;
}

/** @param {number} lane @param {number} y */
function paintLane(lane, y) {
    const [from, to] = exactPart(lane);
    for (let depth = 0; depth < rowCount(lane); depth++, y += rowHeight) {
        if (y + rowHeight < 0 || y > pane.height) continue;
        const row = from < to && rowsOf(lane)[depth];
        if (row) raster.addRow(row, slicesOf(lane).region, from, to);
        if (reduced && !depth) raster.addCells(lane, from, to);
        raster.paint(y, rowHeight - (state.stacks ? 1 : 0));
    }
}

/** @param {number} lane @param {number} top */
function nameSlices(lane, top) {
    const [from, to] = exactPart(lane), least = 36 * nsPerPixel();
    if (from === to) return;
    const {region} = slicesOf(lane);
    rowsOf(lane).forEach(({starts, ends, slices}, depth) => {
        const y = top + (depth + 0.5) * rowHeight;
        if (y < -rowHeight || y > pane.height + rowHeight) return;
        for (let i = firstAfter(ends, from); i < starts.length && starts[i] < to; i++) {
            const start = Math.max(starts[i], from), length = Math.min(ends[i], to) - start;
            if (length < least) continue;
            const paint = paintOf[region[slices[i]]], room = length / nsPerPixel() - 8;
            pane.write(
                shortName(region[slices[i]]), xOf(start) + 4, y,
                paint === DIMMED ? theme.faint : inkOn(paint), {room});
        }
    });
}

/** @param {number} lane @param {number} y @param {boolean} uppermost */
function label(lane, y, uppermost) {
    const {rank: index, name} = trace.lanes[lane], {rank} = trace.ranks[index], {context} = pane;
    const first = lanesOf[index][0] === lane, middle = y + rowHeight / 2;
    if (rank === state.rank) {
        context.fillStyle = theme.accent;
        context.fillRect(0, y - LANE_GAP, 3, rowCount(lane) * rowHeight + 2 * LANE_GAP);
    }
    if (first && lane) {
        context.fillStyle = theme.line;
        context.fillRect(0, y - (RANK_GAP + LANE_GAP) / 2, pane.width, 1);
    }
    if (first || uppermost) {
        const colour = blamed.has(rank) ? theme.alarm : theme.text;
        pane.write(`Rank ${rank}`, 12, middle, colour, {room: NAME_X - 14, bold: true});
    }
    pane.write(name, NAME_X, middle, theme.faint, {room: GUTTER - NAME_X - 6});
}

/** @param {number} lane @param {number} time @param {number} down @returns {number} */
function placeInCall(lane, time, down) {
    const depth =
        rowsOf(lane).findLastIndex(({starts, ends}) => starts[firstAfter(ends, time - 1)] <= time);
    return yOf(lane) + (Math.max(0, depth) + down) * rowHeight;
}

function draw() {
    scrolled = pane.element.scrollTop;
    const context = pane.begin(), shown = [];
    const first = Math.max(0, firstAfter(tops, scrolled) - 1);
    for (let lane = first; lane < trace.lanes.length && yOf(lane) < pane.height; lane++)
        shown.push(lane);
    raster.begin(pane.height);
    for (const lane of shown) paintLane(lane, Math.round(yOf(lane)));
    raster.end(context);
    for (const lane of shown) {
        label(lane, Math.round(yOf(lane)), lane === first);
        nameSlices(lane, Math.round(yOf(lane)));
    }
    const exact = new Uint8Array(trace.lanes.length);
    for (const lane of shown) exact[lane] = Number(exactPart(lane)[1] > 0);
    pane.inPlot(() => drawArrows(context, exact, placeInCall));
}

/** @param {number} x @param {number} y @returns {import('viewer/tooltip.js').Tip | null} */
function describe(x, y) {
    const lane = firstAfter(tops, y + scrolled) - 1, time = timeAt(x);
    const depth = Math.floor((y - yOf(lane)) / rowHeight);
    if (time > state.to) return null;
    if (!trace.lanes[lane] || depth >= rowCount(lane))
        return x < GUTTER ? null : describeArrow(x, y);
    if (x < GUTTER) {
        const {rank, node} = trace.ranks[trace.lanes[lane].rank];
        return {title: trace.lanes[lane].name, fields: [['rank', String(rank)], ['node', node]]};
    }
    const [from, to] = exactPart(lane);
    if (time < from || time > to) return describeCell(lane, time);
    const row = rowsOf(lane)[depth], slice = row ? sliceNear(row, time) : -1;
    return slice < 0 ? describeArrow(x, y) : describeSlice(lane, slice);
}

/** Singles out a rank, and scrolls it to the middle. @param {number} rank its number */
export function goToRank(rank) {
    const lanes = lanesOf[rankIndex.get(rank) ?? -1];
    if (!lanes) return;
    const top = tops[lanes[0]], height = tops[lanes[lanes.length - 1] + 1] - top;
    change({rank, scroll: Math.max(0, top - Math.max(RANK_GAP, (pane.height - height) / 2))});
}

/** @param {number} pixels */
export function scrollLanes(pixels) {
    const most = Math.max(0, tops[trace.lanes.length] - pane.height);
    change({scroll: Math.max(0, Math.min(most, state.scroll + pixels))});
}

/** The indices of the first and the last rank in view. @returns {[number, number]} */
export function ranksInView() {
    /** @param {number} y */
    const rankAt = y =>
        trace.lanes[Math.max(0, Math.min(trace.lanes.length, firstAfter(tops, y)) - 1)].rank;
    return [rankAt(state.scroll), rankAt(state.scroll + pane.height)];
}

watch(['stacks'], layOut);
watch(['scroll'], () => pane.element.scrollTop = state.scroll);
watch(['from', 'to', 'scroll', 'rank', 'search', 'stacks', 'arrows', 'theme'], draw);
pane.element.addEventListener('scroll', () => {
    if (Math.abs(pane.element.scrollTop - state.scroll) >= 1)
        change({scroll: pane.element.scrollTop});
});
pane.canvas.addEventListener('click', event => {
    const lane = trace.lanes[firstAfter(tops, pane.place(event).y + scrolled) - 1];
    if (lane) change({rank: trace.ranks[lane.rank].rank});
});
offerTips(pane, describe);
