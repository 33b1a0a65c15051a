import { mainParts, type Copy, type Part, type Turn } from './copy.js';
import { derivedId } from './hash.js';
import { has } from './merge-entries.js';
import { compareCopies, isSameTurn, type Comparison } from './merge-chats.js';
import { identityOf, type Matcher } from './merge-match.js';
import { compareTurns } from './merge-turns.js';
import type { Secrets } from './redact-chat.js';

/** How Cursor's copy of a chat stands to the archive. */
export type Standing = 'new' | 'same' | 'ahead' | 'edited' | 'behind' | 'diverged' | 'forgotten';

export interface Placement {
  standing: Standing;
  /** The archived chat that holds this copy: the chat itself, or a fork of it. */
  target: string;
  /** What to write there, if anything, and secrets that only the comparison revealed. */
  write?: { copy: Copy; secrets: Secrets };
}

/** What the plan needs to know of the archive. */
export interface Holdings {
  copyOf(id: string): Copy | undefined;
  forksOf(id: string): string[];
  isForgotten(id: string): boolean;
  /** This workstation wrote that copy, or has imported that very copy. */
  isOwn(id: string): boolean;
  /** Cursor has a chat of this id, as it has for a fork once that is imported. */
  isInCursor(id: string): boolean;
}

interface Candidate {
  target: string;
  standing: Standing;
  comparison: Comparison;
}

/** The closer the fit, the earlier. */
const PREFERENCE: Standing[] = ['same', 'ahead', 'behind', 'edited', 'diverged'];

function standingOf({ relation, superseded }: Comparison, isOwn: boolean): Standing {
  if (relation === 'different') return isOwn ? 'edited' : 'diverged';
  return superseded && !isOwn ? 'diverged' : relation;
}

/**
 * A plain import adds turns to the transcript alone. If the chat was then continued in Cursor, which goes on
 * from its database, those turns were never part of it.
 */
function withoutSkippedTurns(copy: Copy, held: Copy, matcher: Matcher): Copy {
  const isStored = ({ bubbles }: Turn): boolean => bubbles.length > 0;
  const isHeld = (turn: Turn): boolean =>
    held.turns.some(
      (other) =>
        isSameTurn(other, turn, matcher) && !has(compareTurns(other, turn, matcher).changes, 'added'),
    );
  const [first, last] = [copy.turns.findIndex(isStored), copy.turns.findLastIndex(isStored)];
  const skipped = copy.turns.slice(first, last).filter((turn) => !isStored(turn) && isHeld(turn));
  return skipped.length === 0 || isHeld(copy.turns[last]!)
    ? copy
    : { ...copy, turns: copy.turns.filter((turn) => !skipped.includes(turn)) };
}

class Placer {
  constructor(
    private readonly localId: string,
    private readonly archive: Holdings,
    private readonly matcher: Matcher,
  ) {}

  place(id: string, read: Copy): Placement {
    const { archive, matcher } = this;
    const held = archive.copyOf(id);
    const copy = held && !archive.isOwn(id) ? withoutSkippedTurns(read, held, matcher) : read;
    const original = held && this.candidate(id, held, copy);
    const forks = archive.forksOf(id).flatMap((fork) => {
      const forked = archive.copyOf(fork);
      return forked ? [this.candidate(fork, forked, copy)] : [];
    });
    if (archive.isForgotten(id)) {
      // A fork outlives its original. Only a copy that goes on from it may add to it.
      const heir = forks.find(({ standing }) => standing !== 'edited' && standing !== 'diverged');
      return heir ? this.settle(heir) : { standing: 'forgotten', target: id };
    }
    if (!original) return { standing: 'new', target: id, write: { copy, secrets: new Map() } };

    const rank = ({ standing }: Candidate): number => PREFERENCE.indexOf(standing);
    const candidates = [original, ...forks].sort(
      (a, b) => rank(a) - rank(b) || b.comparison.shared - a.comparison.shared,
    );
    if (candidates[0]!.standing !== 'diverged') return this.settle(candidates[0]!);
    // A copy from before an edit made elsewhere has nothing that the archive lacks.
    const holder = candidates.find(({ comparison }) => comparison.superseded);
    return holder ? { standing: 'diverged', target: holder.target } : this.fork(original, copy);
  }

  private candidate(target: string, held: Copy, copy: Copy): Candidate {
    const comparison = compareCopies(held, copy, this.matcher);
    const standing = standingOf(comparison, this.archive.isOwn(target));
    // Two chats of Cursor's must not take turns at overwriting one archived chat.
    const isTaken =
      target !== this.localId &&
      this.archive.isInCursor(target) &&
      (standing === 'edited' || comparison.added.length > 0);
    return { target, comparison, standing: isTaken ? 'diverged' : standing };
  }

  private settle({ target, standing, comparison }: Candidate): Placement {
    const isNews =
      standing === 'ahead' ||
      standing === 'edited' ||
      comparison.richer ||
      (comparison.retitled && target === this.localId && this.archive.isOwn(target));
    if (!isNews) return { standing, target };
    return {
      standing: standing === 'same' ? 'ahead' : standing,
      target,
      write: { copy: comparison.merge(), secrets: comparison.secrets },
    };
  }

  private fork({ target, comparison }: Candidate, copy: Copy): Placement {
    const idFor = (firstDifference: Part): string =>
      derivedId('fork', target, this.matcher.normalise(identityOf(firstDifference)));
    if (copy.turns.flatMap(mainParts).some((part) => this.archive.isForgotten(idFor(part)))) {
      return { standing: 'forgotten', target };
    }
    // The shared messages are taken from the archive, where they may be better redacted.
    const placed = this.place(idFor(comparison.added[0]!), { ...comparison.merge(), dropped: copy.dropped });
    const write = placed.write && {
      copy: placed.write.copy,
      secrets: new Map([...comparison.secrets, ...placed.write.secrets]),
    };
    return { ...placed, standing: placed.standing === 'new' ? 'diverged' : placed.standing, write };
  }
}

/** Decides where a copy goes, by the table in docs/merging.md. No message is ever lost on either side. */
export function placeCopy(id: string, copy: Copy, archive: Holdings, matcher: Matcher): Placement {
  return new Placer(id, archive, matcher).place(id, copy);
}
