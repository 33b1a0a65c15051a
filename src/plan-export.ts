import { mainParts, type Copy, type Part } from './copy.js';
import { derivedId } from './hash.js';
import { compareCopies, type Comparison } from './plan-compare.js';
import { identityOf, type Matcher } from './plan-match.js';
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

function forkIdFor(id: string, firstDifference: Part, matcher: Matcher): string {
  return derivedId('fork', id, matcher.normalise(identityOf(firstDifference)));
}

function writeOf({ standing, comparison }: Candidate, isOwn: boolean): Placement['write'] {
  const isNews =
    standing === 'ahead' || standing === 'edited' || comparison.richer || (comparison.retitled && isOwn);
  return isNews ? { copy: comparison.merge(), secrets: comparison.secrets } : undefined;
}

/** Decides where a copy goes, by the table in docs/merging.md. No message is ever lost on either side. */
export function placeCopy(id: string, copy: Copy, archive: Holdings, matcher: Matcher): Placement {
  if (archive.isForgotten(id)) return { standing: 'forgotten', target: id };
  const candidates = [id, ...archive.forksOf(id)].flatMap((target): Candidate[] => {
    const held = archive.copyOf(target);
    const comparison = held && compareCopies(held, copy, matcher);
    return comparison
      ? [{ target, comparison, standing: standingOf(comparison, archive.isOwn(target)) }]
      : [];
  });
  const original = candidates.find(({ target }) => target === id);
  if (!original) return { standing: 'new', target: id, write: { copy, secrets: new Map() } };

  const rank = ({ standing }: Candidate): number => PREFERENCE.indexOf(standing);
  const best = candidates.toSorted(
    (a, b) => rank(a) - rank(b) || b.comparison.shared - a.comparison.shared,
  )[0]!;
  if (best.standing !== 'diverged') {
    const write = writeOf(best, archive.isOwn(best.target));
    return {
      standing: write && best.standing === 'same' ? 'ahead' : best.standing,
      target: best.target,
      write,
    };
  }
  // A copy from before an edit made elsewhere has nothing that the archive lacks.
  const holder = candidates.find(({ comparison }) => comparison.superseded);
  if (holder) return { standing: 'diverged', target: holder.target };

  const parts = copy.turns.flatMap(mainParts);
  if (parts.some((part) => archive.isForgotten(forkIdFor(id, part, matcher))))
    return { standing: 'forgotten', target: id };
  const { comparison } = original;
  const fork = { ...comparison.merge(), dropped: copy.dropped };
  const placed = placeCopy(forkIdFor(id, comparison.added[0]!, matcher), fork, archive, matcher);
  const write = placed.write && {
    copy: placed.write.copy,
    secrets: new Map([...comparison.secrets, ...placed.write.secrets]),
  };
  return { ...placed, standing: placed.standing === 'new' ? 'diverged' : placed.standing, write };
}
