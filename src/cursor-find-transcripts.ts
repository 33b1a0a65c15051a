import { dirname, join } from 'node:path';
import { parseObject } from './cursor-db.js';
import { TRANSCRIPTS } from './cursor-paths.js';
import type { Survey } from './cursor-survey.js';
import { listTranscripts, readTranscript, type TranscriptFile } from './cursor-transcript-files.js';
import { attempt } from './errors.js';
import { listFolder, readText, stampFile } from './files.js';
import { sha256 } from './hash.js';
import { editLine } from './json-strings.js';
import { asString } from './json.js';
import { LIMITS } from './limits.js';
import { listAncestors, isInside, isUri, isWindowsPath, toCursorSlug } from './path-rules.js';
import { toPath } from './path-uris.js';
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
  const path = toPath(location);
  return isWindowsPath(path)
    ? toCursorSlug(path).toLowerCase() === slug.toLowerCase()
    : toCursorSlug(path) === slug;
}

/** The command-line agent shortens a long directory name. */
function isShortenedFrom(location: string, folder: string): boolean {
  const whole = join(dirname(folder), toCursorSlug(toPath(location)));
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
      return slug.startsWith(`${toCursorSlug(path)}-`) ? foldersWithSlug(path, slug, depth + 1) : [];
    });
}

function describeFolder(survey: Survey, projectsDir: string, slug: string, known: string[]): SlugFolder[] {
  const folder = join(projectsDir, slug);
  const above = survey.scope.roots.filter(
    (root) => !isUri(root) && slug.startsWith(`${toCursorSlug(root)}-`),
  );
  const trusted = asString(
    parseObject(attempt(folder, [], () => readText(join(folder, '.workspace-trusted'), LIMITS.config)))
      ?.workspacePath,
  );
  const candidates = [
    ...known.filter((location) => hasSlug(location, slug) || isShortenedFrom(location, folder)),
    ...(trusted ? [trusted] : []),
    // `my-app/api` and `my-app-api` have the same slug.
    ...above.flatMap((root) => foldersWithSlug(dirname(root), slug)),
  ];
  const claims = candidates.map((location) => ({ location, claim: survey.claim(location) }));
  const [root] = claims.flatMap(({ claim }) => (typeof claim === 'object' ? [claim.root] : []));
  const shared = claims.find(({ claim }) => claim === 'shared');
  if (root === undefined && !shared) return [];
  const files = attempt(folder, survey.problems, () => listTranscripts(join(folder, TRANSCRIPTS))) ?? [];
  if (root === undefined) {
    if (files.length > 0) survey.reportShared(shared!.location);
    return [];
  }
  // A remote workspace's transcripts are on the remote machine, so it is no twin here.
  const twins = claims
    .filter(({ location, claim }) => claim === 'foreign' && !isUri(location))
    .map(({ location }) => location);
  return [{ slug, root, twins: new Set(twins), files }];
}

export function findSlugFolders(survey: Survey): SlugFolder[] {
  const { projectsDirs, transcriptsDir } = survey.cursor;
  const known = [...survey.knownFolders];
  const ours = known
    .filter((location) => survey.claim(location) !== 'foreign')
    .map((location) => toCursorSlug(toPath(location)).toLowerCase());
  const folders = projectsDirs.flatMap((projectsDir) =>
    (attempt(projectsDir, survey.problems, () => listFolder(projectsDir)) ?? [])
      .filter(({ name }) =>
        ours.some(
          (slug) => name.toLowerCase().startsWith(slug) || slug.startsWith(name.toLowerCase().slice(0, -8)),
        ),
      )
      .flatMap(({ name }) => describeFolder(survey, projectsDir, name, known)),
  );
  const { root } = survey.scope;
  const isConfigured = !projectsDirs.some(
    (projectsDir) => transcriptsDir === join(projectsDir, toCursorSlug(root), TRANSCRIPTS),
  );
  if (!isConfigured) return folders;
  const files = attempt(transcriptsDir, survey.problems, () => listTranscripts(transcriptsDir)) ?? [];
  return [
    { slug: '', root, twins: new Set(), files },
    ...folders.filter((folder) => !folder.files.some(({ path }) => isInside(path, transcriptsDir))),
  ];
}

/** How often a transcript names each folder that has the slug. */
function countNamedFolders(path: string, slug: string): Record<string, number> {
  const counts: Record<string, number> = {};
  const count = (text: string): [] => {
    const isOnePath =
      text.length < 500 && !text.includes('\n') && (text.startsWith('/') || isWindowsPath(text));
    for (const named of isOnePath ? [text] : (text.match(ABSOLUTE_PATH) ?? [])) {
      const folder =
        toCursorSlug(named).toLowerCase().startsWith(slug.toLowerCase()) &&
        listAncestors(named)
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
function weigh(survey: Survey, folder: SlugFolder, file: TranscriptFile): number {
  const named = attempt(file.path, [], () =>
    survey.cache.memo(`folders:${file.path}`, stampFile(file.path), () =>
      countNamedFolders(file.path, folder.slug),
    ),
  );
  let weight = 0;
  const others: string[] = [];
  for (const [location, count] of Object.entries(named ?? {})) {
    if (survey.scope.rootOf(location)) weight += count;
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
  survey: Survey,
  folders: SlugFolder[],
  tieOf: (id: string) => 'ours' | 'foreign' | undefined,
): PlacedTranscript[] {
  return folders.flatMap((folder) => {
    for (const location of survey.knownFolders) {
      if (!isUri(location) && hasSlug(location, folder.slug) && survey.claim(location) === 'foreign') {
        folder.twins.add(location);
      }
    }
    const weights = new Map<string, number>();
    for (const file of folder.files) {
      const tie = tieOf(file.id);
      weights.set(file.id, tie ? (tie === 'ours' ? 1 : -1) : folder.slug ? weigh(survey, folder, file) : 1);
    }
    return folder.files.flatMap((file) => {
      const weight = weights.get(file.id) || (weights.get(file.parent ?? '') ?? 0);
      if (weight === 0 && folder.twins.size > 0) {
        survey.notes.push(
          `Left out ${file.path}: nothing shows whether it is this project's or that of ${[...folder.twins].join(' or ')}, ` +
            `which has the same slug. If it is this project's, run: cam export --context ${file.id}`,
        );
        return [];
      }
      return weight < 0 ? [] : [{ ...file, root: folder.root }];
    });
  });
}
