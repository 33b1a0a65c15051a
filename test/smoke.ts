import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { appendFileSync, cpSync, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join, posix } from 'node:path';
import { pathToFileURL } from 'node:url';
import { load } from 'js-yaml';
import { chat, transcript, turn } from './support/chats.js';
import { BRANCH, Remote } from './support/clones.js';
import { write } from './support/cursor.js';
import { Desk, removeScratch, REPOSITORY, scratch, twoDesks } from './support/desk.js';
import { saveSampleChats } from './support/sample.js';
import { stopViewers, Viewer } from './support/viewer.js';

// Proves the package as installed. Each scenario has folders and a HOME of its own, CAM sees almost no
// environment, and the verdict comes from the files that it wrote.

const NPM_LIMIT_MS = 600_000;

/** npm itself keeps the real environment, which names its registry and cache. */
function npm(cwd, command) {
  const env = Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^npm_(?:package|lifecycle|config_local_prefix)/i.test(name),
    ),
  );
  const { status, stdout, stderr } = spawnSync(`npm ${command}`, {
    cwd,
    env,
    shell: true,
    encoding: 'utf8',
    timeout: NPM_LIMIT_MS,
  });
  assert.equal(status, 0, `npm ${command} failed:\n${stdout}${stderr}`);
}

function install(folder, source, flags = '') {
  write(join(folder, 'package.json'), '{ "private": true, "version": "9.9.9" }');
  npm(folder, `install --omit=dev --no-audit --no-fund --prefer-offline ${flags} "${source}"`);
  return join(folder, 'node_modules/cursor-agents-manager/bin/cam.js');
}

/** Reads an archive with none of CAM's code, and gives each chat's Markdown. */
function scan(desk, forbidden = []) {
  const files = desk.files();
  const { formatVersion, ...chats } = JSON.parse(files['manifest.json']);
  const records = load(files['registry.yaml']).filter(({ kind }) => kind === 'chat');
  assert.equal(formatVersion, 2);
  assert.deepEqual(
    records.map(({ id }) => `chat:${id}`),
    Object.keys(chats),
  );
  assert.equal(new Set(records.map(({ code }) => code)).size, records.length);

  const listed = [
    '.gitattributes',
    '.npmignore',
    '.prettierrc',
    'INDEX.md',
    'manifest.json',
    'registry.yaml',
    ...Object.values(chats).flatMap((entry) => entry.files),
  ];
  // Only a clone's copy of the chats branch has the spare.
  const own = Object.keys(files).filter((name) => name !== '.registry-spare');
  assert.deepEqual(own.sort(), listed.sort());
  for (const [name, text] of Object.entries(files)) {
    if (name.endsWith('.jsonl')) for (const line of text.trim().split('\n')) JSON.parse(line);
    for (const [, target] of name.endsWith('.md') ? text.matchAll(/\]\(([^)]+\.md)\)/g) : []) {
      assert.ok(files[posix.join(posix.dirname(name), target)], `${name} links to a missing ${target}`);
    }
    for (const secret of [desk.home, ...forbidden])
      assert.ok(!`${name}${text}`.includes(secret), `${name} holds what it must not`);
  }
  return Object.fromEntries(
    Object.entries(chats).map(([key, entry]) => [key.slice('chat:'.length), files[entry.files.at(-1)]]),
  );
}

const packed = scratch();
npm(REPOSITORY, `pack --pack-destination "${packed}"`);
const tarball = join(packed, readdirSync(packed)[0]);
const bin = install(scratch(), tarball);

