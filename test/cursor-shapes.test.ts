import { rmSync, symlinkSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, test } from '@jest/globals';
import { chat, fakeToken, transcript, turn } from './support/chats.js';
import { hash, withDatabase, write } from './support/cursor.js';
import { Desk } from './support/desk.js';

const events = (desk, { id }) => desk.json('show', id).events;
const said = (desk, talk) =>
  events(desk, talk).map((event) => `${event.role ?? event.type}: ${event.text ?? event.subject}`);
const finds = (desk, ...query) => desk.run(['search', ...query, '--json']).stdout;
const userLine = (text) => ({
  line: JSON.stringify({ role: 'user', message: { content: [{ type: 'text', text }] } }),
});
const WAKE_UP = 'The above subagent result is already visible to the user.';
const STAMP = '<timestamp>Monday, Mar 2, 2026, 9:05 AM (UTC)</timestamp>';
const wakeUp = userLine(`${STAMP}\n<user_query>${WAKE_UP}</user_query>`);

function exportText(desk, reply) {
  const talk = chat('Text');
  write(
    join(desk.cursor.transcriptsDir(), `${talk.id}.txt`),
    `user:\n<user_query>\nGo\n</user_query>\n\nassistant:\n${reply}\n`,
  );
  desk.cam('export');
  return talk;
}

function exportCall(desk, store, toolName, args, result = 'Done.') {
  const talk = chat('Call', [{ user: 'Go' }, { tool: toolName, input: args }]);
  if (store === 'transcript') desk.cursor.saveTranscript(talk);
  else {
    desk.cursor.saveCliChat(talk.id, [
      ['user', '<user_query>\nGo\n</user_query>'],
      ['assistant', [{ type: 'tool-call', toolCallId: 'one', toolName, args }]],
      ['tool', [{ type: 'tool-result', toolCallId: 'one', toolName, result }]],
    ]);
  }
  desk.cam('export');
  return talk;
}

describe('a woken subagent', () => {
  function setUp() {
    const desk = new Desk();
    const parent = chat('Parent');
    const child = chat('Child', turn('Add themes', 'Sepia it is'), { parent: parent.id });
    const later = { id: child.id, messages: [wakeUp, { reply: 'All finished' }] };
    desk.cursor.saveTranscript(parent);
    return { desk, child, later };
  }
  const WHOLE = [
    'user: Add themes',
    'assistant: Sepia it is',
    `cursor: ${WAKE_UP}`,
    'assistant: All finished',
  ];

  test.each(['child', 'later'])('is one chat, when the %s file is the older', (older) => {
    const { desk, ...files } = setUp();
    for (const [name, file] of Object.entries(files)) {
      desk.cursor.saveTranscript(file);
      if (name === older) utimesSync(desk.cursor.transcriptPath(file), 1000, 1000);
    }
    desk.cam('export');
    expect(said(desk, files.child)).toEqual(WHOLE);
    expect(desk.json('export', '--full').files).toEqual([]);
  });

  test('gets back a task that was archived as dropped', () => {
    const { desk, child, later } = setUp();
    desk.cursor.saveTranscript(child);
    desk.exportAndCommit();
    rmSync(desk.cursor.transcriptPath(child));
    desk.cursor.saveTranscript(later);
    desk.exportAndCommit();
    expect(desk.markdown(child)).toContain('--dropped');
    desk.cursor.saveTranscript(child);
    desk.cam('export');
    expect(said(desk, child)).toEqual(WHOLE);
    expect(desk.markdown(child)).not.toContain('--dropped');
    expect(desk.ids()).toHaveLength(2);
  });

  test.each(['child', 'later'])('says nothing twice, when the %s file has both parts', (full) => {
    const { desk, ...files } = setUp();
    const text = transcript(files.child) + transcript(files.later);
    for (const [name, file] of Object.entries(files))
      desk.cursor.saveTranscript(name === full ? { ...file, text } : file);
    desk.cam('export');
    expect(said(desk, files.child)).toEqual(WHOLE);
  });
});

