import { expect } from '@jest/globals';
import { readArchive } from './archived.js';
import { GIT_STEPS, killAfterGit, Remote } from './clones.js';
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

  sync(desk, ...flags) {
    desk.cam('sync', '--yes', ...flags);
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
