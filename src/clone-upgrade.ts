import { join, relative, resolve, sep } from 'node:path';
import * as v from 'valibot';
import type { Draft } from './archive-draft.js';
import { REGISTRY } from './archive-folder.js';
import { updateTrackingRef } from './branch-remote.js';
import { DEFAULT_BRANCH, toBase } from './branch-state.js';
import { COPY, readMarks, type Clone } from './clone.js';
import { describeSettings } from './clone-choice.js';
import { locateJournal } from './clone-files.js';
import {
  inheritCodes,
  inheritMemory,
  MemorySchema,
  namePlace,
  ProjectRecordSchema,
  rememberTurns,
  type Choice,
  type ChosenRemote,
} from './clone-schema.js';
import type { Environment } from './environment.js';
import { attempt } from './errors.js';
import {
  canonicalPath,
  exists,
  listFolder,
  readText,
  realPath,
  removeFile,
  removeFolder,
  statFile,
  writeAtomic,
} from './files.js';
import { Git } from './git.js';
import { digest } from './hash.js';
import { LIMITS } from './limits.js';
import { listTurnKeys } from './merge-place.js';
import { isInside } from './path-rules.js';
import type { Project } from './project.js';
import type { Session } from './session.js';
import { readState, userFolders } from './user-state.js';

// CAM 2.0 kept its private state in many files, most of them named by a hash of an absolute path.

const OldMemorySchema = v.object({
  ...MemorySchema.entries,
  codes: ProjectRecordSchema.entries.codes,
  ownForgets: ProjectRecordSchema.entries.ownForgets,
  privacy: v.optional(v.object({ place: v.optional(v.string()), patterns: v.array(v.string()) }), {
    patterns: [],
  }),
});
type OldMemory = v.InferOutput<typeof OldMemorySchema>;

const OldSyncSchema = v.object({
  synced: v.optional(v.object({ folder: v.string(), ref: v.string(), privatePlace: v.optional(v.string()) })),
  base: v.optional(
    v.object({ folder: v.string(), tip: v.string(), blobs: v.record(v.string(), v.string()) }),
  ),
  consent: v.optional(v.object({ place: v.string(), settings: v.optional(v.string()) })),
  takenIn: v.optional(v.string()),
});
type OldSync = v.InferOutput<typeof OldSyncSchema>;

/** The path of the clone's copy, which starts with the git folder. */
const OLD_COPY = /^(.*)[\\/]cam[\\/]archive$/;

type Setup = Pick<Project, 'root' | 'config' | 'configFile' | 'workTreeDir' | 'repository'> & {
  also: string[];
};

/** A place was written as "cam-chats at git@host:team/chats.git". */
function toRemote(place: string, isPrivate: boolean): ChosenRemote | undefined {
  const [, branch, url] = /^(\S+) at (.+)$/.exec(place) ?? [];
  return branch && url ? { name: url, branch, url, isPrivate } : undefined;
}

/** The memories of the project's other folders. One that was renamed before this upgrade is known by its chats. */
function findFormerMemories(
  env: Environment,
  { workTreeDir, also }: Setup,
  locate: (root: string) => string,
  hasOwn: boolean,
): OldMemory[] {
  const projects = join(userFolders(env).state, 'projects');
  const named = also.flatMap((folder) => readMarks(locate(folder), OldMemorySchema) ?? []);
  const others = hasOwn ? [] : listFolder(projects);
  const registry = others.length > 0 ? readText(join(workTreeDir, REGISTRY), LIMITS.index) : undefined;
  const related = (registry ? others : [])
    .flatMap(
      ({ name }) =>
        attempt(name, [], () => readMarks(join(projects, name, 'memory.json'), OldMemorySchema)) ?? [],
    )
    .filter(({ codes }) => [...codes.keys()].some((id) => registry!.includes(id)));
  return [...named, ...related];
}

function wasCommitted(env: Environment, { root, workTreeDir, repository }: Setup): boolean {
  if (!repository || !isInside(workTreeDir, root)) return true;
  const search = [
    'rev-list',
    '--all',
    '-1',
    '--',
    `:(literal)${relative(root, join(workTreeDir, REGISTRY))}`,
  ];
  return Boolean(attempt(root, [], () => new Git(env, root).run(search)));
}