test.each([
  [WAKE_UP, WAKE_UP],
  [
    'The beginning of the above subagent result is already visible.',
    'The beginning of the above subagent result is already visible.',
  ],
  [`${STAMP}\n\n<user_query>${WAKE_UP}</user_query>`, WAKE_UP],
])('a wake-up is no prompt in either store: %j', (user, shown) => {
  const desk = new Desk();
  const [stored, written] = ['Stored', 'Written'].map((title) =>
    chat(title, [...turn('Audit', 'On it'), { user }]),
  );
  desk.cursor.save(stored);
  desk.cursor.saveTranscript(written);
  desk.cam('export');
  for (const talk of [stored, written]) expect(said(desk, talk).at(-1)).toBe(`cursor: ${shown}`);
});

describe('a text transcript', () => {
  test.each([
    ['<think>\nHmm\n</think>\nDone', ['thinking: Hmm', 'assistant: Done']],
    [
      '<think>Hmm</think>One\n<think>More</think> Two',
      ['thinking: Hmm', 'assistant: One', 'thinking: More', 'assistant: Two'],
    ],
    ['<think>Cut short', ['thinking: Cut short']],
    ['<think>\n```js\nopen\n</think>\nDone', ['thinking: ```js\nopen', 'assistant: Done']],
    ['Strip `<think>` and <think> tags', ['assistant: Strip `<think>` and <think> tags']],
    ['```\n<think>\nquoted\n</think>\n```', ['assistant: ```\n<think>\nquoted\n</think>\n```']],
    [
      '<reproduction_steps>\n1. Log in\n</reproduction_steps>',
      ['assistant: Steps to reproduce:\n\n1. Log in'],
    ],
  ])('reads %j', (reply, expected) => {
    const desk = new Desk();
    expect(said(desk, exportText(desk, reply)).slice(1)).toEqual(expected);
  });

  test.each(['\r', '\r\n', '  \n'])('may end its lines with %j, and has numbers as text', (end) => {
    const desk = new Desk();
    const lines = [
      'user:',
      '<user_query>',
      'Go',
      '</user_query>',
      '',
      'assistant:',
      '[Tool call] Read',
      '  path: a.py',
      '  limit: 40',
    ];
    write(join(desk.cursor.transcriptsDir(), 'old.txt'), lines.join(end));
    desk.cam('export');
    expect(events(desk, { id: 'old' })).toMatchObject([{ text: 'Go' }, { subject: 'a.py', range: '1–40' }]);
  });

  test('has a patch that ends at its mark, and keeps lines that look like arguments', () => {
    const desk = new Desk();
    const lines = ['  limit=3', '+retries = 5'];
    const patch = `*** Update File: ${join(desk.project, 'job.py')}\n@@\n${lines.join('\n')}`;
    const talk = exportText(
      desk,
      `[Tool call] ApplyPatch*** Begin Patch\n${patch}\n*** End Patch\nIt retries now.`,
    );
    expect(events(desk, talk).slice(1)).toMatchObject([
      { tool: 'edit', subject: 'job.py', edits: [{ hunks: [{ lines }] }] },
      { text: 'It retries now.' },
    ]);
  });
});

