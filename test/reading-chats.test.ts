import { appendFileSync, chmodSync, cpSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from '@jest/globals';
import { chat, fakeToken, transcript, transcriptLine, turn, turns } from './support/chats.js';
import { write } from './support/cursor.js';
import { Desk, scratch, stampsIn, twoDesks } from './support/desk.js';

const said = (desk, { id }) =>
  desk
    .json('show', id)
    .events.map((event) => (event.role === 'lost' ? 'LOST' : (event.text ?? event.output ?? event.subject)));
const named = (...texts) => texts.map((reply) => ({ reply, id: reply }));

test('a damaged row costs one message, which is marked in place and gives exit 3 once', () => {
  const desk = new Desk();
  const talk = desk.cursor.save(
    chat('Damaged', [
      { user: 'go' },
      ...named('null', 'empty', 'broken', 'gone', 'blob', 'bom', 'bytes', 'fine'),
    ]),
  );
  const key = (id) => `bubbleId:${talk.id}:${id}`;
  const row = (text) => `{"type":2,"text":"${text}"}`;
  const values = {
    null: null,
    empty: '',
    broken: '{"type":2,"te',
    blob: Buffer.from(row('blob')),
    bom: `\uFEFF${row('bom')}`,
    bytes: Buffer.from(row('a\xffb'), 'latin1'),
  };
  for (const [id, value] of Object.entries(values)) desk.cursor.put(key(id), value);
  desk.cursor.sql('DELETE FROM cursorDiskKV WHERE key = ?', key('gone'));

  const { status, stderr } = desk.run(['export']);
  expect(status).toBe(3);
  expect(stderr).toMatch(new RegExp(`${talk.id}.*4 messages could not be read`));
  expect(said(desk, talk)).toEqual(['go', 'LOST', 'LOST', 'LOST', 'LOST', 'blob', 'bom', 'a\uFFFDb', 'fine']);
  expect(desk.json('export', '--full').files).toEqual([]);

  desk.cursor.save(talk);
  desk.cursor.put(key('fine'), null);
  desk.cam('export');
  expect(said(desk, talk)).toEqual(['go', 'null', 'empty', 'broken', 'gone', 'blob', 'bom', 'bytes', 'fine']);
  desk.cam('doctor');
});

test.each([
  ['has it', turn('zebra', 'Second'), ['zebra', 'LOST', 'Second']],
  ['is from before an edit', turn('zebra', 'Another answer'), ['LOST', 'Second']],
  ['lacks the turn', [], ['LOST', 'Second']],
])('a lost prompt, where the transcript %s', (_, written, expected) => {
  const desk = new Desk();
  const talk = desk.cursor.save(
    chat('Lost', [...turn('one', 'First'), { user: 'zebra', id: 'lost' }, { reply: 'Second' }]),
  );
  desk.cursor.saveTranscript({ ...talk, messages: [...turn('one', 'First'), ...written] });
  desk.cursor.put(`bubbleId:${talk.id}:lost`, null);
  expect(desk.run(['export']).status).toBe(3);
  expect(said(desk, talk)).toEqual(['one', 'First', ...expected]);
  expect(desk.json('export', '--full').files).toEqual([]);
});

test('a prompt that was recovered starts its turn, is found, and reaches another sidebar', () => {
  const [a, b] = twoDesks();
  const talk = a.cursor.save(
    chat('Lost', [...turn('one', 'First'), { user: 'zebra', id: 'lost' }, { reply: 'Second' }]),
  );
  a.cursor.saveTranscript(talk);
  a.cursor.put(`bubbleId:${talk.id}:lost`, null);
  a.run(['export']);
  a.exportAndCommit();
  expect(a.markdown(talk)).toMatch(/First\n\n## 2\. zebra[^]*Second/);
  expect(a.json('search', 'zebra')).toMatchObject([{ id: talk.id }]);

  b.pull(a);
  b.cursor.open();
  b.cam('import', '--sidebar');
  expect(b.cursor.bubblesOf(talk.id).map(({ text }) => text)).toEqual(['one', 'First', 'zebra', 'Second']);
  expect(b.json('export').files).toEqual([]);
  b.cursor.carryOn(talk.id, turn('three', 'Third'));
  b.cam('export');
  expect(b.ids()).toEqual([talk.id]);
  expect(
    said(b, talk)
      .filter((text) => text !== 'LOST')
      .join(),
  ).toBe('one,First,zebra,Second,three,Third');
});

test('a damaged chat costs one chat, and is named', () => {
  const desk = new Desk();
  const [good, bad] = [desk.cursor.save(chat('Good')), desk.cursor.save(chat('Bad', []))];
  desk.cursor.put(`composerData:${bad.id}`, '{"conversation":[{"te');
  expect(desk.run(['export'])).toMatchObject({ status: 3, stderr: expect.stringContaining(bad.id) });
  expect(said(desk, good)).toHaveLength(2);
  expect(said(desk, bad)).toEqual(['LOST']);
  desk.cam('export', '--full');
});

test.each([
  ['emptied', (record) => ({ ...record, fullConversationHeadersOnly: [] })],
  ['NULL', () => null],
  ['broken', () => '{"na'],
])('a chat whose row is %s is recovered by time, and marked', (_, damage) => {
  const desk = new Desk();
  const talk = desk.cursor.save(chat('Unordered', turns('one', 'two')));
  desk.cursor.put(`composerData:${talk.id}`, damage(desk.cursor.get(`composerData:${talk.id}`)));
  desk.cam('export');
  expect(said(desk, talk)).toEqual(['one', 'Answer to: one', 'two', 'Answer to: two']);
  expect(desk.markdown(talk)).toMatch(/# Unordered[^]*recovered from their times/);
});

test('the order list decides, whatever the ids and times are', () => {
  const desk = new Desk();
  const messages = named('z/s:1', 'a/t:call\nfc_1', '../m:').map((message, index) => ({
    ...message,
    fields: { createdAt: `2026-01-0${9 - index}T00:00:00Z` },
  }));
  const talk = desk.cursor.save(chat('Odd ids', [{ user: 'go' }, ...messages], { id: 'task-call\nfc/1' }));
  desk.cursor.put(`bubbleId:${talk.id}:unlisted`, { type: 2, text: 'Not in the list' });
  desk.cam('export');
  expect(said(desk, { id: 'task-call_0Afc_2F1' })).toEqual(['go', 'z/s:1', 'a/t:call\nfc_1', '../m:']);
});

test('tool calls keep their status, edits become diffs, and what was read or attached stays out', () => {
  const desk = new Desk();
  const file = join(desk.project, 'a.ts');
  const context = {
    selections: [{ uri: { fsPath: file }, text: 'PRIVATE selection' }],
    selectedImages: [{ path: join(desk.home, 'shot.png') }],
  };
  const patch = {
    tool: 'apply_patch',
    input: { relativeWorkspacePath: file },
    result: {
      diff: { chunks: [{ diffString: '- a\n+ b', oldStart: 3, oldLines: 1, newStart: 3, newLines: 1 }] },
    },
  };
  const talk = desk.cursor.save(
    chat('Tools', [
      {
        user: 'go',
        fields: {
          context,
          richText: 'PRIVATE rich',
          attachedCodeChunks: [{ relativeWorkspacePath: 'a.ts', lines: ['PRIVATE chunk'] }],
        },
      },
      { think: 'Hmm' },
      { read: file, contents: 'PRIVATE contents' },
      { read: join(desk.project, 'gone.ts'), contents: 'File not found', status: 'error' },
      { edit: file, before: 'PRIVATE top\n1\n2\n3\nold\n', after: 'PRIVATE top\n1\n2\n3\nnew\nmore\n' },
      { ...patch, fields: { codeBlocks: [{ uri: { path: file }, content: 'PRIVATE whole file' }] } },
      { run: 'npm test', output: '1 failed', exit: 1 },
      {
        reply: 'Done',
        fields: {
          tokenCount: { inputTokens: 5, outputTokens: 7 },
          toolFormerData: { additionalData: { status: 'error' } },
        },
      },
    ]),
    { record: { originalFileStates: { [file]: { content: 'PRIVATE original' } } } },
  );
  desk.cam('export');

  const markdown = desk.markdown(talk);
  expect(markdown).toContain(
    '<summary>Read gone.ts, failed · Edited a.ts +2 −1 · Ran <code>npm test</code>, exit 1 · 2 more</summary>',
  );
  expect(markdown).toContain('```diff\n@@ -2,4 +2,5 @@\n 1\n 2\n 3\n-old\n+new\n+more\n```');
  expect(markdown).toContain('```diff\n@@ -3,1 +3,1 @@\n-a\n+b\n```');
  expect(markdown).toContain('*Attached:* `shot.png`, `a.ts`');
  expect(desk.json('show', talk.id).events.at(-1)).toMatchObject({
    text: 'Done',
    model: 'composer-2',
    tokens: { input: 5, output: 7 },
  });
  expect(desk.everything()).not.toMatch(
    /PRIVATE|key-of-this-chat|signed-by-provider|toolCallBinary|conversationState|richText/,
  );
  expect(desk.read(`state/${talk.id}.jsonl`).match(/"lints"|"isRefunded"/g)).toHaveLength(2);
});

test('an unreadable database is reported, transcripts are still exported, and no chat gets poorer', () => {
  const desk = new Desk();
  const rich = desk.cursor.save(
    chat('Rich', [{ user: 'one' }, { run: 'ls', output: 'kept output' }, ...turn('two')]),
  );
  const compacted = desk.cursor.save(chat('Compacted', turns('one', 'two')));
  for (const one of [rich, compacted]) desk.cursor.saveTranscript(one);
  desk.cam('export');
  const before = desk.markdown(compacted);

  write(desk.cursor.databasePath, 'not a database at all');
  desk.cursor.saveTranscript({ ...rich, messages: [...rich.messages, ...turn('three')] });
  desk.cursor.saveTranscript({ ...compacted, messages: turns('two') });
  expect(desk.run(['export'])).toMatchObject({
    status: 3,
    stderr: expect.stringContaining(desk.cursor.databasePath),
  });
  expect(desk.markdown(rich)).toMatch(/# Rich[^]*kept output[^]*Answer to: three/);
  expect(desk.markdown(compacted)).toBe(before);
});

test('a half-written last line waits for the next export', () => {
  const desk = new Desk();
  desk.cursor.open();
  const talk = chat('', turn('one'));
  const line = transcriptLine({ reply: 'Written slowly' });
  const path = desk.cursor.saveTranscript({ ...talk, text: transcript(talk) + line.slice(0, 60) });
  expect(desk.run(['export'])).toMatchObject({ status: 0, stderr: '' });
  expect(desk.read(`raw/${talk.id}.jsonl`)).toBe(transcript(talk));
  appendFileSync(path, line.slice(60));
  desk.cam('export');
  expect(said(desk, talk).at(-1)).toBe('Written slowly');
});

test('a file that is no transcript is named, never taken for an empty chat', () => {
  const desk = new Desk();
  const talk = chat('', [], { text: 'not JSON, and no line end' });
  desk.cursor.saveTranscript(talk);
  expect(desk.run(['export'])).toMatchObject({ status: 3, stderr: expect.stringContaining(talk.id) });
});

test('a broken line in the middle is kept, redacted and reported; blank lines and CRLF change nothing', () => {
  const desk = new Desk();
  const [first, second] = turn('one').map((message) => transcriptLine(message));
  const talk = chat('', [], { text: `\r\n${first}\r\n\r\n{"text":"use\\n${fakeToken()} and\r\n${second}` });
  desk.cursor.saveTranscript(talk);
  expect(desk.run(['export'])).toMatchObject({ status: 3, stderr: expect.stringContaining(talk.id) });
  expect(desk.read(`raw/${talk.id}.jsonl`)).toBe(talk.text.replace(fakeToken(), '[secret:github]'));
  expect(said(desk, talk)).toEqual(['one', 'LOST', 'Answer to: one']);
  desk.cam('export', '--full');
  desk.cam('doctor');
});

test('wrappers and filler go, while unknown tools, lines and wrappers are shown in a general form', () => {
  const desk = new Desk();
  const text = [
    '<manually_attached_skills>say <user_query>this</user_query></manually_attached_skills>',
    '<user_info>noise</user_info>[Image]\n<image_files>\n1. /x/assets/shot.png\n</image_files>',
    '<timestamp>Monday, May 4, 2026, 12:39 AM (UTC+5:30)</timestamp>\n<user_query>\nUse <my_tag>as typed</my_tag>\n</user_query>',
  ].join('\n');
  const talk = chat('', [
    { line: JSON.stringify({ role: 'user', message: { content: text } }) },
    { reply: '[REDACTED]' },
    { reply: 'Looking.\n\n[REDACTED]' },
    { tool: 'Teleport', input: { to: 'Mars' } },
    { tool: 'ApplyPatch', input: '*** Begin Patch\n*** Update File: a.ts\n@@\n-foo\n+bar\n*** End Patch\n' },
    { line: '{"type":"hologram","says":"hello"}' },
    { line: '{"type":"turn_ended","status":"error","error":"User aborted request"}' },
  ]);
  desk.cursor.saveTranscript(talk);
  desk.cam('export');

  expect(desk.json('show', talk.id).events[0]).toMatchObject({
    text: 'Use <my_tag>as typed</my_tag>',
    time: '2026-05-03T19:09:00.000Z',
    attachments: ['shot.png'],
  });
  const markdown = desk.markdown(talk);
  for (const shown of [
    'manually_attached_skills',
    '\nLooking.\n',
    '`Teleport`',
    'to: Mars',
    'Edited a.ts +1 −1',
    '"says":"hello"',
    'User aborted request',
  ])
    expect(markdown).toContain(shown);
  expect(markdown).not.toMatch(/REDACTED|noise/);
});

test("a line in a reply's code fence is no filler, though it reads like it", () => {
  const desk = new Desk();
  const kept = ['```\na\n[REDACTED]\nb\n```', '~~~~log\n~~~\n[REDACTED]\n~~~~', '```\nnever closed'];
  const talk = chat('', [{ user: 'go' }, ...kept.map((text) => ({ reply: `${text}\n\n[REDACTED]` }))]);
  desk.cursor.saveTranscript(talk);
  desk.cam('export');
  expect(said(desk, talk)).toEqual(['go', ...kept]);
});

test('an older text transcript is archived as JSONL', () => {
  const desk = new Desk();
  const lines = [
    '\uFEFFuser:',
    '<user_query>',
    'Quote:',
    '',
    'assistant:',
    '</user_query>',
    '',
    'assistant:',
    '[Thinking] Plan',
    '[Tool call] Write',
    '  path: a.yml',
    '  contents: top:',
    '  nested: 1',
    'flat',
    '',
    '[Tool result] Write',
    '',
    'assistant:',
    'Done',
    '',
    'Turn ended: success.',
  ];
  write(join(desk.cursor.transcriptsDir(), 'old.txt'), lines.join('\r\n'));
  desk.cam('export');
  expect(desk.json('show', 'old').events).toMatchObject([
    { text: 'Quote:\n\nassistant:' },
    { type: 'thinking', text: 'Plan' },
    { input: { path: 'a.yml', contents: 'top:\n  nested: 1\nflat' } },
    { text: 'Done' },
  ]);
  expect(
    desk
      .read('raw/old.jsonl')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
      .at(-1),
  ).toEqual({ type: 'turn_ended', status: 'success' });
});

test.each([
  ['wrapped', (text) => `<user_query>\n${text}\n</user_query>`],
  ['bare', (text) => text],
])('in a text transcript with %s prompts, code neither starts a turn nor swallows one', (_, wrap) => {
  const desk = new Desk();
  const texts = [
    ['YAML?', '```yaml\ndb: x\n\nuser:\n  name: ana\n\nassistant:\n- bob\n```\nRestart it.'],
    ['More?', '```yaml\nnever: closed'],
    ['And\n```\nthis?', '```\ncode\n```'],
    ['Last?', 'Yes.'],
  ];
  const text = texts.map(([prompt, reply]) => `user:\n${wrap(prompt)}\n\nassistant:\n${reply}\n`).join('\n');
  write(join(desk.cursor.transcriptsDir(), 'old.txt'), text);
  desk.cam('export');
  expect(said(desk, { id: 'old' })).toEqual(texts.flat());
});

test('in a text transcript, a key named user does not cut the file that the agent wrote', () => {
  const desk = new Desk();
  const contents = 'db: x\n\nuser:\n  name: ana';
  write(
    join(desk.cursor.transcriptsDir(), 'old.txt'),
    `user:\n<user_query>\ngo\n</user_query>\n\nassistant:\n[Tool call] Write\n  path: a.yml\n  contents: ${contents}\n`,
  );
  desk.cam('export');
  expect(desk.json('show', 'old').events).toMatchObject([{ text: 'go' }, { input: { contents } }]);
});

test("a read-only folder with a log and no -shm works, and export leaves Cursor's files exactly as they are", () => {
  const desk = new Desk();
  const copy = scratch();
  const talk = desk.cursor.keepOpen(() => {
    const saved = desk.cursor.save(chat('In the log'));
    cpSync(desk.cursor.userDir, copy, { recursive: true, filter: (path) => !path.endsWith('-shm') });
    return saved;
  });
  rmSync(desk.cursor.userDir, { recursive: true });
  cpSync(copy, desk.cursor.userDir, { recursive: true });
  expect(readFileSync(desk.cursor.databasePath, 'latin1')).not.toContain(talk.id);
  const before = stampsIn(desk.cursor.userDir);
  chmodSync(dirname(desk.cursor.databasePath), 0o555);
  desk.cam('export');
  chmodSync(dirname(desk.cursor.databasePath), 0o755);

  expect(desk.ids()).toEqual([talk.id]);
  expect(stampsIn(desk.cursor.userDir)).toEqual(before);
});

test('two chats with the same fault are both named, each once', () => {
  const desk = new Desk();
  const chats = [chat('One'), chat('Two')].map((one) => desk.cursor.save(one));
  desk.cam('export');
  for (const { id } of chats) desk.write(`state/${id}.jsonl`, 'damaged\n');
  const warnings = desk.run(['export']).stderr.trim().split('\n');
  expect(chats.map(({ id }) => warnings.filter((line) => line.includes(id)).length)).toEqual([1, 1]);
});
