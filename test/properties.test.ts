import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { formatChatLines, joinChatLines, parseChatFiles } from '../src/archive-chat-files.js';
import { parseChat, toSources } from '../src/cursor-parse.js';
import { filterChat } from '../src/cursor-row-filter.js';
import { readBlobIds, encodeState } from '../src/cursor-state.js';
import { convertTextTranscript } from '../src/cursor-transcript-text.js';
import { CamError } from '../src/errors.js';
import { PathMap } from '../src/path-map.js';
import { compareChats } from '../src/merge-chats.js';
import { Matcher } from '../src/merge-match.js';
import { parseJson } from '../src/json.js';
import { editSources, redactChat } from '../src/redact-chat.js';
import { renderChat } from '../src/render-chat.js';
import { renderHandoff } from '../src/render-handoff.js';
import { splitLines } from '../src/text.js';
import { diffExcerpts } from '../src/chat-edits.js';
import { bubble, fakeToken, START, transcript } from './support/chats.js';
import { SAFE_TAGS, tagsIn, toHtml } from './support/html.js';

const RULES = { patterns: [], allow: [] };
const PATHS = new PathMap({ project: ['/home/kim/app'], home: ['/home/kim'] });
const PAGE = { entry: { id: 'x', code: 'w1-1', markdown: 'markdown/x.md' }, language: 'en', subagents: [] };

const decodeText = (...pieces) =>
  fc
    .array(
      fc.oneof(
        { weight: 8, arbitrary: fc.constantFrom(...pieces) },
        fc.string({ unit: 'binary', maxLength: 2 }),
      ),
      { maxLength: 25, size: 'max' },
    )
    .map((parts) => parts.join(''));
const markdownText = decodeText(
  ...'` `` ``` ~~~ < > <b> </details> <!-- <script> <?x ![a](http://b/c) ![a] [a]: [ ] ( ) \\ | --- === # ## * - 1. ! & http://a.b/ a'.split(
    ' ',
  ),
  '\n',
  '\n',
  '\n\n',
  ' ',
  '    ',
  '\t',
  '\r',
  '> ',
  '- ',
  '\n|-|-|\n',
  '\x1b[0m',
);
const secretText = decodeText(
  ...'password token= PASSWORD= :// @ : " \' \\ { } [secret: [secret:x] ] Bearer .env abc123XYZ789 / *** <user_query> </user_query>'.split(
    ' ',
  ),
  ' ',
  '\n',
  '\x1b[1m',
);
const pathText = decodeText(
  ...'/home/kim /home/kim/app /app file:// {{cam: {{cam:! {{cam:home}} }} { / \\ " home-kim-app .cursor/projects/ a - .'.split(
    ' ',
  ),
  ' ',
  '\n',
);

const messagesOf = (text) =>
  fc.array(
    fc.oneof(
      fc.record({ user: text }),
      fc.record({ reply: text }),
      fc.record({ think: text }),
      fc.record({ run: text, output: text }),
      fc.record({ edit: text, before: text, after: text }),
      fc.record({ task: text }),
      fc.record({ tool: text, input: fc.jsonValue({ maxDepth: 2 }) }),
    ),
    { maxLength: 8 },
  );

function stateOf(records, name = '') {
  const stored = filterChat(
    { store: 'database', recovered: false, head: { name }, rows: records.map((record) => ({ record })) },
    (keys) => keys,
  );
  return formatChatLines({ transcript: [], stored }).state.join('');
}

const parseFiles = (files) => parseChat(parseChatFiles(files));
const toFiles = (chat) => joinChatLines(formatChatLines(toSources(chat)));
const bubblesOf = (messages) =>
  messages.map((message, n) => bubble(message, `b${n}`, START + n, (text) => text));
const render = (files) => renderChat(parseFiles(files), PAGE).toString();

test('any text in any place gives Markdown with no live HTML, whose folds and prompts are all in place', () => {
  fc.assert(
    fc.property(messagesOf(markdownText), markdownText, (messages, title) => {
      const html = toHtml(
        render({
          raw: '',
          state: stateOf(bubblesOf([...messages, { user: 'last' }, { reply: '**end**' }]), title),
        }),
      );
      expect(tagsIn(html).filter((tag) => !SAFE_TAGS.includes(tag))).toEqual([]);
      expect(html.match(/<h2>/g)).toHaveLength(messages.filter((message) => 'user' in message).length + 1);
      expect(html.split('<details>').length).toBe(html.split('</details>').length);
      expect(html).toMatch(/<\/h2>\n<p><strong>end<\/strong><\/p>\n$/);
    }),
    {
      examples: [
        [[{ task: 'http://a.b/<!--```</details>```' }], ''],
        [[{ user: 'http://a.b/`*``<script>``' }], ''],
      ],
    },
  );
});

