import { cpSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { readArchive } from './support/archived.js';
import { write } from './support/cursor.js';
import { thaw } from './support/frozen.js';
import { chat, fakeToken, transcript, turn } from './support/chats.js';
import { ARCHIVE, Desk, filesIn, idsOf, REPOSITORY, stampsIn, twoDesks } from './support/desk.js';

const FROZEN = join(REPOSITORY, 'test/frozen/v1');

function withFrozenArchive() {
  const desk = new Desk();
  cpSync(FROZEN, desk.project, { recursive: true });
  return desk;
}

test('an archive and a config of format version 1 open whole', () => {
  const desk = withFrozenArchive();
  const [frozen, messages] = [desk.files(), readArchive(desk.archive)];
  expect(
    desk
      .json('list')
      .map(({ code, title, messages, workstation }) => [code, title, messages, workstation])
      .sort(),
  ).toEqual([
    ['w1-2', 'Find other cookie writers', 2, 'Laptop'],
    ['w1-3', 'Set up the deploy workflow', 2, 'Laptop'],
    ['w1-4', 'Почему сборка стала медленной?', 2, 'Laptop'],
    ['w1.auth', 'Fix the login redirect loop', 5, 'Laptop'],
    ['w2-1', 'Почему тесты медленные?', 2, 'Desktop'],
  ]);
  expect(desk.cam('show', 'w1-1', '--full')).toMatch(/exit 1[^]*\+ {4}secure: true/);
  expect(desk.cam('show', 'w1-3', '--dropped')).toContain('An abandoned question');

  desk.cursor.open();
  expect(desk.json('import', '--sidebar').chats.map(({ action }) => action)).toEqual(Array(5).fill('added'));
  desk.cam('export');
  expect(readArchive(desk.archive)).toEqual(messages);
  expect(desk.read('registry.yaml')).toBe(
    frozen['registry.yaml'].replace('rev: 1, version: 1', 'rev: 2, version: 2'),
  );
  desk.cam('doctor');
});

test('an archive and a config of format version 2 open whole', () => {
  const desk = new Desk();
  cpSync(join(REPOSITORY, 'test/frozen/v2'), desk.project, { recursive: true });
  const [frozen, messages] = [desk.files(), readArchive(desk.archive)];
  expect(
    desk
      .json('list')
      .map(({ code, author }) => `${code} ${author}`)
      .sort(),
  ).toEqual(['roof Ana', 'w1-1 Ana', 'w1-2 Ana', 'w1-3 Ana', 'w1-4 Ana', 'w2-1 Ben']);
  expect(desk.cam('show', 'roof')).toMatch(
    /\[forgotten\][^]*=sandbox[^]*\[withheld:outside\] \+1 -0[^]*Turn 4/,
  );
  expect(desk.cam('show', 'roof', '--dropped')).toContain('Order them');

  desk.cursor.open();
  desk.cam('import', '--sidebar');
  desk.cam('export', '--accept-settings');
  expect(readArchive(desk.archive)).toEqual(messages);
  expect(desk.read('registry.yaml')).toBe(frozen['registry.yaml']);
  desk.cam('doctor');
});

test('an archive of format version 2 with forks and edits opens whole', () => {
  const desk = new Desk();
  cpSync(join(REPOSITORY, 'test/frozen/v2-merged'), desk.project, { recursive: true });
  const [frozen, messages] = [desk.files(), readArchive(desk.archive)];
  expect(desk.json('list').map(({ code }) => code)).toEqual(['w1-5', 'w2-1', 'w1-4', 'w1-3', 'w1-2', 'w1-1']);
  expect(desk.cam('show', 'w1-1')).toMatch(/Paint the fence[^]*Turn 2[^]*Oil the hinges/);
  expect(desk.cam('show', 'w1-2', '--dropped')).toContain('Use pine');
  expect(desk.cam('show', 'w2-1')).toMatch(/\[forgotten\][^]*Turn 3[^]*Add lights/);

  desk.cam('import');
  desk.cam('export');
  expect(readArchive(desk.archive)).toEqual(messages);
  expect(desk.read('registry.yaml')).toBe(frozen['registry.yaml']);
  desk.cam('doctor');
});

test("doctor takes version 1's pages for old, not for damaged, and still finds damage beside them", () => {
  const desk = withFrozenArchive();
  const { ok, findings } = desk.json('doctor');
  expect([ok, findings.filter(({ kind }) => kind === 'older').length]).toEqual([true, 1]);
  desk.write(desk.entry(desk.json('list')[0]).markdown.replace(`${ARCHIVE}/`, ''), '---\n');
  expect(desk.run(['doctor'])).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('does not match'),
  });
  expect(desk.json('doctor', '--fix').findings.map(({ kind }) => kind)).toEqual(['cursor']);
});

