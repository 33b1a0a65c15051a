import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { commitEdits, longChat } from './bench-data.js';
import { Desk, REPOSITORY } from './desk.js';
import { Viewer } from './viewer.js';

// The viewer's times, from the command and from the running server.

const RUNS = 5;
const MANY_CHATS = 1000;
const node = ['--require', join(REPOSITORY, 'test/support/peak-memory.cjs')];
const median = (numbers) => numbers.sort((a, b) => a - b)[numbers.length >> 1];

/** One server, which is asked for each path in turn. The first time includes its start. */
async function serve(desk, paths) {
  const seconds = [];
  let start = performance.now();
  const viewer = await Viewer.start(desk, undefined, { node });
  try {
    for (const path of paths) {
      assert.match(await viewer.html(path), /data-item/, `${path} is empty`);
      seconds.push((performance.now() - start) / 1000);
      start = performance.now();
    }
  } finally {
    await viewer.stop();
  }
  return { seconds, peak: Number(/peak (\d+)$/.exec(viewer.stderr)?.[1]) };
}

/** After one run that fills the caches. */
async function timeFromCommand(desk, path) {
  const runs = [];
  for (let run = 0; run <= RUNS; run++) runs.push(await serve(desk, [path]));
  runs.shift();
  return {
    seconds: median(runs.map(({ seconds }) => seconds[0])),
    peak: Math.max(...runs.map(({ peak }) => peak)),
  };
}

/** Each run asks for another page, so that none is answered from what the last one left. */
async function timeFromServer(desk, toPath) {
  const { seconds, peak } = await serve(desk, [
    '/',
    ...Array.from({ length: RUNS }, (_, run) => toPath(run)),
  ]);
  return { seconds: median(seconds.slice(1)), peak };
}

/** `chats` are exported, and the edits of the first hundred are committed. */
export async function timeViewer(desk, chats, report) {
  const ask = (run) => encodeURIComponent(`why did we ${chats[run].messages[0].user.slice(0, 40)}?`);
  const name = `\`view\` of ${chats.length} chats`;
  report(`${name}, from the command to the overview`, await timeFromCommand(desk, '/'));
  for (const [page, toPath] of [
    ['a chat of 100 messages', (run) => `/chat/${chats[run].id}`],
    ['a search', (run) => `/search?q=${ask(run)}`],
    ['a file of 500 lines, with a reason', (run) => `/file/src/module${run}.ts?line=250`],
  ])
    report(`${name}, ${page}`, await timeFromServer(desk, toPath));
}

export async function timeViewerOfMany(report) {
  const desk = new Desk();
  const chats = Array.from({ length: MANY_CHATS }, (_, n) => {
    const one = longChat(`Task number${n}x`, desk.project);
    desk.cursor.saveTranscript(one);
    return one;
  });
  desk.cam('export');
  commitEdits(desk, chats.slice(0, 100));
  await timeViewer(desk, chats, report);
  rmSync(desk.home, { recursive: true });
}

export async function timeViewerOfGiant(desk, { id }, report) {
  const name = '`view` of that chat';
  report(`${name}, from the command to its first screen`, await timeFromCommand(desk, `/chat/${id}`));
  report(`${name}, a later part`, await timeFromServer(desk, (run) => `/chat/${id}?turn=${300 * (run + 1)}`));
}
