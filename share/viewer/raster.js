// raster.js - paints lanes pixel by pixel, since far more events than pixels may be in view
import {binOf, firstAfter, reduced, trace} from 'viewer/data.js';
import {cellsOf} from 'viewer/events.js';
import {DIMMED, paintOf, paints, rgb, SHADES, theme} from 'viewer/palette.js';
import {GUTTER, nsPerPixel, plotWidth, timeAt} from 'viewer/pane.js';
import {state} from 'viewer/state.js';

/** A lane that has both shows its slices once a bin is this many pixels wide. */
const SLICES_FROM_PIXELS = 8;
/** Rows below this height mix their colours; taller ones stack them. */
const STACKED_FROM_PIXELS = 8;
/** What a column holds. Only the edges of wide events are mixed in a tall row, to look smooth. */
const EDGES = 1, NARROW = 2;

/**
 * The part of the view in which a lane shows slices, not cells.
 * @param {number} index @returns {[number, number]}
 */
export function exactPart(index) {
    const lane = trace.lanes[index];
    const from = Math.max(lane.from, state.from), to = Math.min(lane.to, state.to);
    const near = !reduced || trace.width >= SLICES_FROM_PIXELS * nsPerPixel();
    return near && from < to ? [from, to] : [0, 0];
}

/** @param {number} red @param {number} green @param {number} blue @returns {number} */
function pixel(red, green, blue) {
    return 255 << 24 | blue << 16 | green << 8 | red;
}

export class Raster {
    constructor() {
        this.canvas = document.createElement('canvas');
        this.image = new ImageData(1, 1);
        this.pixels = new Int32Array(0);
        this.line = new Int32Array(0);
        /** The bin at each column's left edge. */
        this.bins = new Uint32Array(0);
        /** For the row being made: how much of each column each paint has, and what it holds. */
        this.shares = new Float32Array(0);
        this.holds = new Uint8Array(0);
        /** @type {Set<number>} */
        this.used = new Set();
    }

    /** @param {number} height */
    begin(height) {
        const width = plotWidth();
        height = Math.max(1, height);
        if (this.image.width !== width || this.image.height !== height) {
            Object.assign(this.canvas, {width, height});
            this.image = new ImageData(width, height);
            this.pixels = new Int32Array(this.image.data.buffer);
            this.shares = new Float32Array((DIMMED + 1) * width);
            this.holds = new Uint8Array(width);
            this.line = new Int32Array(width);
        }
        this.bins = new Uint32Array(width + 1).map((_, x) => binOf(timeAt(GUTTER + x)));
        this.pixels.fill(0);
    }

    /**
     * @param {import('viewer/events.js').Row} row @param {Uint32Array} regions by slice
     * @param {number} from @param {number} to
     */
    addRow({starts, ends, slices}, regions, from, to) {
        const {shares, holds} = this, {width} = this.image, scale = 1 / nsPerPixel();
        const seen = new Uint8Array(DIMMED + 1), last = width - 1e-6;
        for (let i = firstAfter(ends, from - 1e-3); i < starts.length && starts[i] <= to; i++) {
            const left = Math.min(last, (Math.max(starts[i], from) - state.from) * scale);
            let right = Math.min(last, (Math.min(ends[i], to) - state.from) * scale);
            // A hairline parts a wide event from the next.
            right = right - left > 8 && ends[i] < to ? right - 0.6 : Math.max(right, left + 1e-7);
            const paint = paintOf[regions[slices[i]]];
            seen[paint] = 1;
            for (let x = Math.floor(left); x < right; x++) {
                shares[paint * width + x] += Math.min(right, x + 1) - Math.max(left, x);
                holds[x] |= right - left < 1 ? NARROW : EDGES;
            }
        }
        seen.forEach((is, paint) => is && this.used.add(paint));
    }

    /**
     * Adds a lane's cells, but for those between `from` and `to`.
     * @param {number} lane @param {number} from @param {number} to
     */
    addCells(lane, from, to) {
        const {shares, holds, bins} = this, {width} = this.image, cells = cellsOf(lane);
        const [left, right] =
            [from, to].map(time => Math.round((time - state.from) / nsPerPixel()));
        const dimmed = cells.regions.map(region => Number(paintOf[region] === DIMMED));
        if (dimmed.includes(1)) this.used.add(DIMMED);
        for (const [group, share] of cells.shares) {
            this.used.add(group * SHADES);
            for (let x = 0; x < width; x++) {
                if (x >= left && x < right) continue;
                const first = bins[x], end = Math.max(first + 1, bins[x + 1]);
                const scale = 1 / (trace.fullShare * (end - first));
                for (let bin = first; bin < end; bin++)
                    shares[(dimmed[bin] ? DIMMED : group * SHADES) * width + x] +=
                        share[bin] * scale;
                holds[x] = NARROW;
            }
        }
    }

    /**
     * Mixes each column's paints into `line`. @param {number[]} used @param {number} below holds
     */
    mix(used, below) {
        const {shares, holds, line} = this, {width} = this.image, [r, g, b] = rgb(theme.track);
        const colours = used.map(paint => paints[paint]);
        line.fill(pixel(r, g, b));
        for (let x = 0; x < width; x++) {
            if (!holds[x] || holds[x] >= below) continue;
            let red = 0, green = 0, blue = 0, sum = 0;
            for (let i = 0; i < used.length; i++) {
                const share = shares[used[i] * width + x], colour = colours[i];
                red += share * (colour[0] - r);
                green += share * (colour[1] - g);
                blue += share * (colour[2] - b);
                sum += share;
            }
            const gain = 1 / Math.max(1, sum);
            line[x] = pixel(r + red * gain, g + green * gain, b + blue * gain);
        }
    }

    /** @param {number[]} used @param {number} top @param {number} height */
    stack(used, top, height) {
        const {shares, holds, pixels} = this, {width} = this.image;
        const solid = used.map(paint => pixel(...paints[paint])), first = Math.max(0, top);
        // The shortest event stays visible.
        const least = Math.ceil(height / 8);
        for (let x = 0; x < width; x++) {
            let sum = 0, y = Math.min(this.image.height, top + height);
            for (let i = 0; holds[x] >= NARROW && i < used.length; i++) {
                const share = shares[used[i] * width + x], colour = solid[i];
                if (!share) continue;
                sum += share;
                const upper =
                    Math.max(first, top + height - Math.max(least, sum * height + 0.5 | 0));
                while (y > upper) pixels[--y * width + x] = colour;
            }
        }
    }

    /** Paints what was added, and forgets it. @param {number} top @param {number} height */
    paint(top, height) {
        const {width} = this.image, used = [...this.used].sort((a, b) => a - b);
        const tall = height >= STACKED_FROM_PIXELS, end = Math.min(this.image.height, top + height);
        this.mix(used, tall ? NARROW : Infinity);
        for (let y = Math.max(0, top); y < end; y++) this.pixels.set(this.line, y * width);
        if (tall) this.stack(used, top, height);
        for (const paint of used) this.shares.fill(0, paint * width, (paint + 1) * width);
        this.holds.fill(0);
        this.used.clear();
    }

    /** @param {CanvasRenderingContext2D} context */
    end(context) {
        this.canvas.getContext('2d')?.putImageData(this.image, 0, 0);
        context.drawImage(this.canvas, GUTTER, 0);
    }
}
