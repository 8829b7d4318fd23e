// counters.js - each counter's range and mean over all ranks, and the singled-out rank's own values
import {binOf, firstAfter, Reader, remembered, trace} from 'viewer/data.js';
import {moment, quantity} from 'viewer/format.js';
import {theme} from 'viewer/palette.js';
import {GUTTER, nsPerPixel, Pane, plotWidth, timeAt} from 'viewer/pane.js';
import {state, watch} from 'viewer/state.js';
import {offerTips} from 'viewer/tooltip.js';

const HEIGHT = 46, PADDING = 6;

/**
 * @typedef {import('viewer/data.js').Counter} Counter
 * @typedef {{low: number, mean: number, high: number, lowFrom: number, highFrom: number}} Spread
 */

const pane = new Pane('counters');

/** @param {Counter} counter @returns {number} */
function place({name, order}) {
    return /gpu|device/i.test(name) ? order : order + 2 ** 32;
}

/** Those of GPUs come first. */
const counters = [...trace.counters].sort((a, b) => place(a) - place(b));

/** @param {number} origin @returns {string} */
function placeOf(origin) {
    return `rank ${trace.origins[origin].join(', ')}`;
}

const samplesAt = remembered((/** @type {number} */ at) => {
    const reader = new Reader(at), count = reader.number();
    const [starts, ends, values] = [0, 1, 2].map(() => new Float64Array(count));
    for (let i = 0, end = 0; i < count; i++) {
        starts[i] = end + reader.number();
        ends[i] = end = starts[i] + reader.number();
        values[i] = reader.real();
    }
    return {starts, ends, values};
});

const envelopeAt = remembered((/** @type {number} */ at) => {
    const reader = new Reader(at);
    return Array.from({length: trace.bins}, () => {
        const low = reader.real(), mean = reader.real(), high = reader.real();
        return {low, mean, high, lowFrom: reader.number(), highFrom: reader.number()};
    });
});

/**
 * For each column of pixels; the mean is NaN where nothing was measured.
 * @param {Counter['series']} series @returns {Spread[]}
 */
function spreadOfSamples(series) {
    const width = plotWidth(), scale = 1 / nsPerPixel();
    const columns = Array.from({length: width}, () => {
        return {
            low: Infinity,
            mean: NaN,
            high: -Infinity,
            lowFrom: 0,
            highFrom: 0,
            sum: 0,
            weight: 0
        };
    });
    for (const {origin, at} of series) {
        const {starts, ends, values} = samplesAt(at);
        for (let i = firstAfter(ends, state.from - 1); i < starts.length && starts[i] < state.to;
             i++) {
            const left = Math.max(0, (starts[i] - state.from) * scale), value = values[i];
            const right = Math.min(width, Math.max(left + 1e-6, (ends[i] - state.from) * scale));
            for (let x = Math.floor(left); x < right; x++) {
                const column = columns[x], weight = Math.min(right, x + 1) - Math.max(left, x);
                if (value < column.low) column.low = value, column.lowFrom = origin;
                if (value > column.high) column.high = value, column.highFrom = origin;
                column.mean = (column.sum += weight * value) / (column.weight += weight);
            }
        }
    }
    return columns;
}

/** @param {Counter} counter @returns {Spread[]} */
function spreadOf({series, envelope}) {
    if (envelope === undefined) return spreadOfSamples(series);
    const bins = envelopeAt(envelope);
    return Array.from({length: plotWidth()}, (_, x) => {
        const first = binOf(timeAt(GUTTER + x)), end = binOf(timeAt(GUTTER + x + 1));
        const some = bins.slice(first, Math.max(first + 1, end)).filter(bin => !isNaN(bin.mean));
        const all = {...some[0] ?? bins[first]};
        for (const {low, high, lowFrom, highFrom} of some) {
            if (low < all.low) Object.assign(all, {low, lowFrom});
            if (high > all.high) Object.assign(all, {high, highFrom});
        }
        all.mean = some.reduce((sum, bin) => sum + bin.mean, 0) / some.length;
        return all;
    });
}

