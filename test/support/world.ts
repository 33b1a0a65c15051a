import { existsSync, readFileSync, rmSync } from 'node:fs';
import { expect } from '@jest/globals';
import { describeRow, listTurnRecords, readArchive, readTranscript } from './archived.js';
import { chat, transcript, uuid } from './chats.js';
import { write } from './cursor.js';
import { Desk, filesIn, scratch } from './desk.js';
import { isGap, isPrompt, Ledger, listOwnWords, splitTurns } from './ledger.js';
import { runWithFault, WHILE_IMPORTING, WHILE_MOVING, WHILE_STAGING } from './sabotage.js';
import { listUnmerged, runAndSettle } from './scenes.js';

const describe = ({ user, reply, run }) => user ?? reply ?? `$ ${run}`;

function toMessage(text) {
  if (isPrompt(text)) return { user: text };
  return text.startsWith('$ ') ? { run: text.slice(2) } : { reply: text };
}

/** Three clones of one repository, and what people do to them in Cursor, in CAM and in git. */
export class World {
  ledger = new Ledger();
  /** The commands that a kill really cut short, and the git commands that really ran in mid-export. */
  disturbed = new Set();
  /** Kills every writing command, instead of one in four. */
  isRuthless = false;
  draws = 0;
  /** Each desk's chats as an import left them. */
  imported = new Set();
  /** The own words of each forgotten turn, by the id of its record. */
  forgottenWords = new Map();
  /** The records that each desk has had in its archive at a write, on any branch. */
  received = new Map();
  /** Desks with an export inside an unpushed merge commit. Git's rebase discards what such a commit adds. */
  exportedInMerge = new Set();
  /** The messages of each chat that a resolve has left. */
  resolved = new Set();

  constructor(seed) {
    this.seed = seed;
    this.desks = this.createDesks();
    for (const desk of this.desks) desk.cursor.open();
  }

  createDesks() {
    const first = new Desk();
    const origin = scratch();
    first.git('commit', '-q', '--allow-empty', '-m', 'Start');
    first.git('clone', '-q', '--bare', '.', origin);
    const desks = ['a', 'b', 'c'].map((id) => new Desk({ id, name: `app-${id}`, origin }));
    for (const desk of desks) desk.git('branch', 'side');
    return desks;
  }

  pick(items) {
    return items[parseInt(uuid(`${this.seed} ${this.draws++}`).slice(0, 8), 16) % items.length];
  }

  // In Cursor

  newTurn(kind = this.pick(['unique', 'unique', 'equal prompt', 'equal turn'])) {
    const n = this.draws++;
    return [
      { user: kind === 'unique' ? `prompt ${n}` : 'continue' },
      { run: 'npm test', output: 'ok' },
      { reply: kind === 'equal turn' ? 'Done.' : `reply ${n}` },
    ].map((message, index) => ({ ...message, id: uuid(`${this.seed} ${n} ${index}`) }));
  }

  /** The chats of the transcripts and those of the database, each as a map from id to messages. */
  readStores({ cursor }) {
    const written = Object.entries(filesIn(cursor.transcriptsDir()))
      .filter(([name]) => name.endsWith('.jsonl'))
      .map(([name, text]) => [name.split('/')[0], readTranscript(text)]);
    const stored = cursor.keepOpen(() =>
      cursor
        .sql('SELECT composerId FROM composerHeaders')
        .map(({ composerId: id }) => [id, cursor.bubblesOf(id).map(describeRow)]),
    );
    return [new Map(written), new Map(stored)];
  }

  /** Each chat's messages as Cursor would go on from them: from the database if the chat is there. */
  readCursor(desk) {
    return new Map(this.readStores(desk).flatMap((store) => [...store]));
  }

  /** An export leaves out someone else's chat that this branch lacks, until it is continued here. */
  listDue(desk) {
    const archived = new Set(readArchive(desk.archive).map(({ id }) => id));
    return [...this.readCursor(desk)].filter(
      ([id, messages]) => archived.has(id) || !this.imported.has([desk.home, id, messages].join()),
    );
  }