test('a token never survives, however deep in JSON; lines stay JSON; and redacting again changes nothing', () => {
  const token = fakeToken();
  fc.assert(
    fc.property(secretText, secretText, fc.nat(4), (before, after, depth) => {
      let line = `${before} ${token} ${after}`;
      for (let level = 0; level <= depth; level++) line = JSON.stringify({ text: line });
      const { sources } = redactChat({ transcript: [line], stored: JSON.parse(line) }, RULES, PATHS);
      expect(JSON.stringify(sources)).not.toContain(token.slice(4));
      expect(JSON.parse(sources.transcript[0])).toEqual(sources.stored);
      expect(redactChat(sources, RULES).sources).toEqual(sources);
    }),
  );
});

test('placeholders come back as the same bytes on the same machine', () => {
  fc.assert(
    fc.property(pathText, fc.nat(2), (text, depth) => {
      // Cursor's JSON never escapes a slash, and a path comes back as Cursor writes it.
      fc.pre(!(text.includes('\\/') && parseJson(text) !== undefined));
      let raw = text;
      for (let level = 0; level < depth; level++) raw = JSON.stringify({ path: raw, [text]: 1 });
      expect(
        editSources(editSources({ transcript: splitLines(raw) }, PATHS.hide), PATHS.fill).transcript.join(''),
      ).toBe(raw);
    }),
  );
});

test('any transcript is read without a crash, and written back as the same bytes', () => {
  const line = fc.oneof(
    messagesOf(secretText).map((messages) => transcript({ messages })),
    fc.jsonValue().map((content) => JSON.stringify({ role: 'assistant', message: { content } })),
    fc.json(),
    fc.string(),
    fc.constantFrom('', '\r', '{"type":"turn_ended","status":"aborted"}'),
  );
  fc.assert(
    fc.property(fc.array(line), (lines) => {
      const raw = [...lines, '{"role":"user","message":{"content":"last"}}'].join('\n');
      expect(toFiles(parseFiles({ raw, state: '' })).raw).toBe(raw);
      expect(render({ raw, state: '' })).toContain('last');
    }),
  );
});

test('any text transcript converts to valid JSON lines', () => {
  fc.assert(
    fc.property(
      decodeText(
        'user:',
        'assistant:',
        '[Tool call] Read',
        '[Tool result] ',
        '[Thinking]',
        '  path: ',
        '  __proto__: ',
        'Turn ended: error',
        '<user_query>',
        '\n',
        '\n\n',
        'a',
      ),
      (text) => {
        for (const line of convertTextTranscript(text)) expect(JSON.parse(line)).toBeInstanceOf(Object);
      },
    ),
  );
});

test('a database row of any shape is read without a crash', () => {
  const names =
    'text type thinking context images createdAt toolFormerData name tool params rawArgs result error additionalData diff chunks codeBlocks uri todos edits patch modelInfo'.split(
      ' ',
    );
  const { record } = fc.letrec((tie) => ({
    record: fc.dictionary(
      fc.constantFrom(...names),
      fc.oneof(
        { maxDepth: 3 },
        fc.constantFrom(null, 1, 2, 38, 40, 1e99, '', 'Write', 'TodoWrite', '{"a":'),
        tie('record'),
        fc.array(tie('record'), { maxLength: 2 }),
      ),
      { maxKeys: 8 },
    ),
  }));
  fc.assert(
    fc.property(
      fc.array(record, { maxLength: 4 }),
      (records) =>
        void expect(render({ raw: '', state: stateOf(JSON.parse(JSON.stringify(records))) })).toContain('# '),
    ),
  );
});

