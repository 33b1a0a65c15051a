import { isUri, isWindowsPath, nativeSpelling, slugOf } from './path-rules.js';
import { pathOf, uriOf } from './path-uris.js';
import {
  ESCAPED_OPENER,
  OPENER,
  placeholderFor,
  replacePlaceholders,
  usesBackslashes,
  type Place,
  type Placeholder,
} from './placeholders.js';
import { escapeRegExp } from './text.js';
import { spanOf, type Edit } from './text-edits.js';

/** The first location of each place is this machine's. The others are also hidden as that place. */
export type Places = Record<Place, [string, ...string[]]>;

const NAME = String.raw`\w\u00c0-\u052f`;
const NAME_GOES_ON = String.raw`[${NAME}]|[.-][${NAME}]`;
/** Ends a longer path, as in `src/app`, `$(pwd)/app` or `@/app`. */
const PATH_BEFORE = new RegExp(String.raw`[${NAME}.~@)\]}/]$|[\w/]-$`);
/** Touches a path without being part of it: an escape, a colour code, a flag, a diff's side, a scheme. */
const PREFIX_BEFORE =
  /(?:\\[nrt]|\[[\d;]*[mK]|(?:^|\s)-[A-Za-z]|(?:---|\+\+\+|--git) a|(?:^|\s)b(?=$)|file:\/\/\/?|vscode-(?:remote|file):\/\/[^\s/]+|(?:vscode|cursor):\/\/file\/?)$/;
const IN_CURSOR_PROJECTS = /(?:cursor|\}\})[\\/]+projects[\\/]+$/;
const PATH_FIELD = /(?:path|file|directory|cwd|uri)$/i;

function spellingsOf(location: string): Record<string, string> {
  const path = nativeSpelling(pathOf(location));
  const uri = uriOf(location);
  const everywhere = { uri, encoded: encodeURIComponent(path), slug: slugOf(path) };
  if (!isWindowsPath(path)) return { path, ...everywhere };
  const mixed = path.replaceAll('\\', '/');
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

/** Swaps this machine's project and home folders for placeholders, and back. */
export class PathMap {
  private readonly known = new Map<string, { place: Place; spelling: string }>();
  private readonly own: Record<Place, Record<string, string>>;
  private readonly pattern: RegExp;
  private readonly ignoreCase: boolean;

  constructor(places: Places) {
    this.own = { project: spellingsOf(places.project[0]), home: spellingsOf(places.home[0]) };
    const locations = (['project', 'home'] as const).flatMap((place) =>
      places[place]
        .filter((location) => /[^\\/]/.test(pathOf(location).replace(/^\w:/, '')))
        .map((location) => ({ place, location })),
    );
    this.ignoreCase = locations.some(({ location }) => isWindowsPath(pathOf(location)));
    for (const { place, location } of locations) {
      const spellings = Object.entries(spellingsOf(location));
      if (isUri(location)) spellings.push(['uri', uriOf(pathOf(location))]);
      for (const [spelling, text] of spellings) {
        if (text && !this.known.has(text)) this.known.set(text, { place, spelling });
      }
    }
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
    const edits: Edit[] = [];
    this.pattern.lastIndex = 0;
    for (let match = this.pattern.exec(text); match; match = this.pattern.exec(text)) {
      const replacement = this.replacementFor(
        match[0],
        text.slice(Math.max(0, match.index - 200), match.index),
      );
      if (replacement) edits.push({ ...spanOf(match), text: replacement });
      else this.pattern.lastIndex = match.index + 1;
    }
    return edits;
  };

  /** Edits that turn placeholders into this machine's paths. */
  fill = (text: string, key = ''): Edit[] =>
    replacePlaceholders(text, (found) => this.spell(found), PATH_FIELD.test(key));

  private replacementFor(found: string, before: string): string | undefined {
    if (found === OPENER) return ESCAPED_OPENER;
    const known =
      this.known.get(found) ??
      [...this.known].find(
        ([text]) => !text.startsWith('/') && text.toLowerCase() === found.toLowerCase(),
      )?.[1];
    if (!known) return undefined;
    // After a star, `/app` goes on from a glob, while a longer path is more likely in bold.
    const isGlob = before.endsWith('*') && found.lastIndexOf('/') === 0;
    // A short slug such as `app` or `work-app` is an ordinary word anywhere else.
    const whole = known.spelling.startsWith('slug')
      ? IN_CURSOR_PROJECTS.test(before) || (found.split('-').length > 2 && !/[\w-]$/.test(before))
      : !isGlob && (!PATH_BEFORE.test(before.slice(-2)) || PREFIX_BEFORE.test(before));
    return whole ? placeholderFor(known.place, known.spelling) : undefined;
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