function carrySync(
  env: Environment,
  setup: Setup,
  clone: Clone,
  { synced, base, consent, takenIn }: OldSync,
): ChosenRemote | undefined {
  const { root, config, workTreeDir } = setup;
  const { record } = clone;
  const isOutside = !isInside(workTreeDir, root);
  record.copy = COPY;
  record.takenIn = takenIn;
  const background = readState(join(clone.dir, 'background.json'), v.object({ isOn: v.boolean() }));
  record.syncsInBackground = background?.isOn ?? false;
  if (base && (isOutside ? base.folder === workTreeDir : OLD_COPY.test(base.folder))) {
    record.base = toBase(base.tip, base.blobs, isOutside ? config.export.output_dir : undefined);
  }
  if (consent) {
    const {
      output_dir,
      index_language,
      redact: { patterns, allow },
    } = config.export;
    const exported = { output_dir, index_language, redact: { patterns, allow } };
    const isSame = consent.settings === digest(config.project, config.cursor, exported, patterns.map(String));
    record.consent = {
      place: consent.place,
      lapse: isSame ? undefined : consent.settings ? 'settings' : 'history',
    };
  }
  if (!synced || (isOutside && synced.folder !== workTreeDir)) return undefined;
  const git = new Git(env, root);
  const known = toRemote(synced.privatePlace ?? consent?.place ?? '', false);
  const name = git.readConfig('cam.remote') ?? known?.name ?? 'origin';
  const branch = git.readConfig('cam.branch') ?? known?.branch ?? DEFAULT_BRANCH;
  return {
    name,
    branch,
    url: known?.url ?? name,
    ref: synced.ref.startsWith('refs/remotes/') ? synced.ref : undefined,
    isPrivate: synced.privatePlace !== undefined,
  };
}

/** What CAM 2.0 remembered of a project's chats. */
interface OldMemories {
  /** Of the project where it stands. */
  own: OldMemory | undefined;
  /** The private place that it had. */
  place: string | undefined;
  /** When CAM 2.0 last ran. */
  lastRun: number;
}

function carryMemories(
  env: Environment,
  setup: Setup,
  { record, state, key }: Clone,
  sync: OldSync | undefined,
): OldMemories {
  const { root, repository } = setup;
  const locateMemory = (name: unknown): string =>
    join(userFolders(env).state, 'projects', digest(name), 'memory.json');
  const locateByGitDir = (common: string): string =>
    locateMemory({ common, below: key.replaceAll('/', sep) });
  const locateByRoot = (folder: string): string =>
    repository
      ? locateByGitDir(resolve(folder, relative(realPath(root), repository.common)))
      : locateMemory(folder);

  // The copy's path tells where the git folder was at the last sync.
  const [, formerGitDir] = OLD_COPY.exec(sync?.synced?.folder ?? '') ?? [];
  const files = [locateByRoot(realPath(root)), ...(formerGitDir ? [locateByGitDir(formerGitDir)] : [])];
  const memories = [...new Set(files)].flatMap((file) => readMarks(file, OldMemorySchema) ?? []);
  for (const memory of [...memories, ...findFormerMemories(env, setup, locateByRoot, memories.length > 0)]) {
    inheritMemory(state, memory);
    inheritCodes(record, memory);
  }
  return {
    own: memories[0],
    place: memories.find(({ privacy }) => privacy.place)?.privacy.place,
    lastRun: Math.max(...files.map((file) => statFile(file)?.mtimeMs ?? 0)),
  };
}

/** A clone that synced, or that exported and committed, has chosen. Another only keeps its privacy. */
function carryChoice(
  env: Environment,
  setup: Setup,
  { record, dir }: Clone,
  { own, place, lastRun }: OldMemories,
  hasCopy: boolean,
  remote: ChosenRemote | undefined,
): void {
  const { root, config, configFile, workTreeDir } = setup;
  const formerRemote = toRemote(place ?? '', true);
  const usesCopy = hasCopy && exists(join(dir, COPY)) && !exists(join(workTreeDir, REGISTRY));
  // A config that was pulled after CAM 2.0 last ran is one that nobody has chosen.
  const isConfigNewer = configFile !== undefined && statFile(configFile)!.mtimeMs > lastRun;
  const choice: Choice = {
    ...describeSettings(config),
    home: (remote ?? formerRemote ?? usesCopy) ? 'branch' : 'work-tree',
    folder: place && !formerRemote && place !== workTreeDir ? place : config.export.output_dir,
    isFolderPrivate: !isInside(workTreeDir, root) || (place !== undefined && !formerRemote),
    remote: remote ?? formerRemote,
    patterns: own?.privacy.patterns ?? [],
    ...(isConfigNewer && { grants: [] }),
  };
  const hasExported = own !== undefined && own.codes.size + own.turns.size - own.imported.size > 0;
  const holds = remote ?? (hasExported && !formerRemote && (usesCopy || wasCommitted(env, setup)));
  record[holds ? 'choice' : 'formerChoice'] = choice;
}

