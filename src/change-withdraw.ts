import { basename, join, relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Archive } from './archive.js';
import { parseChatFiles } from './archive-chat-files.js';
import type { Draft } from './archive-draft.js';
import { REGISTRY } from './archive-folder.js';
import { applyGaps, listGapRecords } from './archive-gaps.js';
import { sharedInPlainFolder, sharedInWorkTree, sharedOnBranch, type SharedChats } from './archive-gate.js';
import { readBase } from './branch-state.js';
import { rememberPrompts, type Memory } from './clone-schema.js';
import { parseChat, toSources } from './cursor-parse.js';
import { attempt } from './errors.js';
import { exists, realPath } from './files.js';
import { isKeptOut, toPromptKeys } from './gate.js';
import { Git } from './git.js';
import { findTopLevel } from './git-repository.js';
import { isInside } from './path-rules.js';
import { redactChat } from './redact-chat.js';
import type { Session } from './session.js';

export function findShared({ env, project }: Session, archive: Archive, workstation: string): SharedChats {
  const { dir } = archive.folder;
  if (project.home === 'branch' && dir === project.archiveDir) {
    return sharedOnBranch(new Git(env, project.root), readBase(project));
  }
  return findTopLevel(realPath(dir))
    ? sharedInWorkTree(new Git(env, dir))
    : sharedInPlainFolder(archive, workstation);
}

/** So that a duplicate is known by them even if Cursor no longer has the chat itself. */
function rememberArchivedPrompts(draft: Draft, id: string): void {
  // A chat that is damaged must still go.
  const turns = attempt(id, [], () => draft.readChat(id).turns) ?? [];
  const prompts = turns.flatMap(({ rows }) =>
    rows.filter(({ store, startsTurn }) => store === 'database' && startsTurn),
  );
  rememberPrompts(draft.settings.memory, id, toPromptKeys(prompts.map((row) => row.id)));
}

/** Takes a chat back to the version that git has, so that its later turns go nowhere. Cursor still has them. */
function revert(draft: Draft, id: string): void {
  const files = draft.shared.read(id);
  if (!files?.raw || (draft.hasFiles(id) && isDeepStrictEqual(files, draft.readFiles(id)))) return;
  const stamp = draft.stampChat(id);
  const { sources } = redactChat(parseChatFiles(files), draft.settings.rules);
  const chat = parseChat(sources);
  const withGaps = applyGaps(chat, listGapRecords(draft.registry, id));
  draft.store(id, withGaps === chat ? sources : toSources(withGaps), new Map());
  if (draft.stampChat(id) !== stamp) draft.lostText.add(id);
}

/** Takes out of the draft whatever the gate refuses, as far as git does not already have it. */
export function withdrawRefused(draft: Draft): void {
  const { registry, gate, settings } = draft;
  const { memory } = settings;
  // All are judged first, since removing a chat cuts the links to those below it.
  const refused = registry.all('chat').flatMap(({ id }) => {
    const refusal = gate.judge(id);
    return refusal ? { id, ...refusal, isShared: draft.has(id) && draft.shared.has(id) } : [];
  });
  for (const { id, reason, cause, isShared } of refused) {
    if (reason === 'private') memory.private.set(id, cause);
    if (isShared) {
      attempt(id, draft.problems, () => revert(draft, id));
      continue;
    }
    if (isKeptOut({ reason, cause })) rememberArchivedPrompts(draft, id);
    draft.removeFiles(id);
    // A record is final, so only a forget that this archive already has gets one. Another may be from someone's branch.
    if (reason === 'forgotten' && registry.isForgotten(cause)) registry.forget(id);
    else registry.remove(id);
  }
  for (const id of draft.filesOnDisk.keys()) {
    if (registry.isForgotten(id)) rememberArchivedPrompts(draft, id);
  }
}

/** The archives of the clone's other checkouts, and the one left by a move to the branch, that hold a kept-out chat's uncommitted words. */
export function findExposedArchives({ env, project }: Session, memory: Memory): string[] {
  const { root, scope, workTreeDir, archiveDir } = project;
  if (memory.private.size + memory.forgotten.size === 0 || !isInside(workTreeDir, root)) return [];
  const folders = scope.checkouts.map((checkout) => join(checkout, relative(root, workTreeDir)));
  return folders.filter((folder) => {
    if (folder === realPath(archiveDir) || !exists(join(folder, REGISTRY))) return false;
    const changed = new Git(env, folder).list([
      'ls-files',
      '-zmo',
      '--exclude-standard',
      '--',
      'raw',
      'state',
    ]);
    return changed.some((name) => {
      const id = basename(name, '.jsonl');
      return (memory.private.has(id) || memory.forgotten.has(id)) && exists(join(folder, name));
    });
  });
}
