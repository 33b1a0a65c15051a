import { findUnpublished, groupByChat, readBranchState } from './branch-state.js';
import { followsFrom, type BranchTree } from './branch-tree.js';
import { changeArchive } from './change-archive.js';
import type { Problem } from './errors.js';
import { exportChats } from './export-chats.js';
import { listChats, Registry } from './registry.js';
import { openArchive } from './session.js';
import type { NamedChat, SyncJob } from './sync-job.js';
import { planIncoming } from './sync-receive.js';
import { findWorkTreeNews } from './sync-work-tree.js';
import { loadMemory } from './user-memory.js';

/** What a sync would send and receive. Nothing is written. */
export async function previewSync(
  job: SyncJob,
  tree: BranchTree | undefined,
): Promise<{ sent: NamedChat[]; received: string[]; problems: Problem[] }> {
  const { current, session, cloneDir, git } = job;
  const own = openArchive(session);
  const [published, onBranch] = [new Registry(tree?.records), groupByChat(tree?.blobs)];
  const {
    draft,
    result: { outcomes },
  } = await changeArchive(current, { dryRun: true }, (draft) => exportChats(current, draft));
  const codes = new Map(listChats(draft.registry).map(({ id, code }) => [id, code]));
  const news = readBranchState(cloneDir).synced ? undefined : findWorkTreeNews(session);
  const unpublished = new Set(findUnpublished(cloneDir, own).chats);
  const sent = new Map<string, NamedChat>();
  for (const { id, code, title } of [
    ...own.list(own.chats.filter((chat) => unpublished.has(chat) || !onBranch.has(chat.id))),
    ...(news?.archive.list(news.chats) ?? []),
    ...outcomes.flatMap(({ target, title, written }) =>
      written ? { id: target, code: codes.get(target) ?? '', title } : [],
    ),
  ]) {
    if (!published.isForgotten(id)) sent.set(id, { id, code, title });
  }
  for (const id of [
    ...draft.settings.memory.private.keys(),
    ...loadMemory(session.project).forgotten.keys(),
  ]) {
    sent.delete(id);
  }
  const plan =
    tree && planIncoming(session, own, tree, followsFrom(git, tree.tip, readBranchState(cloneDir).base?.tip));
  return {
    sent: [...sent.values()],
    received: [...(plan?.taken ?? []), ...(plan?.merged ?? [])],
    problems: draft.problems,
  };
}
