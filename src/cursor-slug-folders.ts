import { dirname, join } from 'node:path';
import { parseObject } from './cursor-db.js';
import { TRANSCRIPTS } from './cursor-paths.js';
import type { Survey } from './cursor-survey.js';
import { listTranscripts, type TranscriptFile } from './cursor-transcript-files.js';
import { attempt } from './errors.js';
import { exists, listFolder, readText } from './files.js';
import { sha256 } from './hash.js';
import { asString } from './json.js';
import { LIMITS } from './limits.js';
import {
  isInside,
  isUri,
  isWindowsPath,
  lastSegment,
  listCursorSlugs,
  nativeSpelling,
  samePath,
  toPath,
} from './path-rules.js';

/** A directory under `~/.cursor/projects` that may hold chats of this project. */
export interface SlugFolder {
  slug: string;
  root: string;
  /** Folders of other projects that have the same slug. */
  twins: Set<string>;
  files: TranscriptFile[];
}

const WORKSPACE = '-code-workspace';

function compareSlugs(
  location: string,
  slug: string,
  fits: (own: string, other: string) => boolean,
): boolean {
  const path = toPath(location);
  const fold = (text: string): string => (isWindowsPath(path) ? text.toLowerCase() : text);
  return listCursorSlugs(path).some((own) => fits(fold(own), fold(slug)));
}

export function hasSlug(location: string, slug: string): boolean {
  return compareSlugs(location, slug, (own, other) => own === other);
}

/** Whether something inside the folder could have the slug. */
export function mayHoldSlug(folder: string, slug: string): boolean {
  return compareSlugs(folder, slug, (own, other) => other.startsWith(`${own}-`));
}

/** The command-line agent shortens a long directory name. */
function isShortenedFrom(location: string, folder: string): boolean {
  return listCursorSlugs(toPath(location)).some((slug) => {
    const whole = join(dirname(folder), slug);
    return whole.length > 92 && samePath(folder, `${whole.slice(0, 84)}-${sha256(whole).slice(0, 7)}`);
  });
}

/** Folders and workspace files on disk, below `folder`, that have the slug. */
function foldersWithSlug(survey: Survey, folder: string, slug: string, depth = 0): string[] {
  const entries = depth < 8 ? (survey.tryRead(folder, () => listFolder(folder)) ?? []) : [];
  return entries
    .filter(
      (entry) =>
        (entry.isDirectory() || entry.name.endsWith('.code-workspace')) && /[A-Za-z0-9]/.test(entry.name),
    )
    .flatMap(({ name }) => {
      const path = join(folder, name);
      if (hasSlug(path, slug)) return [path];
      return mayHoldSlug(path, slug) ? foldersWithSlug(survey, path, slug, depth + 1) : [];
    });
}

function describeFolder(survey: Survey, projectsDir: string, slug: string, known: string[]): SlugFolder[] {
  const folder = join(projectsDir, slug);
  // On an SSH host nothing lists the workspace files, which lie in the project or beside it.
  const above = survey.scope.roots.filter(
    (root) => !isUri(root) && mayHoldSlug(slug.endsWith(WORKSPACE) ? dirname(root) : root, slug),
  );
  const trusted = asString(
    parseObject(survey.tryRead(folder, () => readText(join(folder, '.workspace-trusted'), LIMITS.config)))
      ?.workspacePath,
  );
  const candidates = [
    ...known.filter((location) => hasSlug(location, slug) || isShortenedFrom(location, folder)),
    ...(trusted ? [trusted] : []),
    // `my-app/api` and `my-app-api` have the same slug.
    ...above.flatMap((root) => foldersWithSlug(survey, dirname(root), slug)),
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
    .map(({ location }) => nativeSpelling(location));
  return [{ slug, root, twins: new Set(twins), files }];
}

export function findSlugFolders(survey: Survey): SlugFolder[] {
  const { projectsDirs, transcriptsDir } = survey.cursor;
  const known = [...survey.knownFolders];
  const ours = known
    .filter((location) => survey.claim(location) !== 'foreign')
    .flatMap((location) => listCursorSlugs(toPath(location)))
    .map((slug) => slug.toLowerCase());
  const folders = projectsDirs.flatMap((projectsDir) =>
    (attempt(projectsDir, survey.problems, () => listFolder(projectsDir)) ?? [])
      .filter(
        ({ name }) =>
          name.endsWith(WORKSPACE) ||
          ours.some(
            (slug) => name.toLowerCase().startsWith(slug) || slug.startsWith(name.toLowerCase().slice(0, -8)),
          ),
      )
      .flatMap(({ name }) => describeFolder(survey, projectsDir, name, known)),
  );
  const { root } = survey.scope;
  const isConfigured = !projectsDirs.some(
    (projectsDir) => transcriptsDir === join(projectsDir, survey.cursor.slug, TRANSCRIPTS),
  );
  if (!isConfigured) return folders;
  const files = attempt(transcriptsDir, survey.problems, () => listTranscripts(transcriptsDir)) ?? [];
  return [
    { slug: '', root, twins: new Set(), files },
    ...folders.filter((folder) => !folder.files.some(({ path }) => isInside(path, transcriptsDir))),
  ];
}

/** Names the removed worktrees of Cursor's that only a transcript's folder tells of. */
export function reportWorktreeFolders(survey: Survey): void {
  const [projectsDir] = survey.cursor.projectsDirs;
  const worktrees = join(dirname(projectsDir), 'worktrees', lastSegment(survey.scope.mainRoot));
  for (const { name } of survey.tryRead(projectsDir, () => listFolder(projectsDir)) ?? []) {
    const prefix = listCursorSlugs(worktrees).find((slug) =>
      name.toLowerCase().startsWith(`${slug.toLowerCase()}-`),
    );
    const location = join(worktrees, name.slice(`${prefix}-`.length));
    if (
      !mayHoldSlug(worktrees, name) ||
      survey.slugFolders.some(({ slug }) => slug === name) ||
      exists(location)
    ) {
      continue;
    }
    const files = survey.tryRead(name, () => listTranscripts(join(projectsDir, name, TRANSCRIPTS))) ?? [];
    const unplaced = files.filter(({ id }) => !survey.ours.has(id) && !survey.foreign.has(id));
    if (unplaced.length > 0) survey.reportLikely(location, unplaced.length);
  }
}
