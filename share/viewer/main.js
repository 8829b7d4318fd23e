// main.js - puts the page together
import 'viewer/axis.js';
import 'viewer/counters.js';
import 'viewer/findings.js';
import 'viewer/heading.js';
import 'viewer/input.js';
import 'viewer/matrix.js';
import 'viewer/overview.js';
import 'viewer/summary.js';

import {trace} from 'viewer/data.js';
import {goToRank} from 'viewer/lanes.js';
import {followLink} from 'viewer/state.js';

addEventListener('hashchange', followLink);
followLink();
// The second frame knows how tall the lanes are.
if (!location.hash)
    requestAnimationFrame(
        () => requestAnimationFrame(() => goToRank(trace.findings[0]?.rank ?? -1)));
