import { dirname, join } from 'node:path';
import { objectOf } from './cursor-db.js';
import { TRANSCRIPTS } from './cursor-paths.js';
import type { Search } from './cursor-search.js';
import { listTranscripts, readTranscript, type TranscriptFile } from './cursor-transcript-files.js';
import { attempt } from './errors.js';
import { listFolder, readText, stampOf } from './files.js';
import { sha256 } from './hash.js';
import { editLine } from './json-strings.js';
import { asString } from './json.js';
import { LIMITS } from './limits.js';
import { ancestorsOf, isInside, isUri, isWindowsPath, slugOf } from './path-rules.js';
import { pathOf } from './path-uris.js';
import { splitLines } from './text.js';

/** A directory under `~/.cursor/projects` that may hold chats of this project. */
export interface SlugFolder {
  slug: string;
  root: string;
  /** Folders of other projects that have the same slug. */
  twins: Set<string>;
  files: TranscriptFile[];
}

export interface PlacedTranscript extends TranscriptFile {
  root: string;
}

const ABSOLUTE_PATH = /(?<![\w.:/])(?:[A-Za-z]:[\\/]|\/)[^\s"'`<>|]{1,500}/g;

function hasSlug(location: string, slug: string): boolean {
  const path = pathOf(location);
  return isWindowsPath(path) ? slugOf(path).toLowerCase() === slug.toLowerCase() : slugOf(path) === slug;
}

/** The command-line agent shortens a long directory name. */
function isShortenedFrom(location: string, folder: string): boolean {
  const whole = join(dirname(folder), slugOf(pathOf(location)));
  return whole.length > 92 && folder === `${whole.slice(0, 84)}-${sha256(whole).slice(0, 7)}`;
}

/** Folders on disk, below `folder`, that have the slug. */
function foldersWithSlug(folder: string, slug: string, depth = 0): string[] {
  const entries = depth < 8 ? (attempt(folder, [], () => listFolder(folder)) ?? []) : [];
  return entries
    .filter((entry) => entry.isDirectory() && /[A-Za-z0-9]/.test(entry.name))
    .flatMap(({ name }) => {
      const path = join(folder, name);
      if (hasSlug(path, slug)) return [path];
      return slug.startsWith(`${slugOf(path)}-`) ? foldersWithSlug(path, slug, depth + 1) : [];
    });
}

function describeFolder(search: Search, projectsDir: string, slug: string, known: string[]): SlugFolder[] {
  const folder = join(projectsDir, slug);
  const above = search.scope.roots.filter((root) => !isUri(root) && slug.startsWith(`${slugOf(root)}-`));
  const trusted = asString(
    objectOf(attempt(folder, [], () => readText(join(folder, '.workspace-trusted'), LIMITS.config)))
      ?.workspacePath,
  );
  const candidates = [
    ...known.filter((location) => hasSlug(location, slug) || isShortenedFrom(location, folder)),
    ...(trusted ? [trusted] : []),
    // `my-app/api` and `my-app-api` have the same slug.
    ...above.flatMap((root) => foldersWithSlug(dirname(root), slug)),
  ];
  const claims = candidates.map((location) => ({ location, claim: search.claim(location) }));
  const [root] = claims.flatMap(({ claim }) => (typeof claim === 'object' ? [claim.root] : []));
  const shared = claims.find(({ claim }) => claim === 'shared');
  if (root === undefined && !shared) return [];
  const files = attempt(folder, search.problems, () => listTranscripts(join(folder, TRANSCRIPTS))) ?? [];
  if (root === undefined) {
    if (files.length > 0) search.reportShared(shared!.location);
    return [];
  }
  // A remote workspace's transcripts are on the remote machine, so it is no twin here.
  const twins = claims
    .filter(({ location, claim }) => claim === 'foreign' && !isUri(location))
    .map(({ location }) => location);
  return [{ slug, root, twins: new Set(twins), files }];
}

export function findSlugFolders(search: Search): SlugFolder[] {
  const { projectsDirs, transcriptsDir } = search.cursor;
  const known = [...search.knownFolders];
  const ours = known
    .filter((location) => search.claim(location) !== 'foreign')
    .map((location) => slugOf(pathOf(location)).toLowerCase());
  const folders = projectsDirs.flatMap((projectsDir) =>
    (attempt(projectsDir, search.problems, () => listFolder(projectsDir)) ?? [])
      .filter(({ name }) =>
        ours.some(
          (slug) => name.toLowerCase().startsWith(slug) || slug.startsWith(name.toLowerCase().slice(0, -8)),
        ),
      )
      .flatMap(({ name }) => describeFolder(search, projectsDir, name, known)),
  );
  const { root } = search.scope;
  const isConfigured = !projectsDirs.some(
    (projectsDir) => transcriptsDir === join(projectsDir, slugOf(root), TRANSCRIPTS),
  );
  if (!isConfigured) return folders;
  const files = attempt(transcriptsDir, search.problems, () => listTranscripts(transcriptsDir)) ?? [];
  return [
    { slug: '', root, twins: new Set(), files },
    ...folders.filter((folder) => !folder.files.some(({ path }) => isInside(path, transcriptsDir))),
  ];
}

/** How often a transcript names each folder that has the slug. */
function foldersNamedIn(path: string, slug: string): Record<string, number> {
  const counts: Record<string, number> = {};
  const count = (text: string): [] => {
    const isOnePath =
      text.length < 500 && !text.includes('\n') && (text.startsWith('/') || isWindowsPath(text));
    for (const named of isOnePath ? [text] : (text.match(ABSOLUTE_PATH) ?? [])) {
      const folder =
        slugOf(named).toLowerCase().startsWith(slug.toLowerCase()) &&
        ancestorsOf(named)
          .slice(1)
          .find((above) => hasSlug(above, slug));
      if (folder) counts[folder] = (counts[folder] ?? 0) + 1;
    }
    return [];
  };
  for (const line of splitLines(readTranscript(path))) editLine(line, count);
  return counts;
}

/** Above zero for this project's transcript, below zero for a twin's. Twins that it reveals are noted. */
function weigh(search: Search, folder: SlugFolder, file: TranscriptFile): number {
  const named = attempt(file.path, [], () =>
    search.cache.memo(`folders:${file.path}`, stampOf(file.path), () =>
      foldersNamedIn(file.path, folder.slug),
    ),
  );
  let weight = 0;
  const others: string[] = [];
  for (const [location, count] of Object.entries(named ?? {})) {
    if (search.scope.rootOf(location)) weight += count;
    // Where the project's own name leaves no trace in the slug, the folder above it has the same one.
    else if (folder.twins.has(location) || !isInside(folder.root, location)) {
      weight -= count;
      others.push(location);
    }
  }
  if (weight < 0) for (const location of others) folder.twins.add(location);
  return weight;
}

/** `tieOf` gives what stronger evidence than the slug says of a chat. */
export function placeTranscripts(
  search: Search,
  folders: SlugFolder[],
  tieOf: (id: string) => 'ours' | 'foreign' | undefined,
): PlacedTranscript[] {
  return folders.flatMap((folder) => {
    for (const location of search.knownFolders) {
      if (!isUri(location) && hasSlug(location, folder.slug) && search.claim(location) === 'foreign') {
        folder.twins.add(location);
      }
    }
    const weights = new Map<string, number>();
    for (const file of folder.files) {
      const tie = tieOf(file.id);
      weights.set(file.id, tie ? (tie === 'ours' ? 1 : -1) : folder.slug ? weigh(search, folder, file) : 1);
    }
    return folder.files.flatMap((file) => {
      const weight = weights.get(file.id) || (weights.get(file.parent ?? '') ?? 0);
      if (weight === 0 && folder.twins.size > 0) {
        search.notes.push(
          `Left out ${file.path}: nothing shows whether it is this project's or that of ${[...folder.twins].join(' or ')}, ` +
            `which has the same slug. If it is this project's, run: cam export --context ${file.id}`,
        );
        return [];
      }
      return weight < 0 ? [] : [{ ...file, root: folder.root }];
    });
  });
}
