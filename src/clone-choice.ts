import { basename, dirname, join, relative } from 'node:path';
import * as v from 'valibot';
import { ArchiveFolder, REGISTRY } from './archive-folder.js';
import { isFolderOutdated } from './archive-upgrade.js';
import { findTeamRemote, formatSyncCommand } from './branch-remote.js';
import type { Clone } from './clone.js';
import { findPrivatePlace, namePlace, type Choice, type ChosenRemote } from './clone-schema.js';
import { namesPlace, type Config } from './config.js';
import type { Environment } from './environment.js';
import { attempt, CamError } from './errors.js';
import { canonicalPath, realPath } from './files.js';
import { Git, nameRepository } from './git.js';
import { findTopLevel } from './git-repository.js';
import { digest } from './hash.js';
import { isInside } from './path-rules.js';
import type { Project } from './project.js';
import { findServedWorkTree, holdsArchive } from './project-site.js';
import { shownPath, type Session } from './session.js';
import { plural } from './text.js';
import { readState, userFolders, writeState } from './user-state.js';

// The choice: where a project's chats go, and under which settings. See docs/privacy.md.

export interface ChoiceFlags {
  /** Not `--yes`, which a script may pass on every run. */
  acceptSettings?: boolean;
}

/** What a command would choose, beside what was chosen before. */
export interface ChoiceReview {
  choice: Choice;
  /** The recorded one, as it was when this was worked out. */
  before: Choice | undefined;
  /** The changes that need a person's yes, each as a sentence. */
  objections: string[];
  /** The command that goes on with the private place, if that is being left. */
  wayBack?: string;
  /** It lets more out than the recorded one, so consent to publish is asked again. */
  isWider: boolean;
}

const ROOT = 'project.root:';
const ALLOWED_VALUE = 'export.redact.allow';
/** These take in text from beyond the repository, so a tracked file needs a yes for them even in a first choice. */
const REACHES_OUT = /^(?:project\.also|cursor\.transcripts_dir|export\.include\.\w+):/;

export function describeSettings({
  project,
  cursor,
  export: exported,
}: Config): Pick<Choice, 'patterns' | 'grants'> {
  const hash = (text: string): string => digest(text).slice(0, 8);
  const settings = {
    'project.root': project.root,
    'project.also': project.also,
    'cursor.home': cursor.home,
    'cursor.transcripts_dir': cursor.transcripts_dir,
    'cursor.user_data_dir': cursor.user_data_dir,
    'export.output_dir': exported.output_dir,
    'export.include.paths': exported.include.paths,
    'export.include.servers': exported.include.servers,
    [ALLOWED_VALUE]: exported.redact.allow.map(hash),
  };
  return {
    patterns: exported.redact.patterns.map((pattern) => hash(String(pattern))),
    grants: Object.entries(settings).flatMap(([key, values]) =>
      [values ?? []].flat().map((value) => `${key}: ${value}`),
    ),
  };
}

function isFolderPrivate({ env, project: { root, workTreeDir, config, repository } }: Session): boolean {
  if (!isInside(workTreeDir, root)) return true;
  if (config.export.output_dir === undefined || !repository) return false;
  return (
    findTopLevel(canonicalPath(workTreeDir)) !== repository.top ||
    new Git(env, root).listIgnored([relative(root, join(workTreeDir, REGISTRY))]).length > 0
  );
}

/** A pull can change a tracked file, also through a link to it. With no word from git, it counts as tracked. */
function isTracked(env: Environment, file: string): boolean {
  return [...new Set([file, realPath(file)])].some((path) => {
    const list = (): string =>
      new Git(env, dirname(path)).run(['ls-files', '--', `:(literal)${basename(path)}`]);
    return findTopLevel(realPath(dirname(path))) !== undefined && attempt(path, [], list) !== '';
  });
}

function objectToPlace(before: Choice, now: Choice, hasPublished: boolean): string[] {
  const [was, is] = [findPrivatePlace(before), findPrivatePlace(now)];
  const isOtherRemote =
    before.remote && now.remote && nameRepository(before.remote.url) !== nameRepository(now.remote.url);
  // Until something is published there, a private place may simply have been mistyped.
  const staysPrivate = is !== undefined && !(isOtherRemote && hasPublished);
  if (!was || staysPrivate || (before.remote?.isPrivate && isOtherRemote === false)) return [];
  return [`This project's chats used to go to ${was}, and would now go to ${is ?? 'its own repository'}.`];
}

/** A project that moves up or down within its repository has much the same chats. */
function findOverlappingChoice({ state, key }: Clone): Choice | undefined {
  const overlaps = (other: string): boolean =>
    isInside(`/${other}`, `/${key}`) || isInside(`/${key}`, `/${other}`);
  return [...state.projects].find(([other, { choice }]) => choice && overlaps(other))?.[1].choice;
}

