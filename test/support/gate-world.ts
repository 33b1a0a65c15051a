import { join } from 'node:path';
import { expect } from '@jest/globals';
import { chat, turn, uuid } from './chats.js';
import { write } from './cursor.js';
import { Desk, filesIn } from './desk.js';
import { bareRemote, withRemote } from './publishing.js';
import { runAndSettle } from './scenes.js';

const findWords = (text) => new Set(text.match(/word\d+x/g));

/**
 * People who choose places, move clones and keep chats out. Every turn has a word of its own, so that one
 * invariant can be checked after each step without asking CAM anything.
 */
export class GateWorld {
  draws = 0;
  /** The words that a person has let go to the project's own readers. */
  allowed = new Set();
  /** The words of kept-out chats that git did not have when CAM learned of the mark. */
  hidden = new Set();

  constructor(seed) {
    this.seed = seed;
    const { a, remote } = withRemote();
    [this.origin, this.private] = [remote, bareRemote(a)];
    a.cam('hooks', 'install');
    a.commit();
    a.git('push', '-q');
    // It only changes the team's config.
    this.admin = a;
    this.desks = [];
  }

  pick(items) {
    return items[parseInt(uuid(`${this.seed} ${this.draws++}`).slice(0, 8), 16) % items.length];
  }

  /** A clone with the committed hook, on a machine where nobody has run CAM, beside a client's repository. */
  addMachine() {
    const desk = new Desk({ id: `desk-${this.draws++}`, origin: this.origin });
    const client = new Desk({ home: desk.home, name: 'client' });
    const word = `word${this.draws++}x`;
    client.cursor.save(chat('Client', turn(word)));
    this.hidden.add(word);
    this.desks.push(Object.assign(desk, { chats: [] }));
    this.talk(desk);
    return desk;
  }

  talk(desk, known = this.pick([undefined, ...desk.chats])) {
    const word = `word${this.draws++}x`;
    const one = known ?? { ...chat('Talk', turn(word)), words: [] };
    if (known) desk.cursor.carryOn(one.id, turn(word));
    else desk.chats.push(desk.cursor.save(one) && one);
    one.words.push(word);
    if (one.isKeptOut) this.hidden.add(word);
    this.noteChoice(desk, desk.readers);
    desk.hook();
  }

  noteChoice(desk, readers) {
    desk.readers = readers;
    if (readers === 'project')
      for (const word of desk.chats.flatMap(({ words }) => words)) this.allowed.add(word);
  }

  /** Runs a command with `--yes` at most, so that it may be refused. A first one chooses the default place. */
  run(desk, ...args) {
    const isNamed = Boolean(filesIn(join(desk.project, 'config'))['config.yml']?.includes('remote'));
    const readers = args.includes('--remote')
      ? 'private'
      : (desk.readers ?? (isNamed ? undefined : 'project'));
    const { status } = desk.run(args);
    expect([0, 1]).toContain(status);
    if (status === 0) this.noteChoice(desk, readers ?? 'private');
    return status === 0;
  }

  keepOut(desk, how) {
    const one = this.pick(desk.chats);
    if (!one) return;
    const siblings = this.desks.filter(({ home }) => home === desk.home);
    if (how === 'forget') {
      const { status, stderr } = desk.run(['forget', one.id, '--yes']);
      if (status !== 0)
        expect([one.isLeftBehind, stderr]).toEqual([true, expect.stringContaining('No chat')]);
      // A forget reaches another clone only through git, even a copy that sees the same chat in Cursor.
      for (const other of siblings) if (other !== desk) other.run(['forget', one.id, '--yes']);
    } else
      desk.cursor.carryOn(one.id, turn(this.pick(['#private', 'Between us #private', '@a.md #private ok'])));
    // CAM learns of a mark at its next export, which may have to wait for the team's config to be put right.
    if (![desk, ...siblings].every((other) => this.run(other, 'export'))) return;
    one.isKeptOut = true;
    const inGit = findWords(
      [
        ...siblings.map((other) => this.readHistory(other.project)),
        this.readHistory(this.origin),
        this.readHistory(this.private),
      ].join(),
    );
    for (const word of one.words) if (!inGit.has(word)) this.hidden.add(word);
  }

  move(desk, copy) {
    // CAM cannot know the chats of a folder that was moved before anyone ran it there.
    if (!copy && !desk.readers) for (const one of desk.chats) one.isLeftBehind = true;
    const moved = desk.moveTo(`app-${this.draws++}`, { copy });
    if (copy) this.desks.push(Object.assign(moved, { chats: [] }));
    else this.desks[this.desks.indexOf(desk)] = moved;
    this.talk(moved);
  }

  changeTeamConfig(
    config = this.pick([
      {},
      { sync: { remote: this.private } },
      { project: { also: ['../client'] } },
      { export: { redact: { patterns: ['ACME'] } } },
    ]),
  ) {
    this.admin.git('pull', '-q');
    write(
      join(this.admin.project, 'config/config.yml'),
      JSON.stringify({ workstation: { label: 'Team' }, ...config }, null, 1).replace(/^ /gm, ''),
    );
    this.admin.commit();
    this.admin.git('push', '-q');
  }

  pullAndPush(desk) {
    desk.commit();
    runAndSettle(desk, 'pull', '-q');
    desk.git('push', '-q');
    desk.hook();
  }

  readHistory(repository) {
    return this.admin.git('-C', repository, 'log', '-p', '--all', '--text');
  }

  /** No hidden word is anywhere that git could take it, and no word has readers that nobody chose. */
  expectInvariant() {
    const forProject = findWords(
      this.readHistory(this.origin) + this.desks.map((desk) => desk.takeable()).join(),
    );
    const copies = this.desks.flatMap((desk) =>
      Object.values(filesIn(join(desk.project, '.git/cam/archive'))),
    );
    const anywhere = [...forProject, ...findWords(this.readHistory(this.private) + copies.join())];
    expect({
      unchosen: [...forProject].filter((word) => !this.allowed.has(word)),
      keptOut: anywhere.filter((word) => this.hidden.has(word)),
    }).toEqual({ unchosen: [], keptOut: [] });
    return anywhere;
  }
}
