// usage: node scenes.js SCENE[,SCENE...] TRACE...
import assert from 'node:assert/strict';
import {readFileSync} from 'node:fs';

import {launch, run, Viewer} from './browser.js';

const [scene, ...traces] = process.argv.slice(2), browser = await launch();

function view(trace, ...options) {
    return run('gpuwrap', 'view', '-d', 'pages', ...options, trace).trim();
}

function report(trace, interval, ...options) {
    const window = interval ? ['--from', `${interval[0]}ns`, '--to', `${interval[1]}ns`] : [];
    return JSON.parse(run('gpuwrap', 'report', '--json', ...window, ...options, trace));
}

function assertNear(actual, expected, tolerance, what) {
    assert.ok(Math.abs(actual - expected) <= tolerance, `${what}: ${actual}, not ${expected}`);
}

/** The summary has the report's regions, and beside them only copies. */
async function compare(viewer, trace, ...options) {
    const {selection} = await viewer.state();
    const expected = report(trace, selection, ...options), rows = await viewer.summary();
    const inOrder = (a, b) => a.label.localeCompare(b.label) || a.total - b.total;
    const regions =
        expected.regions.map(region => ({...region, total: 1e9 * region.seconds})).sort(inOrder);
    const shown =
        rows.filter(row => !/^(copy |fill$|waits for|not recorded)/.test(row.label)).sort(inOrder);
    assert.ok(regions.length > 1);
    assert.deepEqual(shown.map(row => row.label), regions.map(region => region.label));
    regions.forEach(({label, calls, total}, i) => {
        // Each run of folded polls that the selection cuts is rounded on its own.
        assertNear(
            shown[i].calls, calls, selection && label === 'MPI_Test' ? 10 : 0, `calls of ${label}`);
        assertNear(shown[i].total, total, 10, `time of ${label}`);
    });
    const [messages, bytes] = ['count', 'bytes'].map(
        key => expected.message_sizes.reduce((sum, row) => sum + row[key], 0));
    assert.deepEqual(await viewer.traffic(), {messages, bytes});
    return expected;
}

async function clickFinding(viewer, {findings}) {
    const cards = viewer.page.locator('button.finding');
    assert.equal(await cards.count(), findings.length);
    assert.ok((await cards.first().innerText()).includes(findings[0].headline));
    await cards.first().click();
    const {from, to, selection, rank} = await viewer.state(), {worst} = findings[0];
    assert.equal(rank, worst.rank);
    assert.ok(selection[0] <= 1e9 * worst.from + 1 && selection[1] >= 1e9 * worst.to - 1);
    assert.ok(
        from <= 1e9 * worst.from + 1 && to >= 1e9 * worst.to - 1 &&
        to - from < 3e9 * (worst.to - worst.from));
}

