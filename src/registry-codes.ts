import { createRequire } from 'node:module';
import { UsageError } from './errors.js';
import { addToCount } from './maps.js';
import { SECRET_MARKER } from './redact-marker.js';
import { AUTOMATIC_CODE, CODE, listChats, type ChatRecord, type Registry } from './registry.js';

export interface Workstation {
  id: string;
  label?: string;
  /** The index that the config asks for. */
  index?: number;
  person?: string;
  /** Git's `user.name`. */
  name?: string;
  /** The codes that this machine has given on any branch, by chat. */
  given?: Map<string, string>;
}

/** Two claims to one code or index, and how they were settled. Each is a sentence. */
export interface Clash {
  problem: string;
  outcome: string;
}

export const describeClash = ({ problem, outcome }: Clash): string => `${problem} ${outcome}`;

function parseCode(code: string | undefined): { index: number; sequence: number } | undefined {
  const match = AUTOMATIC_CODE.exec(code ?? '');
  return match ? { index: Number(match[1]), sequence: Number(match[2]) } : undefined;
}

export function findLowestFree(taken: Set<number | undefined>): number {
  let index = 1;
  while (taken.has(index)) index++;
  return index;
}

function lowestFreeIndex(registry: Registry): number {
  const adopted = registry
    .all('chat')
    .filter((chat) => !chat.workstation)
    .map((chat) => parseCode(chat.code)?.index);
  return findLowestFree(new Set([...registry.all('workstation').map(({ index }) => index), ...adopted]));
}

/** The index that a workstation has, or would get. */
export function chooseIndex(registry: Registry, { id, index: asked, given }: Workstation): number {
  const index = asked ?? parseCode([...(given?.values() ?? [])].at(-1))?.index;
  const isFree = index !== undefined && !registry.all('workstation').some((other) => other.index === index);
  return registry.get('workstation', id)?.index ?? (isFree ? index : lowestFreeIndex(registry));
}

export function enrol(registry: Registry, workstation: Workstation): void {
  const known = registry.get('workstation', workstation.id);
  const { label = known?.label, person = known?.person, name = known?.name } = workstation;
  registry.set('workstation', workstation.id, {
    index: chooseIndex(registry, workstation),
    label,
    person,
    name,
  });
}

/** Of two workstations with one index, the one with the larger id moves, and its codes with it. */
function settleIndexes(registry: Registry): Clash[] {
  const clashes: Clash[] = [];
  const taken = new Set<number>();
  for (const workstation of registry.all('workstation')) {
    if (taken.has(workstation.index)) {
      const index = lowestFreeIndex(registry);
      registry.set('workstation', workstation.id, { ...workstation, index });
      clashes.push({
        problem: `Two workstations took w${workstation.index}.`,
        outcome: `${workstation.label ?? workstation.id}${workstation.name ? ` (${workstation.name})` : ''} is now w${index}, and its chats' codes follow.`,
      });
    }
    taken.add(workstation.index);
  }
  for (const chat of registry.all('chat')) {
    const index = registry.get('workstation', chat.workstation ?? '')?.index;
    const parts = parseCode(chat.code);
    if (index && parts && parts.index !== index) {
      registry.updateChat(chat.id, { code: `w${index}-${parts.sequence}` });
    }
  }
  return clashes;
}

function listUsedCodes(registry: Registry): (string | undefined)[] {
  const records = [...registry.all('chat'), ...registry.all('forgotten')];
  return [...records.map(({ code }) => code), ...registry.all('retired').map(({ id }) => id)];
}

/** Hands out codes that no chat has or had, skipping those in use as labels. */
function createCodeCounter(registry: Registry, reserved: string[] = []): (index: number) => string {
  const labels = new Set(registry.all('label').map(({ code }) => code?.toLowerCase()));
  const used = [...listUsedCodes(registry), ...reserved];
  const last = new Map<number, number>();
  for (const parts of used.map(parseCode)) {
    if (parts) last.set(parts.index, Math.max(parts.sequence, last.get(parts.index) ?? 0));
  }
  return function next(index: number): string {
    addToCount(last, index);
    const code = `w${index}-${last.get(index)}`;
    return labels.has(code) ? next(index) : code;
  };
}

/**
 * Makes every code unique after a merge, and says what moved. The rules look only at the registry,
 * so every clone arrives at the same result.
 */