function describeChoice(session: Session, remote: ChosenRemote | undefined): Choice {
  const { clone, config, home, workTreeDir, root } = session.project;
  const before = clone.record.choice;
  return {
    home,
    folder: config.export.output_dir,
    // An export needs no git.
    isFolderPrivate: attempt('', [], () => isFolderPrivate(session)) ?? before?.isFolderPrivate ?? false,
    folderKey: isInside(workTreeDir, root) ? undefined : digest(canonicalPath(workTreeDir)),
    remote: home === 'branch' ? (remote ?? before?.remote ?? findTeamRemote(session)) : undefined,
    ...describeSettings(config),
  };
}

/** A relative `export.output_dir` leads elsewhere once the project has moved. */
function objectToMovedFolder({ workTreeDir }: Project, before: Choice, now: Choice): string[] {
  const hasMoved = before.folderKey && before.folder === now.folder && before.folderKey !== now.folderKey;
  return hasMoved && !holdsArchive(workTreeDir)
    ? [`Since the project has moved, export.output_dir leads to another folder, ${workTreeDir}.`]
    : [];
}

/** Without its `project.root`, the project is a new one, which has no choice of its own to compare with. */
function objectToLostRoot({ env, project: { configFile } }: Session, earlier: Choice, now: Choice): string[] {
  const lost = earlier.grants.find((grant) => grant.startsWith(ROOT) && !now.grants.includes(grant));
  return lost && (!configFile || isTracked(env, configFile))
    ? [`The config no longer says ${lost}, so the project is another folder.`]
    : [];
}

function objectToLostPatterns(count: number): string[] {
  const verb = count > 1 ? 'are' : 'is';
  return count > 0
    ? [`${plural(count, 'redaction pattern')} that this project had ${verb} no longer in force.`]
    : [];
}

/** The user's own config may let out what it likes, but a pull can change a tracked one. */
function objectToGrants(session: Session, added: string[]): string[] {
  const { configFile, clone, isElsewhere } = session.project;
  const reachesOut = (grant: string): boolean =>
    REACHES_OUT.test(grant) || (isElsewhere && grant.startsWith(ROOT));
  const doubtful = clone.record.choice ? added : added.filter(reachesOut);
  if (doubtful.length === 0 || !isTracked(session.env, configFile!)) return [];
  const shown = new Set(doubtful.map((grant) => (grant.startsWith(ALLOWED_VALUE) ? ALLOWED_VALUE : grant)));
  return [
    `The tracked ${shownPath(session, configFile!)} changes what is exported, or where to: ${[...shown].join(', ')}.`,
  ];
}

/** `remote` is where a sync would go. Other commands keep the one that was chosen. */
export function reviewChoice(session: Session, remote?: ChosenRemote): ChoiceReview {
  const { env, project } = session;
  const { choice: before, formerChoice, consent } = project.clone.record;
  const choice = describeChoice(session, remote);
  const earlier = before ?? formerChoice ?? findOverlappingChoice(project.clone);
  const lost = earlier?.patterns.filter((pattern) => !choice.patterns.includes(pattern)) ?? [];
  const added = choice.grants.filter((grant) => !(before ?? formerChoice)?.grants.includes(grant));
  const toPlace = earlier ? objectToPlace(earlier, choice, consent !== undefined) : [];
  return {
    choice,
    before,
    objections: [
      ...toPlace,
      ...(before ? objectToMovedFolder(project, before, choice) : []),
      ...(earlier && !before ? objectToLostRoot(session, earlier, choice) : []),
      ...objectToLostPatterns(lost.length),
      ...objectToGrants(session, added),
    ],
    wayBack: toPlace.length > 0 && earlier?.remote ? formatSyncCommand(env, earlier.remote) : undefined,
    isWider: added.length + lost.length > 0,
  };
}

/** Returns only if nothing needs a person's yes, or one has given it. */
export async function requireAccepted(
  session: Session,
  { objections, wayBack }: ChoiceReview,
  flags: ChoiceFlags,
): Promise<void> {
  session.project.clone.requireSound();
  if (objections.length === 0 || flags.acceptSettings) return;
  const reasons = objections.join(' ');
  if (await session.out.askYes(`${objections.join('\n')}\nGo on like that from now on?`)) return;
  throw new CamError(
    'unsafe',
    `${reasons} Nothing was exported.`,
    `${wayBack ? `To keep that place, run: ${wayBack}\n` : 'Bring the old setting back if you did not want that. '}To go on with the change, run the command again with --accept-settings.`,
  );
}

