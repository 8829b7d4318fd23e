// palette.js - the theme's colours, and which of them each region gets
import {trace} from 'viewer/data.js';
import {element} from 'viewer/format.js';
import {state, watch} from 'viewer/state.js';

/** A group's regions take turns at these, so that neighbours differ. */
const LIGHTENINGS = [0, 0.22, -0.12];
export const SHADES = LIGHTENINGS.length;

/** The paint for what the search does not match. Those before it are the groups' shades. */
export const DIMMED = trace.groups.length * SHADES;

/** @typedef {[number, number, number]} Rgb */

export const theme = {
    card: '',
    track: '',
    line: '',
    text: '',
    faint: '',
    accent: '',
    alarm: '',
    font: ''
};

/** @type {Rgb[]} */
export const paints = [];

const turns = trace.groups.map(() => 0);
const ownPaint = trace.regions.map(({group}) => group * SHADES + turns[group]++ % SHADES);

/** By region, under the present search. */
export const paintOf = Uint8Array.from(ownPaint);

/** @param {string} hex @returns {Rgb} */
export function rgb(hex) {
    const value = parseInt(hex.slice(1), 16);
    return [value >> 16, value >> 8 & 255, value & 255];
}

/** @param {number} region @returns {string} */
export function colourOf(region) {
    return `rgb(${paints[ownPaint[region]]})`;
}

/** The colour of text on a paint. @param {number} paint @returns {string} */
export function inkOn(paint) {
    const [red, green, blue] = paints[paint];
    return 0.3 * red + 0.59 * green + 0.11 * blue > 140 ? '#10151c' : '#ffffff';
}

/** @param {string} colour @returns {HTMLElement} */
export function swatch(colour) {
    const made = element('span', 'swatch');
    made.style.background = colour;
    return made;
}

watch(['theme'], () => {
    document.documentElement.dataset.theme = state.theme;
    const style = getComputedStyle(document.documentElement);
    /** @param {string} name */
    const value = name => style.getPropertyValue(`--${name}`).trim();
    Object.assign(theme, Object.fromEntries(Object.keys(theme).map(name => [name, value(name)])));
    for (let paint = 0; paint < DIMMED; paint++) {
        const by = LIGHTENINGS[paint % SHADES],
              base = rgb(value(`group${Math.floor(paint / SHADES)}`));
        paints[paint] =
            /** @type {Rgb} */ (base.map(c => Math.round(c + by * (by > 0 ? 255 - c : c))));
    }
    paints[DIMMED] = rgb(value('dimmed'));
});

/** The number that a search for a rank asks for, or -1. @returns {number} */
export function searchedRank() {
    return Number(/^rank (\d+)$/i.exec(state.search)?.[1] ?? -1);
}

watch(['search'], () => {
    const part = searchedRank() < 0 ? state.search.toLowerCase() : '';
    trace.regions.forEach(({name}, region) => {
        paintOf[region] = !part || name.toLowerCase().includes(part) ? ownPaint[region] : DIMMED;
    });
});
