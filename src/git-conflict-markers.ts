import { CamError } from './errors.js';
import { splitLines } from './text.js';

const MARKER = /^(?:<{7,8}|>{7,8})(?: |\r?$)/m;

export function hasConflictMarkers(text: string): boolean {
  return (text.includes('<<<<<<<') || text.includes('>>>>>>>')) && MARKER.test(text);
}

export function refuseConflictMarkers(text: string, path: string): void {
  if (hasConflictMarkers(text)) {
    throw new CamError('conflict', `${path} has git conflict markers.`, 'Run: cam resolve');
  }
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