describe.each(['transcript', 'cli'])('an edit in a %s store', (store) => {
  const SHAPES = [
    [
      'ApplyPatch',
      (path, text) => ({
        patch_content: `*** Begin Patch\n*** Update File: ${path}\n@@\n+${text}\n*** End Patch`,
      }),
    ],
    ['apply_patch', (path, text) => ({ patch: `--- a/${path}\n+++ b/${path}\n@@ -1,0 +1,1 @@\n+${text}\n` })],
    ['MultiStrReplace', (_, text) => ({ edits: [{ old_string: 'old', new_string: text }] })],
    ['multi_str_replace', (_, text) => ({ edits: JSON.stringify([{ old_str: 'old', new_str: text }]) })],
    ['Write', (_, text) => ({ fileText: text })],
  ];
  const unknown = (_, text) => ({ replacement: text });

  test.each(SHAPES)('is a diff, under the name %s', (name, makeArguments) => {
    const desk = new Desk();
    const path = join(desk.project, 'a.py');
    const talk = exportCall(desk, store, name, { file_path: path, ...makeArguments(path, 'limit = 5') });
    expect(desk.markdown(talk)).toMatch(/a\.py \+1 −[01][^]*\n\+limit = 5\n/);
  });

  test('keeps arguments that CAM does not know, and says so', () => {
    const desk = new Desk();
    const talk = exportCall(desk, store, 'StrReplace', {
      path: join(desk.project, 'a.py'),
      ...unknown('', 'limit = 5'),
    });
    expect(desk.markdown(talk)).toMatch(/could not find this edit's text.*\n replacement: limit = 5/);
  });

  test.each([...SHAPES, ['StrReplace', unknown]])(
    'of a secret or outside file stays out, under the name %s',
    (name, makeArguments) => {
      const desk = new Desk();
      for (const path of [join(desk.project, '.env'), join(desk.home, 'diary.md')]) {
        exportCall(desk, store, name, { file_path: path, ...makeArguments(path, 'the heron flies at dusk') });
      }
      expect(desk.everything()).not.toContain('heron');
      expect(desk.json('export', '--full').files).toEqual([]);
    },
  );
});

test.each([
  ['StrReplace', 'Error: the patch was NOT applied.', 'failed'],
  ['StrReplace', 'The string to replace was not found in the file.', 'failed'],
  ['StrReplace', 'User rejected the edit.', 'cancelled'],
  ['StrReplace', 'The file errors.py has been updated.', 'ok'],
  ['Shell', 'Error: 3 in the log', 'ok'],
  ['Grep', 'Error calling tool: bad pattern', 'failed'],
])('a result of %s that says %j is %s', (name, result, status) => {
  const desk = new Desk();
  const talk = exportCall(desk, 'cli', name, { path: join(desk.project, 'a.py'), new_string: 'x' }, result);
  expect(events(desk, talk).at(-1).status).toBe(status);
});

test('notes and other tools read as text, on the page and in the terminal', () => {
  const desk = new Desk();
  const talk = desk.cursor.save(
    chat('Notes', [
      { user: 'Go' },
      { tool: 'update_current_step', input: { currentStep: 'Reading the router' }, result: { success: {} } },
      {
        tool: 'SwitchMode',
        input: { target_mode_id: 'plan', explanation: 'It is large' },
        result: { success: { to: 'plan' } },
      },
      { tool: 'UpdateCurrentStep', input: { final_summary: 'There are **nine** routes.' } },
    ]),
  );
  desk.cam('export');
  for (const text of [desk.markdown(talk), desk.run(['show', talk.id, '--full']).stdout]) {
    for (const part of [
      'Progress: Reading the router',
      'SwitchMode plan',
      'explanation: It is large',
      'success.to: plan',
      'There are **nine** routes.',
    ]) {
      expect(text).toContain(part);
    }
    expect(text).not.toContain('{');
  }
});

describe('a plan', () => {
  const BUILD = turn('Implement the plan as specified, it is attached for your reference.', 'Built');
  function setUp(name = '.cursor/plans/lamp_0a1b2c3d.plan.md') {
    const desk = new Desk();
    const file = join(desk.home, name);
    const input = {
      name: 'Lamp',
      overview: 'Light it',
      plan: 'Use cotton.',
      todos: [{ id: 'a', content: 'Trim' }],
    };
    const talk = chat('Lamp', [
      { user: 'Plan it' },
      { tool: 'create_plan', input, result: { planUri: pathToFileURL(file).href } },
    ]);
    const edit = (body, todo = 'Trim') =>
      write(
        file,
        `---\nname: Lamp\noverview: Light it\ntodos:\n  - id: a\n    content: ${todo}\n    status: completed\n---\n\n${body}\n`,
      );
    const goOn = (...messages) => {
      talk.messages.push(...messages);
      desk.cursor.save(talk);
      desk.cam('export');
      return desk.markdown(talk);
    };
    return { desk, talk, file, edit, goOn };
  }

  test('is archived as it was built, redacted, and stays so', () => {
    const { desk, talk, file, edit, goOn } = setUp();
    edit('Use hemp.');
    expect(goOn()).toContain('Use cotton.');
    edit(`Use beeswax. ${fakeToken()}`, '"Dip: twice"');
    expect(goOn(...BUILD)).toMatch(/as built[^]*Use beeswax[^]*Dip: twice/);
    expect(desk.everything()).not.toContain(fakeToken());
    expect(desk.everything()).toContain('Use cotton.');
    expect(finds(desk, 'beeswax')).toContain(talk.id);
    edit('Use tallow.');
    expect(goOn(...turn('Thanks'))).toContain('Use beeswax');
    rmSync(file);
    expect(goOn(...turn('Bye'))).toContain('Use beeswax');
    expect(desk.ids()).toEqual([talk.id]);
  });

  test('that was built unchanged takes no later change', () => {
    const { edit, goOn } = setUp();
    edit('Use cotton.');
    goOn();
    expect(goOn(...BUILD)).not.toContain('as built');
    edit('Use tallow.');
    expect(goOn(...turn('Thanks'))).not.toContain('tallow');
  });

  test("is read from no file but Cursor's plans", () => {
    const elsewhere = setUp('notes/lamp.plan.md');
    elsewhere.edit('Use tallow.');
    expect(elsewhere.goOn(...BUILD)).not.toContain('tallow');
    const linked = setUp();
    write(join(dirname(linked.file), 'other'), '');
    symlinkSync(elsewhere.file, linked.file);
    expect(linked.goOn(...BUILD)).not.toContain('tallow');
  });
});

describe("the SDK's store", () => {
  function saveAgent(folder, id, workspace) {
    const blobs = [
      ['user', '<user_query>\nBump\n</user_query>'],
      ['assistant', 'Bumped'],
    ].map(([role, content]) => Buffer.from(JSON.stringify({ role, content })));
    blobs.push(Buffer.from(blobs.map((blob) => `0a20${hash('sha256', blob)}`).join(''), 'hex'));
    withDatabase(
      join(folder, 'agents', `agent-${hash('sha256', id)}`, 'store.db'),
      'CREATE TABLE blobs (id TEXT PRIMARY KEY, data BLOB); CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT)',
      (store) =>
        blobs.forEach((blob) =>
          store.prepare('INSERT INTO blobs VALUES (?, ?)').run(hash('sha256', blob), blob),
        ),
    );
    const [root, time] = [JSON.stringify({ blobId: hash('sha256', blobs[2]) }), '2026-05-04T10:00:00.000Z'];
    withDatabase(
      join(folder, 'index.db'),
      'CREATE TABLE agents (agent_id, workspace_ref, name, latest_checkpoint_ref_json, metadata_json, created_at, updated_at)',
      (index) =>
        index
          .prepare('INSERT INTO agents VALUES (?, ?, ?, ?, ?, ?, ?)')
          .run(id, workspace, 'Nightly', root, '{"blobEncryptionKey":"heron"}', time, time),
    );
  }

  test.each(['the project', 'the home folder'])("below %s gives this project's agents", (place) => {
    const desk = new Desk();
    const above =
      place === 'the project' ? dirname(desk.cursor.transcriptsDir()) : join(desk.home, '.cursor');
    const folder = join(above, 'sdk-agent-store', 'abc');
    saveAgent(folder, 'agent-1', desk.project);
    saveAgent(folder, 'agent-2', join(desk.home, 'other'));
    desk.cursor.saveTranscript({ id: 'agent-1', messages: turn('Bump', 'Bumped') });
    desk.cam('export');
    expect(desk.ids()).toEqual(['agent-1']);
    expect(said(desk, { id: 'agent-1' })).toEqual(['user: Bump', 'assistant: Bumped']);
    expect(desk.markdown({ id: 'agent-1' })).toMatch(/created: 2026-05-04[^]*# Nightly/);
    expect(desk.everything()).not.toContain('heron');
  });

  test('is named when it cannot be read', () => {
    const desk = new Desk();
    desk.cursor.saveTranscript(chat('Other'));
    write(join(dirname(desk.cursor.transcriptsDir()), 'sdk-agent-store/abc/index.db'), 'no database');
    expect(desk.run(['export'])).toMatchObject({ status: 3, stderr: expect.stringContaining('index.db') });
  });
});