export function settleCodes(registry: Registry): Clash[] {
  const clashes = settleIndexes(registry);
  const next = createCodeCounter(registry);
  const owners = new Map<string, string>();
  for (const chat of registry.all('chat')) {
    if (!chat.code) continue;
    const code = owners.has(chat.code) ? next(parseCode(chat.code)!.index) : chat.code;
    owners.set(code, chat.id);
    if (code === chat.code) continue;
    clashes.push({
      problem: `Two chats had the code ${chat.code}.`,
      outcome: `The later one is now ${code}.`,
    });
    registry.updateChat(chat.id, { code });
  }
  for (const { id, code } of registry.all('label')) {
    if (!code) continue;
    if ((owners.get(code.toLowerCase()) ?? id) === id) owners.set(code.toLowerCase(), id);
    else {
      registry.set('label', id, {});
      const outcome = `One of them is ${registry.get('chat', id)?.code} again.`;
      clashes.push({ problem: `Two chats had the code ${code}.`, outcome });
    }
  }
  return clashes;
}

/** Gives each chat that has no code the next one of its workstation, in order of creation. */
export function assignCodes(registry: Registry, own: Workstation): void {
  const waiting = registry.all('chat').filter(({ code }) => !code);
  const indexOf = (chat: ChatRecord): number | undefined =>
    registry.get('workstation', chat.workstation ?? '')?.index;
  if (waiting.some((chat) => indexOf(chat) === undefined)) enrol(registry, own);
  if (waiting.length === 0) return;
  // A code given on another branch is kept for its chat. It follows if the workstation's index has moved.
  const ownIndex = chooseIndex(registry, own);
  const given = new Map(
    [...(own.given ?? [])].map(([id, code]) => [id, code.replace(/\d+/, String(ownIndex))]),
  );
  const taken = new Set([
    ...listUsedCodes(registry),
    ...registry.all('label').map(({ code }) => code?.toLowerCase()),
  ]);
  const next = createCodeCounter(registry, [...given.values()]);
  for (const chat of waiting) {
    const index = indexOf(chat) ?? ownIndex;
    const earlier = index === ownIndex ? given.get(chat.id) : undefined;
    const code = earlier && !taken.has(earlier) ? earlier : next(index);
    taken.add(code);
    registry.updateChat(chat.id, { code });
  }
}

export function labelChat(registry: Registry, id: string, label: string, own: Workstation): void {
  const chat = registry.get('chat', id)!;
  const wanted = label.toLowerCase();
  const is = ({ code }: { code?: string }): boolean => code?.toLowerCase() === wanted;
  if (!CODE.test(label)) {
    throw new UsageError(
      `"${label}" cannot be a code. Use up to 60 Latin letters, digits, ".", "-" and "_", as in w1.git.001.`,
    );
  }
  const holder = [...registry.all('chat'), ...registry.all('label')].find(
    (other) => other.id !== id && is(other),
  );
  if (holder) {
    throw new UsageError(`Another chat (${holder.id}) already has the code ${label}. Choose another.`);
  }
  if (wanted === chat.code) return unlabelChat(registry, id);
  if (registry.all('forgotten').some(is) || registry.get('retired', wanted)) {
    throw new UsageError(`The code ${label} was another chat's, and codes are never reused. Choose another.`);
  }
  const prefix = /^w(\d+)(?:[._-]|$)/.exec(wanted)?.[1];
  const ownIndex = chooseIndex(registry, own);
  // The chat's own prefix is fine from anywhere, short of taking a code that its workstation will hand out.
  const allowed = [ownIndex, AUTOMATIC_CODE.test(wanted) ? ownIndex : parseCode(chat.code)?.index];
  if (prefix !== undefined && !allowed.includes(Number(prefix))) {
    throw new UsageError(
      `The prefix w${prefix} is another workstation's. Start the code with w${ownIndex}, or with no such prefix.`,
    );
  }
  const earlier = registry.get('label', id);
  if (earlier?.code === label) return;
  // On Windows and macOS, git does not see a rename that changes only letter case, so the page keeps its name.
  const keepsName = earlier && is(earlier) && !chat.parent;
  const file = keepsName ? listChats(registry).find((one) => one.id === id)?.markdown : undefined;
  registry.set('label', id, { code: label, file });
}

export function unlabelChat(registry: Registry, id: string): void {
  if (registry.get('label', id)?.code) registry.set('label', id, {});
}

const LONGEST_SLUG = 50;

/** The table is half a megabyte, and most runs name no file. */
function transliterate(text: string): string {
  if (/^[ -~]*$/.test(text)) return text;
  const load = createRequire(import.meta.url);
  return (load('../dist/any-ascii.cjs') as typeof import('any-ascii')).default(text);
}

/** A title as part of a file name: transliterated, never empty, and valid on every system. */
export function slugify(title: string): string {
  const words =
    transliterate(title.replace(SECRET_MARKER, ' '))
      .toLowerCase()
      .replace(/['`]/g, '')
      .match(/[a-z\d]+/g) ?? [];
  const slug = words.join('-');
  if (slug.length <= LONGEST_SLUG) return slug || 'chat';
  const cut = slug.lastIndexOf('-', LONGEST_SLUG);
  return slug.slice(0, cut > 0 ? cut : LONGEST_SLUG);
}
