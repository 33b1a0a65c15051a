import { hash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, rmSync, symlinkSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { longChat } from './support/bench-data.js';
import { chat, fakeToken, turn, turns } from './support/chats.js';
import { Remote, writeScript } from './support/clones.js';
import { CodeDesk, LOGIN } from './support/code.js';
import { write } from './support/cursor.js';
import { Desk, stampsIn } from './support/desk.js';
import { tagsIn } from './support/html.js';
import { change, LIMITER, startBranch } from './support/pull-request.js';
import { buildProject, listAddresses, listPages, stopViewers, toText, Viewer } from './support/viewer.js';

const onPosix = process.platform === 'win32' ? test.skip : test;
/** Elsewhere the system's own browser would open. */
const onLinux = process.platform === 'linux' && !process.env.WSL_DISTRO_NAME ? test : test.skip;

let project, desk, viewer;
beforeAll(async () => {
  project = buildProject();
  desk = project.desk;
  viewer = await Viewer.start(desk);
});
afterAll(stopViewers);

async function serveChats(...chats) {
  const own = new Desk();
  for (const one of chats) own.cursor.save(one);
  own.cam('export');
  return [await Viewer.start(own), own];
}

const listChats = (html) => [...html.matchAll(/\/chat\/([\w-]+)[^"]*" class="title"/g)].map(([, id]) => id);
const listTurns = (html) => [...html.matchAll(/id="turn-(\d+)"/g)].map(([, number]) => Number(number));

describe('the pages', () => {
  test('the overview lists every chat, and filters by person, time and file', async () => {
    const { main, limit, long } = project;
    const find = async (query) => listChats(await viewer.html(`/${query}`)).sort();
    expect(await find('')).toEqual(desk.ids());
    expect(await find('?author=Ben')).toEqual([limit.id, long.id].sort());
    expect(await find('?file=src/login.ts')).toEqual([main.id]);
    expect(await find(`?since=${new Date(limit.created).toISOString()}`)).toEqual(
      expect.not.arrayContaining([main.id]),
    );
    expect(await find('?since=2020-01-01')).toEqual(desk.ids());
    expect(await viewer.read('/?author=Ben&file=src/login.ts')).toContain('No chat fits these filters.');
    expect(await viewer.html('/')).toMatch(/<rect[^>]*><title>[^<]*Ben: 2 chats/);
  });

  test('the overview comes in pages, and says what is not yet published', async () => {
    const [own, home] = await serveChats(...Array.from({ length: 52 }, (_, n) => chat(`Task ${n}`)));
    const pages = [await own.html('/'), await own.html('/?page=2')];
    expect(pages.flatMap(listChats).sort()).toEqual(home.ids());
    expect(listAddresses(pages[0])).toContain(`${own.base}/?page=2`);
    expect(pages[0]).toContain('Not yet published');
    home.commit();
    expect(await own.html('/')).not.toContain('Not yet published');
  });

  test('a chat has an outline, prose, folded work and its diff', async () => {
    const html = await viewer.html(`/chat/${project.main.id}`);
    expect(listTurns(html)).toEqual([1, 2]);
    expect(listAddresses(html)).toEqual(
      expect.arrayContaining(['#turn-2', `${viewer.base}/file/src/login.ts`]),
    );
    expect(html).toContain('<strong><code>SameSite=Lax</code></strong>');
    expect(html).toMatch(/<details><summary>(?:(?!<\/details>)[^])*npm test -- login/);
    expect(html).toMatch(/<ins>[^\n]*?class="h-string"[^\n]*?lax/);
  });

  test('a subagent stands where it was started, and leads back to its parent', async () => {
    const { main, subagent } = project;
    expect(await viewer.read(`/chat/${main.id}`)).toMatch(
      /Turn 2[^]*Does anything else[^]*The theme cookie is not affected[^]*The only other cookie/,
    );
    expect(listAddresses(await viewer.html(`/chat/${subagent.id}`))).toContain(
      `${viewer.base}/chat/${main.id}`,
    );
  });

  test('a very long chat comes in parts, which leave out no turn', async () => {
    const numbers = Array.from({ length: 200 }, (_, n) => n + 1);
    const long = chat('Long', turns(...numbers.map((n) => `Step ${n}`)));
    const [own] = await serveChats(long);
    const first = await own.html(`/chat/${long.id}`);
    const [, next] = /href="([^"#]*)[^"]*" rel="next"/.exec(first);
    expect([first, (await own.send(next)).body].flatMap(listTurns)).toEqual(numbers);
  });

  test('a chat with no times says that its date is an estimate', async () => {
    const own = new Desk();
    own.cursor.saveTranscript(chat('', turn('When was this?'), { created: undefined }));
    own.cam('export');
    expect(await (await Viewer.start(own)).read('/chat/w1-1')).toContain('its date is an estimate');
  });

  test('search ranks as the command does, and leads to the turn with its words marked', async () => {
    expect(listChats(await viewer.html('/search?q=cookie'))).toEqual(
      desk.json('search', 'cookie').map(({ id }) => id),
    );
    const link = listAddresses(await viewer.html('/search?q=proxy')).find((to) => to.includes('mark='));
    expect(link).toContain(`/chat/${project.limit.id}?turn=3&mark=proxy#turn-3`);
    expect((await viewer.send(link.split('#')[0])).body).toContain('behind the <mark>proxy</mark>');
    expect(await viewer.read('/search?q=zeppelin')).toContain('Nothing found');
  });

  test('a marked word may hold signs, and never takes a tag apart', async () => {
    const talk = chat('Signs', turn('Which type?', "Use `List<Item>`, and don't copy"));
    const [own] = await serveChats(talk);
    const mark = (words) => own.html(`/chat/${talk.id}?turn=1&mark=${encodeURIComponent(words)}`);
    expect(await mark("List<Item> don't")).toMatch(/<mark>List&lt;Item&gt;<\/mark>.*<mark>don't<\/mark>/);
    expect((await mark('copy< class amp lt')).replace(/<\/?mark>/g, '')).toBe(await mark(''));
    expect(await mark('copy< class amp lt')).not.toContain('<mark>');
  });

  test('a file names the chats in its margin, and a line gives its reason', async () => {
    expect(await viewer.read('/file/')).toMatch(/src\/1 chat[^]*limit\.js1 chat/);
    expect(await viewer.read('/file/src/')).toContain('login.ts');
    expect(await viewer.read('/file/src/login.ts')).toContain('Fix the login redirect loop');
    expect(await viewer.read('/file/src/login.ts?line=4')).toMatch(
      /Ana[^]*After logging in on Safari[^]*SameSite[^]*The edit/,
    );
    expect(await viewer.read('/file/mine.js?line=2')).toMatch(
      /No archived chat wrote any line[^]*No archived chat is known/,
    );
  });

  test('a link to a line that the file no longer has still shows the file', async () => {
    expect(await viewer.read('/file/mine.js?line=900')).toContain('supportedLanguages');
  });

  test('commits name their chats, and a review has the diff under the prompts', async () => {
    expect(await viewer.read('/commits')).toMatch(/Limit the logins[^]*Limit login attempts/);
    expect(await viewer.read(`/commits?chat=${project.main.id}`)).not.toContain('Limit the logins');
    for (const query of ['', '?range=main..limit', '?range=HEAD']) {
      expect(await viewer.read(`/review${query}`)).toMatch(
        /No new dependencies[^]*function limitLogins[^]*behind the proxy[^]*trust proxy/,
      );
    }
  });

  test('every link leads to a page, and no visit changes the project', async () => {
    const before = stampsIn(desk.project);
    const found = new Set(Object.values(listPages(project)).map((path) => viewer.base + path));
    const broken = [];
    for (const address of found) {
      const { status, body } = await viewer.send(address);
      if (status !== 200) broken.push(`${status} ${address}`);
      for (const link of listAddresses(body))
        if (link.startsWith('/') && !link.includes('/file/docs/')) found.add(link.split('#')[0]);
    }
    expect(broken).toEqual([]);
    expect(found.size).toBeGreaterThan(30);
    expect(stampsIn(desk.project)).toEqual(before);
  });

  test('the pages follow export.index_language', async () => {
    const config = write(join(desk.home, 'ru.yml'), 'export: { index_language: ru }');
    const own = await Viewer.start(desk, undefined, { env: { CAM_CONFIG: config } });
    for (const path of [...Object.values(listPages(project)), '/nowhere']) {
      const { body } = await own.get(path);
      expect(body).toMatch(/<html lang="ru">[^]*Обзор/);
      expect(toText(body)).not.toMatch(/Overview|Turn \d|\d turns|Commits|Not here/);
    }
    expect(await own.read(`/chat/${project.main.id}`)).toContain('Запрос 2');
  });
});

describe('what is refused', () => {
  test.each(['example.com', 'localhost.example.com', '127.0.0.1.example.com:80', 'localhost:80@example.com'])(
    'the host %s',
    async (host) => {
      for (const path of ['/', '/view.js', '/stamp']) {
        const { status, body } = await viewer.get(path, { headers: { host } });
        expect([400, 403]).toContain(status);
        expect(body).not.toContain('my-app');
      }
    },
  );

  test('but not a forwarded port', async () => {
    for (const host of ['localhost:9000', '127.0.0.1:9000', 'localhost'])
      expect((await viewer.get('/', { headers: { host } })).status).toBe(200);
  });

  test('a missing or wrong token, without giving the right one away', async () => {
    const { base } = viewer;
    for (const path of [
      '/',
      '/view.css',
      base.slice(0, -1),
      `${base}0/`,
      `/${'0'.repeat(32)}/`,
      `/x${base}/`,
    ]) {
      const answer = await viewer.send(path);
      expect([path, answer.status]).toEqual([path, 403]);
      expect(JSON.stringify(answer)).not.toContain(base.slice(1));
    }
    expect((await Viewer.start(desk)).base).not.toBe(base);
  });

  test.each(['POST', 'PUT', 'DELETE', 'PATCH', 'OPTIONS'])('the method %s', async (method) => {
    expect(await viewer.get('/', { method })).toMatchObject({ status: 405, headers: { allow: 'GET, HEAD' } });
  });

  test('but not HEAD, whose headers keep a page to itself', async () => {
    const { status, headers, body } = await viewer.get('/', { method: 'HEAD' });
    expect([status, body]).toEqual([200, '']);
    expect(headers).toMatchObject({ 'referrer-policy': 'no-referrer', 'cache-control': 'no-store' });
    expect(headers['content-security-policy']).toMatch(/^default-src 'none';.* script-src 'self';/);
    expect(headers['content-security-policy']).not.toMatch(/unsafe|\*|http/);
    expect(headers).not.toHaveProperty('set-cookie');
  });

  test.each([
    '../../.gitconfig',
    'src/../mine.js',
    '%2e%2e/%2E%2E/.gitconfig',
    '..%2f..%2f.gitconfig',
    '..%5c..%5c.gitconfig',
    '../',
  ])('the path %s', async (path) => {
    expect([400, 403]).toContain((await viewer.get(`/file/${path}`)).status);
  });

  test('an ignored file, a file of git itself, and one outside the project', async () => {
    write(join(desk.project, 'build/out.js'), 'kept-at-home\n');
    const outside = write(join(desk.home, 'notes.txt'), 'kept-at-home\n');
    const paths = [
      '.env',
      '.env?line=1',
      'build/out.js',
      'build/',
      '.git/config',
      '.git/',
      '.en*',
      '.env%00',
    ];
    for (const path of [...paths, encodeURIComponent(outside), '%252e%252e/%252e%252e/notes.txt']) {
      const { status, body } = await viewer.get(`/file/${path}`);
      expect(`${path} ${status}`).toMatch(/ 40[34]$/);
      expect(body).not.toMatch(/kept-at-home|repositoryformatversion/);
    }
    expect(await viewer.read('/file/')).not.toMatch(/\.env|build/);
  });

  onPosix('a symbolic link, wherever it leads, and also in a review', async () => {
    const own = startBranch(new Desk(), { '.gitignore': '.env\n' });
    own.cursor.save(chat('Talk'));
    own.cam('export');
    write(join(own.project, '.env'), 'kept-at-home\n');
    write(join(own.home, 'notes/a.txt'), 'kept-at-home\n');
    const links = {
      ignored: '.env',
      inside: 'package.json',
      outside: '../../notes/a.txt',
      dir: '../../notes',
    };
    for (const [name, target] of Object.entries(links)) symlinkSync(target, join(own.project, name));
    const served = await Viewer.start(own);
    for (const path of [...Object.keys(links), 'dir/a.txt'])
      expect([path, (await served.get(`/file/${path}`)).status]).toEqual([path, 403]);
    expect((await served.get('/file/dir/')).status).toBe(404);
    expect(await served.read('/review')).not.toContain('kept-at-home');
  });

  test.each([
    ['/nowhere', 404, 'no such page'],
    ['/chat/w9-9', 404, 'w9-9'],
    ['/chat/%E0%A4%A', 404, 'Not here'],
    ['/?since=whenever', 400, 'whenever'],
    ['/review?range=no-such-branch', 400, 'no-such-branch'],
    ['/file/gone.js', 404, 'no file gone.js'],
    ['/commits?range=no-such-branch', 404, 'no-such-branch'],
  ])('%s, with a page that says why', async (path, status, words) => {
    const answer = await viewer.get(path);
    expect([answer.status, toText(answer.body)]).toEqual([status, expect.stringContaining(words)]);
  });

  test('a range that is an option of git', async () => {
    const before = stampsIn(desk.project);
    for (const page of ['review', 'commits'])
      expect((await viewer.get(`/${page}?range=--output=written`)).status).toBe(400);
    expect(stampsIn(desk.project)).toEqual(before);
  });
});

onPosix('markup in a chat, a title, a file name, a commit message or a name stays text', async () => {
  const attack = (place) => `${place}"'><img src=x onerror=alert(1)><script>alert(1)</script>`;
  const markdown = [
    attack('reply'),
    '[a](javascript:alert(1)) [b](JaVaScRiPt:alert(1)) <javascript:alert(1)> [c](data:text/html,x)',
    '![d](https://example.com/d.png) [e](//example.com) <iframe src=x></iframe>',
    `\`\`\`${attack('language')}\n${attack('code')}\n\`\`\``,
  ].join('\n\n');
  const name = 'file"\'><img src=x onerror=alert(1)> #%41?.js';
  const person = 'Eve" onfocus="alert(1) &amp; co';
  const own = startBranch(new Desk());
  own.git('config', 'user.name', person);
  const talk = own.cursor.save(
    chat(attack('title'), [
      { user: `${attack('prompt')}\n\n${markdown}` },
      { think: markdown },
      { run: attack('command'), output: attack('output') },
      { reply: markdown },
      change(own, name, '', `${LIMITER}// ${attack('source')}\n`),
    ]),
  );
  own.cam('export');
  own.git('add', '-A');
  own.git('commit', '-qm', attack('commit'));
  const served = await Viewer.start(own);
  const file = `/file/${encodeURIComponent(name)}`;
  const expected = {
    '/': [attack('title'), person],
    [`/?author=${encodeURIComponent(attack('filter'))}&file=${encodeURIComponent(attack('filter'))}`]: [],
    [`/chat/${talk.id}`]: [...['title', 'prompt', 'reply', 'code', 'output'].map(attack), name, person],
    [`/search?q=${encodeURIComponent(attack('prompt'))}`]: [attack('title')],
    '/file/': [name],
    [`${file}?line=2`]: [name, attack('source'), attack('commit'), person],
    '/commits': [attack('commit'), attack('title')],
    '/review': [name, attack('prompt'), attack('source')],
    [`/review?range=${encodeURIComponent(attack('range'))}`]: [],
    [`/chat/${encodeURIComponent(attack('name'))}`]: [],
  };
  const expectHarmless = (html) => {
    expect(html.match(/<script/gi)).toHaveLength(1);
    const page = html.replace(/<(style|script)>[^]*?<\/\1>/g, '');
    expect(tagsIn(page).filter((tag) => ['img', 'iframe'].includes(tag))).toEqual([]);
    expect(page.replace(/="[^"]*"/g, '')).not.toMatch(/<[^>]* on\w+/);
    expect(listAddresses(page).filter((to) => !/^(?:\/\w|#|\?line=|data:,$)/.test(to))).toEqual([]);
  };
  for (const [path, texts] of Object.entries(expected)) {
    const { body } = await served.get(path);
    expectHarmless(body);
    for (const text of texts) expect(toText(body)).toContain(text);
  }
  for (const args of [['show', talk.id], ['review']]) expectHarmless(own.cam(...args, '--html'));
});

describe('while it runs', () => {
  test('with no archive it says how to get one, and then shows the first export', async () => {
    const own = new Desk();
    const served = await Viewer.start(own);
    expect(await served.read('/')).toMatch(/No chats yet[^]*cam export/);
    for (const path of ['/search?q=first', '/file/', '/commits', '/review'])
      expect([path, (await served.get(path)).status < 500]).toEqual([path, true]);
    const stamp = await served.html('/stamp');
    own.cursor.save(chat('The first'));
    own.cam('export');
    expect(await served.html('/stamp')).not.toBe(stamp);
    expect(await served.read('/')).toContain('The first');
  });

  test("a teammate's chat shows up after a sync, and after a fetch", async () => {
    const remote = new Remote();
    const [a, b] = [remote.clone('a'), remote.clone('b')];
    const served = await Viewer.start(b);
    for (const [title, receive] of [
      ['By a sync', () => b.cam('sync')],
      ['By a fetch', () => b.git('fetch', '-q')],
    ]) {
      a.cursor.save(chat(title));
      a.cam('sync', '--yes');
      receive();
      expect(await served.read('/')).toContain(title);
    }
  });

  test('a chat that goes on, and then is forgotten, is so on every page', async () => {
    const own = startBranch(new CodeDesk());
    const talk = own.edit('Zeppelin plans', 'login.js', LOGIN, { prompt: 'Build a zeppelin' });
    own.cursor.save(chat('Other'));
    own.exportAndCommit();
    const served = await Viewer.start(own);
    const paths = [
      '/',
      '/search?q=build',
      '/file/login.js?line=2',
      '/commits',
      '/review',
      `/chat/${talk.id}`,
    ];
    for (const path of paths) expect(await served.read(path)).toContain('Zeppelin');
    own.cursor.carryOn(talk.id, turn('And a hangar'));
    own.cam('export');
    for (const path of ['/search?q=hangar', `/chat/${talk.id}`])
      expect(await served.read(path)).toContain('And a hangar');

    own.cam('forget', talk.id, '--yes');
    for (const path of [...paths, '/file/docs/cursor_agents/markdown/'])
      expect((await served.get(path)).body).not.toMatch(/zeppelin/i);
    expect((await served.get(`/chat/${talk.id}`)).status).toBe(404);
  });

  test('a damaged chat is named, and the rest works', async () => {
    const [bad, good] = [chat('Bad'), chat('Good')];
    const [served, own] = await serveChats(bad, good);
    await served.html(`/chat/${bad.id}`);
    own.write(`state/${bad.id}.jsonl`, '<<<<<<< ours\n=======\n>>>>>>> theirs\n');
    for (const path of ['/', '/search?q=good', `/chat/${good.id}`])
      expect(await served.read(path)).toContain('Good');
    expect(await served.read('/')).toMatch(/Could not be read[^]*w1-1/);
    const { status, body } = await served.get(`/chat/${bad.id}`);
    expect([status, toText(body)]).toEqual([500, expect.stringMatching(/could not be shown[^]*conflict/)]);
  });

  test('a damaged registry is not taken for an empty archive, and the page returns once it is mended', async () => {
    const [served, own] = await serveChats(chat('Talk'));
    const registry = own.read('registry.yaml');
    await served.html('/');
    own.write('registry.yaml', `<<<<<<< ours\n${registry}=======\n>>>>>>> theirs\n`);
    expect(await served.get('/')).toMatchObject({
      status: 500,
      body: expect.stringContaining('registry.yaml'),
    });
    own.write('registry.yaml', registry);
    expect(await served.read('/')).toContain('Talk');
  });

  test('without git, chats are shown and files are not', async () => {
    const own = new Desk();
    rmSync(join(own.project, '.git'), { recursive: true });
    write(join(own.project, '.env'), 'kept-at-home\n');
    own.cursor.save(chat('Talk'));
    own.cam('export');
    const served = await Viewer.start(own);
    expect(await served.read('/')).toContain('Talk');
    expect(toText((await served.get('/file/.env')).body)).toContain('not in a git repository');
  });
});

describe('the command', () => {
  test('opens at a chat, a file, a line, a folder or a range', async () => {
    const { main, long } = project;
    for (const [target, path] of [
      [desk.entry(main).code, `/chat/${main.id}`],
      [main.id.slice(0, 8), `/chat/${main.id}`],
      ['last', `/chat/${long.id}`],
      ['src/login.ts', '/file/src/login.ts'],
      ['src/login.ts:4', '/file/src/login.ts?line=4#L4'],
      ['src', '/file/src/'],
      ['.', '/file/'],
      ['main..limit', '/review?range=main..limit'],
      ['HEAD', '/review?range=HEAD'],
    ]) {
      const own = await Viewer.start(desk, [target, '--no-open']);
      expect(own.address).toBe(own.root + path);
      await own.stop();
    }
  });

  test.each([
    [['w9-9'], /w9-9/],
    [['src/gone.ts:3'], /no chat, file or range/],
    [['main..gone'], /no chat, file or range/],
    [['--port', '70000'], /at most 65535/],
  ])('refuses %j', async (args, message) => {
    await expect(Viewer.start(desk, [...args, '--no-open'])).rejects.toThrow(message);
  });

  test('says that a port is busy, and takes it once it is free', async () => {
    const first = await Viewer.start(desk);
    const start = () => Viewer.start(desk, ['--no-open', '--port', first.port]);
    await expect(start()).rejects.toThrow(/exited with [1-9][^]*is in use[^]*--port/);
    await first.stop();
    expect((await start()).address).toContain(`http://127.0.0.1:${first.port}/`);
  });

  onLinux('opens the browser, and serves on if that fails', async () => {
    const [browser, opened] = [join(desk.home, 'browser'), join(desk.home, 'opened')];
    writeScript(browser, `echo "$1" > '${opened}'; exit 1`);
    const own = await Viewer.start(desk, [], { env: { BROWSER: browser } });
    for (let tries = 0; tries < 300 && !own.stderr.includes('No browser'); tries++) await sleep(50);
    expect(own.stderr).toContain('No browser could be opened');
    expect(readFileSync(opened, 'utf8').trim()).toBe(own.address);
    expect(await own.read('/')).toContain('A long talk');
  });

  onPosix('stops at Ctrl-C, though a browser holds a connection', async () => {
    const own = await Viewer.start(desk);
    const socket = connect(own.port, '127.0.0.1').on('error', () => undefined);
    await once(socket, 'connect');
    socket.write('GET / HTTP/1.1\r\n');
    await own.html('/');
    expect(await own.stop()).toBe(0);
    await expect(own.get('/')).rejects.toThrow('ECONNREFUSED');
  });
});

describe('a page in one file', () => {
  test.each([
    ['show', 'w1-1', 'The theme cookie is not affected'],
    ['review', 'main..limit', 'function limitLogins'],
  ])('of %s holds all that it needs, and nothing of this machine', (command, target, words) => {
    const html = desk.cam(command, target, '--html');
    expect(toText(html)).toContain(words);
    expect(listAddresses(html).filter((to) => !/^(?:#|data:,$)/.test(to))).toEqual([]);
    expect(html).not.toContain(desk.home);
    expect(html).toContain('default-src &#39;none&#39;');
    for (const tag of ['style', 'script']) {
      const [, held] = new RegExp(`<${tag}>([^]*?)</${tag}>`).exec(html);
      expect(html).toContain(`${tag}-src &#39;sha256-${hash('sha256', held, 'base64')}&#39;`);
    }
  });

  test('has only the turns that were asked for', () => {
    const html = desk.cam('show', project.long.id, '--turns', '2-3', '--html');
    expect(listTurns(html)).toEqual([2, 3]);
    expect(html).not.toContain('Step number 4');
  });

  test('is under 500 KB for a chat of 100 messages', () => {
    const own = new Desk();
    const talk = own.cursor.save(longChat('Usual', own.project));
    own.cam('export');
    const html = own.cam('show', talk.id, '--html');
    expect(listTurns(html)).toHaveLength(10);
    expect(Buffer.byteLength(html)).toBeLessThan(500_000);
  });

  test('has no secret of the source or of a chat', () => {
    const own = startBranch(new CodeDesk());
    const [token, typed] = [fakeToken(), fakeToken(undefined, 36, 'Zy9Xw8Vu7Ts6Rq5Po4Nm3Lk2J')];
    const talk = own.edit('Deploy', 'deploy.js', `${LOGIN}const token = '${token}';\n`);
    own.put('deploy.js', `${LOGIN.replace("'strict'", `'${typed}'`)}const token = '${token}';\n`);
    own.put('typed.js', `export const typedByHand = '${typed}';\n`);
    own.exportAndCommit();
    const review = toText(own.cam('review', '--html'));
    expect(review).toMatch(/startsession[^]*typedByHand/);
    for (const page of [review, toText(own.cam('show', talk.id, '--html'))])
      for (const secret of [token, typed]) expect(page).not.toContain(secret);
  });
});