/** @param {Counter} counter @returns {Counter['series']} */
function ownSeries({series}) {
    return series.filter(({origin}) => trace.origins[origin][0] === state.rank);
}

/** @param {Spread[]} columns @param {(value: number) => number} yOf @param {string} colour */
function drawMean(columns, yOf, colour) {
    const {context} = pane;
    context.beginPath();
    columns.forEach(({mean}, x) => {
        const before = columns[x - 1]?.mean ?? NaN, after = columns[x + 1]?.mean;
        if (isNaN(mean) || (mean === before && mean === after)) return;
        if (isNaN(before)) context.moveTo(GUTTER + x, yOf(mean));
        context.lineTo(GUTTER + x + 1, yOf(mean));
    });
    Object.assign(context, {strokeStyle: colour, lineWidth: 1.25, lineJoin: 'bevel'});
    context.stroke();
}

/** @param {Counter} counter @param {number} top */
function drawCounter(counter, top) {
    const {context} = pane, columns = spreadOf(counter),
          known = columns.filter(c => !isNaN(c.mean));
    const low = Math.min(0, ...known.map(c => c.low)),
          high = Math.max(low, ...known.map(c => c.high));
    /** @param {number} value */
    const yOf = value =>
        top + HEIGHT - PADDING - (HEIGHT - 2 * PADDING) * (value - low) / (high - low || 1);
    context.fillStyle = theme.line;
    context.fillRect(0, top + HEIGHT, pane.width, 1);
    context.fillStyle = `${theme.accent}38`;
    columns.forEach((column, x) => {
        if (!isNaN(column.mean))
            context.fillRect(GUTTER + x, yOf(column.high), 1, yOf(column.low) - yOf(column.high));
    });
    drawMean(columns, yOf, theme.accent);
    for (const series of ownSeries(counter)) drawMean(spreadOfSamples([series]), yOf, theme.alarm);
    const room = GUTTER - 18;
    pane.write(counter.name, 12, top + 16, theme.text, {room, bold: true});
    pane.write(
        known.length ?
            `${low ? quantity(low, counter.unit) : 0} to ${quantity(high, counter.unit)}` :
            'no values here',
        12, top + 31, theme.faint, {room});
}

function draw() {
    pane.begin();
    counters.forEach((counter, index) => {
        const top = index * HEIGHT - pane.element.scrollTop;
        if (top > -HEIGHT && top < pane.height) drawCounter(counter, top);
    });
}

/** @param {number} x @param {number} y @returns {import('viewer/tooltip.js').Tip | null} */
function describe(x, y) {
    const counter = counters[Math.floor((y + pane.element.scrollTop) / HEIGHT)];
    if (!counter) return null;
    const column = Math.floor(x - GUTTER), all = spreadOf(counter)[column], {name, unit} = counter;
    if (!all || isNaN(all.mean)) return {title: name, fields: []};
    /** @type {[string, string][]} */
    const fields = [
        ['time', moment(timeAt(x), nsPerPixel())],
        ['highest', `${quantity(all.high, unit)} (${placeOf(all.highFrom)})`],
        ['mean', quantity(all.mean, unit)],
        ['lowest', `${quantity(all.low, unit)} (${placeOf(all.lowFrom)})`],
    ];
    for (const series of ownSeries(counter)) {
        const {mean} = spreadOfSamples([series])[column];
        if (!isNaN(mean)) fields.push([placeOf(series.origin), quantity(mean, unit)]);
    }
    return {title: name, fields};
}

pane.element.hidden = !counters.length;
pane.element.style.maxHeight = `${counters.length * HEIGHT + 1}px`;
pane.extendTo(counters.length * HEIGHT);
pane.element.addEventListener('scroll', draw);
watch(['from', 'to', 'rank', 'theme'], draw);
offerTips(pane, describe);
