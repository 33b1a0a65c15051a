import { splitLines } from './text.js';

const MARKER = /^(?:<{7,8}|>{7,8})(?: |\r?$)/m;

export const RESOLVE_ADVICE = 'has git conflict markers. Run: cam resolve';

export function hasConflictMarkers(text: string): boolean {
  return (text.includes('<<<<<<<') || text.includes('>>>>>>>')) && MARKER.test(text);
}

/** The two versions of a file that git left with conflict markers. */
export function splitConflict(text: string): [ours: string, theirs: string] {
  const sides: [string, string] = ['', ''];
  let section = '>';
  for (const line of splitLines(text)) {
    const marker = /^([<|=>])\1{6,7}(?: |\r?\n?$)/.exec(line)?.[1];
    if (marker) section = marker;
    if (!marker && (section === '>' || section === '<')) sides[0] += line;
    if (!marker && (section === '>' || section === '=')) sides[1] += line;
  }
  return sides;
}
