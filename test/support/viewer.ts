import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { chat, turns } from './chats.js';
import { MINE } from './code.js';
import { write } from './cursor.js';
import { Desk } from './desk.js';
import { startBranch, writeDoubtfulWork } from './pull-request.js';
import { saveSampleChats } from './sample.js';

const running = new Set();

/** A running `cam view`. */
export class Viewer {
  stderr = '';

  /** Resolves once the address is printed. `node` holds options for Node itself. */
  static async start(desk, args = ['--no-open'], { env, node = [] } = {}) {
    const viewer = new Viewer();
    const child = spawn(process.execPath, [...node, desk.bin, 'view', ...args], {
      cwd: desk.project,
      env: { ...desk.env, ...env },
    });
    viewer.child = child;
    viewer.closed = once(child, 'close');
    running.add(viewer);
    child.stderr.on('data', (chunk) => (viewer.stderr += chunk));
    viewer.address = await new Promise((resolve, reject) => {
      child.stdout.once('data', (chunk) => resolve(String(chunk).trim()));
      viewer.closed.then(([status]) =>
        reject(new Error(`cam view exited with ${status}:\n${viewer.stderr}`)),
      );
    });
    const { origin, port, pathname } = new URL(viewer.address);
    const base = `/${pathname.split('/')[1]}`;
    return Object.assign(viewer, { port, base, root: origin + base });
  }

  /** Sends the path as it is, where `fetch` would resolve `..` and set `Host` itself. */
  async send(path, options) {
    const sent = request({ host: '127.0.0.1', port: this.port, path, agent: false, ...options }).end();
    const [response] = await once(sent, 'response');
    return { status: response.statusCode, headers: response.headers, body: await text(response) };
  }

  get(path, options) {
    return this.send(this.base + path, options);
  }

  /** A page's HTML. Fails unless it is served. */
  async html(path) {
    const { status, body } = await this.get(path);
    if (status !== 200) throw new Error(`${path} gave ${status}:\n${toText(body)}`);
    return body;
  }

  async read(path) {
    return toText(await this.html(path));
  }

  /** As Ctrl-C does. Gives the exit code. */
  async stop() {
    running.delete(this);
    this.child.kill('SIGINT');
    return (await this.closed)[0];
  }
}

export const stopViewers = () => Promise.all([...running].map((viewer) => viewer.stop()));

const ENTITIES = { lt: '<', gt: '>', quot: '"', '#39': "'", '#x27': "'", amp: '&' };
const decode = (html) => html.replace(/&(#?\w+);/g, (all, name) => ENTITIES[name] ?? all);

/** What a page says, folds included. */
export function toText(html) {
  return decode(html.replace(/<(style|script)>[^]*?<\/\1>|<[^>]*>/g, ''));
}

/** Every address that a page's tags name. */
export function listAddresses(html) {
  return [...html.matchAll(/<\w+ [^>]*>/g)].flatMap(([tag]) =>
    [...tag.matchAll(/ (?:href|src|action|data-load)="([^"]*)"/g)].map(([, address]) => decode(address)),
  );
}

/** A project with something for every page: chats by two people, a person's file, and a branch to review. */
export function buildProject(desk = new Desk()) {
  desk.git('config', 'user.name', 'Ana');
  const sample = saveSampleChats(desk);
  desk.cam('export');
  write(sample.fix.path, sample.fix.after);
  startBranch(desk, { 'mine.js': MINE, '.gitignore': '.env\nbuild/\n' });

  desk.git('config', 'user.name', 'Ben');
  desk.configure({ workstation: { id: 'desk-b' } });
  const limit = writeDoubtfulWork(desk);
  const steps = Array.from({ length: 30 }, (_, n) => `Step number ${n + 1}`);
  const long = desk.cursor.save(chat('A long talk', turns(...steps)));
  desk.cam('export');
  desk.git('add', '-A');
  desk.git('commit', '-qm', 'Limit the logins');
  write(join(desk.project, '.env'), 'MODE=kept-at-home\n');
  return { desk, limit, long, ...sample };
}

export function listPages({ main, limit, russian }) {
  return {
    overview: '/',
    'overview with no match': '/?author=Nobody',
    chat: `/chat/${main.id}`,
    'chat with edits': `/chat/${limit.id}`,
    'chat in Russian': `/chat/${russian.id}`,
    search: '/search?q=cookie',
    'search with no hit': '/search?q=zeppelin',
    files: '/file/',
    file: '/file/src/login.ts',
    line: '/file/src/login.ts?line=4',
    'file that no chat wrote': '/file/mine.js',
    commits: '/commits',
    review: '/review?range=main..limit',
  };
}
