import type { Problem } from './errors.js';
import type { Git } from './git.js';
import type { Session } from './session.js';
import type { Destination } from './sync-destination.js';

export interface NamedChat {
  id: string;
  code: string;
  title: string;
}

/** What one `cam sync` was asked to do, and how it asks the user. */
export interface SyncJob {
  /** With the archive where it is now, which before the first sync is the work tree. */
  current: Session;
  /** With the archive where this sync leaves it: in the clone's copy of the branch. */
  session: Session;
  cloneDir: string;
  git: Git;
  destination: Destination;
  push: boolean;
  purge: boolean;
  /** The chats are leaving the work tree: this is the first sync, or the first did not get through. */
  isMove: boolean;
  /** `--yes` was given, so the list of chats to ask about need not be worked out. */
  isPreapproved: boolean;
  /** Returns only if the user agrees. */
  askToPublish(reason: string, chats: NamedChat[]): Promise<void>;
  askToTakeIn(chats: NamedChat[], forgotten: number): Promise<boolean>;
  /** Throws if a sync in the background should leave the commit to one in the foreground. */
  checkBeforeCommit(problems: Problem[]): void;
}
