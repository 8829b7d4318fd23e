// summary.js - calls and time by region, in the selection or in the whole page
import {binStart, firstAfter, Reader, remembered, trace} from 'viewer/data.js';
import {slicesOf} from 'viewer/events.js';
import {byId, count, cut, duration, element, interval, quantity, shortName} from 'viewer/format.js';
import {colourOf, DIMMED, paintOf} from 'viewer/palette.js';
import {change, state, watch} from 'viewer/state.js';

const MOST_LISTED = 100;

/** @typedef {{region: number, calls: number, total: number, self: number}} Totals */

/** Rows of bin, region, calls that start in it, calls that reach into it, total and self. */
const profileAt = remembered((/** @type {number} */ at) => new Reader(at).table(6));

/** @param {Totals[]} totals @param {Float64Array} rows @param {number} from @param {number} to */
function addBins(totals, rows, from, to) {
    for (let i = 0; i < rows.length; i += 6) {
        if (binStart(rows[i]) < from || binStart(rows[i]) >= to) continue;
        const sums = totals[rows[i + 1]];
        sums.calls += rows[i + 2] + (binStart(rows[i]) === from ? rows[i + 3] : 0);
        sums.total += rows[i + 4];
        sums.self += rows[i + 5];
    }
}

/**
 * As in the report, a call counts if it meets the interval, and folded polls in proportion.
 * @param {Totals[]} totals @param {number} lane @param {number} from @param {number} to
 */
function addSlices(totals, lane, from, to) {
    const {start, end, region, depth, calls, inside} = slicesOf(lane);
    /** By depth, the time of the slices that the next one above them holds. @type {number[]} */
    const nested = [];
    for (let i = firstAfter(end, from - 1); i < start.length; i++) {
        if (start[i] > to) continue;
        const overlap = Math.min(end[i], to) - Math.max(start[i], from), sums = totals[region[i]];
        const time = overlap && overlap * (inside[i] / (end[i] - start[i]));
        const spread = calls[i] > 1 && end[i] > start[i];
        sums.calls += spread ? Math.round(calls[i] * overlap / (end[i] - start[i])) : calls[i];
        sums.total += time;
        sums.self += Math.max(0, time - (nested[depth[i] + 1] ?? 0));
        nested[depth[i] + 1] = 0;
        nested[depth[i]] = (nested[depth[i]] ?? 0) + time;
    }
}

/** @returns {Totals[]} */
function compute() {
    const [from, to] = state.selection ?? [trace.from, trace.to];
    const totals = trace.regions.map((_, region) => ({region, calls: 0, total: 0, self: 0}));
    if (trace.profile !== undefined) addBins(totals, profileAt(trace.profile), from, to);
    else trace.lanes.forEach((_, lane) => addSlices(totals, lane, from, to));
    return totals.filter(sums => sums.calls || sums.total);
}

/** @param {string} text @param {string} exact @returns {HTMLElement} */
function figure(text, exact) {
    return Object.assign(element('td', '', text), {title: exact});
}

/** @param {Totals} totals @param {number} share of the longest bar @returns {HTMLElement} */
function tableRow({region, calls, total, self}, share) {
    const bar = element('div', 'bar'), {name} = trace.regions[region];
    Object.assign(bar.style, {width: `${100 * share}%`, background: colourOf(region)});
    const row = element(
        'tr', '',
        Object.assign(element('td', '', shortName(region), bar), {title: cut(name, 1000)}),
        figure(calls < 1e6 ? count(calls) : quantity(calls, ''), count(calls, 'call')),
        ...[total, self].map(time => figure(duration(time), `${count(time)} ns`)));
    const search = name.slice(0, 200);
    row.addEventListener('click', () => change({search: state.search === search ? '' : search}));
    return row;
}

/** @type {Totals[]} */
let totals = [];
const sorters = [...byId('summary').querySelectorAll('button')];

watch(['selection'], () => {
    totals = compute();
    byId('scope').textContent = state.selection ? interval(...state.selection) :
        trace.to - trace.from < trace.length    ? 'whole page' :
                                                  'whole run';
    byId('scope').classList.toggle('selected', !!state.selection);
});

watch(['selection', 'search', 'sort', 'theme'], () => {
    const key = state.sort === 'calls' || state.sort === 'total' ? state.sort : 'self';
    const rows =
        totals.filter(({region}) => paintOf[region] !== DIMMED).sort((a, b) => b[key] - a[key]);
    byId('summary').querySelector('tbody')?.replaceChildren(
        ...rows.slice(0, MOST_LISTED).map(row => tableRow(row, row[key] / rows[0][key] || 0)));
    const more = rows.length - MOST_LISTED;
    byId('unlisted').textContent = more > 0 ? `and ${count(more)} more: search to list them` :
        rows.length ? '' :
                      'Nothing here.';
    for (const button of sorters) button.ariaPressed = String(button.dataset.sort === key);
});

for (const button of sorters)
    button.addEventListener('click', () => change({sort: button.dataset.sort}));
