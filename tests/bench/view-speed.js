// usage: node view-speed.js [RANKS EVENTS]. Makes the page of a large job, and times it in
// Chromium. With PAGE set, it only times that page.
import {mkdtempSync, rmSync, statSync} from 'node:fs';
import {tmpdir} from 'node:os';

import {launch, run, Viewer} from '../export/browser.js';

const [ranks = 4096, events = 100e6] = process.argv.slice(2).map(Number);
const RUNS = 5, FRAMES = 120;

function makePage(folder) {
    run(`${process.env.BUILD}/tests/export/large-job`, folder, ranks, events,
        Math.floor(ranks * 0.7));
    const script = `ulimit -n 1024; exec /usr/bin/time -o /dev/stdout -f '%e %M' gpuwrap view "$0"`;
    const [file, seconds, kibibytes] = run('sh', '-c', `(${script}) | cat`, folder).split(/\s/);
    console.log(`gpuwrap view: ${ranks} ranks, ${events} events, ${seconds} s, ${
        Math.round(kibibytes / 1024)} MiB`);
    return file;
}

/** Pans with the key, once in each frame, and returns frames a second. */
function pan(viewer) {
    return viewer.page.evaluate(async frames => {
        const frame = () => new Promise(requestAnimationFrame), start = await frame();
        for (let i = 0; i < frames; i++) {
            dispatchEvent(new KeyboardEvent('keydown', {key: i % 2 ? 'a' : 'd'}));
            await frame();
        }
        return 1000 * frames / (await frame() - start);
    }, FRAMES);
}

async function measure(browser, file) {
    const start = performance.now(), viewer = await Viewer.open(browser, file);
    const figures = {'open, s': (performance.now() - start) / 1000};
    await viewer.page.keyboard.press('w');
    figures['pan with most of the run in view, frames/s'] = await pan(viewer);
    await viewer.page.locator('button.finding').first().click();
    figures['pan at the first finding, frames/s'] = await pan(viewer);
    await viewer.page.close();
    return figures;
}

const folder = mkdtempSync(`${tmpdir()}/gpuwrap-bench-`);
try {
    const file = process.env.PAGE ?? makePage(folder), browser = await launch(), runs = [];
    console.log(`page: ${(statSync(file).size / 1e6).toFixed(1)} MB`);
    while (runs.length < RUNS) runs.push(await measure(browser, file));
    for (const name in runs[0]) {
        const sorted =
            runs.map(figures => figures[name]).sort((a, b) => a - b).map(value => value.toFixed(2));
        console.log(`${name}: ${sorted[RUNS >> 1]} (${sorted[0]} to ${sorted.at(-1)})`);
    }
    const viewer = await Viewer.open(browser, file);
    const {where} =
        await viewer.hover(...await viewer.place('#overview', 0.5, await viewer.oddBand()));
    console.log(`the band that stands out: ${where}`);
    await browser.close();
} finally {
    rmSync(folder, {recursive: true});
}
