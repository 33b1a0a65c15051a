import picomatch from 'picomatch';
import { CamError, UsageError } from './errors.js';
import type { RegisteredChat } from './registry.js';
import { groupByParent, type Listed } from './registry-listing.js';
import { nearest } from './text.js';
import { formatDay, isoTime } from './times.js';

export type Selectable = Pick<RegisteredChat, 'id' | 'code' | 'automaticCode' | 'parent'>;

export interface Selection {
  context?: string[];
  mask?: string;
}

export interface Filters {
  mask?: string;
  since?: string;
  workstation?: string;
  author?: string;
}

const DAY_MS = 86_400_000;

export function withCode<T extends Selectable>(chats: T[], code: string): T | undefined {
  const wanted = code.toLowerCase();
  return chats.find(
    (chat) => wanted !== '' && (chat.code.toLowerCase() === wanted || chat.automaticCode === wanted),
  );
}

/** Whether a name is the word `last`, and no chat's label. */
export function meansLast(chats: Selectable[], name: string): boolean {
  return name.trim().toLowerCase() === 'last' && !withCode(chats, 'last');
}

/** A chat by its code, its id, or the start of one id or code. */
export function findChat<T extends Selectable>(chats: T[], name: string): T {
  const wanted = name.trim().toLowerCase();
  const exact = withCode(chats, wanted) ?? chats.find(({ id }) => id.toLowerCase() === wanted);
  if (exact) return exact;
  // `w1-1` is a whole code, so it never stands for `w1-10`.
  const isPrefix = wanted !== '' && !/^w\d+-\d+$/.test(wanted);
  const starting = chats.filter(
    ({ id, code }) =>
      isPrefix && (id.toLowerCase().startsWith(wanted) || code.toLowerCase().startsWith(wanted)),
  );
  if (starting.length === 1) return starting[0]!;
  if (starting.length > 1) {
    throw new UsageError(
      `"${name}" fits several chats: ${starting
        .slice(0, 5)
        .map(({ id, code }) => code || id)
        .join(', ')}${starting.length > 5 ? ` and ${starting.length - 5} more` : ''}. Type more of it.`,
    );
  }
  const suggestion = nearest(
    wanted,
    chats.flatMap(({ code, automaticCode }) => [code, automaticCode]).filter(Boolean),
    Math.ceil(wanted.length / 2),
  );
  throw new CamError(
    'not-found',
    `No chat has the code or id "${name}". ${suggestion ? `Did you mean ${suggestion}? ` : ''}cam list shows them all.`,
  );
}

export function withSubagents<T extends Selectable>(chats: T[], chosen: T[]): T[] {
  const ids = new Set(chosen.map(({ id }) => id));
  const subagents = groupByParent(chats);
  for (const id of ids) for (const chat of subagents.get(id) ?? []) ids.add(chat.id);
  return chats.filter(({ id }) => ids.has(id));
}

function filterByMask<T extends Selectable>(chats: T[], mask: string): T[] {
  const matches = picomatch(mask || ' ', { nocase: true });
  const chosen = chats.filter(({ code, automaticCode }) => matches(code) || matches(automaticCode));
  if (chosen.length === 0) {
    throw new CamError('not-found', `No chat's code fits the mask "${mask}". cam list shows the codes.`);
  }
  return chosen;
}

/** With neither option, every chat. */
export function selectChats<T extends Selectable>(chats: T[], { context = [], mask }: Selection): T[] {
  if (context.length === 0 && mask === undefined) return chats;
  return withSubagents(chats, [
    ...context.map((name) => findChat(chats, name)),
    ...(mask === undefined ? [] : filterByMask(chats, mask)),
  ]);
}

/** A date with the year first, an age such as `7d`, or a day by the local clock. With the year last, day and month could be either. */
export function parseSince(text: string, now: number): string {
  const daysBack = ['today', 'yesterday'].indexOf(text.trim().toLowerCase());
  if (daysBack >= 0) {
    const today = new Date(now);
    return new Date(today.getFullYear(), today.getMonth(), today.getDate() - daysBack).toISOString();
  }
  const [, amount, unit = ''] = /^(\d{1,4}) ?(h|hours?|d|days?|w|weeks?)$/i.exec(text.trim()) ?? [];
  if (amount) {
    return new Date(
      now - Number(amount) * { h: DAY_MS / 24, d: DAY_MS, w: 7 * DAY_MS }[unit[0]!.toLowerCase() as 'h'],
    ).toISOString();
  }
  const [, year, month = '', day = '1', rest = ''] =
    /^(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?))?([T ].*)?$/i.exec(text.trim()) ?? [];
  const date = `${year}-${month.padStart(2, '0')}-${day.padStart(2, '0')}`;
  const time = formatDay(isoTime(date) ?? '') === date ? isoTime(date + rest) : undefined;
  if (time) return time;
  throw new UsageError(
    `--since cannot read "${text}". Give a date with the year first, as in 2026-05-04, an age, as in 12h, 7d or 2w, today or yesterday.`,
  );
}

/** Whether any of the names has that part, in any letter case and with or without accents. */
export function hasNamePart(names: (string | undefined)[], part: string): boolean {
  const fold = (text: string): string => text.normalize('NFD').replace(/\p{M}/gu, '').toLowerCase();
  return names.some((name) => name !== undefined && fold(name).includes(fold(part.trim())));
}

export function filterChats(
  chats: Listed[],
  { mask, since, workstation, author }: Filters,
  now: number,
): Listed[] {
  const from = since === undefined ? '' : parseSince(since, now);
  const isFrom = (chat: Listed): boolean =>
    workstation === undefined ||
    [chat.author, chat.workstationId, ...(/^w(\d+)/.exec(chat.automaticCode) ?? [])].some(
      (name) => name?.toLowerCase() === workstation.toLowerCase(),
    );
  const isBy = (chat: Listed): boolean =>
    author === undefined || hasNamePart([chat.author, chat.userName], author);
  const refuse = (what: string): never => {
    const known = [...new Set(chats.flatMap((chat) => chat.author ?? []))];
    throw new CamError('not-found', `No chat is ${what}. The archive has: ${known.join(', ') || 'none'}.`);
  };
  if (workstation !== undefined && !chats.some(isFrom)) refuse(`from the workstation "${workstation}"`);
  if (author !== undefined && !chats.some(isBy)) refuse(`by "${author}"`);
  return selectChats(chats, { mask }).filter((chat) => chat.updated >= from && isFrom(chat) && isBy(chat));
}
