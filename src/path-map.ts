import {
  ESCAPED_OPENER,
  formatPlaceholder,
  OPENER,
  replacePlaceholders,
  usesBackslashes,
  type Place,
  type Placeholder,
} from './chat-placeholders.js';
import { getOrAdd } from './maps.js';
import {
  isUri,
  isWindowsPath,
  nativeSpelling,
  toCursorSlug,
  toPath,
  toUriString,
  withSlashes,
} from './path-rules.js';
import { escapeRegExp, toSpan, type Edit } from './text.js';

/** The first location of each place is this machine's. The others are also hidden as that place. */
export type Places = Record<Place, [string, ...string[]]>;

const NAME = String.raw`\w\u00c0-\u052f`;
const NAME_GOES_ON = String.raw`[${NAME}]|[.-][${NAME}]`;
/** Ends a longer path, as in `src/app`, `./app` or `$(pwd)/app`. */
const PATH_BEFORE = new RegExp(String.raw`[${NAME}.~)}]$`);
/** The same, for a folder with one name only: `@/app`, `http://app`, `[id]/app` or a glob. */
const SHORT_PATH_BEFORE = /[@/\]*]$|[\w/]-$/;
/** Touches a path without being part of it: an escape, a colour code, a flag, a diff's side, a URL's start. */
const PREFIX_BEFORE =
  /(?:\\[nrt]|\[[\d;]*[mK]|\.{3}|(?:^|\s)(?:-[A-Za-z]{1,10}|__?)|(?:---|\+\+\+|--git) a|(?:^|\s)b|:\/\/\/?|\/@fs|vscode-\w+:\/\/[^\s/]+|(?:vscode|cursor):\/\/file\/?)$/;
const IN_PROJECTS_FOLDER = /(?:\.\w+|\}\})[\\/]+projects[\\/]+-?$/;
const PATH_FIELD = /(?:path|file|directory|cwd|uri)$/i;

function listSpellings(location: string): Record<string, string> {
  const path = nativeSpelling(toPath(location));
  const uri = toUriString(location);
  const everywhere = { uri, encoded: encodeURIComponent(path), slug: toCursorSlug(path) };
  if (!isWindowsPath(path)) return { path, slashed: path.replaceAll('/', '\\/'), ...everywhere };
  const mixed = withSlashes(path);
  const byDrive = { win: path, mixed, escaped: path.replaceAll('\\', '\\\\'), slug: everywhere.slug };
  const upper = Object.entries(byDrive).map(([name, text]): [string, string] => [
    `${name}-upper`,
    text.replace(/^./, (drive) => drive.toUpperCase()),
  ]);
  const shell = `/${mixed.replace(':', '')}`;
  return {
    ...everywhere,
    ...byDrive,
    ...Object.fromEntries(upper),
    'uri-path': `/${mixed}`,
    msys: shell,
    wsl: `/mnt${shell}`,
  };
}

function startsPath(found: string, before: string): boolean {
  const end = before.slice(-2);
  return (
    PREFIX_BEFORE.test(before) ||
    !(PATH_BEFORE.test(end) || (found.lastIndexOf('/') === 0 && SHORT_PATH_BEFORE.test(end)))
  );
}

/** A short slug such as `app` or `work-app` is an ordinary word anywhere but in a folder of projects. */
function startsSlug(found: string, before: string): boolean {
  return IN_PROJECTS_FOLDER.test(before) || (found.split('-').length > 2 && !/\w-?$/.test(before.slice(-2)));
}

const made = new Map<string, PathMap>();

/** Swaps this machine's project and home folders for placeholders, and back. */
export class PathMap {
  private readonly known = new Map<string, { place: Place; spelling: string }>();
  private readonly own: Record<Place, Record<string, string>>;
  private readonly pattern: RegExp;
  private readonly ignoreCase: boolean;
  /** Every spelling of a path holds one of these, and looking for them is much faster than the pattern. */
  private readonly landmarks: string[];

  /** The same map for the same places, since making one is slow. */
  static for(places: Places): PathMap {
    const key = JSON.stringify(places);
    return getOrAdd(made, key, () => new PathMap(places));
  }

  constructor(places: Places) {
    this.own = { project: listSpellings(places.project[0]), home: listSpellings(places.home[0]) };
    const locations = (['project', 'home'] as const).flatMap((place) =>
      places[place]
        .filter((location) => /[^\\/]/.test(toPath(location).replace(/^\w:/, '')))
        .flatMap((location) => [...new Set([location, location.normalize('NFC'), location.normalize('NFD')])])
        .map((location) => ({ place, location })),
    );
    this.ignoreCase = locations.some(({ location }) => isWindowsPath(toPath(location)));
    for (const { place, location } of locations) {
      const spellings = Object.entries(listSpellings(location));
      if (isUri(location)) spellings.push(['uri', toUriString(toPath(location))]);
      for (const [spelling, text] of spellings) {
        if (text && !this.known.has(text)) this.known.set(text, { place, spelling });
      }
    }
    const longestWord = (text: string): string =>
      text.split(/%..|[^A-Za-z\d]/).reduce((a, b) => (b.length > a.length ? b : a));
    this.landmarks = [OPENER, ...new Set([...this.known.keys()].map(longestWord))];
    const longestFirst = [...this.known].sort(([a], [b]) => b.length - a.length);
    const alternatives = longestFirst.map(([text, { place, spelling }]) => {
      // The home's slug also begins the slug of every other project in it.
      const goesOn = place === 'home' && spelling.startsWith('slug') ? String.raw`\w` : NAME_GOES_ON;
      return `${escapeRegExp(text)}(?!${goesOn})`;
    });
    this.pattern = new RegExp(
      [escapeRegExp(OPENER), ...alternatives].join('|'),
      this.ignoreCase ? 'gi' : 'g',
    );
  }

  /** Edits that turn whole paths into placeholders. */
  hide = (text: string): Edit[] => {
    if (!this.ignoreCase && !this.landmarks.some((landmark) => text.includes(landmark))) return [];
    const edits: Edit[] = [];
    this.pattern.lastIndex = 0;
    for (let match = this.pattern.exec(text); match; match = this.pattern.exec(text)) {
      const replacement = this.choosePlaceholder(
        match[0],
        text.slice(Math.max(0, match.index - 200), match.index),
      );
      if (replacement) edits.push({ text: replacement, ...toSpan(match) });
      else this.pattern.lastIndex = match.index + 1;
    }
    return edits;
  };

  /** Edits that turn placeholders into this machine's paths. */
  fill = (text: string, key = ''): Edit[] =>
    replacePlaceholders(text, (found) => this.spell(found), PATH_FIELD.test(key));

  private choosePlaceholder(found: string, before: string): string | undefined {
    if (found === OPENER) return ESCAPED_OPENER;
    const known =
      this.known.get(found) ??
      [...this.known].find(
        ([text]) => !text.startsWith('/') && text.toLowerCase() === found.toLowerCase(),
      )?.[1];
    if (!known) return undefined;
    const isWhole = known.spelling.startsWith('slug') ? startsSlug(found, before) : startsPath(found, before);
    return isWhole ? formatPlaceholder(known.place, known.spelling) : undefined;
  }

  private spell({ place, spelling, tail }: Placeholder): string {
    const own = this.own[place];
    const same = Object.hasOwn(own, spelling) ? own[spelling] : undefined;
    if (same !== undefined) return same + tail;
    if (spelling.startsWith('slug')) return own.slug! + tail;
    if (own.win) return own.win + tail.replaceAll('/', '\\');
    return own.path! + (usesBackslashes(spelling) ? tail.replace(/\\+/g, '/') : tail);
  }
}