/** For a dry run, which shows what accepting would do. */
export function warnOfObjections({ out }: Session, { objections }: ChoiceReview): void {
  if (objections.length > 0) {
    out.warn(`${objections.join(' ')} A real run asks first, or needs --accept-settings.`);
  }
}

const OwnerSchema = v.object({
  folder: v.string(),
  origin: v.optional(v.string()),
  clone: v.optional(v.string()),
  key: v.optional(v.string()),
});

/** The user's own files about a folder outside the project, which several clones may write. */
export function locateOutsideState(env: Environment, archiveDir: string): string {
  return join(userFolders(env).state, 'archives', digest(canonicalPath(archiveDir)));
}

/**
 * A private place belongs to the first project that this machine wrote into it. Throws if another has
 * it, and else gives the function that claims it. A place is the same however it is spelled: through a link, by
 * SSH or HTTPS, with or without `.git`.
 */
export function checkOwners({ env, project }: Session, remote: ChosenRemote | undefined): () => void {
  const { workTreeDir, root, clone, scope, repository } = project;
  const places = new Map<string, string>();
  if (!isInside(workTreeDir, root)) {
    places.set(workTreeDir, join(locateOutsideState(env, workTreeDir), 'owner.json'));
  }
  if (remote?.isPrivate) {
    places.set(
      namePlace(remote),
      join(userFolders(env).state, 'places', `${digest([remote.branch, nameRepository(remote.url)])}.json`),
    );
  }
  const claims = [...places].flatMap(([place, file]) => {
    const owner = readState(file, OwnerSchema);
    if (owner?.clone === clone.state.id && owner.key === clone.key) return [];
    const url = repository && new Git(env, root).readConfig('remote.origin.url');
    const own = {
      folder: realPath(scope.mainRoot),
      origin: url && nameRepository(url),
      clone: clone.state.id,
      key: clone.key,
    };
    const isSame =
      owner?.origin && own.origin
        ? owner.origin === own.origin && (owner.key ?? own.key) === own.key
        : owner?.folder === own.folder;
    if (!owner || isSame) return () => writeState(file, own);
    throw new CamError(
      'unsafe',
      `${place} holds the chats of another project, ${owner.folder}.`,
      `Give each project a place of its own. If this is that project, moved, delete ${file}.`,
    );
  });
  return () => claims.forEach((claim) => claim());
}

/** Puts an accepted choice in the clone's state. The caller must hold the lock, and saves it. */
export function recordChoice({ project: { clone } }: Session, review: ChoiceReview): void {
  const { record } = clone;
  if (digest(record.choice) === digest(review.choice)) return;
  if (digest(record.choice) !== digest(review.before)) {
    throw new CamError(
      'busy',
      "Another cam has just changed where this project's chats go.",
      'Run the command again.',
    );
  }
  if (review.isWider && record.consent) record.consent.lapse ??= 'settings';
  [record.choice, record.formerChoice] = [review.choice, undefined];
}

/** A clone that has chosen nothing yet stays out of the work tree if the team has named a place. */
export function mustSyncFirst({ clone, config, home, workTreeDir, root }: Project): boolean {
  return home === 'work-tree' && !clone.record.choice && namesPlace(config) && isInside(workTreeDir, root);
}

/** Makes or renews the choice, for the commands that do so without syncing. Gives the function that records it. */
export async function makeChoice(session: Session, flags: ChoiceFlags): Promise<() => void> {
  const review = reviewChoice(session);
  await requireAccepted(session, review, flags);
  const claimPlaces = checkOwners(session, undefined);
  return () => {
    recordChoice(session, review);
    claimPlaces();
  };
}

export interface Wait {
  reason: string;
  /** The command that ends it. */
  command: string;
  /** An export that a person runs is refused too. */
  stopsPeople?: boolean;
}

/** Why the hook and the background sync may not act. */
export function findWait(session: Session): Wait | undefined {
  const { project } = session;
  const { clone, home } = project;
  const served = home === 'work-tree' ? findServedWorkTree(project) : undefined;
  const command = home === 'branch' || mustSyncFirst(project) || served ? 'cam sync' : 'cam export';
  if (clone.damage) return { reason: clone.damage.message, command: 'cam doctor', stopsPeople: true };
  const { objections, wayBack } = reviewChoice(session);
  if (objections.length > 0) {
    return {
      reason: objections.join(' '),
      command: wayBack ?? `${command} --accept-settings`,
      stopsPeople: true,
    };
  }
  if (served) return { reason: served, command, stopsPeople: true };
  if (!clone.record.choice) return { reason: "Nobody has chosen yet where this clone's chats go.", command };
  return isFolderOutdated(new ArchiveFolder(project.archiveDir))
    ? {
        reason: 'The archive is in an older format, and upgrading it means that teammates must update CAM.',
        command,
      }
    : undefined;
}
