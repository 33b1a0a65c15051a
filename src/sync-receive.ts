import { Archive } from './archive.js';
import { parseChatFiles, type ChatFiles } from './archive-chat-files.js';
import type { Draft } from './archive-draft.js';
import { REGISTRY } from './archive-folder.js';
import { parseRegistry } from './archive-registry.js';
import { readChatBlobs, sharedOnBranch } from './archive-shared.js';
import type { ArchiveTransaction } from './archive-transaction.js';
import {
  DEFAULT_REF,
  groupByChat,
  hashRegistryAndChats,
  readBase,
  readBranchState,
  sameBlobs,
  updateBranchState,
} from './branch-state.js';
import { findCommit, followsFrom, readBranchTree, type BranchTree } from './branch-tree.js';
import { changeWhileLocked, showPages, withArchiveLock, type ChangeOptions } from './change-archive.js';
import { mergeArrival, stageArrival, type Arrival } from './change-take-in.js';
import { parseChat } from './cursor-parse.js';
import { attempt } from './errors.js';
import { Git } from './git.js';
import { compareChats } from './merge-chats.js';
import { Matcher } from './merge-match.js';
import { PathMap } from './path-map.js';
import type { Secrets } from './redact-chat.js';
import { SECRET_MARKER } from './redact-marker.js';
import { Registry } from './registry.js';
import { settleLabels, uniteRegistries } from './registry-unite.js';
import { openArchive, type Session } from './session.js';

export interface Incoming {
  /** Chats whose files on the branch replace this clone's. */
  taken: string[];
  /** Chats that both sides have changed. */
  merged: string[];
  /** The forks that merging them made. */
  forked: string[];
}

/** A three-way comparison of each chat's files: the clone's copy, the branch, and the branch as it last was. */
export function planIncoming(
  { project }: Session,
  own: Archive,
  tree: BranchTree,
  isLinear: boolean,
): Incoming {
  const base = groupByChat(readBase(project.cloneDir, project.archiveDir)?.blobs);
  const ours = groupByChat(hashRegistryAndChats(project.cloneDir!, own, tree.tip));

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
  const blob = readBase(project.cloneDir, project.archiveDir)?.blobs[REGISTRY];
  const [bytes] = git.readBlobs(blob ? [blob] : []);
  return new Registry(bytes && parseRegistry(String(bytes), REGISTRY));
}

interface Staged {
  plan: Incoming;
  arrival: Arrival;
  notes: string[];
  secrets: Secrets;
  survivors: Set<string>;
}

function stageTree(
  session: Session,
  git: Git,
  tree: BranchTree,
  isLinear: boolean,
  transaction: ArchiveTransaction,
): Staged {
  const own = new Archive(transaction);
  const [published, chats] = [new Registry(tree.records), groupByChat(tree.blobs)];
  const plan = planIncoming(session, own, tree, isLinear);
  let base: Registry | undefined;
  const labelled = settleLabels(published, own.registry, ({ id }) =>
    (base ??= readBaseRegistry(session, git)).get('label', id),
  );
  const { registry, notes } = uniteRegistries(published, labelled.registry);

  notes.push(...labelled.notes, ...warnOfLateForks(own.registry, published));

  const read = (ids: string[]) =>
    readChatBlobs(
      git,
      chats,
      ids.filter((id) => !registry.isForgotten(id)),
    );
  const replaced = [...plan.taken, ...plan.merged].filter((id) => own.hasFiles(id));
  const secrets = findRemovedSecrets(session, own, read(replaced));
  const arrival: Arrival = { registry, taken: read(plan.taken), merged: new Map() };
  for (const [id, files] of read(plan.merged)) {
    arrival.merged.set(id, [
      { files, writer: published.get('copy', id)?.writer },
      { files: own.readFiles(id), writer: own.registry.get('copy', id)?.writer },
    ]);
  }
  stageArrival(transaction, own, arrival);
  return {
    plan,
    arrival,
    notes,
    secrets,
    survivors: new Set(
      own.chats.flatMap(({ id, forkOf = '' }) => (own.registry.isForgotten(forkOf) ? id : [])),
    ),
  };
}

function mergeStaged(draft: Draft, { plan, arrival, notes, secrets }: Staged): Incoming {
  const forked = mergeArrival(draft, arrival);
  draft.notes.push(...notes);
  // A secret that someone has removed must not come back in another chat, such as an unpublished fork.
  for (const { id } of secrets.size > 0 ? draft.registry.all('chat') : []) {
    if (!plan.taken.includes(id)) attempt(id, draft.problems, () => draft.removeSecrets(id, secrets));
  }
  return { ...plan, forked };
}

/** Whether the copy has lost something that the branch has, as when someone deletes a file of it. */
function lacksFiles(session: Session, tree: BranchTree): boolean {
  const own = openArchive(session);
  const { taken, merged } = planIncoming(session, own, tree, true);
  return !own.folder.stat(REGISTRY) || taken.length + merged.length > 0;
}

/** Merges a commit of the branch into the clone's copy. The caller must be the archive's only writer. */
export async function receive(session: Session, git: Git, tree: BranchTree | undefined): Promise<Incoming> {
  const { cloneDir = '', archiveDir } = session.project;
  const base = readBase(cloneDir, archiveDir);
  const isLinear = followsFrom(git, tree?.tip, base?.tip);
  const { consent } = readBranchState(cloneDir);
  // The branch was purged or deleted. Dropping `settings` makes the next push ask again.
  if (!isLinear && consent) updateBranchState(cloneDir, { consent: { place: consent.place } });

  let incoming: Incoming = { taken: [], merged: [], forked: [] };
  if (tree && (tree.tip !== base?.tip || lacksFiles(session, tree))) {
    const options: ChangeOptions<Staged> = {
      prepare: (transaction) => stageTree(session, git, tree, isLinear, transaction),
    };
    incoming = (
      await changeWhileLocked(session, options, (draft, staged) => {
        draft.shared = sharedOnBranch(git, tree.blobs);
        for (const { id } of draft.chats) if (!staged.survivors.has(id)) draft.gate.survivors.delete(id);
        return mergeStaged(draft, staged);
      })
    ).result;
  }
  updateBranchState(cloneDir, { base: tree && { folder: archiveDir, tip: tree.tip, blobs: tree.blobs } });
  return incoming;
}

/** Takes in what git has fetched since the last command. It uses no network. */
export async function catchUp(session: Session): Promise<void> {
  const { env, project } = session;
  const { cloneDir, archiveDir, root } = project;
  const git = new Git(env, root);
  const ref = readBranchState(cloneDir).synced?.ref ?? DEFAULT_REF;
  const findNewTip = (): string | undefined => {
    const [tip, base] = [findCommit(git, ref), readBase(cloneDir, archiveDir)?.tip];
    const isKnown = tip === base || (base !== undefined && tip !== undefined && followsFrom(git, base, tip));
    return isKnown && openArchive(session).exists ? undefined : tip;
  };
  if (findNewTip()) {
    await withArchiveLock(session, async () => {
      const tip = findNewTip();
      if (tip)
        await receive(
          { ...session, isUnattended: true },
          git,
          readBranchTree(git, tip, ref.replace('refs/remotes/', '')),
        );
    });
  }
  showPages(session);
}