test('merging two copies loses no message of either, and the result is settled', () => {
  const words = fc.constantFrom('one.', 'two.', 'three.', 'four.');
  const side = fc.record({
    messages: fc.array(fc.oneof(fc.record({ user: words }), fc.record({ reply: words })), { maxLength: 8 }),
    store: fc.constantFrom('raw', 'state', 'both'),
  });
  const versionOf = ({ messages: rest, store }) => {
    const messages = [{ user: 'start' }, ...rest];
    return parseFiles({
      raw: store === 'state' ? '' : transcript({ messages }),
      state: store === 'raw' ? '' : stateOf(bubblesOf(messages)),
    });
  };
  fc.assert(
    fc.property(side, side, (old, now) => {
      const matcher = new Matcher(RULES, PATHS);
      const merged = toFiles(
        compareChats(parseFiles(toFiles(versionOf(old))), versionOf(now), matcher).merge(),
      );
      const kept = merged.raw + merged.state;
      expect(
        [...old.messages, ...now.messages]
          .map(({ user, reply }) => user ?? reply)
          .filter((text) => !kept.includes(text)),
      ).toEqual([]);
      expect(compareChats(parseFiles(merged), versionOf(now), matcher)).toMatchObject({
        added: [],
        richer: false,
      });
    }),
    // Repeated prompts, where one store lags behind the other by a reply.
    {
      examples: [
        [
          { messages: [{ user: 'three.' }, { reply: 'four.' }, { user: 'three.' }], store: 'state' },
          {
            messages: [
              { user: 'three.' },
              { reply: 'one.' },
              { reply: 'four.' },
              { user: 'three.' },
              { reply: 'four.' },
              { user: 'one.' },
            ],
            store: 'raw',
          },
        ],
        [
          { messages: [{ reply: 'one.' }, { user: 'three.' }], store: 'both' },
          {
            messages: [{ user: 'three.' }, { reply: 'four.' }, { user: 'three.' }, { reply: 'four.' }],
            store: 'state',
          },
        ],
        [
          { messages: [{ user: 'three.' }, { user: 'four.' }], store: 'state' },
          {
            messages: [
              { user: 'three.' },
              { reply: 'one.' },
              { user: 'four.' },
              { user: 'three.' },
              { user: 'one.' },
            ],
            store: 'raw',
          },
        ],
        [
          { messages: [{ user: 'one.' }, { user: 'one.' }], store: 'state' },
          {
            messages: [
              { user: 'four.' },
              { user: 'one.' },
              { reply: 'one.' },
              { user: 'one.' },
              { user: 'three.' },
            ],
            store: 'raw',
          },
        ],
        [
          { messages: [{ user: 'two.' }, { user: 'two.' }], store: 'both' },
          {
            messages: [{ user: 'two.' }, { reply: 'one.' }, { user: 'two.' }, { user: 'one.' }],
            store: 'raw',
          },
        ],
      ],
    },
  );
});

test('the archive gives each turn the rows that it had, however alike the turns are', () => {
  const turn = fc.record({ reply: fc.constantFrom('Done.', 'No.'), hasRows: fc.boolean() });
  fc.assert(
    fc.property(fc.array(turn, { maxLength: 6 }), (shapes) => {
      const messages = shapes.flatMap(({ reply }) => [{ user: 'continue' }, { reply }]);
      const whole = parseFiles({ raw: transcript({ messages }), state: stateOf(bubblesOf(messages)) });
      const turns = whole.turns.map((one, n) => (shapes[n].hasRows ? one : { ...one, rows: [] }));
      const listIds = (chat) => chat.turns.map(({ rows }) => rows.map(({ id }) => id));
      expect(listIds(parseFiles(toFiles({ ...whole, turns })))).toEqual(listIds({ turns }));
    }),
  );
});

test('a diff holds both of its sides', () => {
  const lines = fc.array(fc.constantFrom('a', 'b', 'c', '+', ' '));
  fc.assert(
    fc.property(lines, lines, (before, after) => {
      const diff = diffExcerpts(before.join('\n'), after.join('\n')).flatMap((hunk) => hunk.lines);
      const side = (other) => diff.filter((line) => line[0] !== other).map((line) => line.slice(1));
      expect([side('+'), side('-')]).toEqual([before, after]);
    }),
  );
});

test('a handoff never exceeds its budget', () => {
  fc.assert(
    fc.property(
      fc.array(messagesOf(markdownText), { maxLength: 6 }),
      fc.integer({ min: 100, max: 1500 }),
      (turns, tokens) => {
        const chat = parseChat({ transcript: splitLines(transcript({ messages: turns.flat() })) });
        expect(renderHandoff([{ chat, code: 'w1-1', path: 'x.md' }], tokens).length).toBeLessThan(tokens * 4);
      },
    ),
  );
});

test('protobuf: blob ids round-trip, and any other bytes give ids or a plain refusal', () => {
  const id = fc
    .uint8Array({ minLength: 32, maxLength: 32 })
    .map((bytes) => Buffer.from(bytes).toString('hex'));
  fc.assert(
    fc.property(
      fc.array(id),
      (ids) =>
        void expect(
          readBlobIds(encodeState(ids, [], { workspaceUri: 'file:///a', startedAt: START }), 1),
        ).toEqual(ids),
    ),
  );
  fc.assert(
    fc.property(fc.uint8Array({ maxLength: 200 }), (bytes) => {
      try {
        return readBlobIds(bytes, 1).join('').length <= bytes.length * 2;
      } catch (error) {
        return error instanceof CamError;
      }
    }),
  );
});
