import { expect } from '@jest/globals';
import { subtract } from './archived.js';

const startsWith = (whole, start) => start.every((message, index) => whole[index] === message);

const allMessages = ({ live, dropped }) => [...live, ...dropped];

export const isGap = (text) => /^\[forgotten:\w+\]$/.test(text);
export const isPrompt = (text) => isGap(text) || /^(?:continue|prompt \d+)$/.test(text);

/** What no other turn says. A turn of "continue" and "Done." has nothing. */
export const listOwnWords = (turn) => turn.filter((text) => /^(?:prompt|reply) \d+$/.test(text));

export function splitTurns(messages) {
  const turns = [];
  for (const text of messages) {
    if (isPrompt(text) || turns.length === 0) turns.push([]);
    turns.at(-1).push(text);
  }
  return turns;
}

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
  /** For the own words of each forgotten turn, the gap that stands for it. */
  gaps = new Map();

  /** Someone added messages to a chat, which left it as `version`. */
  say(id, added, version) {
    if (!this.chats.has(id)) this.chats.set(id, { said: [], versions: [], exported: [], excused: [] });
    this.chats.get(id).said.push(...added);
    this.chats.get(id).versions.push(version);
  }

  forget(archive, id) {
    this.forgotten.add(id);
    this.pruned.add(this.findOrigin(archive, id));
  }

  forgetTurn(origin, turn, gap) {
    for (const words of listOwnWords(turn)) this.gaps.set(words, gap);
    this.excuse(origin, turn);
  }

  /** From now on an archive may lack this turn. */
  excuse(origin, turn) {
    this.chats.get(origin).excused.push(...turn);
  }

  /** Versions compare alike with this, whether or not their holders have heard of a forget. */
  withGaps(messages) {
    return splitTurns(messages).flatMap((turn) => this.gaps.get(listOwnWords(turn)[0]) ?? turn);
  }

  expectAmong(versions, version) {
    expect(versions.map((one) => this.withGaps(one))).toContainEqual(this.withGaps(version));
  }

  goesOnFrom(whole, start) {
    return startsWith(this.withGaps(whole), this.withGaps(start));
  }

  listLost(origin, messages, chat) {
    // `dropped` counts a line once with an equal record, which is wrong for a turn that has no records.
    const uncounted = chat.droppedTwice.filter((text) => listOwnWords([text]).length === 0);
    const lacking = subtract(messages, [...allMessages(chat), ...uncounted]).filter((text) => !isGap(text));
    return subtract(lacking, this.chats.get(origin).excused);
  }

  /** Git merges one side's cut from the middle of a transcript with the other's new turns. That is not CAM's doing. */
  allowLineMerge(origin, live) {
    const { versions = [] } = { ...this.chats.get(origin) };
    const isCutFrom = (version) => {
      const cut = live.findIndex((text, index) => text !== version[index]);
      return cut >= 0 && String(version.slice(cut - live.length)) === String(live.slice(cut));
    };
    if (versions.some(isCutFrom)) versions.push(live);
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
      this.expectAmong(versions, chat.live);
      const surplus = subtract(allMessages(chat), said).filter((text) => !isGap(text));
      expect({ chat, surplus }).toEqual({ chat, surplus: [] });
    }
  }

  /** One archived chat has all of this version: live and in order, unless that chat has dropped or lost something. */
  expectKept(archive, origin, version) {
    if (this.pruned.has(origin)) return;
    const family = archive.filter(({ id }) => this.findOrigin(archive, id) === origin);
    const isKept = family.some(
      (chat) =>
        this.goesOnFrom(chat.live, version) ||
        (chat.dropped.length + this.chats.get(origin).excused.length > 0 &&
          this.listLost(origin, version, chat).length === 0),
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
      const origin = this.findOrigin(before, old.id);
      if (!chat && this.pruned.has(origin)) continue;
      expect({ old, lost: this.listLost(origin, allMessages(old), chat) }).toEqual({ old, lost: [] });
      if (!this.goesOnFrom(chat.live, old.live)) this.expectAmong(versionsInCursor, chat.live);
    }
  }

  /** A new fork differs from its original by more than a forgotten turn. */
  expectNoNeedlessFork(before, after) {
    for (const fork of after.filter(({ id, forkOf }) => forkOf && !before.some((old) => old.id === id))) {
      const original = after.find(({ id }) => id === fork.forkOf);
      if (!original || ![...fork.live, ...original.live].some(isGap)) continue;
      // An edit may give the very words that it replaces. Only the rows' ids then show it.
      if (fork.rowIds.some((id) => original.droppedIds.includes(id))) continue;
      const isNeedless =
        this.goesOnFrom(original.live, fork.live) || this.goesOnFrom(fork.live, original.live);
      expect({ original, fork, isNeedless }).toEqual({ original, fork, isNeedless: false });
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
