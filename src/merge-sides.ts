import { partsOf, type Copy } from './copy.js';
import { notIn } from './merge-chats.js';
import { placeCopy, type Holdings } from './merge-place.js';
import type { Matcher } from './merge-match.js';
import type { Secrets } from './redact-chat.js';

/** One branch's version of a chat. */
export interface Side {
  copy: Copy;
  writer: string | undefined;
}

export interface Settlement extends Side {
  id: string;
  secrets: Secrets;
}

/**
 * Settles two versions of one chat: one keeps the id, and the other is placed as an export would place it.
 * The first side keeps the id, unless the other way round spares a fork.
 */
export function settleSides(
  id: string,
  sides: [Side, Side],
  archive: Holdings,
  matcher: Matcher,
): Settlement[] {
  const options = [sides, sides.toReversed()].map(([keeper, other]) => {
    const holdings: Holdings = {
      ...archive,
      copyOf: (wanted) => (wanted === id ? keeper!.copy : archive.copyOf(wanted)),
    };
    return { keeper: keeper!, other: other!, placement: placeCopy(id, other!.copy, holdings, matcher) };
  });
  const { keeper, other, placement } =
    options.find(({ placement }) => placement.standing !== 'diverged' || !placement.write) ?? options[0]!;
  const { target, standing, write } = placement;
  const kept: Settlement = { id, ...keeper, secrets: new Map() };
  if (write) {
    const written = { id: target, ...write, writer: standing === 'behind' ? keeper.writer : other.writer };
    return target === id ? [written] : [kept, written];
  }
  if (standing !== 'diverged') return [kept];
  // The other side is from before an edit. What it alone has of the dropped turns stays with them.
  return [
    {
      ...kept,
      copy: {
        ...keeper.copy,
        dropped: [...keeper.copy.dropped, ...notIn(partsOf(other.copy), partsOf(keeper.copy), matcher)],
      },
    },
  ];
}
