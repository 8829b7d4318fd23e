// arrows.js - lines from sends to receives, and from launches to kernels and copies
import {placeOf, Reader, trace} from 'viewer/data.js';
import {byId, count, duration, moment} from 'viewer/format.js';
import {theme} from 'viewer/palette.js';
import {xOf} from 'viewer/pane.js';
import {state} from 'viewer/state.js';

/** More than this, or more than a few that are closer, would hide the lanes. */
const MOST_DRAWN = 400, FEW = 50, LEAST_PIXELS_APART = 2;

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

/** Messages, then launches. @param {Uint8Array} shown by lane @returns {(typeof arrows)[]} */
function inView(shown) {
    /** @type {(typeof arrows)[]} */
    const kinds = [[], []];
    const {from, to} = state;
    for (const arrow of arrows) {
        const {start, end, source, target} = arrow;
        if (shown[source] | shown[target] && Math.max(start, end) >= from &&
            Math.min(start, end) <= to)
            kinds[Number(arrow.launch)].push(arrow);
    }
    return kinds;
}

/** @param {typeof arrows} some in the order of their starts @returns {boolean} */
function isLegible(some) {
    if (some.length <= FEW) return true;
    const pixels = xOf(some[some.length - 1].start) - xOf(some[0].start);
    return some.length <= Math.min(MOST_DRAWN, pixels / LEAST_PIXELS_APART);
}

/**
 * @param {CanvasRenderingContext2D} context @param {Uint8Array} shown by lane
 * @param {(lane: number, time: number, down: number) => number} yOf
 *     a place in the call at that time, from 0 at its top to 1
 */
export function drawArrows(context, shown, yOf) {
    const kinds = state.arrows ? inView(shown) : [];
    const legible = kinds.filter(isLegible).flat();
    const hidden = kinds.reduce((sum, {length}) => sum + length, -legible.length);
    drawn = legible.map(arrow => {
        const {launch, source, target, start, end} = arrow;
        const x = xOf(start), y = yOf(source, start, launch ? 0.8 : 0.5);
        return {arrow, x, y, dx: xOf(end) - x, dy: yOf(target, end, launch ? 0.05 : 0.5) - y};
    });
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
