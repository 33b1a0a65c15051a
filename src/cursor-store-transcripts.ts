import { toChatId } from './chat.js';
import type { Sighting } from './cursor-chats.js';
import { hasSlug, reportWorktreeFolders, type SlugFolder } from './cursor-slug-folders.js';
import type { Survey } from './cursor-survey.js';
import { isTextTranscript, readTranscript, type TranscriptFile } from './cursor-transcript-files.js';
import { stampFile, statFile } from './files.js';
import { editLine } from './json-strings.js';
import { isInside, isUri, isWindowsPath, listAncestors, listCursorSlugs } from './path-rules.js';

const ABSOLUTE_PATH = /(?<![\w.:/])(?:[A-Za-z]:[\\/]|\/)[^\s"'`<>|]{1,500}/g;

/** How often a transcript names each folder that has the slug. */
function countNamedFolders(path: string, slug: string): Record<string, number> {
  const counts: Record<string, number> = {};
  const count = (text: string): [] => {
    const isOnePath =
      text.length < 500 && !text.includes('\n') && (text.startsWith('/') || isWindowsPath(text));
    for (const named of isOnePath ? [text] : (text.match(ABSOLUTE_PATH) ?? [])) {
      const folder =
        listCursorSlugs(named).some((own) => own.toLowerCase().startsWith(slug.toLowerCase())) &&
        listAncestors(named)
          .slice(1)
          .find((above) => hasSlug(above, slug));
      if (folder) counts[folder] = (counts[folder] ?? 0) + 1;
    }
    return [];
  };
  for (const line of readTranscript(path).lines) editLine(line, count);
  return counts;
}

/** Above zero for this project's transcript, below zero for a twin's. Twins that it reveals are noted. */
function scoreOwnership(survey: Survey, folder: SlugFolder, file: TranscriptFile): number {
  const named = survey.tryRead(file.path, () =>
    survey.cache.memo(`folders:${file.path}`, stampFile(file.path), () =>
      countNamedFolders(file.path, folder.slug),
    ),
  );
  let score = 0;
  const others: string[] = [];
  for (const [location, count] of Object.entries(named ?? {})) {
    if (survey.findRoot(location)) score += count;
    // Where the project's own name leaves no trace in the slug, the folder above it has the same one.
    else if (folder.twins.has(location) || !isInside(folder.root, location)) {
      score -= count;
      others.push(location);
    }
  }
  if (score < 0) for (const location of others) folder.twins.add(location);
  return score;
}

/** The folder's transcripts that are this project's. Another store's word beats the slug. */
function placeTranscripts(survey: Survey, folder: SlugFolder): TranscriptFile[] {
  for (const location of survey.knownFolders) {
    if (!isUri(location) && hasSlug(location, folder.slug) && survey.claim(location) === 'foreign') {
      folder.twins.add(location);
    }
  }
  const judge = (file: TranscriptFile): number => {
    if (survey.ours.has(file.id)) return 1;
    if (survey.foreign.has(file.id)) return -1;
    return folder.slug ? scoreOwnership(survey, folder, file) : 1;
  };
  const scores = new Map(folder.files.map((file) => [file.id, judge(file)]));
  return folder.files.filter((file) => {
    const score = scores.get(file.id) || (scores.get(file.parent ?? '') ?? 0);
    if (score < 0) survey.debug(`Left out ${file.path}: it is tied to another folder with this slug`);
    if (score !== 0 || folder.twins.size === 0) return score >= 0;
    survey.notes.add(
      `Left out ${file.path}: nothing shows whether it is this project's or that of ${[...folder.twins].join(' or ')}, ` +
        `which has the same slug. If it is this project's, run: cam export --context ${file.id}`,
    );
    return false;
  });
}

/** Of a chat's several files, the one that Cursor writes to comes first. */
export function findTranscripts(survey: Survey): Sighting[] {
  reportWorktreeFolders(survey);
  return survey.slugFolders
    .flatMap((folder) => placeTranscripts(survey, folder).map((file) => ({ ...file, root: folder.root })))
    .map((file) => ({
      ...file,
      isOld: Number(isTextTranscript(file.path)),
      time: statFile(file.path)?.mtimeMs ?? 0,
    }))
    .sort((a, b) => a.isOld - b.isOld || b.time - a.time || b.path.length - a.path.length)
    .map(({ id, parent, root, path }) => ({
      id: toChatId(id),
      parent: parent && toChatId(parent),
      root,
      store: 'transcript',
      address: path,
      file: path,
      fingerprint: () => stampFile(path),
      read: (known) => ({ transcript: readTranscript(path, known?.lines) }),
    }));
}
