import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Archive } from './archive.js';
import { parseChatFiles, type ChatFiles } from './archive-chat-files.js';
import type { Draft } from './archive-draft.js';
import { REGISTRY, TOP_FILES } from './archive-folder.js';
import { groupByChat, readChatBlobs, sharedOnBranch } from './archive-gate.js';
import { parseRegistry } from './archive-registry.js';
import { updateTrackingRef } from './branch-remote.js';
import { hashRegistryAndChats, notePurged, readBase, sameBlobs, setBase } from './branch-state.js';
import { findCommit, followsFrom, isTooShallow, readBranchTree, type BranchTree } from './branch-tree.js';
import { changeArchive, showPages, withCloneLock } from './change-archive.js';
import { isOwnCopy } from './change-mend.js';
import { takeIn, type ArchivedVersion } from './change-merge.js';
import { parseChat } from './cursor-parse.js';
import { attempt } from './errors.js';
import { exists, moveFile, removeFolder } from './files.js';
import { Git } from './git.js';
import { compareChats } from './merge-chats.js';
import { Matcher } from './merge-match.js';
import { PathMap } from './path-map.js';
import { findFetchedRef } from './project-home.js';
import type { Secrets } from './redact-chat.js';
import { SECRET_MARKER } from './redact-marker.js';
import { Registry } from './registry.js';
import { settleLabels, uniteRegistries } from './registry-unite.js';
import type { Session } from './session.js';

const COPIED_AT_ONCE = 400;

export interface Incoming {
  /** Chats whose files on the branch replace this clone's. */
  taken: string[];
  /** Chats that both sides have changed. */
  merged: string[];
  /** The forks that merging them made. */
  forked: string[];
}

/** A three-way comparison of each chat's files: the clone's copy, the branch, and the branch as it last was. */
function planIncoming({ project }: Session, own: Archive, tree: BranchTree, isLinear: boolean): Incoming {
  const base = groupByChat(readBase(project)?.blobs);
  const ours = groupByChat(hashRegistryAndChats(project, own, tree.tip));

  const registry = new Registry(tree.records);
  const incoming: Incoming = { taken: [], merged: [], forked: [] };
  for (const [id, theirs] of groupByChat(tree.blobs)) {
    const mine = ours.get(id);
    if (!registry.get('chat', id) || own.registry.isForgotten(id) || sameBlobs(mine, theirs)) continue;
    const lacksFile = Object.keys(base.get(id) ?? {}).length > Object.keys(mine ?? {}).length;

    if (!mine || (isLinear && sameBlobs(mine, base.get(id)))) incoming.taken.push(id);
    else if (lacksFile || !sameBlobs(theirs, base.get(id))) incoming.merged.push(id);
  }
  return incoming;
}

/** Forks that a teammate published before this clone's `forget` reached them, so that it could not warn of them. */
function warnOfLateForks(own: Registry, published: Registry): string[] {
  return published
    .all('chat')
    .filter(({ id }) => !own.get('chat', id) && !own.isForgotten(id))
    .filter(({ fork_of = '' }) => own.isForgotten(fork_of) && !published.isForgotten(fork_of))
    .map(
      ({ id, code = id }) =>
        `${code} diverged from a chat that you forgot, and shares its first messages. To remove it too, run: cam forget ${code}`,
    );
}

/** What the branch has replaced with a marker in these chats, and this clone still has in the clear. */
function findRemovedSecrets(
  { project }: Session,
  own: Archive,
  theirs: Iterable<[string, ChatFiles]>,
): Secrets {
  const matcher = new Matcher(project.config.export.redact, new PathMap(project.scope.listPlaces()));
  const secrets: Secrets = new Map();
  for (const [id, files] of theirs) {
    if ((files.raw + files.state).search(SECRET_MARKER) < 0) continue;
    // A damaged chat is reported when its page is written.
    const found = attempt(id, [], () =>
      compareChats(parseChat(parseChatFiles(files)), own.readChat(id), matcher),
    );
    for (const [value, kind] of found?.secrets ?? []) secrets.set(value, kind);
  }
  return secrets;
}

/** The branch's registry as this clone last saw it. Empty if it never did, or if git has since pruned that. */
export function readBaseRegistry({ project }: Session, git: Git): Registry {
  const blob = readBase(project)?.blobs[REGISTRY];
  const [bytes] = git.readBlobs(blob ? [blob] : []);
  return new Registry(bytes && parseRegistry(String(bytes), REGISTRY));
}

