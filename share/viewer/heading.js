// heading.js - what the trace is, what its colours mean, and what the page leaves out
import {reduced, trace} from 'viewer/data.js';
import {byId, count, cut, duration, element, interval} from 'viewer/format.js';
import {ranksInView} from 'viewer/lanes.js';
import {swatch} from 'viewer/palette.js';
import {state, watch} from 'viewer/state.js';

/** As in "0–3, 17". @param {number[]} ranks in order @returns {string} */
function rankList(ranks) {
    return ranks
        .map(
            (rank, i) => ranks[i - 1] !== rank - 1 ? `, ${rank}` :
                ranks[i + 1] !== rank + 1 ? `–${rank}` :
                                            '')
        .join('')
        .slice(2);
}

const command = trace.command.replace(/^[^ ']*\//, '');
document.title = `${cut(command, 80)} · gpuwrap`;
Object.assign(byId('command'), {textContent: cut(command, 1000), title: cut(trace.command, 1000)});

const length = trace.to - trace.from < trace.length ?
    `${interval(trace.from, trace.to)} of ${duration(trace.length)}` :
    duration(trace.length);
const facts =
    [count(trace.ranks.length, 'rank'), length, `archive of ${count(trace.events, 'event')}`];
byId('facts').append(...facts.map(fact => element('span', '', fact)));
if (!trace.complete) byId('facts').append(element('span', 'alarm', 'incomplete'));

const groups = new Set(trace.regions.map(region => region.group));
trace.groups.forEach((name, group) => {
    if (groups.has(group))
        byId('legend').append(element('span', '', swatch(`var(--group${group})`), name));
});

if (reduced) {
    const exact = trace.lanes.filter(lane => lane.slices !== undefined);
    const ranks = [...new Set(exact.map(lane => trace.ranks[lane.rank].rank))];
    const partly = exact.some(lane => lane.from > trace.from || lane.to < trace.to);
    const kept =
        `Zoom in for the single events of rank${ranks.length > 1 ? 's' : ''} ${rankList(ranks)}` +
        (partly ? ', around the findings. ' : '. ');
    byId('aggregated').hidden = false;
    byId('aggregated')
        .append(
            element('b', '', 'Aggregated. '),
            `Lanes show each group’s share of bins of ${
                duration(trace.width)}; a selection grows to whole `,
            'bins, and its totals are exact. ', ranks.length ? kept : '',
            'The command below the timeline gives those of what is in view.');
    watch(['from', 'to', 'scroll'], () => {
        const ranks = ranksInView().map(index => trace.ranks[index].rank).join('-');
        const [from, to] = [state.from, state.to].map(time => Math.round(time) / 1e9);
        byId('exactly').textContent =
            `gpuwrap view --from ${from} --to ${to} --ranks ${ranks} TRACE`;
    });
}