  pickChat(desk) {
    return this.pick([...this.readCursor(desk).keys()].sort());
  }

  start(desk, store = this.pick(['database', 'transcript', 'both'])) {
    const talk = chat(this.pick(['Bug', 'Feature']), this.newTurn(), {
      id: uuid(`${this.seed} ${this.draws}`),
      created: Date.UTC(2026, 0, 1, this.draws),
    });
    if (store !== 'transcript') desk.cursor.save(talk);
    if (store !== 'database') desk.cursor.saveTranscript(talk);
    this.ledger.say(talk.id, talk.messages.map(describe), talk.messages.map(describe));
    return talk.id;
  }

  /** Adds a turn. An edit first cuts the chat at one of its prompts, and `mayRepeat` the very turn that it replaces. */
  carryOn(desk, { id = this.pickChat(desk), isEdit = false, mayRepeat = true, kind } = {}) {
    if (!id) return;
    const { cursor } = desk;
    const held = this.readCursor(desk).get(id);
    const prompts = [...held.keys()].filter((index) => isPrompt(held[index]));
    const keep = isEdit ? this.pick(prompts) : held.length;
    const [replaced] = splitTurns(held.slice(keep));
    if (replaced && !this.wouldBeShared(replaced))
      this.ledger.excuse(this.ledger.findOrigin([], id), replaced);
    let added = this.newTurn(kind);
    if (!mayRepeat && String(replaced) === String(added.map(describe))) added = this.newTurn('equal prompt');
    const version = [...held.slice(0, keep), ...added.map(describe)];
    const path = cursor.transcriptPath({ id });
    if (cursor.bubblesOf(id).length > 0) {
      cursor.carryOn(id, added, keep);
      if (existsSync(path)) cursor.saveTranscript({ id, messages: version.map(toMessage) });
    } else {
      const lines = readFileSync(path, 'utf8').split(/(?<=\n)/);
      write(path, lines.slice(0, keep).join('') + transcript({ messages: added }));
    }
    this.ledger.say(this.ledger.findOrigin([], id), added.map(describe), version);
  }

  /** A replaced turn may go unless git has it. Here every export is committed. */
  wouldBeShared() {
    return true;
  }

  /** Cuts the first turn from a chat that has only a transcript, and goes on. */
  compact(desk, id = this.pickChat(desk)) {
    const turns = splitTurns(this.readCursor(desk).get(id) ?? []);
    if (turns.length < 2 || desk.cursor.bubblesOf(id).length > 0) return;
    const path = desk.cursor.transcriptPath({ id });
    const lines = readFileSync(path, 'utf8').split(/(?<=\n)/);
    write(path, lines.slice(turns[0].length).join(''));
    this.carryOn(desk, { id });
  }

  /** Whether the archived chat does not simply go on from this desk's version. */
  isBehindAnEdit(desk, id) {
    const { live, droppedIds } = readArchive(desk.archive).find((one) => one.id === id);
    // An edit may give the very words that it replaces. Only the rows' ids then show it.
    if (desk.cursor.bubblesOf(id).some(({ bubbleId }) => droppedIds.includes(bubbleId))) return true;
    return !this.ledger.goesOnFrom(live, this.readCursor(desk).get(id) ?? []);
  }

  lose(desk, id = this.pickChat(desk) ?? 'none') {
    rmSync(desk.cursor.transcriptPath({ id }), { force: true });
    desk.cursor.sql('DELETE FROM cursorDiskKV WHERE instr(key, ?)', id);
    desk.cursor.sql('DELETE FROM composerHeaders WHERE composerId = ?', id);
  }

  // In CAM

  pickPoint(points) {
    return { ...this.pick(points), nth: this.pick(this.isRuthless ? [1] : [1, 2, 3, 4]) };
  }

