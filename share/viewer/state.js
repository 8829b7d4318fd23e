// state.js - what the user has chosen to see, and the link that keeps it
import {reduced, trace} from 'viewer/data.js';

const NARROWEST_NS = 20;

const initial = {
    from: trace.from,
    to: trace.to,
    /** @type {[number, number] | null} */
    selection: null,
    scroll: 0,
    /** The number of the rank that is singled out, or -1. */
    rank: -1,
    search: '',
    stacks: false,
    arrows: true,
    byBytes: true,
    sort: 'self',
    theme: matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light',
};

/** @typedef {typeof initial} State */

/** Read it anywhere; change it with `change`. */
export const state = {...initial};

/** @type {{keys: (keyof State)[], update: () => void}[]} */
const watchers = [];
/** @type {Set<string>} */
let changed = new Set();
let linkTimer = 0;

/**
 * Has `update` run in the next frame whenever one of `keys` changed. Earlier watchers run first.
 * @param {(keyof State)[]} keys @param {() => void} update
 */
export function watch(keys, update) {
    watchers.push({keys, update});
}

function flush() {
    const keys = changed;
    changed = new Set();
    for (const watcher of watchers)
        if (watcher.keys.some(key => keys.has(key))) watcher.update();
    document.body.classList.add('ready');
    // Browsers limit how often the address may change.
    clearTimeout(linkTimer);
    linkTimer = setTimeout(() => history.replaceState(null, '', link()), 100);
}

/** @param {Partial<State>} changes */
export function change(changes) {
    if (!changed.size) requestAnimationFrame(flush);
    Object.assign(state, changes);
    for (const key in changes) changed.add(key);
}

/** Shows an interval, as far as the page has it. @param {number} from @param {number} to */
export function show(from, to) {
    const length = Math.min(Math.max(to - from, NARROWEST_NS), trace.to - trace.from);
    from = Math.max(trace.from, Math.min((from + to - length) / 2, trace.to - length));
    change({from, to: from + length});
}

/** @param {number} factor @param {number} [time] stays where it is */
export function zoom(factor, time = (state.from + state.to) / 2) {
    factor = Math.max(factor, NARROWEST_NS / (state.to - state.from));
    show(time - (time - state.from) * factor, time + (state.to - time) * factor);
}

/** @param {number} ns */
export function pan(ns) {
    show(state.from + ns, state.to + ns);
}

/**
 * A reduced trace has exact totals for whole bins, so the selection grows to those.
 * @param {number} a @param {number} b
 */
export function select(a, b) {
    const step = reduced ? trace.width : 1;
    /** @param {number} time @param {(steps: number) => number} round */
    const snap = (time, round) => Math.max(
        trace.from, Math.min(trace.to, trace.from + round((time - trace.from) / step) * step));
    const from = snap(Math.min(a, b), Math.floor), to = snap(Math.max(a, b), Math.ceil);
    change({selection: from < to ? [from, to] : null});
}

/** @returns {string} */
export function link() {
    const address = new URL(location.href), parts = new URLSearchParams();
    for (const key of /** @type {(keyof State)[]} */ (Object.keys(state))) {
        const value = state[key];
        if (value !== initial[key])
            parts.set(key, String(typeof value === 'number' ? Math.round(value) : value));
    }
    address.hash = String(parts).replaceAll('%2C', ',');
    return address.href;
}

/** Takes the view from the address, ignoring what makes no sense. */
export function followLink() {
    const parts = new URLSearchParams(location.hash.slice(1));
    /** @type {Record<string, unknown>} */
    const given = {...initial};
    for (const [key, text] of parts) {
        const type = typeof given[key];
        if (type === 'string') given[key] = text;
        else if (type === 'boolean') given[key] = text === 'true';
        else if (type === 'number' && Number.isFinite(Number(text))) given[key] = Number(text);
    }
    change(given);
    show(state.from, state.to);
    const ends = (parts.get('selection') ?? '').split(',').map(Number);
    if (ends.length === 2 && ends.every(Number.isFinite)) select(ends[0], ends[1]);
}