/** The folder of an archive's lock, journal and undo records, within the user's state folder. */
const nameOldDir = (archive: string): string => `archives/${digest(canonicalPath(archive))}`;

function moveJournal(env: Environment, clone: Clone, from: string, to: string): void {
  const journal = join(userFolders(env).state, nameOldDir(from), 'journal.json');
  const text = readText(journal, LIMITS.chatRows);
  if (text === undefined) return;
  writeAtomic(locateJournal(clone, to), text, 'private');
  removeFile(journal);
}

/**
 * Gives a project its first record from what CAM 2.0 remembered of it, and writes nothing. The function that it
 * gives removes the old files, once that record is saved.
 */
export function carryOver(env: Environment, setup: Setup, clone: Clone): (() => void) | undefined {
  const { root, workTreeDir, repository } = setup;
  const { record, state, key } = clone;
  const folders = userFolders(env);
  const sync = repository && readMarks(join(clone.dir, 'sync.json'), OldSyncSchema);
  const memories = carryMemories(env, setup, clone, sync);
  const { own } = memories;

  // All projects of a repository shared one copy. It goes to the first of them that has used it.
  const isUnclaimed = ![...state.projects].some(([other, { copy }]) => other !== key && copy === COPY);
  const hasCopy = repository !== undefined && isUnclaimed && (own !== undefined || key === '');
  const remote = hasCopy ? carrySync(env, setup, clone, sync ?? {}) : undefined;
  if (own ?? remote) carryChoice(env, setup, clone, memories, hasCopy, remote);

  const oldCopy = hasCopy ? (sync?.synced?.folder ?? join(clone.dir, COPY)) : workTreeDir;
  const undoDirs = [...new Set([workTreeDir, oldCopy])].map((archive) => `${nameOldDir(archive)}/undo`);
  record.undoDirs.unshift(...undoDirs.filter((dir) => exists(join(folders.state, dir))));

  const oldCaches = (attempt(folders.cache, [], () => listFolder(folders.cache)) ?? []).filter(({ name }) =>
    /^[\da-f]{32}(?:\.json|-text)$/.test(name),
  );
  if (!own && !(hasCopy && sync) && oldCaches.length === 0) return undefined;
  return () => {
    // The journal of a folder outside the project is still where it was.
    if (isInside(workTreeDir, root)) {
      moveJournal(env, clone, workTreeDir, workTreeDir);
      moveJournal(env, clone, oldCopy, join(clone.dir, COPY));
    }
    // `git push --mirror` would carry a private place's chats along under this ref.
    if (hasCopy && sync?.synced?.privatePlace && sync.synced.ref) {
      updateTrackingRef(new Git(env, root), { ref: sync.synced.ref, isPrivate: true }, undefined);
    }
    // These hold titles and words of chats, where no later forget would find them.
    for (const name of hasCopy ? ['sync.json', 'background.json', 'hashes', 'index'] : []) {
      removeFile(join(clone.dir, name));
    }
    for (const { name } of oldCaches) removeFolder(join(folders.cache, name));
  };
}

/** CAM 1.0 remembered no turns, and left this folder on each machine that wrote the archive. */
export function recallUnrecordedTurns({ env }: Session, draft: Draft): void {
  const { memory, workstation } = draft.settings;
  const lock = join(userFolders(env).state, nameOldDir(draft.folder.dir), 'lock');
  if (!exists(lock)) return;
  for (const { id } of draft.chats.filter(
    (chat) => chat.writer === workstation.id && !memory.turns.has(chat.id),
  )) {
    attempt(id, [], () => rememberTurns(memory, id, listTurnKeys(draft.readChat(id))));
  }
}

/**
 * An old branch may pin CAM 2.0, whose hook would take this clone for one that never synced, and write its chats
 * in the work tree. This file sends it to the clone's copy instead, whose format it refuses.
 */
export function stopOlderCam({ clone, archiveDir }: Project): void {
  const { home, remote } = { ...clone.record.choice };
  if (home !== 'branch' || clone.record.copy !== COPY) return;
  const file = join(clone.dir, 'sync.json');
  const privatePlace = remote?.isPrivate ? namePlace(remote) : undefined;
  const text = JSON.stringify({ synced: { folder: archiveDir, ref: remote?.ref ?? '', privatePlace } });
  if (readText(file, LIMITS.chatRows) !== text) writeAtomic(file, text, 'private');
}
