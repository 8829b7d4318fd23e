// findings.js - what the report found, and where the time went
import {trace} from 'viewer/data.js';
import {byId, duration, element, visible} from 'viewer/format.js';
import {goToRank} from 'viewer/lanes.js';
import {change, select, show} from 'viewer/state.js';

const recorded =
    trace.breakdown.reduce((sum, {seconds, share}) => sum + (share === null ? 0 : seconds), 0);

/** @param {import('viewer/data.js').Finding} finding */
function goTo({rank, worst}) {
    if (!worst || worst.to <= worst.from) {
        show(trace.from, trace.to);
        change({selection: null});
    } else {
        const from = Math.round(1e9 * worst.from), to = Math.round(1e9 * worst.to);
        const margin = (to - from) / 2;
        show(from - margin, to + margin);
        select(from, to);
    }
    goToRank(worst?.rank ?? rank ?? -1);
}

/**
 * @param {import('viewer/data.js').Finding} finding @param {number} index @returns {HTMLElement}
 */
function card(finding, index) {
    const {seconds, headline, evidence, advice} = finding;
    const percent = Math.round(100 * seconds / recorded);
    const head = element(
        'span', 'head', element('b', '', `${index + 1}. ${visible(headline)}`),
        element('span', 'cost', `${percent}% of the time`));
    const made = element(
        'button', 'finding', head, element('span', '', visible(evidence)),
        element('span', 'faint', visible(advice)));
    made.title = 'Go to the worst instance';
    made.addEventListener('click', () => goTo(finding));
    return made;
}

/** @param {string} title @param {string[]} lines */
function remark(title, lines) {
    const spans = lines.map(line => element('span', 'faint', visible(line)));
    byId('findings').append(element('div', 'card finding calm', element('b', '', title), ...spans));
}

byId('findings').append(...trace.findings.map(card));
const {headline, text} = trace.overview;
if (headline || text) remark(headline.replace(/^./, first => first.toUpperCase()), [text]);
if (trace.notes.length) remark('Keep in mind', trace.notes);

const least = recorded / 1000;
for (const {label, seconds, share} of trace.breakdown.filter(row => row.seconds > least)) {
    const bar = element('div', 'bar'), percent = 100 * (share ?? 0);
    bar.style.width = `${percent}%`;
    byId('breakdown')
        .append(
            element('span', '', label), bar, element('span', 'number', duration(seconds * 1e9)),
            element('span', 'number', share === null ? '' : `${Math.round(percent)}%`));
}
