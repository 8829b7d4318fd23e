// matrix.js - who sent how much to whom, in the selection or in the whole page
import {Reader, remembered, trace} from 'viewer/data.js';
import {byId, bytes, count} from 'viewer/format.js';
import {theme} from 'viewer/palette.js';
import {Pane} from 'viewer/pane.js';
import {change, state, watch} from 'viewer/state.js';
import {offerTips} from 'viewer/tooltip.js';

const MOST_CELLS = 64, LEFT = 50, TOP = 24;

/**
 * Rows of bin, sender, receiver, messages and bytes. Ranks are shifted right by the table's shift.
 */
const rowsAt = remembered((/** @type {number} */ at) => new Reader(at).table(5));

let lowest = trace.ranks[0].rank, highest = trace.ranks[trace.ranks.length - 1].rank;
rowsAt(trace.traffic.at).forEach((value, i) => {
    if (i % 5 !== 1 && i % 5 !== 2) return;
    lowest = Math.min(lowest, value << trace.traffic.shift);
    highest = Math.max(highest, value << trace.traffic.shift);
});

const pane = new Pane('matrix');

function compute() {
    const table = state.selection ? trace.timedTraffic : trace.traffic, rows = rowsAt(table.at);
    const [from, to] = state.selection ?? [trace.from, trace.to];
    let shift = table.shift;
    while ((highest >> shift) - (lowest >> shift) >= MOST_CELLS) shift++;
    const first = lowest >> shift, side = (highest >> shift) - first + 1;
    const messages = new Float64Array(side * side), sizes = new Float64Array(side * side);
    for (let i = 0; i < rows.length; i += 5) {
        const time = trace.from + rows[i] * table.width;
        if (time < from || (time >= to && to < trace.to)) continue;
        const cell = ((rows[i + 1] >> (shift - table.shift)) - first) * side +
            (rows[i + 2] >> (shift - table.shift)) - first;
        messages[cell] += rows[i + 3];
        sizes[cell] += rows[i + 4];
    }
    return {shift, first, side, messages, sizes};
}

let matrix = compute();

/** @returns {number} */
function cellSize() {
    return Math.min(pane.height - TOP - 10, pane.width - LEFT - 80) / Math.max(3, matrix.side);
}

/** @param {number} share @returns {string} */
function shade(share) {
    return theme.accent + Math.round(50 + 205 * share).toString(16);
}

function draw() {
    const context = pane.begin(), {side, first, shift} = matrix, size = cellSize(),
          full = size * side;
    const values = state.byBytes ? matrix.sizes : matrix.messages, most = Math.max(...values);
    const format = state.byBytes ? bytes : count, gap = size > 8 ? 1 : 0;
    /** @param {number} index */
    const edge = index => Math.round(index * size);
    values.forEach((value, cell) => {
        const column = cell % side, row = Math.floor(cell / side);
        context.fillStyle = matrix.messages[cell] ? shade(value / (most || 1)) : theme.track;
        context.fillRect(
            LEFT + edge(column), TOP + edge(row), edge(column + 1) - edge(column) - gap,
            edge(row + 1) - edge(row) - gap);
    });
    for (let i = 0; i < side; i += 2 ** Math.max(0, Math.ceil(Math.log2(34 / size)))) {
        const rank = String((first + i) << shift), middle = (i + 0.5) * size;
        pane.write(rank, LEFT + middle, TOP - 10, theme.faint, {align: 'center'});
        pane.write(rank, LEFT - 6, TOP + middle, theme.faint, {align: 'right'});
    }
    const x = LEFT + full + 14;
    pane.write('→ receiver', x, TOP - 10, theme.faint);
    pane.write('↓ sender', x, TOP + 6, theme.faint);
    if (shift) pane.write(`${1 << shift} per cell`, x, TOP + 22, theme.faint);
    if (!most) return;
    const top = TOP + Math.max(full, 120) - 80,
          scale = context.createLinearGradient(0, top, 0, top + 80);
    [1, 0].forEach((share, stop) => scale.addColorStop(stop, shade(share)));
    context.fillStyle = scale;
    context.fillRect(x, top, 8, 80);
    pane.write(format(most), x + 13, top + 5, theme.faint);
    pane.write('0', x + 13, top + 75, theme.faint);
}

/** @param {number} x @param {number} y @returns {import('viewer/tooltip.js').Tip | null} */
function describe(x, y) {
    const {side, first, shift} = matrix;
    const [row, column] = [y - TOP, x - LEFT].map(pixels => Math.floor(pixels / cellSize()));
    if (Math.min(row, column) < 0 || Math.max(row, column) >= side) return null;
    /** @param {number} i */
    const ranks = i => shift ?
        `ranks ${(first + i) << shift}–${Math.min(highest, ((first + i + 1) << shift) - 1)}` :
        `rank ${first + i}`;
    const messages = matrix.messages[row * side + column], size = matrix.sizes[row * side + column];
    return {
        title: `From ${ranks(row)} to ${ranks(column)}`,
        fields: [['messages', count(messages)], ['bytes', count(size)]],
    };
}

watch(['selection'], () => {
    matrix = compute();
    const [messages, size] =
        [matrix.messages, matrix.sizes].map(all => all.reduce((a, b) => a + b));
    byId('traffic').textContent = `${count(messages, 'message')}, ${bytes(size)}`;
    byId('traffic').title = count(size, 'byte');
});
watch(['selection', 'byBytes', 'theme'], draw);
watch(['byBytes'], () => byId('measure').textContent = state.byBytes ? 'Bytes' : 'Messages');
byId('measure').addEventListener('click', () => change({byBytes: !state.byBytes}));
pane.element.hidden = byId('measure').hidden = !rowsAt(trace.traffic.at).length;
offerTips(pane, describe);