/** Merges a commit of the branch into a draft of the clone's copy. */
export function receive(session: Session, git: Git, draft: Draft, tree: BranchTree | undefined): Incoming {
  const { project } = session;
  const base = readBase(project);
  const isLinear = followsFrom(git, tree?.tip, base?.tip);
  const { consent } = draft.settings.record;
  if (!isLinear && consent) consent.lapse = 'history';
  if (!isLinear && base) notePurged(project, base.tip);
  draft.shared = sharedOnBranch(git, tree);
  const plan = tree ? planIncoming(session, draft, tree, isLinear) : { taken: [], merged: [], forked: [] };
  const isKnown =
    tree?.tip === base?.tip && draft.folder.stat(REGISTRY) && plan.taken.length + plan.merged.length === 0;
  if (!tree || isKnown) return plan;

  const [published, chats] = [new Registry(tree.records), groupByChat(tree.blobs)];
  let baseRegistry: Registry | undefined;
  const labelled = settleLabels(published, draft.registry, ({ id }) =>
    (baseRegistry ??= readBaseRegistry(session, git)).get('label', id),
  );
  const { registry, notes } = uniteRegistries(published, labelled.registry);
  draft.notes.push(...notes, ...labelled.notes, ...warnOfLateForks(draft.registry, published));

  const read = (ids: string[]) =>
    readChatBlobs(
      git,
      chats,
      ids.filter((id) => !registry.isForgotten(id)),
    );
  const replaced = [...plan.taken, ...plan.merged].filter((id) => draft.hasFiles(id));
  const secrets = findRemovedSecrets(session, draft, read(replaced));
  const merged = [...read(plan.merged)].map(([id, files]): [string, ArchivedVersion[]] => [
    id,
    [
      { files, writer: published.get('copy', id)?.writer },
      { files: draft.readFiles(id), writer: draft.registry.get('copy', id)?.writer },
    ],
  ]);
  const forked = takeIn(draft, { registry, taken: read(plan.taken), merged: new Map(merged) });
  // A secret that someone has removed must not come back in another chat, such as an unpublished fork.
  const taken = new Set(plan.taken);
  for (const { id } of secrets.size > 0 ? draft.registry.all('chat') : []) {
    if (!taken.has(id)) attempt(id, draft.problems, () => draft.removeSecrets(id, secrets));
  }
  return { ...plan, forked };
}

/**
 * A clone with no copy yet, and nothing to keep out, takes the branch's files as they are. Nothing waits for the
 * disk, since the first change checks every file against the branch and redacts it again.
 */
async function copyBranch(
  session: Session,
  git: Git,
  findTip: () => string | undefined,
  ref: string,
): Promise<boolean> {
  const { project } = session;
  const { archiveDir, clone } = project;
  const isEmpty = (): boolean =>
    isOwnCopy(project) && !exists(archiveDir) && clone.state.private.size + clone.state.forgotten.size === 0;
  if (!isEmpty()) return false;
  return withCloneLock(session, () => {
    const tip = isEmpty() && !clone.damage && findTip();
    if (!tip) return false;
    const tree = readBranchTree(git, tip, ref.replace('refs/remotes/', ''));
    const names = Object.keys(tree.blobs).filter(
      (name) => TOP_FILES.includes(name) || /^(?:raw|state|markdown)\//.test(name),
    );
    const folder = join(project.cacheDir, 'incoming');
    removeFolder(folder);
    for (let start = 0; start < names.length; start += COPIED_AT_ONCE) {
      const batch = names.slice(start, start + COPIED_AT_ONCE);
      for (const [index, bytes] of git.readBlobs(batch.map((name) => tree.blobs[name]!)).entries()) {
        mkdirSync(dirname(join(folder, batch[index]!)), { recursive: true, mode: 0o700 });
        writeFileSync(join(folder, batch[index]!), bytes!);
      }
    }
    setBase(project, tree);
    clone.record.written = {};
    clone.save();
    moveFile(folder, archiveDir);
    return true;
  });
}

async function takeInFetched(session: Session, git: Git, ref: string | undefined): Promise<void> {
  const { project } = session;
  const findNewTip = (): string | undefined => {
    const [tip, base] = [ref && findCommit(git, ref), readBase(project)?.tip];
    const isKnown = tip === base || (base !== undefined && tip !== undefined && followsFrom(git, base, tip));
    // Only a sync can fetch what tells that from a purge, which ends consent.
    if (tip && !isKnown && project.clone.record.consent && isTooShallow(git, tip, base)) return undefined;
    return isKnown && exists(join(project.archiveDir, REGISTRY)) ? undefined : tip;
  };
  if (!findNewTip()) return showPages(session);
  if (await copyBranch(session, git, findNewTip, ref!)) return showPages(session);
  const after = (_: Draft, tree: BranchTree | undefined): void => tree && setBase(project, tree);
  await changeArchive(session, { after }, (draft) => {
    // Another process may have done this while the lock was held.
    const tip = findNewTip();
    const tree = tip ? readBranchTree(git, tip, ref!.replace('refs/remotes/', '')) : undefined;
    if (tree) receive(session, git, draft, tree);
    return tree;
  });
}

/** Takes in what git has fetched since the last command. It uses no network. */
export async function catchUp(session: Session): Promise<void> {
  const { env, project } = session;
  const git = new Git(env, project.root);
  const { remote } = { ...project.clone.record.choice };
  try {
    await takeInFetched(
      { ...session, isUnattended: true },
      git,
      remote ? remote.ref : findFetchedRef(env, project),
    );
  } finally {
    // A fetch that names the branch still makes a ref.
    if (remote?.isPrivate && remote.ref && findCommit(git, remote.ref)) {
      updateTrackingRef(git, remote, undefined);
    }
  }
}