const scenes = {
    /** What every archive must pass. */
    async numbers(trace) {
        const viewer = await Viewer.open(browser, view(trace));
        const whole = await compare(viewer, trace);
        assert.match(await viewer.text('#facts'), new RegExp(`^${whole.ranks} rank`));
        await viewer.page.mouse.move(...await viewer.place('#lanes', 0.85, 20));
        await viewer.page.mouse.wheel(0, -120);
        await viewer.page.waitForURL(/from=/);
        assert.ok((await viewer.drag('#axis', 0.13, 0.93)).selection);
        await compare(viewer, trace);
        if (whole.findings.length) await clickFinding(viewer, whole);
        else assert.ok((await viewer.text('#findings')).includes(whole.overview.headline.slice(1)));
    },

    async fields(trace) {
        const viewer = await Viewer.open(browser, view(trace)), {page} = viewer;
        await page.keyboard.press('/');
        await page.keyboard.type('DIFFUSE');
        await page.keyboard.press('Enter');
        assert.equal(await viewer.text('#matches'), '1 name');
        assert.deepEqual(
            (await viewer.summary()).map(row => row.name), ['diffuse(double const*, double*)']);
        const kernels = JSON.parse(readFileSync('kernels.json', 'utf8'));
        const first = kernels.sort((a, b) => a.end_ns - b.end_ns)[0];
        let tip;
        for (let y = 10; tip?.group !== 'Kernel' || !tip.where.startsWith(`rank ${first.rank}`);
             y += 12) {
            assert.ok(y < 600, 'no kernel is under the pointer');
            tip = await viewer.hover(...await viewer.place('#lanes', 0.5, y));
        }
        for (const name
                 of ['grid_x', 'grid_y', 'workgroup_x', 'arch_vgpr', 'sgpr', 'wave_size', 'queue',
                     'stream', 'thread'])
            assert.equal(tip[name], String(first[name]), name);
        assert.equal(tip['correlation id'], String(first.correlation));
        const [value, unit] = tip.start.split(' ');
        assert.equal(Math.round(value * {s: 1e9, ms: 1e6}[unit]), first.start_ns);
        assert.match(
            (await viewer.hover(...await viewer.place('#counters', 0.5, 20))).highest,
            /\d.* \(rank \d/);
    },

    async controls(trace) {
        const truth = JSON.parse(readFileSync(`${trace}/truth.json`, 'utf8')), file = view(trace);
        const viewer = await Viewer.open(browser, file), {page} = viewer;
        const whole = await viewer.state();
        const arrows = truth.messages.length + truth.launches.length;
        await page.keyboard.press('w');
        const nearer = await viewer.state();
        assertNear(nearer.to - nearer.from, (whole.to - whole.from) * 2 / 3, 1, 'zoomed length');
        await page.keyboard.press('ArrowRight');
        assert.ok((await viewer.state()).from > nearer.from);
        const before = await viewer.state(), dragged = await viewer.drag('#lanes', 0.4, 0.5);
        assertNear(
            before.from - dragged.from, (before.to - before.from) / 10,
            (before.to - before.from) / 500, 'drag');
        assert.equal(dragged.rank, whole.rank);

        await page.keyboard.down('Shift');
        const {selection: [from, to]} = await viewer.drag('#lanes', 0.2, 0.45);
        await page.keyboard.up('Shift');
        const sent = truth.messages.filter(message => message[3] >= from && message[3] < to);
        const toRank1 = sent.filter(([sender]) => sender === 0).map(message => message[2]);
        const matrix = await page.locator('#matrix').boundingBox(),
              ranks = 1 + Math.max(...truth.messages.map(m => m[0]));
        const cell = (matrix.height - 34) / ranks;
        assert.deepEqual(await viewer.hover(matrix.x + 50 + 1.5 * cell, matrix.y + 24 + cell / 2), {
            title: 'From rank 0 to rank 1',
            messages: String(toRank1.length),
            bytes: toRank1.reduce((a, b) => a + b).toLocaleString('en-US'),
        });
        await page.keyboard.press('f');
        const meets = (start, end) => end >= from && start <= to;
        const inView = truth.messages.filter(m => meets(m[3], m[4])).length +
            truth.launches.filter(k => meets(k[1], k[2])).length;
        assert.ok(inView < arrows);
        assert.equal(await viewer.text('#thinned'), `${inView} arrows`);

        const light = await viewer.rowColours('#lanes');
        await page.click('#theme');
        await page.click('#stacks');
        await page.waitForURL(/stacks=true/);
        const copy = await Viewer.open(browser, file, new URL(page.url()).hash);
        assert.equal((await copy.state()).theme, 'dark');
        assert.deepEqual(await copy.state(), await viewer.state());
        assert.deepEqual(await copy.summary(), await viewer.summary());
        assert.deepEqual(await copy.rowColours('#lanes'), await viewer.rowColours('#lanes'));
        assert.notDeepEqual(light, await viewer.rowColours('#lanes'));

        const nonsense = await Viewer.open(
            browser, file, '#from=x&to=1e99&selection=9,&scroll=-5&sort=%3C',
            {colorScheme: 'dark'});
        const shown = await nonsense.state();
        assert.deepEqual([shown.from, shown.to, shown.theme], [whole.from, whole.to, 'dark']);
    },

    /** Rank 777 is slow. */
    async reduced(trace) {
        const viewer = await Viewer.open(browser, view(trace, '--detail', 20000));
        assert.match(
            await viewer.text('#aggregated'), /bins of .* single events of ranks 773–781/);
        const whole = await compare(viewer, trace);
        const y = await viewer.oddBand();
        assert.match(
            (await viewer.hover(...await viewer.place('#overview', 0.5, y))).where, /^rank 777,/);
        await viewer.drag('#axis', 0.21, 0.64);
        await compare(viewer, trace);
        await clickFinding(viewer, whole);
        assert.equal((await viewer.state()).rank, 777);
        const offered = (await viewer.text('#exactly')).split(' ').slice(2, -1);
        const near = await Viewer.open(browser, view(trace, '-o', 'near', ...offered));
        assert.ok(await near.page.isHidden('#aggregated'));
        assertNear(
            (await near.state()).from, (await viewer.state()).from, 1, 'start of the window');

        const part = [20e6, 45e6],
              options = ['--ranks', '100-103', '--from', '20ms', '--to', '45ms'];
        const exact = await Viewer.open(browser, view(trace, '--detail', 20000, ...options));
        const {from, to} = await exact.state();
        assert.deepEqual([from, to], part);
        assert.ok(await exact.page.isHidden('#aggregated'));
        await compare(exact, trace, ...options);
        assert.ok((await exact.hover(...await exact.place('#lanes', 0.1, 20))).duration);
    },

    async binned(trace) {
        const viewer = await Viewer.open(browser, view(trace, '--detail', 200));
        assert.match(await viewer.text('#aggregated'), /around the findings/);
        await compare(viewer, trace);
        await viewer.drag('#axis', 0.093, 0.77);
        await compare(viewer, trace);
    },

    async names(trace) {
        const names = JSON.parse(readFileSync('names.json', 'utf8'));
        const viewer = await Viewer.open(browser, view(trace)), {page} = viewer;
        const rows = await viewer.summary();
        assert.equal(new Set(rows.map(row => row.label)).size, names.length);
        assert.match(await viewer.text('#command'), /^names names '<\/script>"' 'a␊b'$/);
        for (const {name, calls} of rows)
            assert.ok(
                names[calls - 1].replace('\n', '␊').replace('\r', '␍').startsWith(
                    name.replace(/…$/, '')),
                name);
        for (const [search, calls] of [
                 ['window.broken=1</', 5],
                 ['>, Bf<', names.findIndex(name => name.includes('>, Bf<')) + 1]]) {
            await page.fill('#search', search);
            await page.keyboard.press('Enter');
            assert.deepEqual((await viewer.summary()).map(row => row.calls), [calls]);
            await page.mouse.click(...await viewer.place('#lanes', 0.5, 20));
            assert.equal(await page.locator('#tooltip b').textContent(), names[calls - 1]);
        }
        assert.equal(await page.evaluate(() => window.broken ?? document.images.length), 0);
    },
};

for (const trace of traces)
    for (const name of scene.split(',')) await scenes[name](trace);
await browser.close();