test.each([
  ['registry.yaml', 'version: 1'],
  ['manifest.json', '"formatVersion": 1'],
])('a newer format in %s is refused, untouched', (name, version) => {
  const desk = withFrozenArchive();
  desk.cursor.save(chat('New'));
  desk.write(name, desk.read(name).replace(version, version.replace('1', '3')));
  const before = stampsIn(desk.archive);
  for (const args of [['export'], ['import'], ['list'], ['forget', 'w1-3', '--yes']]) {
    expect(desk.run(args)).toMatchObject({ status: 1, stderr: expect.stringContaining('archive format 3') });
  }
  expect(stampsIn(desk.archive)).toEqual(before);
});

const REGISTRIES = {
  'ids as keys': (a, b) => `chats:\n  ${a}:\n    code: w1-7\n  ${b}: w1.git.001\n`,
  'codes as keys': (a, b) => `contexts:\n  w1-7: ${a}\n  w1.git.001: { chat_id: ${b}, topic: git }\n`,
  'a list': (a, b) =>
    `version: 3\nentries:\n  - { context_code: w1-7, file: raw/${a}.jsonl }\n  - { id: ${b}, code: w1.git.001 }\n`,
};

test.each(Object.keys(REGISTRIES))(
  "the Python tool's archive, with %s in its registry, is read and adopted",
  (shape) => {
    const desk = new Desk();
    const [coded, labelled, byPage, plain] = ['coded', 'labelled', 'by page', 'plain'].map((name) =>
      chat('', turn(`${name} ${fakeToken()} ${desk.project}`)),
    );
    const helper = chat('', turn('helper'), { parent: coded.id });
    const old = {
      'registry.yaml': REGISTRIES[shape](coded.id, labelled.id),
      'manifest.json': '{"version": 2, "transcripts": 5}',
      'INDEX.md': '# Old index',
      'markdown/w1-7--old-name.md': '# Coded',
      'markdown/w1.git.001--git.md': '# Labelled',
      'markdown/w2-3--Старое имя.md': `# By page\n\nChat: \`${byPage.id}\``,
      [`markdown/${plain.id}.md`]: '# Plain',
      [`raw/${coded.id}/subagents/${helper.id}.jsonl`]: transcript(helper),
      ...Object.fromEntries(
        [coded, labelled, byPage, plain].map((one) => [`raw/${one.id}.jsonl`, transcript(one)]),
      ),
    };
    for (const [name, text] of Object.entries(old)) desk.write(name, text);

    expect(desk.ids()).toEqual(idsOf(coded, labelled, byPage, plain, helper));
    desk.cam('import');
    expect(readFileSync(desk.cursor.transcriptPath(helper), 'utf8')).toBe(transcript(helper));
    expect(filesIn(desk.archive)).toEqual(old);

    desk.configure({ workstation: { index: 1 } });
    const fresh = desk.cursor.save(chat('Fresh'));
    desk.cam('export');
    expect(
      [coded, labelled, byPage, plain, fresh]
        .map((one) => desk.entry(one))
        .map(({ code, markdown }) => [code, markdown]),
    ).toEqual([
      ['w1-7', 'markdown/w1-7--old-name.md'],
      ['w1.git.001', 'markdown/w1.git.001--git.md'],
      ['w2-3', 'markdown/w2-3--Старое имя.md'],
      ['w1-9', `markdown/${plain.id}.md`],
      ['w1-11', 'markdown/w1-11--fresh.md'],
    ]);
    for (const name of ['registry.yaml', 'manifest.json', 'INDEX.md'])
      expect(desk.read(`legacy/${name}`)).toBe(old[name]);
    for (const hidden of [fakeToken(), desk.project]) expect(desk.everything()).not.toContain(hidden);
    expect(desk.json('export', '--full').files).toEqual([]);
    expect(desk.json('doctor').findings).toEqual([]);
  },
);

test('a registry that was edited by hand keeps its comments while nothing changes', () => {
  const desk = new Desk();
  desk.cursor.save(chat('Talk'));
  desk.cam('export');
  const edited =
    `\uFEFF${desk.read('registry.yaml').replace('index: 1', 'index: 1, label: Офис')}\n# A note\n`.replaceAll(
      '\n',
      '\r\n',
    );
  desk.write('registry.yaml', edited);
  desk.cam('export');
  expect(desk.read('INDEX.md')).toContain('| Офис |');
  expect(desk.read('registry.yaml')).toBe(edited);
});