  /** Runs a writing command, which may first be killed part of the way through. */
  cam(desk, name, ...operands) {
    const args = [...name.split(' '), ...operands];
    if (this.isRuthless || this.pick([true, false, false, false])) {
      const point = this.pickPoint(
        args[0] === 'import' ? [WHILE_IMPORTING] : [WHILE_STAGING, WHILE_MOVING, WHILE_MOVING],
      );
      if (runWithFault(desk, args, { ...point, action: 'SIGKILL' }).struck) this.disturbed.add(name);
    }
    desk.cam(...args);
  }

  export(desk) {
    if (this.readCursor(desk).size === 0) return;
    const before = readArchive(desk.archive);
    this.cam(desk, 'export');
    desk.commit();
    const after = readArchive(desk.archive);
    this.ledger.expectExported(after, this.listDue(desk));
    this.ledger.expectFollowed(
      before,
      after,
      this.readStores(desk).flatMap((store) => [...store.values()]),
    );
    this.ledger.expectNoNeedlessFork(before, after);
    this.expectForgotten(desk);
  }

  /** An export during which git does something to the archive. */
  exportDuring(desk, how) {
    if (how === 'pull') desk.git('checkout', '-q', 'main');
    if (how === 'stash') {
      this.start(desk);
      desk.cam('export');
      desk.git('add', '-A');
    }
    this.start(desk);
    this.carryOn(desk);
    const elsewhere = desk.git('branch', '--show-current') === 'main\n' ? 'side' : 'main';
    const command = ['git', how, '-q', ...(how === 'checkout' ? [elsewhere] : [])];
    const point = this.pickPoint([WHILE_STAGING, WHILE_STAGING, WHILE_MOVING]);
    if (runWithFault(desk, ['export'], { ...point, command }).struck) this.disturbed.add(`git ${how}`);
    if (how === 'pull' && listUnmerged(desk)) this.exportedInMerge.add(desk);
    if (listUnmerged(desk)) this.cam(desk, 'resolve');
    desk.exportAndCommit();
    if (desk.git('stash', 'list')) {
      runAndSettle(desk, 'stash', 'pop');
      desk.git('stash', 'clear');
      desk.commit();
    }
    this.ledger.expectExported(readArchive(desk.archive), this.listDue(desk));
  }

  import(desk, name = this.pick(['import', 'import --sidebar', 'import --sidebar'])) {
    if (!existsSync(desk.archive)) return;
    const archive = readArchive(desk.archive);
    this.ledger.expectNothingInvented(archive);
    const stores = this.readStores(desk);
    this.cam(desk, name);
    for (const [index, after] of this.readStores(desk).entries()) {
      const before = stores[index];
      for (const [id, messages] of before) expect(after.get(id).slice(0, messages.length)).toEqual(messages);
      for (const [id, messages] of after) {
        if (messages.length === before.get(id)?.length) continue;
        this.ledger.expectAmong(
          archive.map(({ live }) => live),
          messages,
        );
        this.imported.add([desk.home, id, messages].join());
      }
    }
  }

  label(desk) {
    const archive = readArchive(desk.archive);
    const id = this.pickArchived(archive);
    const label = this.pick(['red', 'green', 'blue']);
    if (!id || desk.read('registry.yaml').includes(`code: ${label}`)) return;
    this.cam(desk, 'code set', id, label);
    desk.commit();
    expect(readArchive(desk.archive).find((one) => one.id === id).label).toBe(label);
  }

  forget(desk, id = this.pickArchived(readArchive(desk.archive))) {
    if (!id) return;
    const before = readArchive(desk.archive);
    this.cam(desk, 'forget', id, '--yes');
    desk.commit();
    this.ledger.forget(before, id);
    const remaining = (archive) =>
      archive.filter((one) => !this.ledger.forgotten.has(one.id)).map((one) => one.id);
    const after = readArchive(desk.archive);
    expect(after.map((one) => one.id)).not.toContain(id);
    expect(remaining(after)).toEqual(remaining(before));
  }

