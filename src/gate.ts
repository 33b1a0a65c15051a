import { digest } from './hash.js';

// The one rule for whether a chat may leave this machine. See docs/architecture.md.

export interface Relatives {
  parent?: string;
  forkOf?: string;
}

/** What an export has learned from Cursor so far. Other commands leave it empty. */
export class Screening {
  readonly parents = new Map<string, string>();
  readonly unreadable = new Set<string>();
  /** Imported chats that were not continued here. */
  readonly unchangedImports = new Set<string>();
  /** The keys of each new chat's prompts, which Cursor's duplicate of a chat has too. */
  readonly promptKeys = new Map<string, string[]>();
  /** Named with `--context`. */
  readonly named = new Set<string>();
  /** A title may say #private, and nobody is there to be told that titles cannot be read. */
  waitsForTitles = false;
}

export interface GateFacts {
  findRelatives: (id: string) => Relatives;
  /** For each private chat, the one that has the mark: itself, or one that it comes from. */
  private: ReadonlyMap<string, string>;
  isForgotten: (id: string) => boolean;
  /** Others already have this fork, and it may hold their work, so it stays when its original is forgotten. */
  outlivesOriginal: (fork: string) => boolean;
  isArchived: (id: string) => boolean;
  /** The prompt keys of private and forgotten chats, with spaces between. */
  keptOutPrompts: ReadonlyMap<string, string>;
  screening: Screening;
}

export interface Refusal {
  reason: 'forgotten' | 'private' | 'imported' | 'unreadable' | 'untitled' | 'duplicate';
  /** The chat that causes it, which may be this one. */
  cause: string;
}

/** The chat, then its parent and the chat that it is a fork of, and theirs. */
export function listAncestry(id: string, findRelatives: GateFacts['findRelatives']): string[] {
  const found = new Set([id]);
  // The set grows as it is walked.
  for (const one of found) {
    const { parent, forkOf } = findRelatives(one);
    for (const above of [parent, forkOf]) if (above) found.add(above);
  }
  return [...found];
}

function findForgotten(id: string, facts: GateFacts): string | undefined {
  const isReached = listAncestry(id, facts.findRelatives).some(facts.isForgotten);
  // Asking whether a fork outlives its original may start git.
  const findBinding = (one: string): Relatives => {
    const { parent, forkOf } = facts.findRelatives(one);
    return { parent, forkOf: forkOf && !facts.outlivesOriginal(one) ? forkOf : undefined };
  };
  return isReached ? listAncestry(id, findBinding).find(facts.isForgotten) : undefined;
}

/** A fork shares its original's prompts too, and a mark never passes up from it. */
function findDuplicated(
  id: string,
  { screening, keptOutPrompts, findRelatives }: GateFacts,
): string | undefined {
  const keys = screening.named.has(id) ? [] : (screening.promptKeys.get(id) ?? []);
  if (keys.length === 0) return undefined;
  return [...keptOutPrompts].find(
    ([other, prompts]) =>
      keys.some((key) => prompts.includes(key)) && !listAncestry(other, findRelatives).includes(id),
  )?.[0];
}

/** Why a chat may not leave, or undefined if it may. */
export function findRefusal(id: string, facts: GateFacts): Refusal | undefined {
  const { screening } = facts;
  const ancestry = listAncestry(id, facts.findRelatives);
  const refuse = (reason: Refusal['reason'], cause: string | undefined): Refusal | undefined =>
    cause === undefined ? undefined : { reason, cause };

  const keptOut =
    refuse('forgotten', findForgotten(id, facts)) ??
    refuse('private', ancestry.map((one) => facts.private.get(one)).find(Boolean));
  // What follows only holds back a new chat. It never removes or stops an archived one.
  if (keptOut ?? facts.isArchived(id)) return keptOut;

  const unarchived = ancestry.filter((one) => !facts.isArchived(one));
  return (
    refuse('imported', screening.unchangedImports.has(id) ? id : undefined) ??
    refuse(
      'unreadable',
      ancestry.slice(1).find((one) => screening.unreadable.has(one)),
    ) ??
    refuse('untitled', screening.waitsForTitles ? id : undefined) ??
    refuse('duplicate', unarchived.map((one) => findDuplicated(one, facts)).find(Boolean))
  );
}

export function isKeptOut(refusal: Refusal | undefined): boolean {
  return refusal?.reason === 'private' || refusal?.reason === 'forgotten';
}

/** Short hashes of the ids that Cursor's database gave these prompts. The oldest chats only number theirs. */
export function toPromptKeys(ids: string[]): string[] {
  return ids.filter((id) => id.length >= 16).map((id) => digest(id).slice(0, 12));
}
