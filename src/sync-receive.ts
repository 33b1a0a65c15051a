import { Archive } from './archive.js';
import { parseChatFiles, type ChatFiles } from './archive-chat-files.js';
import type { Draft } from './archive-draft.js';
import { REGISTRY } from './archive-layout.js';
import {
  DEFAULT_REF,
  groupByChat,
  hashTruth,
  readBase,
  readBranchState,
  sameBlobs,
  updateBranchState,
  type Blobs,
} from './branch-state.js';
import { findCommit, followsFrom, readBranchTree, type BranchTree } from './branch-tree.js';
import { asOnlyWriter, changeAsWriter, showPages } from './change-archive.js';
import { mergeArrival, stageArrival, type Arrival } from './change-take-in.js';
import { parseChat } from './cursor-parse.js';
import { Git } from './git.js';
import { compareChats } from './merge-chats.js';
import { Matcher } from './merge-match.js';
import { Registry } from './registry.js';
import { uniteRegistries } from './registry-unite.js';
import { openArchive, type Session } from './session.js';
import { loadMemory } from './user-memory.js';

const READ_AT_ONCE = 40;

export interface Receipt {
  /** Chats that the branch alone has changed, and those that both sides have. */
  taken: string[];
  merged: string[];
  forked: string[];
}

/** A three-way comparison of each chat's files: the clone's copy, the branch, and the branch as it last was. */
export function planReceipt(
  { project }: Session,
  own: Archive,
  tree: BranchTree,
  isLinear: boolean,
): Receipt {
  const base = groupByChat(readBase(project.cloneDir, project.archiveDir)?.blobs);
  const ours = groupByChat(hashTruth(project.cloneDir!, own, tree.tip));
  const { private: kept } = loadMemory(project.memoryDir);
  const registry = new Registry(tree.records);
  const receipt: Receipt = { taken: [], merged: [], forked: [] };
  for (const [id, theirs] of groupByChat(tree.blobs)) {
    const mine = ours.get(id);
    if (!registry.get('chat', id) || own.registry.isForgotten(id) || sameBlobs(mine, theirs)) continue;
    const lacksFile = Object.keys(base.get(id) ?? {}).length > Object.keys(mine ?? {}).length;
    // Once a published chat is private, what was exported of it since must not follow. Cursor still has that.
    if (!mine || kept.has(id) || (isLinear && sameBlobs(mine, base.get(id)))) receipt.taken.push(id);
    else if (lacksFile || !sameBlobs(theirs, base.get(id))) receipt.merged.push(id);
  }
  return receipt;
}

function* readChats(git: Git, chats: Map<string, Blobs>, ids: string[]): Iterable<[string, ChatFiles]> {
  for (let start = 0; start < ids.length; start += READ_AT_ONCE) {
    const batch = ids.slice(start, start + READ_AT_ONCE);
    const texts = git.readBlobs(batch.flatMap((id) => Object.values(chats.get(id)!)));
    for (const id of batch) {
      const files = { raw: '', state: '' };
      for (const name of Object.keys(chats.get(id)!)) {
        files[name.startsWith('raw/') ? 'raw' : 'state'] = String(texts.shift());
      }
      yield [id, files];
    }
  }
}

/** Text that the branch has replaced with a marker is a secret, and must not come back in another chat. */
function spreadRedactions(draft: Draft, { merged }: Arrival, unpublished: string[]): void {
  const matcher = new Matcher(draft.settings.rules, draft.settings.paths);
  const secrets = new Map(
    [...merged.values()].flatMap((versions) => {
      const [theirs, ours] = versions.map(({ files }) => parseChat(parseChatFiles(files)));
      return [...compareChats(theirs!, ours!, matcher).secrets];
    }),
  );
  for (const id of secrets.size > 0 ? unpublished : []) draft.removeSecrets(id, secrets);
}

/** Merges a commit of the branch into the clone's copy. The caller must be the archive's only writer. */
export async function receive(session: Session, git: Git, tree: BranchTree | undefined): Promise<Receipt> {
  const { project } = session;
  const { cloneDir = '', archiveDir } = project;
  const base = readBase(cloneDir, archiveDir);
  const isLinear = followsFrom(git, tree?.tip, base?.tip);
  const { consent } = readBranchState(cloneDir);
  if (!isLinear && consent) updateBranchState(cloneDir, { consent: { place: consent.place } });

  let receipt: Receipt = tree
    ? planReceipt(session, openArchive(session), tree, isLinear)
    : { taken: [], merged: [], forked: [] };
  const hasRegistry = openArchive(session).folder.stat(REGISTRY) !== undefined;
  if (tree && (tree.tip !== base?.tip || !hasRegistry || receipt.taken.length + receipt.merged.length > 0)) {
    const [published, chats] = [new Registry(tree.records), groupByChat(tree.blobs)];
    const { result } = await changeAsWriter(
      session,
      {
        published: new Set(chats.keys()),
        prepare(transaction) {
          const own = new Archive(transaction);
          const plan = planReceipt(session, own, tree, isLinear);
          const { registry, notes } = uniteRegistries(published, own.registry);
          const isNewlyForgotten = (id = ''): boolean =>
            own.registry.get('chat', id) !== undefined && registry.isForgotten(id);
          for (const { id, forkOf } of own.chats) {
            if (!chats.has(id) && isNewlyForgotten(forkOf)) registry.forget(id);
          }
          const isKept = (id: string): boolean => !registry.isForgotten(id);
          const merged = Array.from(
            readChats(git, chats, plan.merged.filter(isKept)),
            ([id, files]) =>
              [
                id,
                [
                  { files, writer: published.get('copy', id)?.writer },
                  { files: own.readFiles(id), writer: own.registry.get('copy', id)?.writer },
                ],
              ] satisfies [string, unknown],
          );
          const arrival = {
            registry,
            merged: new Map(merged),
            taken: readChats(git, chats, plan.taken.filter(isKept)),
          };
          stageArrival(transaction, own, arrival);
          return { plan, arrival, notes };
        },
      },
      (draft, { plan, arrival, notes }) => {
        const forked = mergeArrival(draft, arrival);
        draft.clashes.push(...notes);
        spreadRedactions(
          draft,
          arrival,
          draft.registry.all('chat').flatMap(({ id }) => (plan.taken.includes(id) ? [] : id)),
        );
        return { ...plan, forked };
      },
    );
    receipt = result;
  }
  updateBranchState(cloneDir, { base: tree && { folder: archiveDir, tip: tree.tip, blobs: tree.blobs } });
  return receipt;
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
    await asOnlyWriter(session, async () => {
      const tip = findNewTip();
      if (tip) await receive(session, git, readBranchTree(git, tip, ref.replace('refs/remotes/', '')));
    });
  }
  showPages(session);
}
