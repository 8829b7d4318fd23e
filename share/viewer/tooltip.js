// tooltip.js - the box that tells all about the thing under the pointer
import {byId, cut, definitions, element, visible} from 'viewer/format.js';
import {swatch} from 'viewer/palette.js';

/** @typedef {{title: string, colour?: string, fields: [string, string][]}} Tip */

const box = byId('tooltip');

/**
 * A pinned tip stays, can be copied from, and cuts nothing short.
 * @param {Tip | null} tip @param {MouseEvent} event @param {boolean} [pin]
 */
function showTip(tip, event, pin = false) {
    if (!pin && box.classList.contains('pinned')) return;
    box.hidden = !tip;
    box.classList.toggle('pinned', pin && !!tip);
    if (!tip) return;
    /** @param {string} text */
    const fit = text => pin ? visible(text) : cut(text, 300);
    const list = element('dl', '');
    list.append(...definitions(tip.fields.map(([name, value]) => [cut(name, 40), fit(value)])));
    box.replaceChildren(
        element('b', '', tip.colour ? swatch(tip.colour) : '', fit(tip.title)), list);
    box.style.left = box.style.top = '0';
    const {width, height} = box.getBoundingClientRect(), x = event.clientX;
    box.style.left = `${Math.max(0, x + width + 24 < innerWidth ? x + 16 : x - width - 16)}px`;
    box.style.top = `${Math.max(0, Math.min(event.clientY + 16, innerHeight - height - 8))}px`;
}

/** @param {boolean} [evenPinned] */
export function hideTip(evenPinned = false) {
    if (evenPinned) box.classList.remove('pinned');
    box.hidden = !box.classList.contains('pinned');
}

/**
 * @param {import('viewer/pane.js').Pane} pane
 * @param {(x: number, y: number) => Tip | null} describe
 */
export function offerTips(pane, describe) {
    /** @param {MouseEvent} event */
    const tipAt = event => {
        const {x, y} = pane.place(event);
        return describe(x, y);
    };
    pane.canvas.addEventListener(
        'mousemove', event => event.buttons || showTip(tipAt(event), event));
    pane.canvas.addEventListener('click', event => showTip(tipAt(event), event, true));
    pane.canvas.addEventListener('mouseleave', () => hideTip());
}
