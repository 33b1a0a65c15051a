import assert from 'node:assert/strict';
import { renameSync, rmSync, statSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { EXIT } from '../src/errors.js';
import { measureBlame } from './support/bench-blame.js';
import { commitEdits, fillDatabase, laterTurn, longChat } from './support/bench-data.js';
import { measureQuestions } from './support/bench-questions.js';
import { timeViewer, timeViewerOfGiant, timeViewerOfMany } from './support/bench-view.js';
import { timeReview } from './support/bench-review.js';
import { chat, turn } from './support/chats.js';
import { BRANCH, Remote } from './support/clones.js';
import { Desk, filesIn, removeScratch, REPOSITORY, scratch, stampsIn } from './support/desk.js';

// npm run bench [-- --large | --accuracy]. The method is in docs/performance.md.

const CHATS = process.argv.includes('--large') ? 1000 : 100;
const RUNS = CHATS > 100 ? 3 : 5;
const HOOK_RUNS = 200;
const stopEvent = (id) => JSON.stringify({ hook_event_name: 'stop', conversation_id: id });
const GIANT_MESSAGES = 20_000;
const sizeOf = (folder) =>
  Object.values(filesIn(folder, (path) => statSync(path).size)).reduce((sum, size) => sum + size, 0);

/** The median time and the highest memory of a whole process, after one run that warms the disk cache. */
function measure(desk, args, prepare = () => undefined, input = '', expectedStatus = 0) {
  const runs = Array.from({ length: RUNS + 1 }, () => {
    prepare();
    const start = performance.now();
    const { status, stderr } = desk.exec(
      process.execPath,
      ['--require', join(REPOSITORY, 'test/support/peak-memory.cjs'), ...args],
      { input },
    );
    assert.equal(status, expectedStatus, stderr);
    return { seconds: (performance.now() - start) / 1000, peak: Number(/peak (\d+)$/.exec(stderr)[1]) };
  }).slice(1);
  return {
    seconds: runs.map(({ seconds }) => seconds).sort((a, b) => a - b)[RUNS >> 1],
    peak: Math.max(...runs.map(({ peak }) => peak)),
  };
}

/** Gives the number of files that the hook then added to git's object store. */
function timeSyncs(desk, time, [mine, theirs]) {
  const [cloneDir, objects] = [join(desk.project, '.git/cam'), join(desk.project, '.git/objects')];
  const kept = scratch();
  renameSync(desk.archive, join(kept, 'archive'));
  desk.git('remote', 'add', 'origin', 'none');
  let remote;
  time('First sync', ['sync', '--yes'], () => {
    // Neither side may have the objects of the run before.
    remote = new Remote();
    desk.git('remote', 'set-url', 'origin', remote.path);
    desk.git('update-ref', '-d', `refs/remotes/origin/${BRANCH}`);
    desk.git('prune');
    for (const folder of [cloneDir, join(desk.project, '.cam')])
      rmSync(folder, { recursive: true, force: true });
  });
  time('Sync, nothing new', ['sync']);

  const other = remote.clone('other');
  other.cursor.open();
  other.cam('import', '--sidebar', '--context', theirs);
  let turns = 0;
  time('Sync, a chat continued on each side', ['sync'], () => {
    other.cursor.carryOn(theirs, laterTurn(`There ${turns++}`));
    other.cam('sync', '--yes');
    desk.cursor.carryOn(mine, laterTurn(`Here ${turns++}`));
  });

  const before = stampsIn(objects);
  for (let run = 0; run < HOOK_RUNS; run++) {
    desk.cursor.carryOn(mine, laterTurn(`Hook ${run}`));
    desk.run(['hooks', 'run'], { input: stopEvent(mine) });
  }
  assert.ok(desk.cam('show', mine).includes(`Hook ${HOOK_RUNS - 1}`));
  const added = Object.keys(stampsIn(objects)).filter((name) => !(name in before));
  renameSync(join(kept, 'archive'), desk.archive);
  return added.length;
}

function timeQuestions(desk, time, chats) {
  commitEdits(desk, chats.slice(0, 100));
  const dropCache = () => rmSync(join(desk.project, '.git/cam/cache'), { recursive: true, force: true });
  for (const [name, args] of [
    ['A question', ['search', `why did we ${chats[5].messages[0].user.slice(0, 40)}?`]],
    ['`blame` of 500 lines', ['blame', 'src/module0.ts']],
    ['`blame` of one line', ['blame', 'src/module0.ts:20']],
    ['`log` of 100 commits', ['log']],
  ]) {
    time(`${name}, cold cache`, args, dropCache);
    time(name, args);
  }
  let turns = 0;
  time('`log` of 100 commits, after one more edit', ['log'], () => {
    const edit = {
      edit: join(desk.project, 'src/module0.ts'),
      before: '',
      after: `export const later = ${turns};\n`,
    };
    desk.cursor.carryOn(chats[9].id, [...laterTurn(`Edit ${turns++}`), edit]);
    desk.cam('export');
  });
}

async function timeGiantChat(report) {
  const desk = new Desk();
  const giant = desk.cursor.save(longChat('Giant', desk.project, GIANT_MESSAGES));
  desk.cursor.saveTranscript(giant);
  const remove = () => rmSync(desk.archive, { recursive: true, force: true });
  report('One chat of 20,000 messages', measure(desk, [desk.bin, 'export', '--full'], remove));
  let turns = 0;
  const carryOn = (makeTurn) => () => {
    const more = makeTurn(`More ${turns++}`);
    desk.cursor.carryOn(giant.id, more);
    giant.messages.push(...more);
    desk.cursor.saveTranscript(giant);
  };
  report('That chat, one more turn', measure(desk, [desk.bin, 'export'], carryOn(laterTurn)));
  report('That chat, a turn with other fields', measure(desk, [desk.bin, 'export'], carryOn(turn)));
  await timeViewerOfGiant(desk, giant, report);
}

function timeOversizeChat(report) {
  const desk = new Desk();
  const reply = 'Many words. '.repeat(8000);
  const messages = Array.from({ length: 1000 }, (_, n) => turn(`Prompt ${n}`, reply)).flat();
  const { id } = desk.cursor.save(chat('Oversize', messages));
  desk.cursor.save(chat('Small'));
  let turns = 0;
  const carryOn = () => desk.cursor.carryOn(id, turn(`More ${turns++}`));
  report('A refused chat, one more turn', measure(desk, [desk.bin, 'export'], carryOn, '', EXIT.partial));
}

function timeIdleImport(report) {
  const desk = new Desk();
  for (let n = 0; n < 1000; n++) desk.cursor.saveTranscript(longChat(`Chat ${n}`, desk.project));
  desk.cam('export');
  report('`status`, 1,000 transcripts', measure(desk, [desk.bin, 'status']));
  report('`import --cli` of those, nothing to do', measure(desk, [desk.bin, 'import', '--cli']));
}

async function showAccuracy() {
  const { first, topThree, count } = measureQuestions(new Desk());
  const rows = [
    ...(await measureBlame()),
    [
      'Questions with the right chat first; among the first three',
      `${first} of ${count}; ${topThree} of ${count}`,
    ],
  ];
  console.log('| Measure | Result |\n| --- | --- |');
  for (const row of rows) console.log(`| ${row.join(' | ')} |`);
}

async function showSpeed() {
  const desk = new Desk();
  const chats = fillDatabase(desk, CHATS);
  const output = scratch();
  const baseline = measure(desk, [
    join(REPOSITORY, 'test/support/bench-baseline.js'),
    desk.cursor.databasePath,
    desk.cursor.open().id,
    output,
  ]);
  const report = (name, { seconds, peak }) =>
    console.log(
      `| ${name} | ${seconds.toFixed(2)} s | ${(seconds / baseline.seconds).toFixed(2)}× | ${Math.round(peak / 1e6)} MB |`,
    );
  const time = (name, args, ...rest) => report(name, measure(desk, [desk.bin, ...args], ...rest));

  console.log(
    `${CHATS} chats in a database of ${(statSync(desk.cursor.databasePath).size / 1e9).toFixed(1)} GB. Node ${process.version}, ${cpus().length} × ${cpus()[0].model}\n`,
  );
  console.log('| Run | Time | To baseline | Peak memory |\n| --- | --: | --: | --: |');
  report('Baseline', baseline);
  time('First export', ['export', '--full'], () => rmSync(desk.archive, { recursive: true, force: true }));
  const ratio = sizeOf(desk.archive) / sizeOf(output);
  time('Export, nothing changed', ['export']);
  const { id } = desk.json('list')[0];
  let turns = 0;
  time(
    'The hook, after one more turn',
    ['hooks', 'run'],
    () => desk.cursor.carryOn(id, laterTurn(`More ${turns++}`)),
    stopEvent(id),
  );
  time('`list`', ['list']);
  time('`show`', ['show', 'w1-5']);
  timeQuestions(desk, time, chats);
  await timeViewer(desk, chats, report);
  timeReview(desk, time);
  time('A question after `forget`', ['search', 'why did we do that?'], () =>
    desk.cam('forget', chats.pop().id, '--yes'),
  );
  const ids = desk.json('list').flatMap((chat) => (chat.parent ? [] : chat.id));
  const newObjects = timeSyncs(desk, time, ids);

  // A second project in the same large database, which has none of the chats.
  const arrival = new Desk({ home: desk.home, name: 'arrival' });
  arrival.configure({ export: { output_dir: desk.archive } });
  arrival.cursor.open();
  rmSync(desk.cursor.transcriptsDir(), { recursive: true });
  for (const chat of desk.json('list'))
    desk.cursor.sql(
      'DELETE FROM cursorDiskKV WHERE key >= ? AND key < ? OR key = ?',
      `bubbleId:${chat.id}:`,
      `bubbleId:${chat.id};`,
      `composerData:${chat.id}`,
    );
  desk.cursor.sql('DELETE FROM composerHeaders WHERE workspaceId = ?', desk.cursor.open().id);
  report(
    '`import --sidebar`',
    measure(arrival, [desk.bin, 'import', '--sidebar'], () => arrival.run(['import', '--undo'])),
  );
  if (CHATS === 100)
    for (const run of [timeGiantChat, timeOversizeChat, timeIdleImport, timeViewerOfMany]) await run(report);
  console.log(`\nThe archive is ${ratio.toFixed(2)}× the size of the baseline's output.`);
  console.log(
    `${HOOK_RUNS} hook runs on the chats branch added ${newObjects} files to git's object store.\n`,
  );
}

try {
  if (!process.argv.includes('--accuracy')) await showSpeed();
  if (CHATS === 100) await showAccuracy();
} finally {
  removeScratch();
}
