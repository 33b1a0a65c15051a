import { expect } from '@jest/globals';
import { subtract } from './archived.js';

const startsWith = (whole, start) => start.every((message, index) => whole[index] === message);

const allMessages = ({ live, dropped }) => [...live, ...dropped];

/**
 * What was really said in each of Cursor's chats, to hold an archive against. A message is known by its chat and
 * by its place in a version of that chat, so equal words never stand in for one another.
 */
export class Ledger {
  chats = new Map();
  origins = new Map();
  forgotten = new Set();
  /** Chats of which a version was forgotten. What must remain of those is not checked. */
  pruned = new Set();

  /** Someone added messages to a chat, which left it as `version`. */
  say(id, added, version) {
    if (!this.chats.has(id)) this.chats.set(id, { said: [], versions: [], exported: [] });
    this.chats.get(id).said.push(...added);
    this.chats.get(id).versions.push(version);
  }

  forget(archive, id) {
    this.forgotten.add(id);
    this.pruned.add(this.findOrigin(archive, id));
  }

  /** The chat in Cursor that an archived chat or fork descends from. */
  findOrigin(archive, id) {
    for (const chat of archive) if (chat.forkOf) this.origins.set(chat.id, chat.forkOf);
    return this.origins.has(id) ? this.findOrigin([], this.origins.get(id)) : id;
  }

  /** Every chat reads exactly as it once did in Cursor, and has no message more often than it was said there. */
  expectNothingInvented(archive) {
    for (const chat of archive) {
      const origin = this.findOrigin(archive, chat.id);
      // A fork whose record was lost descends from nothing.
      expect([...this.chats.keys()]).toContain(origin);
      const { said, versions } = this.chats.get(origin);
      expect(versions).toContainEqual(chat.live);
      expect({ chat, surplus: subtract(allMessages(chat), said) }).toEqual({ chat, surplus: [] });
    }
  }

  /** One archived chat has all of this version: live and in order, unless that chat has dropped something. */
  expectKept(archive, origin, version) {
    if (this.pruned.has(origin)) return;
    const family = archive.filter(({ id }) => this.findOrigin(archive, id) === origin);
    const isKept = family.some(
      (chat) =>
        startsWith(chat.live, version) ||
        (chat.dropped.length > 0 && subtract(version, allMessages(chat)).length === 0),
    );
    expect({ version, family, isKept }).toEqual({ version, family, isKept: true });
  }

  /** `held` maps the ids of one desk's chats to their messages, just after its export. */
  expectExported(archive, held) {
    this.expectNothingInvented(archive);
    for (const [id, version] of held) {
      const origin = this.findOrigin(archive, id);
      this.expectKept(archive, origin, version);
      this.chats.get(origin).exported.push(version);
    }
  }

  /** An export moves messages from live to dropped only to follow Cursor, and removes none. */
  expectFollowed(before, after, versionsInCursor) {
    for (const old of before.filter(({ id }) => !this.forgotten.has(id))) {
      const chat = after.find(({ id }) => id === old.id);
      if (!chat && this.pruned.has(this.findOrigin(before, old.id))) continue;
      expect({ old, lost: subtract(allMessages(old), allMessages(chat)) }).toEqual({ old, lost: [] });
      if (startsWith(chat.live, old.live)) continue;
      expect(versionsInCursor).toContainEqual(chat.live);
    }
  }

  /** For an archive into which every branch has been merged. */
  expectComplete(archive) {
    this.expectNothingInvented(archive);
    for (const [id, { exported }] of this.chats)
      for (const version of exported) this.expectKept(archive, id, version);
    expect(archive.filter(({ id }) => this.forgotten.has(id))).toEqual([]);
  }
}