  /** Forgets a turn with words of its own, so that they can be looked for. Its prompt may still be "continue". */
  forgetTurn(desk, id, number) {
    this.export(desk);
    const before = readArchive(desk.archive);
    id ??= this.pickArchived(before);
    const turns = splitTurns(before.find((one) => one.id === id)?.live ?? []);
    number ??= this.pick(turns.flatMap((turn, index) => (listOwnWords(turn).length > 0 ? index + 1 : [])));
    if (!number) return;
    const records = listTurnRecords(desk.read('registry.yaml'));
    this.cam(desk, 'forget', id, '--turns', String(number), '--yes');
    desk.commit();
    const after = readArchive(desk.archive);
    const [gap] = splitTurns(after.find((one) => one.id === id).live)[number - 1];
    expect(isGap(gap)).toBe(true);
    this.ledger.forgetTurn(this.ledger.findOrigin(before, id), turns[number - 1], gap);
    for (const record of listTurnRecords(desk.read('registry.yaml'))) {
      if (!records.includes(record) && !this.forgottenWords.has(record))
        this.forgottenWords.set(record, listOwnWords(turns[number - 1]));
    }
    // Every turn of every chat is where it was.
    const outline = (archive) =>
      archive
        .filter((one) => !this.ledger.pruned.has(this.ledger.findOrigin(before, one.id)))
        .map((one) => [one.id, this.ledger.withGaps(one.live)]);
    expect(outline(after)).toEqual(outline(before));
    this.expectForgotten(desk);
  }

  /** Finds the words of these records' turns, as text or as a slug. */
  matchForgotten(records) {
    const words = records.flatMap((record) => this.forgottenWords.get(record) ?? []);
    return words.map((one) => `${one.replace(' ', '[ -]')}([^0-9]|$)`).join('|');
  }

  /** For a desk that has just written its archive. */
  expectForgotten(desk, ownFiles = desk.ownFiles()) {
    const files = desk.files();
    const records = [...(this.received.get(desk) ?? []), ...listTurnRecords(files['registry.yaml'])];
    this.received.set(desk, [...new Set(records)]);
    const words = this.matchForgotten(this.received.get(desk));
    if (!words) return;
    const telling = Object.entries({ ...files, ...ownFiles }).flatMap(([name, text]) => {
      const found = new RegExp(words).exec(`${name}\n${text}`);
      return found ? `${name}: ${found[0]}` : [];
    });
    expect(telling).toEqual([]);
  }

  /** A merge can leave the files of a forgotten chat until the next write. */
  pickArchived(archive) {
    return this.pick(archive.filter(({ id }) => !this.ledger.forgotten.has(id)))?.id;
  }

  // In git

  join(desk, how, source) {
    let { status } = desk.exec('git', [how, source]);
    while (status !== 0) {
      expect(listUnmerged(desk)).not.toBe('');
      this.cam(desk, 'resolve');
      expect(listUnmerged(desk)).toBe('');
      for (const { live } of readArchive(desk.archive)) this.resolved.add(String(live));
      ({ status } = desk.exec(
        'git',
        how === 'rebase' ? ['rebase', '--continue'] : ['commit', '-qm', 'Merge'],
      ));
    }
    expect(desk.git('status', '--porcelain')).toBe('');
    const archive = readArchive(desk.archive);
    for (const { id, live } of archive.filter((one) => !this.resolved.has(String(one.live))))
      this.ledger.allowLineMerge(this.ledger.findOrigin(archive, id), live);
  }

  pullAndPush(desk, how = 'merge') {
    desk.git('checkout', '-q', 'main');
    desk.git('fetch', '-q');
    this.join(desk, this.exportedInMerge.delete(desk) ? 'merge' : how, 'origin/main');
    desk.git('push', '-q');
  }
}
