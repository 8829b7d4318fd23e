// arrows.js - lines from sends to receives, and from launches to kernels and copies
import {placeOf, Reader, trace} from 'viewer/data.js';
import {byId, count, duration, moment} from 'viewer/format.js';
import {theme} from 'viewer/palette.js';
import {xOf} from 'viewer/pane.js';
import {state} from 'viewer/state.js';

/** More than this would hide the lanes. */
const MOST_DRAWN = 400;

const reader = new Reader(trace.arrows);
let start = 0;
const arrows = Array.from({length: reader.number()}, () => {
    const launch = reader.number() === 1, source = reader.number(), target = reader.number();
    const bytes = reader.number(), tag = reader.number();
    start += reader.number();
    return {launch, source, target, bytes, tag, start, end: start + reader.signed()};
});

/** @type {{arrow: typeof arrows[0], x: number, y: number, dx: number, dy: number}[]} */
let drawn = [];

/**
 * @param {CanvasRenderingContext2D} context
 * @param {(lane: number, time: number) => number} yOf where an end is drawn
 * @param {(lane: number) => boolean} isShown
 */
export function drawArrows(context, yOf, isShown) {
    /** Messages, then launches. @type {(typeof drawn)[]} */
    const kinds = [[], []];
    const counts = [0, 0];
    for (const arrow of state.arrows ? arrows : []) {
        const {start, end, source, target} = arrow;
        if (Math.max(start, end) < state.from || Math.min(start, end) > state.to) continue;
        const kind = Number(arrow.launch);
        if (!(isShown(source) || isShown(target)) || ++counts[kind] > MOST_DRAWN) continue;
        const x = xOf(start), y = yOf(source, start);
        kinds[kind].push({arrow, x, y, dx: xOf(end) - x, dy: yOf(target, end) - y});
    }
    const hidden = counts.reduce((sum, n) => sum + (n > MOST_DRAWN ? n : 0), 0);
    drawn = kinds.filter((_, kind) => counts[kind] <= MOST_DRAWN).flat();
    byId('thinned').textContent = hidden ? `Zoom in to see ${count(hidden, 'more arrow')}` :
        drawn.length ? count(drawn.length, 'arrow') :
                       '';
    context.globalAlpha = drawn.length > 150 ? 0.4 : 0.8;
    for (const {arrow, x, y, dx, dy} of drawn) {
        const length = Math.hypot(dx, dy) || 1, ux = dx / length, uy = dy / length;
        context.strokeStyle = context.fillStyle = arrow.launch ? theme.faint : theme.text;
        // Dashing a line that runs far beyond the canvas is slow.
        context.setLineDash(arrow.launch && length < 5000 ? [3, 2] : []);
        context.beginPath();
        context.moveTo(x, y);
        context.lineTo(x + dx, y + dy);
        context.stroke();
        context.beginPath();
        context.moveTo(x + dx, y + dy);
        context.lineTo(x + dx - 6 * ux - 2.5 * uy, y + dy - 6 * uy + 2.5 * ux);
        context.lineTo(x + dx - 6 * ux + 2.5 * uy, y + dy - 6 * uy - 2.5 * ux);
        context.fill();
    }
}

/** @param {number} px @param {number} py @returns {import('viewer/tooltip.js').Tip | null} */
export function describeArrow(px, py) {
    const arrow = drawn
                      .find(({x, y, dx, dy}) => {
                          const along = ((px - x) * dx + (py - y) * dy) / (dx * dx + dy * dy);
                          return along >= 0 && along <= 1 &&
                              Math.hypot(x + along * dx - px, y + along * dy - py) < 3;
                      })
                      ?.arrow;
    if (!arrow) return null;
    /** @type {[string, string][]} */
    const fields = [
        ['from', placeOf(arrow.source)],
        ['to', placeOf(arrow.target)],
        [arrow.launch ? 'launched' : 'sent', moment(arrow.start, 1)],
        [arrow.launch ? 'started' : 'received', moment(arrow.end, 1)],
        ['after', duration(arrow.end - arrow.start)],
    ];
    if (!arrow.launch) fields.push(['bytes', count(arrow.bytes)], ['tag', String(arrow.tag)]);
    return {title: arrow.launch ? 'Launch' : 'Message', fields};
}