describe('a command-line chat that was archived without its wordless prompts', () => {
  const ask = (text) => ['user', `<user_query>\n${text}\n</user_query>`];
  const image = ['user', [{ type: 'image', image: 'AAAA' }]];
  const answer = (text) => ['assistant', text];
  const whole = [
    image,
    answer('A dog'),
    ask('Hi'),
    answer('Hello'),
    image,
    answer('A cat'),
    ask(''),
    answer('Yes?'),
  ];
  const misread = whole.filter((message) => message !== image && message[1] !== ask('')[1]);
  const expected = ['', 'A dog', 'Hi', 'Hello', '', 'A cat', '', 'Yes?'];
  const said = (desk) => desk.json('show', 'cli').events.map(({ text }) => text);
  const expectWhole = (desk, more = []) => {
    expect([desk.ids(), said(desk)]).toEqual([['cli'], [...expected, ...more]]);
    const state = desk.read('state/cli.jsonl');
    expect(state).not.toContain('"dropped"');
    expect(new Set(state.match(/"bubbleId":"[^"]+"/g)).size).toBe(expected.length + more.length);
    expect(desk.read('raw/cli.jsonl').trim().split('\n')).toHaveLength(expected.length + more.length);
    expect(desk.json('export', '--full').files).toEqual([]);
    desk.cam('doctor');
  };

  test.each([false, true])('gets them, and nothing is dropped (with a transcript: %s)', (hasTranscript) => {
    const desk = new Desk();
    const lines = whole.map(([role, text]) =>
      JSON.stringify({ role, message: { content: typeof text === 'string' ? text : '[Image]' } }),
    );
    if (hasTranscript) desk.cursor.saveTranscript({ id: 'cli', text: `${lines.join('\n')}\n` });
    desk.cursor.saveCliChat('cli', misread);
    desk.cam('export');
    desk.cursor.saveCliChat('cli', whole);
    desk.cam('export');
    expectWhole(desk);
    expect(desk.markdown({ id: 'cli' })).toMatch(/Hello\n\n## 3\. .*\n\n\*Attached:\* `image`\n\nA cat/);
  });

  test('may be edited meanwhile', () => {
    const desk = new Desk();
    desk.cursor.saveCliChat('cli', [...misread, ask('Old'), answer('Gone')]);
    desk.cam('export');
    desk.cursor.saveCliChat('cli', [...whole, ask('New'), answer('Here')]);
    desk.cam('export');
    expect([desk.ids(), said(desk)]).toEqual([['cli'], [...expected, 'New', 'Here']]);
  });

  test.each([[[]], [['--sidebar']], [['--cli']]])(
    'does not fork from a copy that import %j made',
    (flags) => {
      const [a, b] = twoDesks();
      a.cursor.saveCliChat('cli', misread);
      a.exportAndCommit();
      b.pull(a);
      b.cursor.open();
      b.cam('import', ...flags);
      a.cursor.saveCliChat('cli', [...whole, ask('More'), answer('Done')]);
      a.exportAndCommit();
      b.pull(a);
      b.cam('export');
      expectWhole(b, ['More', 'Done']);
      b.cam('import', ...flags);
      b.cam('export');
      expectWhole(b, ['More', 'Done']);
      if (flags[0] === '--sidebar') {
        expect(
          b.cursor
            .bubblesOf('cli')
            .map(({ text }) => text)
            .filter(Boolean),
        ).toEqual([...expected.filter(Boolean), 'More', 'Done']);
      }
    },
  );
});

describe.each(['v1-work-tree', 'v1-branch'])('the workstation %s, as CAM 2.0 left it,', (name) => {
  const describeChats = (desk) =>
    desk
      .json('list')
      .map(({ code, title, parent, forkOf }) => [code, title, Boolean(parent), Boolean(forkOf)])
      .sort();
  const CHATS = [
    ['roof', 'Roof', false, false],
    ['w1-2', 'Count the tiles', true, false],
    ['w1-3', 'Fence', false, false],
    ['w2-1', 'Roof', false, true],
    ['w2-2', 'Gate', false, false],
  ];

  test('opens whole, and keeps out what was kept out', () => {
    const desk = thaw(name);
    const messages = readArchive(desk.archive);
    expect(describeChats(desk)).toEqual(CHATS);
    desk.cam('export');
    expect(describeChats(desk)).toEqual(CHATS);
    expect(readArchive(desk.archive)).toEqual(messages);
    expect(desk.cam('show', 'w1-3', '--dropped')).toContain('In green');
    expect(desk.everything()).not.toMatch(/walrus|otter|heron|4471/);
    desk.cam('doctor');
    expect(desk.json('import', '--undo').undone).toHaveLength(1);
  });

  test('has a hook that waits for the upgrade, and then goes on in the same place', () => {
    const desk = thaw(name);
    desk.cursor.save(chat('Fresh'));
    const before = desk.files();
    desk.hook();
    expect(desk.files()).toEqual(before);
    expect(desk.json('status').waiting).toContain('older format');
    desk.cam('code', 'set', 'w1-3', 'fence');
    desk.hook();
    expect(desk.everything()).toContain('About Fresh');
  });

  test('keeps its marks through a rename, and its pattern through a git clean', () => {
    const desk = thaw(name).moveTo('shop');
    const config = join(desk.project, 'config/workstations/local.yml');
    desk.git('rm', '-q', '--cached', config);
    write(config, `${readFileSync(config, 'utf8')}project: { also: [../my-app] }`);
    desk.cam('export');
    expect(desk.everything()).not.toMatch(/walrus|otter|heron/);
    rmSync(config);
    expect(desk.run(['export']).stderr).toContain('no longer in force');
  });
});

test('only a command that writes upgrades the format, and it says that teammates must update', () => {
  const desk = thaw('v1-work-tree');
  const before = stampsIn(desk.project);
  for (const args of [
    ['list'],
    ['show', 'roof'],
    ['search', 'tiles'],
    ['status'],
    ['doctor'],
    ['export', '--dry-run'],
  ])
    desk.cam(...args);
  expect(stampsIn(desk.project)).toEqual(before);
  expect(desk.run(['code', 'set', 'w1-3', 'fence']).stderr).toContain('Teammates must update CAM');
  expect(desk.read('registry.yaml')).toContain('version: 2');
  expect(JSON.parse(desk.read('manifest.json')).formatVersion).toBe(2);
  expect(desk.run(['export']).stderr).not.toContain('Teammates');
});

test.each(['v1', 'v1-work-tree'])(
  'an old branch of %s, merged into an upgraded archive, opens whole',
  (name) => {
    const desk = name === 'v1' ? withFrozenArchive() : thaw(name);
    const whole = desk.files();
    const last = desk.json('list').find(({ code }) => code === (name === 'v1' ? 'w1-3' : 'w2-2'));
    const messages = readArchive(desk.archive);
    // The common start lacks one chat, which the old branch then adds as the old CAM wrote it.
    for (const [file, text] of Object.entries(whole)) {
      if (file.includes(last.id) || file === last.markdown) rmSync(join(desk.archive, file));
      else
        desk.write(
          file,
          text
            .split(/(?<=\n)/)
            .filter((line) => !line.includes(last.id) && !line.includes(last.markdown))
            .join(''),
        );
    }
    desk.commit();
    desk.git('switch', '-qc', 'old');
    for (const [file, text] of Object.entries(whole)) desk.write(file, text);
    desk.commit();
    desk.git('switch', '-q', 'main');
    desk.cam('code', 'set', 'w1-2', 'helper');
    desk.commit();
    desk.git('merge', '-q', 'old');

    expect(desk.ids()).toEqual(idsOf(...messages));
    desk.cam('export', '--accept-settings');
    expect(readArchive(desk.archive).map(({ live, dropped }) => [live, dropped])).toEqual(
      messages.map(({ live, dropped }) => [live, dropped]),
    );
    expect(desk.read('registry.yaml').match(/version: \d/g)).toEqual(['version: 2']);
    desk.cam('doctor');
  },
);

test("CAM 2.0's private place and consent hold, and its unsent turn is sent", () => {
  const desk = thaw('v1-branch');
  expect(desk.json('sync').sent).toMatchObject([{ code: 'w1-3' }]);
  expect(
    desk.git('-C', desk.remote, 'grep', '-e', 'Not yet published', '-e', 'version: 2', 'cam-chats'),
  ).toMatch(/Not yet published[^]*version: 2/);
  expect(desk.git('status', '--porcelain')).toBe('');
});

test('a work-tree archive of CAM 2.0 that was never committed is no choice', () => {
  const desk = thaw('v1-work-tree');
  desk.git('update-ref', '-d', 'HEAD');
  desk.hook();
  expect(desk.json('status').waiting).toContain('Nobody has chosen');
});

test('the upgrade does not accept a tracked setting that arrived after CAM 2.0 last ran', () => {
  const desk = thaw('v1-work-tree');
  const config = join(desk.project, 'config/workstations/local.yml');
  write(config, `${readFileSync(config, 'utf8')}project: { also: [../client] }`);
  expect(desk.run(['export'])).toMatchObject({ status: 1, stderr: expect.stringContaining('project.also') });
});
