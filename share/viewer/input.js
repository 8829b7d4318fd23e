// input.js - the mouse, the keys and the buttons
import {trace} from 'viewer/data.js';
import {byId, definitions} from 'viewer/format.js';
import {scrollLanes} from 'viewer/lanes.js';
import {GUTTER, nsPerPixel, timeAt} from 'viewer/pane.js';
import {showNextMatch} from 'viewer/search.js';
import {change, link, pan, select, show, state, watch, zoom} from 'viewer/state.js';
import {hideTip} from 'viewer/tooltip.js';

const plots = byId('plots'), help = /** @type {HTMLDialogElement} */ (byId('keys'));

/** @type {[string, string][]} */
const gestures = [
    ['Wheel', 'zoom at the pointer; over the labels, scroll'],
    ['Drag', 'move the view'],
    ['Shift and drag, or drag on the axis', 'select an interval'],
    ['Click', 'single out a rank, and pin the details'],
];

/** @type {{keys: string[], button?: string, does: string, run: () => void}[]} */
const commands = [
    {keys: ['w', '+', '='], does: 'zoom in', run: () => zoom(2 / 3)},
    {keys: ['s', '-'], does: 'zoom out', run: () => zoom(3 / 2)},
    {keys: ['a', 'ArrowLeft'], does: 'earlier', run: () => pan((state.from - state.to) / 8)},
    {keys: ['d', 'ArrowRight'], does: 'later', run: () => pan((state.to - state.from) / 8)},
    {keys: ['ArrowUp'], does: 'scroll up', run: () => scrollLanes(-60)},
    {keys: ['ArrowDown'], does: 'scroll down', run: () => scrollLanes(60)},
    {keys: ['0'], button: 'reset', does: 'show everything', run: () => show(trace.from, trace.to)},
    {
        keys: ['f'],
        does: 'zoom to the selection',
        run: () => state.selection && show(...state.selection)
    },
    {keys: ['v'], does: 'select what is in view', run: () => select(state.from, state.to)},
    {keys: ['/'], does: 'search', run: () => byId('search').focus()},
    {keys: ['n'], does: 'next match', run: showNextMatch},
    {keys: ['Escape'], does: 'clear the selection and the search', run: clear},
    {
        keys: ['c'],
        button: 'stacks',
        does: 'call stacks',
        run: () => change({stacks: !state.stacks})
    },
    {keys: ['m'], button: 'arrows', does: 'arrows', run: () => change({arrows: !state.arrows})},
    {keys: ['t'], button: 'theme', does: 'light or dark', run: switchTheme},
    {keys: ['l'], button: 'link', does: 'copy a link to this view', run: copyLink},
    {keys: ['?'], button: 'help', does: 'this list', run: () => help.showModal()},
];

function clear() {
    byId('search').blur();
    change({selection: null, search: '', rank: -1});
}

function switchTheme() {
    change({theme: state.theme === 'dark' ? 'light' : 'dark'});
}

async function copyLink() {
    const button = byId('link');
    try {
        await navigator.clipboard.writeText(link());
        button.textContent = 'Copied';
    } catch {
        button.textContent = 'Copy the address bar';
    }
    setTimeout(() => button.textContent = 'Copy link', 2000);
}

/** @param {MouseEvent} event @returns {number} */
function xIn(event) {
    return event.clientX - plots.getBoundingClientRect().left;
}

/** @param {WheelEvent} event */
function onWheel(event) {
    hideTip(true);
    if (xIn(event) < GUTTER) return;
    event.preventDefault();
    const unit = event.deltaMode ? 32 : 1;
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan(event.deltaX * unit * nsPerPixel());
    else zoom(Math.exp(event.deltaY * unit / 400), timeAt(xIn(event)));
}

/** @param {PointerEvent} down */
function onPress(down) {
    if (down.button || !(down.target instanceof HTMLCanvasElement)) return;
    const selects = down.shiftKey || byId('axis').contains(down.target);
    const scrolls = byId('lanes').contains(down.target), start = timeAt(xIn(down));
    const released = new AbortController(), {signal} = released;
    let last = down;
    addEventListener('pointermove', event => {
        if (last === down &&
            Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) < 4)
            return;
        // With the pointer captured, the release is no click on a pane.
        plots.setPointerCapture(event.pointerId);
        hideTip(true);
        if (selects) select(start, timeAt(xIn(event)));
        else pan((last.clientX - event.clientX) * nsPerPixel());
        if (!selects && scrolls) scrollLanes(last.clientY - event.clientY);
        last = event;
    }, {signal});
    for (const end of ['pointerup', 'pointercancel'])
        addEventListener(end, () => released.abort(), {signal});
}

/** @param {KeyboardEvent} event */
function onKey(event) {
    const typing = event.target instanceof HTMLInputElement && event.key !== 'Escape';
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const command = commands.find(({keys}) => keys.includes(key));
    if (!command || typing || help.open || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    hideTip(true);
    command.run();
}

plots.addEventListener('wheel', onWheel, {passive: false});
plots.addEventListener('pointerdown', onPress);
addEventListener('keydown', onKey);
addEventListener('pointerdown', event => {
    if (event.target instanceof Node && !byId('tooltip').contains(event.target)) hideTip(true);
});
for (const {button, run} of commands)
    if (button) byId(button).addEventListener('click', run);
watch(['stacks', 'arrows'], () => {
    byId('stacks').ariaPressed = String(state.stacks);
    byId('arrows').ariaPressed = String(state.arrows);
});
help.querySelector('dl')?.append(
    ...definitions(gestures),
    ...definitions(commands.map(
        ({
            keys,
            does
        }) => [keys.map(key => key.replace('Arrow', '').toUpperCase()).join('  or  '), does])));
