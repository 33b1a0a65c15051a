import { findAll, toSpan, type Edit } from './text.js';

export type Place = 'project' | 'home';

export const OPENER = '{{cam:';
/** Stands for a literal opener, which turns up in chats because agents read the archive. */
export const ESCAPED_OPENER = '{{cam:!';

const PLACEHOLDER = /\{\{cam:(?:!|(project|home)(?::([a-z-]{1,20}))?\}\})/g;
const TAIL = /(?:[\\/]{1,2}(?:(?!\{\{cam:)[^\s\\/"'`<>|:*?]){1,255}){0,100}/y;

export interface Placeholder {
  place: Place;
  spelling: string;
  /** The rest of the path, such as `/src/login.ts`. */
  tail: string;
}

export function formatPlaceholder(place: Place, spelling: string): string {
  return `${OPENER}${place}${spelling === 'path' ? '' : `:${spelling}`}}}`;
}

export function usesBackslashes(spelling: string): boolean {
  return /^(?:win|escaped)/.test(spelling);
}

/**
 * Edits that replace each placeholder and its tail, and restore each escaped opener.
 * In a field that is one whole path, the tail runs to the end, spaces included.
 */
export function replacePlaceholders(
  text: string,
  replace: (found: Placeholder) => string,
  isPath = false,
): Edit[] {
  if (!text.includes(OPENER)) return [];
  const matches = findAll(PLACEHOLDER, text);
  return matches.map((match) => {
    const { start, end } = toSpan(match);
    const [, place, spelling = 'path'] = match;
    if (!place) return { start, end, text: OPENER };
    TAIL.lastIndex = end;
    const tail =
      isPath && start === 0 && matches.length === 1 ? text.slice(end) : (TAIL.exec(text)?.[0] ?? '');
    return { start, end: end + tail.length, text: replace({ place: place as Place, spelling, tail }) };
  });
}

/** How a placeholder reads in Markdown and on a terminal: relative to the project, or from `~`. */
export function readablePath({ place, spelling, tail }: Placeholder): string {
  if (spelling.startsWith('slug')) return place + tail;
  const path = usesBackslashes(spelling) ? tail.replace(/\\+/g, '/') : tail;
  if (place === 'home') return `~${path}`;
  return /^\/[^/]/.test(path) ? path.slice(1) : `.${path}`;
}
