import { rmSync } from 'node:fs';
import { expect } from '@jest/globals';
import { listTurnRecords, readArchive } from './archived.js';
import { BRANCH, GIT_STEPS, killAfterGit, readStalled, Remote, until, useTunnel } from './clones.js';
import { write } from './cursor.js';
import { listOwnWords } from './ledger.js';
import { runWithFault, WHILE_MOVING, WHILE_STAGING } from './sabotage.js';
import { World } from './world.js';

/** The same people and the same ledger, with the archive on the chats branch. */
export class SyncWorld extends World {
  /** Every code that the branch has ever shown, by chat. */
  published = {};

  createDesks() {
    this.remote = new Remote();
    return ['a', 'b', 'c'].map((id) => this.remote.clone(id));
  }

  /** The names of the files at the branch's tip that match. */
  searchTip(pattern) {
    return this.remote.owner.exec('git', ['grep', '-lE', pattern, BRANCH], { cwd: this.remote.path }).stdout;
  }

  wouldBeShared(turn) {
    const [words] = listOwnWords(turn);
    return words !== undefined && this.searchTip(`${words}([^0-9]|$)`) !== '';
  }

  sync(desk, ...flags) {
    desk.cam('sync', '--yes', ...flags);
    this.expectForgotten(desk);
    if (this.forgottenWords.size > 0) {
      const words = this.matchForgotten(
        listTurnRecords(this.remote.git(['show', `${BRANCH}:registry.yaml`])),
      );
      if (words) expect(this.searchTip(words)).toBe('');
    }
    this.ledger.expectExported(readArchive(desk.archive), this.readCursor(desk));
    for (const [id, code] of Object.entries(this.remote.readCodes())) {
      expect({ id, code }).toEqual({ id, code: (this.published[id] ??= code) });
    }
    expect(desk.git('status', '--porcelain')).toBe('');
  }

  purge(desk) {
    this.sync(desk, '--purge');
    expect(this.remote.countCommits()).toBe(1);
  }

  syncOffline(desk) {
    desk.git('remote', 'set-url', 'origin', `${this.remote.path}.gone`);
    expect(desk.run(['sync', '--yes']).status).toBe(1);
    desk.git('remote', 'set-url', 'origin', this.remote.path);
    this.ledger.expectExported(readArchive(desk.archive), this.readCursor(desk));
  }

  /** Someone syncs before the one who was killed tries again. */
  syncKilled(desk) {
    const args = ['sync', '--yes', ...this.pick([[], [], ['--purge']])];
    const step = this.pick([...(process.platform === 'win32' ? [] : GIT_STEPS), WHILE_STAGING, WHILE_MOVING]);
    this.carryOn(desk);
    if (typeof step === 'string') killAfterGit(desk, args, step);
    else runWithFault(desk, args, { ...this.pickPoint([step]), action: 'SIGKILL' });
    this.sync(this.pick(this.desks));
    this.sync(desk);
  }

  /** Spoils a file of the copy. Only unpublished turns that Cursor has lost too may go with it, so those are sent first. */
  damage(desk) {
    this.sync(desk);
    this.carryOn(desk);
    desk.hook();
    const name = this.pick(Object.keys(desk.files()));
    const text = desk.read(name);
    desk.write(
      name,
      this.pick(['', text.slice(0, text.length / 2), text.replace('prompt', 'damage'), `${text}{`]),
    );
    this.sync(desk);
  }

  /** One sync hangs on a dead connection, while the same clone and another go on syncing. */
  async syncStalled(desk) {
    if (process.platform === 'win32') return;
    const stall = useTunnel(desk, this.remote.path);
    this.sync(desk);
    this.carryOn(desk);
    write(stall, '');
    const stalled = desk.start(['sync', '--yes']);
    await until(() => readStalled(stall));
    const ssh = readStalled(stall);
    rmSync(stall);
    for (const other of [this.pick(this.desks), desk]) this.sync(other);
    process.kill(ssh);
    expect((await stalled).status).toBe(1);
    desk.git('remote', 'set-url', 'origin', this.remote.path);
  }

  /** Here a chat's unpublished forks go with it. */
  forget(desk, id = this.pickArchived(readArchive(desk.archive))) {
    if (!id) return;
    const before = readArchive(desk.archive);
    this.cam(desk, 'forget', id, '--yes');
    this.ledger.forget(before, id);
    const outside = (archive) =>
      archive.filter((one) => !this.ledger.pruned.has(this.ledger.findOrigin(before, one.id)));
    expect(outside(readArchive(desk.archive))).toEqual(outside(before));
  }
}