const scenarios = {
  'no package is both bundled and installed'() {
    const { dependencies } = JSON.parse(readFileSync(join(bin, '../../package.json'), 'utf8'));
    const bundled = readFileSync(join(bin, '../../dist/THIRD-PARTY-LICENCES.txt'), 'utf8').split('\n');
    assert.deepEqual(
      Object.keys(dependencies).filter((name) => bundled.includes(name)),
      [],
    );
  },

  'a chat goes to a second workstation, is continued there, and comes back'() {
    const [a, b] = twoDesks({ bin, id: undefined });
    const { main, token } = saveSampleChats(a);
    a.exportAndCommit();
    assert.equal(Object.keys(scan(a, [token])).length, 4);

    b.pull(a);
    b.cursor.open();
    b.cam('import', '--sidebar');
    assert.ok(
      readFileSync(b.cursor.transcriptPath(main), 'utf8').includes(JSON.stringify(b.project).slice(1, -1)),
    );
    b.cursor.carryOn(main.id, turn('From the second desk'));
    b.exportAndCommit();

    a.pull(b);
    a.cam('import', '--sidebar');
    a.cam('export');
    assert.equal(a.git('status', '--porcelain'), '');
    assert.match(scan(a, [token, b.home])[main.id], /Safari[^]*Answer to: From the second desk/);
    assert.equal(a.cursor.bubblesOf(main.id).length, main.messages.length + 2);
  },

  'one chat continued on two workstations is resolved into two'() {
    const [a, b] = twoDesks({ bin });
    const talk = chat('');
    a.cursor.saveTranscript(talk);
    a.exportAndCommit();
    b.pull(a);
    b.cam('import');
    for (const [desk, prompt] of [
      [a, 'left'],
      [b, 'right'],
    ]) {
      appendFileSync(desk.cursor.transcriptPath(talk), transcript({ messages: turn(prompt) }));
      desk.exportAndCommit();
    }
    assert.equal(b.pull(a), false);
    b.cam('resolve');
    assert.equal(b.git('ls-files', '--unmerged'), '');
    assert.deepEqual(
      Object.values(scan(b))
        .map((page) => /Answer to: (\w+)\n$/.exec(page)[1])
        .sort(),
      ['left', 'right'],
    );
  },

  'a chat goes to a second clone and back by cam sync, and git status shows nothing'() {
    const remote = new Remote();
    const [a, b] = [remote.clone('a', { bin }), remote.clone('b', { bin })];
    const { main, token } = saveSampleChats(a);
    a.cam('sync', '--yes');
    b.cam('sync');
    b.cursor.open();
    b.cam('import', '--sidebar');
    b.cursor.carryOn(main.id, turn('From the second desk'));
    b.cam('sync', '--yes');
    a.cam('sync');

    assert.match(scan(a, [token, b.home])[main.id], /Safari[^]*Answer to: From the second desk/);
    assert.deepEqual(a.files(), b.files());
    assert.equal(remote.git(['show', `${BRANCH}:README.md`]), a.read('INDEX.md').trim());
    assert.equal(remote.countCommits(), 2);
    assert.ok(!remote.everything().includes(token));
    for (const desk of [a, b]) assert.equal(desk.git('status', '--porcelain'), '');
  },

  async 'the viewer serves a chat with its style, script and highlighting'() {
    const desk = new Desk({ bin });
    const { main } = saveSampleChats(desk);
    desk.cam('export');
    const viewer = await Viewer.start(desk);
    assert.match(await viewer.read('/'), /Fix the login redirect loop/);
    const [style, script] = [await viewer.html('/view.css'), await viewer.html('/view.js')];
    assert.match(await viewer.html(`/chat/${main.id}`), /Safari[^]*class="h-string"/);
    const file = desk.cam('show', main.id, '--html');
    assert.ok(style && script && file.includes(style) && file.includes(script));
  },

  'export works without the optional native package'() {
    const folder = scratch();
    const desk = new Desk({ bin: install(folder, tarball, '--omit=optional') });
    assert.ok(!existsSync(join(folder, 'node_modules/@photostructure/sqlite')));
    const { main, token } = saveSampleChats(desk);
    desk.cam('export');
    assert.match(scan(desk, [token])[main.id], /```diff/);
    assert.equal(desk.run(['import', '--sidebar']).status, 1);

    desk.commit();
    const other = new Desk({ bin: desk.bin, origin: desk.project });
    assert.ok(other.cam('import', '--cli').includes(`agent --resume ${main.id}`));
    assert.equal(
      other.json('import', '--cli', '--context', main.id).chats.find(({ cli }) => cli).cli.outcome,
      'current',
    );
    other.cam('export');
    assert.equal(other.git('status', '--porcelain'), '');
  },

  'npx cam works in a project that installed CAM from a git URL'() {
    const source = new Desk();
    const tracked = spawnSync('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
      cwd: REPOSITORY,
      encoding: 'utf8',
    }).stdout.split('\0');
    for (const name of tracked.filter((path) => path && existsSync(join(REPOSITORY, path))))
      cpSync(join(REPOSITORY, name), join(source.project, name));
    source.commit();

    const desk = new Desk();
    install(desk.project, `git+${pathToFileURL(source.project)}`);
    rmSync(source.project, { recursive: true });
    const { token } = saveSampleChats(desk);
    const { status } = spawnSync('npx --no cam export', {
      cwd: desk.project,
      env: desk.env,
      shell: true,
      timeout: NPM_LIMIT_MS,
    });
    assert.equal(status, 0);
    assert.equal(Object.keys(scan(desk, [token])).length, 4);
  },
};

let failed = 0;
for (const [name, scenario] of Object.entries(scenarios)) {
  try {
    await scenario();
    console.log(`ok    ${name}`);
  } catch (error) {
    failed++;
    console.log(`FAIL  ${name}\n${error.stack}`);
  }
}
await stopViewers();
await removeScratch();
console.log(`${Object.keys(scenarios).length - failed} passed, ${failed} failed`);
process.exitCode = failed > 0 ? 1 : 0;
